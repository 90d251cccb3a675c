(markup, icon) => {
  let bar = document.querySelector(".sw-bar");
  if (!bar) {
    bar = Object.assign(document.createElement("header"), { className: "sw-bar" });
    document.body.prepend(bar);
    document.querySelector("link[rel~=icon]").href = icon;
    const open = () => bar.querySelector("details[open]");
    document.addEventListener("click", ({ target }) => {
      if (!target.closest(".sw-bar summary")) open()?.toggleAttribute("open");
      if (target.matches(".sw-skip")) document.querySelector("h1")?.closest("[tabindex]").focus();
    });
    bar.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget && !open()?.contains(relatedTarget)) open()?.toggleAttribute("open");
    });
    document.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape" || !open()) return;
      open().querySelector("summary").focus();
      open().toggleAttribute("open");
    });
  }
  bar.innerHTML = markup;
}
