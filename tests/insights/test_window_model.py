import numpy as np
import pytest

from monitor.insights.window_model import model_at, refit_robustly
from monitor.insights.window_rhythms import rhythms_at
from monitor.settings import Settings
from tests.insights.nights import SETTINGS, coloured, of_array, simulated


@pytest.mark.parametrize("label", ["C4", "Resp chest"])
def test_the_model_shown_is_the_pipelines_fit(label):
    history = simulated()[1]
    settings = Settings(hop=0.5)
    samples = history.signal([label], 0, 100)[:, 0]
    history = of_array(samples, history.layout_of(label).rate, [label], settings)
    fits = history.fits(label)
    model = model_at(history, label, 60.0 + 0.1 * (label != "C4"), settings)
    np.testing.assert_allclose(model.coefficients.centre, fits.mean[12], atol=1e-3)
    assert (model.low < model.decibels).all() and (model.decibels < model.high).all()


def test_evidence_finds_the_order_and_a_sinusoid():
    noise, settings = coloured(np.random.default_rng(0), 3000, 0.7), Settings(order="auto")
    model = model_at(of_array(noise, 100, ["C3"], settings), "C3", 30, settings)
    assert model.order_log_odds.argmax() == 0 and len(model.poles) == 1
    assert model.harmonic_log_odds.max() < 5
    for amplitude in (5, 5000):
        wave = amplitude * np.sin(2 * np.pi * 0.13 * np.arange(3000))
        model = model_at(of_array(noise + wave, 100, ["C3"]), "C3", 30, SETTINGS)
        best = model.harmonic_frequencies[model.harmonic_log_odds.argmax()]
        assert best == pytest.approx(13, abs=0.1) and model.harmonic_log_odds.max() > 10


@pytest.mark.parametrize(("hertz", "amplitude"), [([12.73], 1e5), ([10, 10.3], 10), ([6, 21], 500)])
def test_a_windows_rhythms_are_counted_and_located(hertz, amplitude):
    waves = amplitude * np.sin(2 * np.pi * np.outer(np.arange(1000) / 100, hertz)).sum(axis=1)
    history = of_array(coloured(np.random.default_rng(0), 1000) + waves, 100, ["C3"])
    draws = rhythms_at(history, "C3", 10, SETTINGS).frequencies
    assert draws.convergence.converged and len(draws.mean) == len(hertz)
    assert np.all(abs(draws.mean - hertz) < 3 * draws.std) and draws.std.max() < 0.02


def test_noise_has_no_rhythm():
    history = of_array(coloured(np.random.default_rng(0), 6000), 100, ["C3"])
    for time_s in range(10, 61, 5):
        assert "No steady rhythm" in rhythms_at(history, "C3", time_s, SETTINGS).reason


def test_the_robust_refit_marks_spikes_and_recovers_what_they_hide():
    signal, spikes = coloured(np.random.default_rng(1), 3000), np.arange(25, 500, 50)
    signal[2500 + spikes] += 100 * (-1) ** np.arange(10)
    settings = Settings(order=1, mains="off")
    refit = refit_robustly(of_array(signal, 100, ["C3"], settings), "C3", 30, settings)
    assert refit.discounted[spikes].all() and refit.discounted.sum() < 15
    assert refit.plain[2, 0] < 0.7 and refit.robust[0, 0] == pytest.approx(0.9, abs=0.06)
    assert refit.convergence.converged


@pytest.mark.parametrize("job", [model_at, rhythms_at, refit_robustly])
def test_a_window_with_no_fit_gets_a_reason(job):
    history = of_array(np.zeros(3000), 100, ["C3"])
    assert "flat" in job(history, "C3", 30, SETTINGS).reason
    assert "needs 5 s" in job(history, "C3", 2, SETTINGS).reason
