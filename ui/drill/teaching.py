"""From a card or a missed problem to the step of a lesson that teaches it."""

from collections.abc import Sequence

import streamlit as st

from questions.items import find
from questions.lessons.catalogue import step_teaching
from questions.lessons.lesson import Lesson, Play, Predict
from questions.pictures.picture import Settings
from ui.common.links import link
from ui.pictures.view import film_of, show_picture, style


def link_to(lesson: Lesson, step: int = 1, label: str = "", icon: str = "school") -> None:
    st.page_link(
        "pages/learn.py",
        label=label or lesson.title,
        icon=f":material/{icon}:" if icon else None,
        query_params={"lesson": lesson.id, "step": str(step)},
    )


def taught_at(*item_ids: str) -> tuple[Lesson, int] | None:
    """For the first of these items that a lesson teaches."""
    items = filter(None, map(find, item_ids))
    return next(filter(None, (step_teaching(item.objective) for item in items)), None)


def _offer(lesson: Lesson, number: int) -> str:
    return f"Learn it: {lesson.title} · {lesson.step(number).title}"


def offer_step(*item_ids: str) -> None:
    if found := taught_at(*item_ids):
        link_to(*found, _offer(*found))


def step_link(card_id: str) -> str:
    """As `offer_step`, in HTML. Its class tells the card's script of a picture to ask for."""
    if not (found := taught_at(card_id)):
        return ""
    query = {"lesson": found[0].id, "step": found[1]}
    return str(link(_offer(*found), "learn", query, "sw-has-picture" if _picture(card_id) else ""))


def _picture(card_id: str) -> tuple[str, Settings, Sequence[str] | None] | None:
    """Its name, settings and controls, where the card's own step has one."""
    step = found[0].step(found[1]) if (found := taught_at(card_id)) else None
    if not isinstance(step, Play | Predict):
        return None
    shown = step.picture
    return shown.name, step.changed if isinstance(step, Predict) else shown.settings, shown.controls


def picture_to_send(card_id: str) -> dict[str, object] | None:
    return {"film": film_of(*found), "style": style()} if (found := _picture(card_id)) else None


def picture_and_step(card_id: str) -> None:
    offer_step(card_id)
    if found := _picture(card_id):
        name, settings, controls = found
        show_picture(name, settings, key=f"picture-of-{card_id}", controls=controls)
