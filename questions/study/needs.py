"""What each lesson, card and problem needs to have come before it."""

from collections.abc import Iterable, Mapping
from functools import cache

from questions.items import Item, items
from questions.lessons.catalogue import lessons
from questions.progress.history import History
from questions.rounds.placement import Placed
from questions.syllabus import uses


@cache
def needs() -> Mapping[str, tuple[str, ...]]:
    """By item id, for all that Today introduces. An item's questions come before its lessons."""
    found = {lesson.id: lesson.needs for lesson in lessons().values()}
    for item in items().values():
        if item.kind.planned:
            card = item.objective if item.objective in items() else item.kind.card(item.id)
            named = (card, *uses().get(item.id, ()), *_lessons_for(item))
            found[item.id] = tuple(name for name in dict.fromkeys(named) if name != item.id)
    return found


def _lessons_for(item: Item) -> list[str]:
    """The lesson of its topic that teaches it, or else its topic's first and any that does."""
    own = [lesson for lesson in lessons().values() if lesson.topic == item.topic]
    teaching = [lesson for lesson in lessons().values() if item.objective in lesson.teaches]
    chosen = [lesson for lesson in teaching if lesson in own][:1] or [*own[:1], *teaching[:1]]
    return [lesson.id for lesson in chosen]


def known_lessons(histories: Mapping[str, History], placed: Placed) -> set[str]:
    """Those that the learner has shown that they can do without.

    One is known if they were last right on most of what it teaches. After a convincing placement,
    so is the lesson of each right answer, with those that it builds on, outside any weak topic.
    """
    built_in = items()
    right = {
        built_in[name].objective
        for name, history in histories.items()
        if name in built_in and history.recent[-1].right and not history.only_in_lessons
    }
    known = {
        lesson.id
        for lesson in lessons().values()
        if 2 * len(right.intersection(lesson.teaches)) > len(lesson.teaches)
    }
    if placed.convincing:
        shown = (name for item in placed.right for name in needs().get(item, ()))
        known |= {n for n in _with_earlier(shown) if lessons()[n].topic not in placed.weak}
    return known


def _with_earlier(names: Iterable[str]) -> set[str]:
    found = {name for name in names if name in lessons()}
    return found.union(*(_with_earlier(lessons()[name].needs) for name in found))
