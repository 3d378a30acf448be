import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from monitor import EvokedModel, InputError
from tests.bayes.signals import coverage, read_night

SITES = np.array([[4, 1.5, 0], [1.5, 1, 0.3], [0, 0.3, 2]])
TIMES = 0.8 ** abs(np.subtract.outer(np.arange(20), np.arange(20)))
RESPONSE = np.outer([3, 1, -2], np.hanning(20))


def posterior(trials):
    model = EvokedModel(*trials.shape[1:])
    for trial in trials:
        model.add(trial)
    return model.posterior()


def simulated_trials(n, rng):
    return stats.matrix_normal(RESPONSE, SITES, TIMES).rvs(n, random_state=rng)


def test_the_mean_and_both_covariances_are_recovered(rng):
    trials = simulated_trials(2000, rng)
    response = posterior(trials)
    assert_allclose(response.mean, trials.mean(axis=0), atol=1e-12)
    assert_allclose(response.site_covariance, SITES, atol=0.12)
    assert_allclose(response.time_covariance, TIMES, atol=0.08)


def test_one_site_has_the_ordinary_t_interval(rng):
    trials = rng.normal(size=(7, 1, 30))
    expected = stats.t(6, trials.mean(axis=0), stats.sem(trials)).interval(0.9)
    assert_allclose(posterior(trials).interval(0.9), expected)


@pytest.mark.parametrize("n_trials", [4, 30])
def test_the_band_covers_as_stated(n_trials, rng):
    runs = simulated_trials(300 * n_trials, rng).reshape(300, n_trials, 3, 20)
    covered = [coverage(posterior(trials).interval(), RESPONSE) for trials in runs]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_a_response_added_to_real_eeg_is_recovered_and_covered(shared, rng):
    path = shared / "sleep" / "nights_20hz" / "SC4051E0-PSG.edf"
    sites = np.array([read_night(path, channel)[0] for channel in range(3)])
    onsets = rng.integers(0, sites.shape[1] - 20, (200, 40))
    runs = sites[:, onsets[..., None] + np.arange(20)].transpose(1, 2, 0, 3) + 10 * RESPONSE
    responses = [posterior(trials) for trials in runs]
    covered = [coverage(each.interval(), 10 * RESPONSE) for each in responses]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
    assert np.mean([each.interval()[0][0, 10] > 0 for each in responses]) > 0.95


def test_spoilt_trials_are_left_out_and_one_trial_has_no_band():
    model = EvokedModel(3, 20)
    assert np.isnan(model.posterior().mean).all()
    assert model.add(RESPONSE) and not model.add(RESPONSE * np.nan)
    assert_allclose(model.posterior().mean, RESPONSE)
    assert np.isnan(model.posterior().interval()).all()
    with pytest.raises(InputError, match=r"give \(3, 20\)"):
        model.add(RESPONSE.T)
