// Called with each new drawing. The markup comes from our own template, which escapes all text.
function drawDiagram({ data, parentElement, setStateValue }) {
  let root = parentElement.querySelector(".diagram");
  if (root) {
    repaint(root, data.html);
  } else {
    root = parentElement.appendChild(document.createElement("div"));
    root.className = "diagram";
    root.innerHTML = data.html;
    root.drawn = markupOfParts(root);
    listen(root);
    keepDraft(root, `shapes-${data.round}`);
    begin(root);
  }
  root.send = (moves) => setStateValue("moves", moves);
  root.querySelector(".problem").textContent = data.problem;
}

// The cursor starts in the first blank, unless it is busy with a setting or there are no keys.
function begin(root) {
  const unsent = [...root.querySelectorAll("[type=text]")].find((box) => box.value);
  const first = unsent ?? root.querySelector("input");
  const again = document.activeElement.closest(".st-key-shapes-again");
  if ((again || document.activeElement === document.body) && matchMedia("(hover)").matches) {
    first?.focus({ preventScroll: !unsent });
    unsent?.setSelectionRange(unsent.value.length, unsent.value.length);
  }
  // A new round may be asked for from the foot of the page.
  if (root.getBoundingClientRect().top < 0) first?.closest(".node").scrollIntoView({ block: "nearest" });
}

// The tab keeps text and ticks that were not sent, through a reload or a visit to another page.
function keepDraft(root, name) {
  const draft = JSON.parse(storage()?.getItem(name) ?? "{}");
  const slot = (box) => box.closest("[data-part]").dataset.part;
  const field = (box) => (box.type === "checkbox" ? "checked" : "value");
  for (const box of root.querySelectorAll("input")) {
    if (slot(box) in draft) box[field(box)] = draft[slot(box)];
  }
  root.addEventListener("input", ({ target }) => {
    draft[slot(target)] = target[field(target)];
    storage()?.setItem(name, JSON.stringify(draft));
  });
}

function markupOfParts(tree) {
  return new Map([...tree.querySelectorAll("[data-part]")].map((p) => [p.dataset.part, p.outerHTML]));
}

// Only the boxes that changed are replaced, so that typing in the next one is not disturbed.
function repaint(root, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  const before = root.drawn;
  root.drawn = markupOfParts(fresh.content);
  let answered = null;
  for (const part of fresh.content.querySelectorAll("[data-part]")) {
    const name = part.dataset.part;
    if (before.get(name) === root.drawn.get(name)) continue;
    const old = root.querySelector(`[data-part="${name}"]`);
    if (old.matches("form")) answered = part;
    old.replaceWith(part);
  }
  if (answered) follow(root, answered);
  const lesson = root.querySelector(".lesson");
  if (lesson?.textContent && !before.get("lesson").includes(lesson.innerHTML)) {
    lesson.scrollIntoView({ block: "nearest" });
  }
}

// The view follows the cursor after a right answer. After any other it stays, to be read.
function follow(root, part) {
  const cursor = root.getRootNode().activeElement;
  root.querySelector(".spoken").textContent = part.innerText;
  if (part.dataset.verdict === "unreadable" && !cursor?.value) {
    const box = part.querySelector("input");
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  } else if (part.dataset.verdict === "right" && cursor) {
    cursor.closest(".node")?.scrollIntoView({ block: "nearest" });
  } else {
    part.scrollIntoView({ block: "nearest" });
  }
}

function listen(root) {
  const moves = {};
  let since = performance.now();

  function send(name, text) {
    moves[name] = { text, seconds: (performance.now() - since) / 1000 };
    since = performance.now();
    root.send({ ...moves });
  }

  function answer(form, text) {
    if (!text.trim()) return;
    const forms = [...root.querySelectorAll("form")];
    const place = forms.indexOf(form);
    const others = [...forms.slice(place + 1), ...forms.slice(0, place)];
    const waiting = (other) => other.dataset.verdict || !(other.dataset.part in moves);
    others.find(waiting)?.querySelector("input").focus({ preventScroll: true });
    send(form.dataset.part, text);
  }

  function check() {
    send("ticked", [...root.querySelectorAll("input:checked")].map((box) => box.value).join(" "));
  }

  root.addEventListener("submit", (event) => {
    event.preventDefault();
    answer(event.target, event.target.querySelector("input").value);
  });
  root.addEventListener("click", ({ target }) => {
    if (target.dataset.send) answer(target.form, target.dataset.send);
    if (target.matches(".check")) check();
  });
  root.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("[type=checkbox]")) check();
  });
}
