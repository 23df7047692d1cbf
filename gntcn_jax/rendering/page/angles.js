// One joint angle of one person, as a number and as a curve with the playhead.

const plot = element("curve").getContext("2d", { alpha: false });
const ANGLE_WORDS = { flex: "flexion", add: "adduction", rot: "rotation", "knee angle": "knee flexion", "ankle angle": "ankle dorsiflexion" };
const CURVE_S = 12; // a longer track scrolls
const curve = { first: 0, last: 0 };

function listAngles() {
  for (const name of new Set(result.angleNames.map((each) => each.replace(/_[lr]$/, "")))) {
    const text = name.replaceAll("_", " ").replace(/\b(flex|add|rot|knee angle|ankle angle)$/, (word) => ANGLE_WORDS[word]);
    element("angle").add(new Option(text.replace("arm", "shoulder"), name, false, name === "knee_angle"));
  }
}

/** Of the selected person, or else of the main one. */
function drawAngles(frame) {
  const person = view.selected ?? people[result.main];
  element("angles").hidden = !person;
  if (!person) return;
  const [name, count] = [element("angle").value, result.angleNames.length];
  const series = [[`${name}_l`, 1, "left "], [`${name}_r`, -1, "right "], [name, 0, ""]]
    .map(([full, side, word]) => ({ column: result.angleNames.indexOf(full), side, word }))
    .filter(({ column }) => column >= 0);
  const degrees = (row, { column }) => result.angles[count * row + column] / 10;
  const now = rowOf(person, frame);
  const numbers = now === undefined ? ["not in view"] : series.map((each) => `${each.word}${Math.round(degrees(now, each))}\u00b0`);
  element("degrees").textContent = `Person ${person.id}: ${numbers.join(", ")}`;

  const [from, to] = person.frames.map(secondsAt);
  const start = clamp(secondsAt(frame) - CURVE_S / 2, from, Math.max(to - CURVE_S, from));
  Object.assign(curve, { first: start, last: Math.max(Math.min(start + CURVE_S, to), start + 1e-3) });
  const frames = Array.from({ length: frameAt(curve.last) - frameAt(start) + 1 }, (_, index) => frameAt(start) + index);
  const rows = frames.map((each) => rowOf(person, each));
  const values = series.flatMap((each) => rows.map((row) => degrees(row, each))).sort((a, b) => a - b);
  const [low, high] = [10 * Math.floor(values[0] / 10), 10 * Math.floor(values.at(-1) / 10) + 10];

  clear(plot, BACKDROP);
  const { clientWidth: width, clientHeight: height } = plot.canvas;
  const x = (each) => (width * (secondsAt(each) - curve.first)) / (curve.last - curve.first);
  const y = (value) => 4 + ((height - 8) * (high - value)) / (high - low);
  for (const each of series) {
    plot.beginPath();
    frames.forEach((at, index) => plot.lineTo(x(at), y(degrees(rows[index], each))));
    Object.assign(plot, { strokeStyle: person.css(each.side), lineWidth: 1.5 }).stroke();
  }
  Object.assign(plot, { fillStyle: CAMERA, font: "11px system-ui" });
  plot.fillRect(x(frame) - 0.75, 0, 1.5, height);
  plot.fillText(`${high}\u00b0`, 4, 12);
  plot.fillText(`${low}\u00b0`, 4, height - 4);
}
