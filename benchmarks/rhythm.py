"""Key press to next card, and cold start to first paint, beside the bare page.

Run: python -m benchmarks.rhythm
"""

import time
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.harness import (
    BARE_PAGE,
    Server,
    bare_page,
    open_tab,
    settle,
    workbench,
)
from benchmarks.timing import compare, heading, timed_press

CARDS, WARM_UP, STARTS = 120, 10, 7
MAIN = '[data-testid="stMain"]'


def presses(browser: Browser, folder: Path) -> None:
    times: dict[str, list[float]] = {"Key to next card": [], "Bare page": []}
    with Server(folder / "app") as app, bare_page(browser, folder) as peer:
        page = open_tab(browser, f"{app.url}/cards")
        for _ in range(WARM_UP + CARDS):
            page.locator(".sw-reveal").wait_for()
            page.keyboard.press("Space")
            times["Key to next card"].append(timed_press(page, "3", ".sw-card"))
            times["Bare page"].append(timed_press(peer, "Space", ".presses"))
        page.close()
    compare({name: values[WARM_UP:] for name, values in times.items()})


def first_paint(browser: Browser, server: Server, shown: str) -> float:
    """From starting the process to a button on screen, in a browser with an empty cache."""
    page = browser.new_page()
    start = time.perf_counter()
    with server:
        page.goto(server.url, wait_until="commit")
        page.wait_for_function("(shown) => document.querySelector(shown)", arg=shown)
        took = (time.perf_counter() - start) * 1000
        settle(page)
        page.close()
    return took


def starts(browser: Browser, folder: Path) -> None:
    """The learner who returns has the log that `presses` left."""
    times: dict[str, list[float]] = {"Cold start, first visit": [], "Cold start, returning": []}
    times["Bare page"] = []
    for run in range(STARTS):
        cases = [
            (Server(folder / f"new-{run}"), f"{MAIN} button"),
            (Server(folder / "app"), ".sw-card, .st-key-typed input, .sw-steps"),
            (Server(folder / "bare", script=BARE_PAGE), ".st-key-press button"),
        ]
        for values, case in zip(times.values(), cases, strict=True):
            values.append(first_paint(browser, *case))
    compare(times)


def main() -> None:
    with workbench() as (browser, folder):
        heading()
        presses(browser, folder)
        starts(browser, folder)


if __name__ == "__main__":
    main()
