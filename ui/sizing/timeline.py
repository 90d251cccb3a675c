"""What happened in the simulated run: some requests' lives, and the replica's queue and cache."""

from typing import Final

import streamlit as st

from core.sizing.report import Report
from core.sizing.simulator.record import Run
from core.sizing.simulator.request import Request
from core.sizing.simulator.series import spans
from core.units import number, show
from questions.pictures.drawing import HUES, Axis, Line, Plot, Point, scale_for
from ui.common.charts import OF
from ui.common.widgets import one_piece, put, say
from ui.pictures import view
from ui.sizing.answers import NO_SPEED
from ui.sizing.text import heading

_ROWS: Final = 30
_COLOURS: Final = {name: OF[name] for name in ("Queued", "Prefill", "Decode", "Preempted")}
_STYLE: Final = """
.sw-timeline { margin: 0; font-size: 0.875rem; }
.sw-timeline p { display: flex; flex-wrap: wrap; gap: 0 0.9rem; margin: 0.2rem 0; font-size: 1em; }
.sw-timeline p i { display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.3em; }
.sw-timeline p:last-of-type { justify-content: space-between; border-top: 1px solid #8886; }
.sw-timeline div { position: relative; height: 7px; margin-bottom: 3px; }
.sw-timeline div i { position: absolute; height: 100%; min-width: 2px; }
"""


def timeline(report: Report) -> None:
    if not (speed := report.estimate.speed):
        st.info(NO_SPEED)
        return
    run = speed.run
    say(f"This is one replica, over {show(len(run.finished), 'requests')}. {report.bound}")
    left, right = st.columns(2, gap="medium")
    with left, one_piece():
        heading("Each bar is a request")
        requests_chart(run.some_requests(_ROWS))
    with right:
        heading("The batch, the queue and the cache")
        view.show_panels(over_time(run), "size-over-time")
    if run.unsimulated:
        say(
            f"Another {show(run.unsimulated, 'requests')} are queued behind those drawn.",
            "sw-quiet",
        )


def over_time(run: Run) -> list[str]:
    """A panel for the batch and the queue, and one for the cache."""
    found, length = spans(run), run.end - run.start
    times = [span.time - run.start for span in found]
    across = Axis("", [(0, "0"), *((at, show(at, "s", 2)) for at in (length / 2, length))])
    running = [span.running for span in found]
    queued = [span.waiting + span.prefill_waiting for span in found]
    used = [span.cache_use for span in found]
    lines = [
        Line(HUES["Decode"], list(zip(times, running, strict=True))),
        Line(HUES["Queued"], list(zip(times, queued, strict=True)), "dashed"),
    ]
    requests = Plot("Requests", across, scale_for(running + queued), lines)
    counts = [
        (HUES["Decode"], f"Running: up to about {number(round(max(running)))}"),
        (HUES["Queued"], f"Queued, dashed: up to about {number(round(max(queued)))}"),
    ]
    hit = [
        Point(HUES["Preempted"], time, span.cache_use)
        for time, span in zip(times, found, strict=True)
        if span.preemptions
    ]
    line = Line(HUES["Cache"], list(zip(times, used, strict=True)))
    cache = Plot("Cache", across, scale_for(used, "share"), [line], hit)
    shares = [(HUES["Cache"], f"In use: up to about {show(max(used), 'share', 2)}")]
    shares += [(HUES["Preempted"], "Dots mark preemptions")] * bool(hit)
    return [view.keyed_panel(requests, counts), view.keyed_panel(cache, shares)]


def requests_chart(requests: list[Request]) -> None:
    """A bar for each of these finished requests. It is HTML, so it draws at once."""
    start = min(request.sent for request in requests)
    length = max(request.finished or 0 for request in requests) - start

    def bar(request: Request) -> str:
        # The briefest phases are drawn last, so that their least width shows.
        phases = sorted(request.phases(), key=lambda phase: phase.start - phase.end)
        parts = (
            f'<i style="background: {_COLOURS[name]}; left: {(since - start) / length:.2%}; '
            f'width: {(until - since) / length:.2%}"></i>'
            for name, since, until in phases
        )
        said = (
            f"{request.prompt:,} tokens in and {request.output:,} out. First token in "
            f"{show(request.ttft, 's', 2)}, and the last in {show(request.latency, 's', 2)}."
        )
        return f'<div title="{said}">{"".join(parts)}</div>'

    key = "".join(
        f'<span><i style="background: {c}"></i>{name}</span>' for name, c in _COLOURS.items()
    )
    ticks = "".join(f"<span>{show(length * part, 's', 2)}</span>" for part in (0, 0.5, 1))
    put(
        f'<figure class="sw-timeline"><style>{_STYLE}</style><p>{key}</p>'
        f"{''.join(map(bar, requests))}<p>{ticks}</p></figure>"
    )
