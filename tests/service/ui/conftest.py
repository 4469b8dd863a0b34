import pytest
from playwright.sync_api import expect

from tests.browser import chromium

expect.set_options(timeout=120_000)  # for a first compilation on a busy machine


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop while it runs, so it does not outlive its tests."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """Opens a page. A script's error, a breach of the policy or a request elsewhere fails the test."""
    contexts, faults = [], []

    def visit(route="", url=server.url, **device):
        def note(message):
            if message.type in ("error", "warning") and "status of 4" not in message.text:
                faults.append(message.text)

        contexts.append(browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | device))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("console", note)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(f"{url}/ui/#/{route}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
