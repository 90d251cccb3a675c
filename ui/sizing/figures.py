"""The sizing charts. No text that a user typed goes into one, since plotly reads markup."""

import math
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from core.arithmetic import flops
from core.sizing import curves
from core.sizing.deployment import Deployment
from core.sizing.estimate import Estimate, Speed
from core.units import TB, number
from ui.common.charts import BLUE, GREEN, GREY, OF, ORANGE, RED

Trace = dict[str, Any]


def _figure(traces: list[Trace], **layout: Any) -> go.Figure:
    return go.Figure({"data": traces, "layout": layout})


def _axis(title: str, *, log: bool = False, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}} | ({"type": "log", "dtick": 1} if log else {}) | more


def _line(name: str, x: Sequence[float], y: Sequence[float], colour: str, dash: str = "") -> Trace:
    style = {"color": colour, "dash": dash or "solid"}
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": style}


def _point(text: str, x: float, y: float, colour: str, symbol: str, place: str) -> Trace:
    return {
        "type": "scatter", "mode": "markers+text", "x": [x], "y": [y], "text": [text], "name": "",
        "textposition": place, "showlegend": False, "cliponaxis": False,
        "marker": {"color": colour, "symbol": symbol, "size": 12},
    }  # fmt: skip


def trade_off(found: Estimate, speed: Speed) -> go.Figure:
    points = curves.batch_curve(found)
    within = [point for point in points if point.batch <= found.at_once]
    now = curves.Point(speed.running, speed.tpot.mean, speed.tokens_per_s)

    def line(name: str, points: list[curves.Point], colour: str, dash: str = "") -> Trace:
        x, y = [p.tpot * 1000 for p in points], [p.tokens_per_s for p in points]
        hover = "Batch %{text}: %{x:.3r} ms, %{y:,.0f} tokens/s<extra></extra>"
        batches = [point.batch for point in points]
        return _line(name, x, y, colour, dash) | {"text": batches, "hovertemplate": hover}

    def point(text: str, at: curves.Point, colour: str, symbol: str, place: str) -> Trace:
        return _point(
            f"{text}: {at.batch:,}", at.tpot * 1000, at.tokens_per_s, colour, symbol, place
        )

    limit = "Engine's limit" if found.at_once == found.balance.slots else "Memory limit"
    traces = [
        line("Fits", within, BLUE),
        line("Past the limit", points[len(within) - 1 :], GREY, "dot"),
        point(limit, within[-1], RED, "x", "top center"),
        point("Your batch", now, ORANGE, "circle", "bottom right"),
    ]
    return _figure(
        traces,
        xaxis=_axis("Time per output token, ms", rangemode="tozero"),
        yaxis=_axis("Output tokens/s a replica", rangemode="tozero"),
    )


def roofline(found: Estimate, speed: Speed) -> go.Figure:
    plan, (peak, points) = found.plan, curves.roofline(found, speed)
    ridge = peak / plan.gpu.bandwidth
    reach = [ridge, *(work.flops_per_byte for work in points.values())]
    x = [min(*reach, 2) / 2, ridge, max(reach) * 4]
    y = [min(peak, intensity * plan.gpu.bandwidth) / TB for intensity in x]
    traces = [
        _line("Limit: bandwidth", x[:2], y[:2], OF["Bandwidth"]),
        _line("Limit: compute", x[1:], y[1:], OF["Arithmetic"], "dash"),
        _point(f"Ridge: {ridge:,.0f}", ridge, peak / TB, GREY, "diamond", "top left"),
    ]
    for (name, work), symbol in zip(points.items(), ("circle", "square"), strict=True):
        intensity, rate = work.flops_per_byte, work.flops_per_s / TB
        label = f"{name}: {number(intensity)}"
        traces.append(_point(label, intensity, rate, OF.get(name, ORANGE), symbol, "bottom center"))
    return _figure(
        traces, xaxis=_axis("FLOPs for each byte read", log=True), yaxis=_axis("TFLOP/s", log=True)
    )


def attention(plan: Deployment) -> go.Figure:
    spec, traces = plan.spec, []
    for name, skip, colour in (("All S × S scores", False, BLUE), ("Masked skipped", True, GREEN)):
        shares = curves.attention_shares(spec, plan.context, skip_masked=skip)
        traces.append(_line(name, [*shares], [*shares.values()], colour, "dash" if skip else ""))
        length = flops.crossover(spec, skip_masked=skip).value
        place = "bottom right" if skip else "top left"
        traces.append(_point(number(math.ceil(length)), length, 0.5, colour, "diamond", place))
    share = flops.attention_share(spec, plan.context)
    traces.append(
        _point(f"Yours: {share}", plan.context, share.value, ORANGE, "circle", "top left")
    )
    return _figure(
        traces,
        xaxis=_axis("Context, tokens", log=True),
        yaxis=_axis("Attention's share of FLOPs", tickformat=".0%", range=[0, 1]),
    )
