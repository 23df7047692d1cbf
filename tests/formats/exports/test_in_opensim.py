"""In OpenSim itself, on a model with the segments and joints of Rajagopal's, or on the one that OPENSIM_MODEL names."""

import os

import numpy as np
import pytest

from gntcn_jax.errors import InputError
from gntcn_jax.formats.exports import export
from gntcn_jax.refinement import refine
from tests import scenes

opensim = pytest.importorskip("opensim")
BALL, HINGE, TWIST = (
    ((0, 0, 1), (1, 0, 0), (0, 1, 0)),
    ((0, 0, -1), (1, 0, 0), (0, 1, 0)),
    ((0, 1, 0), (1, 0, 0), (0, 0, 1)),
)
JOINTS = [
    ("ground", "pelvis", (0, 0, 0), "pelvis_tilt pelvis_list pelvis_rotation pelvis_tx pelvis_ty pelvis_tz", BALL),
    ("pelvis", "torso", (-0.1007, 0.0815, 0), "lumbar_extension lumbar_bending lumbar_rotation", BALL),
    ("pelvis", "femur_#", (-0.0563, -0.0785, 0.0773), "hip_flexion_# hip_adduction_# hip_rotation_#", BALL),
    ("femur_#", "tibia_#", (0, -0.4096, 0), "knee_angle_#", HINGE),
    ("tibia_#", "talus_#", (-0.01, -0.4, 0), "ankle_angle_#", BALL),
    ("talus_#", "calcn_#", (-0.0488, -0.042, 0.0079), "", BALL),
    ("torso", "humerus_#", (0.0032, 0.3715, 0.17), "arm_flex_# arm_add_# arm_rot_#", BALL),
    ("humerus_#", "radius_#", (0, -0.2863, 0), "elbow_flex_#", BALL),
    ("radius_#", "hand_#", (-0.0088, -0.2358, 0.0136), "pro_sup_#", TWIST),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    opensim.Logger.removeFileSink()
    if path := os.environ.get("OPENSIM_MODEL"):
        return path
    made, zero = opensim.Model(), opensim.Vec3(0)
    frames = {"ground": made.getGround()}
    for parent, child, place, names, axes in JOINTS:
        for side, sign in (("r", 1), ("l", -1))[: 1 + ("#" in child)]:
            name, transform = child.replace("#", side), opensim.SpatialTransform()
            frames[name] = body = opensim.Body(name, 1, zero, opensim.Inertia(1))
            for index, direction in enumerate([*np.multiply(axes, (sign, sign, 1)), *np.eye(3)]):
                axis = transform.updTransformAxis(index)
                axis.setAxis(opensim.Vec3(*map(float, direction)))
                for coordinate in names.replace("#", side).split()[index : index + 1]:
                    axis.setCoordinateNames(opensim.ArrayStr(coordinate, 1))
                    axis.set_function(opensim.LinearFunction(1, 0))
            offset = opensim.Vec3(*np.multiply(place, (1.0, 1, sign)).tolist())
            ends = (f"to_{name}", frames[parent.replace("#", side)], offset, zero, body, zero, zero)
            made.addBody(body)
            made.addJoint(opensim.CustomJoint(*ends, transform) if names else opensim.WeldJoint(*ends))
    made.finalizeConnections()
    made.printToXML(path := str(tmp_path_factory.mktemp("opensim") / "model.osim"))
    return path


def columns(path):
    table = opensim.TimeSeriesTable(str(path))
    return {name: table.getDependentColumn(name).to_numpy() for name in table.getColumnLabels()}


@pytest.mark.parametrize(
    "person", [scenes.stroll(30, heading_deg=60, height_m=1.5), scenes.squats(1)], ids=["walk", "squat"]
)
def test_scaling_and_inverse_kinematics_give_our_angles(person, model, tmp_path, monkeypatch):
    poses = refine(*scenes.film(person), heights={0: person.height_m})
    export(poses, tmp_path, "opensim", osim=model)
    monkeypatch.chdir(tmp_path)
    opensim.ScaleTool("scale.xml").run()
    opensim.InverseKinematicsTool("ik.xml").run()
    theirs, ours = columns("ik.mot"), columns("gntcn.mot")
    errors = {name: np.abs(theirs[name] - ours[name]).max() for name in ours}
    assert max(error for name, error in errors.items() if name.startswith(("hip", "knee", "ankle"))) < 3
    assert max(errors[f"pelvis_t{axis}"] for axis in "xyz") < 0.01


def test_another_model_is_refused(tmp_path):
    (tmp_path / "arm.osim").write_text("<OpenSimDocument><Body name='humerus_r'/></OpenSimDocument>")
    for osim, cause in ((None, "needs --osim"), (tmp_path / "arm.osim", "lacks ankle_angle_l")):
        with pytest.raises(InputError, match=cause):
            export(scenes.solved(scenes.stroll(2)), tmp_path / "out", "opensim", osim=osim)
