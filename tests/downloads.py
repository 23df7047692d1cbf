"""Small made-up downloads, in the form of the real ones."""

import pickle

import cdflib.cdfwrite
import h5py
import numpy as np
import scipy.io

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from tests import synthetic

SERIALS = ("54138969", "55011271", "58860488", "60457274")
H36M_LENS = (1145.0, 1144.0, 512.0, 515.0, -0.2, 0.25, -0.003, 0.001, -0.002)  # f, c, k, p
H36M_CAMERA = Camera(1145.0, 1144.0, 512.0, 515.0, (-0.2, 0.25, 0.001, -0.002, -0.003))
H36M_MOTIONS = {"S1": ("TakingPhoto 1",), "S9": ("Walking", "Walking 1", "Eating")}
MUPOTS_NAMES = (
    "head thorax right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist "
    "right_hip right_knee right_ankle left_hip left_knee left_ankle pelvis spine nose"
)
SMPL_NAMES = (
    "- left_hip right_hip - left_knee right_knee spine left_ankle right_ankle - - - thorax - - head "
    "left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist - -"
)
H36M_NAMES = (
    "pelvis right_hip right_knee right_ankle - - left_hip left_knee left_ankle - - - spine thorax nose head "
    "- left_shoulder left_elbow left_wrist - - - - - right_shoulder right_elbow right_wrist - - - -"
)


def reordered(values, names):
    """Per-joint values in another order. Points that are none of our joints get 7."""
    names = names.split() if isinstance(names, str) else names
    ours = dict(zip(skeleton.JOINT_NAMES, values.swapaxes(0, 1), strict=True))
    return np.stack([ours.get(name, np.full_like(values[:, 0], 7)) for name in names], 1)


def h36m_motion(name):
    """As camera 0 sees it. Camera `i` stands `i` decimetres further right."""
    return synthetic.walk(len(name), fps=50, phase=len(name))


def human36m(folder, layout):
    """Level cameras 1.2 m high that look along y; detections 2 px right of the truth, and one frame too many."""
    positions, detections = {}, {}
    for subject, names in H36M_MOTIONS.items():
        for name in names:
            joints = h36m_motion(name)
            world = joints[..., [0, 2, 1]] * (1, 1, -1) + (0, 0, 1.2)
            positions.setdefault(subject, {})[name] = reordered(world, H36M_NAMES)
            pixels = [H36M_CAMERA.project(joints - (0.1 * index, 0, 0)) + np.array([2, 0]) for index in range(4)]
            views = [reordered(np.concatenate([view, view[-1:]]), skeleton.LAYOUTS["mpii16"]) for view in pixels]
            detections.setdefault(subject, {})[name] = views
    folder.mkdir(parents=True, exist_ok=True)
    {"official": _official, "martinez": _martinez, "videopose3d": _videopose3d}[layout](folder, positions)
    (_martinez_detections if layout == "martinez" else _videopose3d_detections)(folder, detections)
    return folder


def _metadata(folder):
    placements = [(np.pi / 2, 0, 0, 100 * index, 0, 1200) for index in range(4) for _ in range(11)]
    numbers = " ".join(map(str, [*np.ravel(placements), *H36M_LENS * 4]))
    (folder / "metadata.xml").write_text(f"<a><w0>[{numbers}]</w0></a>")


def _each(folder, by_subject, inner):
    for subject, named in by_subject.items():
        (folder / subject / inner).mkdir(parents=True)
        yield from ((folder / subject / inner, name, value) for name, value in named.items())


def _official(folder, positions):
    _metadata(folder)
    for parent, name, world in _each(folder, positions, "MyPoseFeatures/D3_Positions"):
        pose = 1e3 * world.reshape(1, -1, 96)
        spec = {"Variable": "Pose", "Data_Type": 45, "Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": pose.shape[1:]}
        with cdflib.cdfwrite.CDF(parent / f"{name}.cdf", {"Majority": "row_major"}) as file:
            file.write_var(spec, var_data=pose)


def _martinez(folder, positions):
    with h5py.File(folder / "cameras.h5", "w") as file:
        for subject in positions:
            for index in range(4):
                values = dict(zip("fckp", np.split(np.array(H36M_LENS)[:, None], [2, 4, 7]), strict=True))
                values |= {"R": [[1, 0, 0], [0, 0, 1], [0, -1, 0]], "T": [[100 * index], [0], [1200]]}
                file.create_group(f"subject{subject[1:]}/camera{index + 1}").update(values)
    for parent, name, world in _each(folder, positions, "MyPoses/3D_positions"):
        with h5py.File(parent / f"{name}.h5", "w") as file:
            file["3D_positions"] = 1e3 * world.reshape(-1, 96).T


def _martinez_detections(folder, detections):
    for parent, name, views in _each(folder, detections, "StackedHourglass"):
        for serial, view in zip(SERIALS, views, strict=True):
            with h5py.File(parent / f"{name.replace(' ', '_')}.{serial}.h5", "w") as file:
                file["poses"] = view


def _videopose3d(folder, positions):
    _metadata(folder)
    np.savez(folder / "data_3d_h36m.npz", positions_3d=positions)


def _videopose3d_detections(folder, detections):
    metadata = {"num_joints": 16, "keypoints_symmetry": [[3, 4, 5, 13, 14, 15], [0, 1, 2, 10, 11, 12]]}
    np.savez(folder / "data_2d_h36m_sh.npz", positions_2d=detections, metadata=metadata)


def couple(frames=12):
    return synthetic.walk(frames), synthetic.walk(frames, start=(1.0, 7.0), velocity=(-0.3, -0.8))


def mupots(folder, people):
    """One sequence. The last person is not annotated in frame 0; everyone's left wrist is occluded."""
    annotations, occlusion = np.empty((2, len(people[0]), len(people)), object)
    for frame, person in np.ndindex(annotations.shape):
        joints = reordered(people[person], MUPOTS_NAMES)[frame]
        valid = (frame, person) != (0, len(people) - 1)
        annotations[frame, person] = {
            "annot2": synthetic.CAMERA.project(joints).T * valid,
            "annot3": 1e3 * joints.T * valid,
            "univ_annot3": 1e3 * (joints[14] + 0.9 * (joints - joints[14])).T * valid,
            "isValidFrame": int(valid),
        }
        occlusion[frame, person] = (np.arange(17) == 7).astype(np.uint8)[None]
    folder.mkdir(parents=True)
    scipy.io.savemat(folder / "annot.mat", {"annotations": annotations})
    scipy.io.savemat(folder / "occlusion.mat", {"occlusion_labels": occlusion})


def pw3d(folder, split, name, people):
    """One sequence by a sliding camera whose pose is invalid in frame 0. Nobody's legs are detected in frame 3."""
    frames = len(people[0])
    world_to_camera = np.tile(np.diag([1.0, -1, -1, 1]), (frames, 1, 1))
    world_to_camera[:, 0, 3] = np.arange(frames) / 100
    detections = []
    for joints in people:
        points = np.concatenate([synthetic.CAMERA.project(joints), np.full((frames, 17, 1), 0.9)], -1)
        points[3, 1:7] = 0
        detections.append(reordered(points, skeleton.LAYOUTS["coco18"]).mT)
    worlds = [(joints - world_to_camera[:, None, :3, 3]) * (1, -1, -1) for joints in people]
    sequence = {
        "jointPositions": [reordered(world, SMPL_NAMES).reshape(frames, 72) for world in worlds],
        "cam_poses": world_to_camera,
        "cam_intrinsics": synthetic.matrix(synthetic.CAMERA),
        "campose_valid": [np.arange(frames).clip(0, 1).astype(float) for _ in people],
        "poses2d": detections,
    }
    (folder / "sequenceFiles" / split).mkdir(parents=True, exist_ok=True)
    (folder / "sequenceFiles" / split / f"{name}.pkl").write_bytes(pickle.dumps(sequence, 2))


def packed_mocap(folder, clips):
    """`clips` maps (subject, clip, format) to a number of frames."""
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    for subject in {key[0] for key in clips}:
        walks = {key[1]: synthetic.walk(frames) for key, frames in clips.items() if key[0] == subject}
        arrays = {name: 1e3 * (walk[..., [0, 2, 1]] * (1, 1, -1) + (0, 0, 1.2)) for name, walk in walks.items()}
        np.savez(
            folder / "clips" / f"{subject}.npz", **{name: mm.round().astype(np.int16) for name, mm in arrays.items()}
        )
    rows = [f"{subject}.npz,{clip},{kind}\n" for subject, clip, kind in clips]
    (folder / "index.csv").write_text("".join(["file,clip,format\n", *rows]))
    return folder
