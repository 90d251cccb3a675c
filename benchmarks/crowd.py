"""The server's memory over 2,000 answers, and 20 learners at once, beside the bare page.

Run: python -m benchmarks.crowd [memory | learners | today]
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page

from app import PAGES
from benchmarks.harness import (
    BARE_PAGE,
    Server,
    open_tab,
    settle,
    workbench,
)
from benchmarks.sizing_page import VIEWS
from benchmarks.timing import CHANGED, heading, row, timed_press

ANSWERS, READINGS = 2000, 4
LEARNERS, SECONDS, PAUSE_MS, MEASUREMENTS = 20, 30, 2000, 2
_ASKED = ".st-key-surface, .presses"

# Each tab drives itself, so that twenty can press at once. It turns a card over and rates it,
# or gives up on a problem and goes on.
# With `reading`, it spends half of each pause on the answer, and misses one card in five.
DRILL = f"""([presses, seconds, pause, reading]) => {{ window.drilled = (async () => {{
  const button = (rating) => document.querySelector(`[data-test-script-state="notRunning"]
    :is(.sw-rate-${{rating}}, :is(.st-key-press, .st-key-pass, .st-key-next) button)`);
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
  const times = [], end = performance.now() + seconds * 1000;
  window.enough = false;
  while (times.length < presses && performance.now() < end && !window.enough) {{
    const wait = pause * (0.5 + Math.random()) / (reading ? 2 : 1);
    const rating = reading && Math.random() < 0.2 ? 1 : 3;
    if (wait) await sleep(wait);
    while (!button(rating)) await sleep(2);
    document.querySelector('.sw-reveal')?.click();
    if (reading) await sleep(wait);
    const shown = ({CHANGED})(document, '{_ASKED}', true), start = performance.now();
    button(rating).click();
    times.push(await shown - start);
  }}
  return times;
}})(); }}"""


def drill(
    pages: Sequence[Page], presses: int, seconds: float, pause_ms: int, *, reading: bool = False
) -> list[float]:
    for page in pages:
        page.evaluate(DRILL, [presses, seconds, pause_ms, reading])
    return [took for page in pages for took in page.evaluate("window.drilled")]


def memory(browser: Browser, folder: Path) -> None:
    """The app is first made to load every page, and every view of Size."""
    print(f"Resident MB at the start and after each {ANSWERS // READINGS} answers")
    tour = [*(name for pages in PAGES.values() for name in pages if name != "today"), ""]
    tour += [f"size?{query}" for query, _, _ in VIEWS.values()]
    servers = {
        "The app": (Server(folder / "app"), [*tour, "cards"]),
        "Bare page": (Server(folder, script=BARE_PAGE), [""]),
    }
    for name, (server, paths) in servers.items():
        with server:
            page = browser.new_page()
            for path in paths:
                page.goto(f"{server.url}/{path}")
                settle(page)
            print(f"{name:<14}", end="")
            for presses in [2, *[ANSWERS // READINGS] * READINGS]:
                drill([page], presses, 3600, 0)
                resident = psutil.Process(server.process.pid).memory_info().rss
                print(f"{resident / 1e6:>8.1f}", end="", flush=True)
            print()
            page.close()


def learners(browser: Browser, folder: Path) -> None:
    """Each presses every two seconds or so, which is several times faster than anyone reads."""
    heading()
    with Server(folder / "hosted", "--hosted") as server:
        pages = [open_tab(browser, f"{server.url}/cards") for _ in range(LEARNERS)]
        drill(pages, 2, SECONDS, 0)
        row(f"{LEARNERS} learners", drill(pages, 1000, SECONDS, PAUSE_MS))
        row("  reading answers, missing some", drill(pages, 1000, SECONDS, PAUSE_MS, reading=True))
        searches, times = while_simulating(pages, server)
        row("  while one of them simulates", times)
        row("  each of those searches", searches)
        row("  while one of them measures", while_measuring(pages, server))
        for page in pages:
            page.close()
    on_the_bare_page(browser, folder)


def today(browser: Browser, folder: Path) -> None:
    """Every press there is a rerun, and a problem takes two."""
    heading()
    with Server(folder / "hosted", "--hosted") as server:
        pages = [open_tab(browser, server.url) for _ in range(LEARNERS)]
        for page in pages:
            page.get_by_role("button", name="Interview tomorrow").click()
            page.wait_for_selector(".st-key-surface")
        drill(pages, 3, SECONDS, PAUSE_MS)
        row(f"{LEARNERS} learners on Today", drill(pages, 1000, SECONDS, PAUSE_MS))
        row("  while one of them simulates", while_simulating(pages, server)[1])
        for page in pages:
            page.close()
    on_the_bare_page(browser, folder)


def on_the_bare_page(browser: Browser, folder: Path) -> None:
    with Server(folder / "bare", script=BARE_PAGE) as server:
        pages = [open_tab(browser, server.url) for _ in range(LEARNERS)]
        drill(pages, 2, SECONDS, 0)
        row(f"{LEARNERS} on the bare page", drill(pages, 1000, SECONDS, PAUSE_MS))


def open_the_search(seeker: Page, server: Server) -> None:
    """It is the longest kind of simulation."""
    seeker.goto(f"{server.url}/size?{VIEWS['Cheapest for chat, by p99'][0]}")
    seeker.wait_for_selector(".sw-table")


def keep_searching(seeker: Page) -> list[float]:
    searches: list[float] = []
    end = time.monotonic() + SECONDS
    while time.monotonic() < end or len(searches) < 2:
        context = (3000, 12000)[len(searches) % 2] + 37 * len(searches)
        seeker.fill(".st-key-setting-context input", str(context))
        searches.append(timed_press(seeker, "Enter", ".sw-table", whole=True))
    return searches


def while_simulating(pages: Sequence[Page], server: Server) -> tuple[list[float], list[float]]:
    seeker, *others = pages
    open_the_search(seeker, server)
    for page in others:
        page.evaluate(DRILL, [1000, SECONDS, PAUSE_MS])
    searches = keep_searching(seeker)
    return searches, [took for page in others for took in page.evaluate("window.drilled")]


def while_measuring(pages: Sequence[Page], server: Server) -> list[float]:
    """The first learner measures, and the others drill for as long as that lasts."""
    measurer, *others = pages
    measurer.goto(f"{server.url}/size?view=time")
    times: list[float] = []
    for _ in range(MEASUREMENTS):
        measurer.locator(".st-key-measure-start button").click()
        progress = measurer.locator(".st-key-measure-progress")
        progress.wait_for()
        for page in others:
            page.evaluate(DRILL, [1000, 3600, PAUSE_MS])
        progress.wait_for(state="detached", timeout=300_000)
        for page in others:
            page.evaluate("window.enough = true")
        times += [took for page in others for took in page.evaluate("window.drilled")]
        measurer.locator(".st-key-measure-result").wait_for()
    return times


def main() -> None:
    parts = {"memory": memory, "learners": learners, "today": today}
    for name in sys.argv[1:] or parts:
        with workbench() as (browser, folder):
            parts[name](browser, folder)


if __name__ == "__main__":
    main()
