import pytest

from tests.support.dependencies import require_module, require_program
from tests.support.viewer_pages import load_url


@pytest.fixture(scope="session")
def chromium():
    executable = require_program("chromium")
    with require_module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def browser_tab(chromium):
    """One tab for all tests, because opening a tab takes longer than most tests."""
    page = chromium.new_page(offline=True)
    page.set_default_timeout(120_000)  # milliseconds; allows for a machine under load
    return page


@pytest.fixture
def open_page(browser_tab):
    """A function that opens a file.

    The test fails on a script error, a dialog, or a failed or remote request.
    """
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "dialog": lambda dialog: (errors.append(dialog.message), dialog.dismiss()),
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "request": lambda request: request.url.startswith("http") and errors.append(request.url),
    }

    def open_file(path, fragment="", **viewport_size):
        return load_url(browser_tab, path.as_uri() + fragment, **viewport_size)

    for event, listener in listeners.items():
        browser_tab.on(event, listener)
    yield open_file
    for event, listener in listeners.items():
        browser_tab.remove_listener(event, listener)
    assert not errors
