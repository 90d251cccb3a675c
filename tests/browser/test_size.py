import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.harness import menu_link, settle
from core.measure.records import Result
from tests.browser.acting import MARKUP, shows_as_text
from tests.sweeps import slow

LLAMA_3_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": False,
}


def answer(page):
    return page.locator(".st-key-size-answer")


def enter(page, name, text):
    box = page.locator(f".st-key-setting-{name} input")
    box.fill(text)
    box.press("Enter")


def choose(page, name, label):
    settle(page)
    page.locator(f".st-key-setting-{name} input").click()
    page.locator(f".st-key-setting-{name} input").fill(label)
    page.get_by_role("option", name=label).click()


def click(page, text):
    page.get_by_test_id("stMain").get_by_text(text, exact=True).click()


def test_an_uploaded_config_is_counted_and_sized_and_survives_a_refresh(visit, tmp_path):
    page = visit("/size?model=gpt2&gpu=l4&context=1000&requests=3")
    click(page, "Use another model")
    (tmp_path / "config.json").write_text(json.dumps(LLAMA_3_8B))
    page.get_by_test_id("stMain").locator("[type=file]").set_input_files(tmp_path / "config.json")
    expect(answer(page)).to_contain_text("Uploaded config (8,030,261,248 parameters")
    choose(page, "gpu", "H100 SXM")
    expect(answer(page)).to_contain_text("on H100 SXM")
    enter(page, "context", "8k")
    expect(answer(page)).to_contain_text("8,192 tokens")
    enter(page, "requests", "200")
    expect(answer(page)).to_contain_text("The napkin fits 54 requests a GPU and needs 4 GPUs.")
    expect(page.locator(".sw-memory")).to_contain_text("Cache 58 GB")
    expect(page.locator(".sw-working").nth(2)).to_contain_text("floor(58 GB / 1.074 GB) = 54")
    enter(page, "context", "32k")
    expect(page).to_have_url(re.compile("context=32768"))
    page.reload()
    expect(answer(page)).to_contain_text("13 requests a GPU and needs 16 GPUs")
    expect(answer(page)).to_contain_text("Uploaded config")


@slow
def test_a_step_is_timed_and_this_machine_becomes_a_device(visit, stored):
    page = visit("/size?model=gpt2&context=512&view=time")
    page.get_by_role("button", name="Time a decode step").click()
    result = page.locator(".st-key-measure-result")
    expect(result).to_contain_text(
        re.compile(r"Floor on this machine\d.*Measured"), timeout=180_000
    )
    choose(page, "gpu", "This machine")
    busy = stored.note("measure-panel", Result).machine.disturbed
    said = "not been measured while idle" if busy else "on This machine ("
    expect(page.get_by_test_id("stMain")).to_contain_text(said)


def test_a_pinned_scenario_is_compared_and_travels_in_the_link(visit, open_url):
    page = visit("/size?view=compare&requests=9")
    page.locator(".st-key-setting-requests input").fill("200")  # With no Enter.
    click(page, "Pin this scenario")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    enter(page, "context", "32768")
    row = re.compile(r"Napkin: GPUs\s*4\s*16\s*changed")
    expect(page.locator(".sw-table")).to_contain_text(row, use_inner_text=True)
    click(page, "Share")
    with page.expect_download() as saved:
        click(page, "Download the working")
    assert "ceil(200 / 13) = 16 GPUs" in saved.value.path().read_text("utf-8")
    other = open_url(page.get_by_test_id("stCode").first.inner_text())
    click(other, "Compare")
    expect(other.locator(".sw-table", has_text="Pinned")).to_contain_text(row, use_inner_text=True)


def test_the_backwards_search_follows_the_users_prices(visit):
    page = visit("/size?view=cheapest")
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("Enter your prices")
    click(page, "Your prices, for one GPU for an hour")
    enter(page, "price_h100-sxm", "$2.50")
    expect(main).to_contain_text(re.compile(r"Cheapest: \d+ × H100 SXM.*a million output tokens"))
    enter(page, "price_l40s", "0.01")
    expect(main).to_contain_text(re.compile(r"Cheapest: \d+ × L40S"))
    click(page, "Use this fleet")
    expect(answer(page)).to_contain_text("on L40S")
    enter(page, "tpot", "0.2")
    expect(main).to_contain_text("Nothing meets this target")


def test_the_charts_draw_on_a_phone_without_sideways_scrolling(visit):
    page = visit("/size?view=charts", width=390)
    for view, label in [
        ("Throughput and latency", "Memory limit"),
        ("Roofline", "Ridge: 295"),
        ("Attention's share", "26,624"),
        ("Estimate", "Cache reads"),
        ("Timeline", "In use: up to"),
        ("Training", "ZeRO 3"),
        ("Six steps", "Napkin"),
    ]:
        if label != "Memory limit":
            click(page, view)
        expect(
            page.locator(".js-plotly-plot, .sw-memory, .sw-waterfall, .sw-dashboard").first
        ).to_contain_text(label)
        settle(page)
        assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_costs_are_on_a_phones_screen(visit):
    page = visit("/size?view=cheapest&price_h100-sxm=12.5&requests=2000", width=390)
    expect(page.locator(".sw-table")).to_contain_text("$")
    assert page.locator(".sw-table").evaluate("e => e.getBoundingClientRect().right") <= 390


def test_junk_in_a_link_falls_back_visibly(visit):
    page = visit("/size?gpu=tpu&context=-4&requests=100&view=nothing&model=spec.x")
    main = page.get_by_test_id("stMain")
    for message in ("gpu was ignored", "context was ignored", "view was ignored", "is damaged"):
        expect(main).to_contain_text(message)
    expect(answer(page)).to_contain_text("54 requests a GPU and needs 2 GPUs")


def test_markup_in_a_name_stays_text(visit):
    own = {"gpu": "custom", "gpu_name": MARKUP, "price_custom": "0.01", "view": "cheapest"}
    page = visit(f"/size?{urlencode(own)}")
    shows_as_text(page, answer(page))
    shows_as_text(page, page.locator(".sw-table"))

    page = visit("/size?view=compare&pin=gpu%3Dl4")
    click(page, "Use another model")
    click(page, "Dimensions")
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    click(page, "Use this model")
    shows_as_text(page, answer(page))
    shows_as_text(page, page.locator(".sw-table"))


@pytest.mark.hosted
def test_a_hosted_visitor_cannot_name_a_file_on_the_server(visit, data_dir):
    (data_dir / "private").mkdir()
    file = data_dir / "private" / "config.json"
    file.write_text(json.dumps(LLAMA_3_8B | {"num_hidden_layers": 1}))
    query = {"model": file, "pin": urlencode({"model": file}), "view": "compare"}
    page = visit(f"/size?{urlencode(query)}")
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("pin was ignored")
    expect(answer(page)).to_contain_text("8,030,261,248")
    click(page, "Use another model")
    click(page, "Hugging Face")
    # The second is a valid id, and also a path from the server's working directory.
    for typed, said in ((str(file), "is owner/name"), ("private/config.json", "offline")):
        page.get_by_role("textbox", name="Hugging Face id").fill(typed)
        click(page, "Use this model")
        expect(main).to_contain_text(said)
        expect(answer(page)).to_contain_text("8,030,261,248")


def test_back_undoes_each_change_and_settings_outlast_another_page(visit):
    page = visit("/size?model=mistral-7b")
    enter(page, "context", "4k")
    expect(answer(page)).to_contain_text("4,096 tokens")
    choose(page, "model", "Llama-3-8B")
    expect(answer(page)).to_contain_text("Llama-3-8B")
    click(page, "Training")
    expect(page).to_have_url(re.compile("view=training"))
    page.go_back()
    expect(page.get_by_text("1. Weights")).to_be_visible()
    page.go_back()
    expect(answer(page)).to_contain_text(re.compile("Mistral.*4,096 tokens"))
    page.go_back()
    expect(answer(page)).to_contain_text(re.compile("Mistral.*8,192 tokens"))
    expect(page.locator(".st-key-setting-context input")).to_have_value("8,192")
    page.go_forward()
    expect(answer(page)).to_contain_text("4,096 tokens")

    # Measure has a context of its own, and shares the model.
    menu_link(page, "Measure").click()
    expect(page.get_by_label("Context, S")).to_have_value("512")
    enter(page, "context", "1k")
    expect(page).to_have_url(re.compile("model=mistral-7b.*context=1024"))
    menu_link(page, "Size a deployment").click()
    expect(answer(page)).to_contain_text(re.compile("Mistral.*4,096 tokens"))
    page.go_back()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Context, S")).to_have_value("1,024")


def test_a_rerun_before_the_boxes_have_loaded_changes_no_setting(server, new_tab):
    page, held = new_tab().page, []
    page.route("**/{Selectbox,TextInput}.*.js", lambda route: held.append(route))
    page.goto(f"{server.url}/size?model=gpt2&context=1000")
    click(page, "More settings")
    expect(page.get_by_role("heading", name="Engine")).to_be_visible()
    for route in held:
        route.continue_()
    page.unroute_all()
    expect(page.locator(".st-key-setting-context input")).to_have_value("1,000")
    enter(page, "requests", "7")
    expect(answer(page)).to_contain_text("for 7 requests of 1,000 tokens")
    expect(answer(page)).to_contain_text("GPT-2")
