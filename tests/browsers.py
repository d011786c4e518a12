"""Driving a page in Chromium."""

from contextlib import contextmanager

import pytest
from live_support import PATIENCE_SECONDS, program
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(*flags):
    path = program("chromium")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[*OFFLINE, *flags]) as it,
    ):
        yield it


@contextmanager
def visit(browser, url, width, height=800):
    """The page, which must raise no error and ask for nothing but its own files."""
    errors, requests = [], []
    with browser.new_context(viewport={"width": width, "height": height}) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
    assert errors == []
    assert all(request.startswith((url, "data:")) for request in requests)


def press(page, label):
    """Reach a button with the Tab key alone, and press Enter."""
    button = page.get_by_role("button", name=label).first
    expect(button).to_be_enabled()
    for _ in range(60):
        if button.evaluate("button => button === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {label}")
