"""Drawing a round: its clock, its current question, and the look back when it is over."""

from collections.abc import Callable, Mapping
from typing import Final

import streamlit as st
from msgspec.structs import replace

from core.errors import Refusal
from questions.cards.deck import deck
from questions.items import items
from questions.progress.events import utc_now
from questions.progress.notes import Round
from questions.rounds.playing import Done, RoundState, Script, resume
from questions.study import reread
from ui import kinds
from ui.cards import after_a_miss
from ui.common import session, widgets
from ui.drill import card_view, drill, teaching
from ui.drill.flashcard import HIT_OR_MISS
from ui.listening import review
from ui.rounds.withheld import ask_withholding

_MARKED: Final = {
    "typed": ("machine", True),
    "aloud, self-marked": ("self", True),
    "self-marked with no answer given": ("self", False),
}


def load(kind: str, script: Callable[[Round], Script]) -> RoundState | None:
    """The latest round of this kind, from the log. One that cannot go on makes way for another."""
    round_ = session.learner().note(kind, Round)
    try:
        return resume(round_, script, session.learner(), utc_now()) if round_ else None
    except Refusal as refusal:
        session.report(f"The last round cannot be resumed. {refusal}")
        return None


def start(round_: Round) -> None:
    session.save_note(round_.kind, round_)


def countdown(round_: Round) -> None:
    """The browser ticks; the server is woken once, when the time is up."""
    left = round_.seconds_left(utc_now())

    @st.fragment(run_every=left + 0.2)
    def alarm() -> None:
        if not round_.seconds_left(utc_now()):
            st.rerun()

    st.html(
        f"""<div class="sw-clock" role="timer" aria-label="Time left"></div><script>{{
        clearInterval(window.swClock);
        const end = performance.now() + {left * 1000:.0f};
        const tick = () => {{
          const s = Math.max(0, Math.ceil((end - performance.now()) / 1000));
          const face = document.querySelector('.sw-clock');
          const text = Math.floor(s / 60) + ':' + String(s % 60).padStart(2, '0') + ' left';
          if (face && face.textContent !== text) face.textContent = text;
        }};
        tick();
        window.swClock = setInterval(tick, 200);
        }}</script>""",
        unsafe_allow_javascript=True,
    )
    alarm()


@widgets.fragment
def play(
    kind: str, script: Callable[[Round], Script], ratings: Mapping[int, str] = HIT_OR_MISS
) -> None:
    """The question in hand, with the marking of the one before it underneath."""
    state = load(kind, script)
    if state is None or state.current is None:
        st.rerun()
    round_, done, step, _ = state
    assert step is not None
    turn = drill.current_turn("round-turn", lambda: state.turn(utc_now()), (round_.id, len(done)))
    of = f" of {len(round_.items)}" if round_.items else ""
    item = items()[step.item]
    how = "Answer aloud" if item.kind.self_marked else ""
    place = filter(None, [f"Question {len(done) + 1}{of}", step.stage, how])
    widgets.say(" · ".join(place), "sw-quiet")
    with widgets.surface():
        if step.lead:
            widgets.say(f"“{step.lead}”")
        if step.withholds:
            ask_withholding(turn)
        else:
            kinds.ask_in_a_round(item, turn, ratings)
    if done and (last := done[-1]).step.question:
        widgets.say(f"Question {len(done)} was marked:", "sw-quiet")
        widgets.verdict(last.marking, last.event.typed, last.step.question.answer_in_full)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        drill.choice_toggle()
        stopped = replace(round_, stopped=True)
        st.button("End now", key="stop", type="tertiary", on_click=start, args=(stopped,))


def heading(done: Done, mark: str) -> str:
    name = reread.title(done.step.item, done.step.question)
    if done.step.part and (follow_up := deck().card(done.step.item).follow_up):
        name = " ".join(follow_up.question.split())
    return f"**{mark} {drill.seconds(done.event.seconds)}** · {name}"


def reread_link(done: Done) -> None:
    card = reread.card_for(done.step.item, done.step.question, done.event.slips)
    with st.container(gap=None):
        teaching.offer_step(card, done.step.item)
        card_view.link_to(card, "Reread: ")
        offer_a_card(done)


def offer_a_card(done: Done) -> None:
    step, event = done
    if step.question:
        after_a_miss.offer_problem(step.question, done.marking, event.id)
    else:
        after_a_miss.offer_card(step.item, event.part, event.id)


def look_back(done: Done) -> None:
    """One question again: the answer beside the right one, the working, and the card."""
    step, event = done
    if step.question:
        widgets.say(step.question.prompt)
        widgets.verdict(done.marking, event.typed, step.question.answer_in_full)
        drill.explain(step.question)
    else:
        card_view.answer(card := deck().face(step.item, step.part))
        review.look_back(card, event)


def results(state: RoundState) -> None:
    """Each question with its mark and its time; under a miss, the card to reread."""
    for done in state.done:
        with st.expander(heading(done, "✓" if done.event.right else "✗")):
            look_back(done)
        if not done.event.right:
            reread_link(done)


def score_line(state: RoundState) -> str:
    """What the machine marked, what the learner marked, and what they only ticked, apart."""
    parts = []
    for name, marked in _MARKED.items():
        rights = [e.right for _, e in state.done if (e.marked_by, e.backed) == marked]
        if rights:
            parts.append(f"{sum(rights)} of {len(rights)} {name}")
    if state.done:
        total = sum(done.event.seconds for done in state.done)
        parts.append(f"{drill.seconds(total / len(state.done))} a question")
    return " · ".join(parts) or "Nothing was answered."
