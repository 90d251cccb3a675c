"""A design round and an incident, on a phone's screen and by keyboard."""

from datetime import timedelta

from playwright.sync_api import expect

from benchmarks.harness import settle
from questions.progress.events import machine_marked, new_id, utc_now
from questions.progress.notes import Rehearsal
from questions.rounds import design, rehearsal
from tests.browser.acting import answers, offers_a_card, press, take_a_breath, until


def enter(page, name):
    """With the keyboard, and twice."""
    button = page.get_by_role("button", name=name)
    expect(button).to_be_enabled()
    settle(page)
    take_a_breath(page)
    button.focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")


def fits(page):
    return page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_a_design_round(visit, stored):
    stored.save_note(design.KIND, Rehearsal("design-voice", seed=0))
    page = visit("/design", width=390)
    page.get_by_role("button", name="What can we spend?").dblclick()
    expect(page.get_by_text("8 questions left")).to_be_visible()
    enter(page, "I have what I need")
    expect(page.get_by_text("Napkin 1 of 5")).to_be_visible()
    while (state := design.resume(stored)).stage == design.NAPKIN:
        stored.record(state.turn().answered(None)[1])
        stored.save_note(design.KIND, state.moved_on())

    page.reload()
    expect(page.locator(".sw-needs dt")).to_have_text(["Model", "Budget"])
    page.get_by_label("Replicas", exact=True).fill("999")
    page.keyboard.press("Enter")
    until(page, lambda: design.resume(stored).sketch)
    page.reload()
    expect(page.get_by_label("Replicas", exact=True)).to_have_value("999")
    enter(page, "Commit and run it")
    expect(page.get_by_role("row", name="Cost")).to_contain_text("✗")
    take_a_breath(page)
    press(page, "onward", "Enter")
    expect(page.get_by_label("Replicas", exact=True)).to_have_value("999")
    assert fits(page)
    enter(page, "Commit and run it")
    until(page, lambda: len(answers(stored)) == 8)
    take_a_breath(page)
    press(page, "onward", "Enter")
    expect(page.get_by_text("Never asked: May we quantise?")).to_be_visible()
    assert fits(page) and len(answers(stored)) == 8
    offers_a_card(page, r"\w")


def test_an_incident_and_its_return_on_today(visit, stored):
    stored.save_note("incident", Rehearsal("incident-prefix", seed=0))
    page = visit("/incident", width=390)
    enter(page, "Prefix cache hits")
    chart = page.get_by_role("group", name="Prefix cache hits")
    expect(chart).to_contain_text("before noon, 0% since")
    page.reload()
    expect(chart).to_be_visible()
    assert fits(page)
    for group in ("What is the cause?", "What do you do?"):
        page.get_by_role("radiogroup", name=group).get_by_role("radio").first.press("Space")
    page.get_by_role("button", name="Run the fix").dblclick()
    expect(page.get_by_text("Not quite. The shared prefix stopped matching")).to_be_visible()
    expect(page.get_by_text("still off its targets")).to_be_visible()
    assert [event.typed for event in answers(stored)] == ["incident-traffic restart"]
    offers_a_card(page, "latency broke its target")

    earlier, wrong = utc_now() - timedelta(hours=1), rehearsal.marking(False)
    stored.record(machine_marked(new_id(), "incident-drafts", wrong, source="incident", at=earlier))
    page.goto(page.url.removesuffix("incident"))
    page.get_by_text("Fewer drafted tokens are accepted").click()
    page.get_by_text("Retrain the draft head").click()
    page.get_by_role("button", name="Run the fix").click()
    expect(page.get_by_text("The service is restored")).to_be_visible()
    assert (answers(stored)[-1].source, answers(stored)[-1].right) == ("today:miss", True)
