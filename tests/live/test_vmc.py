import contextlib
import socket

import numpy as np
from pythonosc.osc_bundle import OscBundle
from scipy.spatial.transform import Rotation

from gntcn_jax import scene
from gntcn_jax.live import vmc
from gntcn_jax.skeleton import JOINTS
from tests import scenes

CHAINS = {
    "left_ankle": ["Hips", "LeftUpperLeg", "LeftLowerLeg", "LeftFoot"],
    "right_wrist": [
        *("Hips", "Spine", "Chest", "UpperChest"),
        *("RightShoulder", "RightUpperArm", "RightLowerArm", "RightHand"),
    ],
}


def test_a_receiver_that_chains_the_bones_gets_the_pose_in_unitys_axes():
    poses = scenes.solved(scenes.stroll(30))
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(5)
        with contextlib.closing(vmc.Sender(f"127.0.0.1:{receiver.getsockname()[1]}")) as sender:
            sender.send(poses)
        packets = [receiver.recv(1472) for _ in range(3)]
    messages = [message for packet in packets for message in OscBundle(packet)]
    assert [each.address for each in messages[:3]] == ["/VMC/Ext/OK", "/VMC/Ext/T", "/VMC/Ext/Root/Pos"]
    bones = {name: np.array(values) for name, *values in (each.params for each in messages[3:])}
    assert len(bones) == 22 and bones["LeftLowerArm"][0] < 0  # facing +z, Unity's left is -x

    joints = scene.world_points(poses)[-1]
    x, y, z = (joints - joints[0] * (1, 1, 0)).T
    for joint, chain in CHAINS.items():
        place, turn = np.zeros(3), Rotation.identity()
        for bone in chain:
            place, turn = place + turn.apply(bones[bone][:3]), turn * Rotation.from_quat(bones[bone][3:])
        np.testing.assert_allclose(place, np.c_[-x, z, -y][JOINTS[joint]], atol=0.02)
