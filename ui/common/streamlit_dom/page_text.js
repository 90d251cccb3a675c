// The page's text as a reader sees it. Streamlit owns the markup, so nothing here changes it.
const MAIN = '[data-testid="stMain"]';
const HAS_ITS_OWN_USE = "a, button, label, summary, input, textarea, select, [contenteditable], [role=option], [role=tab]";
const NOT_PROSE = `${HAS_ITS_OWN_USE}, h1, pre, script, style, svg, [role=img], .katex-mathml, [data-testid="stIconMaterial"]`;
const BLOCK = "p, li, td, th, dt, dd, h2, h3, h4, figcaption, legend, div";

// Each block's text, and for each of its characters the text node and the offset that it came from.
function passagesIn(root) {
  const passages = new Map();
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  let last = null;
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement;
    if (!parent || parent.closest(NOT_PROSE) || !parent.getClientRects().length) continue;
    const block = parent.closest(BLOCK);
    if (!passages.has(block)) passages.set(block, { text: "", from: [] });
    const passage = passages.get(block);
    const add = (character, offset) => {
      passage.text += character;
      passage.from.push([node, offset]);
    };
    const subscript = subscriptAround(parent);
    if (subscript !== last || !subscript) add(subscript ? "_" : " ", 0);
    // In a formula, letters side by side are separate symbols.
    const apart = !subscript && parent.matches(".katex .mathnormal");
    node.data.split("").forEach((character, offset) => {
      if (character !== "\u200b") add(character, offset);
      if (apart && offset + 1 !== node.length) add(" ", offset);
    });
    last = subscript;
  }
  return [...passages.values()];
}

// KaTeX stacks a subscript first in a list of two rows, and a lone superscript in a list of one.
function subscriptAround(element) {
  return element.closest("sub, .katex .msupsub > .vlist-t2 > :first-child > .vlist > :first-child");
}

const inAFormula = (node) => node.parentElement.closest(".katex");

const isRerunning = () => document.querySelector('[data-testid="stApp"][data-test-script-state="running"]');
