// Labels by one key or tap, without reloading the page.
import { fetchPage, pause, update } from "./page.js";

const BOUNCE_MS = 120;
let busy = false;

// Presses are dropped until the next photo is on screen, so none labels an animal unseen.
document.addEventListener("submit", async (event) => {
  if (!event.target.closest("#review")) return;
  event.preventDefault();
  if (busy) return;
  busy = document.getElementById("review").ariaBusy = true;
  const body = new URLSearchParams(new FormData(event.target));
  body.set("label", event.submitter.value);
  try {
    const page = await fetchPage(event.target.action, { method: "POST", body });
    for (const id of ["messages", "review"]) update(document.getElementById(id), page.getElementById(id));
    document.getElementById("review").ariaBusy = true;
    await Promise.allSettled([document.querySelector("[data-current]")?.decode(), pause(BOUNCE_MS)]);
  } catch {
    const note = Object.assign(document.createElement("p"), { className: "note bad", textContent: "That label was not saved. Try again." });
    document.getElementById("messages").replaceChildren(note);
  }
  busy = document.getElementById("review").ariaBusy = false;
});

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key === "Backspace" ? "u" : event.key.toLowerCase();
  [...document.querySelectorAll("[data-key]")].find((button) => button.dataset.key === key)?.click();
});
