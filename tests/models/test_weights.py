import json

import jax
import numpy as np
import pytest

from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.models import config, weights


def test_the_shipped_weights_are_small_and_from_motion_capture_alone():
    shipped = weights.load(weights.SHIPPED)  # with a path, the shapes are checked against the config
    provenance = json.loads(shipped.provenance)
    assert shipped.config == config.WHOLE_BODY
    assert weights.SHIPPED.stat().st_size < 25e6
    first, second = provenance["mean_of"]
    assert (first["datasets"], first["init_from"], second["datasets"]) == (["mocap"], "", ["mocap"])


def test_saving_and_loading_changes_nothing(tmp_path):
    shipped = weights.load()
    weights.save(shipped, tmp_path / "w.npz")
    again = weights.load(tmp_path / "w.npz")
    assert (again.config, again.provenance) == (shipped.config, shipped.provenance)
    jax.tree.map(np.testing.assert_array_equal, again.params, shipped.params)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": json.dumps({"joint_width": 7})}, "do not fit"),
        ({"config": json.dumps({"heads": 7})}, "config that this gntcn does not know"),
        ({"config": json.dumps({"joint_width": "wide"})}, "config that this gntcn does not know"),
        ({"format_version": 2}, "format_version 2"),
        ({"params/gcn/output/bias": np.full(87, np.nan)}, "not finite"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, change, cause):
    npz.write(tmp_path / "bad.npz", dict(np.load(weights.SHIPPED)) | change)
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        weights.load(tmp_path / "bad.npz")


def test_a_pickle_in_the_file_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    np.savez(tmp_path / "bad.npz", **dict(np.load(weights.SHIPPED)) | {"config": np.array(Trap())})
    with pytest.raises(InputError, match="plain arrays"):
        weights.load(tmp_path / "bad.npz")
    assert not (tmp_path / "ran").exists()
