"""Today: misses of every kind, the plan, the placement, and presses meant for something else."""

import re
from datetime import UTC, timedelta

from playwright.sync_api import expect

from benchmarks.harness import settle
from questions.progress.events import utc_now
from questions.progress.notes import GOAL, Choices, Goal, Round
from questions.rounds import placement, rapid
from questions.study import today
from questions.study.reach import Reach
from tests.browser.acting import answers, rate_card, take_a_breath, type_answer
from tests.questions.study.students import answer


def test_space_saves_the_plan_and_the_outlook_follows_each_answer(visit, stored):
    def save(minutes):
        page.get_by_label("Minutes a day").fill(minutes)
        page.get_by_role("button", name="Save the plan").focus()
        page.keyboard.press("Space")
        expect(page.get_by_text(f"At {minutes} minutes a day")).to_be_visible()

    page = visit("/")
    page.get_by_text("Give me a topic's lesson").click()
    save("240")
    page.get_by_text("Change the plan").click()
    save("235")
    expect(page.locator(".sw-revealed")).to_have_count(0)
    new = int(re.search(r"all (\d+) new", page.get_by_text("At 235 minutes").inner_text())[1])
    rate_card(page)
    expect(page.get_by_text(f"all {new - 1} new")).to_be_visible()


def test_a_missed_bug_and_a_missed_exercise_come_back(visit, stored):
    for item, ago in (("bug-10", 20), ("code-rope", 10)):
        stored.record(answer(item, utc_now() - timedelta(minutes=ago), False, source="coding"))
    stored.record(*(answer("attn.flash", utc_now(), seconds=180) for _ in range(80)))
    page = visit("/", timezone_id=zone_where_it_is_noon())
    page.get_by_role("radiogroup").locator("label").nth(2).click()
    page.get_by_role("button", name="Blame this line").click()
    expect(page.locator(".sw-right")).to_be_visible()
    take_a_breath(page)
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="I have checked it").click()
    expect(page.get_by_text("No new check")).to_be_visible()
    stored.record(answer("code-rope", utc_now(), source="coding"))
    page.get_by_role("button", name="I have checked it").click()
    expect(page.get_by_text("That is today's plan done")).to_be_visible()

    page.get_by_role("link", name="See your progress").click()
    page.locator(".sw-bars").get_by_role("link", name="Attention").click()
    expect(page).to_have_url(re.compile(r"/cards\?topic=attn$"))


def zone_where_it_is_noon():
    return f"Etc/GMT{utc_now().hour - 12:+d}"


def test_a_double_click_gives_up_one_question(visit, stored):
    stored.save_note(rapid.KIND, Round(rapid.KIND, 300, ("kv-per-token",) * 3))
    page, before = visit("/rapid"), len(answers(stored))
    give_up = page.get_by_role("button", name="I don't know")
    expect(give_up).to_be_visible()
    take_a_breath(page)
    give_up.click()
    expect(page.get_by_text("Question 2 of 3")).to_be_visible()
    settle(page)
    take_a_breath(page)
    give_up.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(400)  # Time for the click to have an effect, as it must not.
    type_answer(page, "1")
    expect(page.get_by_text("Question 3 of 3")).to_be_visible()
    assert [event.typed for event in answers(stored)[before:]] == ["", "1"]


def test_a_placement_ended_early_is_scored_on_what_was_answered_and_can_go_on(visit, stored):
    stored.save_note(placement.KIND, Round(placement.KIND, items=("kv-per-token",) * 10))
    page = visit("/")
    type_answer(page, "1")
    expect(page.get_by_text("Question 2 of 10")).to_be_visible()
    page.get_by_role("button", name="End now").click()
    expect(page.get_by_text("Placement: 0 of 1 so far")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Finish the placement: 9 to go").click()
    expect(page.get_by_text("Question 2 of 10")).to_be_visible()
    page.get_by_role("button", name="End now").click()
    expect(page.get_by_text("so far")).to_be_visible()


def test_the_heading_is_drawn_again_with_each_answer(visit, stored):
    day = utc_now().astimezone(UTC).date()
    stored.save_note(GOAL, Goal(day + timedelta(days=2), "research", 20, lessons=False))
    page = visit("/", timezone_id="UTC")
    expect(page.get_by_role("heading", name="Your interview is in 2 days")).to_be_visible()
    # To the page, this is what midnight does.
    stored.save_note(GOAL, Goal(day + timedelta(days=1), "research", 20, lessons=False))
    rate_card(page)
    expect(page.get_by_role("heading", name="Your interview is tomorrow")).to_be_visible()


def test_the_initials_of_the_days_are_not_taken_for_symbols(visit):
    page = visit("/")
    page.get_by_role("button", name="Interview tomorrow").click()
    expect(page.locator(".sw-week")).to_contain_text("S")
    within = """(part) => [...CSS.highlights.get("sw-term") ?? []]
      .some((range) => range.startContainer.parentElement.closest(part))"""
    page.wait_for_function(within, arg=".st-key-surface")
    assert not page.evaluate(within, ".sw-week")


def test_the_placement_is_for_the_role_and_its_misses_can_wait_to_be_taught(visit, stored):
    page = visit("/")
    page.get_by_text("Infrastructure", exact=True).click()
    settle(page)
    page.get_by_role("button", name="Take the ten-question placement").click()
    expect(page.get_by_text("Question 1 of 10")).to_be_visible()
    assert "kernel-fusion" in stored.note(placement.KIND, Round).items
    take_a_breath(page)
    page.get_by_role("button", name="I don't know").click()
    expect(page.get_by_text("Question 2 of 10")).to_be_visible()
    page.get_by_role("button", name="End now").click()
    expect(page.get_by_text("To learn: Serving.")).to_be_visible()
    assert len(today.plan_for(stored, utc_now()).owed()) == 1
    page.get_by_role("button", name="Teach me first").click()
    expect(page.get_by_text("The whole model · New")).to_be_visible()
    assert today.plan_for(stored, utc_now()).owed() == []


def test_skipping_and_pinning_a_topic_change_what_is_asked_at_once(visit, stored):
    stored.save_note(GOAL, Goal(utc_now().date() + timedelta(days=9), "applications", 5, False))
    page = visit("/")
    page.get_by_text("Pin or skip a topic").click()
    for box, topic, asked in (
        ("Pinned", "The GPU", "The GPU"),
        ("Skipped", "The GPU", "The whole"),
    ):
        expect(choice := page.get_by_role("combobox", name=box)).to_be_visible()
        settle(page)
        # The list closes if the page scrolls, as it does while the box slides open.
        page.wait_for_function("document.getAnimations().length === 0")
        choice.click()
        choice.fill(topic)
        page.get_by_role("option", name=topic).click()
        expect(page.get_by_text(re.compile(f"{asked}.* · New"))).to_be_visible()
        settle(page)
    assert today.choices_of(stored) == Choices(skipped=("gpu",))
    needed = Reach(today.plan_for(stored, utc_now())).minutes_needed
    page.get_by_role("button", name=re.compile(r"Plan \d+ minutes a day")).click()
    expect(page.get_by_text(f"0 of {needed} minutes today")).to_be_visible()


def test_progress_says_how_ready_and_its_button_works_past_the_days_minutes(visit, stored):
    for item, days_ago in (("attn.qkv", 3), ("attn.qkv", 2), ("attn.gqa", 2)):
        stored.record(answer(item, utc_now() - timedelta(days=days_ago)))
    stored.record(*(answer("attn.flash", utc_now(), seconds=180) for _ in range(7)))
    page = visit("/progress", timezone_id=zone_where_it_is_noon())
    expect(page.get_by_text(re.compile(r"Not yet\. You have answered 1 of the"))).to_be_visible()
    page.get_by_role("button", name="Work on what is left").click()
    expect(page.locator(".sw-question")).to_contain_text("grouped-query")
