"""The built-in body and users' characters, as Blender deforms them."""

import base64
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import downloads, geometry, scene
from gntcn_jax.animation.character import named_bones
from gntcn_jax.errors import InputError
from gntcn_jax.formats import gltf
from gntcn_jax.formats.exports import export
from gntcn_jax.refinement import refine
from tests import programs, scenes

# Ours, then Rigify's, Unreal's and VRM's; the parent; and the place in an A pose, on short shanks and high heels.
BONES = [
    ("Hips", "DEF-spine", "pelvis", "hips", None, (0, 80, 0)),
    ("Spine", "DEF-spine.001", "spine_01", "spine", "Hips", (0, 92, 0)),
    ("Spine2", "DEF-spine.003", "spine_03", "chest", "Spine", (0, 115, 0)),
    ("Neck", "DEF-spine.004", "neck_01", "neck", "Spine2", (0, 140, 0)),
    ("Head", "DEF-spine.006", "head", "head", "Neck", (0, 150, 0)),
    ("{S}Arm", "DEF-upper_arm.{L}", "upperarm_{l}", "{s}UpperArm", "Spine2", (20, 135, 0)),
    ("{S}ForeArm", "DEF-forearm.{L}", "lowerarm_{l}", "{s}LowerArm", "{S}Arm", (40, 115, 0)),
    ("{S}Hand", "DEF-hand.{L}", "hand_{l}", "{s}Hand", "{S}ForeArm", (55, 100, 12)),
    ("{S}UpLeg", "DEF-thigh.{L}", "thigh_{l}", "{s}UpperLeg", "Hips", (7, 76, 0)),
    ("{S}Leg", "DEF-shin.{L}", "calf_{l}", "{s}LowerLeg", "{S}UpLeg", (10, 36, 1)),
    ("{S}Foot", "DEF-foot.{L}", "foot_{l}", "{s}Foot", "{S}Leg", (12, 11, 0)),
    ("{S}ToeBase", "DEF-toe.{L}", "ball_{l}", "{s}Toes", "{S}Foot", (12, 3, 11)),
]
MIXAMO, RIGIFY, UNREAL, VRM = range(4)
SOLES = {"Foot": [(0, -11, -5), (3, -11, 10), (-3, -11, 10)], "ToeBase": [(3, -3, 1), (-3, -3, 1), (0, -3, 6)]}


def character(path, kind=MIXAMO):
    """A triangle on each bone, in centimetres, saved in a random pose. Rigify's limbs hang on the root, Unreal's z is
    up, and VRM 0 faces -z."""
    document, rng, index, places, vertices = gltf.Document(), np.random.default_rng(0), {}, [], []
    turn = Rotation.from_euler("xy", (90 * (kind == UNREAL), 180 * (kind == VRM)), degrees=True)
    document.add("nodes", name="Armature", scale=[0.01] * 3)
    for *names, parent, place in BONES:
        for side, sign in (("Left", 1), ("Right", -1))[: 1 + ("{" in names[0])]:
            forms = {"S": side, "s": side.lower(), "L": side[0], "l": side[0].lower()}
            name, above = names[kind].format(**forms), index.get(parent and parent.format(**forms), 0)
            above = 0 if kind == RIGIFY and names[0] in ("{S}Arm", "{S}UpLeg") else above
            places.append(turn.apply(np.multiply(place, (sign, 1, 1))))
            vertices += list(places[-1] + turn.apply(SOLES.get(names[0][3:], np.eye(3))))
            fields = {
                "translation": (places[-1] - places[above - 1] * bool(above)).tolist(),
                "rotation": Rotation.random(rng=rng).as_quat().tolist(),
            }
            index[names[0].format(**forms)] = node = document.add(
                "nodes", name="mixamorig:" * (kind == MIXAMO) + (f"b{len(places)}" if kind == VRM else name), **fields
            )
            document.lists["nodes"][above].setdefault("children", []).append(node)
            if kind == VRM:
                document.extensions.setdefault("VRM", {"humanoid": {"humanBones": []}})["humanoid"][
                    "humanBones"
                ].append({"bone": name, "node": node})
    unbind, first = np.tile(np.eye(4), (len(places), 1, 1)), np.outer(np.ones(len(vertices)), (1, 0, 0, 0))
    unbind[:, 3, :3] = -np.array(places)
    values = {
        "POSITION": (vertices, "<f4"),
        "JOINTS_0": (first * (np.arange(len(first)) // 3)[:, None], "u1"),
        "WEIGHTS_0": (first, "<f4"),
    }
    document.add(
        "meshes",
        primitives=[{"attributes": {name: document.accessor(*each) for name, each in values.items()}, "material": 0}],
    )
    document.add("materials", name="mine")
    document.add("skins", joints=list(index.values()), inverseBindMatrices=document.accessor(unbind))
    document.lists["nodes"][0]["children"].append(document.add("nodes", mesh=0, skin=0))
    document.add("scenes", nodes=[0])
    document.write(path)
    return path


@pytest.fixture(scope="module")
def walk():
    return refine(*scenes.film(scenes.stroll(45, heading_deg=60)))


def in_blender(poses, folder, **options):
    (file,) = export(poses, folder / "out.glb", "glb", overwrite=True, **options)
    programs.blender(Path(__file__).with_name("blender_skin.py"), folder / "out.npz", file, 30, len(poses.timestamps))
    return file, dict(np.load(folder / "out.npz"))


def assert_walks_like(poses, seen, places):
    """`places` are those of our bones."""
    world = scene.world_joints(poses)
    assert -0.02 < seen["vertices"][..., 2].min() < seen["vertices"][..., 2].min(1).max() < 0.02
    for side, planted in (("Right", poses.contact[:, 0] > 0.5), ("Left", poses.contact[:, 2] > 0.5)):
        speed = 30 * geometry.length(np.diff(places[f"{side}Foot"], axis=0))
        assert speed[planted[1:] & planted[:-1]].max() < 0.04
    for start, end, joints, limit_deg in (
        ("LeftArm", "LeftForeArm", (11, 12), 1),
        ("RightForeArm", "RightHand", (15, 16), 1),
        ("LeftUpLeg", "LeftFoot", (4, 6), 9),
    ):
        assert (
            np.degrees(geometry.angle(places[end] - places[start], np.diff(world[:, joints], axis=1)[:, 0])).max()
            < limit_deg
        )
    assert np.abs((places["LeftUpLeg"] + places["RightUpLeg"]) / 2 - world[:, 0])[:, :2].max() < 0.01


@pytest.mark.parametrize("kind", [MIXAMO, RIGIFY, UNREAL, VRM])
def test_a_character_of_other_proportions_walks_on_planted_feet(walk, tmp_path, kind):
    file, seen = in_blender(walk, tmp_path, character=character(tmp_path / "mine.glb", kind))
    names = [node.get("name") for node in gltf.read(tmp_path / "mine.glb").lists["nodes"]][1:-1]
    ours = [form.format(S=side) for form, *_ in BONES for side in ("Left", "Right")[: 1 + ("{" in form)]]
    assert_walks_like(
        walk,
        seen,
        {
            our: seen["bones"][:, seen["names"].tolist().index(name), :3, 3]
            for our, name in zip(ours, names, strict=True)
        },
    )
    assert gltf.read(file).lists["materials"] == [{"name": "mine"}]
    assert programs.validated(file)["issues"]["messages"] == []


@pytest.mark.models
def test_the_built_in_body_has_the_persons_size_and_lines_up_with_the_footage(tmp_path):
    pan = Rotation.from_euler("y", np.linspace(0, 0.2, 45)[:, None])
    poses = refine(*scenes.film(scenes.stroll(45, height_m=1.3), turn=pan), heights={0: 1.3})
    file, seen = in_blender(poses.replace(camera_zoom=np.linspace(1, 2, 45)), tmp_path)
    places = dict(zip(seen["names"], seen["bones"][..., :3, 3].swapaxes(0, 1), strict=True))
    assert_walks_like(poses, seen, places)
    assert seen["vertices"][..., 2].max() == pytest.approx(1.3, abs=0.08)
    camera, pelvis = seen["cameras"][:, 0], (places["LeftUpLeg"] + places["RightUpLeg"]) / 2
    np.testing.assert_allclose(
        np.vecmat(pelvis - camera[:, :3, 3], camera[:, :3, :3]) * (1, -1, -1), poses.joints[:, 0], atol=0.04
    )
    assert not [each for each in programs.validated(file)["issues"]["messages"] if each["severity"] < 2]


@pytest.mark.shared
def test_mixamos_own_character(walk, shared, tmp_path):
    _, seen = in_blender(walk, tmp_path, character=shared / "samples/characters/Xbot.glb")
    names = [name.rpartition(":")[2] for name in seen["names"]]
    assert_walks_like(walk, seen, dict(zip(names, seen["bones"][..., :3, 3].swapaxes(0, 1), strict=True)))


def test_offline_people_are_figures_and_only_the_first_run_waits(walk, tmp_path, monkeypatch, caplog):
    calls = []
    monkeypatch.setattr(
        downloads, "BODY", downloads.Asset("body.zip", "0", "the test's body", lambda _: calls.append(1) or 1 / 0)
    )
    files = [export(walk, tmp_path / name, "glb", model_dir=tmp_path)[0] for name in "ab"]
    assert files[1].read_bytes() == export(walk, tmp_path / "c", "glb", character="figure")[0].read_bytes()
    assert calls == [1] and "without a body" in caplog.text


def test_an_unknown_rig_is_refused_with_the_bones_that_are_missing():
    names = [form.format(S=side) for form, *_ in BONES for side in ("Left", "Right") if form != "{S}Foot"]
    with pytest.raises(InputError, match="lacks LeftFoot, RightFoot, under"):
        named_bones(dict(enumerate(names)))


def test_a_gltf_may_link_only_within_its_folder(walk, tmp_path):
    data = character(tmp_path / "mine.glb").read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    (tmp_path / "in").mkdir()

    def exported(uri):
        (tmp_path / "in/a.gltf").write_text(json.dumps(json.loads(data[20:end]) | {"buffers": [{"uri": uri}]}))
        return export(walk, tmp_path / "out.glb", "glb", character=tmp_path / "in/a.gltf", overwrite=True)[
            0
        ].read_bytes()

    for folder in (tmp_path, tmp_path / "in"):
        (folder / "a b.bin").write_bytes(data[end + 8 :])
    assert exported("a%20b.bin") == exported(
        "data:application/octet-stream;base64," + base64.b64encode(data[end + 8 :]).decode()
    )
    with pytest.raises(InputError, match="outside its own folder"):
        exported("../a b.bin")


def test_a_damaged_character_is_used_or_refused_and_never_replaced(walk, tmp_path):
    data, rng, short = (
        character(path := tmp_path / "mine.glb").read_bytes(),
        np.random.default_rng(0),
        walk.take(np.arange(2)),
    )
    with pytest.raises(InputError, match="is the character"):
        export(short, path, "glb", character=path, overwrite=True)
    refused = 0
    for at in rng.integers(5000, size=150):
        path.write_bytes(data[:at] + rng.choice([b"7", b"-", b"x", b"0"]) + data[at + 1 :])
        try:
            export(short, tmp_path / "out.glb", "glb", character=path, overwrite=True)
        except InputError:
            refused += 1
    assert 50 < refused < 150
