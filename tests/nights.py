"""Small simulated signals, and a way to run them through the pipeline."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

import monitor
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.updates import Updates
from monitor.settings import Settings
from monitor.signals.channels import describe_channels
from monitor.signals.streams import Chunk, Stream
from monitor.sleep.stages import N3
from monitor.sleep.staging.model import load_model


def background(seconds, rate=200, channels=1, seed=0):
    """Steady noise of about 25 µV, with EEG's slope. The monitor takes it for a dead lead's."""
    noise = np.random.default_rng(seed).normal(size=(round(seconds * rate), channels))
    slow = signal.lfilter([1], [1, -np.exp(-2 * np.pi * 1.5 / rate)], noise, axis=0)
    return 25 * slow / slow.std()


def eeg(seconds, rate=200, channels=1, seed=0):
    """The same with a theta rhythm, which passes for EEG."""
    samples = background(seconds, rate, channels, seed)
    samples += 4 * signal.lfilter(*signal.iirpeak(min(6.5, rate / 4), 8, rate), samples, axis=0)
    return 25 * samples / samples.std()


def movements(seconds, rate, gains):
    """Simulated muscle, in all channels at once: a burst of any size in each epoch."""
    random = np.random.default_rng(0)
    sizes = random.lognormal(0, 0.7, (seconds // 30, 1)) * (abs(np.arange(30) - 5) < 3)
    return np.outer(sizes.repeat(rate), gains) * random.normal(size=(seconds * rate, len(gains)))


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


def always_n3(folder):
    """Write a stager that is sure of N3, whatever EEG it is given, and return its path."""
    model, path = load_model(), folder / "always-n3.npz"
    output = model.weights["output"].copy()
    output[:, -1, N3] += 200
    path.write_bytes(replace(model, weights=model.weights | {"output": output}).to_bytes())
    return str(path)


@dataclass
class Peak:
    time_s: float
    size: float


class Peaks(monitor.Processor):
    """A lab's own processor: the first channel at each whole second, and its samples over 30 µV."""

    def push(self, results):
        for part in results.signals:
            index, values = part.start + 1 + np.arange(len(part.samples)), part.samples[:, 0]
            time_s, whole = index / part.layout.rate, index % part.layout.rate == 0
            yield monitor.Series("level", time_s[whole], values[whole], ["first"], "µV")
            over = values > 30
            yield monitor.Records("peaks", list(map(Peak, time_s[over], values[over])))
