"""Fits the pose prior of bundle adjustment to the training split of the motion capture. Under a minute on a CPU.

python -m experiments.fit_prior --data_dir=DIR --out=gntcn_jax/refinement/pose_prior.npz
"""

from pathlib import Path

import numpy as np
import scipy.special
from absl import flags
from jaxtyping import Float

import datasets
from gntcn_jax import skeleton
from gntcn_jax.cli import binary
from gntcn_jax.formats import npz
from gntcn_jax.refinement import prior

COMPONENTS = 8  # as in SMPLify
_SAMPLES = 40_000
_ROUNDS = 40
_SPREAD_FLOOR = 0.1  # about 6 degrees: directions lie on spheres, so some variances would else be next to nothing


def sample(clips: datasets.Source, count: int, rng: np.random.Generator) -> Float[np.ndarray, "27 count"]:
    """Features of frames drawn by their clip's weight, each with its mirror image."""
    poses, weights = [], []
    for index in range(len(clips)):
        clip = clips[index]
        poses.append(clip["joints"][::5])
        weights.append(np.full(len(poses[-1]), float(clip["weight"])))
    weight = np.concatenate(weights)
    joints = rng.choice(np.concatenate(poses), count // 2, p=weight / weight.sum())
    return prior.features(np.concatenate([joints, joints[:, skeleton.JOINTS.mirrored] * (-1, 1, 1)])).T


def _maximise(values: Float[np.ndarray, "d n"], shares: Float[np.ndarray, "k n"]) -> prior.Mixture:
    mass = shares.sum(1)
    means = shares @ values.T / mass[:, None]
    scatter = np.stack([np.cov(values, aweights=share, ddof=0) for share in shares])
    covariances = scatter + _SPREAD_FLOOR**2 * np.eye(len(values))
    offsets = np.linalg.slogdet(covariances).logabsdet - 2 * np.log(mass)
    return prior.Mixture(means, np.linalg.cholesky(np.linalg.inv(covariances)).mT, offsets - offsets.min())


def fit(values: Float[np.ndarray, "d n"], components: int, rng: np.random.Generator) -> prior.Mixture:
    """Expectation-maximisation, from clusters around seeds that lie far apart (as in k-means++)."""
    squares = [((values.T - rng.choice(values.T)) ** 2).sum(-1)]
    while len(squares) < components:
        nearest = np.min(squares, axis=0)
        squares.append(((values.T - rng.choice(values.T, p=nearest / nearest.sum())) ** 2).sum(-1))
    mixture = _maximise(values, np.eye(components)[np.argmin(squares, axis=0)].T)
    for _ in range(_ROUNDS):
        mixture = _maximise(values, scipy.special.softmax(-prior.component_costs(mixture, values.T) / 2, axis=0))
    return mixture


def main() -> None:
    rng, data_dir = np.random.default_rng(0), flags.FLAGS.data_dir
    mixture = fit(sample(datasets.load("mocap", "train", data_dir), _SAMPLES, rng), COMPONENTS, rng)
    npz.write(Path(flags.FLAGS.out), {name: array.astype(np.float32) for name, array in mixture._asdict().items()})
    held_out = sample(datasets.load("mocap", "validation", data_dir), _SAMPLES, rng)
    median, high = np.percentile(prior.component_costs(mixture, held_out.T).min(0), [50, 99])
    print(f"cost of held-out poses: median {median:.0f}, 99th percentile {high:.0f}")


if __name__ == "__main__":
    flags.DEFINE_string("data_dir", None, "Where `mocap` is prepared; else TFDS's own folder.")
    flags.DEFINE_string("out", None, "The .npz to write.", required=True)
    binary.run(main)
