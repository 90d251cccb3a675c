// Shows the server the launch key, which the link with the key left in this site's storage.
function sendKey({ data, setStateValue }) {
  let key = "";
  try {
    key = localStorage.getItem(data) ?? "";
  } catch {} // Storage is blocked, so there is none.
  setStateValue("key", key);
}
