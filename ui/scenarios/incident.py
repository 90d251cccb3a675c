"""One incident: its dashboard, the two questions, and what the fix did."""

from collections.abc import Callable, Iterable

import streamlit as st

from core.units import show
from questions.progress.notes import Rehearsal
from questions.progress.turn import Turn
from questions.rounds import incident as round_
from questions.rounds import rehearsal
from questions.scenarios.incidents.dashboard import ALERTS, Chart
from questions.scenarios.incidents.incident import Incident, Outcome, incident
from questions.study import cards_from_misses
from ui.cards import after_a_miss
from ui.common import files, widgets
from ui.common.component import component
from ui.common.streamlit_dom.page import to_the_top
from ui.drill import card_view, drill
from ui.pictures import view
from ui.scenarios import parts


def _panel(chart: Chart) -> str:
    return view.keyed_panel(chart.plot(), zip(chart.hues, chart.captions(), strict=True))


def _charts(case: Incident, names: Iterable[str], key: str) -> None:
    if panels := [_panel(case.charts[name]) for name in names if name in case.charts]:
        view.show_panels(panels, key)


def _investigate(
    turn: Turn, case: Incident, note: Rehearsal, keep: Callable[[Rehearsal], object]
) -> None:
    gauges = {name: chart.title for name, chart in case.charts.items() if name not in ALERTS}

    def look() -> None:
        if isinstance(name := st.session_state["gauges"].get("open"), str) and name in gauges:
            keep(rehearsal.opening(note, name, len(case.charts)))

    def respond() -> None:
        cause, fix = (st.session_state.get(f"{part}-{turn.id}") for part in ("cause", "fix"))
        if not (cause and fix):
            st.toast("Pick a cause and a fix first.")
        elif not turn.saved:
            parts.save(turn, round_.responded(turn, case, cause, fix))

    with widgets.one_piece():
        widgets.say("“Latency broke its target at noon. What happened?”", "sw-prompt")
        widgets.say(case.setting)
    _charts(case, ALERTS, "alerts")
    widgets.say("The dashed lines are the targets. Open the charts that you want.", "sw-quiet")
    component(
        "drawGauges",
        files.read("scenarios/gauges.js"),
        key="gauges",
        data={"turn": turn.id, "charts": list(gauges.items()), "opened": note.opened},
        on={"open": look},
        html='<div class="sw-gauges sw-actions"></div>',
    )
    with st.container():
        # The newest comes first, where it can be seen from the buttons.
        _charts(case, reversed(note.opened), "opened")
    with st.form(f"respond-{turn.id}", border=False):
        asked = ("What is the cause?", "cause", case.causes), ("What do you do?", "fix", case.fixes)
        for column, (label, part, options) in zip(st.columns(2), asked, strict=True):
            column.radio(f"**{label}**", options, None, options.__getitem__, f"{part}-{turn.id}")
        st.form_submit_button("Run the fix", type="primary", on_click=respond)


def _outcome(case: Incident, fix: str, outcome: Outcome) -> None:
    usual = case.before.fleet.gpus
    dearer = f"It takes {show(outcome.gpus, 'GPUs')}, where the morning took {usual}."
    parts.verdict(
        outcome.restored,
        "The service is restored" if outcome.restored else "The service is still off its targets",
        f"The fix: {case.fixes[fix][0].lower()}{case.fixes[fix][1:]}.",
        dearer * (outcome.gpus > usual),
        below=parts.checks_table(outcome.checks, "Once it has settled"),
    )


def _debrief(turn: Turn, case: Incident, note: Rehearsal, way_on: Callable[[], None]) -> None:
    response, cause = round_.read_response(case, turn.typed), case.cause
    yours = f"You said: {case.causes[response.cause]}."
    heading = cause.label if response.named else f"Not quite. {cause.label}"
    parts.verdict(response.named, heading, cause.story, "" if response.named else yours)
    _outcome(case, response.fix, response.outcome)
    if response.fix != cause.remedy:
        widgets.say(f"The most direct fix: {case.fixes[cause.remedy]}.")
    way_on()
    seen = sum(name in note.opened for name in cause.signs)
    st.subheader("What showed it")
    widgets.say(f"You opened {seen} of these, and {len(note.opened) - seen} more.", "sw-quiet")
    _charts(case, cause.signs, "signs")
    label, key = "Try another fix. It is not marked.", f"other-{turn.id}"
    if other := st.selectbox(label, case.fixes, None, case.fixes.__getitem__, key):
        _outcome(case, other, case.run_fix(other))
    card_view.link_to(cause.card, "Reread: ")
    if not (response.named and response.outcome.restored):
        after_a_miss.offer(lambda: cards_from_misses.of_incident(case))


def handle(
    turn: Turn, note: Rehearsal, keep: Callable[[Rehearsal], object], way_on: Callable[[], None]
) -> None:
    case = incident(note.item, note.seed)
    to_the_top((turn.id, bool(turn.saved)))
    if turn.saved:
        _debrief(turn, case, note, way_on)
    else:
        _investigate(turn, case, note, keep)


def incident_again(turn: Turn) -> None:
    """On Today: the cause that was missed, in another service."""
    note = parts.held(turn)
    handle(turn, note, parts.hold, lambda: widgets.main_button("Next", "next", turn.move_on))
    if not turn.saved:
        drill.put_off_button(turn, "put-off-incident")
