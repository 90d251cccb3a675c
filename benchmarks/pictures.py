"""From a key on a picture's control to its new frame on screen, beside the bare page's one button.

Run: python -m benchmarks.pictures
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from playwright.sync_api import Page

from benchmarks.harness import (
    Server,
    bare_page,
    settle,
    workbench,
)
from benchmarks.timing import heading, row, timed_press
from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Play
from questions.pictures.catalogue import picture

TARGET_MS = 100
ROUNDS = 5


class Trial(NamedTuple):
    path: str
    control: int
    keys: tuple[str, str]
    """There and back."""


def trials() -> dict[str, Trial]:
    """For each picture that a lesson lets you play with, a move that changes what it says."""
    found: dict[str, Trial] = {}
    for lesson in lessons().values():
        for number, step in enumerate(lesson.steps, 1):
            if not isinstance(step, Play):
                continue
            shown = picture(step.picture.name)
            start = shown.settled(step.picture.settings)
            offered = start if step.picture.controls is None else step.picture.controls
            for place, control in enumerate(map(shown.control, offered)):
                at = control.place(start[control.name])
                other = control.values[at - 1 if at else 1]
                keys = ("ArrowLeft", "ArrowRight") if at else ("ArrowRight", "ArrowLeft")
                if shown.at(start | {control.name: other}).caption != shown.at(start).caption:
                    found[shown.name] = Trial(
                        f"/learn?lesson={lesson.id}&step={number}", place, keys
                    )
    return found


def play(page: Page, url: str, trial: Trial, peer: Page) -> Iterator[tuple[float, float]]:
    """The peer is pressed after each move, so both meet the same load."""
    page.goto(url + trial.path)
    control = page.locator(".sw-picture .control").nth(trial.control)
    control.locator("[type=range], :checked").focus()
    settle(page)
    for key in trial.keys * ROUNDS:
        yield (
            timed_press(page, key, ".sw-picture figcaption"),
            timed_press(peer, "Space", ".presses"),
        )


def main() -> None:
    with (
        workbench() as (browser, folder),
        Server(folder / "app") as app,
        bare_page(browser, folder) as peer,
    ):
        page = browser.new_page()
        timed = {name: list(play(page, app.url, trial, peer)) for name, trial in trials().items()}
    moves = {name: [move for move, _ in pairs] for name, pairs in timed.items()}
    slowest = max(moves, key=lambda name: sum(moves[name]))
    heading()
    row(f"All {len(moves)} pictures", [move for own in moves.values() for move in own])
    p95 = row(f"The slowest: {slowest}", moves[slowest])[1]
    row("The bare page", [press for pairs in timed.values() for _, press in pairs])
    if p95 > TARGET_MS:
        sys.exit(f"The 95th percentile is over the target of {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
