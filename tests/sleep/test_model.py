import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.errors import InputError
from monitor.sleep.staging.model import SHIPPED, load_model, model_from_bytes
from monitor.sleep.staging.stager import Stager

VERSION_1 = Path(__file__).with_name("version1.npz")  # random weights, written by 0.1.0


@pytest.mark.parametrize("resaved", [False, True])
def test_a_version_1_model_gives_what_it_gave_at_each_epochs_end(resaved):
    given_by_0_1_0 = [
        [0.12617498, 0.17854296, 0.22610496, 0.1981909, 0.2709862],
        [0.15571021, 0.15973012, 0.2386023, 0.17575327, 0.2702041],
        [0.16307158, 0.15056542, 0.23801644, 0.18685786, 0.26148871],
        [0.17536086, 0.12363194, 0.20804413, 0.20518696, 0.28777611],
    ]
    samples = lfilter([1], [1, -0.9], np.random.default_rng(1).normal(0, 8, (30_000, 2)), axis=0)
    samples[15_000:] *= 2
    usable = np.ones((300, 2), bool)
    usable[100:160, 1] = False
    model = load_model(VERSION_1)
    if resaved:
        model = model_from_bytes(model.to_bytes())

    stages = Stager(2, model, calibrated=[True, False]).push(samples, usable)

    np.testing.assert_allclose(stages.probabilities[[29, 119, 209, 299]], given_by_0_1_0, atol=1e-7)
    assert not model.uses_amplitude and not model.lead_kinds


def test_a_model_survives_its_file(tmp_path):
    model, path = load_model(), tmp_path / "copy"
    path.write_bytes(model.to_bytes())

    copy = load_model(path)

    for part in ("weights", "hindsight", "leads"):
        np.testing.assert_equal(getattr(copy, part), getattr(model, part))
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
        ({"hindsight.first": np.zeros((1, 2, 3))}, "not a stager's model"),
        ({"leads.output": np.zeros((2, 3, 5))}, "not a stager's model"),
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
