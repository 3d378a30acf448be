"""Grades each channel once a second, and says whether a stage may rest on it."""

from collections.abc import Sequence

import numpy as np

from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.conditioning import AT_HIGHEST, AT_LOWEST, HIGHEST, HUM_ENERGY, LOWEST, PRESENT
from monitor.signals.noise import NoiseFinder, spans
from monitor.signals.streams import Channel

GRADES = ("good", "flat", "railed", "loose", "noisy", "mains", "movement", "missing")
GOOD, FLAT, RAILED, LOOSE, NOISY, MAINS, MOVEMENT, MISSING = range(len(GRADES))

MIN_EEG_RATE = 90.0
"""Below this the EEG's fast bands are absent, so its spectrum is neither judged nor staged."""

SPAN = 6  # seconds that are weighed together
LASTING = 4  # so many faulty seconds in a span make a lasting fault
FLAT_UV = 0.2  # RMS from 3 to 42 Hz; a shorted amplifier's own noise is about this
LOOSE_UV = 350.0  # RMS; the largest slow waves reach about half of it
RAIL_UV = 1000.0  # a constant beyond this is an amplifier's limit, and not a dead input
RAILED_SHARE = 0.25  # of a second's samples at its extremes
MIN_CLIPPED_RANGE_UV = 50.0  # below this, repeated extremes are coarse quantisation
POP_RATIO = 20.0  # a second's largest step over its median one; EEG has about 4
MIN_POP_UV = 15.0
TONE_SHARE = 0.995  # of the power, in one narrow peak
HUM_RATIO = 25.0  # the power removed as mains, over what is left
SURPRISE_RATIO = 12.0  # the prediction error's variance, over that of the seconds before
FREQUENCIES = np.arange(1, 43)

_MEASURES = _FAULT, _NOISE, _SURPRISE, _HUM = range(4)


class Grader:
    """Grades stretches of `length` conditioned samples, beside the tallies of their raw ones."""

    def __init__(self, channels: Sequence[Channel], rate: float, length: int) -> None:
        self._length = length
        self._electrodes = np.array([channel.kind in ELECTRODE_KINDS for channel in channels])
        self._eeg = np.array([c.kind == "eeg" and c.shown_unit == "µV" for c in channels])
        self._spectral = np.flatnonzero(self._eeg & (rate >= MIN_EEG_RATE))
        self._waves = _waves(length)
        self._no_grades = np.empty((0, len(channels)), np.int8), np.empty((0, len(channels)), bool)
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forget the past, and take the next sample as the one with this index."""
        channels = len(self._eeg)
        self._pending = [np.full((position % self._length, channels), np.nan)]
        self._earlier = np.full((SPAN - 1, channels, len(_MEASURES)), np.nan)
        self._earlier[..., _FAULT] = GOOD
        self._noise = NoiseFinder(len(self._spectral), self._length, len(FREQUENCIES))

    def push(self, samples: np.ndarray, tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the grade of each completed stretch, and whether it can be staged from."""
        self._pending.append(samples)
        if not len(tallies):
            return self._no_grades
        samples, used = np.concatenate(self._pending), len(tallies) * self._length
        self._pending = [samples[used:].copy()]
        seconds = samples[:used].reshape(len(tallies), self._length, -1).swapaxes(1, 2)
        measures = np.concatenate([self._earlier, self._measure(seconds, tallies)])
        self._earlier = measures[1 - SPAN :]
        return _judge(spans(measures, SPAN))

    def _measure(self, seconds: np.ndarray, tallies: np.ndarray) -> np.ndarray:
        """Describe each second alone: `(seconds, channels, measures)`."""
        absent = np.isnan(seconds)
        present = self._length - np.count_nonzero(absent, axis=2)
        seconds = np.where(absent, 0.0, seconds) if absent.any() else seconds
        power = np.einsum("sct,sct->sc", seconds, seconds) / np.maximum(present, 1)
        raw_count = np.maximum(tallies[..., PRESENT], 1)
        extent = tallies[..., HIGHEST] - tallies[..., LOWEST]
        clipped = (tallies[..., AT_LOWEST] + tallies[..., AT_HIGHEST]) / raw_count > RAILED_SHARE
        hum = tallies[..., HUM_ENERGY] / raw_count

        measures = np.zeros((*power.shape, len(_MEASURES)))
        fault, eeg = measures[..., _FAULT], self._spectral
        if len(eeg):
            measures[:, eeg] = self._measure_spectra(
                seconds[:, eeg], (hum > power)[:, eeg], present[:, eeg] == self._length
            )
        measures[..., _HUM] = self._electrodes & (hum > HUM_RATIO * power + 1)
        fault[self._eeg & (power > LOOSE_UV**2)] = LOOSE
        fault[self._eeg & clipped & (extent > MIN_CLIPPED_RANGE_UV)] = RAILED
        fault[extent == 0] = FLAT
        fault[self._electrodes & (extent == 0) & (abs(tallies[..., HIGHEST]) > RAIL_UV)] = RAILED
        fault[2 * present < self._length] = MISSING
        return measures

    def _measure_spectra(
        self, seconds: np.ndarray, hum: np.ndarray, whole: np.ndarray
    ) -> np.ndarray:
        parts = (seconds.reshape(-1, self._length) @ self._waves).reshape(*seconds.shape[:2], 2, -1)
        density = np.einsum("scpf,scpf->scf", parts, parts) + 1e-30  # µV² per Hz
        measures = np.zeros((*seconds.shape[:2], len(_MEASURES)))
        fault = measures[..., _FAULT]

        steps = np.sort(abs(np.diff(seconds, axis=2)))
        pops = steps[..., -1] > np.maximum(POP_RATIO * steps[..., self._length // 2], MIN_POP_UV)
        pops &= whole  # the edge of a gap is no pop
        peak = density.argmax(axis=2, keepdims=True)
        around = np.take_along_axis(density, (peak + np.arange(-2, 3)) % density.shape[2], axis=2)
        fault[pops] = LOOSE
        fault[(peak[..., 0] >= 3) & (around.sum(axis=2) > TONE_SHARE * density.sum(axis=2))] = NOISY
        fault[density[..., 2:].sum(axis=2) < FLAT_UV**2] = FLAT
        white, drift, tones = self._noise.push(seconds, density, pops, hum)
        measures[..., _NOISE] = np.select(
            [tones & hum, white | tones, drift], [MAINS, NOISY, LOOSE]
        )
        # The mean log spectrum is the log variance of the best linear prediction's error.
        measures[..., _SURPRISE] = np.log(density).mean(axis=2)
        return measures


def _waves(length: int) -> np.ndarray:
    """Hann-tapered cosines and then sines at whole frequencies, made blind to offset and drift."""
    time = np.arange(length) / length
    taper = np.sin(np.pi * time)[:, None] ** 2
    waves = np.exp(2j * np.pi * np.outer(time, FREQUENCIES))
    trends = np.vander(time, 2)
    waves -= trends @ np.linalg.solve(trends.T @ (taper * trends), trends.T @ (taper * waves))
    waves *= taper
    waves *= np.sqrt(2 / length) / (np.linalg.norm(waves, axis=0) + 1e-30)
    return np.hstack([waves.real, waves.imag])


def _among(grades: np.ndarray, chosen: tuple[int, ...]) -> np.ndarray:
    return np.array([grade in chosen for grade in range(len(GRADES))])[grades.astype(np.intp)]


def _judge(recent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grade the last second of each span, `(seconds, channels, measures, SPAN)`."""
    faults, surprise = recent[:, :, _FAULT], recent[:, :, _SURPRISE]
    grades = faults[..., -1].astype(np.int8)
    lasting = np.count_nonzero(faults > GOOD, axis=2) >= LASTING
    # Noise now and then fails its own test, so a lasting finding is held for a second.
    noise = recent[:, :, _NOISE]
    held = (noise[..., -1] == GOOD) & (noise[..., :-1] > GOOD).all(axis=2)
    noise = np.where(held, noise[..., -2], noise[..., -1])
    found = (noise > GOOD) & _among(grades, (GOOD, LOOSE, NOISY))
    grades[found], lasting[found] = noise[found], True

    # A brief excursion is movement, which belongs to a night and is evidence of wake.
    usable = (grades == GOOD) | (~lasting & _among(grades, (LOOSE, RAILED, MISSING)))
    startled = surprise[..., -1] - surprise[..., :-1].mean(axis=2) > np.log(SURPRISE_RATIO)
    unbroken = ~_among(faults, (FLAT, MISSING)).any(axis=2)
    grades[(startled & unbroken & (grades == GOOD)) | (~lasting & (grades == LOOSE))] = MOVEMENT
    grades[(recent[:, :, _HUM, -1] == 1) & _among(grades, (GOOD, FLAT, RAILED, NOISY))] = MAINS
    return grades, usable
