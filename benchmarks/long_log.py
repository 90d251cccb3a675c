"""With 50,000 stored answers: opening each page, and the first Today after an upgrade.

Run: python -m benchmarks.long_log [pages | upgrades]
"""

import random
import sys
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import Browser, Page

from app import PAGES
from benchmarks.harness import (
    BARE_PAGE,
    Server,
    bare_page,
    free_port,
    menu_link,
    open_tab,
    settle,
    workbench,
)
from benchmarks.timing import compare, heading, timed_press
from questions.items import items
from questions.progress.events import AGAIN, GOOD, Event, new_id, utc_now
from questions.progress.learner import LOCAL, Learner
from questions.progress.notes import GOAL, Goal
from questions.progress.store import Store
from questions.slips import SLIPS

ANSWERS, DAYS, RUNS, UPGRADES = 50_000, 250, 10, 5
QUESTION = ".sw-card, .st-key-typed input, .sw-steps"


def fill(folder: Path, answers: int) -> None:
    """Spread evenly over the days up to now and over every item; one in five is a miss."""
    rng, now = random.Random(0), utc_now()
    planned, slips = [item for item in items().values() if item.kind.planned], list(SLIPS)
    events = []
    for place in range(answers, 0, -1):
        item, right = rng.choice(planned), rng.random() > 0.2
        typed = not item.kind.self_marked
        event = Event(
            new_id(),
            now - timedelta(days=DAYS * place / answers),
            item.id,
            rating=GOOD if right else AGAIN,
            marked_by="machine" if typed else "self",
            slips=(rng.choice(slips),) if typed and not right else (),
            seconds=rng.uniform(1, 5),
            source="today:review",
        )
        events.append(event)
    learner = Learner(Store(f"sqlite:///{folder / 'progress.db'}"), LOCAL)
    learner.record(*events)
    learner.save_note(GOAL, Goal(now.date() + timedelta(days=14), "research", 60))
    learner.histories()  # As the app does after each answer. It caches what it derives.
    learner.store.close()


def open_page(page: Page, title: str) -> float:
    """From Enter on its link to the end of its run."""
    menu_link(page, title).focus()
    took = timed_press(page, "Enter", "h1", whole=True)
    page.wait_for_timeout(200)
    return took


def pages(browser: Browser, folder: Path) -> None:
    first, *others = [entry.title for pages in PAGES.values() for entry in pages.values()]
    times: dict[str, list[float]] = {title: [] for title in (*others, first)}
    presses = []
    with Server(folder) as server, bare_page(browser, folder) as peer:
        page = open_tab(browser, server.url)
        page.wait_for_timeout(5000)  # The process that traces shapes is starting.
        for title in [*times] * (RUNS + 1):
            times[title].append(open_page(page, title))
            presses.append(timed_press(peer, "Space", ".presses", whole=True))
        page.close()
    later = {f"{title} (first: {took[0]:.0f})": took[1:] for title, took in times.items()}
    compare(later | {"Bare page": presses})


def upgrades(browser: Browser, folder: Path) -> None:
    """From the moment that the server listens, which is when `make run` opens the page.

    A release that changes how answers are scheduled finds nothing usable in the cache.
    """
    times: dict[str, list[float]] = {"First Today after an upgrade": [], "The same, cached": []}
    times["Bare page"] = []
    whole: dict[str, list[float]] = defaultdict(list)
    page, port = browser.new_page(), free_port()
    for _ in range(UPGRADES + 1):
        store = Store(f"sqlite:///{folder / 'progress.db'}")
        store.cache(LOCAL, b"")
        store.close()
        app, bare = Server(folder, port=port), Server(folder / "bare", script=BARE_PAGE, port=port)
        cases = (app, QUESTION), (app, QUESTION), (bare, ".st-key-press button")
        for name, (server, shown) in zip(times, cases, strict=True):
            launched = time.perf_counter()
            with server:
                start = time.perf_counter()
                page.goto(server.url, wait_until="commit")
                page.wait_for_function("(shown) => document.querySelector(shown)", arg=shown)
                times[name].append((time.perf_counter() - start) * 1000)
                whole[f"{name}, from launch"].append((time.perf_counter() - launched) * 1000)
                settle(page)
                page.goto("about:blank")
    # The first round fills the browser's cache, as the visits before an upgrade would have.
    for table in times, whole:
        compare({name: values[1:] for name, values in table.items()})


def main() -> None:
    parts = {"pages": pages, "upgrades": upgrades}
    with workbench() as (browser, folder):
        fill(folder, ANSWERS)
        heading()
        for name in sys.argv[1:] or parts:
            parts[name](browser, folder)


if __name__ == "__main__":
    main()
