import hashlib
import json
import pickle

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.sleep.staging.model import SHIPPED, load_model


def test_a_model_survives_its_file(tmp_path):
    model, path = load_model(), tmp_path / "copy"
    path.write_bytes(model.to_bytes())

    copy = load_model(path)

    np.testing.assert_equal(copy.weights, model.weights)
    assert copy.trained_on == model.trained_on
    assert copy.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    "contents",
    [b"", b"W\nN2\n", pickle.dumps({"weights": 1}), SHIPPED.read_bytes()[:5000]],
    ids=["empty", "text", "pickle", "cut off"],
)
def test_another_kind_of_file_is_refused_by_name(tmp_path, contents):
    (tmp_path / "mine.npz").write_bytes(contents)
    with pytest.raises(InputError, match=r"mine\.npz is not a stager's model"):
        load_model(tmp_path / "mine.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"about": json.dumps({"format": "sleep-monitor stager", "version": 99})}, "upgrade"),
        ({"about": "[]"}, "not a stager's model"),
        ({"first": np.zeros((1, 2, 3))}, "not a stager's model"),
        ({"first": np.array([{}], dtype=object)}, "not a stager's model"),
        ({"centre": load_model().weights["centre"] * np.nan}, "not a stager's model"),
    ],
)
def test_a_newer_or_unsound_model_is_refused(tmp_path, change, message):
    with np.load(SHIPPED) as arrays:
        np.savez(tmp_path / "mine.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "mine.npz")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the model .*absent\.npz"):
        load_model(tmp_path / "absent.npz")
