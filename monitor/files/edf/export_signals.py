"""A recording's signals as EDF can hold them: at fixed rates, and with no value far out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.files.edf.export_survey import StreamSurvey
from monitor.pipeline.recording import Recording
from monitor.signals.streams import Chunk

_STEP_S = 30.0  # of signal at once


class ExportedSignals:
    """Goes through a recording until it knows all that the header must say.

    A device that came back with other channels gets all of them, each missing while it was absent.
    One that came back at another rate gets another stream.
    """

    def __init__(self, recording: Recording, bits: int) -> None:
        self.streams = list(recording.streams)
        self.notices: list[str] = []
        self._recording = recording
        # For each of the recording's streams: its place in `streams`, and its channels' there.
        self._places = {
            stream: (index, list(range(len(stream.channels))))
            for index, stream in enumerate(self.streams)
        }
        self._limits: dict[int, np.ndarray] = {}
        self._far_counts: dict[int, np.ndarray] = {}
        self.surveys = self._survey()
        limits = [each.limits(bits) for each in self.surveys]
        for index, (each, (low, high)) in enumerate(zip(self.surveys, limits, strict=True)):
            if ((each.low < low) | (each.high > high)).any():
                self._limits[index] = limits[index]
        if self._limits:
            self.surveys = self._survey()
            self._tell_of_far_values()

    def chunks(self) -> Iterator[tuple[int, Chunk]]:
        """Yield each chunk with its stream's place in `streams`."""
        self._far_counts = {}
        for batch in self._recording.batches(_STEP_S):
            for chunk in batch.chunks:
                index, columns = self._places.get(chunk.stream) or self._add_changed(chunk)
                stream, samples = self.streams[index], chunk.samples
                if stream != chunk.stream:
                    samples = np.full((len(samples), len(stream.channels)), np.nan)
                    samples[:, columns] = chunk.samples
                if index in self._limits:
                    low, high = self._limits[index]
                    far = ((samples < low) | (samples > high)) & np.isfinite(samples)
                    self._far_counts[index] = self._far_counts.get(index, 0) + far.sum(axis=0)
                    samples = np.where(far, np.nan, samples)
                yield index, Chunk(stream, chunk.start, samples)

    def _survey(self) -> list[StreamSurvey]:
        streams = list(self.streams)
        surveys = [StreamSurvey(stream) for stream in streams]
        for index, chunk in self.chunks():
            if self.streams == streams:
                surveys[index].add(chunk)
        return surveys if self.streams == streams else self._survey()

    def _add_changed(self, chunk: Chunk) -> tuple[int, list[int]]:
        new, time_s = chunk.stream, chunk.start / chunk.stream.rate
        keys = [(stream.name, stream.rate) for stream in self.streams]
        if (new.name, new.rate) in keys:
            index = keys.index((new.name, new.rate))
            change = "with other channels; each is filler while it was absent"
        else:
            index = len(self.streams)
            self.streams.append(new)
            change = f"at {new.rate:g} Hz; that part has signals of its own, with ~ in their labels"
        self.notices.append(f"At {time_s:.0f} s, {new.name} came back {change}.")
        channels = {(each.label, each.unit): each for each in self.streams[index].channels}
        columns = []
        for channel in new.channels:
            channels.setdefault((channel.label, channel.unit), channel)
            columns.append(list(channels).index((channel.label, channel.unit)))
        self.streams[index] = replace(self.streams[index], channels=tuple(channels.values()))
        self._places[new] = index, columns
        return index, columns

    def _tell_of_far_values(self) -> None:
        listed = ", ".join(
            f"{count} in {channel.label}"
            for index, counts in self._far_counts.items()
            for channel, count in zip(self.streams[index].channels, counts, strict=True)
            if count
        )
        self.notices.append(
            "Samples so far out that they would flatten the rest of their channel are marked as "
            f"missing: {listed}."
        )
