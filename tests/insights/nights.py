"""Histories filled by the real pipeline."""

from functools import cache

import numpy as np

from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.pipeline.core import Pipeline
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight

SETTINGS = Settings(hop=5)
STAGES = ["W"] * 20 + ["N2"] * 20 + ["N3"] * 20


def growing(recording, step_s, settings=SETTINGS, history=None):
    """Yield a history after each batch."""
    history, pipeline = history or History(), Pipeline(settings, stage_interval_s=30)
    for batch in recording.batches(step_s):
        history.write(pipeline.push(batch))
        yield history


def filled(recording, settings=SETTINGS, history=None):
    return list(growing(recording, 600, settings, history))[-1]


def of_array(samples, rate, labels, settings=SETTINGS, **options):
    return filled(ArrayRecording(samples, rate, labels, "uV", **options), settings)


@cache
def simulated():
    """Half an hour of simulated wake, N2 and N3, and its history. Only for reading."""
    night = SimulatedNight(stages=STAGES)
    return night, filled(night)


def coloured(random, shape, pole=0.9):
    """Noise whose power falls with frequency, as the EEG's does."""
    from scipy.signal import lfilter

    return 5 * lfilter([1], [1, -pole], random.standard_normal(shape), axis=0)


def scalp(random, samples, channels):
    """Electrodes that share two sources."""
    mixing = random.uniform(0.5, 1, (2, channels))
    return coloured(random, (samples, 2)) @ mixing + 0.2 * coloured(random, (samples, channels))


def eeg_labels(count):
    return [f"EEG {index}" for index in range(count)]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
