// Called on each rerun. The markup comes from markup.py, which escapes all text.
function showPicture({ data, parentElement }) {
  let root = parentElement.querySelector(".sw-picture");
  if (root?.film === data.id) return; // The controls stay where the learner left them.
  root?.remove();
  root = parentElement.appendChild(document.createElement("figure"));
  root.className = "sw-picture";
  root.film = data.id;
  root.innerHTML = data.shell;
  for (const control of root.querySelectorAll(".control")) {
    const name = `sw-control-${Math.random()}`; // Two pictures on a page must not share a group.
    for (const radio of control.querySelectorAll("[type=radio]")) radio.name = name;
  }
  root.addEventListener("input", () => showFrame(root, data));
  root.querySelector(".controls").addEventListener("keydown", passOn);
  showFrame(root, data);
}

// Streamlit's shortcuts ignore a key that comes from any input, even one with no use for it.
function passOn(event) {
  if (event.key !== "Enter" && !/^\w$/.test(event.key)) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  event.stopPropagation();
  document.body.dispatchEvent(new KeyboardEvent("keydown", event));
}

function showFrame(root, { labels, locked, frames, pieces }) {
  let frame = 0;
  root.querySelectorAll(".control").forEach((control, n) => {
    const input = control.querySelector("[type=range], :checked");
    const place = Number(input.value);
    frame = frame * labels[n].length + place;
    if (input.type === "range") {
      control.querySelector("b").textContent = labels[n][place];
      input.setAttribute("aria-valuetext", labels[n][place]);
    }
  });
  const [key, caption, figures, ...panels] = frames[locked ? 0 : frame].map((n) => pieces[n]);
  const parts = { ".key": key, figcaption: caption, dl: figures, ".panels": panels.join("") };
  for (const [selector, html] of Object.entries(parts)) {
    const fresh = document.createElement("template");
    fresh.innerHTML = html;
    morph(root.querySelector(selector), fresh.content);
  }
}

// Elements are changed in place, so that a bar slides to its new length and the eye can follow it.
function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, n) => {
    const own = old.childNodes[n];
    if (!own) old.append(node);
    else if (own.isEqualNode(node)) return;
    else if (own.nodeName !== node.nodeName || !node.attributes) own.replaceWith(node);
    else {
      for (const name of own.getAttributeNames()) if (!node.hasAttribute(name)) own.removeAttribute(name);
      for (const { name, value } of node.attributes) own.setAttribute(name, value);
      morph(own, node);
    }
  });
}
