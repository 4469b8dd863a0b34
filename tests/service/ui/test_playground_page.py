import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.harness import program

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def settle(page):
    expect(page.locator(".board")).to_have_attribute("aria-busy", "false")


def on_screen(page, x, y):
    page.locator(".board").scroll_into_view_if_needed()
    box = page.locator(".board").bounding_box()
    return box["x"] + (x + 1.5) / 3 * box["width"], box["y"] + (1.5 - y) / 3 * box["height"]


def drawn(page):
    """The label and place of each point, to a tenth."""
    script = """points => points.map(point => {
        const { e, f } = point.transform.baseVal[0].matrix;
        return [point.classList[1], e / 640 * 3 - 1.5, 1.5 - f / 640 * 3];
    })"""
    points = page.locator(".board .point").evaluate_all(script)
    return [(label, round(x, 1), round(y, 1)) for label, x, y in points]


def regions_at(page, x, y):
    script = (
        "(paths, [x, y]) => paths.filter(p => p.isPointInFill({x, y})).map(p => p.classList[0] ?? 'band')"
    )
    place = [(x + 1.5) / 3 * 640, (1.5 - y) / 3 * 640]
    return page.locator(".regions path, .band path").evaluate_all(script, place)


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


@pytest.fixture
def empty(visit):
    page = visit()
    page.get_by_role("button", name="Empty").click()
    return page


def test_the_mouse_adds_labels_drags_removes_and_undoes(empty):
    page, mouse = empty, empty.mouse
    mouse.click(*on_screen(page, -1, 0))
    expect(page.get_by_text("Add points with two different labels")).to_be_visible()
    mouse.wheel(0, 100)
    expect(page.get_by_role("radio", name="orange")).to_be_checked()
    mouse.click(*on_screen(page, 1, 0))
    mouse.down()
    mouse.move(*on_screen(page, 0.5, 1), steps=4)
    mouse.up()
    assert drawn(page) == [("blue", -1, 0), ("orange", 0.5, 1)]
    mouse.click(*on_screen(page, -1, 0), button="right")
    assert drawn(page) == [("orange", 0.5, 1)]
    page.get_by_role("button", name="Undo").click()
    page.keyboard.press("Control+z")
    assert drawn(page) == [("blue", -1, 0), ("orange", 1, 0)]
    page.get_by_role("button", name="Redo").click()
    assert drawn(page) == [("blue", -1, 0), ("orange", 0.5, 1)]


def test_the_textbook_example(empty):
    page = empty
    page.get_by_role("radio", name="Polynomial").press("Space")
    page.get_by_role("slider", name="Degree").press("ArrowLeft")
    page.get_by_role("slider", name="C", exact=True).press("End")
    for x, y, label in ((1, 1, "2"), (-1, 1, "1"), (-1, -1, "2"), (1, -1, "1")):
        page.keyboard.press(label)
        page.mouse.click(*on_screen(page, x, y))
    settle(page)
    # Every alpha is 1/8, the bias is 0, and g(x) = x1 x2.
    assert page.locator(".equations").inner_text().count("0.125") == 3
    assert "+ 1)2" in page.locator(".equations").inner_text()
    figures = list(map(number, page.locator(".ledger dd").all_inner_texts()))
    assert [figures[0], figures[1], figures[3]] == pytest.approx([0.5, 0, 0.25], abs=2e-3)
    expect(page.locator(".board .ring.on_margin")).to_have_count(4)
    assert regions_at(page, 1.3, 1.3) == ["orange"]
    assert regions_at(page, -1.3, 1.3) == ["blue"]
    assert regions_at(page, 0.9, -0.9) == ["blue", "band"]


def test_the_keyboard_adds_carries_and_removes(empty):
    page = empty
    page.get_by_role("button", name="Redo").press("Tab")
    for key in ("Enter", "3", "ArrowRight", "ArrowRight", "Space", "Shift+ArrowUp", "Shift+ArrowUp"):
        page.keyboard.press(key)
    assert drawn(page) == [("blue", 0, 0), ("green", 0.1, 0.1)]
    page.keyboard.press("Delete")
    assert drawn(page) == [("blue", 0, 0)]


def test_touch_on_a_phone_in_the_dark(visit):
    page = visit(**PHONE, color_scheme="dark")
    page.get_by_role("button", name="Empty").tap()
    for label, x in (("green", -1), ("pink", 1)):
        page.get_by_role("radio", name=label).tap()
        page.touchscreen.tap(*on_screen(page, x, 0))
    settle(page)
    assert (regions_at(page, -1, 0.1)[0], regions_at(page, 1, 0.1)[0]) == ("green", "pink")
    page.get_by_role("radio", name="Erase").tap()
    page.touchscreen.tap(*on_screen(page, 1, 0.05))
    assert drawn(page) == [("green", -1, 0)]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 16, 23)")


def test_every_preset_is_fitted(visit):
    page, boundaries = visit(), set()
    for name in ("Blobs", "Moons", "Circles", "XOR", "Spirals"):
        page.get_by_role("button", name=name).click()
        settle(page)
        boundaries.add(page.locator(".boundary path").first.get_attribute("d"))
        kinds = ("on_margin", "inside_margin", "misclassified")
        counts = [page.locator(f".board .ring.{kind}").count() for kind in kinds]
        assert list(map(int, page.locator(".legend b").all_inner_texts())) == counts
        assert counts[0] > 0
        assert counts[2] < 16
    assert len(boundaries) == 5


@pytest.mark.parametrize("kernel", ["Linear", "Polynomial", "Gaussian"])
def test_the_published_model_is_the_one_under_the_cursor(visit, server, kernel):
    page = visit()
    page.get_by_role("button", name="Blobs").click()
    page.get_by_role("radio", name=kernel).check()
    settle(page)
    page.locator(".board").press("ArrowUp")
    for key in ["ArrowLeft"] * 6:
        page.keyboard.press(key)
    x, y, label, value = re.match(
        r"\((.+), (.+)\) is (\w+)\s+(.+)", page.locator(".verdict").inner_text()
    ).groups()
    expect(page.locator(".links path")).to_have_count(6)
    page.get_by_role("button", name="Publish this model").click()
    command = page.locator("dialog pre").inner_text()
    program("curl")
    answer = json.loads(subprocess.run(command, shell=True, capture_output=True, check=True).stdout)
    assert answer["predictions"] == ["blue"]
    ref = f"playground/versions/{answer['version']}"
    (served,) = server.predict(ref, [[number(x), number(y)]], "explain")["explanations"]
    assert (served["prediction"], served["decision_value"]) == (label, pytest.approx(number(value), rel=6e-3))
    assert regions_at(page, number(x), number(y))[0] == label
