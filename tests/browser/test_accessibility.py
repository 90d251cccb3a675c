"""axe-core finds nothing on any page, in light or in dark, on a laptop or a phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from app import PAGES
from benchmarks.harness import settle
from benchmarks.long_log import fill
from tests.browser.acting import take_a_breath
from tests.sweeps import sample
from ui.server.launch_key import launch_key

# A link, and then what to click on the page.
SCREENS = [
    *(f"/{name}".replace("/today", "/") for pages in PAGES.values() for name in pages),
    "/learn?lesson=kv-cache&step=3",
    "/cards?first=attn.equation | Show the answer",
    "/cards?view=browse&topic=kv",
    "/cards?view=add",
    "/cards?view=import",
    "/practice?only=kv-per-token | I don't know",
    "/practice?view=guided",
    "/progress?view=sheet",
    "/progress?view=data",
    "/mock | Start the interview",
    "/design | Start the round",
    "/incident | Take the call",
    "/coding?bug=bug-02",
    "/size?view=estimate",
    "/size?view=timeline",
]
LOOKS = [(screen, *look) for screen in SCREENS for look in (("light", 1280), ("dark", 390))]


def violations(page):
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    page.wait_for_function("document.getAnimations().length === 0")
    found = Axe().run(page).response["violations"]
    return {rule["id"]: rule["nodes"][0]["html"] for rule in found}


@pytest.mark.parametrize(("screen", "scheme", "width"), sample(LOOKS, 1, seed=1))
def test_a_screen_has_no_violations_and_fits_the_width(server, visit, screen, scheme, width):
    fill(server.data, 60)
    path, *clicks = screen.split(" | ")
    path += f"{'&' if '?' in path else '?'}key={launch_key()}"
    page = visit(path, color_scheme=scheme, width=width)
    main = page.get_by_test_id("stMain")
    for name in clicks:
        take_a_breath(page)
        (button := page.get_by_role("button", name=name)).click()
        expect(button).to_be_hidden()
        settle(page)
    assert violations(page) == {}
    assert main.evaluate("main => main.scrollWidth <= main.clientWidth")


@pytest.mark.parametrize(("scheme", "width"), sample([("dark", 1280), ("light", 390)], 1))
def test_nor_has_the_welcome_with_a_menu_open(visit, scheme, width):
    page = visit("/", color_scheme=scheme, width=width)
    page.locator(".sw-bar summary").filter(visible=True).first.click()
    assert violations(page) == {}
