"""From a first visit to the debrief of a mock interview, and on to the learner's data."""

import json
import re

from playwright.sync_api import expect

from benchmarks.harness import menu_link, settle
from questions.progress.events import GOOD, Event, new_id, utc_now
from questions.progress.notes import PUT_OFF, Round
from questions.rounds import mock, placement, rapid
from questions.rounds.playing import resume
from questions.study import today
from tests.browser.acting import (
    answers,
    press,
    rate_card,
    take_a_breath,
    type_answer,
    until,
)
from tests.questions.rounds.test_mock import short_round


def current(stored, kind, script):
    return resume(stored.note(kind, Round), script, stored, utc_now())


def take_the_placement(page, stored):
    page.get_by_role("button", name="Take the ten-question placement").click()
    for place in range(1, 11):
        expect(page.get_by_text(f"Question {place} of 10")).to_be_visible()
        step = current(stored, placement.KIND, rapid.script).current
        type_answer(page, "3" if step.item == "kv-per-token" else step.question.answer_text)
    expect(page.get_by_text("Placement: 9 of 10")).to_be_visible()
    expect(page.get_by_text("To learn: KV cache.")).to_be_visible()


def one_turn(page, stored):
    before = len(answers(stored))
    page.wait_for_selector(".sw-reveal, .st-key-typed, .sw-steps")
    settle(page)
    if page.locator(".sw-steps").count():
        take_a_breath(page)
        lesson = page.get_by_role("heading", level=2).first.inner_text()
        page.get_by_role("button", name="Skip this lesson").click()
        expect(page.get_by_role("heading", name=lesson, exact=True)).to_have_count(0)
        until(page, lambda: len(answers(stored)) > before)
    elif page.locator(".sw-reveal").count():
        rate_card(page)
    else:
        type_answer(page, "[1]" if page.get_by_placeholder("in symbols").count() else "1")
        expect(page.locator(".sw-verdict")).to_be_visible()
        take_a_breath(page)
        press(page, "next", "Enter")
        expect(page.locator(".sw-verdict")).to_have_count(0)
    (event,) = answers(stored)[before:]
    return event


def do_the_queue_by_keyboard(page, stored):
    page.get_by_role("button", name="Retry my misses today").click()
    expect(page.get_by_text("0 of 20 minutes today")).to_be_visible()
    done = [one_turn(page, stored)]
    while done[-1].marked_by != "machine":
        done.append(one_turn(page, stored))
    assert next(event.item for event in done if "." in event.item) == "map.forward-pass"
    # A test answers in no time, so the rest of the twenty minutes is put in the log.
    slow = (
        Event(
            new_id(),
            utc_now(),
            "attn.scale",
            rating=GOOD,
            marked_by="self",
            source="today:new",
            seconds=170,
        )
        for _ in "1234567"
    )
    stored.record(*slow)
    one_turn(page, stored)
    # The minutes are up, and the misses come back. All but the first are put off, to save time.
    first, *others = today.plan_for(stored, utc_now()).owed()
    expect(page.get_by_text(f"{len(others) + 1} misses to come back")).to_be_visible()
    later = {task.item.id for task in others} - {first.item.id}
    stored.save_note(PUT_OFF, today.put_off(stored, utc_now(), *later))
    page.reload()
    while not today.plan_for(stored, utc_now()).is_stuck_on(first.item.id):
        expect(page.get_by_text("You missed this")).to_be_visible()
        assert one_turn(page, stored).item == first.item.id
    take_a_breath(page)
    page.get_by_role("button", name="Not today").click()
    expect(page.get_by_text("This is on top of today's minutes")).to_be_visible()  # An exercise.
    settle(page)
    take_a_breath(page)
    page.get_by_role("button", name="Not today").click()
    expect(page.get_by_text("That is today's plan done")).to_be_visible()
    press(page, "more", "k")
    expect(page.locator(".sw-reveal, .st-key-typed, .sw-steps")).to_be_visible()


def sit_the_mock(page, stored):
    menu_link(page, "Mock interview").click()
    page.get_by_role("button", name="Start the interview").click()
    expect(page.locator(".sw-clock")).to_be_visible()
    stored.save_note(mock.KIND, short_round())
    page.reload()

    def question(place):
        expect(page.get_by_text(f"Question {place} of 5 ·")).to_be_visible()
        settle(page)
        take_a_breath(page)
        return current(stored, mock.KIND, mock.script).current.question

    question(1)
    page.keyboard.press("t")
    page.keyboard.insert_text("Keys and values in every layer")
    page.keyboard.press("Enter")
    page.keyboard.type("123")
    expect(page.locator(".sw-notes")).to_contain_text("Figures not said")
    page.reload()
    expect(page.locator(".sw-card input:checked")).to_have_count(3)
    page.get_by_role("button", name="Continue").click()
    question(2)
    expect(page.locator(".sw-question")).to_contain_text("Is its cache nine times as big?")
    page.keyboard.press("Enter")
    page.keyboard.press("3")
    question(3)
    type_answer(page, "576 KiB")
    floor = question(4)
    expect(page.locator(".sw-prompt")).not_to_contain_text("TB/s")
    page.get_by_role("button", name="GPU figures").press("Enter")
    expect(page.locator(".sw-asked")).to_contain_text("TB/s")
    page.reload()
    expect(page.locator(".sw-asked")).to_contain_text("TB/s")
    type_answer(page, floor.answer_text)
    question(5)
    page.get_by_role("button", name="I don't know").click()
    expect(page.get_by_role("heading", name="Debrief: 1 of 5")).to_be_visible()
    for said in ("missed the problem that tested it", "gave no answer before", "never asked for"):
        expect(page.get_by_text(said)).to_be_visible()
    expect(page.locator(".sw-said")).to_contain_text("Keys and values in every layer")
    expect(page.locator(".sw-wrong").first).to_contain_text("H for Hkv")


def review_progress(page):
    page.get_by_role("link", name="Progress").first.click()
    for heading in (
        "Am I ready?",
        "Weak spots",
        "Most frequent slips",
        "Mastery by topic",
    ):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    page.get_by_text("Speed by topic").click()
    expect(page.get_by_text("Median time to answer")).to_be_visible()
    page.get_by_text("Day by day").click()
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    page.get_by_text("Sheet to print").click()
    expect(page.locator(".st-key-sheet")).to_contain_text("H for Hkv")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
    page.get_by_text("Overview").click()
    page.get_by_role("link", name=re.compile("H for H ?kv")).click()
    expect(page.locator(".sw-prompt")).to_contain_text("cache")


def test_a_first_day(server, visit, stored, tmp_path):
    page = visit("/")
    take_the_placement(page, stored)
    do_the_queue_by_keyboard(page, stored)
    sit_the_mock(page, stored)
    review_progress(page)

    page.goto(server.url + "/progress?view=data")
    with page.expect_download() as download:
        page.get_by_role("button", name="All my progress").click()
    download.value.save_as(tmp_path / "export.json")
    count = len(json.loads((tmp_path / "export.json").read_bytes())["events"])
    assert count == len(stored.store.events(stored.name))
    server.use(tmp_path / "elsewhere")
    page.reload()
    page.locator("input[type=file]").set_input_files(tmp_path / "export.json")
    expect(page.get_by_text("export.json")).to_be_visible()
    for said in (f"Added {count} records", "You had all of that already"):
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text(said)).to_be_visible()


def test_a_newcomer_is_one_click_from_learning_or_a_plan(visit):
    page = visit()
    page.get_by_role("button", name="Start learning").click()
    expect(page.get_by_text("The whole model · New")).to_be_visible()

    page = visit()
    page.get_by_label("Minutes a day").fill("5")
    page.get_by_role("button", name="Save the plan").click()
    expect(page.get_by_role("heading", name="Your interview is in 14 days")).to_be_visible()
    expect(page.get_by_text("will probably not fit")).to_be_visible()
