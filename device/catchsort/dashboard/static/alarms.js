// Keeps alarms in the tab's title, also while another tab is in front, and acknowledges them without leaving the page.
import { fetchPage, update } from "./page.js";

const HIDDEN_EVERY_MS = 5000;
const banner = document.getElementById("alerts");
const title = document.title;

function showInTitle() {
  const count = Number(banner.dataset.alarms);
  document.title = count ? `(${count}) Alarm · ${title}` : title;
}

async function refresh(url, options) {
  const page = await fetchPage(url, { ...options, headers: { "X-Poll": "1" } });
  update(banner, page.getElementById(banner.id));
  showInTitle();
}

banner.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  // The answer goes back to the referrer, which is thus the banner alone. A failure leaves the alarm in view.
  refresh(event.target.action, { method: "POST", body, referrer: banner.dataset.source }).catch(() => {});
});
document.addEventListener("refreshed", showInTitle);
setInterval(() => document.hidden && refresh(banner.dataset.source).catch(() => {}), HIDDEN_EVERY_MS);
showInTitle();
