"""From Enter to a marked shape on screen, beside a press of the bare page's one button.

Run: python -m benchmarks.shape_check
"""

import sys
from collections.abc import Iterator

from playwright.sync_api import Page

from benchmarks.harness import (
    Server,
    bare_page,
    settle,
    workbench,
)
from benchmarks.timing import heading, row, timed_press

TARGET_MS = 150
ROUNDS = 3
LINKS = {
    "Llama-3-8B, prefill": "model=llama-3-8b",
    "DeepSeek-V3, decode": "model=deepseek-v3&phase=decode&layer=full-experts",
}
# Right for some blanks and wrong for most, which is slower: a wrong answer is searched for slips.
TYPED = ("[B, S, d]", "batch x heads x seq x head_dim", "(4, 32, 2048, 2048)")


def fill_in(page: Page, url: str, peer: Page) -> Iterator[tuple[float, float]]:
    """Every blank of a new round. The peer is pressed after each, so both meet the same load."""
    page.goto(url)
    page.wait_for_selector(".diagram form")
    settle(page)
    for number in range(page.locator(".diagram form").count()):
        page.locator(".diagram form input").first.fill(TYPED[number % len(TYPED)])
        yield timed_press(page, "Enter", ".score"), timed_press(peer, "Space", ".presses")


def main() -> None:
    with (
        workbench() as (browser, folder),
        Server(folder / "app") as app,
        bare_page(browser, folder) as peer,
    ):
        page = browser.new_page()
        urls = {name: f"{app.url}/shapes?drill=all&{link}" for name, link in LINKS.items()}
        list(fill_in(page, f"{app.url}/shapes", peer))  # Warms both.
        heading()
        slowest = 0.0
        for name, url in urls.items():
            pairs = [pair for _ in range(ROUNDS) for pair in fill_in(page, url, peer)]
            checks, presses = zip(*pairs, strict=True)
            slowest = max(slowest, row(name, checks)[1])
            row("  the bare page", presses)
    if slowest > TARGET_MS:
        sys.exit(f"The 95th percentile is over the target of {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
