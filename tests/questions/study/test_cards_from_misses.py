"""What the editor is filled in with after a miss."""

import re

from questions.cards.card import Card, built_in, templates
from questions.cards.text import MATHS
from questions.coding.catalogue import BUGS, EXERCISES
from questions.coding.planted import puzzle
from questions.coding.report import Check, LikelyBug, Report
from questions.generators.registry import rebuild
from questions.marking.grading import grade
from questions.scenarios.design.variant import variant
from questions.scenarios.incidents.incident import incident
from questions.study.cards_from_misses import (
    of_asking,
    of_bug,
    of_card,
    of_design,
    of_exercise,
    of_incident,
    of_problem,
)


def test_a_problem_gives_its_prompt_its_answer_and_the_slip():
    question = rebuild("kv-per-token:level=2,model=gpt2,kv=bf16")
    keys_only = 12 * 768 * 2
    card = of_problem(question, grade(question, f"{keys_only} bytes")).card()
    assert card.question == question.prompt and f"{2 * keys_only // 1024} KiB" in card.answer
    assert any("K without V" in point for point in card.points)


def test_a_built_in_card_loses_its_markdown_and_keeps_its_maths_and_code():
    card = Card(
        "attn.x", "attn.x", "Why **so**?", "As $a_1 * b_2$ is\n`x[0]`:\n\n- one\n- two", ("*P*",)
    )
    assert of_card(card) == ("Why so?", "As $a_1 * b_2$ is x[0]:\n- one\n- two", "P")


def test_every_built_in_card_can_be_saved_with_all_its_formulas():
    for card in map(built_in, templates()):
        if not card.myth:
            assert len(MATHS.findall(of_card(card).card().answer)) == len(
                MATHS.findall(card.answer)
            )


def test_a_bugs_card_shows_the_wrong_line_and_holds_back_the_right_one():
    for bug in BUGS.values():
        found, card = puzzle(bug), of_bug(bug).card()
        assert found.lines[found.planted - 1] in card.question.splitlines()
        assert found.fixed not in card.question.splitlines() and found.fixed.strip() in card.answer


def test_every_exercise_gives_a_card_of_the_function_that_failed():
    for exercise in EXERCISES.values():
        for name in exercise.write:
            bug = LikelyBug("x", name, "The mask is missing.")
            report = Report([Check(name, "values", "failed")], [bug])
            card = of_exercise(exercise, report).card()
            assert re.match(rf"(async def|def|class) {name}\b", card.answer)
            assert card.points == ("Avoid this bug. The mask is missing.",)


def test_a_design_gives_its_requirements_and_those_that_were_missed():
    brief = variant("design-voice", 0)
    card = of_design(brief.first, {**brief.first.cheapest, "replicas": 999}).card()
    assert brief.first.needs.spec.name in card.question
    assert [point.partition(":")[0] for point in card.points] == ["Cost"]
    assert "May we quantise?" in of_asking(brief).card().answer


def test_an_incident_gives_its_signs_and_keeps_the_cause_for_the_answer():
    card = of_incident(incident("incident-prefix", 0)).card()
    assert "Prefix cache hits" in card.question and "0% since" in card.question
    assert "stopped matching" in card.answer and "stopped matching" not in card.question
