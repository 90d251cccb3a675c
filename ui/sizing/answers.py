"""The views that explain one deployment: the napkin, the estimate and the charts."""

import streamlit as st

from core.arithmetic import flops
from core.formula import Line
from core.sizing import curves
from core.sizing.constants import described, fitted
from core.sizing.report import Report, Section
from core.units import number, show
from ui.common import url
from ui.common.charts import draw
from ui.common.widgets import one_piece, put, say, working, working_html
from ui.sizing import backwards, figures, scenario
from ui.sizing.memory import memory_chart
from ui.sizing.text import heading, heading_html, table
from ui.sizing.waterfall import waterfall

NO_SPEED = "No request fits, so there is no speed to show. Try one of the changes above."


def _lines(section: Section) -> list[Line]:
    return [*section.lines, Line(section.remark)] if section.remark else section.lines


def _section(section: Section, level: int = 2) -> None:
    heading(section.title, level)
    working(_lines(section))


def _memory(report: Report) -> None:
    use = curves.memory_use(report.napkin, report.estimate)
    memory_chart(use, report.plan.gpu.visible_memory)


def _half(section: Section) -> str:
    lines = working_html(_lines(section))
    return f'<div class="sw-stack">{heading_html(section.title, 3)}{lines}</div>'


def six_steps(report: Report) -> None:
    with one_piece():
        _memory(report)
        for section in report.sizing_steps():
            _section(section)
        if both := report.throughput():
            heading("5. Throughput of a full replica")
            put(f'<div class="sw-halves">{"".join(map(_half, both))}</div>')
        else:
            say("Steps 4 and 5, GPUs and throughput, need at least one request to fit.")
    if extras := report.extras():
        more = st.expander(
            "Extra lines, which a strong candidate adds", key="size-extras", on_change="rerun"
        )
        if more.open:
            with more, one_piece():
                for section in extras:
                    _section(section, 3)
    with one_piece():
        heading("6. What would change it")
        table(report.what_ifs())
        if report.eight_bit_note:
            say(report.eight_bit_note, "sw-quiet")


def why_it_differs(report: Report) -> None:
    if report.estimate.speed:
        price = backwards.PRICES[scenario.slug_of(report.plan.gpu)]
        service = report.service(backwards.price(price), backwards.target())
        with one_piece():
            table(report.latencies())
            say(report.bound)
            table([["The service", "Estimate"], *map(list, service.items())])
        box = st.expander(
            "Your targets for goodput, and your price", key="size-targets", on_change="rerun"
        )
        if box.open:
            with box, st.container(horizontal=True):
                for field in (backwards.TTFT, backwards.TPOT, price):
                    field.draw(150)
    with one_piece():
        heading("How far to trust it")
        table(report.ranges())
        say(report.range_note(), "sw-quiet")
        heading("From the napkin to the estimate")
    titles = {"time": "Time per output token", "room": "Requests a replica"}
    if gap := report.gaps().get(url.select("Explain", "gap", titles, "time", segments=True)):
        with one_piece():
            put(waterfall(gap))
            table([[name, change.replace(" ", "\xa0"), why] for name, change, why in gap.table()])
    else:
        st.info(NO_SPEED)
    constants = st.expander("The estimate's constants", key="size-constants", on_change="rerun")
    if constants.open:
        rows = (
            [constant.means, show(fitted().constants[name], constant.unit)]
            for group in described().values()
            for name, constant in group.items()
        )
        with constants:
            table([["Meaning", "Fitted value"], *rows])


def charts(report: Report) -> None:
    plan, found = report.plan, report.estimate
    names = {
        "batch": "Throughput and latency",
        "roofline": "Roofline",
        "attention": "Attention's share",
        "memory": "Memory",
    }
    chart = url.select("Chart", "chart", names, "batch", segments=True)
    if chart == "memory":
        _memory(report)
        caption = (
            "The napkin starts from the memory on the box, and the estimate from what the card "
            "reports. The engine gives the cache whatever its share leaves."
        )
    elif chart == "attention":
        draw(figures.attention(plan), key="size-attention", height=380)
        caption = (
            f"In a full-attention layer, QKᵀ and AV cost as much as the weights at "
            f"{number(round(flops.crossover(plan.spec).value))} tokens, or at twice that if masked "
            "blocks are skipped, as FlashAttention does."
        )
    elif not found.speed:
        st.info(NO_SPEED)
        return
    elif chart == "batch":
        figure = figures.trade_off(found, found.speed)
        draw(figure, key="size-batch", height=380)
        caption = (
            "Each point is a batch size. A larger batch shares one read of the weights, so "
            "throughput rises, but every request waits longer for each token."
        )
    else:
        draw(figures.roofline(found, found.speed), key="size-roofline", height=380)
        caption = (
            "Left of the ridge a pass waits for memory, and right of it for arithmetic. The points "
            "are the estimate's, for one GPU: a step of this batch, and a chunk of this prompt."
        )
    say(caption, "sw-quiet")
