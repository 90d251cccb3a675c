// A tap on a term shows its meaning, and ? lists the page's terms. Underlines are drawn with the
// browser's highlights, once the page has been still for a moment, so no paint waits for them.
const STILL_MS = 250;
const FINGER_PX = 6;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// H_kv becomes H with a subscript.
const subscripted = (text) =>
  text.split(/_(\w+)/).map((piece, n) => (n % 2 ? make("sub", {}, piece) : piece));

const tip = make("div", { className: "sw-tip", popover: "manual", role: "status" });
const search = make("input", { type: "search", placeholder: "Find any term", ariaLabel: "Find any term" });
const list = make("dl", { tabIndex: 0, ariaLabel: "Terms" });
const shut = make("button", { onclick: () => dialog.close() }, "Close");
const dialog = make("dialog", { className: "sw-glossary", ariaLabel: "Glossary" }, make("header", {}, search, shut), list);
const opener = make("button", { className: "sw-open-glossary", ariaKeyShortcuts: "? F1", onclick: openList },
  "Glossary ", make("kbd", { ariaHidden: "true" }, "?"));
document.body.append(tip, dialog, opener);

const page = () => document.querySelector(MAIN);

function firstOfEach(terms) {
  const seen = new Set();
  return terms.filter(({ entry }) => !seen.has(entry) && seen.add(entry));
}

function underline() {
  if (!page()) return;
  // In a formula, a line under a symbol would look like notation.
  const wanted = ({ entry, range }) => !entry.everyday && !inAFormula(range.startContainer);
  const ranges = firstOfEach(termsIn(page()).filter(wanted)).map(({ range }) => range);
  CSS.highlights?.set("sw-term", new Highlight(...ranges));
}

function termAt(event) {
  const { clientX: x, clientY: y } = event;
  const [target] = event.composedPath(); // It may be inside a component's shadow root.
  const block = target.closest?.(BLOCK);
  if (!block || !event.target.closest(`${MAIN}, .sw-tip`) || target.closest(HAS_ITS_OWN_USE)) return null;
  const away = (box) => Math.max(box.left - x, x - box.right, box.top - y, y - box.bottom, 0);
  const near = termsIn(block)
    .flatMap((term) => [...term.range.getClientRects()].map((box) => ({ ...term, box, away: away(box) })))
    .filter((term) => FINGER_PX >= term.away);
  return near.sort((a, b) => a.away - b.away)[0];
}

let shown = null;

function showTip(term, inPlace) {
  tip.replaceChildren(make("b", {}, ...subscripted(term.written)), make("p", {}, ...subscripted(term.entry.means)));
  if (inPlace) return;
  shown = term.range.startContainer;
  tip.togglePopover(true);
  const { offsetWidth: width, offsetHeight: height } = tip;
  const fitsBelow = innerHeight > term.box.bottom + height + 16;
  tip.style.left = `${Math.max(8, Math.min(term.box.left - 12, innerWidth - width - 8))}px`;
  tip.style.top = `${fitsBelow ? term.box.bottom + 6 : Math.max(8, term.box.top - height - 6)}px`;
}

function hideTip() {
  if (shown) tip.togglePopover(false);
  shown = null;
}

function fillList() {
  const wanted = search.value.trim().toLowerCase();
  const shadows = [...page().querySelectorAll("div")].map((div) => div.shadowRoot).filter(Boolean);
  const here = wanted ? [] : firstOfEach([page(), ...shadows].flatMap(termsIn));
  const rank = ({ forms, means }) => {
    const names = forms.map((form) => form.toLowerCase());
    return [names.includes(wanted), names.some((name) => name.includes(wanted)), means.toLowerCase().includes(wanted)].indexOf(true);
  };
  const matching = () => GLOSSARY.entries
    .filter((entry) => rank(entry) !== -1)
    .map((entry) => ({ entry, written: entry.forms.slice(0, 3).filter((form, n) => !n || !form.endsWith("_")).join(", ").replace(/_$/, "") }))
    .sort((a, b) => rank(a.entry) - rank(b.entry) || a.written.localeCompare(b.written));
  const rows = (here.length ? here : matching()).flatMap(({ entry, written }) => [
    make("dt", {}, ...subscripted(written)), make("dd", {}, ...subscripted(entry.means)),
  ]);
  list.replaceChildren(...(rows.length ? rows : [make("dd", {}, "No term matches that.")]));
  list.scrollTop = 0;
}

function openList() {
  hideTip();
  search.value = "";
  fillList();
  dialog.showModal();
  // A phone's keyboard would cover the list.
  if (matchMedia("(pointer: coarse)").matches) list.focus();
}

search.oninput = fillList;
dialog.onclick = ({ target }) => target === dialog && dialog.close();
// Otherwise Space would open the list again, when it is meant for the card.
dialog.onclose = () => opener.blur();
dialog.onkeydown = (event) => event.stopPropagation();

document.addEventListener("click", (event) => {
  const inTip = tip.contains(event.target);
  const term = getSelection().isCollapsed && termAt(event);
  if (term) showTip(term, inTip);
  else if (!inTip) hideTip();
});

document.addEventListener("keydown", (event) => {
  hideTip();
  const [key, target] = [event.key, event.composedPath()[0]];
  const typing = target.matches("input:not([type=radio], [type=range], [type=checkbox]), textarea");
  if ((key === "F1" || (key === "?" && !typing)) && !dialog.open) {
    event.preventDefault();
    openList();
  }
}, { capture: true });

document.addEventListener("scroll", hideTip, { capture: true, passive: true });

let waiting;
function underlineSoon() {
  if (shown && !shown.isConnected) hideTip();
  clearTimeout(waiting);
  waiting = setTimeout(() => (isRerunning() ? underlineSoon() : underline()), STILL_MS);
}
new MutationObserver(underlineSoon).observe(document.getElementById("root"), {
  childList: true, characterData: true, subtree: true, attributeFilter: ["class", "open"],
});
underlineSoon();
