// Runs before the page is drawn, so that a night watch is never flashed with white.
(() => {
  const root = document.documentElement;
  const night = matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? (night ? "night" : "day");
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    root.dataset.theme = root.dataset.theme === "night" ? "day" : "night";
    localStorage.setItem("theme", root.dataset.theme);
    dispatchEvent(new Event("theme"));
  });
})();
