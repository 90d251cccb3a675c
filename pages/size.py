"""Size a deployment: by the napkin, and as a serving engine would run it."""

from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import streamlit as st

from core.catalogue.hardware import Gpu
from core.errors import Refusal
from core.sizing.deployment import Deployment
from core.sizing.export import markdown
from core.sizing.report import Report
from core.tracing.shapes import MAX_BATCH
from ui.common import url, widgets
from ui.common.model_picker import MODEL, pick_model
from ui.common.widgets import plain, refusals, say
from ui.measure.step import this_machine, timing_panel
from ui.sizing import answers, backwards, compare, inputs, scenario, timeline, training
from ui.sizing.text import verbatim

TIMED_BATCH = url.Number("batch", "Batch", "1", most=MAX_BATCH)
VIEWS = {
    "steps": "Six steps",
    "estimate": "Estimate",
    "timeline": "Timeline",
    "charts": "Charts",
    "cheapest": "Cheapest",
    "compare": "Compare",
    "training": "Training",
    "time": "Time it",
    "share": "Share",
}


def chosen_gpu() -> Gpu:
    if scenario.GPU.text != scenario.THIS_MACHINE:
        return scenario.gpu_of(scenario.current())
    if gpu := this_machine():
        return gpu
    st.page_link("pages/measure.py", label="Measure this machine")
    raise Refusal("This machine has not been measured while idle. Time a step, then come back.")


def report_on(plan: Deployment) -> Report:
    """The last one is kept, so that a change of view does not simulate it again."""
    kept: Report | None = st.session_state.get("size-report")
    if kept is None or kept.plan != plan:
        kept = st.session_state["size-report"] = Report(plan)
    return kept


def draw_answer(report: Report) -> None:
    with st.container(key="size-answer"):
        with widgets.one_piece():
            say(report.answer(), "sw-prompt")
            verbatim(report.question(), "sw-quiet")
        if report.shortfall:
            say(f"{report.shortfall} It would fit if you:" if report.remedies else report.shortfall)
            with st.container(horizontal=True):
                for name, plan in report.remedies.items():
                    scenario.offer(f"Use {name}", plan, report.plan)
        elif report.plan.replicas:
            freed = replace(report.plan, replicas=None)
            scenario.offer("Use as many replicas as needed", freed, report.plan)
        for other, reason in zip(report.layouts.values(), report.advice, strict=False):
            say(reason)
            scenario.offer("Use that layout", other.plan, report.plan)
        for warning in report.warnings:
            st.warning(plain(warning))


def time_it(report: Report) -> None:
    plan = report.plan
    say("A real decode step at this context, beside the floor that the same arithmetic predicts.")
    TIMED_BATCH.draw()
    timing_panel(plan.spec, int(TIMED_BATCH.text), plan.context, plan.weight_dtype)
    st.page_link("pages/measure.py", label="Sweep the batch and the context on the Measure page")


def share(report: Report) -> None:
    settings = {name: value for name, value in st.query_params.items() if name != "view"}
    settings |= dict(parse_qsl(scenario.packed(report.plan)))
    link = f"{st.context.url}?{urlencode(settings)}"
    say("This link holds every setting, your own model and GPU included.")
    st.code(link, language=None, wrap_lines=True)
    document = markdown(report, link)
    st.download_button("Download the working", document, "sizing.md", "text/markdown")
    st.code(document, language=None, height=320)


widgets.title("Size a deployment")
asked, answered = st.container(key="size-page").columns([1, 2], gap="medium")
with asked:
    with st.container():
        url.follow(
            MODEL,
            *scenario.FIELDS,
            *backwards.FIELDS,
            *training.FIELDS,
            *compare.FIELDS,
            TIMED_BATCH,
        )
        spec = pick_model()
    inputs.draw(spec)
with answered, refusals():
    gpu = chosen_gpu()
    report = report_on(scenario.plan_of(spec, gpu, scenario.current()))
    draw_answer(report)
    with st.container():  # Placed straight in a column, the choices would scroll and not wrap.
        view = url.select("View", "view", VIEWS, "steps", segments=True)
    {
        "steps": answers.six_steps,
        "estimate": answers.why_it_differs,
        "timeline": timeline.timeline,
        "charts": answers.charts,
        "cheapest": backwards.cheapest_fleet,
        "compare": compare.compare,
        "training": lambda _: training.training(spec, gpu),
        "time": time_it,
        "share": share,
    }[view](report)
