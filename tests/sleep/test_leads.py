import numpy as np
import pytest
from scipy import signal, stats

from monitor.sleep.staging.lead_activity import LeadActivity
from monitor.sleep.staging.leads import CHIN, EYE, SPREAD, measure_lead


def slow(count=3):
    noise = np.random.default_rng(0).standard_t(4, (count, 600))
    return signal.lfilter([5], [1, -0.95], noise)


def test_the_eye_measures_are_scipys_statistics():
    windows = slow()
    iqr, std, skew, kurtosis = np.exp(measure_lead(EYE, windows)[:, SPREAD]).T
    np.testing.assert_allclose(iqr, stats.iqr(windows, axis=1), rtol=0.01)
    np.testing.assert_allclose(std * iqr, windows.std(axis=1))
    np.testing.assert_allclose(skew - 0.3, abs(stats.skew(windows, axis=1)))
    np.testing.assert_allclose(kurtosis - 3, stats.kurtosis(windows, axis=1))


@pytest.mark.parametrize("lead", [EYE, CHIN])
def test_only_the_first_of_four_measures_depends_on_gain_and_none_on_polarity_or_offset(lead):
    change = measure_lead(lead, 100 - 0.5 * slow()) - measure_lead(lead, slow())
    steps = [np.log(0.5), 0, 0, 0]
    spread = steps if lead == EYE else [np.nan] * 4
    np.testing.assert_allclose(change, [steps + spread] * 3, atol=0.01)


@pytest.mark.parametrize("lead", [EYE, CHIN])
def test_a_few_missing_samples_change_little_and_many_give_no_measures(lead):
    windows = np.tile(slow(1), (3, 1))
    windows[1, 100:112] = windows[2, 100:300] = np.nan
    whole, nearly, gapped = measure_lead(lead, windows)
    np.testing.assert_allclose(nearly, whole, atol=0.1)
    assert np.isnan(gapped).all()


def counted(kurtosis, levels=0.0):
    """Which of these consecutive epochs count."""
    time_s, ends = 30 * np.arange(len(kurtosis)), np.ones(len(kurtosis), bool)
    return LeadActivity().push(time_s, levels + 0 * time_s, np.array(kurtosis), ends).tolist()


def test_faint_activity_keeps_a_lead_in_use_but_never_brings_in_a_new_one():
    steady, faint, clear = 3, 4.5, 8
    assert not any(counted([faint] * 5))
    assert counted([clear, steady, steady, steady, faint, steady]) == [1, 1, 1, 0, 1, 1]
    assert counted([clear, faint, faint], np.log([1, 1, 5])) == [1, 1, 0]
    assert not counted([clear, *[steady] * 25, faint])[-1]
