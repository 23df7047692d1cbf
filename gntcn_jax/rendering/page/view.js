// Where the eye is: on an orbit that may follow someone, or in the place of the real camera.

const canvas = element("scene");
const home = whereabouts();
const [FOV, NEAR, FAR] = [40, 0.05, 5000];
const VIEWPOINTS = { overview: [35, 18], front: [0, 5], side: [90, 5], top: [0, 89.9] }; // azimuth, elevation in degrees
const free = new THREE.PerspectiveCamera(FOV, 1, NEAR, FAR);
free.up.set(0, 0, 1);
const orbit = Object.assign(new THREE.OrbitControls(free, canvas), {
  zoomToCursor: true, minDistance: 0.4, maxDistance: Math.max(30 * home.radius, 100), maxPolarAngle: 2.1,
});
const filming = new THREE.PerspectiveCamera();
const view = { eye: free, selected: null, anchor: null };

/** The distance from which a ball of this radius fills the canvas. */
const distanceFor = (radius) => radius / Math.tan(THREE.MathUtils.degToRad(FOV / 2)) / Math.min(free.aspect, 1);

function lookFrom(direction, target, radius) {
  orbit.target.copy(target);
  free.position.copy(direction).setLength(distanceFor(radius)).add(target);
  orbit.update();
}

/** With someone selected, they stay framed. */
function setViewpoint(name) {
  view.eye = name === "camera" ? filming : free;
  orbit.enabled = name !== "camera";
  if (name === "camera") return;
  const [azimuth, elevation] = VIEWPOINTS[name].map(THREE.MathUtils.degToRad);
  const direction = vector(Math.sin(azimuth), -Math.cos(azimuth), Math.tan(elevation));
  if (name === "overview") select(null);
  lookFrom(direction, view.selected ? orbit.target.clone() : home.centre, view.selected ? 1.3 : home.radius);
}

/** Frames a person and follows them; or, given null, nobody. */
function select(person) {
  Object.assign(view, { selected: person, anchor: null });
  element("follow").checked = Boolean(person);
  for (const each of people) each.button.ariaPressed = each === person;
  if (!person) return;
  person.checkbox.checked = true;
  if (rowOf(person, player.frame) === undefined) seek(person.frames[0]);
  const pelvis = pelvisOf(rowOf(person, player.frame));
  lookFrom(free.position.clone().sub(orbit.target), pelvis, 1.3);
}

/** Moves the eye as far as the selected person has moved, so that panning and zooming hold. */
function follow(frame) {
  const row = element("follow").checked && view.selected ? rowOf(view.selected, frame) : undefined;
  if (row === undefined) return;
  const near = [-4, -2, 0, 2, 4].map((step) => rowOf(view.selected, frame + step) ?? row); // without the bob of each step
  const place = near.reduce((sum, each) => sum.add(pelvisOf(each)), vector()).divideScalar(near.length);
  const way = place.clone().sub(view.anchor ?? place);
  free.position.add(way);
  orbit.target.add(way);
  view.anchor = place;
}

/** Where the video lies on the canvas in the camera's view: left, top, width, height. */
function pictureBox() {
  const scale = Math.min(canvas.clientWidth / result.imageSize[0], canvas.clientHeight / result.imageSize[1]);
  const [width, height] = result.imageSize.map((side) => side * scale);
  return [(canvas.clientWidth - width) / 2, (canvas.clientHeight - height) / 2, width, height];
}

function placeEye(frame) {
  follow(frame);
  free.aspect = canvas.clientWidth / canvas.clientHeight || 1;
  free.updateProjectionMatrix();
  if (view.eye === filming && result.cameras.length) {
    const [left, top, width] = pictureBox();
    const [fx, fy, cx, cy] = result.intrinsics.map((value) => (value * width) / result.imageSize[0]);
    const [x, y] = [fx, fy].map((focal) => NEAR / focal / (result.zooms[frame] ?? 1));
    const [right, bottom] = [canvas.clientWidth - left - cx, canvas.clientHeight - top - cy];
    filming.projectionMatrix.makePerspective(-x * (left + cx), x * right, y * (top + cy), -y * bottom, NEAR, FAR);
    cameraAt(frame).scale(vector(1, -1, -1)).decompose(filming.position, filming.quaternion, vector());
  }
  view.eye.updateMatrixWorld();
}

const depthOf = (point) => -point.clone().applyMatrix4(view.eye.matrixWorldInverse).z;

function toCanvas(point) {
  const { x, y } = point.clone().project(view.eye);
  return [((1 + x) * canvas.clientWidth) / 2, ((1 - y) * canvas.clientHeight) / 2];
}

/** How many pixels a metre takes up at a point. */
const pixelsPerMetre = (point) => (view.eye.projectionMatrix.elements[5] * canvas.clientHeight) / 2 / Math.max(depthOf(point), NEAR);

/** Whoever has a point near this place on the canvas. */
function personAt(x, y) {
  let [best, least] = [null, Infinity];
  for (const { person, points } of posesAt(player.frame)) {
    const gaps = points.filter((point) => depthOf(point) > NEAR).map(toCanvas).map(([a, b]) => Math.hypot(a - x, b - y));
    const gap = Math.min(...gaps);
    if (gap < Math.min(least, Math.max(0.25 * pixelsPerMetre(points[0]), 20))) [best, least] = [person, gap];
  }
  return best;
}
