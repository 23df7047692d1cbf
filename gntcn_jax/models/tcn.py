"""The dilated temporal convolutional network that all three heads share (Fig. 6)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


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
            return nn.Dense(self.width)(jnp.concatenate([shift(values, segment, each) for each in offsets], -1))
        kernels, bias = _Taps(self.kernel, self.width, name="Dense_0")(values.shape[-1])
        # The same sum, but shifting the products takes one pass over memory, and shifting the values three.
        return sum(shift(values @ kernel, segment, each) for kernel, each in zip(kernels, offsets, strict=True)) + bias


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
    dilations: tuple[int, ...] = (3, 9, 27, 81)
    causal: bool = False

    @property
    def receptive_field(self) -> int:
        """How many frames one output depends on."""
        return 1 + (self.kernel - 1) * (1 + sum(self.dilations))

    @nn.compact
    def __call__(
        self, values: Float[Array, "*batch t inputs"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t outputs"]:
        hidden = TemporalConv(self.width, self.kernel, 1, self.causal)(values, segment)
        for dilation in self.dilations:
            update = TemporalConv(self.width, self.kernel, dilation, self.causal)(nn.RMSNorm()(hidden), segment)
            hidden += nn.Dense(self.width, kernel_init=SMALL)(nn.relu(update))
        return nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="output")(hidden)


SMALL = nn.initializers.variance_scaling(0.1, "fan_in", "normal")
