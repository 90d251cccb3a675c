// The listing of a planted bug. `data` has its turn, and its markup, which the server escaped.
function drawListing({ parentElement, data, setTriggerValue }) {
  const form = parentElement.querySelector("form");
  if (form.dataset.turn !== data.turn) form.querySelector("fieldset").innerHTML = data.lines;
  form.dataset.turn = data.turn;
  form.onsubmit = (event) => {
    event.preventDefault();
    setTriggerValue("blame", { turn: data.turn, line: Number(form.elements.line.value) });
  };
}
