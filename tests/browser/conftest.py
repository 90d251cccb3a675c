"""`visit("/size?x=1")` opens a page in Chromium, on a real server whose data folder is empty."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import chromium_path, launch, settle
from questions.progress.learner import LOCAL, Learner
from questions.progress.store import Store
from tests.browser.sharing import SharedServer, Tab

expect.set_options(timeout=30_000)

FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    # The rest only save the processor's time: no page lives long enough to repay an optimising
    # compiler or a tidy heap, and each window would load two more pages for its address bar.
    "--js-flags=--no-maglev --no-turbofan --no-flush-bytecode --no-memory-reducer "
    "--min-semi-space-size=32 --initial-old-space-size=400",
    "--disable-gpu",
    "--disable-site-isolation-trials",
    "--kiosk",
    # This replaces Playwright's own list, so the last line repeats those that bear on a test.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"
    "RenderDocument,SpareRendererForSitePerProcess,Translate,AutofillServerCommunication,"
    "PaintHolding,HttpsUpgrades,MediaRouter,OptimizationHints",
)


@pytest.fixture(scope="session")
def browser():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield launch(playwright, *FLAGS)


@pytest.fixture(scope="session")
def shared_servers(browser, tmp_path_factory):
    """Each starts when a test first wants it."""
    servers = {
        "local": SharedServer(tmp_path_factory.mktemp("local")),
        "hosted": SharedServer(tmp_path_factory.mktemp("hosted"), "--hosted"),
    }
    yield servers
    for server in servers.values():
        server.kill()


@pytest.fixture
def server(request, shared_servers, data_dir):
    """The app on `data_dir`. `@pytest.mark.hosted(NAME="value")` hosts it, with those variables."""
    hosted = request.node.get_closest_marker("hosted")
    server = shared_servers["hosted" if hosted else "local"]
    server.use(data_dir, **(hosted.kwargs if hosted else {}))
    logged = server.log.stat().st_size
    yield server
    assert "Traceback" not in server.log.read_bytes()[logged:].decode()


@pytest.fixture
def stored(server):
    """The local learner's log on `server`, read straight from its database."""
    store = Store(f"sqlite:///{server.data / 'progress.db'}")
    yield Learner(store, LOCAL)
    store.close()


@pytest.fixture(scope="session")
def spare_tabs():
    return []


@pytest.fixture
def new_tab(browser, spare_tabs):
    """Each call gives a blank page in a clean profile. None may crash or call an outside host."""
    tabs = []

    def take(**look):
        tabs.append(spare_tabs.pop() if spare_tabs else Tab(browser))
        tabs[-1].dress(**look)
        return tabs[-1]

    yield take
    pages = [page for tab in tabs for page in tab.context.pages]
    crashes = sum(page.get_by_test_id("stException").count() for page in pages)
    outside = [url for tab in tabs for url in tab.outside]
    for tab in reversed(tabs):
        if not tab.page.is_closed():
            tab.empty()
            spare_tabs.append(tab)
    assert (crashes, outside) == (0, [])


@pytest.fixture
def open_url(new_tab):
    """Takes the settings of `Tab.dress`, such as `width=390`."""

    def open_page(url, **look):
        page = new_tab(**look).page
        page.goto(url)
        settle(page)
        return page

    return open_page


@pytest.fixture
def visit(server, open_url):
    def open_page(path="/", **look):
        page = open_url(server.url + path, **look)
        page.wait_for_function("window.swKeys")  # It can load a moment after the buttons.
        return page

    return open_page
