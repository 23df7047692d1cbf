// Mouse, touch and keyboard. The page draws only when something changed, and reads what is ticked from the page.

let drawRequested = false;

function requestDraw() {
  if (!drawRequested) requestAnimationFrame(draw);
  drawRequested = true;
}

function draw() {
  drawRequested = false;
  if (player.playing) advance();
  drawScene(player.frame);
  drawAngles(player.frame);
  element("scrub").value = player.frame;
  const number = String(result.frames[player.frame] ?? 0).padStart(String(result.frames.at(-1)).length, "\u2007");
  element("clock").textContent = `${minutes(result.timestamps[player.frame] ?? 0)}   frame ${number}`;
  if (player.playing) requestDraw();
}

function minutes(seconds) {
  const hundredths = Math.round(100 * Math.abs(seconds));
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${seconds < 0 ? "-" : ""}${Math.floor(hundredths / 6000)}:${rest}`;
}

function step(direction, wholeSecond) {
  setPlaying(false);
  const frame = wholeSecond ? frameAt(player.seconds + direction) : player.frame;
  seek(frame === player.frame ? frame + direction : frame);
}

function on(target, type, handle = () => {}) {
  target.addEventListener(type, (event) => {
    handle(event);
    requestDraw();
  });
}

function listPerson(person) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const item = add(element("people"), "li");
  person.checkbox = add(item, "input", { type: "checkbox", checked: true, autocomplete: "off", ariaLabel: `Show person ${person.id}` });
  person.checkbox.style.accentColor = person.css();
  person.button = add(item, "button", { textContent: `Person ${person.id}`, title: "Select, frame and follow" });
  const [first, last] = person.frames;
  const percent = (frames) => `${(100 * frames) / (lastFrame + 1)}%`;
  const title = `frames ${result.frames[first]} to ${result.frames[last]}`;
  const bar = add(add(item, "span", { className: "lifetime", title }), "span");
  Object.assign(bar.style, { background: person.css(), marginLeft: percent(first), width: percent(last - first + 1) });
  on(person.button, "click", () => select(view.selected === person ? null : person));
}

/** Playback waits while something is being dragged along the time. */
function holdWhilePressed(target) {
  on(target, "pointerdown", () => {
    const [wasPlaying, held] = [player.playing, new AbortController()];
    setPlaying(false);
    const release = () => {
      held.abort();
      setPlaying(wasPlaying);
      requestDraw();
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { signal: held.signal });
  });
}

const KEYS = {
  " ": () => setPlaying(!player.playing),
  arrowleft: (event) => step(-1, event.shiftKey),
  arrowright: (event) => step(1, event.shiftKey),
  home: () => seek(0),
  end: () => seek(lastFrame),
  a: () => orbit.rotateLeft(0.1), d: () => orbit.rotateLeft(-0.1), w: () => orbit.rotateUp(0.1), s: () => orbit.rotateUp(-0.1),
  "+": () => orbit.dollyIn(1 / 1.2), "=": () => orbit.dollyIn(1 / 1.2), "-": () => orbit.dollyOut(1 / 1.2),
  r: () => setViewpoint("overview"), f: () => setViewpoint("front"), e: () => setViewpoint("side"),
  t: () => setViewpoint("top"), v: () => setViewpoint("camera"),
  c: () => element("follow").click(), b: () => element("bodies").click(), escape: () => select(null),
};
on(document, "keydown", (event) => {
  const inList = event.target.matches("select") && event.key !== " ";
  const pressesAControl = event.key === " " && event.target.matches("button, summary, [type=checkbox]");
  if (event.ctrlKey || event.metaKey || event.altKey || inList || pressesAControl) return;
  const person = people.find(({ id }) => id === event.key);
  const action = person ? () => person.checkbox.click() : KEYS[event.key.toLowerCase()];
  if (action) event.preventDefault();
  action?.(event);
});
// A control that was clicked gives the keys back; one reached with Tab keeps them.
on(document, "click", (event) => {
  if (event.detail && !event.target.closest("select")) setTimeout(() => document.activeElement.blur());
});
let byPointer = false;
for (const type of ["pointerdown", "keydown"]) on(document, type, () => (byPointer = type === "pointerdown"));
on(document, "change", (event) => byPointer && event.target.matches("select") && event.target.blur());

let pressed;
on(canvas, "pointerdown", (event) => (pressed = event.isPrimary && event));
on(canvas, "pointerup", (event) => {
  const still = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 6;
  const person = still && personAt(event.offsetX, event.offsetY);
  if (person) select(person);
});
for (const type of ["pointerdown", "pointermove"]) {
  element("curve").addEventListener(type, ({ buttons, offsetX, target }) => {
    if (!buttons) return;
    seek(frameAt(THREE.MathUtils.lerp(curve.first, curve.last, offsetX / target.clientWidth)));
    requestDraw();
  });
}

on(element("play"), "click", () => setPlaying(!player.playing));
on(element("back"), "click", () => step(-1));
on(element("forward"), "click", () => step(1));
on(element("scrub"), "input", (event) => seek(Number(event.target.value)));
on(element("follow"), "change", ({ target }) => target.checked && select(view.selected ?? people[result.main] ?? null));
on(element("everyone"), "click", () => {
  const shown = !people.every(({ checkbox }) => checkbox.checked);
  for (const { checkbox } of people) checkbox.checked = shown;
});
for (const button of document.querySelectorAll("[data-view]")) on(button, "click", () => setViewpoint(button.dataset.view));
for (const [target, type] of [[orbit, "change"], [video, "seeked"], [window, "pageshow"]]) on(target, type);
[element("scrub"), element("curve")].forEach(holdWhilePressed);

people.forEach(listPerson);
listAngles();
element("empty").hidden = people.length > 0;
element("bodies").parentElement.hidden = !renderer;
element("scrub").max = lastFrame;
if (result.video) loadVideo();
placeEye(0);
setViewpoint("overview");
new ResizeObserver(requestDraw).observe(canvas);
