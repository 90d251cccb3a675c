// Records from the microphone, has the server transcribe it, and types the words into a box.
// The audio lives only in this script's memory, until it has been sent.
const WITHHELD = {
  insecure: "This browser withholds the microphone from a page on plain HTTP. Type your answer, " +
    "or use your keyboard's dictation.",
  NotAllowedError: "The browser has blocked the microphone. Allow it from the address bar, or type.",
  NotFoundError: "No microphone was found.",
};

function listenForSpeech({ parentElement, setTriggerValue, data }) {
  parentElement.listeners?.abort();
  const { signal } = (parentElement.listeners = new AbortController());
  document.addEventListener("click", click, { signal });
  window.addEventListener("keydown", press, { signal, capture: true });
  document.body.classList.add("sw-can-hear");
  if (window.swTake && data.heard?.id === window.swTake.id) deliver(window.swTake, data.heard);
  return () => {
    parentElement.listeners.abort();
    document.body.classList.remove("sw-can-hear");
  };

  function click({ target }) {
    const button = target.closest(".sw-record");
    if (!button) return;
    if (!window.swTake) record(button, data, setTriggerValue);
    else if (button.matches(".sw-recording")) stop(window.swTake);
    else finish(window.swTake, "Cancelled.");
  }
}

// While a take is under way it has Space and Enter, which would otherwise turn the card over.
function press(event) {
  const take = window.swTake;
  const button = document.querySelector(".sw-record");
  if (event.altKey && event.code === "KeyS" && button?.getClientRects().length) button.click();
  else if (take && event.key === "Escape") finish(take, "Cancelled.");
  else if (take && [" ", "Enter", "s"].includes(event.key)) event.repeat || stop(take);
  else return;
  event.preventDefault();
  event.stopPropagation();
}

function tell(take, message) {
  take.button.nextElementSibling.textContent = message;
}

function holdCard(take, held) {
  take.button.closest(".sw-card")?.querySelector(".sw-reveal").toggleAttribute("disabled", held);
}

async function record(button, { rate, most }, send) {
  const take = { id: String(Math.random()), button, label: button.firstChild.textContent };
  if (!navigator.mediaDevices) return tell(take, WITHHELD.insecure);
  window.swTake = take;
  // The question can go, as when a round's time runs out. The microphone must go with it.
  take.timer = setInterval(() => (button.isConnected ? tick(take, most) : finish(take, "")), 200);
  tell(take, "Waiting for the microphone…");
  try {
    take.stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    if (window.swTake !== take) return release(take);
    const chunks = [];
    take.recorder = new MediaRecorder(take.stream);
    take.recorder.ondataavailable = (event) => chunks.push(event.data);
    take.recorder.onstop = () => submit(take, new Blob(chunks), rate, most, send);
    take.recorder.start();
  } catch (error) {
    return finish(take, WITHHELD[error.name] ?? "The microphone could not be started.");
  }
  take.began = performance.now();
  holdCard(take, true);
  button.classList.add("sw-recording");
  tell(take, "Listening. Space stops, and Esc cancels.");
  tick(take, most);
  send("start", take.id);
}

function tick(take, most) {
  if (take.recorder?.state !== "recording") return;
  const seconds = (performance.now() - take.began) / 1000;
  take.button.firstChild.textContent = `Stop · ${Math.floor(seconds)} s`;
  if (seconds >= most) stop(take);
}

function stop(take) {
  if (take.recorder?.state === "recording") take.recorder.stop();
}

function release(take) {
  take.stream?.getTracks().forEach((track) => track.stop());
  take.button.classList.remove("sw-recording");
  take.button.firstChild.textContent = take.label;
}

async function submit(take, blob, rate, most, send) {
  if (window.swTake !== take) return;
  release(take);
  take.button.firstChild.textContent = "Cancel";
  tell(take, "Transcribing on this machine…");
  try {
    const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await blob.arrayBuffer());
    const samples = sound.getChannelData(0).subarray(0, most * rate);
    const pcm = Int16Array.from(samples, (value) => Math.max(-1, Math.min(1, value)) * 32767);
    take.seconds = pcm.length / rate;
    const encoded = await inBase64(pcm);
    if (window.swTake === take) send("recording", { id: take.id, pcm: encoded });
  } catch {
    finish(take, "Nothing was recorded. Try again.");
  }
}

function inBase64(pcm) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = reject;
    reader.readAsDataURL(new Blob([pcm]));
  });
}

function finish(take, message) {
  if (window.swTake !== take) return;
  window.swTake = null;
  clearInterval(take.timer);
  stop(take);
  release(take);
  holdCard(take, false);
  tell(take, message);
}

// A card's answer can be given in several takes. A number replaces the one before.
function deliver(take, { words, failure }) {
  finish(take, failure ?? "Correct anything that was misheard, then press Enter.");
  if (!words || !take.button.isConnected) return;
  const card = take.button.closest(".sw-card");
  card?.querySelector(".sw-type").click();
  const box = document.querySelector(take.button.dataset.box);
  const before = card && box.value.trim() ? `${box.value.trim()} ` : "";
  const spoken = Number(box.dataset.spoken) || 0;
  box.dataset.spoken = before ? spoken && spoken + take.seconds : take.seconds;
  box.focus();
  box.select();
  document.execCommand("insertText", false, before + words);
}
