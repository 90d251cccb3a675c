"""Cards that follow one another on the line, with no rerun."""

import asyncio
import gc

import httpx
import msgspec
import pytest
from starlette.applications import Starlette

from questions.cards import deck as decks
from questions.progress.learner import Learner
from questions.progress.store import StoreError
from questions.progress.turn import Turn
from ui.common import session
from ui.drill import drill
from ui.drill.asking import Asking, Endless
from ui.drill.flashcard import RATINGS, TICK_POINTS
from ui.server.line import LINES, MOST_BYTES, Line

CARDS = ["kv.per-token", "attn.scale", "kv.what-survives"]
OWN = "[[card]]\nid = 'a'\nquestion = 'Which?'\nanswer = '{}'\npoints = ['{}']\n"


def post(address, body, base=""):
    async def send():
        transport = httpx.ASGITransport(Starlette(routes=[LINES]))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await client.post(base + address[1:], content=body)

    return asyncio.run(send())


def asking_for(first, *others):
    waiting = iter(others)
    endless = Endless(lambda: Turn(next(waiting), "cards"), str, drill.undo_buttons_show)
    return Asking(Turn(first, "cards"), RATINGS, endless=endless)


def move(turn, rating=3):
    fields = {"turn": turn.id, "said": "", "spoken": 0, "rating": rating, "ticked": []}
    return msgspec.json.encode({"type": "Move", **fields})


def own_card(data_dir, answer, point="A point"):
    (data_dir / "decks").mkdir(parents=True)
    (data_dir / "decks" / "mine.toml").write_text(OWN.format(answer, point))
    return next(iter(decks.deck().own))


@pytest.mark.parametrize("base", ["", "/behind/a/prefix"])
def test_a_line_is_open_only_while_it_is_held(base):
    line = Line(bytes.decode)
    address = line.address
    assert post(address, b"hello", base).json() == "hello"
    assert post(address[:-1], b"hello", base).status_code == 404
    del line
    gc.collect()
    assert post(address, b"hello", base).status_code == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b'{"type": "Move"}', 400),
        (b'{"type": "\xff"}', 400),
        (b'{"x": ' + b"[" * 50_000, 400),
        (b" " * (MOST_BYTES + 1), 413),
    ],
    ids=["empty", "incomplete", "not text", "deep", "long"],
)
def test_junk_is_refused_and_nothing_is_stored(learner, body, status):
    line = Line(asking_for(*CARDS).on_the_line)
    assert post(line.address, body).status_code == status
    assert not learner.histories()


def test_a_rating_is_stored_once_before_the_next_card_is_sent(learner):
    asking = asking_for(*CARDS)
    reply = asking.on_the_line(move(asking.first))
    assert learner.last_answer().item == CARDS[0]
    assert f'data-asks="{CARDS[1]}"' in reply["face"]["html"]
    assert asking.on_the_line(move(asking.first, 1)) is None
    assert asking.on_the_line(move(asking.turn, 5)) is None
    assert (list(learner.histories()), asking.turn.item) == (CARDS[:1], CARDS[1])


def test_the_page_is_rerun_only_when_the_buttons_under_the_card_change():
    asking = asking_for(*CARDS * 3)
    reruns = [asking.on_the_line(move(asking.turn, n))["rerun"] for n in (3, 4, 1, 1, 2, 3)]
    # Undo appears. Later a miss is offered as a card, then another, and then none.
    assert reruns == [True, False, True, True, True, False]


def test_a_rating_that_cannot_be_saved_leaves_the_card_in_place(monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(Learner, "record", full)
    line = Line((asking := asking_for(*CARDS)).on_the_line)
    assert post(line.address, move(asking.first)).status_code == 503
    assert asking.turn is asking.first and not asking.turn.saved


def test_a_card_with_maths_comes_and_goes_by_a_rerun(learner, data_dir):
    asking = asking_for(CARDS[0], own_card(data_dir, "It is $d_h$."), CARDS[1])
    assert [asking.on_the_line(move(asking.turn)) for _ in range(2)] == [None, None]
    assert (len(learner.histories()), asking.turn.item) == (2, CARDS[1])


@pytest.mark.parametrize("ratings", [RATINGS, TICK_POINTS])
def test_a_learners_own_markup_is_never_sent_as_markup(data_dir, ratings):
    card = own_card(data_dir, "<img src=x>", "$a<img src=x>$ <b>")
    assert "<img" not in Asking(Turn(card, "cards"), ratings).face.sent["html"]


def test_a_call_is_answered_as_the_visitor_whose_page_it_is(monkeypatch):
    monkeypatch.setattr(session, "learner_name", lambda: "guest:one")
    address = session.line("test", lambda _: session.learner().name)
    monkeypatch.setattr(session, "learner_name", lambda: "guest:two")
    assert post(address, b"").json() == "guest:one"
    assert session.learner().name == "guest:two"
