"""From Ctrl+Enter to a check's results on screen, beside the same check from a cold terminal.

Run: python -m benchmarks.code_check
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.harness import (
    SHAPEWISE,
    Server,
    open_tab,
    settle,
    workbench,
)
from benchmarks.timing import heading, milliseconds, row, timed_press
from questions.coding.catalogue import find_exercise

TARGET_MS = 2000
RUNS, COLD_RUNS = 4, 2
# A wrong answer that matches no slip is the slowest: every slip, and every pair, is tried.
UNKNOWN = "\n_right = forward\ndef forward(*given):\n    return 1.1 * _right(*given)\n"
CASES = {
    "attention, right": ("attention", ""),
    "decoder, right": ("decoder", ""),
    "decoder, wrong in no known way": ("decoder", UNKNOWN),
}


def in_the_browser(page: Page, url: str, code: str) -> list[float]:
    page.goto(url)
    settle(page)

    def write(run: int) -> None:
        page.get_by_role("textbox", name="Your code").press("Control+a")
        page.keyboard.insert_text(f"{code}\nprint('run', {run})")

    write(0)  # Not timed: the first of all may have to wait for torch.
    page.keyboard.press("Control+Enter")
    page.get_by_text("run 0").wait_for(timeout=120_000)
    times = []
    for run in range(1, RUNS + 1):
        write(run)
        times.append(timed_press(page, "Control+Enter", ".sw-results"))
    return times


def in_a_terminal(name: str, code: str, folder: Path) -> list[float]:
    (file := folder / "solution.py").write_text(code, encoding="utf-8")
    check = partial(
        subprocess.run,
        [*SHAPEWISE, "code", "check", name, str(file)],
        env={**os.environ, "SHAPEWISE_DATA_DIR": str(folder), "SHAPEWISE_DATABASE_URL": ""},
        stdout=subprocess.DEVNULL,
    )
    return [milliseconds(check) for _ in range(COLD_RUNS)]


def main() -> None:
    with workbench() as (browser, folder), Server(folder / "app") as app:
        page = open_tab(browser, app.url)
        key = (app.data / "launch-key").read_text()
        heading()
        slowest = 0.0
        for title, (name, more) in CASES.items():
            exercise = find_exercise(name)
            url, code = f"{app.url}/coding?exercise={exercise.id}&key={key}", exercise.answer + more
            slowest = max(slowest, row(title, in_the_browser(page, url, code))[1])
            row("  from a cold terminal", in_a_terminal(name, code, Path(folder)))
    if slowest > TARGET_MS:
        sys.exit(f"The 95th percentile is over the target of {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
