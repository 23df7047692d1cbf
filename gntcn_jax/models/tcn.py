"""The dilated temporal convolutional network that all three heads share (Fig. 6)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gntcn_jax.models import layers
from gntcn_jax.models.layers import SMALL, Dense, product


def continues(segment: Int[Array, "*batch t"], offset: int) -> Bool[Array, "*batch t"]:
    """Whether frame `t + offset` exists and belongs to the same sequence as frame `t`."""
    target = jnp.arange(segment.shape[-1]) + offset
    return (jnp.roll(segment, -offset, -1) == segment) & (target >= 0) & (target < segment.shape[-1])


def shift(
    values: Float[Array, "*batch t width"], segment: Int[Array, "*batch t"], offset: int
) -> Float[Array, "*batch t width"]:
    """The values of frame `t + offset`; past either end of its sequence, frame `t` stands in for it."""
    if offset == 0 or abs(offset) >= segment.shape[-1]:
        return values
    return jnp.where(continues(segment, offset)[..., None], jnp.roll(values, -offset, -2), values)


class TemporalConv(nn.Module):
    """A dilated convolution over sequences that lie end to end; `segment` keeps them from seeing each other."""

    width: int
    kernel: int
    dilation: int
    causal: bool

    @nn.compact
    def __call__(
        self, values: Float[Array, "*batch t inputs"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t width"]:
        first = 1 - self.kernel if self.causal else -(self.kernel // 2)
        offsets = [self.dilation * (first + tap) for tap in range(self.kernel)]
        if values.shape[-1] < self.width:
            return Dense(self.width)(jnp.concatenate([shift(values, segment, each) for each in offsets], -1))
        kernels, bias = _Taps(self.kernel, self.width, name="Dense_0")(values.shape[-1])
        # The same sum, but shifting the products takes one pass over memory, and shifting the values three.
        return (
            sum(shift(product(values, kernel), segment, each) for kernel, each in zip(kernels, offsets, strict=True))
            + bias
        )


class _Taps(nn.Module):
    """The parameters of an `nn.Dense` over taps that lie side by side."""

    taps: int
    width: int

    @nn.compact
    def __call__(self, inputs: int) -> tuple[list[Float[Array, "inputs width"]], Float[Array, "width"]]:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (self.taps * inputs, self.width))
        return jnp.split(kernel, self.taps), self.param("bias", nn.initializers.zeros, (self.width,))


class Tcn(nn.Module):
    """An input convolution, residual blocks of a dilated and a pointwise convolution, and a linear output."""

    width: int
    outputs: int
    kernel: int = 3
    dilations: tuple[int, ...] = (1, 3, 9, 27, 81)
    """The first is the input convolution's."""
    causal: bool = False

    @nn.compact
    def __call__(
        self, values: Float[Array, "*batch t inputs"], segment: Int[Array, "*batch t"]
    ) -> tuple[Float[Array, "*batch t outputs"], Float[Array, "*batch t width"]]:
        """The outputs, and the features that they are read from."""
        hidden = TemporalConv(self.width, self.kernel, self.dilations[0], self.causal)(values, segment)
        for dilation in self.dilations[1:]:
            update = TemporalConv(self.width, self.kernel, dilation, self.causal)(nn.RMSNorm()(hidden), segment)
            hidden += Dense(self.width, kernel_init=SMALL)(nn.relu(update))
        return Dense(self.outputs, kernel_init=nn.initializers.zeros, name="output")(hidden), hidden


class GatedTcn(nn.Module):
    """Gated blocks, each of which first mixes every feature with its own values a dilation before and after.

    Past the end of a sequence those are 0, so the network can tell the end from stillness.
    """

    width: int
    outputs: int
    dilations: tuple[int, ...]

    @nn.compact
    def __call__(
        self, values: Float[Array, "*batch t inputs"], segment: Int[Array, "*batch t"]
    ) -> tuple[Float[Array, "*batch t outputs"], Float[Array, "*batch t width"]]:
        """The outputs, and the features that they are read from."""
        hidden = Dense(self.width)(values)
        for index, dilation in enumerate(self.dilations):
            taps, normed = (
                self.param(f"taps_{index}", nn.initializers.normal(0.5), (3, 1, self.width)),
                layers.normed(hidden),
            )
            before, after = (
                jnp.roll(normed, -each, -2) * continues(segment, each)[..., None] for each in (-dilation, dilation)
            )
            hidden += layers.gated(taps[0] * before + (1 + taps[1]) * normed + taps[2] * after)
        return Dense(self.outputs, kernel_init=nn.initializers.zeros, name="output")(hidden), hidden
