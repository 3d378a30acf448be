"""A simulated night, made as it is read."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import numpy as np

from monitor.errors import InputError, require_range
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.signals.streams import (
    LIGHTS_OFF,
    LIGHTS_ON,
    MAX_CHANNELS,
    MAX_DURATION_S,
    MAX_RATE,
    Channel,
    Chunk,
    Marker,
    Stream,
)
from monitor.simulator.body import Body
from monitor.simulator.brain import BACKGROUND, EYES, MUSCLE, SLOW, Brain, Placed
from monitor.simulator.cycles import sleep_cycles
from monitor.simulator.scalp import electrodes, pickup
from monitor.sleep.events.event import SleepEvent
from monitor.sleep.stages import EPOCH_S, N2, N3, STAGES, Hypnogram

TONE = "tone"
MIN_RATE = 10.0
BELT_RATE = 10.0
MAINS_HZ = 50.0

_NIGHT_S = 8 * 3600.0
_LIGHTS_S = 10.0  # from either end of the night
_MAX_BACKGROUNDS = 8
_MAX_AROUSALS = 120
_MAINS = 1.5  # µV
_SENSOR_DENSITY = 0.015  # µV²/Hz
_BODY_CHANNELS = (
    Channel("EOG", "µV", "eog"),
    Channel("EMG chin", "µV", "emg"),
    Channel("ECG", "µV", "ecg"),
)
# Each use of the seed has a generator of its own.
_CYCLES, _BODY, _TONES, _EPOCHS = range(4)


class SimulatedNight(Recording):
    """Seeded EEG and, with `physiology`, EOG, chin EMG, ECG and a breathing belt.

    `stages` gives each 30 s epoch's stage, by name or code, and repeats if the night is longer.
    The night lasts `duration_s`, or else as long as `stages`, or else 8 hours. A `tone` marker
    comes once in each epoch of N2 and N3, and evokes a small response. Sleep is broken by
    `arousals_an_hour` bursts of alpha and muscle, on average.
    """

    simulated = True

    def __init__(
        self,
        duration_s: float | None = None,
        *,
        rate: float = 200,
        eeg_channels: int = 3,
        seed: int = 0,
        stages: Sequence[int | str] | np.ndarray | None = None,
        physiology: bool = True,
        arousals_an_hour: float = 0,
    ) -> None:
        if duration_s is None:
            duration_s = _NIGHT_S if stages is None else len(stages) * EPOCH_S
        extras = _BODY_CHANNELS if physiology else ()
        require_range("duration_s", duration_s, 1, MAX_DURATION_S)
        require_range("rate", rate, MIN_RATE, MAX_RATE)
        require_range("eeg_channels", eeg_channels, 1, MAX_CHANNELS - len(extras))
        require_range("seed", seed, 0)
        require_range("arousals_an_hour", arousals_an_hour, 0, _MAX_AROUSALS)
        self.name, self.duration_s = "simulated night", float(duration_s)
        self.start_time = datetime(2000, 1, 1, 23)
        self._seed = seed
        epochs = math.ceil(duration_s / EPOCH_S)
        if stages is None:
            codes = sleep_cycles(epochs, self._random(_CYCLES))
        else:
            codes = np.resize(_codes(stages), epochs)
        self.hypnogram = Hypnogram(codes, simulated=True)

        labels, places = electrodes(eeg_channels)
        channels = tuple(Channel(label, "µV", "eeg") for label in labels)
        self.streams = (Stream("Simulated EEG", float(rate), channels + extras),)
        backgrounds = min(eeg_channels + 1, _MAX_BACKGROUNDS)
        self._brain = Brain(rate, backgrounds, arousals_an_hour)
        self._body = Body(codes, self._random(_BODY))
        self._gains = np.pad(pickup(places, backgrounds), ((0, 0), (0, len(extras))))
        self._physiology = physiology
        if physiology:
            self._gains[[EYES, SLOW, MUSCLE, BACKGROUND], -3] = 1, 0.3, 0.5, 0.5
            self._gains[MUSCLE, -2] = 6
            belt = Channel("Resp chest", "a.u.", "resp")
            self.streams += (Stream("Simulated breathing", BELT_RATE, (belt,)),)

        onsets = EPOCH_S * np.flatnonzero((codes == N2) | (codes == N3))
        tones_s = onsets + self._random(_TONES).integers(5, 25, len(onsets))
        self._tones_s = tones_s[tones_s < duration_s].astype(float)
        markers = [Marker(time_s, TONE) for time_s in self._tones_s.tolist()]
        if duration_s > 2 * _LIGHTS_S:
            markers += [Marker(_LIGHTS_S, LIGHTS_OFF), Marker(duration_s - _LIGHTS_S, LIGHTS_ON)]
        self.markers = tuple(sorted(markers, key=lambda marker: marker.time_s))

    @property
    def beat_times(self) -> np.ndarray:
        """The true time of every R peak, in seconds."""
        return self._body.beat_times(0, self.duration_s)

    @cached_property
    def events(self) -> list[SleepEvent]:
        """Where spindles, slow waves, arousals and eye movements were put, in order of onset.

        Some are too small for a detector, and the background makes more of its own.
        """
        rate, events = self.streams[0].rate, []
        for epoch, stage in enumerate(self.hypnogram.stages):
            first = _count(epoch * EPOCH_S, rate)
            for kind, span in self._sources(epoch, self._random(_EPOCHS, epoch))[1]:
                onset_s, end_s = (first + span.start) / rate, (first + span.stop) / rate
                if end_s <= self.duration_s:
                    events.append(
                        SleepEvent(end_s, kind, onset_s, end_s - onset_s, stage=STAGES[stage])
                    )
        return sorted(events, key=lambda event: event.onset_s)

    def batches(self, step_s: float) -> Iterator[Batch]:
        marker_times = [marker.time_s for marker in self.markers]
        waiting: list[list[Chunk]] = []
        step, sent = 1, 0
        for epoch, chunks in enumerate(self._epochs()):
            waiting.append(chunks)
            made_s = min((epoch + 1) * EPOCH_S, self.duration_s)
            last = made_s == self.duration_s
            if step * step_s > made_s and not last:
                continue
            rest = Batch(self.streams, _joined(waiting))
            while step * step_s <= made_s or (last and rest.chunks):
                batch, rest = rest.split(step * step_s)
                due = bisect_left(marker_times, step * step_s) if rest.chunks or not last else None
                markers = self.markers[sent:due]
                yield replace(batch, markers=markers)
                step, sent = step + 1, sent + len(markers)
            waiting = [list(rest.chunks)]

    def _epochs(self) -> Iterator[list[Chunk]]:
        rate = self.streams[0].rate
        overlap = np.zeros((len(self._gains), 0))
        for epoch in range(len(self.hypnogram.stages)):
            random = self._random(_EPOCHS, epoch)
            start_s, indices = epoch * EPOCH_S, _indices(epoch, rate)
            sources, _ = self._sources(epoch, random)
            sources[:, : overlap.shape[1]] += overlap
            sources, overlap = np.hsplit(sources, [len(indices)])
            signals = [self._electrodes(sources, indices / rate, random)]
            if self._physiology:
                breathing = self._body.breathing(_indices(epoch, BELT_RATE) / BELT_RATE)
                signals.append(random.normal(breathing, 0.02)[:, None])
            chunks = []
            for stream, samples in zip(self.streams, signals, strict=True):
                start = _count(start_s, stream.rate)
                kept = _count(self.duration_s, stream.rate) - start
                chunks.append(Chunk(stream, start, samples[:kept]))
            yield chunks

    def _sources(self, epoch: int, random: np.random.Generator) -> tuple[np.ndarray, Placed]:
        start_s, length = epoch * EPOCH_S, len(_indices(epoch, self.streams[0].rate))
        first, last = np.searchsorted(self._tones_s, (start_s, start_s + EPOCH_S))
        tones_s = self._tones_s[first:last] - start_s
        return self._brain.epoch(self.hypnogram.stages[epoch], length, tones_s, random)

    def _electrodes(
        self, sources: np.ndarray, time_s: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        rate = self.streams[0].rate
        samples = sources.T @ self._gains
        noise = random.standard_normal(samples.shape, dtype=np.float32)
        noise *= math.sqrt(_SENSOR_DENSITY * rate / 2)
        if rate > 2 * MAINS_HZ:
            noise += (_MAINS * np.sin(2 * np.pi * MAINS_HZ * time_s)).astype(np.float32)[:, None]
        samples += noise
        if self._physiology:
            samples[:, -1] += self._body.ecg(time_s) + 5 * noise[:, -1]
        return samples

    def _random(self, *use: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *use])


def _count(time_s: float, rate: float) -> int:
    """How many samples have ended by a time."""
    return math.floor(time_s * rate + 1e-6)


def _indices(epoch: int, rate: float) -> np.ndarray:
    return np.arange(_count(epoch * EPOCH_S, rate), _count((epoch + 1) * EPOCH_S, rate))


def _joined(runs: list[list[Chunk]]) -> tuple[Chunk, ...]:
    """Return one chunk for each stream, in the order of the last run."""
    joined = []
    for stream in (chunk.stream for chunk in runs[-1]):
        parts = [chunk for run in runs for chunk in run if chunk.stream is stream]
        arrays = [part.samples for part in parts]
        samples = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        joined.append(Chunk(stream, parts[0].start, samples))
    return tuple(joined)


def _codes(stages: Sequence[int | str] | np.ndarray) -> np.ndarray:
    known = {key: code for code, name in enumerate(STAGES) for key in (code, name)}
    codes = [known.get(stage.upper() if isinstance(stage, str) else stage) for stage in stages]
    if not codes or None in codes:
        raise InputError(
            f"stages must be one or more of {', '.join(STAGES)}, or their codes 0 to 4"
        )
    return np.array(codes)
