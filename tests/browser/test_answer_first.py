"""Typing an answer before a card is turned over."""

from playwright.sync_api import expect

from tests.browser.acting import MARKUP, answers, press, reveal, shows_as_text, until

SAID = f"It is 4 KB a layer. {MARKUP}"


def test_a_typed_answer_is_shown_copied_stored_and_undone(visit, stored):
    page = visit("/cards?first=kv.per-token")
    box = page.get_by_label("Your answer")
    expect(page.locator(".sw-reveal")).to_be_visible()
    page.keyboard.press("t")
    expect(box).to_be_focused()
    page.keyboard.insert_text(SAID)
    page.goto(page.url.partition("?")[0] + "?first=kv.per-token")
    expect(box).to_have_value(SAID)
    expect(box).to_be_focused()
    page.keyboard.press("Enter")
    shows_as_text(page, page.locator(".sw-said blockquote"))
    expect(page.locator(".sw-notes")).to_contain_text("Figures said: 4 KiB")
    expect(page.locator(".sw-notes")).to_contain_text("Figures not said: 128 KiB")
    expect(page.locator(".sw-bare")).to_be_hidden()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy for a chat assistant").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    page.evaluate("(window.board = navigator.clipboard).writeText('')")
    page.evaluate("delete Navigator.prototype.clipboard")  # As on plain HTTP.
    page.get_by_role("button", name="Copied").click()
    until(page, lambda: page.evaluate("board.readText()"))
    assert page.evaluate("board.readText()") == copied
    page.context.clear_permissions()
    assert copied.endswith(SAID) and "2. It uses the K/V heads" in copied

    page.keyboard.press("3")
    until(page, lambda: answers(stored))
    assert (answers(stored)[0].typed, answers(stored)[0].backed) == (SAID, True)
    expect(box).to_be_focused()
    expect(box).to_have_value("")
    page.keyboard.press("Escape")
    press(page, "undo", "u")
    expect(page.locator(".sw-said blockquote")).to_have_text(SAID)
    expect(page.locator(".sw-notes")).to_contain_text("Figures said")


def test_a_rating_alone_is_said_not_to_count_and_no_answer_can_follow_the_reveal(visit, stored):
    page = visit("/cards")
    reveal(page)
    expect(page.locator(".sw-bare")).to_be_visible()
    page.keyboard.press("t")
    expect(page.get_by_label("Your answer")).to_be_hidden()
    page.keyboard.press("3")
    until(page, lambda: answers(stored))
    assert not answers(stored)[0].backed
    expect(page.get_by_label("Your answer")).to_be_hidden()
