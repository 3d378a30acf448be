"""Stages a real night through the whole pipeline, as recorded and changed in many ways.

    python scripts/check_accuracy.py [RECORDING] [--model FILE]

The recording's first channel is used. The exit status is 1 if any check misses its target.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from monitor.files.arrays import ArrayRecording
from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import find_hypnogram
from monitor.settings import Settings
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.stages import EPOCH_S, UNKNOWN, WAKE, likeliest
from monitor.sleep.staging.model import load_model
from monitor.training.evaluation import Answers, answer
from monitor.training.nights import ScoredNight, measure_recording

NIGHT = Path(__file__).parents[2] / "shared" / "sleep" / "night" / "ucddb018-PSG.edf"
HOUR, SETTLING = 3600 // EPOCH_S, 1200 // EPOCH_S  # in epochs


@dataclass(frozen=True)
class Check:
    """A changed night's score, beside the unchanged night's kappa on the same epochs."""

    name: str
    score: Agreement
    unchanged: float
    passed: bool


class Trial:
    """One channel of a scored night, to be staged again after each change."""

    def __init__(self, path: Path, model: str | None = None) -> None:
        recording = open_recording(path)
        hypnogram = find_hypnogram(path, recording)
        if hypnogram is None:
            sys.exit(f"{path} has no hypnogram beside it")
        stream = recording.streams[0]
        chunks = [chunk for batch in recording.batches(3600) for chunk in batch.chunks]
        signal = np.concatenate([chunk.samples[:, 0] for chunk in chunks if chunk.stream == stream])
        self.rate, self.label = round(stream.rate), stream.channels[0].label
        self.epoch = EPOCH_S * self.rate
        self.scored = hypnogram.stages[: len(signal) // self.epoch]
        self.signal = signal[: len(self.scored) * self.epoch] * stream.channels[0].scale
        self.settings = Settings(model=model)
        self.unchanged = self.stage(self.signal, self.rate)

    def stage(self, signal: np.ndarray, rate: int) -> Answers:
        epochs = len(signal) // (EPOCH_S * rate)
        recording = ArrayRecording(signal, rate, [self.label], "µV")
        measures, _ = measure_recording(recording, self.settings, epochs)
        night = ScoredNight("", measures, np.full(epochs, UNKNOWN))
        return answer([night], load_model(self.settings.model))[0]

    def score(self, probabilities: np.ndarray, last: int = 0) -> Agreement:
        """On the night's last epochs, or all of them."""
        probabilities = probabilities[-last:]
        return agreement(self.scored[-last:], likeliest(probabilities), probabilities)

    def check(self, name: str, signal: np.ndarray, *, rate: int = 0, last: int = 0) -> Check:
        """A change throughout may lose 0.03 of kappa, and one that must first settle 0.05."""
        live = self.stage(signal, rate or self.rate).live
        score, unchanged = self.score(live, last), self.score(self.unchanged.live, last).kappa
        close = score.kappa >= unchanged - (0.05 if last else 0.03)
        prompt = not np.isnan(live[0, 0])
        return Check(name, score, unchanged, close and prompt and score.coverage >= 0.95)

    def with_drops(self, share: float) -> np.ndarray:
        """The signal, with this share of it missing in pieces of 50 to 500 ms."""
        random, signal = np.random.default_rng(0), self.signal.copy()
        lengths = random.uniform(0.05, 0.5, round(share * len(signal) / self.rate / 0.275))
        for length in np.rint(lengths * self.rate).astype(int):
            signal[random.integers(len(signal) - length) :][:length] = np.nan
        return signal

    def with_gain_step(self, gain: float) -> Check:
        middle = len(self.scored) // 2
        signal = self.signal.copy()
        signal[middle * self.epoch :] *= gain
        last = len(self.scored) - middle - SETTLING
        return self.check(f"Gain × {gain:g} from mid-night", signal, last=last)

    def checks(self) -> Iterator[Check]:
        signal, epochs = self.signal, len(self.scored)
        live, smoothed = self.score(self.unchanged.live), self.score(self.unchanged.smoothed)
        yield Check("As recorded", live, live.kappa, live.kappa >= 0.8 and live.coverage >= 0.97)
        yield Check("Smoothed afterwards", smoothed, live.kappa, smoothed.kappa > live.kappa)
        for gain in (0.3, 3, -1):
            yield self.check(f"Gain × {gain:g}", gain * signal)
        for rate in (200, 256, 500):
            yield self.check(f"At {rate} Hz", resample_poly(signal, rate, self.rate), rate=rate)
        yield self.check("Offset of 50 mV", signal + 50_000)
        for mains in (50, 60):
            hum = 50 * np.sin(2 * np.pi * mains / self.rate * np.arange(len(signal)))
            yield self.check(f"Hum of 50 µV at {mains} Hz", signal + hum)
        yield self.check("2% dropped in 50–500 ms pieces", self.with_drops(0.02))
        for start in range(HOUR, epochs - 2 * SETTLING, HOUR):
            late, last = signal[start * self.epoch :], epochs - start - SETTLING
            yield self.check(f"Started at hour {start // HOUR}", late, last=last)
        awake = signal.reshape(epochs, -1)[np.resize(np.flatnonzero(self.scored == WAKE), HOUR)]
        longer = np.concatenate([awake.ravel(), signal])
        yield self.check("After an extra hour awake", longer, last=epochs - SETTLING)
        yield from map(self.with_gain_step, (0.3, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the stager on a real night.")
    parser.add_argument("recording", nargs="?", type=Path, default=NIGHT)
    parser.add_argument("--model")
    arguments = parser.parse_args()

    print(f"{'':32}{'Coverage':>9}{'Kappa':>8}{'Change':>8}")
    missed = False
    for check in Trial(arguments.recording, arguments.model).checks():
        score, change = check.score, check.score.kappa - check.unchanged
        verdict = "" if check.passed else "  misses its target"
        print(f"{check.name:32}{score.coverage:9.3f}{score.kappa:8.3f}{change:+8.3f}{verdict}")
        missed |= not check.passed
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
