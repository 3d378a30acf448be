import numpy as np
import pytest

from monitor.sleep.agreement import agreement
from monitor.sleep.stages import N1, N2, REM, WAKE, likeliest
from monitor.sleep.staging.model import load_model
from monitor.sleep.staging.smoothing import smooth

SURE = 0.01 + 0.95 * np.eye(5)


def test_a_doubtful_epoch_is_settled_by_what_follows_it():
    doubtful = [0.02, 0.02, 0.47, 0.01, 0.48]
    for later in (N2, REM):
        night = np.array([SURE[N2]] * 10 + [doubtful] + [SURE[later]] * 10)
        assert likeliest(smooth(night))[10] == later


def test_smoothing_beats_filtering_on_a_simulated_markov_chain():
    random, transitions = np.random.default_rng(0), load_model().weights["transitions"]
    transitions /= transitions.sum(axis=1, keepdims=True)
    stages, live = [WAKE], [SURE[WAKE]]
    for _ in range(3000):
        stages.append(random.choice(5, p=transitions[stages[-1]]))
        likelihood = np.exp(1.5 * (1.5 * np.eye(5)[stages[-1]] + random.normal(size=5)))
        belief = live[-1] @ transitions * likelihood
        live.append(belief / belief.sum())
    filtered, smoothed = (likeliest(each) for each in (np.array(live), smooth(np.array(live))))
    assert agreement(stages, smoothed).kappa > agreement(stages, filtered).kappa + 0.02


def test_a_sure_awakening_is_not_smoothed_away():
    night = SURE[[N2] * 10 + [WAKE, N1] + [N2] * 10]
    assert likeliest(smooth(night))[10] == WAKE


def test_unknown_stays_unknown_and_spreads_to_no_neighbour():
    night = np.random.default_rng(0).dirichlet(np.ones(5), 40)
    night[[0, 7, 8, 39]] = np.nan
    smoothed = smooth(night)
    assert np.array_equal(np.isnan(smoothed), np.isnan(night))
    assert np.allclose(smoothed[1:7].sum(axis=1), 1)


@pytest.mark.parametrize("epochs", [0, 1])
def test_the_shortest_nights_keep_their_shape(epochs):
    assert smooth(np.eye(5)[:epochs]).shape == (epochs, 5)
