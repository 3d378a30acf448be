"""Stages other labs' raw recordings through the whole pipeline, as recorded and changed.

    python scripts/check_accuracy.py DATA [--model FILE]

DATA holds `night/`, `spindles/` and `wake_and_n3/`. A figure that is out of its bounds is marked,
and the exit status is then 1.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from public_data import (
    HALF_HOURS,
    UCD_RATE,
    command_line,
    files,
    first_channel,
    patients,
    ucd_night,
)
from scipy.signal import resample_poly

from monitor.files.arrays import ArrayRecording
from monitor.pipeline.core import Pipeline
from monitor.settings import Settings
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.stages import EPOCH_S, N2, UNKNOWN, WAKE, likeliest
from monitor.sleep.staging.classifier import live_probabilities
from monitor.sleep.staging.model import load_model
from monitor.training.evaluation import Answers, answer, pooled
from monitor.training.nights import ScoredNight, measure_recording, read_nights

HEADBAND = "AF7-TP9"
LASTING = 4  # epochs: a scorer's change of stage is timed if the stages on both sides last so long
HOUR, SETTLING = 3600 // EPOCH_S, 1200 // EPOCH_S  # in epochs
LEAST_KAPPA, LEAST_HALF_HOUR_KAPPA = 0.82, 0.65
MOST_LOSS, MOST_LOSS_ONCE_SETTLED = 0.03, 0.05  # of kappa, to a change throughout or at the start
MOST_CHANGES = 2  # times the scorer's
MOST_DELAY_S = 30  # that of version 0.1.0
MOST_ECHO, MOST_FALSE_SLEEP = 0.05, 0.02

Finding = tuple[str, bool]
"""A figure in words, and whether it is within its bounds."""


@dataclass(frozen=True)
class Check:
    """A changed night's score, beside the unchanged night's kappa on the same epochs."""

    name: str
    score: Agreement
    unchanged: float
    passed: bool

    @property
    def finding(self) -> Finding:
        coverage, kappa = self.score.coverage, self.score.kappa
        return (
            f"{self.name:32}{coverage:9.3f}{kappa:8.3f}{kappa - self.unchanged:+8.3f}",
            self.passed,
        )


class Trial:
    """The UCD night, to be staged again after each change."""

    def __init__(self, data: Path, model: str | None = None) -> None:
        recording, stages = ucd_night(data)
        signal, stream = first_channel(recording), recording.streams[0]
        self.rate, self.label = round(stream.rate), stream.channels[0].label
        self.epoch = EPOCH_S * self.rate
        self.scored = stages[: len(signal) // self.epoch]
        self.signal = signal[: len(self.scored) * self.epoch] * stream.channels[0].scale
        self.settings = Settings(model=model)
        self.unchanged = self.stage(self.signal, self.rate)

    def stage(self, signal: np.ndarray, rate: int, label: str = "") -> Answers:
        epochs = len(signal) // (EPOCH_S * rate)
        recording = ArrayRecording(signal, rate, [label or self.label], "µV")
        measured, _ = measure_recording(recording, self.settings, epochs)
        night = ScoredNight("", measured, np.full(epochs, UNKNOWN))
        return answer([night], load_model(self.settings.model))[0]

    def score(self, probabilities: np.ndarray, last: int = 0) -> Agreement:
        """On the night's last epochs, or all of them."""
        probabilities = probabilities[-last:]
        return agreement(self.scored[-last:], likeliest(probabilities), probabilities)

    def check(
        self, name: str, signal: np.ndarray, *, rate: int = 0, last: int = 0, label: str = ""
    ) -> Check:
        live = self.stage(signal, rate or self.rate, label).live
        score, unchanged = self.score(live, last), self.score(self.unchanged.live, last).kappa
        close = score.kappa >= unchanged - (MOST_LOSS_ONCE_SETTLED if last else MOST_LOSS)
        prompt = not np.isnan(live[0, 0])
        return Check(name, score, unchanged, close and prompt and score.coverage >= 0.95)

    def with_drops(self, share: float) -> np.ndarray:
        """The signal, with this share of it missing in pieces of 50 to 500 ms."""
        random, signal = np.random.default_rng(0), self.signal.copy()
        lengths = random.uniform(0.05, 0.5, round(share * len(signal) / self.rate / 0.275))
        for length in np.rint(lengths * self.rate).astype(int):
            signal[random.integers(len(signal) - length) :][:length] = np.nan
        return signal

    def as_headband(self, gain: float) -> Check:
        return self.check(f"Gain × {gain:g}, as a headband", gain * self.signal, label=HEADBAND)

    def checks(self) -> Iterator[Check]:
        signal, epochs = self.signal, len(self.scored)
        live, smoothed = self.score(self.unchanged.live), self.score(self.unchanged.smoothed)
        good = live.kappa >= LEAST_KAPPA and live.coverage >= 0.97
        yield Check("As recorded", live, live.kappa, good)
        yield Check("In hindsight", smoothed, live.kappa, smoothed.kappa > live.kappa)
        for gain in (0.75, 1.4, -1):
            yield self.check(f"Gain × {gain:g}", gain * signal)
        yield from map(self.as_headband, (0.3, 3))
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

    def steadiness(self) -> Iterator[Finding]:
        """How the answer each second behaves."""
        pipeline = Pipeline(self.settings, stage_only=True)
        recording = ArrayRecording(self.signal, self.rate, [self.label], "µV")
        staged = (each for batch in recording.batches(600) for each in pipeline.push(batch).staged)
        return steadiness(
            np.concatenate([each.stages.probabilities for each in staged]), self.scored
        )


def steadiness(probabilities: np.ndarray, scored: np.ndarray) -> Iterator[Finding]:
    """Count the changes of stage, time the real ones, and look for an echo of 60 s before."""
    shown = likeliest(probabilities)
    ours, theirs = (np.count_nonzero(np.diff(each[each != UNKNOWN])) for each in (shown, scored))
    steps = np.diff(probabilities, axis=0)
    now, earlier = steps[2 * EPOCH_S :].ravel(), steps[: -2 * EPOCH_S].ravel()
    known = np.isfinite(now + earlier)
    first, settled = [], []
    for epoch in range(LASTING, len(scored) - LASTING):
        before, after = scored[epoch - LASTING : epoch], scored[epoch : epoch + LASTING]
        if before[0] != after[0] and not np.ptp(before) and not np.ptp(after):
            right = shown[epoch * EPOCH_S :][: LASTING * EPOCH_S] == after[0]
            first.append(np.append(right, True).argmax())
            settled.append(len(right) - np.append(~right[::-1], True).argmax())
    yield f"Changes of stage: {ours}, to the scorer's {theirs}", ours <= MOST_CHANGES * theirs
    delay, echo = float(np.mean(first)), np.corrcoef(now[known], earlier[known])[0, 1]
    timing = (
        f"{len(first)} lasting changes first show after {delay:.0f} s on average, and "
        f"stay from {np.mean(settled):.0f} s (at most {LASTING * EPOCH_S} s are counted)"
    )
    yield timing, delay <= MOST_DELAY_S
    yield f"Correlation of steps 60 s apart: {echo:.3f}", abs(echo) < MOST_ECHO


def sleepless(data: Path, settings: Settings) -> Finding:
    """Play each patient's wake epochs end to end, and count those called N2, N3 or REM."""
    counts = []
    for patient in patients(data):
        awake = patient["samples"][patient["stage"] == "W"]
        recording = ArrayRecording(awake.ravel(), UCD_RATE, ["C3-A2"], "µV")
        measured, _ = measure_recording(recording, settings, len(awake))
        stages = likeliest(live_probabilities(measured, load_model(settings.model)))
        counts.append((np.count_nonzero(stages >= N2), len(stages)))
    wrong, total = np.transpose(counts)
    return (
        f"Sleepless nights called N2, N3 or REM: {wrong.sum() / total.sum():.1%} of "
        f"{total.sum()} epochs, and at most {(wrong / total).max():.1%} for one person"
    ), wrong.sum() <= MOST_FALSE_SLEEP * total.sum()


def half_hours(data: Path, settings: Settings) -> Finding:
    """Stage each short recording afresh, and score them together."""
    nights = read_nights(files(data, HALF_HOURS), settings, lambda notice: None)
    naps = answer(nights, load_model(settings.model))
    live, hindsight = pooled(naps).kappa, pooled(naps, smoothed=True).kappa
    text = f"Half hours: kappa {live:.3f} live, {hindsight:.3f} in hindsight"
    return text, live >= LEAST_HALF_HOUR_KAPPA


def findings(data: Path, model: str | None) -> Iterator[Finding]:
    trial = Trial(data, model)
    yield from (check.finding for check in trial.checks())
    yield from trial.steadiness()
    yield half_hours(data, trial.settings)
    yield sleepless(data, trial.settings)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model")
    arguments = parser.parse_args()

    print(f"{'':32}{'Coverage':>9}{'Kappa':>8}{'Change':>8}")
    all_passed = True
    for text, passed in findings(arguments.data, arguments.model):
        print(text if passed else f"{text}  OUT OF BOUNDS", flush=True)
        all_passed &= bool(passed)
    sys.exit(0 if all_passed else 1)


if __name__ == "__main__":
    main()
