"""Grades each channel once a second, and says whether a stage may rest on it."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from monitor.signals import conditioning as tally
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.coloured_noise import ColouredNoiseFinder
from monitor.signals.kinds import is_level
from monitor.signals.noise import NoiseFinder
from monitor.signals.repeats import RepeatFinder
from monitor.signals.spectra import FREQUENCIES, SpectrumMeter
from monitor.signals.streams import Channel
from monitor.signals.unit_check import UnitCheck, unit_advice

GRADES = (
    *("good", "flat", "railed", "loose", "noisy", "mains", "movement", "missing"),
    *("repeating", "wrong unit"),
)
GOOD, FLAT, RAILED, LOOSE, NOISY, MAINS, MOVEMENT, MISSING, REPEATING, WRONG_UNIT = range(10)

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
CLICK_RATIO = 8.0  # the same for a pop of any size, which Gaussian noise all but never has
TONE_SHARE = 0.995  # of the power, in one narrow peak
HUM_RATIO = 25.0  # the power removed as mains, over what is left
SURPRISE_RATIO = 12.0  # the prediction error's variance, over that of the seconds before

_FACTORS = 6  # densities that are multiplied for each logarithm; it divides `FREQUENCIES`
_MEASURES = _FAULT, _NOISE, _SURPRISE, _HUM, _UNIT = range(5)


class Grader:
    """Grades stretches of `length` conditioned samples, beside the tallies of their raw ones."""

    def __init__(self, channels: Sequence[Channel], rate: float, length: int) -> None:
        self._length = length
        self._electrodes = np.array([channel.kind in ELECTRODE_KINDS for channel in channels])
        self._eeg = np.array([c.kind == "eeg" and c.shown_unit == "µV" for c in channels])
        self._levels = np.array([is_level(channel) for channel in channels])  # may well stand still
        self._spectral = np.flatnonzero(self._eeg & (rate >= MIN_EEG_RATE))
        self._channels = channels
        self._units = UnitCheck(len(self._spectral))
        self._advised: set[int] = set()
        self.advice: list[str] = []
        """What to do about each channel that has been graded `wrong unit`, in order of time."""
        self._no_grades = np.empty((0, len(channels)), np.int8), np.empty((0, len(channels)), bool)
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forget the past, and take the next sample as the one with this index."""
        channels = len(self._eeg)
        self._pending = [np.full((position % self._length, channels), np.nan)]
        self._earlier = np.full((SPAN - 1, channels, len(_MEASURES)), np.nan)
        self._earlier[..., _FAULT] = GOOD
        if count := len(self._spectral):
            self._meter = SpectrumMeter(count, self._length)
            self._noise = NoiseFinder(count, self._length)
            self._coloured, self._repeats = ColouredNoiseFinder(count), RepeatFinder(count)

    def push(self, samples: np.ndarray, tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the grade of each completed stretch, and whether it can be staged from."""
        self._pending.append(samples)
        if not len(tallies):
            return self._no_grades
        samples, used = np.concatenate(self._pending), len(tallies) * self._length
        self._pending = [samples[used:].copy()]
        measures = np.concatenate([self._earlier, self._measure(samples, tallies)])
        self._earlier = measures[1 - SPAN :]
        return _judge(_spans(measures, SPAN))

    def _measure(self, samples: np.ndarray, tallies: np.ndarray) -> np.ndarray:
        """Describe each second alone: `(seconds, channels, measures)`."""
        shape = tallies.shape[:2]
        seconds = np.empty((*shape, self._length))
        present, power = np.empty(shape, int), np.empty(shape)
        pops, clicks = np.empty((2, *shape), bool)
        _cut(samples, seconds, present, power, pops, clicks)
        raw_count = np.maximum(tallies[..., tally.PRESENT], 1)
        highest = tallies[..., tally.HIGHEST]
        extent = highest - tallies[..., tally.LOWEST]
        extremes = tallies[..., tally.AT_LOWEST] + tallies[..., tally.AT_HIGHEST]
        clipped = (extremes > RAILED_SHARE * raw_count) & (extent > MIN_CLIPPED_RANGE_UV)
        hum = tallies[..., tally.HUM_ENERGY] / raw_count

        measures = np.zeros((*shape, len(_MEASURES)))
        fault = measures[..., _FAULT]
        if len(self._spectral):
            eeg = self._spectral if len(self._spectral) < shape[1] else slice(None)
            fingerprints = np.where(extent > 0, tallies[..., tally.FINGERPRINT], np.nan)
            whole, varied = present == self._length, (extent > 0) & ~clipped
            columns = seconds, fingerprints, whole, varied, pops & whole, clicks, hum > power
            measures[:, eeg] = self._measure_eeg(
                *(np.ascontiguousarray(x[:, eeg]) for x in columns)
            )
        measures[..., _HUM] = self._electrodes & (hum > HUM_RATIO * power + 1)
        fault[self._eeg & (power > LOOSE_UV**2)] = LOOSE
        fault[self._eeg & clipped] = RAILED
        fault[~self._levels & (extent == 0)] = FLAT
        fault[self._electrodes & (extent == 0) & (abs(highest) > RAIL_UV)] = RAILED
        fault[2 * present < self._length] = MISSING
        return measures

    def _measure_eeg(
        self,
        seconds: np.ndarray,
        fingerprints: np.ndarray,
        whole: np.ndarray,
        varied: np.ndarray,
        pops: np.ndarray,
        clicks: np.ndarray,
        hum: np.ndarray,
    ) -> np.ndarray:
        spectra = self._meter.push(seconds)
        measures = np.zeros((*whole.shape, len(_MEASURES)))
        fast_rms, tone = np.empty(whole.shape), np.empty(whole.shape, bool)
        _describe(spectra.density, fast_rms, tone, measures)
        fault = measures[..., _FAULT]
        fault[pops] = LOOSE
        fault[tone] = NOISY
        fault[fast_rms < FLAT_UV] = FLAT

        white, drift, tones = self._noise.push(spectra, pops, hum)
        repeating, swaying = self._repeats.push(seconds, fingerprints)
        coloured = self._coloured.push(spectra.lapped, whole & ~pops, clicks, swaying)
        finding = measures[..., _NOISE]  # the later of two stands
        finding[coloured] = NOISY
        finding[repeating] = REPEATING
        finding[drift] = LOOSE
        finding[white | tones] = NOISY
        finding[tones & hum] = MAINS

        powers = self._units.push(fast_rms, varied & ~(coloured | repeating | tones))
        measures[..., _UNIT] = powers != 0
        for second, column in np.argwhere(powers).tolist():
            if column not in self._advised:
                self._advised.add(column)
                channel = self._channels[self._spectral[column]]
                self.advice.append(unit_advice(channel, int(powers[second, column])))
        return measures


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _cut(
    samples: np.ndarray,
    seconds: np.ndarray,
    present: np.ndarray,
    power: np.ndarray,
    pops: np.ndarray,
    clicks: np.ndarray,
) -> None:
    """Lay each channel's seconds out with zeros for what is missing, and find their pops."""
    length = seconds.shape[2]
    steps, half = np.empty(length - 1), length - 1 - length // 2
    bits = steps.view(np.int64)  # in the steps' order, and quicker to find the largest of
    for second in range(seconds.shape[0]):
        rows = samples[second * length : (second + 1) * length]
        for channel in range(seconds.shape[1]):
            signal = seconds[second, channel]
            count, energy = 0, 0.0
            for i in range(length):
                value = rows[i, channel]
                signal[i] = value if value == value else 0.0
                count += value == value
            for i in range(length):
                energy += signal[i] * signal[i]
            later, top = signal[1:], 0
            for i in range(length - 1):
                steps[i] = abs(later[i] - signal[i])
            for i in range(length - 1):
                top = max(top, bits[i])
            largest, near_pop, near_click = np.int64(top).view(np.float64), 0, 0
            for i in range(length - 1):
                near_pop += POP_RATIO * steps[i] >= largest
                near_click += CLICK_RATIO * steps[i] >= largest
            present[second, channel], power[second, channel] = count, energy / max(count, 1)
            pops[second, channel] = largest > MIN_POP_UV and near_pop < half
            clicks[second, channel] = near_click < half


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _describe(
    densities: np.ndarray, fast_rms: np.ndarray, tone: np.ndarray, measures: np.ndarray
) -> None:
    """Find each spectrum's RMS from 3 Hz up, whether it is one tone above 3 Hz, and its mean log.

    The last is the log variance of the best linear prediction's error.
    """
    for second in range(densities.shape[0]):
        for channel in range(densities.shape[1]):
            density = densities[second, channel]
            fast, peak, highest, around, logs = 0.0, 0, 0.0, 0.0, 0.0
            for k in range(FREQUENCIES):
                fast += density[k] * (k >= 2)
                if density[k] > highest:
                    peak, highest = k, density[k]
            for k in range(peak - 2, min(peak + 3, FREQUENCIES) if peak >= 3 else 0):
                around += density[k]
            for first in range(0, FREQUENCIES, _FACTORS):
                product = 1.0
                for k in range(_FACTORS):
                    product *= density[first + k]
                logs += math.log(min(product, 1e300))  # an absurd signal would overflow
            fast_rms[second, channel] = math.sqrt(fast)
            tone[second, channel] = around > TONE_SHARE * (fast + density[0] + density[1])
            measures[second, channel, _SURPRISE] = logs / FREQUENCIES


def _spans(rows: np.ndarray, length: int) -> np.ndarray:
    """Each run of `length` rows on a last axis: `sliding_window_view` less its costly checks."""
    shape = (len(rows) - length + 1, *rows.shape[1:], length)
    return np.ndarray(shape, rows.dtype, rows.data, strides=(*rows.strides, rows.strides[0]))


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
    wrong_unit = recent[:, :, _UNIT, -1] == 1
    grades[wrong_unit] = WRONG_UNIT
    return grades, usable & ~wrong_unit
