"""The joint-GCN and the bone-GCN: a 3D pose from one frame's 2D joints (Eq. 1-3, Fig. 5)."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from gntcn_jax.models import graph, layers
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.layers import Dense


class NodeDense(nn.Module):
    """A fully connected layer with separate weights for each node."""

    width: int

    @nn.compact
    def __call__(self, features: Float[Array, "nodes frames inputs"]) -> Float[Array, "nodes frames width"]:
        nodes, _, inputs = features.shape
        kernel = self.param("kernel", nn.initializers.he_normal(batch_axis=0), (nodes, inputs, self.width))
        return features @ kernel + self.param("bias", nn.initializers.zeros, (nodes, 1, self.width))


class GraphSage(nn.Module):
    """One graph convolution: `relu((A h ⊕ h) W)`, Eq. 2-3."""

    width: int
    directed: bool = True

    @nn.compact
    def __call__(
        self,
        features: Float[Array, "nodes frames inputs"],
        confidence: Float[Array, "nodes frames"],
        hops: Float[np.ndarray, "nodes nodes"],
    ) -> Float[Array, "nodes frames width"]:
        received = graph.propagate(features, confidence, hops, directed=self.directed)
        return nn.relu(NodeDense(self.width)(jnp.concatenate([received, features], -1)))


class Branch(nn.Module):
    """Graph convolutions between two fully connected layers (Fig. 5)."""

    config: ModelConfig
    directed: bool

    @nn.compact
    def __call__(
        self,
        vectors: Float[Array, "nodes frames 2"],
        confidence: Float[Array, "nodes frames"],
        hops: Float[np.ndarray, "nodes nodes"],
    ) -> Float[Array, "frames features"]:
        # Without its confidence as a feature, a missing node looks like one at the origin.
        nodes = jnp.concatenate([vectors, *self.config.confidence_feature * [confidence[..., None]]], -1)
        nodes *= (confidence > 0)[..., None]
        nodes = nn.relu(NodeDense(self.config.gcn_width)(nodes))
        for _ in range(self.config.gcn_layers):
            nodes = GraphSage(self.config.gcn_width, self.directed)(nodes, confidence, hops)
        nodes = NodeDense(self.config.gcn_outputs)(nodes)
        return nodes.swapaxes(0, 1).reshape(nodes.shape[1], -1)


class GatedBlock(nn.Module):
    @nn.compact
    def __call__(self, features: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return features + layers.gated(layers.normed(features))


class PoseGcn(nn.Module):
    """The two branches, and the MLP over both."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self,
        pose: Float[Array, "*batch points 2"],
        confidence: Float[Array, "*batch points"],
        bone_confidence: Float[Array, "*batch bones"],
        extra: Float[Array, "*batch extra"] | None = None,
    ) -> tuple[Float[Array, "*batch points 3"], Float[Array, "*batch features"]]:
        """The pelvis-relative 3D pose, and the MLP's last hidden layer. `extra` goes past the GCNs to the MLP."""
        config, body, batch = self.config, self.config.body, pose.shape[:-2]
        # Nodes lead, so that every layer is a plain matrix product.
        joints = pose.reshape(-1, len(body), 2).swapaxes(0, 1)
        branches = []
        if config.joint_gcn:
            scores = confidence.reshape(-1, len(body)).T
            branches.append(
                Branch(config, config.directed_joints, name="joints")(joints, scores, graph.joint_hops(body))
            )
        if config.bone_gcn:
            bones, scores = jnp.tensordot(body.incidence, joints, 1), bone_confidence.reshape(-1, len(body.bones)).T
            branches.append(Branch(config, config.directed_bones, name="bones")(bones, scores, graph.bone_hops(body)))
        hidden = jnp.concatenate(branches, -1).reshape(*batch, -1)
        if config.mlp_blocks and extra is not None:
            hidden = jnp.concatenate([hidden, extra], -1)
        for width in config.mlp_widths:
            hidden = Dense(width)(hidden)
            hidden = hidden if config.mlp_blocks else nn.relu(hidden)
        for _ in range(config.mlp_blocks):
            hidden = GatedBlock()(hidden)
        output = Dense(3 * len(body), kernel_init=nn.initializers.zeros, name="output")(hidden)
        points = output.reshape(*batch, len(body), 3)
        return points - points[..., :1, :], hidden
