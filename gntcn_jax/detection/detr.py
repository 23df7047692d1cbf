"""Person boxes from DETR (Carion et al. 2020), as pure JAX functions of the published ResNet-50 weights."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import safetensors
from jaxtyping import Array, Float, UInt8

from gntcn_jax import compiled, downloads, memory
from gntcn_jax.detection import boxes
from gntcn_jax.formats.display import Image

Weights = Mapping[str, Array]

_BACKBONE = "model.backbone.conv_encoder.model."
_BLOCKS_PER_STAGE = (3, 4, 6, 3)
_LAYERS, _HEADS, _EPSILON = 6, 8, 1e-5
_PERSON = 1
_IMAGENET_MEAN, _IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_STRIDE = 32
_PIXELS = 640 * 480
_MIN_SCORE, _SURE_SCORE = 0.7, 0.9
_SAME_BOX_IOU = 0.75


class PersonFinder:
    """The `find` half of a `Detector`."""

    def __init__(self, model_dir: Path | str | None = None) -> None:
        self._weights = load(downloads.fetch(downloads.DETR, model_dir))

    def find(self, image: Image) -> Float[np.ndarray, "people 4"]:
        memory.give_back()  # a run's memory peaks here
        found, scores = find_people(self._weights, image, pixels=_PIXELS)
        memory.give_back()
        return distinct(found, scores)


def distinct(found: Float[np.ndarray, "n 4"], scores: Float[np.ndarray, "n"]) -> Float[np.ndarray, "people 4"]:
    """The likely boxes, surest first. Where DETR is unsure, it also boxes parts and groups of the people it has."""
    kept = np.zeros((0, 4))
    for index in np.argsort(-scores)[: (scores > _MIN_SCORE).sum()]:
        box = found[index]
        if not (boxes.nested(box, kept) if scores[index] < _SURE_SCORE else boxes.iou(box, kept) > _SAME_BOX_IOU).any():
            kept = np.vstack([kept, box])
    return kept


def load(path: Path) -> Weights:
    """The weights as bfloat16, with each batch norm folded into its convolution, and kernels for channels last."""
    with safetensors.safe_open(path, "numpy") as file:
        names, read = file.keys(), file.get_tensor
        weights = {name: _stored(read(name)) for name in names if not name.startswith(_BACKBONE)}
        for norm in (name.removesuffix(".running_var") for name in names if name.endswith(".running_var")):
            conv = norm.replace(".bn", ".conv").replace("downsample.1", "downsample.0")
            gain = read(f"{norm}.weight") / np.sqrt(read(f"{norm}.running_var") + _EPSILON)
            weights[f"{conv}.weight"] = _stored(read(f"{conv}.weight") * gain[:, None, None, None])
            weights[f"{conv}.bias"] = _stored(read(f"{norm}.bias") - read(f"{norm}.running_mean") * gain)
    return weights


def _stored(values: Float[np.ndarray, "*shape"]) -> Array:
    values = values.astype(jnp.bfloat16)
    if values.ndim == 4:
        values = values[..., 0, 0] if values.shape[-1] == 1 else values.transpose(2, 3, 1, 0)
    return jax.device_put(np.ascontiguousarray(values))


def find_people(
    weights: Weights, image: Image, *, pixels: int
) -> tuple[Float[np.ndarray, "100 4"], Float[np.ndarray, "100"]]:
    """Boxes (left, top, right, bottom) and how likely each is a person, from `image` resized to about `pixels`."""
    size = np.array(image.shape[1::-1])
    width, height = (np.clip(np.round(size * np.sqrt(pixels / size.prod()) / _STRIDE), 2, 64) * _STRIDE).astype(int)
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if width < size[0] else cv2.INTER_CUBIC)
    found, scores = jax.device_get(_detr(weights, resized))
    centre, half = found[:, :2] * size, found[:, 2:] * size / 2
    return np.concatenate([centre - half, centre + half], -1), scores


@compiled.Function
def _detr(weights: Weights, image: UInt8[Array, "h w 3"]) -> tuple[Float[Array, "100 4"], Float[Array, "100"]]:
    features = _resnet(weights, (image[None] / 255 - _IMAGENET_MEAN) / _IMAGENET_STD)
    features = _conv(weights, "model.input_projection", features)[0]
    memory, where = features.reshape(-1, features.shape[-1]), _sine_positions(*features.shape)
    for layer in (f"model.encoder.layers.{index}" for index in range(_LAYERS)):
        memory = _attend(weights, f"{layer}.self_attn", memory, where, memory, where)
        memory = _feed_forward(weights, layer, memory)

    queries = weights["model.query_position_embeddings.weight"].astype(jnp.float32)
    x = jnp.zeros_like(queries)
    for layer in (f"model.decoder.layers.{index}" for index in range(_LAYERS)):
        x = _attend(weights, f"{layer}.self_attn", x, queries, x, queries)
        x = _attend(weights, f"{layer}.encoder_attn", x, queries, memory, where)
        x = _feed_forward(weights, layer, x)
    x = _layer_norm(weights, "model.decoder.layernorm", x)

    scores = jax.nn.softmax(_dense(weights, "class_labels_classifier", x))[:, _PERSON]
    for index in range(2):
        x = jax.nn.relu(_dense(weights, f"bbox_predictor.layers.{index}", x))
    return jax.nn.sigmoid(_dense(weights, "bbox_predictor.layers.2", x)), scores


def _resnet(weights: Weights, x: Float[Array, "1 h w 3"]) -> Float[Array, "1 h/32 w/32 2048"]:
    x = jax.nn.relu(_conv(weights, f"{_BACKBONE}conv1", x, stride=2))
    x = jnp.pad(x, ((0, 0), (1, 0), (1, 0), (0, 0)))  # max pooling, which `reduce_window` does far more slowly
    x = jnp.maximum(jnp.maximum(x[:, :-1:2], x[:, 1::2]), x[:, 2::2])
    x = jnp.maximum(jnp.maximum(x[:, :, :-1:2], x[:, :, 1::2]), x[:, :, 2::2])
    for stage, blocks in enumerate(_BLOCKS_PER_STAGE, 1):
        for index in range(blocks):
            block, stride = f"{_BACKBONE}layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
            y = jax.nn.relu(_conv(weights, f"{block}.conv1", x))
            y = jax.nn.relu(_conv(weights, f"{block}.conv2", y, stride=stride))
            shortcut = _conv(weights, f"{block}.downsample.0", x, stride=stride) if index == 0 else x
            x = jax.nn.relu(shortcut + _conv(weights, f"{block}.conv3", y))
    return x


def _conv(weights: Weights, name: str, x: Float[Array, "1 h w c"], *, stride: int = 1) -> Float[Array, "1 y x d"]:
    if (kernel := weights[f"{name}.weight"]).ndim == 2:  # as a plain product it is half as fast again
        return _dense(weights, name, x[:, ::stride, ::stride])
    padding = [(len(kernel) // 2,) * 2] * 2
    kernel = _widened(kernel, x)
    y = jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return y + weights[f"{name}.bias"]


def _sine_positions(rows: int, columns: int, width: int) -> Float[np.ndarray, "rows*columns width"]:
    position = 2 * np.pi * (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angle = position[..., None] / 10_000 ** (np.arange(width // 4) / (width // 4))
    return np.stack([np.sin(angle), np.cos(angle)], -1).reshape(-1, width).astype(np.float32)


def _attend(
    weights: Weights,
    name: str,
    x: Float[Array, "n d"],
    x_position: Float[Array | np.ndarray, "n d"],
    source: Float[Array, "m d"],
    source_position: Float[Array | np.ndarray, "m d"],
) -> Float[Array, "n d"]:
    inputs = {"q": x + x_position, "k": source + source_position, "v": source}
    q, k, v = (_dense(weights, f"{name}.{key}_proj", y).reshape(len(y), _HEADS, -1) for key, y in inputs.items())
    attended = _dense(weights, f"{name}.out_proj", jax.nn.dot_product_attention(q, k, v).reshape(x.shape))
    return _layer_norm(weights, f"{name}_layer_norm", x + attended)


def _feed_forward(weights: Weights, layer: str, x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    y = _dense(weights, f"{layer}.fc2", jax.nn.relu(_dense(weights, f"{layer}.fc1", x)))
    return _layer_norm(weights, f"{layer}.final_layer_norm", x + y)


def _dense(weights: Weights, name: str, x: Float[Array, "*n c"]) -> Float[Array, "*n d"]:
    return x @ _widened(weights[f"{name}.weight"], x).T + weights[f"{name}.bias"]


def _widened(kernel: Array, x: Array) -> Array:
    """In float32, and only once `x` is there: XLA would widen all kernels first, and need more memory than ever."""
    return kernel + 0 * x.ravel()[0]


def _layer_norm(weights: Weights, name: str, x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    return jax.nn.standardize(x, epsilon=_EPSILON) * weights[f"{name}.weight"] + weights[f"{name}.bias"]
