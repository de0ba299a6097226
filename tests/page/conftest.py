import shutil

import pytest
from page_support import trace_named, write_page
from playwright.sync_api import sync_playwright


# Playwright keeps an event loop running, beside which no other test could start one.
@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install chromium` gets."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def tab(browser):
    """One serves a whole file, as opening a tab takes longer than most of them."""
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page, or a trace's. An error in it, or a request for anything else, fails."""
    problems = []
    files = []

    def note_request(request):
        if request.url not in files:
            problems.append(f"requested {request.url}")

    listeners = {
        "pageerror": lambda error: problems.append(error.stack),
        "console": lambda message: problems.append(message.text),
        "request": note_request,
    }

    def open_page(source, *options, width=1200, scheme="light"):
        file = trace_named(source) if isinstance(source, str) else source
        if file.suffix != ".html":
            file = write_page(file, tmp_path / f"{len(files)}.html", *options)
        files.append(file.as_uri())
        tab.set_viewport_size({"width": width, "height": 1200})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(file.as_uri())
        return tab

    open_page.problems = problems
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []
