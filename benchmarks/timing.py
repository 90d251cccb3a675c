"""Timing a call or a key press, and printing what was timed."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence

from playwright.sync_api import Page

from benchmarks.harness import settle

PAUSE_MS = 100  # Before each press, so that it is not charged for painting what came before it.

# It resolves at the end of the first frame in which the text under `selector` is another.
# With `whole`, the rerun must have ended too.
CHANGED = """(root, selector, whole) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`${selector} did not change in 30 s`)), 30000);
  const read = () => root.querySelector(selector)?.textContent;
  const before = read();
  const running = () => !document.querySelector('[data-test-script-state="notRunning"]');
  const watcher = new MutationObserver(() => {
    if (!read() || read() === before || (whole && running())) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  watcher.observe(root, {childList: true, characterData: true, subtree: true, attributes: whole});
})"""
_ARM = f"""(within, [selector, whole]) => {{
  let pressed;
  const note = (key) => {{ pressed = key.timeStamp; }};
  addEventListener("keydown", note, {{capture: true, once: true}});
  window.took = ({CHANGED})(within.getRootNode(), selector, whole).then((at) => at - pressed);
}}"""


def timed_press(page: Page, key: str, changes: str, *, whole: bool = False) -> float:
    """Milliseconds from the key's own timestamp to the frame in which `changes` has changed."""
    page.locator(changes).first.evaluate(_ARM, [changes, whole])
    page.wait_for_timeout(PAUSE_MS)
    page.keyboard.press(key)
    took = float(page.evaluate("window.took"))
    if math.isnan(took):
        raise RuntimeError(f"{changes} changed before the key was pressed.")
    settle(page)
    return took


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def heading() -> None:
    print(f"{'':<44}{'runs':>6}{'median ms':>11}{'p95 ms':>9}")


def row(name: str, times: Sequence[float], places: int = 0, peer: float = 0) -> tuple[float, float]:
    """Prints the median and the 95th percentile, and returns them. `peer` is another's median."""
    median = statistics.median(times)
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    ratio = f"{median / peer:>8.2f}×" if peer else ""
    print(f"{name:<44}{len(times):>6}{median:>11.{places}f}{p95:>9.{places}f}{ratio}", flush=True)
    return median, p95


def compare(times: Mapping[str, Sequence[float]]) -> None:
    """A row for each, with the ratio of its median to that of the peer, which comes last."""
    *_, peer = times.values()
    for name, values in times.items():
        row(name, values, peer=statistics.median(peer))
