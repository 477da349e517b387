// The latest animals, in tiles that never move. A new one takes the empty tile, and the oldest is emptied in turn.
// An emptied tile keeps its link for a moment, so that a finger already on its way opens the animal that was seen.
import { fetchPage, pause, update } from "./page.js";

const LOOK_MS = 300;
const EMPTY_MS = 1300;
const REMEMBERED = 100;
const strip = document.getElementById("tiles");
const tiles = [...strip.children];
let seen = tiles.map((tile) => tile.dataset.animal).filter(Boolean);
let next = seen.length;
let emptiedAt = -Infinity;

const isReady = () => !tiles[next].firstElementChild || performance.now() - emptiedAt >= EMPTY_MS;

function empty(tile) {
  delete tile.dataset.animal;
  tile.classList.add("emptied");
  emptiedAt = performance.now();
}

function show(fresh) {
  const tile = tiles[next];
  tile.replaceChildren(...fresh.children);
  tile.dataset.animal = fresh.dataset.animal;
  tile.classList.remove("emptied");
  seen = [...seen.slice(-REMEMBERED), fresh.dataset.animal];
  next = (next + 1) % tiles.length;
  empty(tiles[next]);
}

async function look() {
  const latest = (await fetchPage(strip.dataset.source, { headers: { "X-Poll": "1" } })).getElementById("tiles");
  if (latest.dataset.lot !== strip.dataset.lot) {
    strip.dataset.lot = latest.dataset.lot;
    tiles.forEach(empty);
    seen = [];
  }
  const waiting = [];
  for (const fresh of latest.querySelectorAll("[data-animal]")) {
    const tile = tiles.find((each) => each.dataset.animal === fresh.dataset.animal);
    if (tile) update(tile.firstElementChild, fresh.firstElementChild); // its photo may have arrived
    else if (!seen.includes(fresh.dataset.animal)) waiting.push(fresh);
  }
  // When animals come faster than tiles may change, rejects are shown first and the rest are in the gallery.
  while (waiting.length && isReady()) {
    const urgent = tiles[next].firstElementChild ? waiting.findIndex((each) => "urgent" in each.dataset) : 0;
    show(...waiting.splice(Math.max(0, urgent), 1));
  }
}

for (;;) {
  await pause(LOOK_MS);
  if (!document.hidden) await look().catch(() => {}); // page.js says when the dashboard is lost
}
