"""A real Chromium, and pages that must stay silent and offline."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.services import unavailable


@contextmanager
def chromium():
    path = os.environ.get("TWENTYFOLD_CHROMIUM") or shutil.which("chromium")
    if not path:
        unavailable("Chromium is not on PATH; install it or set TWENTYFOLD_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def quiet_page(browser, base, **settings):
    """Fails on a console message, a script error, a dialog, or a request outside `base`."""
    page, noise = browser.new_page(base_url=base, **settings), []
    page.set_default_timeout(20_000)
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(base) or noise.append(request.url))
    try:
        yield page
    finally:
        page.close()
    assert noise == []
