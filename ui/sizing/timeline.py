"""What happened in the simulated run: some requests' lives, and the replica's queue and cache."""

from typing import Final

import streamlit as st

from core.sizing.report import Report
from core.sizing.simulator.request import Request
from core.sizing.simulator.series import spans
from core.units import show
from ui.common.charts import OF, draw
from ui.common.widgets import say
from ui.sizing import figures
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
    with left:
        heading("Each bar is a request")
        requests_chart(run.some_requests(_ROWS))
    with right:
        heading("The batch, the queue and the cache")
        draw(figures.over_time(spans(run), run.start), key="size-over-time", height=360)
    if run.unsimulated:
        say(
            f"Another {show(run.unsimulated, 'requests')} are queued behind those drawn.",
            "sw-quiet",
        )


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
    st.html(
        f'<figure class="sw-timeline"><style>{_STYLE}</style><p>{key}</p>'
        f"{''.join(map(bar, requests))}<p>{ticks}</p></figure>"
    )
