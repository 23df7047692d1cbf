"""The sizes of the networks, and the presets."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """The defaults are the paper's."""

    joint_gcn: bool = True
    bone_gcn: bool = True
    directed_joints: bool = True
    """False weighs the joint graph's edges by hops alone, as an ordinary undirected GCN does."""
    directed_bones: bool = True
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
    end_to_end: bool = False
    """Whether the joint-TCN also sees the 2D input and the GCNs' features, and sends its gradient into the GCNs."""
    residual: bool = False
    """Whether the joint-TCN corrects the GCNs' pose, and the root-TCN the pelvis that fits that pose to the image."""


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
