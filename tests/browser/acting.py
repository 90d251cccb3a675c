"""What a learner does with the keyboard, and waiting for what follows."""

import re
import time

from playwright.sync_api import expect

from benchmarks.harness import settle

MARKUP = '<img src=x onerror="window.hit=1"> **b** [a](http://a.example) :red[x]'


def until(page, happened):
    deadline = time.monotonic() + 30
    while not happened():
        assert time.monotonic() < deadline, page.get_by_test_id("stMain").inner_text()
        page.wait_for_timeout(30)
    settle(page)


def answers(learner):
    return [event for event in learner.store.after(learner.name, 0)[0] if event.kind == "answer"]


def take_a_breath(page):
    """For up to 0.4 s after a question or a verdict appears, a press counts as a double one."""
    page.wait_for_timeout(450)


def press(page, button, key):
    """A shortcut works once its button has been drawn."""
    expect(page.locator(f".st-key-{button} button").first).to_be_enabled()
    settle(page)
    page.keyboard.press(key)


def reveal(page):
    expect(page.locator(".sw-reveal")).to_be_visible()
    settle(page)
    page.keyboard.press("Space")
    expect(page.locator(".sw-back")).to_be_visible()


def rate_card(page, key="3"):
    reveal(page)
    page.keyboard.press(key)
    expect(page.locator(".sw-revealed")).to_have_count(0)


def type_answer(page, text):
    """Into whatever has the focus, which must be the answer box."""
    settle(page)
    expect(page.locator(".st-key-typed input")).to_have_count(1)
    expect(page.locator(".st-key-typed input")).to_be_focused()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def shows_as_text(page, where):
    expect(where).to_contain_text('<img src=x onerror="window.hit=1"> **b** [a](http')
    assert page.locator('img[src="x"], a[href*="a.example"]').count() == 0
    assert page.evaluate("window.hit") is None


def offers_a_card(page, question):
    page.get_by_role("button", name="Make a card of this").first.click()
    dialog = page.get_by_role("dialog", name="Make a card of this")
    expect(dialog.get_by_label("Question")).to_have_value(re.compile(question))
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_have_count(0)
    settle(page)
