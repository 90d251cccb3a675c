"""A learner's way through a lesson. It is kept as a note, so it survives a reload."""

from collections.abc import Mapping
from typing import Final

from msgspec.structs import replace

from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Lesson
from questions.progress.events import GOOD, IN_A_LESSON, Event, derived_id, new_id, utc_now
from questions.progress.history import History
from questions.progress.learner import Learner
from questions.progress.notes import Reading

SOURCE: Final = IN_A_LESSON
_WALKED_AWAY_SECONDS: Final = 180


def note_name(lesson: Lesson) -> str:
    return f"lesson-{lesson.id}"


def _times_ended(met: Mapping[str, History], lesson: Lesson) -> int:
    return met[lesson.id].answers if lesson.id in met else 0


def _still_open(reading: Reading | None, lesson: Lesson, ended: int) -> Reading | None:
    if reading is None or reading.after != ended:
        return None
    return replace(reading, step=min(reading.step, len(lesson.steps)))


def under_way(learner: Learner, lesson: Lesson) -> Reading | None:
    """None if it has not been started, or not since it was last finished."""
    ended = _times_ended(learner.histories(), lesson)
    return _still_open(learner.note(note_name(lesson), Reading), lesson, ended)


def bookmarks(learner: Learner) -> dict[str, int]:
    """The step to go on from, for each lesson that has been left past its first.

    A look at a later step, as after a miss, does not pass over the steps before it.
    """
    named, met = {note_name(lesson): lesson for lesson in lessons().values()}, learner.histories()
    found = {}
    for name, note in learner.each_note(list(named), Reading).items():
        reading = _still_open(note, named[name], _times_ended(met, named[name]))
        if reading and (step := min(reading.step, reading.reached)) > 1:
            found[named[name].id] = step
    return found


def begun(learner: Learner, lesson: Lesson) -> Reading:
    return Reading(new_id(), _times_ended(learner.histories(), lesson))


def moved(reading: Reading, step: int, seconds: float) -> Reading:
    """`seconds` were spent on the step that is being left."""
    spent = reading.seconds + min(seconds, _WALKED_AWAY_SECONDS)
    reached = step if step == reading.reached + 1 == reading.step + 1 else reading.reached
    return replace(reading, step=step, reached=reached, seconds=round(spent, 2))


def ending(lesson: Lesson, reading: Reading, source: str, *, skipped: bool = False) -> Event:
    """An ordinary answer on the lesson's id. Its seconds include those of the lesson's problems."""
    return Event(
        derived_id("lesson", reading.id),
        utc_now(),
        lesson.id,
        rating=GOOD,
        marked_by="self",
        seconds=reading.seconds,
        source=source,
        data={"skipped": True} if skipped else {},
    )


def finished(learner: Learner) -> set[str]:
    """The ids of the lessons that have been read to the end. Skipping one does not count."""
    met = learner.histories()
    return {name for name in lessons() if name in met and not met[name].only_skipped}


def next_lesson(learner: Learner, after: Lesson | None = None) -> Lesson | None:
    """Of those not yet met: the first to follow `after`, or else one under way, or the first."""
    order, met = list(lessons().values()), learner.histories()
    start = order.index(after) + 1 if after else 0
    waiting = [lesson for lesson in order[start:] + order[:start] if lesson.id not in met]
    marked = {} if after else bookmarks(learner)
    started = [lesson for lesson in waiting if lesson.id in marked]
    return next(iter(started or waiting), None)


def has_begun(learner: Learner) -> bool:
    """Whether they have answered anything, or are part of the way through a lesson."""
    return bool(learner.histories() or bookmarks(learner))
