"""A real server and a real browser, for the browser tests and the benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Self

import psutil
from playwright.sync_api import Browser, Locator, Page, Playwright, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
# This checkout's entry point, whichever checkout the environment has installed.
SHAPEWISE = (sys.executable, "-P", str(ROOT / "cli" / "__main__.py"))
LOOKUP = "Streamlit tried to look up this machine's address."
BARE_PAGE = ROOT / "benchmarks" / "bare_page.py"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def chromium_path() -> str | None:
    names = (os.environ.get("SHAPEWISE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


def launch(playwright: Playwright, *flags: str) -> Browser:
    return playwright.chromium.launch(executable_path=chromium_path(), args=[*_QUIET, *flags])


@contextmanager
def workbench() -> Iterator[tuple[Browser, Path]]:
    """A browser, and an empty folder."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        yield launch(playwright), Path(folder)


@contextmanager
def bare_page(browser: Browser, folder: Path) -> Iterator[Page]:
    with Server(folder / "bare", script=BARE_PAGE) as server:
        yield (page := open_tab(browser, server.url))
        page.close()


def settle(page: Page) -> None:
    """Wait until the page is drawn and no rerun is under way."""
    drawn = '[data-testid="stElementContainer"]:visible'
    at_rest = page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]')
    at_rest.get_by_test_id("stMain").locator(drawn).first.wait_for()


def menu_link(page: Page, title: str) -> Locator:
    """A page's link in the bar at the top, with its menu opened."""
    bar, link = page.locator(".sw-bar"), page.locator("a", has_text=re.compile(f"^{title}"))
    bar.wait_for()
    for menu in bar.locator("details").filter(has=link, visible=True).all():
        menu.locator("summary").click()
    return bar.locator(link).filter(visible=True)


def open_tab(browser: Browser, url: str) -> Page:
    page = browser.new_page()
    page.goto(url)
    settle(page)
    return page


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """The app on a loopback port, with its own data folder. `{port}` is filled into `command`.

    With `script`, it serves that Streamlit script instead.
    """

    def __init__(
        self,
        data: Path,
        *flags: str,
        command: Sequence[str] = (*SHAPEWISE, "--port", "{port}"),
        env: Mapping[str, str] | None = None,
        port: int | None = None,
        script: Path | None = None,
    ) -> None:
        if script:
            # With the app's settings, so that a peer is not slowed by defaults that it turns off.
            (data / ".streamlit").mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / ".streamlit" / "config.toml", data / ".streamlit")
            run = "-m", "streamlit", "run", str(script), "--server.port={port}"
            command = (sys.executable, *run)
        data.mkdir(parents=True, exist_ok=True)
        self.data, self.port, self.log = data, port or free_port(), data / "server.log"
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [part.replace("{port}", str(self.port)) for part in (*command, *flags)]
        own = {
            "SHAPEWISE_DATA_DIR": str(data),
            "STREAMLIT_SERVER_HEADLESS": "true",
            "PYTHONPATH": str(ROOT / "benchmarks" / "offline"),
            "STUBBED_LOOKUP": LOOKUP,
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SHAPEWISE_")}
        self._env = {**inherited, **own, **(env or {})}

    def start(self) -> Self:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, cwd=self.data, stdin=PIPE, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return self
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    @property
    def running(self) -> bool:
        return hasattr(self, "process") and self.process.poll() is None

    def kill(self) -> None:
        """At once, as a crash would, along with its children."""
        if not self.running:
            return
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        self.process.kill()
        self.process.communicate()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
