// The Live tab shows one station in full, and any other number as cards. This follows when that changes.
const station = (page) => page.getElementById("tiles")?.dataset.source;

document.addEventListener("refreshed", ({ detail }) => station(detail) !== station(document) && location.reload());
