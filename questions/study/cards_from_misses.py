"""The first draft of a card about something that the learner has just missed."""

import ast

from questions.cards.anki import as_html
from questions.cards.card import Card
from questions.cards.editing import Draft
from questions.cards.importing.anki_fields import with_dollars, without_html
from questions.coding.catalogue import Bug, Exercise
from questions.coding.planted import puzzle
from questions.coding.report import Report
from questions.diagram.what_if import WhatIf
from questions.generators.tensors.glossary import entry
from questions.question import Marking, Question
from questions.scenarios.design.needs import Design
from questions.scenarios.design.variant import Task, Variant
from questions.scenarios.incidents.incident import Incident


def of_problem(question: Question, marking: Marking) -> Draft:
    """Each named slip becomes a point to hit."""
    working = "\n".join(str(line) for line in question.working if not line.is_code)
    slips = (f"Avoid the slip “{slip.title}”. {slip.said}" for slip, _ in marking.named)
    answer = f"{question.answer_in_full}\n\n{working}"
    return Draft(question.prompt, answer.strip(), "\n".join(dict.fromkeys(slips)))


def of_card(card: Card) -> Draft:
    """A built-in card, to be put in the learner's own words. Its Markdown becomes plain text."""
    question, answer, points = Draft.of(card)
    if myth := card.myth:
        answer += f"\n\nOften said: {myth.said}\n\nComputed: {myth.computed}\n\n{myth.why}"
    return Draft(_plain(question), _plain(answer), "\n".join(map(_plain, points.splitlines())))


def _plain(markdown: str) -> str:
    return with_dollars(without_html(as_html(markdown, own=False)))


def of_bug(bug: Bug) -> Draft:
    """The card shows the function that has the bug, where the drill shows the whole decoder."""
    found = puzzle(bug)
    starts = [place for place, line in enumerate(found.lines) if line.startswith("def ")]
    start = max((place for place in starts if place < found.planted), default=0)
    end = min((place for place in starts if place >= found.planted), default=len(found.lines))
    listing = "\n".join(found.lines[start:end])
    wrong, right = found.lines[found.planted - 1].strip(), found.fixed.strip()
    return Draft(
        f"One line of this part of a decoder is wrong. Which, and why?\n\n{listing}",
        f"Wrong: {wrong}\nRight: {right}\n\n{bug.why}",
        found.says,
    )


def of_what_if(drill: WhatIf) -> Draft:
    spec, batch, seq, phase = drill.diagram.run
    before, after = drill.diagram.nodes, drill.after.nodes
    shapes = (
        f"For {entry(before[slot].tensor.name).called}, {list(before[slot].tensor.shape)} becomes "
        f"{list(after[slot].tensor.shape)}"
        for slot, changed in drill.changed.items()
        if changed
    )
    return Draft(
        f"A {phase} pass through {spec.name}, with B = {batch} and S = {seq}. "
        f"{drill.change.said} Which shapes change?",
        "\n".join([drill.change.lesson, "", *shapes]),
    )


def of_exercise(exercise: Exercise, report: Report) -> Draft:
    """The first function that failed, with its model answer. Each likely bug is a point."""
    failed = (check.function for check in report.checks if check.status == "failed")
    name, source = next(failed, exercise.write[0]), exercise.answer
    defined = {getattr(node, "name", ""): node for node in ast.parse(source).body}
    name = name if name in defined else exercise.write[0]
    return Draft(
        f"{exercise.title}: how is {name} written?",
        ast.get_source_segment(source, defined[name]) or "",
        "\n".join(dict.fromkeys(f"Avoid this bug. {bug.says}" for bug in report.likely_bugs)),
    )


def of_asking(brief: Variant) -> Draft:
    essential = [topic for topic in brief.topics.values() if topic.worth == "essential"]
    return Draft(
        f"“{brief.pitch}” What must you ask before you design it?",
        "\n".join(f"{topic.question} {topic.why}" for topic in essential),
    )


def of_design(task: Task, design: Design) -> Draft:
    """Each requirement that the learner's design missed is a point."""
    needs = task.needs
    facts = (f"{needs.topics[name].label}: {fact}" for name, fact in needs.facts().items())
    missed = (check for check in needs.judge(design).checks if not check.met)
    return Draft(
        "\n".join(["What would you deploy for this?", "", needs.model_card, *facts]),
        f"The cheapest design found: {needs.described(task.cheapest)}.\n\n"
        f"{needs.judge(task.cheapest).bound}",
        "\n".join(f"{check.label}: {check.wanted}" for check in missed),
    )


def of_incident(case: Incident) -> Draft:
    cause, charts = case.cause, case.charts
    signs = (
        f"{charts[name].title}: {'; '.join(charts[name].captions())}"
        for name in cause.signs
        if name in charts
    )
    return Draft(
        "\n".join(
            ["A service's latency broke its target at noon. Why, and what do you do?", "", *signs]
        ),
        f"{cause.label}. {cause.story}\n\nThe fix: {case.fixes[cause.remedy]}.",
    )
