"""Writing and checking code in the page, and who may."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from questions.coding.catalogue import find_exercise
from questions.coding.drafts import Drafts
from questions.progress.events import utc_now
from questions.progress.notes import Draft
from tests.browser.acting import offers_a_card
from tests.questions.study.students import answer
from ui.server.launch_key import launch_key

ATTENTION = find_exercise("attention")
PAGE, NOTE = "/coding?exercise=code-attention", "draft-code-attention"


def code_box(page):
    return page.get_by_role("textbox", name="Your code")


def write(page, code):
    code_box(page).press("Control+a")
    page.keyboard.insert_text(code)


def test_from_a_slip_to_a_pass_by_keyboard(visit, stored):
    page = visit(f"{PAGE}&key={launch_key()}")
    page.get_by_role("button", name="Start a clock").click()
    write(page, ATTENTION.slips["no-scale"].apply(ATTENTION.answer) + "print('<b>hello')")
    for _ in range(2):
        page.keyboard.press("Control+Enter")
        expect(page.locator(".sw-results")).to_contain_text("The scores are not divided")
        expect(page.locator(".sw-run")).not_to_contain_text("Checking")
    expect(page.locator(".sw-results pre")).to_have_text("<b>hello")
    offers_a_card(page, "attention")

    write(page, ATTENTION.answer)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Every check passed")).to_be_in_viewport()
    expect(page.get_by_text(re.compile(r"^1 of \d+ solved"))).to_be_visible()
    expect(page.get_by_role("button", name="Took 0:")).to_be_visible()
    answers = stored.store.events(stored.name, item=ATTENTION.id)
    assert [(e.verdict, e.slips) for e in answers] == [("wrong", ("code-no-scale",)), ("right", ())]

    expect(code_box(page)).to_be_focused()
    page.keyboard.press("Tab")
    expect(code_box(page)).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator(".sw-run")).to_be_focused()


def test_a_draft_outlasts_a_reload_and_a_planted_one_must_be_read_first(visit, stored):
    stored.save_note(NOTE, Draft("planted = 1", "0" * 64, edited=2**50))
    page = visit(f"{PAGE}&key={launch_key()}")
    expect(code_box(page)).to_contain_text("raise NotImplementedError")
    expect(code_box(page)).not_to_contain_text("planted")
    page.get_by_text("Read that draft").click()
    page.get_by_role("button", name="Put it in the editor").click()
    expect(code_box(page)).to_have_text("planted = 1")

    write(page, "half_typed =")
    page.reload()
    settle(page)
    expect(code_box(page)).to_have_text("half_typed =")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert stored.note(NOTE, Draft).code == "half_typed ="

    page.get_by_role("button", name="Start again").click()
    expect(code_box(page)).to_contain_text("raise NotImplementedError")
    page.keyboard.press("Control+z")
    expect(code_box(page)).to_have_text("half_typed =")


def test_today_ends_with_an_exercise_that_starts_blank(visit, stored):
    stored.record(*(answer("attn.equation", utc_now(), seconds=180) for _ in range(8)))
    Drafts(stored, ATTENTION, launch_key()).save(ATTENTION.answer, passed=True)
    page = visit(f"/?key={launch_key()}")
    expect(code_box(page)).to_contain_text("raise NotImplementedError")
    write(page, ATTENTION.answer)
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("That is today's plan done")).to_be_visible()


def test_without_the_key_the_page_says_how_to_get_it(visit):
    page = visit(PAGE)
    expect(page.get_by_text("open the link that was printed")).to_be_visible()
    expect(page.get_by_text("shapewise code check attention")).to_be_visible()
    expect(page.locator(".sw-editor")).to_have_count(0)


def test_a_browser_that_has_only_the_cookie_gets_no_editor(visit):
    owner, other = visit(f"{PAGE}&key={launch_key()}"), visit("/learn")
    expect(code_box(owner)).to_be_visible()
    other.context.add_cookies(owner.context.cookies())
    other.goto(owner.url)
    expect(other.get_by_text("open the link that was printed")).to_be_visible()
    expect(other.locator(".sw-editor")).to_have_count(0)


@pytest.mark.hosted
def test_a_hosted_app_has_only_the_terminal_route(visit):
    page = visit(f"{PAGE}&key={launch_key()}")
    expect(page.get_by_text("shapewise code check attention")).to_be_visible()
    expect(page.get_by_text("open the link that was printed")).to_have_count(0)
    expect(page.locator(".sw-editor")).to_have_count(0)
