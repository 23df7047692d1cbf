"""One person's bones over the VMC protocol (protocol.vmc.info): OSC in UDP, in Unity's names and left-handed axes."""

import contextlib
import socket

import numpy as np
from jaxtyping import Float
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg
from scipy.spatial.transform import Rotation

from gntcn_jax import scene
from gntcn_jax.animation import rig
from gntcn_jax.errors import InputError
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.motion import Motion
from gntcn_jax.records import Poses
from gntcn_jax.scene import subjects

_LIMBS = {"UpLeg": "UpperLeg", "Leg": "LowerLeg", "Foot": "Foot", "ToeBase": "Toes", "Shoulder": "Shoulder"}
_LIMBS |= {"Arm": "UpperArm", "ForeArm": "LowerArm", "Hand": "Hand"}
BONES = {"Hips": "Hips", "Spine": "Spine", "Spine1": "Chest", "Spine2": "UpperChest", "Neck": "Neck", "Head": "Head"}
BONES |= {side + ours: side + theirs for side in ("Left", "Right") for ours, theirs in _LIMBS.items()}
_BONES_PER_PACKET = 12  # which then fits an Ethernet frame


class Sender:
    """A receiver has one avatar. It follows the main subject for as long as they are seen, from where they appear."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise InputError(f"vmc takes HOST:PORT, such as 127.0.0.1:39539, not {address!r}")
        try:
            found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_DGRAM)
            family, *_, target = min(found, key=lambda each: each[0] != socket.AF_INET)  # as most receivers listen
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
            self._socket.connect(target)
        except (OSError, UnicodeError) as error:
            raise InputError(f"vmc: cannot send to {address} ({error})") from None
        self._origins: dict[int, Float[np.ndarray, "3"]] = {}
        self._track: int | None = None

    def close(self) -> None:
        self._socket.close()

    def send(self, poses: Poses) -> None:
        """The last frame of `poses`."""
        seconds = float(poses.timestamps[-1])
        messages = [("/VMC/Ext/OK", [1]), ("/VMC/Ext/T", [seconds]), *(self._bones(poses) if len(poses.frame) else ())]
        for first in range(0, len(messages), _BONES_PER_PACKET):
            bundle = OscBundleBuilder(IMMEDIATELY)
            for address, values in messages[first : first + _BONES_PER_PACKET]:
                bundle.add_content(build_msg(address, values))  # type: ignore[arg-type]
            with contextlib.suppress(OSError):  # the receiver may start later
                self._socket.send(bundle.build().dgram)

    def _bones(self, poses: Poses) -> list[tuple[str, list[str | float]]]:
        if self._track is None or self._track not in poses.track_id:
            self._track = subjects.main_subject(poses)
        points = scene.world_points(poses, np.flatnonzero(poses.track_id == self._track))
        figure = rig.of(Motion(track=self._track, fps=30, clip_start_s=0, first_frame=0, points=points))
        origin = self._origins.get(self._track, figure.root[-1] * (1, 0, 1))
        self._origins = {self._track: origin}
        messages = [("/VMC/Ext/Root/Pos", _transform("root", np.zeros(3), Rotation.identity()))]
        for ours, theirs in BONES.items():
            bone = figure.bones[ours]
            parent = figure.bones.get(bone.parent or "")
            if parent is None:
                place, turn = figure.root[-1] - origin, bone.rotation[-1]
            else:
                parent = parent if parent.name in BONES else figure.bones["Hips"]
                place = figure.rest_position(bone) - figure.rest_position(parent)
                turn = parent.rotation[-1].inv() * bone.rotation[-1]
            messages.append(("/VMC/Ext/Bone/Pos", _transform(theirs, place, turn)))
        return messages


def _transform(name: str, place: Float[np.ndarray, "3"], turn: Rotation) -> list[str | float]:
    return [name, *(place * FLIP_X).tolist(), *(turn.as_quat() * np.append(-FLIP_X, 1)).tolist()]
