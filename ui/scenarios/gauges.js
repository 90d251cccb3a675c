// A button for each chart. They are made once, so that the one in focus stays in focus.
function drawGauges({ data, parentElement, setTriggerValue }) {
  const row = parentElement.querySelector(".sw-gauges");
  if (row.turn !== data.turn) {
    row.turn = data.turn;
    const button = ([value, textContent]) =>
      Object.assign(document.createElement("button"), { className: "sw-button", value, textContent });
    row.replaceChildren(...data.charts.map(button));
  }
  for (const button of row.children) button.classList.toggle("sw-opened", data.opened.includes(button.value));
  row.onclick = ({ target }) => target.value && setTriggerValue("open", target.value);
}
