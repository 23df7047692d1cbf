"""Whole runs of `python -m experiments.train` on tiny data, each in processes of its own."""

import functools
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import datasets
from gntcn_jax import lifting
from gntcn_jax.models import weights
from gntcn_jax.training import checkpoints
from tests import downloads, synthetic

STEPS = 24
TINY = (
    "model.gcn_width=4 model.gcn_layers=1 model.bone_gcn=false model.gcn_outputs=2 model.mlp_widths=8 "
    "model.joint_width=16 model.root_width=4 model.velocity_width=4 model.dilations=3 rows=4 echoes=2 row_frames=32 "
    f"shortest_piece=8 steps={STEPS} log_every=4 checkpoint_every=8 optimizer=adam validation_split= "
    "model.gated_dilations=3,6 bfloat16=false"
)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    root = tmp_path_factory.mktemp("train")
    clips = {("cmu_07", "07_01", "amc"): 60, ("cmu_07", "07_02", "amc"): 9, ("cmu_02", "02_01", "amc"): 40}
    datasets.prepare("mocap", downloads.packed_mocap(root / "source", clips), root / "data")

    def start(workdir, *flags, changes="", **environment):
        command = [sys.executable, "-m", "experiments.train", "--config=shipped", f"--workdir={workdir}"]
        command += [f"--data_dir={root / 'data'}", *(f"--set={each}" for each in f"{TINY} {changes}".split()), *flags]
        environment = (
            os.environ | {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_backend_optimization_level=0"} | environment
        )
        return subprocess.Popen(
            command, cwd=Path(__file__).parents[2], env=environment, stderr=subprocess.PIPE, text=True
        )

    return start


def finish(process, status=0):
    try:
        log = process.communicate(timeout=600)[1]
    finally:
        process.kill()
    assert process.returncode == status, log[-3000:]
    return log


@pytest.fixture(scope="module")
def unbroken(start, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    finish(start(workdir))
    return workdir


def largest_difference(first, second):
    differences = jax.tree.map(lambda a, b: np.abs(a - b).max(), first.params, second.params)
    return max(jax.tree.leaves(differences))


def test_a_run_moves_all_four_networks_and_leaves_curves_and_usable_weights(unbroken):
    early, late = checkpoints.export(unbroken, 8), checkpoints.export(unbroken)
    for name in ("gcn", "joint_tcn", "root_tcn", "velocity_tcn"):
        assert all(jax.tree.leaves(jax.tree.map(lambda a, b: (a != b).any(), early.params[name], late.params[name])))
    assert largest_difference(early, late) > 1e-2
    assert any(b"train/mpjpe_mm" in file.read_bytes() for file in (unbroken / "curves").iterdir())
    poses = lifting.lift(
        synthetic.keypoints(synthetic.walk(5)), synthetic.CAMERA, weights.load(unbroken / "weights.npz")
    )
    assert poses.joints.shape == (5, 17, 3)


def test_two_devices_train_like_one(start, unbroken, tmp_path):
    log = finish(start(tmp_path, JAX_NUM_CPU_DEVICES="2"))
    assert "on 2 devices" in log
    assert largest_difference(checkpoints.export(tmp_path), checkpoints.export(unbroken)) < 1e-4


def test_two_processes_train_like_one(start, unbroken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = (f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--hosts=2")
    hosts = [start(tmp_path, *flags, f"--host={host}") for host in range(2)]
    try:
        assert all("on 2 devices" in finish(host) for host in hosts)
    finally:
        hosts[1].kill()
    assert largest_difference(checkpoints.export(tmp_path), checkpoints.export(unbroken)) < 1e-4


def test_a_killed_run_resumes_and_equals_an_unbroken_one(start, unbroken, tmp_path):
    doomed = start(tmp_path, changes="checkpoint_every=2")
    while not any(path.name.isdecimal() for path in tmp_path.glob("checkpoints/*")):
        assert doomed.poll() is None, doomed.stderr.read()
        time.sleep(0.005)
    doomed.kill()
    finish(doomed, -9)
    log = finish(start(tmp_path))
    assert "training steps 0 to" not in log
    assert f"training steps {STEPS} to" not in log
    assert largest_difference(checkpoints.export(tmp_path), checkpoints.export(unbroken)) == 0


def test_one_command_rebuilds_weights_from_clips_and_its_run_resumes_without_a_config(tmp_path):
    source = downloads.packed_mocap(tmp_path / "source", {("cmu_07", "07_01", "amc"): 60})
    changes = [f"--set={each}" for each in f"{TINY} steps=2".split()]
    run = functools.partial(subprocess.run, check=True, cwd=Path(__file__).parents[2])
    command = ["experiments.rebuild", f"--source={source}", f"--workdir={tmp_path}", f"--out={tmp_path / 'new.npz'}"]
    run([sys.executable, "-m", *command, *changes])
    run([sys.executable, "-m", "experiments.train", f"--workdir={tmp_path}", f"--data_dir={tmp_path / 'data'}"])
    rebuilt, resumed = (weights.load(tmp_path / name) for name in ("new.npz", "weights.npz"))
    assert '"step": 2' in rebuilt.provenance
    jax.tree.map(np.testing.assert_array_equal, rebuilt.params, resumed.params)
