"""The playground's redraw at 500 points, in Chromium against gunicorn: python -m benchmarks.playground

Each time runs from a key press that adds or removes a point to the frame that shows the new fit.
"""

import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Page

from benchmarks.timing import print_header, print_row
from tests.browser import chromium
from tests.harness import Server

TARGET_MS = 100
CHANGES = 20
CASES = [
    ("Moons", "Gaussian", "3"),
    ("Blobs", "Gaussian", "3"),
    ("Circles", "Polynomial", "3"),
    ("Spirals", "Linear", "3"),
    ("Spirals", "Gaussian", "1000"),
    ("Spirals", "Polynomial", "1000"),
]

_TIME_A_KEY = """key => new Promise(resolve => {
    const board = document.querySelector(".board");
    const began = performance.now();
    board.dispatchEvent(new KeyboardEvent("keydown", { key }));
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
    }).observe(board, { attributeFilter: ["aria-busy"] });
})"""


def redraws(page: Page, preset: str, kernel: str, C: str) -> list[float]:
    page.get_by_role("button", name=preset).click()
    page.get_by_role("radio", name=kernel).check()
    if C == "1000":
        page.get_by_role("slider", name="C", exact=True).press("End")
    page.wait_for_selector(".board[aria-busy=false]")
    assert page.locator(".board .point").count() == 500
    return [page.evaluate(_TIME_A_KEY, key) for key in ["Enter", "Delete"] * (CHANGES // 2)]


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Server(Path(folder, "home"), Path(folder, "log"), "--no-trainer", workers=1)) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(f"{server.url}/ui/")
        page.get_by_role("slider", name="Size").press("End")
        print_header(["points", "kernel", "C", "median, ms", "90th percentile, ms"])
        slowest = 0.0
        for case in CASES:
            times = redraws(page, *case)
            slow = quantiles(times, n=10, method="inclusive")[-1]
            print_row([*case, median(times), slow])
            slowest = max(slowest, slow)
    if slowest > TARGET_MS:
        raise SystemExit(f"Missed: a redraw takes {slowest:.0f} ms, and the target is {TARGET_MS}.")


if __name__ == "__main__":
    main()
