// Draws one frame. All but the bodies is strokes on a 2D canvas, which every browser has, with or without a GPU.

const pen = canvas.getContext("2d", { alpha: false });
const [BACKDROP, GRID, SHADOW, CAMERA, PLANTED] = ["#20252e", "#3a4250", "#12151b", "#cdd2dc", "#7dffb0"];
const onFloor = (point) => point.clone().setZ(0);
const between = (points, pairs) => pairs.map((pair) => pair.map((index) => points[index]));

function strokeSegments(segments, colour, width, dash = []) {
  pen.beginPath();
  for (const segment of segments) {
    const [near, far] = segment.toSorted((a, b) => depthOf(a) - depthOf(b));
    const [from, to] = [near, far].map(depthOf);
    if (to <= NEAR) continue;
    pen.moveTo(...toCanvas(far));
    pen.lineTo(...toCanvas(from < NEAR ? near.clone().lerp(far, (NEAR - from) / (to - from)) : near));
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: dash.length ? "butt" : "round" });
  pen.setLineDash(dash);
  pen.stroke();
  pen.setLineDash([]);
}

function drawLabel(text, point, colour) {
  if (depthOf(point) < NEAR) return;
  const [x, y] = toCanvas(point);
  Object.assign(pen, { fillStyle: colour, strokeStyle: SHADOW, lineWidth: 3, font: "600 13px system-ui", textAlign: "center" });
  pen.strokeText(text, x, y - 8);
  pen.fillText(text, x, y - 8);
}

function drawFloor() {
  const reach = Math.max(0.9 * orbit.getDistance(), 6);
  const step = 5 ** Math.max(0, Math.ceil(Math.log(reach / 20) / Math.log(5)));
  const [count, middle] = [Math.ceil(reach / step), onFloor(orbit.target).divideScalar(step).round()];
  const at = (x, y) => vector(x, y, 0).add(middle).multiplyScalar(step);
  const segments = [];
  for (let i = -count; i <= count; i++) segments.push([at(i, -count), at(i, count)], [at(-count, i), at(count, i)]);
  strokeSegments(segments, GRID, 1);
  element("grid").textContent = `grid ${step} m`;
}

function drawCamera(frame) {
  const [size, camera] = [clamp(0.04 * orbit.getDistance(), 0.3, 3), cameraAt(frame)];
  const position = vector().applyMatrix4(camera);
  if (depthOf(position) < 0.7 * orbit.getDistance()) return; // this near, it would cover the people
  const outline = result.cameraOutline.map((edge) => edge.map((end) => vector(...end).multiplyScalar(size).applyMatrix4(camera)));
  strokeSegments([[position, onFloor(position)]], GRID, 1);
  strokeSegments(outline, CAMERA, 1.5);
  drawLabel("camera", position.add(vector(0, 0, 0.5 * size)), CAMERA);
}

function drawGround({ points, planted }) {
  const scale = pixelsPerMetre(points[0]);
  if (view.eye === free) strokeSegments(between(points.map(onFloor), [...result.bones, ...result.outlines]), SHADOW, clamp(0.07 * scale, 1.5, 30));
  for (const point of planted.map((index) => points[index])) {
    const ring = Array.from({ length: 13 }, (_, i) => vector(Math.cos(i * Math.PI / 6), Math.sin(i * Math.PI / 6), -0.15));
    ring.forEach((each) => each.multiplyScalar(0.09).add(point));
    strokeSegments(ring.slice(1).map((end, i) => [ring[i], end]), PLANTED, clamp(0.012 * scale, 1, 3));
  }
}

/** A bone is drawn as sure as the joint at which it ends, and in the tint of that joint's side. */
function drawFigure({ person, points, seen }) {
  const width = clamp(0.03 * pixelsPerMetre(points[0]), 1.5, 9);
  for (const side of [-1, 0, 1]) {
    const own = (strokes) => strokes.filter(([, end]) => result.sides[end] === side);
    const bones = (sure) => between(points, own(result.bones).filter(([, end]) => seen(end) === sure));
    strokeSegments(bones(0), person.css(side), 0.55 * width, [1.4 * width, 0.7 * width]);
    strokeSegments(bones(1), person.css(side), width);
    strokeSegments(between(points, own(result.outlines)), person.css(side), 0.4 * width);
  }
  points.slice(0, JOINTS).forEach((point, joint) => {
    if (depthOf(point) < NEAR) return;
    const colour = person.css(result.sides[joint]);
    Object.assign(pen, { strokeStyle: colour, fillStyle: seen(joint) ? colour : BACKDROP, lineWidth: Math.max(0.3 * width, 1) });
    pen.beginPath();
    pen.arc(...toCanvas(point), 0.8 * width, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  });
}

function drawName({ person, points }, frame) {
  const top = points[0].clone().setZ(Math.max(...points.map(({ z }) => z)) + 0.08);
  const away = points[0].distanceTo(vector().applyMatrix4(cameraAt(frame)));
  const text = person === view.selected ? `Person ${person.id}, ${away.toFixed(1)} m from the camera` : `Person ${person.id}`;
  drawLabel(pixelsPerMetre(top) > 35 || person === view.selected ? text : person.id, top, person.css());
}

/** Gives a canvas as many pixels as it covers, and a pen that counts in those of the page. */
function clear(pen, colour) {
  const { clientWidth, clientHeight } = pen.canvas;
  const [width, height] = [clientWidth, clientHeight].map((side) => Math.max(Math.round(side * devicePixelRatio), 1));
  if (pen.canvas.width !== width || pen.canvas.height !== height) Object.assign(pen.canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = colour;
  pen.fillRect(0, 0, clientWidth + 1, clientHeight + 1);
}

function drawScene(frame) {
  clear(pen, BACKDROP);
  placeEye(frame);
  const poses = posesAt(frame).sort((a, b) => depthOf(b.points[0]) - depthOf(a.points[0]));
  const overVideo = view.eye === filming && player.hasVideo;
  if (overVideo) pen.drawImage(video, 0, 0, ...result.pictureSize, ...pictureBox());
  else drawFloor();
  poses.forEach(drawGround);
  if (view.eye === free && result.cameras.length) drawCamera(frame);
  if (renderer && element("bodies").checked) {
    pen.globalAlpha = overVideo ? 0.75 : 1;
    pen.drawImage(renderBodies(poses, frame), 0, 0, canvas.clientWidth, canvas.clientHeight);
    pen.globalAlpha = 1;
  } else poses.forEach(drawFigure);
  element("sureness").hidden = Boolean(renderer) && element("bodies").checked;
  if (!overVideo) for (const pose of poses) drawName(pose, frame);
}
