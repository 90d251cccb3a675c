"""A sweep's points, against its axis and on the host's roofline."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Final

import plotly.graph_objects as go

from core.measure.records import Result, Timing
from core.measure.sweeps import Metric, Sweep, at_floor
from core.units import GB, number, show
from ui.common.charts import BLUE, GREY, OF, ORANGE

_METRICS: Final = {"seconds": ("Step time, ms", 1000), "tokens_per_s": ("Tokens a second", 1)}
_LOOKS: Final = ((BLUE, "circle"), (ORANGE, "diamond"))


def _series(result: Result) -> Iterator[tuple[list[Timing], dict[str, Any]]]:
    for name, (usual, symbol) in zip(result.series, _LOOKS, strict=False):
        colour = OF.get(name, usual)
        marker = {"color": colour, "symbol": symbol, "size": 9}
        style = {"name": name, "marker": marker, "line": {"color": colour}}
        yield [timing for timing in result.timings if timing.series == name], style


def _log_axis(title: str, values: Iterable[float]) -> dict[str, Any]:
    """Plotly's own labels on a log axis are bare digits between the powers of ten."""
    logs = [math.log10(value) for value in values]
    low, high = min(logs) - 0.12, max(logs) + 0.12
    steps = (1, 1.5, 2, 3, 5, 7) if high - low < 1 else (1, 2, 5) if high - low < 2.2 else (1,)
    ticks = [s * 10.0**n for n in range(math.floor(low), math.ceil(high) + 1) for s in steps]
    labels = {"tickvals": ticks, "ticktext": [number(tick) for tick in ticks]}
    return {"title": title, "type": "log", "range": [low, high]} | labels


def against_axis(result: Result, sweep: Sweep, metric: Metric) -> go.Figure:
    (title, scale), figure = _METRICS[metric], go.Figure()
    heights: list[float] = []
    for timings, style in _series(result):
        x = [getattr(timing, sweep.axis) for timing in timings]
        y = [scale * getattr(timing, metric) for timing in timings]
        limits = [scale * at_floor(result.machine, timing, metric) for timing in timings]
        heights += y + limits
        figure.add_scatter(x=x, y=y, mode="lines+markers", hovertemplate="%{y:,.4~r}", **style)
        limit = "Floor" if metric == "seconds" else "Ceiling"
        figure.add_scatter(
            x=x, y=limits, mode="lines", line=style["line"] | {"dash": "dot"},
            name=limit, showlegend=style["name"] == result.series[-1],
            hovertemplate="%{y:,.4~r}",
        )  # fmt: skip
    places = sorted({getattr(timing, sweep.axis) for timing in result.timings})
    across = "Batch, B" if sweep.axis == "batch" else "Tokens in a sequence, S"
    labels = {"tickvals": places, "ticktext": [number(place) for place in places]}
    return figure.update_layout(
        xaxis=_log_axis(across, places) | labels, yaxis=_log_axis(title, heights)
    )


def roofline(result: Result, sweep: Sweep) -> go.Figure:
    machine, figure = result.machine, go.Figure()
    ridge = machine.flops / machine.bandwidth
    intensities = [timing.flops / timing.bytes_read for timing in result.timings]
    corners = [min(*intensities, ridge) / 1.5, ridge, max(*intensities, ridge) * 2]
    roof = [min(x * machine.bandwidth, machine.flops) / GB for x in corners]
    limits = f"{show(machine.bandwidth, 'bytes/s')}, {show(machine.flops, 'FLOP/s')}"
    figure.add_scatter(
        x=corners, y=roof, mode="lines", line={"color": GREY}, name=f"Roofline: {limits}",
        hoverinfo="skip",
    )  # fmt: skip
    heights, symbol = list(roof), "B" if sweep.axis == "batch" else "S"
    for timings, style in _series(result):
        y = [timing.flops / timing.seconds / GB for timing in timings]
        names = [f"{symbol}={getattr(timing, sweep.axis):,}" for timing in timings]
        heights += y
        figure.add_scatter(
            x=[timing.flops / timing.bytes_read for timing in timings], y=y, mode="markers+text",
            # Only the far end is labelled, since the points of a decode series nearly coincide.
            text=[""] * (len(names) - 1) + names[-1:], textposition="middle right",
            cliponaxis=False, customdata=names,
            hovertemplate="%{customdata}: %{y:,.3~r} GFLOP/s", **style,
        )  # fmt: skip
    return figure.update_layout(
        xaxis=_log_axis("Arithmetic intensity, FLOP a byte", corners),
        yaxis=_log_axis("GFLOP/s", heights),
    )
