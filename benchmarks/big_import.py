"""One guest's ratings while another imports all that a guest may keep, and before that.

Run: python -m benchmarks.big_import
"""

import time
from contextlib import closing
from pathlib import Path

import msgspec
from playwright.sync_api import Locator, Page

from benchmarks.crowd import DRILL, drill
from benchmarks.harness import (
    Server,
    open_tab,
    settle,
    workbench,
)
from benchmarks.long_log import fill
from benchmarks.timing import heading, row
from core.units import MB
from questions.progress.learner import LOCAL
from questions.progress.sharing import Limits
from questions.progress.store import Store

PAUSE_MS, QUIET_SECONDS = 200, 15


def largest_file(folder: Path) -> bytes:
    """Of short records, which are the most work for their size."""
    fill(folder, Limits().learner_mb * MB // 190)
    with closing(Store(f"sqlite:///{folder / 'progress.db'}")) as store:
        events, _ = store.after(LOCAL, 0)
    while len(msgspec.json.encode(events)) > Limits().learner_mb * MB:
        del events[:1000]
    return msgspec.json.encode({"kind": "shapewise progress", "format": 1, "events": events})


def rate_while(name: str, rater: Page, pressed: Locator, awaited: Locator) -> None:
    rater.evaluate(DRILL, [10_000, 3600, PAUSE_MS])
    began = time.monotonic()
    pressed.click()
    awaited.wait_for(timeout=600_000)
    settle(awaited.page)
    took = time.monotonic() - began
    rater.evaluate("window.enough = true")
    report(f"{name} ({took:.0f} s)", rater.evaluate("window.drilled"))


def report(name: str, times: list[float]) -> None:
    row(name, times)
    print(f"  slowest: {max(times):.0f} ms")


def main() -> None:
    with workbench() as (browser, folder):
        size = (folder / "export.json").write_bytes(largest_file(folder / "source"))
        with Server(folder / "hosted", "--hosted") as server:
            rater = open_tab(browser, f"{server.url}/cards")
            importer = open_tab(browser, f"{server.url}/progress?view=data")
            with importer.expect_response("**/upload_file/**"):
                importer.locator("input[type=file]").set_input_files(folder / "export.json")
            drill([rater], 2, QUIET_SECONDS, 0)
            heading()
            report("Alone", drill([rater], 10_000, QUIET_SECONDS, PAUSE_MS))
            button, added = (
                importer.get_by_role("button", name="Import"),
                importer.get_by_text("Added"),
            )
            rate_while(f"During an import of {size / MB:.1f} MB", rater, button, added)
            overview, forecast = (
                importer.get_by_text("Overview"),
                importer.get_by_text("Forecast for"),
            )
            rate_while("While its schedule is built", rater, overview, forecast)
            on_disk = sum(file.stat().st_size for file in server.data.glob("progress.db*"))
            print(f"The database takes {on_disk / MB:.0f} MB.")


if __name__ == "__main__":
    main()
