import numpy as np
import pytest

from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import read_hypnogram
from monitor.insights.clusters import States
from monitor.sleep.stages import UNKNOWN
from tests.insights.nights import coloured, filled, of_array, simulated


def test_clusters_recover_simulated_stages_without_seeing_them():
    night, history = simulated()
    states = States(history, "C4")
    found = states.clusters(night.hypnogram.stages)
    assert found.kappa > 0.9
    assert found.counts.sum() == 60
    blind = states.clusters(np.array([], dtype=int)).cluster
    np.testing.assert_array_equal(blind == blind[:, None], found.cluster == found.cluster[:, None])


def test_slow_signals_with_no_stages_are_clustered_and_gaps_are_not():
    random = np.random.default_rng(0)
    signal = np.r_[coloured(random, 12_000, 0.9), coloured(random, 12_000, -0.3)]
    signal[3000:4200] = np.nan
    found = States(of_array(signal, 20, ["C3"]), "C3").clusters()
    assert found.cluster.tolist() == [1] * 5 + [-1] * 2 + [1] * 13 + [0] * 20
    assert (found.commonest == UNKNOWN).all() and np.isnan(found.kappa)


@pytest.mark.parametrize(
    ("name", "least"),
    [("night/ucddb018", 0.7), ("nights_20hz/SC4051E0", 0.5), ("nights_20hz/SC4431E0", 0.3)],
)
def test_clusters_describe_real_scored_nights(shared, name, least):
    history = filled(open_recording(shared / "sleep" / f"{name}-PSG.edf"))
    scored = read_hypnogram(shared / "sleep" / f"{name}-Hypnogram.edf").stages
    found = States(history, next(iter(history.channels))).clusters(scored)
    print(f"{name}: {len(found.counts)} clusters, kappa {found.kappa:.2f}")
    assert found.kappa > least
