// The poses that viewer.py packed into the page. Metres; z is up.

const element = (id) => document.getElementById(id);
const result = JSON.parse(element("result").textContent);
element("result").remove();

const ARRAY_TYPES = {
  timestamps: Float64Array, cameras: Float32Array, firstRows: Uint32Array, person: Uint32Array, seen: Uint32Array,
  pelvis: Float32Array, offsets: Int16Array,
};
for (const [name, Type] of Object.entries(ARRAY_TYPES)) {
  const text = atob(result[name]);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  result[name] = new Type(bytes.buffer);
}

const [JOINTS, POINTS] = [result.bones.length + 1, result.points]; // the joints come first, and then any landmarks
const lastFrame = Math.max(result.timestamps.length - 1, 0);
const people = result.people.map((person) => ({ ...person, colour: `rgb(${person.colour})`, shown: true }));

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]];
const pelvisOf = (row) => result.pelvis.subarray(3 * row, 3 * row + 3);

/** Seconds since the first frame, which is also the overlay's clock. */
const secondsAt = (frame) => result.timestamps[frame] - result.timestamps[0] || 0;

/** When a frame gives way to the next. The last lasts as long as the one before it. */
function endOf(frame) {
  if (frame < lastFrame) return secondsAt(frame + 1);
  return frame ? 2 * secondsAt(frame) - secondsAt(frame - 1) : 1;
}

/** The frame that is on show at a time. */
function frameAt(seconds) {
  let [low, high] = [0, lastFrame];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (secondsAt(middle) <= seconds + 1e-4) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The people of one frame who are switched on. */
function posesAt(frame) {
  const poses = [];
  for (let row = result.firstRows[frame]; row < result.firstRows[frame + 1]; row++) {
    const person = people[result.person[row]];
    if (!person.shown) continue;
    const offset = (joint) => result.offsets.subarray(3 * (POINTS * row + joint), 3 * (POINTS * row + joint + 1));
    const joints = Array.from({ length: POINTS }, (_, joint) => plus(pelvisOf(row), offset(joint), 0.001));
    poses.push({ person, joints, seen: (joint) => (result.seen[row] >> joint) & 1 });
  }
  return poses;
}

/** A point of one frame's camera, in the world. */
function fromCamera(frame, point) {
  const row = (i) => result.cameras.subarray(12 * frame + 4 * i, 12 * frame + 4 * i + 4);
  return [0, 1, 2].map((i) => dot(row(i), point) + row(i)[3]);
}

/** The middle and the radius of the space in which people spend nearly all their time. */
function whereabouts() {
  const rows = result.person.length;
  if (!rows) return { centre: [0, 2, 1], radius: 3 };
  const count = Math.min(rows, 4000);
  const [low, high] = [[], []];
  for (const axis of [0, 1, 2]) {
    const values = Float32Array.from({ length: count }, (_, i) => pelvisOf(Math.floor((i * rows) / count))[axis]);
    values.sort();
    low.push(values[Math.floor(0.02 * count)]);
    high.push(values[Math.floor(0.98 * count)]);
  }
  const extent = plus(high, low, -1);
  return { centre: plus(low, extent, 0.5), radius: Math.hypot(...extent) / 2 + 1.3 };
}
