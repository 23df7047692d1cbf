// Mouse, touch and keyboard. The page draws only when something changed.

const VIEWPOINTS = { overview: [35, 20], front: [0, 5], side: [90, 5], top: [0, 90] }; // azimuth, elevation in degrees
const RADIANS = Math.PI / 180;
let drawRequested = false;

function requestDraw() {
  if (!drawRequested) requestAnimationFrame(draw);
  drawRequested = true;
}

function draw() {
  drawRequested = false;
  if (player.playing) advance();
  const gliding = element("follow").checked && follow();
  drawScene(player.frame);
  element("scrub").value = player.frame;
  const frame = String(player.frame).padStart(String(lastFrame).length, "\u2007");
  element("clock").textContent = `${minutes(result.timestamps[player.frame] ?? 0)}   frame ${frame}`;
  if (player.playing || gliding) requestDraw();
}

function minutes(seconds) {
  const hundredths = Math.round(100 * Math.abs(seconds));
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${seconds < 0 ? "-" : ""}${Math.floor(hundredths / 6000)}:${rest}`;
}

/** Moves the target a step towards the shown people, and tells whether there is still some way to go. */
function follow() {
  const poses = posesAt(player.frame);
  const ways = poses.map(({ joints }) => plus(joints[0], orbit.target, -1));
  const way = ways.reduce((mean, each) => plus(mean, each, 1 / ways.length), [0, 0, 0]);
  orbit.target = plus(orbit.target, way, 0.12);
  return Math.hypot(...way) > 0.005;
}

/** Frames the people, and the camera too unless it is so far off that they would be specks. */
function setViewpoint(name) {
  const [azimuth, elevation] = VIEWPOINTS[name].map((degrees) => degrees * RADIANS);
  const toCamera = result.cameras.length ? plus(fromCamera(0, [0, 0, 0]), home.centre, -1) : [0, 0, 0];
  const range = Math.hypot(...toCamera);
  const extra = name !== "front" && range < 4 * home.radius ? Math.max(range + 0.5 - home.radius, 0) / 2 : 0;
  const target = plus(home.centre, toCamera, extra / Math.max(range, 1));
  Object.assign(orbit, { azimuth, elevation, target, distance: 2 * FOCAL * (home.radius + extra) });
}

function turn(right, down) {
  orbit.azimuth -= right;
  orbit.elevation = clamp(orbit.elevation + down, -30 * RADIANS, 90 * RADIANS);
}

function pan(x, y) {
  const { right, down } = eyeAxes();
  const metres = orbit.distance / focalPixels();
  orbit.target = plus(plus(orbit.target, right, -x * metres), down, -y * metres);
  element("follow").checked = false;
}

function zoom(factor) {
  orbit.distance = clamp(orbit.distance / factor, 0.5, Math.max(30 * home.radius, 100));
}

function step(direction, wholeSecond) {
  setPlaying(false);
  const frame = wholeSecond ? frameAt(player.seconds + direction) : player.frame;
  seek(frame === player.frame ? frame + direction : frame);
}

function show(person, shown) {
  person.shown = person.checkbox.checked = shown;
}

function on(target, type, handle, options) {
  const listener = (event) => {
    handle(event);
    requestDraw();
  };
  target.addEventListener(type, listener, options);
}

function listPerson(person) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const label = add(add(element("people"), "li"), "label");
  person.checkbox = add(label, "input", { type: "checkbox", checked: true });
  person.checkbox.style.accentColor = person.colour;
  add(label, "span", { className: "name", textContent: `Person ${person.id}` });
  const [first, last] = person.frames;
  const percent = (frames) => `${(100 * frames) / (lastFrame + 1)}%`;
  const bar = add(add(label, "span", { className: "lifetime", title: `frames ${first} to ${last}` }), "span");
  Object.assign(bar.style, { background: person.colour, marginLeft: percent(first), width: percent(last - first + 1) });
  on(person.checkbox, "change", () => show(person, person.checkbox.checked));
}

const pointers = new Map();
on(canvas, "pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
});
on(canvas, "lostpointercapture", (event) => pointers.delete(event.pointerId));
on(canvas, "contextmenu", (event) => event.preventDefault());
canvas.addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const other = [...pointers.values()].find((pointer) => pointer !== before);
  const [x, y] = [event.clientX - before.clientX, event.clientY - before.clientY];
  if (other) {
    const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) + 1;
    zoom(gap(event) / gap(before));
    pan(x / 2, y / 2);
  } else if (event.shiftKey || event.buttons > 1) pan(x, y);
  else turn(0.006 * x, 0.006 * y);
  pointers.set(event.pointerId, event);
  requestDraw();
});
const onWheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-0.0015 * event.deltaY * (event.deltaMode ? 30 : 1)));
};
on(canvas, "wheel", onWheel, { passive: false });

const KEYS = {
  " ": () => setPlaying(!player.playing),
  arrowleft: (event) => step(-1, event.shiftKey),
  arrowright: (event) => step(1, event.shiftKey),
  home: () => seek(0),
  end: () => seek(lastFrame),
  a: () => turn(0.1, 0), d: () => turn(-0.1, 0), w: () => turn(0, 0.1), s: () => turn(0, -0.1),
  "+": () => zoom(1.2), "=": () => zoom(1.2), "-": () => zoom(1 / 1.2),
  r: () => setViewpoint("overview"), f: () => setViewpoint("front"),
  e: () => setViewpoint("side"), t: () => setViewpoint("top"),
  c: () => element("follow").click(),
};
on(document, "keydown", (event) => {
  const pressesAControl = event.key === " " && event.target.matches("button, select, summary, [type=checkbox]");
  if (event.ctrlKey || event.metaKey || event.altKey || pressesAControl) return;
  const person = people.find(({ id }) => id === event.key);
  const action = person ? () => show(person, !person.shown) : KEYS[event.key.toLowerCase()];
  if (action) event.preventDefault();
  action?.(event);
});
// A control that was clicked gives the space bar back; one reached with Tab keeps it.
on(document, "click", (event) => {
  if (event.detail && !event.target.closest("select")) setTimeout(() => document.activeElement.blur());
});

on(element("play"), "click", () => setPlaying(!player.playing));
on(element("scrub"), "input", (event) => seek(Number(event.target.value)));
on(element("everyone"), "click", () => {
  const shown = !people.every((person) => person.shown);
  for (const person of people) show(person, shown);
});
for (const button of document.querySelectorAll("[data-view]")) {
  on(button, "click", () => setViewpoint(button.dataset.view));
}

people.forEach(listPerson);
element("empty").hidden = people.length > 0;
element("scrub").max = lastFrame;
if (result.video) loadVideo();
setViewpoint("overview");
new ResizeObserver(requestDraw).observe(canvas);
