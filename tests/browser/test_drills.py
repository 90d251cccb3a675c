"""Flash cards, Practice and Rapid fire."""

import random
from datetime import timedelta

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from benchmarks.harness import menu_link, settle
from questions.cards.deck import deck
from questions.generators.registry import rebuild
from questions.progress.events import utc_now
from questions.progress.notes import Round
from questions.rounds import rapid
from questions.rounds.playing import resume
from tests.browser.acting import (
    MARKUP,
    answers,
    press,
    rate_card,
    reveal,
    shows_as_text,
    take_a_breath,
    type_answer,
    until,
)
from tests.sweeps import sample, slow


def test_a_double_press_rates_one_card_and_undo_takes_it_back(visit, stored):
    page = visit("/cards?topic=norm")
    question = page.locator(".sw-question")
    reveal(page)
    first, before = question.inner_text(), len(answers(stored))
    expect(page.get_by_text("It must hit")).to_be_visible()
    page.keyboard.press("3")
    page.keyboard.press("3")
    expect(question).not_to_have_text(first)
    reveal(page)
    (event,) = answers(stored)[before:]
    assert (event.item, event.rating, event.marked_by) == (deck().ids("norm")[0], 3, "self")

    page.reload()
    expect(question).not_to_have_text(first)
    press(page, "undo", "u")
    expect(question).to_have_text(first)
    assert event.item not in stored.histories()


def test_cards_follow_with_no_rerun_or_with_no_line_and_undo_takes_the_latest(visit, stored):
    page = visit("/cards?topic=kv")
    question, missed = page.locator(".sw-question"), page.get_by_text("the one you missed")
    rate_card(page, "1")
    expect(missed).to_be_visible()
    rate_card(page)
    expect(missed).to_have_count(0)
    settle(page)
    page.evaluate(
        "WebSocket.prototype.send = new Proxy(window.send = WebSocket.prototype.send, "
        "{apply: () => { window.reran = true; }}), null"
    )
    rate_card(page)
    latest = question.inner_text()
    rate_card(page)
    assert page.evaluate("WebSocket.prototype.send = window.send, window.reran") is None
    expect(page.locator(".sw-place")).to_contain_text(f"{len(deck().ids('kv')) - 4} new")

    press(page, "undo", "u")
    expect(question).to_have_text(latest)
    assert set(stored.histories()) == {event.item for event in answers(stored)[:3]}
    page.evaluate("window.fetch = () => Promise.reject(), null")
    page.keyboard.press("4")
    expect(question).not_to_have_text(latest)
    assert [event.rating for event in answers(stored)] == [1, 3, 3, 3, 4]


def test_a_card_is_found_by_search_and_opens_with_its_maths_and_source(visit):
    page = visit("/cards?view=browse")
    page.get_by_label("Search").fill("  ATTN.SCALE ")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stExpander")).to_have_count(1)
    page.get_by_test_id("stExpander").click()
    expect(page.locator(".katex").first).to_be_visible()
    expect(page.get_by_role("link", name="Attention Is All You Need")).to_be_visible()
    page.get_by_label("Search").fill("zzzz")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Try fewer words")).to_be_visible()


def test_practice_names_the_slip_and_offers_a_variant(visit, stored):
    page = visit("/practice?only=kv-per-token&level=2")
    before = len(answers(stored))
    type_answer(page, MARKUP)
    shows_as_text(page, page.get_by_test_id("stAlert"))
    assert len(answers(stored)) == before

    type_answer(page, "2 * L * H_kv * d_h * bytes / L")
    verdict = page.locator(".sw-verdict")
    expect(verdict).to_contain_text("One layer")
    (event,) = answers(stored)[before:]
    assert "one-layer" in event.slips
    expect(verdict).to_contain_text(rebuild(event.question).answer_in_full)
    expect(page.locator(".sw-working")).to_be_visible()

    press(page, "variant", "v")
    expect(verdict).to_have_count(0)
    type_answer(page, "2 * L * H_kv * d_h * bytes")
    expect(verdict).to_contain_text("✓ Right")


def test_a_phone_gets_multiple_choice(visit, stored):
    page = visit("/practice?only=kv-per-token", width=390, user_agent="Mozilla/5.0 Mobile")
    expect(page.locator(".st-key-option-3")).to_be_visible()
    take_a_breath(page)
    chosen = page.locator(".st-key-option-2 button p").first.inner_text()
    page.locator(".st-key-option-2 button").first.click()
    expect(page.locator(".sw-verdict")).to_be_visible()
    assert answers(stored)[-1].typed == chosen


@slow
def test_the_guided_sizing_survives_a_reload_and_ends_with_a_recap(visit):
    page = visit("/practice?view=guided")
    for step in range(1, 7):
        expect(page.get_by_text(f"Step {step} of 6")).to_be_visible()
        if step in (1, 3):
            settle(page)
            prompt = page.locator(".sw-prompt").inner_text()
            page.reload()
            expect(page.locator(".sw-prompt")).to_have_text(prompt)
        type_answer(page, "7")
        expect(page.locator(".sw-verdict")).to_be_visible()
        take_a_breath(page)
        press(page, "next", "Enter")
    expect(page.get_by_role("heading", name="of 6 steps right")).to_be_visible()
    expect(page.locator(".sw-table")).to_contain_text("✗ Weights7")
    page.get_by_role("button", name="Size another deployment").click()
    expect(page.get_by_text("Step 1 of 6")).to_be_visible()


def test_rapid_fire_counts_down_survives_a_refresh_and_offers_a_retry(visit, stored):
    page = visit("/rapid?minutes=5&topic=kv")
    press(page, "start", "Enter")
    clock = page.locator(".sw-clock")
    expect(clock).to_contain_text("4:5")
    rate_card(page, "1")
    expect(page.get_by_text("Question 2 of 16")).to_be_visible()
    page.reload()
    state = resume(stored.note(rapid.KIND, Round), rapid.script, stored, utc_now())
    type_answer(page, state.current.question.answer_text)
    expect(page.locator(".sw-verdict")).to_contain_text("✓ Right")
    page.get_by_role("button", name="End now").click()
    expect(page.get_by_text("Score: 1 of 16")).to_be_visible()
    expect(page.get_by_role("link", name="Reread:")).to_have_count(1)
    page.get_by_role("button", name="Retry the other 15").click()
    expect(page.get_by_text("Question 1 of 15")).to_be_visible()


def test_a_double_enter_does_not_answer_the_next_question(visit, stored):
    stored.save_note(rapid.KIND, rapid.new_round("typed", 5, "kv", random.Random(0)))
    page, before = visit("/rapid"), len(answers(stored))
    for place in (1, 2, 3):
        expect(page.get_by_text(f"Question {place} of 8")).to_be_visible()
        expect(page.locator(".st-key-typed input:focus")).to_have_value("")
        type_answer(page, str(place))
        page.wait_for_timeout(40 * (place - 1))
        page.keyboard.press("Enter")
    expect(page.get_by_text("Question 4 of 8")).to_be_visible()
    assert [event.typed for event in answers(stored)[before:]] == ["1", "2", "3"]


def test_a_round_ends_by_itself_when_the_time_is_up(visit, stored):
    round_ = rapid.new_round("aloud", 2, "", random.Random(0))
    stored.save_note(rapid.KIND, replace(round_, started=utc_now() - timedelta(seconds=114)))
    page = visit("/rapid")
    until(page, page.get_by_text("Time's up: 0 of 8").count)
    expect(page.locator(".sw-clock")).to_have_count(0)


@pytest.mark.parametrize("path", [*sample(["/rapid", "/mock"], 1), "/practice?only=kv-per-token"])
def test_enter_follows_the_link_in_focus_though_it_is_also_a_shortcut(visit, path):
    page = visit(path)
    if "practice" in path:
        type_answer(page, "1")
    expect(page.locator(":is(.st-key-start, .st-key-next) button")).to_be_visible()
    settle(page)
    menu_link(page, "Coding rounds").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Coding rounds")).to_be_visible()


def test_a_learners_own_card_keeps_its_maths_and_its_markup_stays_text(visit, data_dir):
    (data_dir / "decks").mkdir()
    (data_dir / "decks" / "mine.toml").write_text(
        f"[[card]]\nid = 'a'\nquestion = '{MARKUP}'\nanswer = 'Plain'\n"
        "[[card]]\nid = 'b'\nquestion = 'Which?'\nanswer = 'It is $d_h$.'\n"
    )
    page = visit("/cards?topic=own")
    shows_as_text(page, page.locator(".sw-question"))
    rate_card(page)
    expect(page.locator(".katex")).to_be_attached()
    expect(page.locator(".katex")).to_be_hidden()
    reveal(page)
    expect(page.locator(".katex")).to_be_visible()
