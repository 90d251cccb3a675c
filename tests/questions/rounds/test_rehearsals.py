"""Design rounds and incidents, played through the log as their pages play them."""

import random
from datetime import timedelta
from statistics import fmean

import pytest
from msgspec.structs import replace

from core.errors import Refusal
from questions.backup.transfer import export_progress, import_progress
from questions.items import items
from questions.progress.events import utc_now
from questions.progress.learner import Learner
from questions.progress.notes import Goal, Rehearsal
from questions.progress.store import Store
from questions.rounds import design, incident, mock, playing, rehearsal
from questions.scenarios.incidents.causes import CAUSES
from questions.scenarios.incidents.incident import incident as staged
from questions.study import rehearsals, today
from tests.questions.scenarios.candidates import (
    CANDIDATES,
    DESIGNS,
    INCIDENTS,
    BuysTheMost,
    Knows,
)
from tests.sweeps import slow


@pytest.fixture
def learner(tmp_path):
    store = Store(f"sqlite:///{tmp_path / 'progress.db'}")
    yield Learner(store, "someone")
    store.close()


def answer(state, candidate):
    turn = state.turn()
    if state.stage == design.ASK:
        return design.asked(turn, state.note)
    if state.stage == design.NAPKIN:
        return turn.answered(candidate.napkin(turn.question))[1]
    task = state.task(state.stage)
    return design.committed(turn, task, candidate.design(task.needs))


def sit(learner, candidate, item, seed):
    """The round is read from the log before every move, and every move is made twice."""
    note = Rehearsal(item, seed=seed)
    brief = design.DesignRound(note, {}).variant
    for name in candidate.questions(brief) * 2:
        note = rehearsal.opening(note, name, brief.most_questions)
    learner.save_note(design.KIND, note)
    while (state := design.resume(learner)).stage != design.DEBRIEF:
        event = answer(state, candidate)
        assert [learner.record(event), learner.record(event)] == [1, 0]
        for _ in range(2):
            learner.save_note(design.KIND, state.moved_on())
    return state


def take_call(learner, candidate, item, seed):
    learner.save_note(incident.KIND, Rehearsal(item, seed=seed))
    case = staged(item, seed)
    turn = incident.resume(learner).turn()
    learner.record(incident.responded(turn, case, *candidate.respond(case)))
    return incident.resume(learner).answer


@slow
def test_those_who_know_outscore_those_who_guess_or_buy(learner):
    scores = {}
    for kind in CANDIDATES:
        candidate = kind(random.Random(0))
        rounds = [sit(learner, candidate, *case) for case in DESIGNS]
        designs = [e for r in rounds for stage in design.STAGES[2:4] for e in r.answers_in(stage)]
        scores[kind] = (
            fmean(event.right for state in rounds for event in state.answers.values()),
            fmean(event.right for event in designs),
            fmean(take_call(learner, candidate, *case).right for case in INCIDENTS),
        )
        # With -s in a whole run, these are the scores in docs/rounds.md.
        print(kind.__name__, *(f"{score:.0%}" for score in scores[kind]))
    best = scores.pop(Knows)
    assert best[0] > 0.75 and scores[BuysTheMost][1] == 0
    assert all(
        own < top - 0.3 for row in scores.values() for own, top in zip(row, best, strict=True)
    )


def test_every_miss_comes_back_on_today_as_something_short(learner):
    item, seed = DESIGNS[0]
    hasty = BuysTheMost(random.Random(1))
    hasty.questions = lambda _: []
    state = sit(learner, hasty, item, seed)
    take_call(learner, BuysTheMost(None), "incident-prefix", 0)
    owed = today.plan_for(learner, utc_now() + timedelta(milliseconds=1)).owed()
    missed = {(e.item, e.part) for e in state.answers.values() if not e.right}
    assert missed > {(item, design.ASKING), (item, "")}
    assert {(task.item.id, task.miss.part) for task in owed} == missed | {("incident-prefix", "")}
    assert max(task.seconds for task in owed) <= 180
    for task in owed:
        turn = today.turn_for(task, learner, random.Random(0))
        assert bool(turn.question) == (items()[turn.item].kind.listed_as == "number")
        assert turn.marked(rehearsal.marking(True)).part == task.miss.part


def test_a_round_travels_with_an_export_and_counts_as_the_days_rehearsal(learner):
    now = utc_now()
    goal = Goal(now.date() + timedelta(days=5), "infrastructure", 20)
    learner.save_note(design.KIND, Rehearsal(DESIGNS[0][0]))
    assert rehearsals.due_for(learner, goal, now, ())
    state = sit(learner, Knows(random.Random(0)), *DESIGNS[0])
    elsewhere = Learner(learner.store, "someone else")
    import_progress(elsewhere, export_progress(learner))
    assert design.resume(elsewhere) == state
    learner.save_note(design.KIND, Rehearsal(DESIGNS[0][0]))
    assert rehearsals.due_for(learner, goal, utc_now(), ()) is None


def test_a_stored_round_that_makes_no_sense_is_passed_over_or_refused(learner):
    learner.save_note(design.KIND, Rehearsal("design-gone"))
    assert design.resume(learner) is None
    note = Rehearsal(DESIGNS[0][0], seed=DESIGNS[0][1], step=30)
    learner.save_note(design.KIND, note)
    state = design.resume(learner)
    assert state.stage == design.ASK
    with pytest.raises(Refusal):
        design.read_design(state.variant.first, "{")
    with pytest.raises(Refusal):
        incident.read_response(staged("incident-prefix", 0), "gremlins restart")
    learner.save_note(design.KIND, replace(note, stopped=True))
    assert design.resume(learner) is None


def test_the_next_incident_is_not_the_last_and_cannot_be_foreseen(learner):
    take_call(learner, Knows(None), "incident-prefix", 0)
    rng, histories = random.Random(0), learner.histories()
    drawn = {rehearsal.least_practised(CAUSES, histories, rng) for _ in range(200)}
    assert drawn == CAUSES.keys() - {"incident-prefix"}


@pytest.mark.parametrize("kind", ["mock", "incident"])
def test_the_plan_stops_asking_once_there_is_an_answer(learner, kind):
    goal = Goal(utc_now().date() + timedelta(days=2), "research", 20)
    round_ = mock.new_round("llama-3-8b", goal.role, learner, random.Random(0))
    learner.save_note(mock.KIND, round_)
    assert rehearsals.due_for(learner, goal, utc_now(), ()).kind == "mock"
    if kind == "mock":
        turn = playing.resume(round_, mock.script, learner, utc_now()).turn(utc_now())
        learner.record(turn.marked(rehearsal.marking(True)))
    else:
        take_call(learner, Knows(None), "incident-prefix", 0)
    assert rehearsals.due_for(learner, goal, utc_now(), ()) is None
    tomorrow = rehearsals.due_for(learner, goal, utc_now() + timedelta(days=1), ())
    assert tomorrow.kind == ("design" if kind == "mock" else "mock")
