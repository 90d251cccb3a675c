// The boxes in which a card is typed. The tab keeps them until the server says that it has the card.
const PREVIEW_MS = 250;

function editCard({ parentElement, data, setStateValue, setTriggerValue }) {
  const form = parentElement.querySelector(".sw-editor");
  const boxes = [...form.querySelectorAll("textarea")];
  const [problem, status] = form.querySelectorAll(".sw-problem, .sw-quiet");
  const key = `card-draft-${data.name}`;
  const typed = () => boxes.map((box) => box.value);
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  if (form.draftKey !== key) {
    form.draftKey = key;
    const kept = JSON.parse(storage()?.getItem(key) ?? null);
    // A draft of a card that has changed since would undo that change.
    const usable = kept && same(kept.start, data.start) && kept.sent !== data.saved;
    fill(usable ? kept.typed : data.start);
  }
  if (form.sent && form.sent === data.saved) {
    fill(data.start);
    status.textContent = data.said;
  } else if (form.sent && form.sent === data.refused) {
    form.sent = null;
    problem.textContent = data.said;
    (boxes.slice(0, 2).find((box) => !box.value.trim()) ?? problem).focus();
  }
  form.querySelector(".sw-primary span").textContent = data.button;
  form.oninput = changed;
  form.onreset = (event) => {
    event.preventDefault();
    fill(data.start);
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    // The second click of a double click finds the boxes emptied by the first.
    if (status.textContent) return;
    clearTimeout(form.timer);
    form.sent ??= String(Math.random());
    keep();
    setTriggerValue("save", { sent: form.sent, typed: typed() });
  };

  function fill(texts) {
    boxes.forEach((box, place) => (box.value = texts[place]));
    changed();
    // Once a dialog around the boxes has taken the focus for itself.
    setTimeout(() => boxes[0].focus({ preventScroll: true }));
  }

  function changed() {
    form.sent = null;
    problem.textContent = status.textContent = "";
    keep();
    clearTimeout(form.timer);
    form.timer = setTimeout(() => form.isConnected && setStateValue("typed", typed()), PREVIEW_MS);
  }

  function keep() {
    const untouched = same(typed(), data.start);
    form.querySelector("[type=reset]").hidden = untouched;
    if (untouched) storage()?.removeItem(key);
    else storage()?.setItem(key, JSON.stringify({ start: data.start, typed: typed(), sent: form.sent }));
  }
}
