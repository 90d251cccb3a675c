"""Coding rounds. The link is the state: ?exercise=ID or ?bug=ID."""

from collections.abc import Mapping
from contextlib import suppress

import streamlit as st

from questions.coding.catalogue import BUGS, EXERCISES, Bug, Exercise
from questions.coding.saving import SOURCE
from questions.progress.store import StoreError
from questions.progress.turn import Turn
from ui.coding.bug import find_the_bug
from ui.coding.write import write_it
from ui.common import session, url, widgets
from ui.drill import drill

ROUNDS = {"exercise": "Write it", "bug": "Find the bug"}
ITEMS: dict[str, Mapping[str, Exercise | Bug]] = {"exercise": EXERCISES, "bug": BUGS}


def solved() -> set[str]:
    """The items whose latest answer was right."""
    with suppress(StoreError):
        return {
            item for item, past in session.learner().histories().items() if past.recent[-1].right
        }
    return set()


def first_unsolved(kind: str, done: set[str]) -> str:
    return next((item for item in ITEMS[kind] if item not in done), next(iter(ITEMS[kind])))


def picker(kind: str, done: set[str]) -> url.Choice:
    """It has no default, so that the link always names what is on the page."""
    titles = {key: item.title + (" ✓" if key in done else "") for key, item in ITEMS[kind].items()}
    return url.Choice(kind, kind.capitalize(), "", titles, labelled=False, lasts=False)


def switch_round() -> None:
    kind, done = st.session_state["coding-round"], solved()
    url.change({picker(k, done): first_unsolved(k, done) if k == kind else "" for k in ROUNDS})


widgets.title("Coding rounds")
kind = st.session_state["coding-round"] = "bug" if "bug" in st.query_params else "exercise"
items, done = ITEMS[kind], solved()
choice = picker(kind, done)
url.follow(choice)
chosen = choice.text or first_unsolved(kind, done)
url.change({choice: chosen})

with st.container(horizontal=True, vertical_alignment="center"):
    st.segmented_control(
        "Round",
        ROUNDS,
        default=kind,
        format_func=ROUNDS.__getitem__,
        key="coding-round",
        required=True,
        on_change=switch_round,
        label_visibility="collapsed",
    )
    st.caption(f"{len(done & items.keys())} of {len(items)} solved")
choice.draw()
if kind == "bug":
    turn = drill.current_turn("bug-turn", lambda: Turn(chosen, SOURCE), chosen)
    find_the_bug(turn, lambda following: url.change({choice: following}))
else:
    write_it(EXERCISES[chosen])
