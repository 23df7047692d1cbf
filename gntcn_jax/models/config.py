"""The sizes of the networks, and the presets."""

import dataclasses

from gntcn_jax.errors import InputError
from gntcn_jax.skeleton import SKELETONS, Skeleton


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """The defaults are the paper's."""

    skeleton: str = "joints"
    """The points that are lifted: a key of `skeleton.SKELETONS`."""
    joint_gcn: bool = True
    bone_gcn: bool = True
    directed_joints: bool = True
    """False weighs the joint graph's edges by hops alone, as an ordinary undirected GCN does."""
    directed_bones: bool = True
    confidence_feature: bool = True
    """False keeps confidences from the pose in every way but a directed graph's edges, as the paper does."""
    gcn_width: int = 512
    gcn_layers: int = 3
    gcn_outputs: int = 512
    """Features per node that each branch hands to the MLP."""
    mlp_widths: tuple[int, ...] = (1024, 512)
    mlp_blocks: int = 0
    """Gated residual blocks after those layers. With any, the MLP also sees the 2D input itself."""
    joint_width: int = 1024
    root_width: int = 1024
    velocity_width: int = 1024
    kernel: int = 3
    """1 gives every TCN a window of one frame."""
    dilations: tuple[int, ...] = (3, 9, 27, 81)
    gated_dilations: tuple[int, ...] = ()
    """If given, the joint-TCN is made of one gated block for each, in place of Fig. 6's blocks."""
    stride: int = 1
    """Every tap but those on the 2D input lies a multiple of this away. So training can compute only every so many
    frames, which differ more and teach more, and still trains the very function that runs on all of them."""
    end_to_end: bool = False
    """Whether the joint-TCN also sees the 2D input and the GCNs' features, and sends its gradient into the GCNs."""
    residual: bool = False
    """Whether the joint-TCN corrects the GCNs' pose, and the root-TCN the pelvis that fits that pose to the image."""
    anchored: bool = False
    """Whether the MLP also sees the bones' vectors, and a learnt gate draws each point onto its keypoint's ray."""
    world: bool = False
    """Whether the networks see the camera's turning, and also give their expected errors, the person's height, and from
    the velocity-TCN contacts and velocities in the world. Without it, the velocity-TCN only extrapolates (Eq. 7)."""

    def __post_init__(self) -> None:
        if self.skeleton not in SKELETONS:
            raise InputError(f"the model's skeleton must be {' or '.join(SKELETONS)}, not {self.skeleton!r}")
        if self.stride < 1 or any(each % self.stride for each in (*self.dilations, *self.gated_dilations)):
            raise InputError("the model's dilations must be multiples of its stride")
        if not self.confidence_feature and (self.mlp_blocks or self.anchored):
            raise InputError("mlp_blocks and anchored read confidences, so they need confidence_feature")
        if self.stride > 1 and not self.world:
            raise InputError("Eq. 7 steps from frame to frame, so a model with a stride needs world")

    @property
    def body(self) -> Skeleton:
        return SKELETONS[self.skeleton]


PAPER = ModelConfig()
COMPACT = ModelConfig(
    gcn_width=16,
    gcn_layers=2,
    gcn_outputs=4,
    mlp_widths=(256,),
    mlp_blocks=4,
    joint_width=192,
    root_width=48,
    velocity_width=32,
    end_to_end=True,
    residual=True,
)
SMALL = ModelConfig(
    gcn_width=16,
    gcn_outputs=8,
    mlp_widths=(256, 96),
    joint_width=192,
    root_width=48,
    velocity_width=48,
    end_to_end=True,
)
"""Half of `COMPACT`, and wired more like the paper's: its MLP sees nothing but the GCNs."""
WHOLE_BODY = ModelConfig(
    skeleton="whole_body",
    gcn_width=8,
    gcn_layers=1,
    gcn_outputs=4,
    mlp_widths=(384,),
    mlp_blocks=3,
    joint_width=384,
    root_width=48,
    velocity_width=128,
    dilations=(6, 18),
    gated_dilations=(3, 6, 12, 24, 48, 3, 9, 27, 3),
    stride=3,
    end_to_end=True,
    residual=True,
    anchored=True,
    world=True,
)
