// The camera's picture on the Set-up page, and the marks on it. All positions are full-frame pixels.
const TAP_PX = 14;
const $ = (id) => document.getElementById(id);
const picture = $("picture");
let shown = null;

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const within = (value, most) => Math.min(Math.max(value, 0), most);
const rectangle = ([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`;
const dot = ({ x, y }) => `M${x} ${y}h0.01`;

// The strip of the region whose animals reach one section of the gate.
function strip({ from_mm: from, to_mm: to }, [x, y, w, h], scale, upright) {
  const [near, far] = [from, to].map((mm) => within(mm / scale, upright ? w : h));
  return upright ? [x + near, y, far - near, h] : [x, y + near, w, far - near];
}

function numbered([x, y, w, h], index, upright) {
  const size = Math.min(shown.width / 22, 0.8 * Math.min(w, h));
  const text = document.createElementNS(picture.namespaceURI, "text");
  const place = upright ? { x: x + w / 2, y: y + size } : { x: x + size, y: y + h / 2 };
  for (const [name, value] of Object.entries({ ...place, "font-size": size })) text.setAttribute(name, value);
  text.textContent = index + 1;
  return text;
}

export function drawMarks(shot, { region, direction, mm_per_px: scale }, { ruler, corner, sections, section }) {
  if (shot.jpeg !== shown?.jpeg) picture.querySelector("image").setAttribute("href", `data:image/jpeg;base64,${shot.jpeg}`);
  shown = shot;
  const frame = [0, 0, shot.width, shot.height];
  const area = region ?? frame;
  const [x, y, w, h] = area;
  const upright = ["up", "down"].includes(direction);
  const strips = scale && direction ? sections.map((each) => strip(each, area, scale, upright)) : [];
  const line = ruler ? `M${ruler[0].x} ${ruler[0].y}L${ruler[1].x} ${ruler[1].y}` : "";
  const paths = {
    outside: rectangle(frame) + rectangle(area),
    region: rectangle(area),
    centre: !direction ? "" : upright ? `M${x} ${y + h / 2}h${w}` : `M${x + w / 2} ${y}v${h}`,
    strips: strips.map(rectangle).join(""),
    strip: strips[section] ? rectangle(strips[section]) : "",
    boxes: shot.boxes.map(rectangle).join(""),
    ruler: line,
    "ruler-edge": line,
    corner: [corner, ...(ruler ?? [])].filter(Boolean).map(dot).join(""),
  };
  picture.setAttribute("viewBox", frame.join(" "));
  for (const [id, path] of Object.entries(paths)) $(id).setAttribute("d", path);
  $("numbers").replaceChildren(...strips.map((each, index) => numbered(each, index, upright)));
}

// A finger marks by two taps, since its swipe must scroll the page. A mouse may also drag.
export function watchMarking({ tap, drag }) {
  let press = null;
  const place = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    return { x: within(at.x, shown.width), y: within(at.y, shown.height) };
  };
  picture.addEventListener("pointerdown", (event) => {
    press = shown && event.isPrimary ? { x: event.clientX, y: event.clientY, at: place(event), moved: false } : null;
    if (press) picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", (event) => {
    if (!press) return;
    press.moved ||= distance(press, { x: event.clientX, y: event.clientY }) > TAP_PX;
    if (press.moved && event.pointerType === "mouse") drag(press.at, place(event));
  });
  picture.addEventListener("pointerup", () => {
    if (press && !press.moved) tap(press.at);
    press = null;
  });
  picture.addEventListener("pointercancel", () => (press = null));
}
