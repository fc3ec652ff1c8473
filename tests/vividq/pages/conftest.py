import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests import reference


@contextmanager
def serving(*arguments):
    """Run ``vividq preview``, and yield its address."""
    pytest.importorskip("aiohttp")
    command = [sys.executable, "-m", "vividq", "preview", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, cwd=reference.ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the path.")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=60_000)
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab that fails its test if a script raises, or if anything is asked of another machine."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    tab, local = context.new_page(), ("http://127.0.0.1:", "blob:", "data:", "file:")
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield tab
    context.close()
    assert not faults
