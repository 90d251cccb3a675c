"""Whatever goes wrong, an answer that was acknowledged stays, and the message is plain."""

import re
import sqlite3
import sys
from contextlib import closing
from datetime import date, datetime, timedelta
from urllib.parse import quote
from zoneinfo import ZoneInfo

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.harness import ROOT, Server, settle
from questions.progress.events import AGAIN, GOOD, Event, new_id, utc_now
from questions.progress.notes import Goal, Round
from tests.browser.acting import (
    MARKUP,
    answers,
    rate_card,
    reveal,
    shows_as_text,
    type_answer,
)
from tests.sweeps import sample, slow

STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))


def test_the_server_is_killed_mid_answer(server, visit, stored):
    page, before = visit("/cards"), len(answers(stored))
    rate_card(page)
    reveal(page)
    server.kill()
    page.keyboard.press("3")
    server.start()
    assert len(answers(stored)) == before + 1
    # The tab reconnects by itself, and the card that was not saved is asked again.
    expect(page.locator(".sw-revealed")).to_have_count(0)
    rate_card(page)
    assert len(answers(stored)) == before + 2


def test_two_tabs_both_count(visit, stored):
    before = len(answers(stored))
    tabs = [visit("/cards?topic=ffn") for _ in range(2)]
    for tab in [*tabs, *tabs]:
        rate_card(tab)
    given = answers(stored)[before:]
    assert len(given) == 4
    assert sum(stored.histories()[item].answers for item in {e.item for e in given}) == 4


def test_a_locked_database_keeps_the_typed_answer(server, visit, stored):
    page, before = visit("/practice?only=kv-per-token"), len(answers(stored))
    with closing(sqlite3.connect(server.data / "progress.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        type_answer(page, "123 kB")
        expect(page.get_by_text("Not saved. Another program has locked")).to_be_visible()
        expect(page.locator(".sw-verdict")).to_have_count(0)
    expect(page.locator(".st-key-typed input")).to_have_value("123 kB")
    page.get_by_role("button", name="Check").click()
    expect(page.locator(".sw-verdict")).to_be_visible()
    assert [event.typed for event in answers(stored)[before:]] == ["123 kB"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_keeps_the_card_until_there_is_room(server, visit, stored):
    page, before = visit("/cards"), len(answers(stored))
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    reveal(page)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    page.keyboard.press("3")
    expect(page.get_by_text("Free some space")).to_be_visible()
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert len(answers(stored)) == before
    page.keyboard.press("3")
    expect(page.locator(".sw-reveal")).to_be_visible()
    assert len(answers(stored)) == before + 1


def test_the_day_follows_the_browser_to_another_time_zone(visit, stored):
    east, west = "Pacific/Kiritimati", "Pacific/Pago_Pago"
    midnight = {
        zone: datetime.now(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
        for zone in (east, west)
    }
    # Their midnights are an hour apart, or 23, so this falls on today in only one of them.
    earlier, later = sorted(midnight, key=midnight.get)
    at = midnight[earlier] + timedelta(minutes=1)
    stored.record(
        Event(
            new_id(),
            at,
            "attn.scale",
            rating=GOOD,
            marked_by="self",
            source="today:new",
            seconds=120,
        )
    )
    for zone, minutes in ((earlier, 2), (later, 0)):
        page = visit("/", timezone_id=zone)
        expect(page.get_by_text(f"{minutes} of 20 minutes today")).to_be_visible()


def test_a_card_answered_under_a_clock_that_ran_ahead_is_still_asked(visit, stored):
    ahead = utc_now() + timedelta(days=400)
    stored.record(Event(new_id(), ahead, "pos.rope", rating=GOOD, marked_by="self", source="cards"))
    page = visit("/cards?topic=pos")
    rate_card(page)
    assert answers(stored)[-1].item == "pos.rope"


def test_a_card_with_history_is_removed_and_comes_back(server, visit, stored):
    file = server.data / "decks" / "mine.toml"
    file.parent.mkdir()
    text = f"[[card]]\nid = 'mine'\nquestion = '{MARKUP}'\nanswer = '{MARKUP}'\n"
    file.write_text(text)
    page = visit("/cards?topic=own")
    shows_as_text(page, page.locator(".sw-question"))
    rate_card(page, str(AGAIN))
    expect(page.get_by_text("Edit the card that you missed")).to_be_visible()
    file.unlink()
    rate_card(page)
    expect(page.get_by_test_id("stAlert")).to_be_visible()
    for path in ("/", "/cards", "/progress", "/progress?view=sheet"):
        page.goto(server.url + path)
        settle(page)
        expect(page.get_by_test_id("stException")).to_have_count(0)
    file.write_text(text)
    page.goto(server.url + "/cards?topic=own")
    expect(page.get_by_text("extra practice")).to_be_visible()
    assert stored.histories()["own.mine"].answers == 2


def test_an_imported_goal_or_round_that_makes_no_sense_blocks_nothing(visit, stored):
    stored.save_note("goal", Goal(date.max, "research", 20))
    round_ = Round("mock", 1200, ("attn.scale", MARKUP), MARKUP)
    stored.save_note("mock", round_)
    expect(
        visit("/").get_by_text(re.compile("Set your interview date|plan for a date"))
    ).to_be_visible()
    page = visit("/mock")
    reveal(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Debrief: 0 of 2")).to_be_visible()
    stored.save_note("mock", Round("mock", 1200, model="llama-3-8b"))
    page.reload()
    expect(page.get_by_text("An earlier version set this interview")).to_be_visible()
    page.get_by_role("button", name="Start the interview").click()
    expect(page.get_by_text("Question 1 of 13 ·")).to_be_visible()
    page.get_by_role("button", name="End now").click()
    expect(page.get_by_role("heading", name="Debrief")).to_be_visible()


@slow
def test_streamlit_run_says_plainly_that_the_database_is_damaged(open_url, tmp_path):
    (tmp_path / "progress.db").write_bytes(b"not a database " * 100)
    with Server(tmp_path, "--server.port={port}", command=STREAMLIT_RUN) as damaged:
        page = open_url(damaged.url + "/cards")
        expect(page.get_by_text("The progress database is damaged")).to_be_visible()
        assert (tmp_path / "progress.db").read_bytes() == b"not a database " * 100
        (tmp_path / "progress.db").unlink()
        page.reload()
        rate_card(page)


LINKS = [
    "/cards?topic=",
    "/cards?view=browse&card=",
    "/practice?level=",
    "/practice?only=",
    "/rapid?minutes=",
    "/mock?model=",
    "/progress?view=",
]


@pytest.mark.parametrize("link", sample(LINKS, 3))
def test_junk_in_a_link_falls_back_and_says_so(visit, link):
    page = visit(link + quote(MARKUP))
    shows_as_text(page, page.get_by_test_id("stAlert").filter(has_text="was ignored"))
    assert "img" not in page.url
