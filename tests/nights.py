"""Small simulated signals, and a way to run them through the pipeline."""

import numpy as np
from scipy import signal

from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.updates import Updates
from monitor.settings import Settings
from monitor.signals.channels import describe_channels
from monitor.signals.streams import Chunk, Stream


def eeg(seconds, rate=200, channels=1, seed=0):
    """Noise with an EEG-like spectrum, of about 25 µV."""
    noise = np.random.default_rng(seed).normal(size=(round(seconds * rate), channels))
    slow = signal.lfilter([1], [1, -np.exp(-2 * np.pi * 1.5 / rate)], noise, axis=0)
    return 25 * slow / slow.std()


def stream(labels=("C4-M1",), rate=200, unit="uV", name="amp"):
    return Stream(name, float(rate), describe_channels(labels, [unit] * len(labels)))


def batches(source, samples, size=2000, start=0):
    return [
        Batch((source,), (Chunk(source, start + first, samples[first : first + size]),))
        for first in range(0, len(samples), size)
    ]


def results_of(feed, **settings):
    pipeline = Pipeline(Settings().changed(**settings))
    return [pipeline.push(batch) for batch in feed]


def updates_of(feed, **settings):
    updates = Updates()
    return [update for results in results_of(feed, **settings) for update in updates.push(results)]


def between(updates, start_s, end_s):
    found = [update for update in updates if start_s <= update.time_s <= end_s]
    assert found
    return found


def table(updates, label="C4-M1"):
    """Time, stage probabilities and noise level, with NaN for what is unknown."""
    return np.array(
        [
            [
                u.time_s,
                *(u.probabilities or dict.fromkeys("12345")).values(),
                u.channels[label].noise_std,
            ]
            for u in updates
        ],
        dtype=float,
    )
