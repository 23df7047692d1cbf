"""The figure that needs no file: an octahedron along each bone of our rig."""

import collections

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import geometry
from gntcn_jax.animation.rig import UP, Rig

_SPINDLE = np.array([(0, 0, 0), (0, 1, 0), (1, 0.3, 0), (0, 0.3, -1), (-1, 0.3, 0), (0, 0.3, 1)])
_SPINDLE_FACES = np.array([face for a, b in ((2, 3), (3, 4), (4, 5), (5, 2)) for face in ((0, b, a), (1, a, b))])
_THICKNESS = collections.defaultdict(lambda: 0.12, Head=0.4, Hips=0.35, Spine=0.8, Spine1=0.8, Spine2=0.8)
"""A spindle's radius, in lengths of its bone."""


def spindles(rig: Rig) -> tuple[Float[np.ndarray, "v 3"], Int[np.ndarray, "f 3"], Int[np.ndarray, "v"]]:
    """The vertices at rest, the triangles, and the bone that moves each vertex."""
    vertices, owners = [], []
    for index, bone in enumerate(rig.bones.values()):
        ends = [child.offset for child in rig.children(bone)] if bone.tip is None else [bone.tip]
        for end in np.unique(ends, axis=0):
            if length := np.linalg.norm(end):
                shape = length * _SPINDLE * (_THICKNESS[bone.name], 1, _THICKNESS[bone.name])
                vertices.append(rig.rest_position(bone) + shape @ geometry.swing(UP, end).T)
                owners.append(index)
    triangles = _SPINDLE_FACES + len(_SPINDLE) * np.arange(len(owners))[:, None, None]
    return np.concatenate(vertices), triangles.reshape(-1, 3), np.repeat(owners, len(_SPINDLE))
