// The editor. Each change goes to the browser's storage at once, and to the server after a pause.
// Of two copies of a draft, the one that was edited later wins.
const PAUSE_MS = 3000;
const GIVE_UP_MS = 150_000;

// A browser that blocks cookies throws on any use of its storage.
function recall(store, name) {
  try {
    return JSON.parse(window[store].getItem(name));
  } catch {
    return null;
  }
}

function keep(store, name, value) {
  try {
    if (value) window[store].setItem(name, JSON.stringify(value));
    else window[store].removeItem(name);
  } catch {}
}

// It counts up, and lasts through a reload. Returns a function that stops it.
function clock(button, name, signal) {
  let { since, stopped } = recall("sessionStorage", name) ?? {};
  const draw = () => {
    const seconds = Math.floor(((stopped ?? Date.now()) - since) / 1000);
    const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    const text = !since ? "Start a clock" : stopped ? `Took ${time} · Restart` : `${time} · Stop`;
    if (button.textContent !== text) button.textContent = text;
  };
  const set = (...times) => {
    [since, stopped] = times;
    keep("sessionStorage", name, { since, stopped });
    draw();
  };
  const stop = () => since && !stopped && set(since, Date.now());
  button.onclick = () => (since && !stopped ? stop() : set(Date.now()));
  const ticking = setInterval(draw, 250);
  signal.addEventListener("abort", () => clearInterval(ticking));
  draw();
  return stop;
}

function mount(root) {
  const cm = window.swCodeMirror;
  const find = (selector) => root.querySelector(selector);
  const { name } = root.latest.data;
  const life = new AbortController();
  const { signal } = life;
  const stopClock = clock(find(".sw-timer"), `clock-${name}`, signal);

  const unsent = recall("localStorage", name);
  const first = unsent?.edited > root.latest.data.edited ? unsent : root.latest.data;
  let { edited } = first;
  let sent = root.latest.data.edited;
  let running, pause, patience, replacing;

  const draft = () => ({ code: view.state.doc.toString(), edited });
  const tooLong = () => view.state.doc.length > root.latest.data.most;

  function draw() {
    const saved = edited <= root.latest.data.edited;
    find(".sw-run span").textContent = running ? "Checking…" : "Check";
    find(".sw-run").ariaDisabled = String(Boolean(running));
    find(".sw-saved").textContent = tooLong() ? "Too long to save" : edited && saved ? "Saved" : "";
  }

  function send(event, more) {
    clearTimeout(pause);
    sent = edited;
    root.latest.setTriggerValue(event, { ...draft(), ...more });
  }

  const save = () => edited > sent && !tooLong() && send("save");

  function run() {
    if (!running) {
      send("run", { run: (running = String(Math.random())) });
      patience = setTimeout(finish, GIVE_UP_MS);
      draw();
    }
    return true;
  }

  function finish() {
    clearTimeout(patience);
    running = null;
    draw();
  }

  function changed() {
    if (replacing) return;
    edited = Math.max(Date.now(), edited + 1);
    keep("localStorage", name, draft());
    clearTimeout(pause);
    pause = setTimeout(save, PAUSE_MS);
    draw();
  }

  const replace = (insert) =>
    view.dispatch({
      changes: { from: 0, to: view.state.doc.length, insert },
      annotations: cm.isolateHistory.of("full"),
    });

  const view = new cm.EditorView({
    parent: find(".sw-code"),
    doc: first.code,
    extensions: [
      cm.keymap.of([
        { key: "Mod-Enter", run }, { key: "Ctrl-Enter", run }, cm.indentWithTab,
        ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap,
      ]),
      cm.pythonLanguage, cm.syntaxHighlighting(cm.classHighlighter), cm.indentUnit.of("    "),
      cm.indentOnInput(), cm.bracketMatching(), cm.closeBrackets(), cm.history(), cm.lineNumbers(),
      cm.highlightSpecialChars(), cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({
        "aria-label": "Your code", "aria-describedby": "sw-editor-keys",
      }),
      cm.EditorView.updateListener.of((update) => update.docChanged && changed()),
    ],
  });

  find(".sw-run kbd").textContent = /Mac/.test(navigator.platform) ? "⌘ Enter" : "Ctrl+Enter";
  find(".sw-run").onclick = run;
  find(".sw-reset").onclick = () => {
    replace(root.latest.data.blank);
    view.focus();
  };
  root.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.defaultPrevented) run();
  });
  root.addEventListener("focusout", ({ relatedTarget }) => root.contains(relatedTarget) || save());
  document.addEventListener("visibilitychange", save, { signal });
  pause = setTimeout(save);

  function update() {
    const { data } = root.latest;
    if (data.edited > edited) {
      replacing = true;
      replace(data.code);
      replacing = false;
      sent = edited = data.edited;
    }
    if (data.edited >= edited) keep("localStorage", name, null);
    if (running && data.answered === running) {
      finish();
      // The results are drawn just after this.
      setTimeout(() => {
        const results = document.querySelector(".sw-results");
        if (results?.matches(".sw-right")) stopClock();
        results?.querySelector("strong").scrollIntoView({ block: "nearest" });
      }, 200);
    }
    draw();
  }

  function destroy() {
    life.abort();
    [pause, patience].forEach(clearTimeout);
    view.destroy();
  }

  return { update, destroy };
}

// Streamlit calls this again whenever the data changes, and the library may come before or after.
function editCode(component) {
  const root = component.parentElement.querySelector(".sw-editor");
  root.latest = component;
  const start = () => root.isConnected && (root.editor ??= mount(root)).update();
  if (window.swCodeMirror) start();
  else addEventListener("sw-codemirror", start, { once: true });
  return () => setTimeout(() => root.isConnected || root.editor?.destroy());
}
