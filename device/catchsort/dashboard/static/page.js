// Keeps the live parts of a page current, and says so when it cannot. The server renders all HTML.
import { drawCharts } from "./charts.js";

const PATIENCE_MS = 5000;
const LONGEST_COMMAND_MS = 20000;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
let freshAt = new Date();

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// How far the dashboard's clock is ahead of this page's. A slow answer makes that look less than it is.
const arrived = performance.getEntriesByType("navigation")[0]?.responseStart ?? 0;
let leads = [document.body.dataset.clock - arrived / 1000];

// The dashboard's time, for the stamp that lets a command expire from the moment of its tap.
export const dashboardTime = () => performance.now() / 1000 + Math.max(...leads.filter(Number.isFinite));

export async function ask(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  leads = [...leads.slice(-4), parseFloat(response.headers.get("X-Clock")) - performance.now() / 1000];
  if (response.status === 401 || new URL(response.url).pathname === "/login") {
    location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  return response;
}

export async function fetchPage(url, options) {
  const response = await ask(url, options);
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
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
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
// A second press must not send a form twice. The style sheet keeps it off the next page's buttons.
addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (document.body.ariaBusy || (question && !confirm(question))) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  document.body.ariaBusy = "true";
  setTimeout(() => (document.body.ariaBusy = null), LONGEST_COMMAND_MS);
});
addEventListener("formdata", ({ target, formData }) => {
  if (target.method === "post" && Number.isFinite(dashboardTime())) formData.set("tapped", dashboardTime());
}, { capture: true });
addEventListener("pageshow", () => (document.body.ariaBusy = null));

showLocalTimes(document);
drawCharts();
keepFresh();
