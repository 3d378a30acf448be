"""On simulated measures: movements, which show in the EEG, and noise, which does not."""

import numpy as np
import pytest

from monitor.sleep.stages import N2, WAKE
from monitor.sleep.staging.lead_trust import LeadTrust
from monitor.sleep.staging.leads import LOUDEST, TONE

EPOCHS = 960


def movements(seed):
    return np.random.default_rng(seed).exponential(size=EPOCHS) ** 2 / 4


def counted(lead, eeg, stage=WAKE, size=EPOCHS, column=TONE):
    measures = np.zeros((EPOCHS, 8))
    measures[:, column] = lead
    arrays = measures, eeg, np.eye(5)[[stage] * EPOCHS], np.ones(EPOCHS, bool)
    trust, starts = LeadTrust(), range(0, EPOCHS, size)
    return np.concatenate([trust.push(*(a[at : at + size] for a in arrays))[0] for at in starts])


@pytest.mark.parametrize("seed", range(5))
def test_a_lead_that_moves_with_the_eeg_soon_counts_and_goes_on_counting(seed):
    blur = np.random.default_rng(seed).normal(0, 0.05, EPOCHS)
    counts = counted(movements(seed) + blur, movements(seed))
    assert not counts[:5].any() and counts[40:].all()


def test_noise_as_restless_as_a_sleeper_does_not_count():
    assert not any(counted(movements(seed + 100), movements(seed)).any() for seed in range(20))


@pytest.mark.parametrize("seed", range(5))
def test_a_lead_that_turns_to_restless_noise_is_dropped_and_counts_again_once_mended(seed):
    lead = movements(seed)
    lead[300:600] = movements(seed + 100)[300:600]
    counts = counted(lead, movements(seed))
    assert counts[40:300].all() and not counts[360:600].any() and counts[660:].all()
    np.testing.assert_equal(counted(lead, movements(seed), size=7), counts)


def test_bursts_beside_the_calm_eeg_of_nrem_sleep_drop_a_lead_at_once():
    eeg, lead = movements(0), movements(0)
    eeg[300:], lead[300:] = 0, 3
    asleep, awake = (counted(lead, eeg, stage, column=LOUDEST) for stage in (N2, WAKE))
    assert asleep[299] and not asleep[302] and awake[302]


def test_a_lead_with_no_measures_keeps_its_standing():
    lead = movements(0)
    lead[300:600] = np.nan
    assert counted(lead, movements(0))[600:].all()
