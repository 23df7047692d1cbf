"""Small files of the form that each tool writes. A video is a list of frames, and a frame maps ids to (points, 3)."""

import json

import numpy as np

from gntcn_jax import skeleton
from tests import synthetic

WIDTH, HEIGHT = synthetic.IMAGE_SIZE
FLAGS = {"skeleton": "coco17", "image_size": (WIDTH, HEIGHT), "fps": 30}


def video(frames=4, *, layout="coco17", people=2):
    walks = [synthetic.walk(frames, start=(1.5 * person - 1, 5), phase=person) for person in range(people)]
    seen = synthetic.keypoints(*walks, layout=layout)
    points = np.dstack([seen.keypoints.round(2), 0.75 * seen.confidence]).reshape(people, frames, -1, 3).astype(float)
    return [{person + 1: points[person, frame] for person in range(people)} for frame in range(frames)]


def rows(frames):
    return [(number, track, points) for number, frame in enumerate(frames) for track, points in frame.items()]


def dump(path, document):
    path.write_text(json.dumps(document))
    return path


def openpose(folder, frames, name="clip2_{:012}_keypoints.json"):
    for number, frame in enumerate(frames):
        people = [{"person_id": [-1], "pose_keypoints_2d": points.ravel().tolist()} for points in frame.values()]
        dump(folder / name.format(number), {"version": 1.3, "people": people})
    return folder


def alphapose(folder, frames):
    results = [
        {"image_id": f"{number}.jpg", "keypoints": points.ravel().tolist(), "idx": track}
        for number, track, points in rows(frames)
    ]
    return dump(folder / "alphapose-results.json", sorted(results, key=lambda result: result["image_id"]))


def _instances(frame):
    return [{"keypoints": p[:, :2].tolist(), "keypoint_scores": p[:, 2].tolist()} for p in frame.values()]


def mmpose(folder, frames):
    entries = [{"frame_id": number, "instances": _instances(frame)} for number, frame in enumerate(frames)]
    return dump(folder / "clip.json", entries[::-1])


def mmpose_images(folder, frames):
    for number, frame in enumerate(frames):
        dump(folder / f"{number}.json", _instances(frame))
    return folder


def mmpose_demo(folder, frames, names=skeleton.LAYOUTS["coco17"]):
    entries = [{"frame_id": number, "instances": _instances(frame)} for number, frame in enumerate(frames, 1)]
    meta_info = {"keypoint_id2name": dict(enumerate(names))}
    return dump(folder / "results_clip.json", {"meta_info": meta_info, "instance_info": entries})


def coco_document(frames, names=skeleton.LAYOUTS["coco17"]):
    return {
        "categories": [{"id": 1, "keypoints": names}],
        "images": [
            {"id": 10128340000 + number, "file_name": f"val/012834/{number:06}.jpg", "width": WIDTH, "height": HEIGHT}
            for number in range(len(frames))
        ],
        "annotations": [
            {"image_id": 10128340000 + number, "track_id": track, "keypoints": points.ravel().tolist(), "scores": []}
            for number, track, points in rows(frames)
        ],
    }


def coco(folder, frames):
    return dump(folder / "annotations.json", coco_document(frames))


def detectron(folder, frames):
    keypoints = np.empty((len(frames), 2), object)
    for number, frame in enumerate(frames):
        people = np.float32([np.insert(points, 2, 0, axis=1).T for points in frame.values()])
        keypoints[number, 0], keypoints[number, 1] = [], people if frame else []
    np.savez(folder / "clip.npz", boxes=keypoints, keypoints=keypoints, metadata={"w": WIDTH, "h": HEIGHT})
    return folder / "clip.npz"


def videopose3d(folder, frames):
    pixels = np.float32([frame[1][:, :2] for frame in frames])
    metadata = {"layout_name": "coco", "video_metadata": {"clip.mp4": {"w": WIDTH, "h": HEIGHT}}}
    np.savez(folder / "data_2d_custom.npz", positions_2d={"clip.mp4": {"custom": [pixels]}}, metadata=metadata)
    return folder / "data_2d_custom.npz"


def ultralytics(folder, frames):
    for number, track, points in rows(frames):
        with (folder / f"clip_{number + 1}.txt").open("a") as file:
            print(0, track / 50, 0.5, 0.01, 0.4, *(points / (WIDTH, HEIGHT, 1)).ravel(), 0.9, track, file=file)
    return folder


def csv_text(frames, names=skeleton.LAYOUTS["coco17"]):
    lines = [
        f"{number},{track},{name},{x},{y},{score}\n"
        for number, track, points in rows(frames)
        for name, (x, y, score) in zip(names, points, strict=True)
    ]
    return "frame,person,joint,x,y,confidence\n" + "".join(lines)


def csv(folder, frames):
    (folder / "clip.csv").write_text(csv_text(frames))
    return folder / "clip.csv"


def _table(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def deeplabcut(folder, frames, names=skeleton.LAYOUTS["coco17"]):
    tracks = sorted({track for frame in frames for track in frame})
    columns = [
        ("DLC_resnet50", track, name, axis) for track in tracks for name in names for axis in ("x", "y", "likelihood")
    ]
    header = zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)
    absent = np.full((len(names), 3), "")
    data = [
        [number, *(v for track in tracks for v in frame.get(track, absent).ravel())]
        for number, frame in enumerate(frames)
    ]
    return _table(folder / "clipDLC.csv", [*header, *data])


def sleap(folder, frames, names=skeleton.LAYOUTS["coco17"]):
    header = [
        "track",
        "frame_idx",
        "instance.score",
        *(f"{name}.{axis}" for name in names for axis in ("x", "y", "score")),
    ]
    data = [[track, number, 0.9, *points.ravel()] for number, track, points in rows(frames)]
    return _table(folder / "clip.analysis.csv", [header, *data])


def dwpose(folder, frames, unit=(1, 1, 1)):
    canvas = {"canvas_width": WIDTH, "canvas_height": HEIGHT}
    people = [
        [{"pose_keypoints_2d": (points / unit).ravel().tolist()} for points in frame.values()] for frame in frames
    ]
    return dump(folder / "pose.json", [{"people": each, **canvas} for each in people])


WITH_IDS = (alphapose, coco, ultralytics, csv, deeplabcut, sleap)
ALL = (*WITH_IDS, openpose, dwpose, mmpose, mmpose_images, mmpose_demo, detectron)


def assert_holds(keypoints, frames):
    """The people of `frames` in their order, where a point with a score of 0 is missing."""
    expected = np.array([points for *_, points in rows(frames)])
    np.testing.assert_array_equal(keypoints.frame, [number for number, *_ in rows(frames)])
    np.testing.assert_allclose(keypoints.confidence, expected[..., 2], atol=1e-6)
    np.testing.assert_allclose(keypoints.keypoints, np.where(expected[..., 2:] > 0, expected[..., :2], 0), atol=1e-3)
