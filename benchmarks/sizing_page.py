"""From a changed input to the repainted view, chart included, beside the bare page.

Run: python -m benchmarks.sizing_page
"""

from typing import Final

from benchmarks.harness import Server, bare_page, settle, workbench
from benchmarks.timing import heading, row, timed_press

RUNS, WARM_UP = 12, 2
CHAT: Final = "load=rate&rate=50&output=512&prefix=512&spread=0.8"
# The query that opens each view, the input to change, and the last thing that it redraws.
VIEWS: Final = {
    "Six steps and memory chart": ("view=steps", "context", ".sw-memory"),
    "Waterfall": ("view=estimate", "context", ".sw-waterfall"),
    "Throughput against latency": ("view=charts", "context", ".scatterlayer"),
    "Roofline": ("view=charts&chart=roofline", "context", ".scatterlayer"),
    "Attention's share": ("view=charts&chart=attention", "context", ".scatterlayer"),
    "Timeline": ("view=timeline", "context", ".sw-timeline"),
    "Chat at 50 a second: six steps": (f"view=steps&{CHAT}", "context", ".sw-memory"),
    "Chat at 50 a second: waterfall": (f"view=estimate&{CHAT}", "context", ".sw-waterfall"),
    "Chat at 50 a second: timeline": (f"view=timeline&{CHAT}", "context", ".sw-timeline"),
    "Cheapest fleet": ("view=cheapest&bits=4", "context", ".sw-table"),
    "Cheapest for chat, by p99": (
        f"view=cheapest&bits=4&held=p99&ttft=1000&{CHAT}",
        "context",
        ".sw-table",
    ),
    "Comparison": ("view=compare&pin=gpu%3Dh200", "context", ".sw-table"),
    "Training": ("view=training", "seq", ".sw-memory"),
}


def main() -> None:
    with (
        workbench() as (browser, folder),
        Server(folder / "app") as app,
        bare_page(browser, folder) as peer,
    ):
        presses = []
        heading()
        for name, (query, field, redrawn) in VIEWS.items():
            page, times = browser.new_page(viewport={"width": 1280, "height": 1200}), []
            page.goto(f"{app.url}/size?{query}")
            page.wait_for_selector(redrawn)
            settle(page)
            for run in range(WARM_UP + RUNS):
                # No value comes twice, so that no cache can answer.
                page.fill(f".st-key-setting-{field} input", str((3000, 12000)[run % 2] + 37 * run))
                times.append(timed_press(page, "Enter", redrawn, whole=True))
                presses.append(timed_press(peer, "Space", ".presses", whole=True))
            page.close()
            row(name, times[WARM_UP:])
        row("Bare page", presses[WARM_UP:])


if __name__ == "__main__":
    main()
