"""The sources of the simulated EEG, in µV, an epoch at a time.

Each is noise with its stage's spectrum, plus the waves and artefacts of that stage. The spectra
follow the median power of real epochs, roughly.
"""

import numpy as np

from monitor.sleep.events.event import AROUSAL, EYE_MOVEMENT, SLOW_WAVE, SPINDLE
from monitor.sleep.stages import EPOCH_S, WAKE

ALPHA, VERTEX, SLOW, EYES, MUSCLE, BACKGROUND = range(6)
"""The sources' rows. Every row from `BACKGROUND` on is a patch of background activity."""
OVERLAP_S = 2
"""How long an epoch runs on while the next fades in."""

Placed = list[tuple[str, slice]]
"""The type and the samples of each event in an epoch."""

_KNOTS_HZ = (0.05, 0.4, 1, 2.2, 4.5, 8, 12, 18, 30, 50, 200)
_BACKGROUND_DENSITY = (  # µV²/Hz at the knots, by stage
    (250, 130, 36, 9.0, 3.2, 1.3, 0.9, 0.90, 0.50, 0.14, 0.004),
    (25, 42, 24, 10, 4.8, 2.2, 1.1, 0.50, 0.14, 0.03, 0.002),
    (25, 55, 45, 18, 7.0, 2.8, 1.2, 0.32, 0.07, 0.02, 0.001),
    (30, 110, 130, 46, 11, 3.0, 1.0, 0.17, 0.04, 0.02, 0.001),
    (20, 40, 27, 11, 5.2, 2.0, 0.7, 0.48, 0.17, 0.03, 0.001),
)
_RHYTHMS = {  # the centre and width in Hz, and the deviation in each stage
    ALPHA: (10.0, 0.7, (9.0, 1.5, 0.8, 0.8, 1.0)),
    VERTEX: (13.0, 0.8, (0.3, 0.4, 1.4, 1.3, 0.2)),
    SLOW: (0.8, 0.45, (1.0, 1.0, 4.0, 32.0, 1.0)),
    EYES: (0.2, 0.15, (35.0, 16.0, 3.0, 3.0, 8.0)),
    MUSCLE: (45.0, 22.0, (7.0, 1.0, 0.7, 0.7, 0.3)),
}
_EPOCH_VARIATION = 0.12  # of each source's log amplitude
# In sleep this band's background waxes and wanes, as EEG does and a dead lead's noise does not.
_WAXING_HZ = 2, 18
_WAXING_GAINS, _WAXING_STEP_S = (0.25, 1.0), 1.0  # one of the two is drawn this often

# How many there are in an average epoch of each stage.
_VERTEX_WAVES = (0, 0.8, 0.3, 0, 0)
_SPINDLES = (0, 0, 3.0, 1.2, 0)
_K_COMPLEXES = (0, 0, 1.0, 0.6, 0)
_SLOW_WAVES = (0, 0, 0.3, 6.0, 0)
_BLINKS = (6.0, 0, 0, 0, 0)
_SACCADES = (2.5, 0, 0, 0, 2.5)
_MOVEMENTS = (0.15, 0.03, 0.01, 0.003, 0.005)

_EVOKED = ((0.1, 0.03, -5.0), (0.22, 0.05, 9.0), (0.5, 0.12, -10.0))  # latency, width, µV


class Brain:
    """Makes epochs of `EPOCH_S + OVERLAP_S` seconds, to be overlapped and added."""

    def __init__(self, rate: float, backgrounds: int, arousals_an_hour: float) -> None:
        self._rate = rate
        self._arousals = arousals_an_hour * EPOCH_S / 3600
        self._overlap = round(OVERLAP_S * rate)
        self._size = round((EPOCH_S + OVERLAP_S) * rate) + 1 & ~1
        frequencies = np.fft.rfftfreq(self._size, 1 / rate)
        density = np.empty((len(_BACKGROUND_DENSITY), BACKGROUND + backgrounds, len(frequencies)))
        for stage, knots in enumerate(_BACKGROUND_DENSITY):
            place = np.log(frequencies.clip(min=_KNOTS_HZ[0]))
            density[stage] = np.exp(np.interp(place, np.log(_KNOTS_HZ), np.log(knots)))
        for row, (centre, width, deviations) in _RHYTHMS.items():
            shape = _bump(frequencies, centre, width) / (width * np.sqrt(2 * np.pi))
            density[:, row] = np.outer(np.square(deviations), shape)
        density[..., 0] = 0
        self._amplitudes = np.sqrt(density * rate * self._size) / 2
        self._waxing = (frequencies > _WAXING_HZ[0]) & (frequencies < _WAXING_HZ[1])
        self._fade = np.sin(np.pi / 2 * (np.arange(self._overlap) + 0.5) / self._overlap)

    def epoch(
        self, stage: int, length: int, tones_s: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, Placed]:
        """Return `(sources, length + overlap)` and the events. `tones_s` count from its start."""
        amplitudes = self._amplitudes[stage]
        spectra = random.standard_normal((*amplitudes.shape, 2)).view(complex)[..., 0]
        spectra *= amplitudes * random.lognormal(0, _EPOCH_VARIATION, (len(amplitudes), 1))
        sources = np.fft.irfft(spectra)
        slow = np.fft.irfft(spectra[BACKGROUND:] * self._waxing * (stage != WAKE))
        sources[BACKGROUND:] += (self._envelope(random.spawn(1)[0]) - 1) * slow
        sources = sources.take(range(length + self._overlap), axis=1, mode="wrap")
        sources[:, : self._overlap] *= self._fade
        sources[:, length:] *= self._fade[::-1]
        placed = [
            *self._add_sleep_waves(sources, stage, random),
            *self._add_artefacts(sources, stage, random),
            *self._add_arousals(sources, stage, random),
        ]
        for tone_s in tones_s:
            span, time = self._span(tone_s, 1.0)
            for latency, width, height in _EVOKED:
                sources[VERTEX, span] += height * _bump(time, latency, width)
        return sources, placed

    def _envelope(self, random: np.random.Generator) -> np.ndarray:
        """A slowly changing gain that leaves an epoch's power as it was."""
        places = np.arange(self._size) / (self._rate * _WAXING_STEP_S)
        knots = random.choice(_WAXING_GAINS, int(places[-1]) + 2)
        gain = np.interp(places, np.arange(len(knots)), knots)
        return gain / np.sqrt(np.mean(gain**2))

    def _add_sleep_waves(
        self, sources: np.ndarray, stage: int, random: np.random.Generator
    ) -> Placed:
        placed = []
        for span, _, part in self._events(_VERTEX_WAVES[stage], 0.3, 0.5, random):
            sources[VERTEX, span] -= random.uniform(25, 45) * _bump(part, 0.5, 0.13)
        for span, time, part in self._events(_SPINDLES[stage], 1.0, 2.0, random):
            wave = np.sin(2 * np.pi * random.normal(13, 0.4) * time) * np.sin(np.pi * part) ** 2
            sources[VERTEX, span] += random.uniform(15, 28) * wave
            placed.append((SPINDLE, span))
        for span, _, part in self._events(_K_COMPLEXES[stage], 1.3, 1.9, random):
            wave = 0.6 * _bump(part, 0.58, 0.13) - _bump(part, 0.3, 0.08)
            sources[SLOW, span] += random.uniform(55, 95) * wave
            placed.append((SLOW_WAVE, span))
        for span, _, part in self._events(_SLOW_WAVES[stage], 1.2, 2.0, random):
            wave = -np.sin(2 * np.pi * part) * np.sin(np.pi * part)
            sources[SLOW, span] += random.uniform(35, 70) * wave
            placed.append((SLOW_WAVE, span))
        return placed

    def _add_artefacts(
        self, sources: np.ndarray, stage: int, random: np.random.Generator
    ) -> Placed:
        placed = []
        for span, _, part in self._events(_BLINKS[stage], 0.35, 0.55, random):
            sources[EYES, span] += random.uniform(150, 280) * np.sin(np.pi * part) ** 4
        for span, time, part in self._events(_SACCADES[stage], 1.0, 2.0, random):
            wave = -np.expm1(-time / 0.05) * (1 - part) ** 2
            sources[EYES, span] += random.choice((-1, 1)) * random.uniform(50, 130) * wave
            placed.append((EYE_MOVEMENT, span))
        for span, time, part in self._events(_MOVEMENTS[stage], 2.0, 5.0, random):
            envelope = np.sin(np.pi * part) ** 2
            sources[MUSCLE, span] += envelope * random.normal(0, 25, len(time))
            sources[SLOW, span] += envelope * 70 * np.sin(random.uniform(2, 6) * time)
        return placed

    def _add_arousals(self, sources: np.ndarray, stage: int, random: np.random.Generator) -> Placed:
        placed = []
        for span, time, _ in self._events(self._arousals * (stage != WAKE), 4.0, 9.0, random):
            envelope = np.minimum(1, np.minimum(time, time[::-1]) / 0.25)
            sources[ALPHA, span] += envelope * 14 * np.sin(2 * np.pi * 9.5 * time)
            sources[MUSCLE, span] += envelope * random.normal(0, 7, len(time))
            placed.append((AROUSAL, span))
        return placed

    def _events(
        self, mean_count: float, shortest_s: float, longest_s: float, random: np.random.Generator
    ) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        """Return each event's samples, their time since its start, and that as a share of it."""
        events = []
        for _ in range(random.poisson(mean_count)):
            length_s = random.uniform(shortest_s, longest_s)
            latest_s = min(EPOCH_S, EPOCH_S + OVERLAP_S - length_s) - 2 / self._rate
            span, time = self._span(random.uniform(0, latest_s), length_s)
            events.append((span, time, time / length_s))
        return events

    def _span(self, start_s: float, length_s: float) -> tuple[slice, np.ndarray]:
        first, count = round(start_s * self._rate), int(length_s * self._rate)
        return slice(first, first + count), np.arange(count) / self._rate


def _bump(values: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(((values - centre) / width) ** 2, 100))
