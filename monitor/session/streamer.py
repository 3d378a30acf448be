"""Plays a recording as LSL outlets."""

import math
import time
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.files.participant import public_text
from monitor.lsl.discovery import SETTLE_S
from monitor.lsl.library import lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.lsl.replay import Audience, ReplayPart
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.session.naming import public_name
from monitor.session.playback import Playback
from monitor.session.stored import StoredNight
from monitor.signals.streams import Stream

# A consumer that does not report its progress has six minutes of buffer, unless it chose less.
BLIND_SPEED = 200.0
_BLIND_VALUES_PER_S = 2e6
# How far to run ahead of a monitor that does report.
_AHEAD_S = 120.0
_AHEAD_VALUES = 4e6
_LINGER_S = 2.0
_POLL_S = 0.05


class Streamer:
    """An outlet for each rate group and one for markers, in doubles, stamped in signal time."""

    def __init__(
        self,
        recording: Recording,
        *,
        name: str | None = None,
        speed: float = 1.0,
        duration_s: float | None = None,
    ) -> None:
        if duration_s is not None and not duration_s > 0:
            raise InputError(f"the duration is {duration_s:g} s; it must be above zero")
        self.name = (public_name(recording) if name is None else name).strip()
        if not self.name:
            raise InputError("the stream's name is empty; give --name some text")
        self._recording = recording
        self._playback = Playback(StoredNight(recording).as_dry_run(), speed=speed)
        self._end_s = math.inf if duration_s is None else duration_s
        values_per_s = sum(stream.rate * len(stream.channels) for stream in recording.streams)
        self.blind_speed = max(2.0, min(BLIND_SPEED, _BLIND_VALUES_PER_S / values_per_s))
        """The most that is sent to consumers other than a monitor, as times real time."""
        self._ahead_s = min(_AHEAD_S, _AHEAD_VALUES / values_per_s)
        self._token = uuid.uuid4().hex
        self._audience = Audience(self._token)
        self._outlets = self._open_outlets()
        self._position_s = 0.0
        self._marker_stamp = -math.inf

    def run(self) -> None:
        """Wait for a consumer, play, signal the end, and close once it has all been taken."""
        try:
            self._wait_for_consumers()
            zero = lsl_clock()
            for batch in self._steps():
                self._hold_back(self._send(batch, zero))
            self._announce([math.nan] * (len(self._outlets) - 1), ended=True)
            self._hold_back(0.0, ahead_s=0.0)
            deadline = time.monotonic() + _LINGER_S
            while any(self._consumed()) and time.monotonic() < deadline:
                time.sleep(_POLL_S)
        finally:
            self._outlets.clear()
            self._audience.close()

    def _open_outlets(self) -> list[Any]:
        streams = self._recording.streams
        lead_is_eeg = any(channel.kind == "eeg" for channel in streams[0].channels)
        plans: list[tuple[str, str, list[dict[str, str]], dict[str, Any]]] = [
            (
                f"{self.name} {index + 1}" if index else self.name,
                "EEG" if lead_is_eeg and not index else "Signals",
                _channel_table(stream),
                {"rate": stream.rate},
            )
            for index, stream in enumerate(streams)
        ]
        plans.append(
            (f"{self.name} events", "Markers", [{"label": "marker"}], {"value_format": "string"})
        )
        labels = ["position_s", "ended", *(plan[0] for plan in plans)]
        steps = [{"label": label} for label in labels]
        plans.append((f"{self.name} steps", "ReplaySteps", steps, {"result": True}))
        # A consumer with liblsl's default settings finds only the newest of a confined sender's
        # outlets, so the first stream is opened last.
        return [
            open_outlet(
                name,
                content,
                channels,
                source_id=ReplayPart(self._token, index, len(plans)).source_id,
                replay=True,
                simulated=self._recording.simulated,
                **options,
            )
            for index, (name, content, channels, options) in reversed(list(enumerate(plans)))
        ][::-1]

    def _consumed(self) -> list[bool]:
        return [outlet.have_consumers() for outlet in self._outlets]

    def _wait_for_consumers(self) -> None:
        """Wait until a signal has a consumer, and then a moment for the other outlets'."""
        while not any(self._consumed()[:-2]):
            time.sleep(_POLL_S)
        deadline = time.monotonic() + SETTLE_S
        while not all(self._consumed()) and time.monotonic() < deadline:
            time.sleep(_POLL_S)

    def _steps(self) -> Iterator[Batch]:
        for batch in self._playback.batches():
            over = self._playback.position_s >= self._end_s
            rest = batch.split(self._end_s)[0]
            while rest.chunks or rest.markers:
                starts = [chunk.start / chunk.stream.rate for chunk in rest.chunks]
                longest = max((1 / chunk.stream.rate for chunk in rest.chunks), default=0)
                until_s = min(starts, default=math.inf) + max(self._ahead_s / 2, longest)
                step, rest = rest.split(until_s)
                yield step
            if over:
                return

    def _send(self, batch: Batch, zero: float) -> float:
        """Push a batch, and return how many seconds of signal it held."""
        names = [stream.name for stream in self._recording.streams]
        last_stamps = [math.nan] * (len(names) + 1)
        seconds = [0.0] * len(names)
        for chunk in batch.chunks:
            index = names.index(chunk.stream.name)
            stream, count = self._recording.streams[index], len(chunk.samples)
            if chunk.stream != stream:
                raise InputError(
                    f"{stream.name} changes its rate or channels at {chunk.end_s:.0f} s, which an "
                    "LSL outlet cannot; use `replay`, or stop earlier with --duration"
                )
            stamps = zero + (chunk.start + np.arange(count)) / stream.rate
            self._outlets[index].push_chunk(chunk.samples, stamps.tolist())
            last_stamps[index] = stamps[-1]
            seconds[index] += count / stream.rate
        for marker in batch.markers:
            # Rising stamps tell a monitor when it has all of a step.
            after_last = math.nextafter(self._marker_stamp, math.inf)
            last_stamps[-1] = self._marker_stamp = max(zero + marker.time_s, after_last)
            text = public_text(marker, self._recording.participant)
            self._outlets[-2].push_sample([text], self._marker_stamp)
        self._position_s += max(seconds)
        self._announce(last_stamps)
        return max(seconds)

    def _announce(self, last_stamps: list[float], *, ended: bool = False) -> None:
        self._outlets[-1].push_sample([self._position_s, ended, *last_stamps])

    def _hold_back(self, sent_s: float, ahead_s: float | None = None) -> None:
        """Wait for the slowest monitor. With none, keep to a speed that any consumer can take."""
        needed_s = self._position_s - (self._ahead_s if ahead_s is None else ahead_s)
        while (reached_s := self._audience.slowest()) is not None:
            if reached_s >= needed_s:
                return
            self._audience.wait(_POLL_S)
        if self._playback.speed > self.blind_speed and any(self._consumed()):
            time.sleep(sent_s / self.blind_speed)


def _channel_table(stream: Stream) -> list[dict[str, str]]:
    return [
        {"label": channel.label, "unit": channel.unit, "type": channel.kind.upper()}
        for channel in stream.channels
    ]
