"""The sizes of the networks, and the two presets."""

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
    joint_width: int = 1024
    root_width: int = 1024
    velocity_width: int = 1024
    kernel: int = 3
    """1 gives every TCN a window of one frame."""
    dilations: tuple[int, ...] = (3, 9, 27, 81)
    end_to_end: bool = False
    """Whether the joint-TCN also sees the 2D input and the GCNs' features, and sends its gradient into the GCNs."""


PAPER = ModelConfig()
COMPACT = ModelConfig(
    gcn_width=16,
    gcn_outputs=8,
    mlp_widths=(256, 96),
    joint_width=192,
    root_width=48,
    velocity_width=48,
    end_to_end=True,
)
