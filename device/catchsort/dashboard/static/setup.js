// Marks the belt area and a known length on the camera's picture. All positions are full-frame pixels.
import { pause } from "./page.js";

const REFRESH_MS = 700;
const TAP_PX = 14;
const SHORTEST_PX = 16;
const $ = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const picture = $("picture");

let shot = null; // the latest snapshot
let edits = {}; // changes to its set-up that are not yet saved
let tool = "region";
let held = false;
let ruler = null; // the two ends of the known length
let anchor = null; // where a drag began, or the first of two taps
let press = null;

const setup = () => ({ ...shot.setup, ...edits });
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const rectangle = ([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`;
const dot = ({ x, y }) => `M${x} ${y}h0.01`;

async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json", "X-Token": document.body.dataset.token };
  const answer = await fetch(`${$("setup").dataset.station}/${path}`, { method: "POST", headers, body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ error: "The dashboard does not answer." }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function say(id, text, tone = "warn") {
  Object.assign($(id), { hidden: !text, className: `note ${tone}` }).querySelector("span").textContent = text;
}

function draw() {
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
  for (const part of all("[data-for]")) part.hidden = part.dataset.for !== tool;
  $("hold").ariaPressed = held;
  if (!shot) return;
  const { region, direction, mm_per_px: scale } = setup();
  const frame = [0, 0, shot.width, shot.height];
  const [x, y, w, h] = region ?? frame;
  const paths = {
    outside: rectangle(frame) + rectangle([x, y, w, h]),
    region: rectangle([x, y, w, h]),
    centre: !direction ? "" : ["up", "down"].includes(direction) ? `M${x} ${y + h / 2}h${w}` : `M${x + w / 2} ${y}v${h}`,
    boxes: shot.boxes.map(rectangle).join(""),
    ruler: ruler ? `M${ruler[0].x} ${ruler[0].y}L${ruler[1].x} ${ruler[1].y}` : "",
    corner: [anchor, ...(ruler ?? [])].filter(Boolean).map(dot).join(""),
  };
  for (const [id, path] of Object.entries({ ...paths, "ruler-edge": paths.ruler })) $(id).setAttribute("d", path);
  for (const button of all("[data-direction]")) button.ariaPressed = button.dataset.direction === direction;
  $("seen").textContent = `Animals found, in yellow boxes: ${shot.boxes.length}`;
  $("scale").textContent = scale ? `The picture is ${Math.round(scale * shot.width)} mm wide.` : "No known length yet, so animals are not measured.";
  $("save").disabled = !Object.keys(edits).length && !ruler;
}

function edit(changes) {
  Object.assign(edits, changes);
  say("saved", "Not saved yet.");
  draw();
}

function place(event) {
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  const within = (value, most) => Math.min(Math.max(value, 0), most);
  return { x: within(at.x, shot.width), y: within(at.y, shot.height) };
}

function mark(from, to) {
  if (tool === "length") {
    if (distance(from, to) >= SHORTEST_PX) ruler = [from, to];
    return measure();
  }
  const [left, right, top, bottom] = ["x", "y"].flatMap((axis) => [from[axis], to[axis]].map(Math.round).sort((a, b) => a - b));
  if (Math.min(right - left, bottom - top) >= SHORTEST_PX) edit({ region: [left, top, right - left, bottom - top] });
}

function measure() {
  const mm = $("mm").valueAsNumber;
  delete edits.mm_per_px;
  edit(ruler && mm > 0 ? { mm_per_px: mm / distance(...ruler) } : {});
}

picture.addEventListener("pointerdown", (event) => {
  if (!shot || !event.isPrimary) return;
  picture.setPointerCapture(event.pointerId);
  press = { x: event.clientX, y: event.clientY, at: place(event), dragged: false };
});

picture.addEventListener("pointermove", (event) => {
  if (!press || !event.isPrimary) return;
  press.dragged ||= distance(press, { x: event.clientX, y: event.clientY }) > TAP_PX;
  if (!press.dragged) return;
  anchor = null;
  mark(press.at, place(event));
});

picture.addEventListener("pointerup", (event) => {
  if (!press || !event.isPrimary) return;
  if (!press.dragged && anchor) mark(anchor, press.at);
  anchor = press.dragged || anchor ? null : press.at;
  press = null;
  draw();
});

picture.addEventListener("pointercancel", () => (press = null));
$("mm").addEventListener("input", measure);
$("whole").addEventListener("click", () => edit({ region: null }));

$("setup").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.tool) [tool, anchor] = [button.dataset.tool, null];
  if (button?.dataset.direction) edit({ direction: button.dataset.direction });
  if (button?.id === "hold") held = !held;
  draw();
});

$("belt").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (Boolean(ruler) !== $("mm").valueAsNumber > 0) {
    tool = "length";
    say("saved", ruler ? "Type the length of what you marked." : "Mark that length on the picture.");
    return draw();
  }
  try {
    const saved = setup();
    await post("setup", saved);
    [shot, edits, ruler, $("mm").value] = [{ ...shot, setup: saved, saved: performance.now() }, {}, null, ""];
    say("saved", "Saved. The station uses it now.", "good");
  } catch (error) {
    say("saved", error.message, "bad");
  }
  draw();
});

function gateButton(lane) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: `Open ${lane}` });
  button.addEventListener("click", async () => {
    button.disabled = true;
    await post(`gate?${new URLSearchParams({ lane })}`).then(
      () => say("fired", `The station opened ${lane}.`, "good"),
      (error) => say("fired", error.message, "bad"),
    );
    button.disabled = false;
  });
  return button;
}

async function look() {
  const asked = performance.now();
  const fresh = await post("snapshot");
  if (held && shot || shot?.saved > asked) return;
  if (!shot) $("gates").replaceChildren(...(fresh.gate_lanes.length ? fresh.gate_lanes.map(gateButton) : ["This station's settings have no gate."]));
  shot = fresh;
  picture.setAttribute("viewBox", `0 0 ${shot.width} ${shot.height}`);
  picture.querySelector("image").setAttribute("href", `data:image/jpeg;base64,${shot.jpeg}`);
}

for (draw(); ; await pause(REFRESH_MS)) {
  if (document.hidden || (held && shot)) continue;
  const fault = await look().then(() => "", (error) => error.message);
  say("camera-fault", fault);
  picture.classList.toggle("stale", Boolean(fault));
  draw();
}
