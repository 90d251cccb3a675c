"""The pieces of a design round: asking, the form, and the verdict. Today uses them too."""

import html
from collections.abc import Callable, Collection

import streamlit as st

from core.units import show
from questions.pictures.picture import Control
from questions.progress.notes import Rehearsal
from questions.progress.turn import Turn
from questions.rounds import design as round_
from questions.rounds import rehearsal
from questions.scenarios.design.needs import Design, Needs
from questions.scenarios.design.variant import Task, variant
from questions.study import cards_from_misses
from ui.cards import after_a_miss
from ui.common import widgets
from ui.common.streamlit_dom.page import to_the_top
from ui.drill import drill
from ui.scenarios import parts


def interview(turn: Turn, note: Rehearsal, keep: Callable[[Rehearsal], object]) -> None:
    """Each reply appears under its question, so that nothing moves from under the keyboard."""
    brief = variant(note.item, note.seed)
    left = brief.most_questions - len(note.opened)

    def ask(name: str) -> None:
        keep(rehearsal.opening(note, name, brief.most_questions))

    def finish() -> None:
        if not (turn.saved or turn.just_shown):
            parts.save(turn, round_.asked(turn, note))

    widgets.say(
        f"Ask what you need to know. There is time for {brief.most_questions} questions, and "
        "not all of these matter."
    )
    with st.container(gap="xsmall", key="questions"):
        for name, topic in brief.topics.items():
            put = name in note.opened
            st.button(
                topic.question,
                f"ask-{name}",
                icon=":material/check:" if put else None,
                disabled=not put and left <= 0,
                on_click=ask,
                args=(name,),
            )
            # Always drawn, so that the buttons after it keep their places.
            reply = html.escape(brief.reply(name)) if put else ""
            st.html(f'<p class="sw-reply" aria-live="polite">{reply}</p>')
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("I have what I need", "asked", type="primary", on_click=finish)
        st.caption(f"{show(max(left, 0), 'questions')} left")


def on_the_asking(note: Rehearsal) -> None:
    brief = variant(note.item, note.seed)
    missed = brief.unasked(note.opened)
    idle = [name for name in note.opened if name in brief.topics and brief.topics[name].reply]
    lines = [
        f"<p><b>{lead}: {html.escape(brief.topics[name].question)}</b> "
        f"{html.escape(brief.topics[name].why)}</p>"
        for lead, names in (
            ("Never asked", missed),
            ("Also worth asking", brief.unasked(note.opened, "useful")),
            ("Not needed", idle),
        )
        for name in names
    ]
    heading = "You designed without the facts" if missed else "You asked all that is essential"
    parts.verdict(not missed, heading, below="".join(lines))
    if missed:
        after_a_miss.offer(lambda: cards_from_misses.of_asking(brief), "asking")


def requirements(
    needs: Needs, known: Collection[str] | None = None, before: Needs | None = None
) -> None:
    """All of them, unless only some are known. Any that differs from `before` is marked."""
    old, rows = (
        (before or needs).facts(),
        [f"<dt>Model</dt><dd>{html.escape(needs.model_card)}</dd>"],
    )
    for name, fact in needs.facts().items():
        if known is None or name in known:
            label, said = needs.topics[name].label, html.escape(fact)
            if fact != old[name]:
                label, said = f"{label}, now", f"<mark>{said}</mark>"
            rows.append(f"<dt>{label}</dt><dd>{said}</dd>")
    st.html(f'<dl class="sw-needs">{"".join(rows)}</dl>')


def _field(
    control: Control, key: str, start: Design, offered: Collection[str], keep: Callable[[], None]
) -> None:
    value = start[control.name]
    if control.slides:
        least, most = int(control.values[0]), int(control.values[-1])
        st.number_input(control.label, least, most, int(value), key=key, on_change=keep, width=170)
    elif isinstance(value, bool):
        st.checkbox(control.label, value, key=key, on_change=keep)
    else:
        values = [v for v in control.values if control.name != "gpu" or not offered or v in offered]
        chosen = values.index(value) if value in values else 0
        st.radio(
            control.label, values, chosen, control.label_of, key, on_change=keep, horizontal=True
        )


def form(
    turn: Turn,
    task: Task,
    start: Design | None = None,
    keep: Callable[[Design], None] = lambda _: None,
    *,
    priced: bool = True,
) -> None:
    """Without `priced`, the learner has not asked which GPUs there are, and is offered all."""
    needs = task.needs
    keys = {control.name: f"{control.name}-{turn.id}" for control in needs.controls}
    first = start or needs.checked({})

    def chosen() -> Design:
        return {name: st.session_state.get(key, first[name]) for name, key in keys.items()}

    def commit() -> None:
        if not (turn.saved or turn.just_shown):
            parts.save(turn, round_.committed(turn, task, chosen()))

    with st.container(horizontal=True, gap="medium", key="design-form"):
        for control in needs.controls:
            _field(
                control,
                keys[control.name],
                first,
                dict(needs.prices) if priced else (),
                lambda: keep(chosen()),
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Commit and run it", "commit", type="primary", on_click=commit)
        gpus = needs.gpus(chosen())
        cost = f", at ${gpus * needs.price(chosen()):,.2f} an hour" * priced
        st.text(f"{show(gpus, 'GPUs')}{cost}")


def verdict(task: Task, design: Design) -> None:
    needs = task.needs
    found = needs.judge(design)
    missed = sum(not check.met for check in found.checks)
    heading = f"Your design misses {show(missed, 'requirements')}"
    parts.verdict(
        found.right,
        "Your design meets every requirement" if found.right else heading,
        needs.described(design),
        below=parts.checks_table(found.checks, "Your design"),
    )
    st.html(f'<p class="sw-text"><b>What bound it.</b> {html.escape(found.bound)}</p>')
    costs = {"Yours": found.cost, "Cheapest found": task.least_cost, "Budget": needs.budget}
    widgets.bars([(label, cost, needs.money(cost)) for label, cost in costs.items()], "Cost")
    if found.right and found.cost < task.least_cost:
        widgets.say("That is cheaper than anything that our short search found.")


def beside_the_cheapest(task: Task, design: Design, key: str = "") -> None:
    rows = (
        (c.label, c.label_of(design[c.name]), c.label_of(task.cheapest[c.name]))
        for c in task.needs.controls
    )
    st.html(parts.table(("", "Yours", "Cheapest found"), rows, "Choices"))
    if better := task.better_choices(design):
        widgets.say("By a rough estimate, with the fleet resized to suit:", "sw-quiet")
        for sentence in better:
            widgets.say(sentence)
    if not task.needs.judge(design).right:
        after_a_miss.offer(lambda: cards_from_misses.of_design(task, design), key)


def design_again(turn: Turn) -> None:
    """On Today, only the part that was missed, on a new variant."""
    note = parts.held(turn)
    brief = variant(note.item, note.seed)
    to_the_top((turn.id, bool(turn.saved)))
    widgets.say(f"“{brief.pitch}”", "sw-prompt")
    if turn.stands_for == round_.ASKING:
        if turn.saved:
            on_the_asking(note)
        else:
            interview(turn, note, parts.hold)
    elif turn.saved:
        design = round_.read_design(brief.first, turn.typed)
        verdict(brief.first, design)
        beside_the_cheapest(brief.first, design)
    else:
        requirements(brief.first.needs)
        form(turn, brief.first)
    if turn.saved:
        widgets.main_button("Next", "next", turn.move_on)
    else:
        drill.put_off_button(turn, "put-off-design")
