"""Schedules, as derived from the log."""

import random
from datetime import UTC, datetime, timedelta
from functools import reduce

import fsrs
import pytest
from msgspec.json import encode
from msgspec.structs import replace

from questions.progress import learner as learner_module
from questions.progress.events import AGAIN, EASY, GOOD, HARD, Event, new_id
from questions.progress.history import advance, replay
from questions.progress.learner import Learner
from questions.study import practice

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def rated(rating, item="attn.scale", **later):
    return Event(
        new_id(), NOON + timedelta(**later), item, rating=rating, marked_by="self", source="cards"
    )


def schedule(history):
    return history.due, history.stability, history.difficulty


def test_spaced_reviews_are_scheduled_as_fsrs_itself_would():
    step = (timedelta(minutes=5),)
    scheduler = fsrs.Scheduler(
        desired_retention=0.95, learning_steps=step, relearning_steps=step, enable_fuzzing=False
    )
    events = [rated(r, days=d) for r, d in [(GOOD, 0), (HARD, 1), (AGAIN, 4), (GOOD, 5), (EASY, 9)]]
    card = fsrs.Card()
    for event in events:
        card, _ = scheduler.review_card(card, fsrs.Rating(event.rating), event.at)
    assert schedule(replay(events)) == (card.due, card.stability, card.difficulty)


def test_a_review_an_hour_early_still_counts_as_a_day_later():
    early, prompt = (replay([rated(GOOD), rated(GOOD, hours=hours)]) for hours in (23, 24))
    assert early.stability == prompt.stability > replay([rated(GOOD)]).stability


@pytest.mark.parametrize("rating", [HARD, GOOD, EASY])
def test_cramming_leaves_the_schedule_alone(rating):
    spaced = [rated(GOOD), rated(GOOD, days=2)]
    crammed = replay([*spaced, *(rated(rating, days=2, minutes=m) for m in range(1, 30))])
    assert schedule(crammed) == schedule(replay(spaced))
    assert crammed.answers == 31


def test_a_miss_soon_after_a_right_answer_still_counts():
    known = [rated(EASY, days=day) for day in (0, 5)]
    missed = [*known, rated(AGAIN, days=5, minutes=1)]
    assert replay(known).due > NOON + timedelta(days=15)
    assert replay(missed).due == NOON + timedelta(days=5, minutes=6)
    put_right = {"a": replay([*missed, rated(GOOD, days=5, minutes=7)])}
    assert practice.due(["a"], put_right, NOON + timedelta(days=5, hours=7)) == []
    assert practice.due(["a"], put_right, NOON + timedelta(days=6)) == ["a"]


def test_a_miss_comes_back_within_the_sitting():
    histories = {"a": replay([rated(AGAIN)]), "b": replay([rated(GOOD)])}
    waits = {"seconds": [], "hours": ["a"], "days": ["a", "b"]}
    for unit, expected in waits.items():
        assert practice.due(["b", "a"], histories, NOON + timedelta(**{unit: 1})) == expected


def test_an_answer_under_a_clock_that_ran_ahead_does_not_hide_the_card(learner):
    learner.record(rated(EASY, days=3000))
    assert practice.due(["attn.scale"], learner.histories(), NOON) == ["attn.scale"]
    learner.record(rated(GOOD))
    assert learner.histories()["attn.scale"].answers == 2
    # Once it has been answered at the right time, it must not come round again and again.
    assert practice.due(["attn.scale"], learner.histories(), NOON + timedelta(minutes=1)) == []


def test_undo_restores_the_schedule(learner):
    learner.record(rated(GOOD))
    before = learner.histories()
    learner.record(rated(AGAIN, days=3), first := rated(GOOD, "attn.gqa", days=3))
    assert learner.last_answer() == first
    learner.record(*(event.undone() for event in learner.store.events("local")[1:]))
    assert (learner.histories(), learner.last_answer()) == (before, None)


@pytest.mark.parametrize("seed", range(20))
def test_answers_taken_together_give_what_they_give_one_by_one(seed):
    rng, hours, events = random.Random(seed), 0, []
    for _ in range(25):
        hours += rng.choice([0, 1, 7, 23, 200])
        event = rated(rng.choice([AGAIN, AGAIN, GOOD, GOOD, 2, 4]), hours=hours)
        slips = () if event.right else tuple(rng.sample("xyz", rng.randint(0, 2)))
        asked, typed = f"g:level={rng.randint(1, 2)}", rng.choice(["", "in three words"])
        events.append(replace(event, question=asked, typed=typed, slips=slips))
    assert encode(advance(None, *events)) == encode(reduce(advance, events, None))


@pytest.mark.parametrize("seed", range(5))
def test_kept_up_cached_and_rebuilt_histories_agree(learner, monkeypatch, seed):
    monkeypatch.setattr(learner_module, "_CACHE_EVERY", 7)
    rng, events = random.Random(seed), []
    for place in range(60):
        hours = place * 5 - rng.choice([0, 0, 0, 100])
        events.append(rated(rng.randint(1, 4), rng.choice("abc"), hours=hours, seconds=place))
        learner.record(events[-1], *([rng.choice(events).undone()] if rng.random() < 0.2 else []))
        if rng.random() < 0.5:
            learner.histories()
    from_cache = Learner(learner.store, "local").histories()
    learner.store.cache("local", b"not what was put here")
    rebuilt = Learner(learner.store, "local").histories()
    expected = {item: replay(learner.store.events("local", item=item)) for item in "abc"}
    assert learner.histories() == from_cache == rebuilt == expected


def test_the_latest_note_wins_even_if_the_clock_went_back(learner, monkeypatch):
    for value, now in ((1, NOON), (2, NOON - timedelta(days=1))):
        monkeypatch.setattr(learner_module, "utc_now", lambda now=now: now)
        learner.save_note("n", value)
    assert (learner.notes("n", int, 5), learner.note("n", str)) == ([2, 1], None)
