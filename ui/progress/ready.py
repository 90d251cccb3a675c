"""Am I ready? The essentials that are, those that are left, and one button."""

from typing import Final

import streamlit as st

from questions.items import title
from questions.study.reach import Reach
from questions.study.ready import HALFWAY, Readiness, Standing
from questions.syllabus import TOPICS
from ui.common import widgets

WORKING_ON: Final = "working-on-essentials"
"""In the session: the day on which the button was pressed. Today then serves the essentials."""
_LEFT: Final[dict[Standing, str]] = {
    "missed": "Missed, and not yet put right",
    "second day": "Right on one day, and due again",
    "right today": "Right today, to be asked again tomorrow",
    "only rated": "Rated by you, with no answer given first",
    "new": "Not met yet",
}


def am_i_ready(reach: Reach) -> None:
    plan, ready = reach.plan, reach.ready
    left, total = len(ready.left), len(ready.standings)
    if not total:
        skipped = "You have skipped every topic that has an essential. Change that on Today."
        widgets.panel("Am I ready?", widgets.prose(skipped))
        return
    said = (
        f"**{'Not yet' if left else 'Yes'}.** You have answered **{total - left} of the {total}** "
        f"essentials for {plan.goal.role.capitalize()} right on two separate days. "
    ) + (reach.pace() if left else "Today will keep them fresh.")
    rated = len(ready.of("only rated"))
    rules = (
        "An essential that has been right on one day fills half of its share of the bar. "
        "A card counts only if you type or say your answer before you turn it over."
    ) + f" **{rated}** of the rest you have rated without one." * bool(rated)
    bars = widgets.bars_html([_bar(*topic) for topic in ready.by_topic().items()], full=1)
    widgets.panel(
        "Am I ready?",
        widgets.prose(said),
        f'<div class="sw-readiness">{bars}</div>',
        widgets.prose(rules, "sw-quiet"),
    )
    if left and plan.toward_ready():
        if st.button("Work on what is left", type="primary"):
            st.session_state[WORKING_ON] = plan.now.date()
            st.switch_page("pages/today.py")
    elif rated:
        st.info("The cards that you only rated can be asked again in a few minutes.")
    elif left:
        st.info("You have done all that counts today. The rest need another day.")
    else:
        st.page_link("pages/mock.py", label="Try a mock interview", icon=":material/play_arrow:")
    if left:
        _what_is_left(ready)


def _bar(topic: str, found: list[Standing]) -> tuple[str, float, str]:
    done, halfway = found.count("ready"), sum(map(found.count, HALFWAY))
    return TOPICS[topic], (done + halfway / 2) / len(found), f"{done} of {len(found)}"


def _what_is_left(ready: Readiness) -> None:
    if (box := st.expander("What is left", key="what-is-left", on_change="rerun")).open:
        for standing, heading in _LEFT.items():
            if found := ready.of(standing):
                rows = (f"- :gray[{TOPICS[item.topic]}:] {title(item.id)}" for item in found)
                box.markdown("\n".join([f"**{heading} ({len(found)})**\n", *rows]))
