// Streamlit's shortcuts and the flash card both listen on the document. A key that the control in
// focus has a use for is stopped just short of that, so no shortcut can take it.
{
  const TAKES_TEXT = "input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]";
  const KEEPS_ITS_KEYS = 'form, [data-testid="stForm"], [role=dialog], [role=listbox], [role=menu]';
  const BUTTON = ".stButton, .stFormSubmitButton, .sw-card button, .sw-listing button, .sw-gauges button, .sw-record";
  const PRESSED_BY = {
    " ": "button, summary, input, [role=button], [role=tab]",
    Enter: 'button, summary, [role=button], [role=tab], a:not([aria-current="page"])',
  };

  const uses = (control, key) =>
    control.matches(TAKES_TEXT) ||
    control.closest(KEEPS_ITS_KEYS) ||
    (key in PRESSED_BY && control.matches(PRESSED_BY[key]));

  const hasShortcuts = () => document.querySelector(".sw-card, button kbd");

  // Once a choice is made, its control lets go of the keyboard, and the shortcuts work again.
  const letGo = (control) =>
    setTimeout(() => {
      if (!control.closest(KEEPS_ITS_KEYS) && !control.matches("[aria-haspopup]:not(input)")) {
        control.blur();
      }
    });

  window.swKeys?.abort();
  const { signal } = (window.swKeys = new AbortController());

  document.body.addEventListener("keydown", (event) => {
    const typed = event.key === "Enter" || event.key?.length === 1;
    const plain = typed && !(event.ctrlKey || event.metaKey || event.altKey);
    if (plain && uses(event.composedPath()[0], event.key)) event.stopPropagation();
  }, { signal });

  document.addEventListener("keydown", ({ key, target, isComposing }) => {
    const entered = key === "Enter" && !isComposing && target.matches("input");
    if (entered && target.matches(TAKES_TEXT) && hasShortcuts()) letGo(target);
  }, { signal, capture: true });

  document.addEventListener("pointerup", ({ target }) => {
    const chose = target.closest("[role=option]") && hasShortcuts();
    const pressed = target.closest("button, summary, label");
    // The wait lets a list close, and hand the focus back to its box.
    setTimeout(() => {
      const control = document.activeElement;
      const typing = control.matches(TAKES_TEXT);
      if (typing ? chose : pressed?.contains(control)) letGo(control);
    }, 50);
  }, { signal, capture: true });

  // By the second click of a double click, the next question's buttons may be under the pointer.
  for (const type of ["mousedown", "click"]) {
    document.addEventListener(type, (event) => {
      if (event.detail > 1 && event.target.closest(BUTTON)) {
        event.preventDefault();
        event.stopPropagation();
      }
    }, { signal, capture: true });
  }
}
