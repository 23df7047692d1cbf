// The people as skinned meshes, on a canvas of their own. Without WebGL or the body's file there are none.

const stage = new THREE.Scene();
const headlight = new THREE.DirectionalLight(0xffffff, 1.7);
const sky = new THREE.HemisphereLight(0xffffff, 0x40444c, 1.4);
sky.position.set(0, 0, 1);
stage.add(sky, headlight);
const renderer = result.body && webgl();
const shape = renderer && sharedShape();

function webgl() {
  const surface = document.createElement("canvas");
  const context = surface.getContext("webgl2", { antialias: true });
  return context && new THREE.WebGLRenderer({ canvas: surface, context });
}

function sharedShape() {
  const { vertices, triangles, carriers, weights } = result.body;
  const geometry = new THREE.BufferGeometry().setIndex(new THREE.BufferAttribute(triangles, 1));
  geometry.setAttribute("position", new THREE.BufferAttribute(vertices, 3));
  geometry.setAttribute("skinIndex", new THREE.BufferAttribute(carriers, 4));
  geometry.setAttribute("skinWeight", new THREE.BufferAttribute(weights, 4));
  geometry.computeVertexNormals();
  return geometry;
}

function makeMesh({ body, colour }) {
  const geometry = Object.assign(new THREE.BufferGeometry(), { index: shape.index, attributes: { ...shape.attributes } });
  const linear = (side) => tint(colour, side / 127).map((channel) => (channel / 255) ** 2.2);
  geometry.setAttribute("color", new THREE.BufferAttribute(new Float32Array([...result.body.sides].flatMap(linear)), 3));
  const mesh = new THREE.SkinnedMesh(geometry, new THREE.MeshLambertMaterial({ vertexColors: true }));
  const bones = result.body.parents.map(() => new THREE.Bone());
  result.body.parents.forEach((parent, index) => {
    bones[index].position.fromArray(body.places, 3 * index);
    if (parent >= 0) bones[index].position.sub(vector().fromArray(body.places, 3 * parent));
    (bones[parent] ?? mesh).add(bones[index]);
  });
  const unbind = bones.map((_, index) => new THREE.Matrix4().fromArray(body.unbind, 16 * index));
  mesh.bind(new THREE.Skeleton(bones, unbind), new THREE.Matrix4());
  mesh.rotation.x = Math.PI / 2; // its y is up
  mesh.scale.setScalar(body.scale);
  return Object.assign(mesh, { frustumCulled: false });
}

function posedMesh(person, frame) {
  const { start, fps, root, bones, turns } = person.body;
  const { skeleton } = (person.mesh ??= makeMesh(person));
  const key = clamp(Math.round((result.timestamps[frame] - start) * fps), 0, root.length / 3 - 1);
  skeleton.bones[0].position.fromArray(root, 3 * key);
  bones.forEach((bone, index) => skeleton.bones[bone].quaternion.fromArray(turns, 4 * (key * bones.length + index)).normalize());
  return person.mesh;
}

/** A picture of the bodies, as large as the scene's canvas, and clear elsewhere. */
function renderBodies(poses, frame) {
  const { width, height } = renderer.domElement;
  if (width !== canvas.width || height !== canvas.height) renderer.setSize(canvas.width, canvas.height, false);
  renderer.setClearAlpha(0);
  headlight.position.set(-0.4, 0.6, 1).applyQuaternion(view.eye.quaternion);
  stage.clear().add(sky, headlight, ...poses.map(({ person }) => posedMesh(person, frame)));
  renderer.render(stage, view.eye);
  return renderer.domElement;
}
