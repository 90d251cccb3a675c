"""The coding page: tasks, planted bugs and links."""

import re

from playwright.sync_api import expect


def answers(stored, item):
    return [(e.verdict, e.marked_by) for e in stored.store.events(stored.name, item=item)]


def blame(page, text):
    page.get_by_role("radiogroup").get_by_text(text).click()
    page.get_by_role("button", name="Blame this line").click()


def test_a_task_shows_its_commands_and_keeps_the_answer_a_click_away(visit):
    page = visit("/coding?exercise=code-swiglu")
    expect(page.get_by_text("shapewise code check swiglu")).to_be_visible()
    answer = page.get_by_text("hidden = F.silu")
    expect(answer).to_be_hidden()
    page.get_by_text("Model answer").click()
    expect(answer).to_be_visible()

    page.get_by_role("combobox").fill("Beam")
    page.get_by_role("option", name="Beam search").click()
    expect(page).to_have_url(re.compile("exercise=code-beam-search$"))
    expect(page.get_by_text("shapewise code check beam-search")).to_be_visible()
    expect(page.get_by_text("candidates = [")).to_be_hidden()

    page.get_by_role("radio", name="Find the bug").click()
    expect(page).to_have_url(re.compile(r"\?bug=bug-01$"))


def test_a_line_is_marked_explained_and_saved(visit, stored):
    page = visit("/coding?bug=bug-02")
    expect(page.get_by_text("They first differ at position 1.")).to_be_visible()
    page.get_by_role("button", name="Blame this line").click()
    expect(page.get_by_text("Pick a line first.")).to_be_visible()
    blame(page, "weights = scores")
    expect(page.get_by_text("which also counts")).to_be_visible()
    expect(page.get_by_text("+ scores = q @ k.transpose(-2, -1) / math.sqrt(d_h)")).to_be_visible()

    page.get_by_role("button", name="Next bug").click()
    expect(page.get_by_text("They first differ at position 3.")).to_be_visible()
    blame(page, "heads = weights")
    expect(page.get_by_text("Not quite")).to_be_visible()
    assert answers(stored, "bug-02") == [("right", "machine")]
    assert answers(stored, "bug-03") == [("wrong", "machine")]


def test_by_keyboard_on_a_phone(visit, stored):
    page = visit("/coding?bug=bug-10", width=390)
    listing = page.locator(".sw-listing fieldset")
    assert listing.evaluate("box => box.scrollWidth <= box.clientWidth")
    # A line's number starts in the gutter, which is inside its code and so clear of its button.
    indent, gutter = listing.locator("code").first.evaluate(
        "code => ['textIndent', 'paddingLeft'].map(key => parseFloat(getComputedStyle(code)[key]))"
    )
    assert gutter >= -indent > 0
    listing.get_by_role("radio").first.focus()
    for key in ["ArrowDown", "ArrowDown", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text("The bug is on line 3.")).to_be_visible()
    assert answers(stored, "bug-10") == [("right", "machine")]
    page.get_by_text("The listing again").scroll_into_view_if_needed()
    page.keyboard.press("n")
    expect(page).to_have_url(re.compile("bug-11$"))
    expect(page.get_by_text("One line of this decoder is wrong")).to_be_in_viewport()


def test_junk_in_the_link_falls_back_visibly(visit):
    for name, shown in [
        ("exercise", "shapewise code start split-heads"),
        ("bug", "Blame this line"),
    ]:
        page = visit(f"/coding?{name}=<b>junk")
        expect(page.get_by_text("cannot be “<b>junk”")).to_be_visible()
        expect(page.get_by_text(shown).first).to_be_visible()
