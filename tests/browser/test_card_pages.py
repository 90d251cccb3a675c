"""Own decks in a real browser, and what must be on screen on a phone or on paper."""

import json

from playwright.sync_api import expect

from questions.cards.card import templates
from questions.cards.deck import deck

IMAGE = "![i](http://a.example/i.png)"
MARKUP = [
    f"$$ $$${IMAGE}$",
    f"$${IMAGE}$$1",
    f"$$a\\$$ {IMAGE} $b$",
    f"$`$ {IMAGE} $`$",
    "$<img src=http://a.example/i.png>$ WWW.a.example me@a.example",
    "$\\href{http://a.example}{x}$ :red[x] :smile: :material/home:",
]


def deck_of(texts):
    quoted = (json.dumps(text) for text in texts)
    return "".join(f"[[card]]\nquestion = {text}\nanswer = {text}\n" for text in quoted)


def test_a_large_deck_is_paged_and_stays_text(visit, data_dir):
    code = "def f(x) -> int:\n    return x"
    (data_dir / "decks").mkdir()
    (data_dir / "decks" / "mine.toml").write_text(
        deck_of([code, *MARKUP, *(f"Card {n}" for n in range(4993))]) + "[[crad]]\n"
    )
    page = visit("/cards?view=browse&topic=own")
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("Cards 1 to 10 of 5,000")
    expect(main.locator('[class*="st-key-entry"]')).to_have_count(10)
    expect(main.locator(".katex").first).to_be_visible()
    assert main.locator("img, a[href*=example], .stMarkdownColoredText").count() == 0

    main.get_by_text("return x").click()
    shown = main.get_by_test_id("stExpanderDetails").get_by_text("return x").inner_text()
    assert shown.replace("\xa0", " ").replace("\u2060", "") == code

    main.get_by_text("Some of your own cards did not load").click()
    expect(main.get_by_text("“crad” should be [[card]]")).to_be_visible()
    main.get_by_role("button", name="Page 500").click()
    expect(main).to_contain_text("Card 4992")


def test_a_phone_shows_the_ratings_and_the_first_blank_without_scrolling(visit):
    longest = max(templates(), key=lambda name: len(deck().face(name).answer))
    page = visit(f"/cards?first={longest}", width=390, height=664)
    page.locator(".sw-reveal").click()
    expect(page.get_by_role("button", name="Good")).to_be_in_viewport(ratio=1)

    page.goto(page.url.replace("/cards", "/shapes?drill=all&B=0"))
    expect(page.locator("#blank-ids")).to_be_attached()
    expect(page.get_by_text("was ignored")).to_be_visible()
    page.reload()
    expect(page.locator("[data-part=ids]")).to_be_in_viewport(ratio=1)
    page.get_by_text("Change the model").click()
    expect(page.get_by_label("Batch, B")).to_be_visible()


def test_the_sheet_prints_on_one_white_page_from_the_dark_theme(visit):
    page = visit("/progress?view=sheet", color_scheme="dark")
    line = page.get_by_text("3.35 TB/s")
    expect(line).to_be_visible()
    page.emulate_media(media="print")
    behind = """node => {
      const colour = () => getComputedStyle(node).backgroundColor;
      while (colour() === "rgba(0, 0, 0, 0)") node = node.parentElement;
      return colour();
    }"""
    assert line.evaluate(behind) == "rgb(255, 255, 255)"
    assert page.pdf().count(b"/Type /Page\n") == 1
