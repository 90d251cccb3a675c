// Puts a card on the page, and hears its keys and clicks. Its markup is made on the server.
const LINGER_MS = 600;
const POLL_MS = 500;
const DOUBLE_PRESS_MS = 400;
const LINE_MS = 10_000;

// `data.review` is the server's notes on an answer that was given first, if one was.
function askCard({ parentElement: host, setTriggerValue, data }) {
  // Streamlit may call this again without cleaning up first.
  host.listeners?.abort();
  const listeners = (host.listeners = new AbortController());
  const { signal } = listeners;
  document.addEventListener("click", click, { signal });
  document.addEventListener("keydown", press, { signal });
  document.addEventListener("keydown", pressInBox, { signal, capture: true });
  document.addEventListener("input", typed, { signal });
  host.passed ??= new Set(); // Turns left with no rerun, of which Streamlit may still speak.
  host.line = data.line;
  if (!host.passed.has(data.face.turn)) show(data.face);
  review(host.querySelector(".sw-card"));
  return () => listeners.abort(); // Not those of a later call.

  function show({ turn, html, place, lesson }) {
    if (host.querySelector(".sw-card")?.dataset.turn !== turn) {
      host.innerHTML = `<p class="sw-text sw-quiet sw-place"></p>${html}<div class="sw-taught">${lesson}</div>`;
      const card = host.querySelector(".sw-card");
      restoreDraft(card);
      if (restoreTicks(card) || card.matches(".sw-revealed")) turnOver(card);
    }
    const above = host.querySelector(".sw-place");
    if (above.textContent !== place) above.textContent = place;
  }

  function review(card) {
    if (data.review?.turn !== card.dataset.turn) return;
    showNotes(card, data.review);
    if (data.review.waiting && data.review.waiting !== card.waiting) tellLater(card, POLL_MS);
    card.waiting = data.review.waiting;
  }

  // Null if that fails, in whatever way.
  function call(message) {
    const request = { method: "POST", body: JSON.stringify(message), signal: AbortSignal.timeout(LINE_MS) };
    return fetch(host.line, request).then((reply) => reply.json()).catch(() => null);
  }

  // Not once the card is rated: this rerun must not take the place of the rating's.
  function tellLater(card, wait, more = {}) {
    const tell = () =>
      card.isConnected && !card.rated && setTriggerValue("aside", { ...answerOf(card), ...more });
    setTimeout(tell, wait);
  }

  function turnOver(card) {
    card.classList.add("sw-revealed");
    keepTicks(card); // Even with none, so that a reload in a round does not open the box again.
    if (closeBox(card)) tellLater(card, 0);
    if (host.querySelector(".sw-has-picture")) setTimeout(addPicture, LINGER_MS, card);
  }

  async function addPicture(card) {
    const picture = card.isConnected && !card.rated && (await call({ type: "Lingering" }));
    if (!picture || !card.isConnected || card.rated) return;
    if (!document.getElementById("sw-picture-style")) {
      const style = { id: "sw-picture-style", textContent: picture.style };
      document.head.append(Object.assign(document.createElement("style"), style));
    }
    showPicture({ data: picture.film, parentElement: host.querySelector(".sw-taught") });
  }

  // The server takes a turn's rating once, so a rerun may be sent the same move after the line was.
  async function rate(card, rating) {
    if (card.sending) return;
    card.rated = true;
    storage()?.removeItem(draftKey(card));
    storage()?.removeItem(`ticks-${card.dataset.turn}`);
    const move = { ...answerOf(card), type: "Move", rating, ticked: ticksOf(card) };
    card.sending = data.endless && !document.querySelector(".st-key-deeper [open]");
    const next = card.sending && (await call(move));
    card.sending = false;
    if (!card.isConnected) return;
    if (next) {
      host.passed.add(move.turn);
      show(next.face);
    }
    if (!next || next.rerun) setTriggerValue("move", move);
  }

  function click({ target }) {
    const control = target.closest(".sw-card :is(button, input)");
    if (!control) return;
    const card = control.closest(".sw-card");
    if (control.matches(".sw-reveal")) turnOver(card);
    else if (control.matches(".sw-type")) openBox(card);
    else if (control.matches(".sw-copy")) copyText(control, data.review.copy);
    else if (control.matches(".sw-ask")) tellLater(card, 0, { opinion: true });
    else if (control.matches("input")) keepTicks(card);
    else if (control.matches(".sw-move")) rate(card, Number(control.value));
  }
}

// Only what is on show answers to its key, so a double press cannot rate the next card.
// A key that belongs to the control in focus never gets here: see keys.js.
function press(event) {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const entered = document.querySelector(".sw-card")?.entered ?? -Infinity;
  if (event.key === "Enter" && event.timeStamp - entered < DOUBLE_PRESS_MS) return;
  // By its place as well as its name: on some layouts a digit needs Shift.
  const names = [event.key, event.key.toUpperCase(), event.code.replace("Digit", "")];
  const control = [...document.querySelectorAll(".sw-card [aria-keyshortcuts]")].find(
    (each) => each.getClientRects().length && names.includes(each.getAttribute("aria-keyshortcuts")),
  );
  if (!control) return;
  event.preventDefault();
  control.click();
}

function pressInBox(event) {
  if (!event.target.matches(".sw-card textarea") || event.isComposing) return;
  const card = event.target.closest(".sw-card");
  if (event.key === "Escape") event.target.blur();
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation();
  // The box takes the focus as the card appears, perhaps under a second Enter for the one before.
  if (event.repeat || (!event.target.value && event.timeStamp - card.opened < DOUBLE_PRESS_MS)) return;
  card.entered = event.timeStamp;
  card.querySelector(".sw-reveal").click();
}

function typed({ target }) {
  if (target.matches(".sw-card textarea")) keepDraft(target.closest(".sw-card"));
}

const ticksOf = (card) => [...card.querySelectorAll("input:checked")].map((box) => Number(box.value));

// The tab keeps ticks that were not sent, through a reload or a visit to another page.
function keepTicks(card) {
  storage()?.setItem(`ticks-${card.dataset.turn}`, JSON.stringify(ticksOf(card)));
}

function restoreTicks(card) {
  const ticked = JSON.parse(storage()?.getItem(`ticks-${card.dataset.turn}`) ?? null);
  for (const box of card.querySelectorAll("input")) box.checked = ticked?.includes(Number(box.value));
  return Boolean(ticked);
}
