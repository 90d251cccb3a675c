"""No key is taken from a control, and nothing typed or ticked is lost."""

import random

from playwright.sync_api import expect

from benchmarks.harness import menu_link, settle
from questions.progress.notes import GOAL, Goal
from questions.rounds import mock, rapid
from tests.browser.acting import answers, rate_card, reveal, until
from tests.questions.rounds.test_mock import short_round
from tests.sweeps import slow


def test_space_on_a_focused_button_presses_that_button(visit, stored):
    page = visit()
    page.get_by_role("button", name="Save the plan").focus()
    page.keyboard.press("Space")
    expect(page.get_by_role("heading", name="Your interview is")).to_be_visible()
    assert stored.note(GOAL, Goal)


def test_the_card_keys_work_after_each_way_of_choosing_cards(visit):
    page = visit("/cards?view=browse")
    place = page.locator(".sw-quiet")
    page.get_by_role("radio", name="Drill").click()
    rate_card(page)

    page.get_by_role("combobox", name="Topic").click()
    page.get_by_role("option", name="Norms").click()
    expect(place).to_contain_text("Norms ·")
    rate_card(page)

    page.get_by_role("combobox", name="Topic").fill("KV ca")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(place).to_contain_text("KV cache ·")
    rate_card(page)

    page.get_by_label("Search").press_sequentially("paged 2023")
    expect(page.get_by_label("Search")).to_have_value("paged 2023")
    page.keyboard.press("Enter")
    expect(page.locator(".sw-question")).to_contain_text("PagedAttention")
    reveal(page)


def test_ticks_outlast_a_reload(visit, stored):
    stored.save_note(mock.KIND, short_round())
    page, before = visit("/mock"), len(answers(stored))
    reveal(page)
    page.keyboard.type("13")
    page.reload()
    expect(page.locator(".sw-card input:checked")).to_have_count(2)
    settle(page)
    page.keyboard.press("Enter")
    until(page, lambda: answers(stored)[before:])
    assert answers(stored)[-1].data["points"] == [0, 2]
    expect(page.locator(".sw-card input:checked")).to_have_count(0)


def test_a_half_typed_answer_in_a_round_outlasts_a_reload(visit, stored):
    stored.save_note(rapid.KIND, rapid.new_round("typed", 5, "kv", random.Random(0)))
    page, before = visit("/rapid"), len(answers(stored))
    box = page.locator(".st-key-typed input")
    expect(box).to_be_focused()
    page.keyboard.type("2 * 32")
    page.reload()
    expect(box).to_have_value("2 * 32")
    page.keyboard.press("Enter")
    until(page, lambda: answers(stored)[before:])
    assert answers(stored)[-1].typed == "2 * 32"


@slow
def test_a_round_of_shapes_outlasts_a_reload_and_another_page(visit):
    page = visit("/shapes?drill=all&model=gpt2&B=3")
    expect(page.locator("#blank-ids")).to_be_focused()
    page.keyboard.type("B S\nB, S, n")
    expect(page.locator(".score")).to_contain_text("1 right")
    page.reload()
    expect(page.locator("#blank-embedding")).to_have_value("B, S, n")
    menu_link(page, "Flash cards").click()
    expect(page.locator(".sw-card")).to_be_visible()
    menu_link(page, "Shapes").click()
    expect(page.locator(".score")).to_contain_text("1 right")
    expect(page.locator(".sizes")).to_contain_text("B = 3")
    expect(page.locator("#blank-embedding")).to_have_value("B, S, n")

    page.get_by_role("radio", name="What if").click()
    page.locator("label[data-part=scores]").click()
    page.reload()
    expect(page.locator("[data-part=scores] input")).to_be_checked()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("[data-part=scores] input")).not_to_be_checked()
