// The Set-up page: shows the camera's picture, saves what is marked on it, and tests the gate.
import { ask, dashboardTime, pause } from "./page.js";
import { distance, drawMarks, watchMarking } from "./setup-picture.js";

const REFRESH_MS = 700;
const ANSWER_MS = 20000;
const DOUBLE_TAP_MS = 700;
const SHORTEST_PX = 16;
const $ = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);

let shot = null; // the latest snapshot
let savedAt = 0;
let edits = {}; // changes to its set-up that are not yet saved
let tool = "region";
let held = false;
let ruler = null; // the two ends of the known length
let corner = null; // the first of two taps
let gate = null; // its sections, once the station has named them
let section = 0;
let saving = false;

const chosen = () => ({ ...shot.setup, ...(shot.learns_direction && { direction: null }), ...edits });

async function post(path, body = {}, unanswered = "The dashboard does not answer.") {
  const headers = { "Content-Type": "application/json", "X-Token": document.body.dataset.token, "X-Tapped": dashboardTime() };
  const options = { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(ANSWER_MS) };
  const answer = await ask(`${$("setup").dataset.station}/${path}`, options)
    .then((response) => response.json())
    .catch(() => ({ error: unanswered }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

const command = (path, body) => post(path, body, "No answer from the dashboard. This may have happened: look before you try again.");

function say(id, text, tone = "warn") {
  Object.assign($(id), { hidden: !text, className: `note ${tone}` }).querySelector("span").textContent = text && text[0].toUpperCase() + text.slice(1);
}

function draw() {
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
  for (const button of all("[data-section]")) button.ariaPressed = Number(button.dataset.section) === section;
  for (const part of all("[data-for]")) part.hidden = part.dataset.for !== tool;
  $("hold").ariaPressed = held;
  $("clear").disabled = !ruler && !corner && !$("mm").value;
  $("save").disabled = saving || (!Object.keys(edits).length && !ruler);
  const sections = gate?.filter((each) => each.from_mm !== null) ?? [];
  const { from_mm: from, to_mm: to } = sections[section] ?? {};
  $("span").textContent = to ? `Section ${section + 1} spans ${from} to ${to} mm across the belt.` : "";
  if (!shot) return;
  const setup = chosen();
  const learnt = shot.learns_direction ? shot.setup.direction : null;
  drawMarks(shot, { ...setup, direction: setup.direction ?? learnt }, { ruler, corner, sections, section });
  if (to && !setup.mm_per_px) $("span").textContent += " Mark a known length to see it on the picture.";
  for (const button of all("[data-direction]")) button.ariaPressed = button.dataset.direction === (setup.direction ?? "");
  $("learnt").textContent = setup.direction ? "" : learnt ? `It has learnt that they move ${learnt}.` : "It learns from the first animals.";
  $("seen").textContent = `Animals found, in yellow boxes: ${shot.boxes.length}`;
  $("scale").textContent = setup.mm_per_px ? `The picture is ${Math.round(setup.mm_per_px * shot.width)} mm wide.` : "No known length yet, so animals are not measured.";
}

function edit(changes) {
  Object.assign(edits, changes);
  say("saved", Object.keys(edits).length || ruler ? "Not saved yet." : "");
  draw();
}

function measure() {
  const mm = $("mm").valueAsNumber;
  delete edits.mm_per_px;
  edit(ruler && mm > 0 ? { mm_per_px: mm / distance(...ruler) } : {});
}

function clearRuler() {
  [ruler, corner, $("mm").value] = [null, null, ""];
  measure();
}

function mark(from, to) {
  corner = null;
  if (tool === "length") {
    if (distance(from, to) >= SHORTEST_PX) ruler = [from, to];
    return measure();
  }
  const [left, right, top, bottom] = ["x", "y"].flatMap((axis) => [from[axis], to[axis]].map(Math.round).sort((a, b) => a - b));
  if (Math.min(right - left, bottom - top) >= SHORTEST_PX) edit({ region: [left, top, right - left, bottom - top] });
}

function tap(at) {
  if (corner && distance(corner, at) >= SHORTEST_PX) mark(corner, at);
  else corner = at;
  draw();
}

// Only what was edited is saved, so that a colleague's newer values stay.
async function save(event) {
  event.preventDefault();
  if (Boolean(ruler) !== $("mm").valueAsNumber > 0) {
    tool = "length";
    say("saved", ruler ? "Type the length of what you marked." : "Mark that length on the picture.");
    return draw();
  }
  const setup = chosen();
  saving = true;
  say("saved", "Saving…", "info");
  draw();
  try {
    await command("setup", { setup, only: Object.keys(edits), picture: [shot.width, shot.height] });
    [shot, savedAt, edits] = [{ ...shot, setup, learns_direction: !setup.direction }, performance.now(), {}];
    clearRuler();
    say("saved", "Saved. The station uses it now.", "good");
  } catch (error) {
    say("saved", error.message, "bad");
  }
  saving = false;
  draw();
}

async function testGate(lane) {
  const where = gate.length > 1 ? ` in section ${section + 1}` : "";
  $("gates").disabled = true;
  say("fired", `Opening ${lane}${where}…`, "info");
  await command("gate", { lane, section }).then(
    () => say("fired", `The station opened ${lane}${where}. If nothing moved, check the wiring.`, "good"),
    (error) => say("fired", error.message, "bad"),
  );
  await pause(DOUBLE_TAP_MS);
  $("gates").disabled = false;
}

function button(text, name, value) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.dataset[name] = value;
  return made;
}

function showGate(sections) {
  gate = sections;
  $("sections").replaceChildren(...gate.map((_, index) => button(index + 1, "section", index)));
  $("pick").hidden = gate.length < 2;
  $("lanes").replaceChildren(...(gate[0]?.lanes.map((lane) => button(`Open ${lane}`, "lane", lane)) ?? ["This station's settings have no gate."]));
}

// A held picture still learns of changes to the set-up.
async function look() {
  if (!gate) await post("gate/sections").then(({ sections }) => sections && showGate(sections));
  const asked = performance.now();
  const fresh = await post("snapshot");
  if (!gate) showGate(fresh.gate_lanes.length ? [{ from_mm: null, lanes: fresh.gate_lanes }] : []); // a station of version 0.1
  if (savedAt > asked) return;
  if (shot && (shot.width !== fresh.width || shot.height !== fresh.height)) {
    [edits, held] = [{}, false];
    clearRuler();
  }
  shot = held && shot ? { ...fresh, jpeg: shot.jpeg, boxes: shot.boxes } : fresh;
  say("setup-fault", shot.fault && `${shot.fault.replace(" under Set-up", "")}.`);
}

watchMarking({ tap, drag: mark });
$("mm").addEventListener("input", measure);
$("belt").addEventListener("submit", save);
$("setup").addEventListener("click", ({ target }) => {
  const { id, dataset } = target.closest("button") ?? {};
  if (!dataset) return;
  if (dataset.tool) [tool, corner] = [dataset.tool, null];
  if (dataset.section) section = Number(dataset.section);
  if (dataset.lane) testGate(dataset.lane);
  if ("direction" in dataset) edit({ direction: dataset.direction || null });
  if (id === "whole") edit({ region: null });
  if (id === "clear") clearRuler();
  if (id === "hold") held = !held;
  draw();
});

for (draw(); ; await pause(REFRESH_MS)) {
  if (document.hidden) continue;
  const fault = await look().then(() => "", (error) => error.message);
  say("camera-fault", fault);
  $("picture").classList.toggle("stale", Boolean(fault));
  if (fault && !shot) $("seen").textContent = "No picture.";
  draw();
}
