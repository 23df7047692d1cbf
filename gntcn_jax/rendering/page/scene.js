// Draws one frame in perspective on a 2D canvas, which every browser has, with or without a GPU.

const canvas = element("scene");
const pen = canvas.getContext("2d", { alpha: false });
const home = whereabouts();
const orbit = { target: home.centre, azimuth: 0, elevation: 0, distance: 1 };
const [BACKDROP, SHADOW, CAMERA] = ["#16191f", "#4c5362", "#cdd2dc"];
const FOCAL = 1.4; // in lengths of the canvas's shorter side
const NEAR = 0.05;

const onFloor = ([x, y]) => [x, y, 0];

/** The eye's axes. At azimuth and elevation 0 it looks along +y, as the camera does. */
function eyeAxes() {
  const [sinA, cosA] = [Math.sin(orbit.azimuth), Math.cos(orbit.azimuth)];
  const [sinE, cosE] = [Math.sin(orbit.elevation), Math.cos(orbit.elevation)];
  return {
    right: [cosA, sinA, 0],
    down: [sinA * sinE, -cosA * sinE, -cosE],
    ahead: [-sinA * cosE, cosA * cosE, -sinE],
  };
}

const focalPixels = () => FOCAL * Math.min(canvas.clientWidth, canvas.clientHeight);

/** What takes world points to the eye's frame, and those to the canvas. */
function projection() {
  const { right, down, ahead } = eyeAxes();
  const eye = plus(orbit.target, ahead, -orbit.distance);
  const [focal, x0, y0] = [focalPixels(), canvas.clientWidth / 2, canvas.clientHeight / 2];
  return {
    focal,
    toEye(point) {
      const offset = plus(point, eye, -1);
      return [dot(offset, right), dot(offset, down), dot(offset, ahead)];
    },
    toCanvas: ([x, y, z]) => [x0 + (focal * x) / z, y0 + (focal * y) / z],
  };
}

function strokeSegments(view, segments, colour, width, dash = []) {
  pen.beginPath();
  for (const segment of segments) {
    let [far, near] = segment.map(view.toEye);
    if (far[2] < near[2]) [far, near] = [near, far];
    if (far[2] < NEAR) continue;
    if (near[2] < NEAR) near = plus(near, plus(far, near, -1), (NEAR - near[2]) / (far[2] - near[2]));
    pen.moveTo(...view.toCanvas(far));
    pen.lineTo(...view.toCanvas(near));
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: dash.length ? "butt" : "round" });
  pen.setLineDash(dash);
  pen.stroke();
  pen.setLineDash([]);
}

function drawLabel(view, text, point, colour) {
  const seen = view.toEye(point);
  if (seen[2] < NEAR) return;
  const [x, y] = view.toCanvas(seen);
  Object.assign(pen, { fillStyle: colour, font: "600 13px system-ui, sans-serif", textAlign: "center" });
  pen.fillText(text, x, y - 10);
}

function drawFloor(view) {
  const reach = Math.max(0.9 * orbit.distance, 4);
  const step = 5 ** Math.max(0, Math.ceil(Math.log(reach / 20) / Math.log(5)));
  const count = Math.ceil(reach / step);
  const [x0, y0] = orbit.target.map((value) => step * Math.round(value / step));
  const segments = [];
  for (let i = -count; i <= count; i++) {
    const [along, half] = [i * step, count * step];
    segments.push([[x0 + along, y0 - half, 0], [x0 + along, y0 + half, 0]]);
    segments.push([[x0 - half, y0 + along, 0], [x0 + half, y0 + along, 0]]);
  }
  strokeSegments(view, segments, "#313743", 1);
  element("grid").textContent = `grid ${step} m`;
}

function drawCamera(view, frame) {
  const size = clamp(0.04 * orbit.distance, 0.3, 3);
  const position = fromCamera(frame, [0, 0, 0]);
  const outline = result.cameraOutline.map((edge) => edge.map((end) => fromCamera(frame, end.map((v) => size * v))));
  if (view.toEye(position)[2] < 4 * size) return; // this near, it would cover the people
  strokeSegments(view, [[position, onFloor(position)]], SHADOW, 1);
  strokeSegments(view, outline, CAMERA, 1.5);
  drawLabel(view, "camera", plus(position, [0, 0, 0.5 * size]), CAMERA);
}

const strokeWidth = (view, { joints }) => clamp((0.03 * view.focal) / Math.max(view.toEye(joints[0])[2], NEAR), 1.5, 9);

function drawShadow(view, pose) {
  const bones = [...result.bones, ...result.outlines].map((bone) => bone.map((joint) => onFloor(pose.joints[joint])));
  strokeSegments(view, bones, SHADOW, 0.7 * strokeWidth(view, pose));
  strokeSegments(view, [[pose.joints[0], onFloor(pose.joints[0])]], SHADOW, 1);
}

/** A bone is drawn as sure as the joint at which it ends. */
function drawPerson(view, pose, frame) {
  const { person, joints, seen } = pose;
  const width = strokeWidth(view, pose);
  const bones = (sure) => result.bones.filter(([, b]) => seen(b) === sure).map(([a, b]) => [joints[a], joints[b]]);
  strokeSegments(view, bones(0), person.colour, 0.55 * width, [1.4 * width, 0.7 * width]);
  strokeSegments(view, bones(1), person.colour, width);
  strokeSegments(view, result.outlines.map(([a, b]) => [joints[a], joints[b]]), person.colour, 0.4 * width);
  pen.lineWidth = Math.max(0.3 * width, 1);
  joints.slice(0, JOINTS).map(view.toEye).forEach((point, joint) => {
    if (point[2] < NEAR) return;
    pen.beginPath();
    pen.arc(...view.toCanvas(point), 0.8 * width, 0, 2 * Math.PI);
    pen.fillStyle = seen(joint) ? person.colour : BACKDROP;
    pen.fill();
    pen.stroke();
  });
  const top = Math.max(...joints.map((joint) => joint[2]));
  const distance = Math.hypot(...plus(joints[0], fromCamera(frame, [0, 0, 0]), -1));
  drawLabel(view, `${person.id}: ${distance.toFixed(1)} m`, [joints[0][0], joints[0][1], top + 0.05], person.colour);
}

function drawScene(frame) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = BACKDROP;
  pen.fillRect(0, 0, canvas.clientWidth + 1, canvas.clientHeight + 1);

  const view = projection();
  const poses = posesAt(frame).sort((a, b) => view.toEye(b.joints[0])[2] - view.toEye(a.joints[0])[2]);
  drawFloor(view);
  for (const pose of poses) drawShadow(view, pose);
  if (result.cameras.length) drawCamera(view, frame);
  for (const pose of poses) drawPerson(view, pose, frame);
}
