"""What only a browser can tell: each card's Markdown and maths come out right on a phone."""

from pathlib import Path

from playwright.sync_api import expect

from benchmarks.harness import ROOT, Server
from questions.cards.card import templates
from tests.sweeps import slow

FAULTS = r"""cards => cards.map(card => {
  const body = card.querySelector('[data-testid="stExpanderDetails"]');
  const found = selector => [...body.querySelectorAll(selector)];
  const edge = body.querySelector("p").getBoundingClientRect().right + 1;
  const prose = body.cloneNode(true);
  prose.querySelectorAll(".katex, .katex-error, code, a").forEach(node => node.remove());
  const faults = {
    "too wide": found(".katex-display, .katex .base, pre, table").filter(
      node => node.getBoundingClientRect().right > edge
        || (node.matches(".katex-display, pre") && node.scrollWidth > node.clientWidth + 1)),
    "bad maths": found('.katex-error, .katex [style*="color"]'),
    "stray markup": found("em, del, blockquote, hr, h1, h2, h3"),
    "raw markup": prose.textContent.match(/[*_`\\]|\|.*\||\$(?!\d)/g) ?? [],
  };
  const kinds = Object.keys(faults).filter(kind => faults[kind].length);
  return [card.querySelector("summary p").textContent, kinds];
})"""


@slow
def test_every_card_is_typeset_and_fits_a_phone(open_url, tmp_path):
    script = Path(__file__).with_name("every_card.py")
    with Server(tmp_path, script=script, env={"PYTHONPATH": str(ROOT)}) as server:
        page = open_url(server.url, width=390)
        expect(page.locator('details a[href^="https:"]')).to_have_count(len(templates()))
        expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
        page.evaluate("document.fonts.ready")
        faults = dict(page.get_by_test_id("stExpander").evaluate_all(FAULTS))
    assert faults.pop("broken") == ["too wide", "bad maths", "stray markup", "raw markup"]
    assert faults.keys() == templates().keys()
    assert {card: kinds for card, kinds in faults.items() if kinds} == {}
