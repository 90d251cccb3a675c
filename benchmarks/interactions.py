"""What a learner does within a page, with 50,000 stored answers, beside the bare page.

Each is timed from a key press to the frame in which the rerun has ended and the page has changed.

Run: python -m benchmarks.interactions [WORD ...]
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Final

from playwright.sync_api import Locator, Page

from benchmarks.harness import Server, bare_page, open_tab, settle, workbench
from benchmarks.long_log import ANSWERS, fill
from benchmarks.timing import compare, heading, timed_press

RUNS, WARM_UP = 10, 1
MAIN: Final = '[data-testid="stMain"]'
_BREATH_MS: Final = 450  # A press that comes sooner after a question counts as a double one.
_READING_MS: Final = 2000  # For a new page, whose simulations are run meanwhile.
Timed = Iterator[tuple[str, float]]


def press(page: Page, key: str = "Enter", on: Locator | None = None, changes: str = MAIN) -> float:
    page.wait_for_timeout(_BREATH_MS)
    if on:
        on.first.focus()
    return timed_press(page, key, changes, whole=True)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name)


def answer(page: Page, changes: str = MAIN) -> float:
    box = page.locator(".st-key-typed input")
    box.fill("[1]" if "symbols" in (box.get_attribute("placeholder") or "") else "1")
    return press(page, on=box, changes=changes)


def today(page: Page) -> Timed:
    while True:
        page.wait_for_selector(".sw-reveal, .st-key-typed")
        if page.locator(".sw-reveal").count():
            page.keyboard.press("Space")
            yield "Today: rate a card", timed_press(page, "3", MAIN, whole=True)
        else:
            yield "Today: check an answer", answer(page)
            yield "Today: next", press(page)


def practice(page: Page) -> Timed:
    while True:
        yield "Practice: check an answer", answer(page)
        yield "Practice: next", press(page)


def lesson(page: Page) -> Timed:
    while True:
        yield "Lesson: on to a picture", press(page)
        yield "Lesson: back to text", press(page, "b")


def rapid_fire(page: Page) -> Timed:
    press(page)
    while True:
        if page.locator(".st-key-start").count():
            press(page, on=button(page, "Start"))
        # Not the whole page, on which the clock ticks.
        yield "Rapid fire: answer", answer(page, ".st-key-surface, .st-key-retry")


def browse(page: Page) -> Timed:
    result = f"{MAIN} summary"
    for word in cycle(("cache", "softmax", "expert", "batch", "gradient", "rope")):
        (box := page.get_by_label("Search")).fill(word)
        yield "Flash cards: search", press(page, on=box, changes=result)
        opened = press(page, on=page.locator(result), changes='[data-testid="stExpanderDetails"]')
        yield "Flash cards: open a result", opened


def progress(page: Page) -> Timed:
    for view in cycle(("Sheet to print", "Your data", "Overview")):
        choice = page.locator(".st-key-setting-view button", has_text=view)
        yield f"Progress: {view}", press(page, on=choice)


def design(page: Page) -> Timed:
    while True:
        yield "Design round: start", press(page, on=button(page, "Start the round"))
        page.wait_for_timeout(_READING_MS)
        for place in range(3):
            question = page.locator(".st-key-questions button").nth(place)
            yield "Design round: ask", press(page, on=question)
        press(page, on=button(page, "Leave this round"))


def incident(page: Page) -> Timed:
    while True:
        page.wait_for_timeout(_READING_MS)
        yield "Incident: start", press(page, on=button(page, "Take the call"))
        for place in range(3):
            gauge = page.locator(".st-key-gauges button").nth(place)
            yield "Incident: open a chart", press(page, on=gauge)
        press(page, on=button(page, "Leave this one"))


def coding(page: Page) -> Timed:
    for view in cycle(("Find the bug", "Write it")):
        choice = page.locator(".st-key-coding-round button", has_text=view)
        yield f"Coding rounds: {view}", press(page, on=choice)


# Each with its link, and how many presses make a round of it.
SCENES: Final[dict[Callable[[Page], Timed], tuple[str, int]]] = {
    today: ("", 3),
    practice: ("practice", 2),
    lesson: ("learn?lesson=kv-cache&step=1", 2),
    rapid_fire: ("rapid?mix=typed", 1),
    browse: ("cards?view=browse&search=norm", 2),
    progress: ("progress", 3),
    design: ("design", 4),
    incident: ("incident", 4),
    coding: ("coding", 2),
}


def main() -> None:
    times: dict[str, list[float]] = defaultdict(list)
    presses = []
    with workbench() as (browser, folder):
        fill(folder, ANSWERS)
        with Server(folder) as app, bare_page(browser, folder) as peer:
            page = open_tab(browser, app.url)
            page.goto(f"{app.url}/coding?key={(folder / 'launch-key').read_text()}")
            page.goto(f"{app.url}/shapes")
            page.wait_for_timeout(10_000)  # The processes with torch in them are starting.
            for scene, (link, count) in SCENES.items():
                if sys.argv[1:] and scene.__name__ not in sys.argv:
                    continue
                page.goto(f"{app.url}/{link}")
                settle(page)
                timed = scene(page)
                for place in range(-WARM_UP * count, RUNS * count):
                    name, took = next(timed)
                    presses.append(timed_press(peer, "Space", ".presses", whole=True))
                    if place >= 0:
                        times[name].append(took)
    heading()
    compare({**times, "Bare page": presses})


if __name__ == "__main__":
    main()
