"""The bar at the top, and links that change the page without loading it again."""

from playwright.sync_api import expect

from benchmarks.harness import menu_link
from tests.browser.acting import rate_card


def test_a_phone_reaches_a_page_from_the_menu_and_back_returns(visit):
    page = visit("/learn", width=390)
    page.evaluate("window.loadedOnce = true")
    menu_link(page, "Flash cards").click()
    rate_card(page)
    expect(page.locator(".sw-bar details[open]")).to_have_count(0)
    page.go_back()
    page.get_by_role("link", name="The residual stream").click()
    expect(page.get_by_role("heading", name="The residual stream", level=1)).to_be_visible()
    assert "/learn?lesson=map-stream" in page.url
    menu_link(page, "Learn").click()
    expect(page.locator(".sw-contents")).to_be_visible()
    assert page.evaluate("window.loadedOnce")


def test_a_menu_opens_and_shuts_by_keyboard_and_marks_the_page(visit):
    page = visit("/mock")
    menu, link = page.get_by_text("Rehearse", exact=True).first, page.locator("[aria-current]")
    page.get_by_role("button", name="Skip to the page").press("Enter")
    expect(page.get_by_test_id("stMain")).to_be_focused()
    menu.press("Enter")
    expect(link.filter(visible=True)).to_contain_text("Mock interview")
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    expect(menu).to_be_focused()
    expect(link.filter(visible=True)).to_have_count(0)
    expect(page.locator(".sw-clock")).to_have_count(0)
