// Keeps the live parts of a page current, and says so when it cannot. The server renders all HTML.
import { drawCharts } from "./charts.js";

const PATIENCE_MS = 5000;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
let freshAt = new Date();

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function fetchPage(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (new URL(response.url).pathname === "/login") location.assign(response.url);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showLocalTimes(page);
  return page;
}

// Morphing keeps the elements that stay, so a slow press in a glove still lands on its button.
export function update(part, fresh) {
  const beforeNodeMorphed = (node, next) => node.tagName !== "CANVAS" && !node.isEqualNode(next);
  Idiomorph.morph(part, fresh, { callbacks: { beforeNodeMorphed } });
}

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

function showLost(lost) {
  document.body.classList.toggle("lost", lost);
  document.getElementById("lost").hidden = !lost;
  document.getElementById("lost-at").textContent = freshAt.toLocaleTimeString();
}

async function refresh() {
  const page = await fetchPage(document.body.dataset.poll, { headers: { "X-Poll": "1" } });
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) update(part, fresh);
  }
  drawCharts();
  freshAt = new Date();
}

async function keepFresh() {
  for (let took = 0; ; ) {
    await pause(Math.max(took / 4, document.body.dataset.every - took));
    if (document.hidden) continue;
    const began = performance.now();
    await refresh().then(() => showLost(false), () => showLost(true));
    took = performance.now() - began;
  }
}

addEventListener("click", (event) => event.target.closest("[data-print]") && print());
addEventListener("visibilitychange", () => !document.hidden && Date.now() - freshAt > PATIENCE_MS && showLost(true));
// A second press while a station is being asked must not ask it twice.
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (document.body.ariaBusy) event.preventDefault();
  document.body.ariaBusy = "true";
  setTimeout(() => (document.body.ariaBusy = null), PATIENCE_MS);
});
addEventListener("pageshow", () => (document.body.ariaBusy = null));

showLocalTimes(document);
drawCharts();
keepFresh();
