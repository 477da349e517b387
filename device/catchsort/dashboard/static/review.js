// Labels by one key or tap, without reloading the page.
import { fetchPage, pause, update } from "./page.js";

const DOUBLE_TAP_MS = 600;
const GLANCE_MS = 250;
const TRIES = 3;
const review = document.getElementById("review");
let busy = false;

// The dashboard takes a repeated label once, so a lost answer is simply asked for again.
async function send(url, body) {
  for (let tried = 1; ; tried++) {
    try {
      return await fetchPage(url, { method: "POST", body });
    } catch (error) {
      if (tried === TRIES) throw error;
      await pause(GLANCE_MS);
    }
  }
}

function showUnanswered() {
  const textContent = "No answer from the dashboard, so that may not have been saved. It is safe to press again.";
  document.getElementById("messages").replaceChildren(Object.assign(document.createElement("p"), { className: "note bad", textContent }));
}

// Presses are dropped until the next photo has been on screen for a moment, so none labels an animal unseen.
review.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (busy) return;
  busy = review.ariaBusy = true;
  const doubleTap = pause(DOUBLE_TAP_MS);
  try {
    const page = await send(event.target.action, new URLSearchParams(new FormData(event.target, event.submitter)));
    page.getElementById("review").ariaBusy = true;
    for (const id of ["messages", "review"]) update(document.getElementById(id), page.getElementById(id));
    await Promise.allSettled([review.querySelector("[data-current]")?.decode()]);
    await Promise.all([doubleTap, pause(GLANCE_MS)]);
  } catch {
    showUnanswered();
  }
  busy = review.ariaBusy = false;
});

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key === "Backspace" ? "u" : event.key.toLowerCase();
  [...document.querySelectorAll("[data-key]")].find((button) => button.dataset.key === key)?.click();
});
