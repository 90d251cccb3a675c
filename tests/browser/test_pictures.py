"""Pictures in a lesson: the browser shows the frame that the controls ask for, and it fits."""

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Play
from tests.sweeps import sample

PLAYS = {
    step.picture.name: f"/learn?lesson={lesson.id}&step={number}"
    for lesson in lessons().values()
    for number, step in enumerate(lesson.steps, 1)
    if isinstance(step, Play)
}
# Visits every setting, and lists the words that leave their box or lie on other words.
FAULTS = """(root) => {
  root.style.setProperty("--glide", "0s");
  const faults = new Set();
  function inspect() {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), seen = [];
    while (walker.nextNode()) {
      const node = walker.currentNode, range = document.createRange();
      range.selectNode(node);
      const home = (node.parentElement.closest("i, label") ?? root).getBoundingClientRect();
      for (const box of range.getClientRects()) {
        const spills = box.left < home.left - 1 || box.right > home.right + 1;
        if (spills) faults.add(`${node.data} spills`);
        for (const [other, words] of seen) {
          const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
          const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
          if (across > 1 && down > 5) faults.add(`${node.data} lies on ${words}`);
        }
        seen.push([box, node.data]);
      }
    }
  }
  function visit([control, ...others]) {
    if (!control) {
      root.dispatchEvent(new Event("input"));
      return inspect();
    }
    const inputs = control.querySelectorAll("input"), slides = inputs[0].type === "range";
    for (let place = 0; place < (slides ? +inputs[0].max + 1 : inputs.length); place++) {
      if (slides) inputs[0].value = place;
      else inputs[place].checked = true;
      visit(others);
    }
  }
  visit([...root.querySelectorAll(".control")]);
  return [...faults];
}"""


def test_the_keyboard_moves_a_picture_and_enter_still_goes_on(visit):
    page = visit("/learn?lesson=quant-speed&step=2")
    batch = page.get_by_role("slider", name="Batch")
    expect(batch).to_be_disabled()
    assert "1.31×" not in page.content()

    page.get_by_role("button", name="About 2.5×").click()
    expect(batch).to_have_attribute("aria-valuetext", "64")
    gain = page.locator(".sw-picture dd")
    expect(gain).to_have_text("1.31×")

    cache = page.get_by_role("group", name="Cache", exact=True)
    cache.get_by_role("radio", name="16-bit").press("ArrowRight")
    expect(gain).to_have_text("2.38×")  # 16 GB + 64 × 0.537, over 4 GB + 64 × 0.268
    batch.press("Home")
    expect(gain).to_have_text("3.87×")
    expect(page.locator(".sw-picture figcaption")).to_contain_text("At batch 1,")

    settle(page)
    page.wait_for_timeout(500)  # A press that comes at once is taken for a double one.
    batch.press("Enter")
    expect(page.get_by_role("heading", name="Before over after")).to_be_visible()


@pytest.mark.parametrize("name", sample(PLAYS, 1))
def test_no_words_collide_on_a_phone_at_any_setting(visit, name):
    page = visit(PLAYS[name], width=390)
    assert page.locator(".sw-picture").evaluate(FAULTS) == []
