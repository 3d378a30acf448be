"""A lead's measures are NaN wherever it is not used, and the answer is then exactly the EEG's."""

import numpy as np
import pytest

from monitor.pipeline.plan import lead_chains
from monitor.pipeline.signal_chain import SignalChain
from monitor.pipeline.staging import write_lead
from monitor.settings import Settings
from monitor.signals.montage import all_channels
from monitor.signals.streams import Chunk
from monitor.sleep.staging.leads import CHIN, EYE, LeadBuffer
from tests.nights import stream

RATE, SOUND_S, FAULTY_S = 128, 135, 120
TIME = np.arange(FAULTY_S * RATE) / RATE
SLOPES, SIZES = {EYE: 2, CHIN: 0}, {EYE: 30, CHIN: 2}


def noise(slope, seconds=FAULTY_S, seed=0):
    white = np.random.default_rng(seed).normal(size=seconds * RATE)
    hertz = np.fft.rfftfreq(len(white), 1 / RATE).clip(min=0.3)
    shaped = np.fft.irfft(np.fft.rfft(white) * hertz ** (-slope / 2))
    return shaped / shaped.std()


def resting(lead, seconds, seed=1):
    return SIZES[lead] * noise(SLOPES[lead], seconds, seed)


def sound(lead):
    """Simulated: at rest, with a twitch every 15 s."""
    signal = resting(lead, SOUND_S, seed=2)
    signal.reshape(-1, 15 * RATE)[:, -2 * RATE : -RATE] *= 6
    return signal


def used_at(lead, signal, interval_s=5, size=10**6):
    source = stream([("EOG", "EMG chin")[lead]], RATE)
    (plan,) = lead_chains(all_channels([source]), Settings())
    chain, buffer = SignalChain(plan), LeadBuffer(lead)
    for start in range(0, len(signal), size):
        for piece in chain.push(Chunk(source, start, signal[start : start + size, None])):
            write_lead(buffer, piece)
    ends = np.arange(30, len(signal) // RATE, interval_s)
    return ends[np.isfinite(buffer.measure(ends, ends % 30 == 0)[:, 0])]


FAULTS = {
    "flat": lambda lead: 0 * TIME,
    "railed": lambda lead: 0 * TIME + 187_500,
    "from rail to rail": lambda lead: np.clip(1e5 * noise(4), -3000, 3000),
    "faint white": lambda lead: SIZES[lead] / 5 * noise(0),
    "faint pink": lambda lead: SIZES[lead] / 5 * noise(1),
    "faint brown": lambda lead: SIZES[lead] / 5 * noise(2),
    "loud white": lambda lead: SIZES[lead] * 4 * noise(0),
    "loud pink": lambda lead: SIZES[lead] * 6 * noise(1),
    "loud brown": lambda lead: SIZES[lead] * 15 * noise(2),
    "huge": lambda lead: 1e5 * noise(1),
    "hum": lambda lead: 50 * np.sin(2 * np.pi * 50.03 * TIME) + noise(0),
    "sway": lambda lead: SIZES[lead] * np.sin(2 * TIME),
    "frozen": lambda lead: np.resize(sound(lead)[-1000:], len(TIME)),
}


@pytest.mark.parametrize("lead", [EYE, CHIN])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_lead_is_never_used_or_is_dropped_within_an_epoch(lead, fault):
    faulty = FAULTS[fault](lead)
    assert not len(used_at(lead, faulty))
    assert SOUND_S <= used_at(lead, np.concatenate([sound(lead), faulty])).max() <= SOUND_S + 30


@pytest.mark.parametrize("lead", [EYE, CHIN])
def test_noise_at_a_leads_resting_level_counts_only_for_a_minute_or_so_after_it_was_active(lead):
    rest = resting(lead, 420)
    assert not len(used_at(lead, rest))
    signal = np.concatenate([sound(lead), rest, sound(lead)])
    used = used_at(lead, signal)
    assert {*range(30, 210, 5), *range(575, 690, 5)} <= set(used)
    assert not {*range(215, 555, 5)} & set(used)
    np.testing.assert_equal(used_at(lead, signal, 30, size=777), used[used % 30 == 0])
