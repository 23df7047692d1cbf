// The poses that packing.py put into the page. Metres; z is up.

const element = (id) => document.getElementById(id);
const ARRAYS = {
  float64: Float64Array, float32: Float32Array, uint32: Uint32Array, uint16: Uint16Array, uint8: Uint8Array,
  int16: Int16Array, int8: Int8Array,
};
const result = JSON.parse(element("result").textContent, (_, value) => {
  if (value?.base64 === undefined) return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[value.type](bytes.buffer);
});
element("result").remove();

const [JOINTS, POINTS] = [result.bones.length + 1, result.sides.length]; // the joints come first, then any landmarks
const lastFrame = Math.max(result.timestamps.length - 1, 0);
const clamp = THREE.MathUtils.clamp;
const vector = (x, y, z) => new THREE.Vector3(x, y, z);

/** A person's colour, paler on their left and deeper on their right. `side` runs from -1 to 1. */
function tint(rgb, side) {
  return rgb.map((channel) => Math.round(side > 0 ? channel + 0.62 * side * (255 - channel) : channel * (1 + 0.36 * side)));
}

const people = result.people.map((person) => ({ ...person, css: (side = 0) => `rgb(${tint(person.colour, side)})` }));
const pelvisOf = (row) => vector().fromArray(result.pelvis, 3 * row);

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

function rowOf(person, frame) {
  for (let row = result.firstRows[frame]; row < result.firstRows[frame + 1]; row++) {
    if (people[result.person[row]] === person) return row;
  }
}

/** The people of one frame who are ticked. */
function posesAt(frame) {
  const poses = [];
  for (let row = result.firstRows[frame]; row < result.firstRows[frame + 1]; row++) {
    const [person, pelvis] = [people[result.person[row]], pelvisOf(row)];
    if (!person.checkbox.checked) continue;
    const point = (_, index) => vector().fromArray(result.offsets, 3 * (POINTS * row + index)).divideScalar(1000).add(pelvis);
    const flag = (bit) => (result.flags[row] >> bit) & 1;
    const planted = result.contactPoints.filter((_, index) => flag(JOINTS + index));
    poses.push({ person, points: Array.from({ length: POINTS }, point), seen: flag, planted });
  }
  return poses;
}

/** From one frame's camera (x right, y down, z forward) to the world. */
const cameraAt = (frame) => new THREE.Matrix4().set(...result.cameras.subarray(12 * frame, 12 * frame + 12), 0, 0, 0, 1);

/** The middle and the radius of the space in which people spend nearly all their time. */
function whereabouts() {
  const rows = result.person.length;
  if (!rows) return { centre: vector(0, 2, 1), radius: 3 };
  const count = Math.min(rows, 4000);
  const sorted = [0, 1, 2].map((axis) => {
    return Float32Array.from({ length: count }, (_, i) => result.pelvis[3 * Math.floor((i * rows) / count) + axis]).sort();
  });
  const [low, high] = [0.02, 0.98].map((share) => vector(...sorted.map((values) => values[Math.floor(share * count)])));
  return { centre: low.clone().lerp(high, 0.5), radius: low.distanceTo(high) / 2 + 1.2 };
}
