"""The Shapes page in Chromium."""

import json
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from questions.generators.registry import rebuild
from questions.progress.events import utc_now
from tests.sweeps import slow

LLAMA_3_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
}


@pytest.fixture
def answers(stored):
    """What has been saved since the test began."""
    start = utc_now()
    return lambda: stored.answers_between(start, start + timedelta(hours=1))


def box(page, slot):
    return page.locator(f"[data-part={slot}]")


def fill(page, slot, text):
    page.locator(f"#blank-{slot}").fill(text)
    page.keyboard.press("Enter")


@slow
def test_the_scores_of_an_uploaded_model_survive_a_refresh(visit, answers):
    page = visit("/shapes?model=gpt2")
    expect(page.locator(".sizes")).to_contain_text(re.compile("S = 1024.*H = 12", re.S))
    page.get_by_text("Use another model").click()
    config = {"name": "config.json", "mimeType": "application/json"}
    page.locator("input[type=file]").set_input_files(
        config | {"buffer": json.dumps(LLAMA_3_8B).encode()}
    )
    expect(page.locator(".sizes")).to_contain_text("H = 32")
    expect(page.get_by_text("8,030,261,248 parameters")).to_be_visible()
    fill(page, "scores", "[4, 32, 2048, 2048]")
    page.keyboard.press("Enter")
    for words in ("✓ Right", "q @ k_t", "1.07 GB"):
        expect(box(page, "scores")).to_contain_text(words)

    page.reload()
    expect(box(page, "scores")).to_contain_text("✓ Right")
    (event,) = answers()
    assert rebuild(event.question).shape == (4, 32, 2048, 2048)
    page.get_by_role("button", name="New blanks").click()
    expect(page.locator(".score")).to_have_text("0 right, 0 missed, 5 to go.")


def test_a_wrong_axis_is_marked_and_explained_on_a_phone(visit, answers):
    page = visit("/shapes?drill=all&phase=decode", width=390)
    fill(page, "k_cache", "[B, H, S, d_h]")
    expect(box(page, "k_cache").locator("mark")).to_have_text("✗ H")
    expect(box(page, "k_cache")).to_contain_text("Axis 2 is Hkv (8)")
    expect(box(page, "k_cache")).to_be_in_viewport(ratio=1)
    assert [event.slips for event in answers()] == [("h-for-h-kv",)]
    assert page.locator(".diagram").evaluate("d => d.scrollWidth <= d.clientWidth")


def test_fast_typing_down_the_diagram_loses_nothing(visit, answers):
    page = visit("/shapes?drill=all")
    expect(page.locator("#blank-ids")).to_be_focused()
    page.keyboard.type("B S\nB x S x d\n?\n[batch, seq, d_model]\nB, S")
    expect(page.locator(".score")).to_contain_text("3 right, 1 missed")
    expect(box(page, "stream")).to_contain_text("Given up")
    expect(page.locator("#blank-q_flat")).to_be_focused()
    expect(page.locator("#blank-q_flat")).to_have_value("B, S")
    assert len(answers()) == 4


def test_a_round_is_finished_and_the_next_begun_by_keyboard(visit, answers):
    page = visit("/shapes")
    first = page.locator(".diagram form input").first
    expect(first).to_be_focused()
    expect(first).to_be_in_viewport()
    page.keyboard.type("?\n\n" * 5)
    expect(page.locator(".score")).to_have_text("Finished: 0 of 5 right.")
    assert len(answers()) == 5
    page.keyboard.press("n")
    expect(page.locator(".score")).to_have_text("0 right, 0 missed, 5 to go.")
    expect(first).to_be_focused()
    expect(first).to_be_in_viewport()


def test_an_unreadable_answer_costs_nothing(visit, answers):
    page = visit("/shapes")
    fill(page, "scores", "[B, H, <i>S")
    expect(box(page, "scores")).to_contain_text("Could not read that")
    expect(page.locator("#blank-scores")).to_be_focused()
    expect(page.locator("#blank-scores")).to_have_value("[B, H, <i>S")
    assert answers() == []
    page.get_by_role("button", name="Give up on Scores").click()
    expect(box(page, "scores")).to_contain_text("[4, 32, 2048, 2048]")


def test_a_what_if_is_marked_against_the_second_trace(visit, answers):
    page = visit("/shapes?drill=what-if&change=mqa")
    for slot in ("k_cache", "scores"):
        box(page, slot).click()
    page.get_by_role("button", name="Check").click()
    expect(box(page, "k_cache")).to_contain_text(re.compile(r"✓ It changes.*4, 1, 2048, 128", re.S))
    expect(box(page, "scores")).to_contain_text("✗ It stays")
    expect(box(page, "v_cache")).to_contain_text("✗ It changes")
    expect(page.locator(".lesson")).to_be_in_viewport()
    # One miss for the scores, and one for each of the six other forms of K and V.
    assert [event.verdict for event in answers()] == ["wrong"] * 7


def test_each_kind_of_layer_can_be_drilled_and_settings_reach_the_url(visit):
    page = visit("/shapes?model=gemma-3-1b&phase=decode")
    fill(page, "scores", "[4, 4, 1, 512]")
    expect(box(page, "scores")).to_contain_text("✓ Right")
    page.get_by_label("Kind of layer").scroll_into_view_if_needed()
    page.evaluate("new Promise(requestAnimationFrame)")  # A scroll event would close the list.
    page.get_by_label("Kind of layer").click()
    page.get_by_role("option", name="Full attention").click()
    expect(page.locator(".block h2")).to_contain_text("Full attention")
    page.get_by_label("Tokens, S").fill("900")
    page.keyboard.press("Enter")
    expect(page.locator(".sizes")).to_contain_text("S = 900")
    fill(page, "scores", "[4, 4, 1, 900]")
    expect(box(page, "scores")).to_contain_text("✓ Right")
    assert "layer=full-dense" in page.url and "S=900" in page.url


def test_junk_in_the_link_and_a_model_that_cannot_run_are_both_said(visit):
    page = visit("/shapes?model=qwen3-next-80b-a3b&B=-1&S=lots&phase=x&drill=x&layer=x&round=x")
    expect(page.locator(".sizes")).to_contain_text("S = 2048")
    expect(page.get_by_text("was ignored")).to_have_count(6)
    expect(box(page, "state")).to_be_visible()
    page = visit("/shapes?model=glm-5")
    expect(page.get_by_text("cannot run GLM-5")).to_contain_text("sparse attention")
