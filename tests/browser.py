"""Debian's Chromium, driven by Playwright, and kept off the network."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.harness import program

_FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"]


@contextmanager
def chromium():
    arguments = ["--no-first-run", *(f"--disable-{flag}" for flag in _FLAGS)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=arguments)
