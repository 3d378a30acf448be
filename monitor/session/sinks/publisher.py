"""Sends results and triggers over LSL. The outlets are listed in docs/lsl-outputs.md."""

import hashlib
import math
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.lsl.discovery import RESULT_ID
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.pipeline.results import Layout, Results
from monitor.session.live import LiveSource
from monitor.session.source import Sink, Source
from monitor.sleep.stages import STAGES

MAX_LAG_S = 1.5
"""Results that are older than this allow no cueing."""
_BEAT_S = 0.09
_LAST_WORDS_S = 0.2  # closing an outlet drops what it has not sent


class Publisher(Sink):
    """Opens its outlets with the first signal, when the source's name and channels are known.

    It has no thread of its own, so the heartbeat stops whenever the results do.
    """

    def __init__(self, source: Source) -> None:
        load_lsl()
        self._source = source
        self._name = ""
        self._outlets: dict[str, Any] = {}
        self._fit_outlets: dict[str, tuple[object, Any, Any]] = {}
        self._fitting: tuple[object, ...] = ()
        self._started: set[str] = set()
        self._stopped_early: set[str] = set()
        self._allowed = self._stalled = False
        self._beat_at = -math.inf

    def write(self, results: Results) -> None:
        if self._source.catching_up:
            self.rewind()
            return
        if not self._outlets:
            if not results.layouts:
                return
            self._open()
        now = lsl_clock()

        def stamps(time_s: Any) -> Any:
            """A file has no place on the LSL clock, so its results are stamped as they are sent."""
            zero = results.clock_zero
            return np.full_like(time_s, now, float) if zero is None else np.add(time_s, zero)

        for event in results.triggers:
            stamp = float(stamps(event.time_s))
            if event.action == "stop" and event.rule in self._stopped_early:
                self._stopped_early.remove(event.rule)
            elif event.action != "start" or not (event.sham or now - stamp > MAX_LAG_S):
                self._trigger(event.action, event.rule, stamp)
        if isinstance(self._source, LiveSource):
            self._allow_in_time(self._source, results, now - stamps(results.time_s), now)
        else:
            self._allow(results.cueing, now)

        self._follow_layouts(results)
        for fitted in results.fitted:
            _, coefficients, noise = self._fit_outlets.get(fitted.layout.stream.name, (0, 0, 0))
            mean = fitted.fits.mean
            # Fits from just before a change of channels or order have no outlet any more.
            if coefficients and len(mean) and mean[0].size == coefficients.channel_count:
                times = stamps(fitted.time_s).tolist()
                coefficients.push_chunk(mean.reshape(len(mean), -1), times)
                noise.push_chunk(np.sqrt(fitted.fits.noise_variance), times)
        for staged in results.staged:
            times = stamps(staged.stages.time_s).tolist()
            self._outlets["stage"].push_chunk(staged.stages.probabilities, times)
        if results.lead_stalled and not self._stalled:
            self._outlets["stage"].push_sample([math.nan] * len(STAGES), now)
        self._stalled = results.lead_stalled
        for marker in results.markers:
            self._outlets["markers"].push_sample([marker.text], float(stamps(marker.time_s)))

    def rewind(self) -> None:
        if self._allowed:
            self._allow((), lsl_clock())

    def close(self) -> None:
        if self._outlets:
            self._beat_at = -math.inf
            self._allow((), lsl_clock())
            time.sleep(_LAST_WORDS_S)
        self._outlets.clear()
        self._fit_outlets.clear()

    def _trigger(self, action: str, rule: str, stamp: float) -> None:
        self._outlets["triggers"].push_sample([f"{action} {rule}".strip()], stamp)
        if action == "start":
            self._started.add(rule)
        elif action == "stop":
            self._started.discard(rule)

    def _allow_in_time(
        self, source: LiveSource, results: Results, lag_s: float, now: float
    ) -> None:
        """Lag sends its stop at once, and pauses the triggers, which puts that stop on record."""
        late = lag_s > MAX_LAG_S
        if results.cueing and (late or not self._started.issuperset(results.cueing)):
            source.hold_triggers(f"results were over {MAX_LAG_S:g} s late")
            self._stopped_early |= self._started
            self._allow((), now)
            return
        if not (late or results.armed):
            source.release_triggers()
        self._allow(results.cueing, now)

    def _allow(self, rules: Sequence[str], now: float) -> None:
        """Beat, and bring the markers in line with it where lag or a seek has parted them."""
        for rule in sorted(self._started.symmetric_difference(rules)):
            self._trigger("start" if rule in rules else "stop", rule, now)
        if bool(rules) != self._allowed or now - self._beat_at >= _BEAT_S:
            self._allowed, self._beat_at = bool(rules), now
            self._outlets["heartbeat"].push_sample([float(self._allowed)], now)

    def _open(self) -> None:
        self._name = self._source.name
        stages = [{"label": name, "unit": "probability", "type": "SleepStage"} for name in STAGES]
        marker = [{"label": "marker", "type": "Marker"}]
        allowed = [{"label": "cueing allowed", "unit": "boolean", "type": "Heartbeat"}]
        self._outlets = {
            "stage": self._outlet("stage", "SleepStage", stages, rate=1.0),
            "markers": self._outlet("markers", "Markers", marker, value_format="string"),
            "triggers": self._outlet("triggers", "Markers", marker, value_format="string"),
            "heartbeat": self._outlet("heartbeat", "Heartbeat", allowed),
        }

    def _follow_layouts(self, results: Results) -> None:
        """Keep a pair of outlets for each fitted stream, and replace one whose channels change."""
        if self._fitting == (results.layouts, results.settings):
            return
        self._fitting = (results.layouts, results.settings)
        old, self._fit_outlets = self._fit_outlets, {}
        for index, layout in enumerate(results.layouts):
            name, order = layout.stream.name, results.settings.max_order
            rate = layout.rate / max(1, round(results.settings.hop * layout.rate))
            plan = (f"{name} " if index else "", order, rate)
            shape = (plan, layout.channels, layout.rate)
            if name in old and old[name][0] == shape:
                self._fit_outlets[name] = old[name]
            else:
                old.pop(name, None)
                self._fit_outlets[name] = (shape, *self._open_fits(layout, *plan))

    def _open_fits(self, layout: Layout, prefix: str, order: int, rate: float) -> tuple[Any, Any]:
        lags = [
            {"label": f"{label} b{lag}", "unit": "1", "type": "AR", "signal": label, "lag": lag}
            for label in layout.labels
            for lag in range(1, order + 1)
        ]
        levels = [
            {"label": channel.label, "unit": channel.shown_unit, "type": "NoiseLevel"}
            for channel in layout.channels
        ]
        facts = {"rate": rate, "order": order, "analysis_rate": layout.rate}
        return (
            self._outlet(f"{prefix}coefficients", "ARCoefficients", lags, **facts),
            self._outlet(f"{prefix}noise", "NoiseLevel", levels, **facts),
        )

    def _outlet(
        self, role: str, content: str, channels: Sequence[Mapping[str, object]], **options: Any
    ) -> Any:
        name, origin = f"{self._name} {role}", self._source.origin
        # The host keeps a consumer from recovering to another bed, and the channels from
        # recovering to other labels. liblsl puts the id in a query, so it must hold no quote.
        identity = repr((socket.gethostname(), name, origin, channels)).encode()
        return open_outlet(
            name,
            content,
            channels,
            source_id=RESULT_ID + hashlib.sha256(identity).hexdigest()[:16],
            result=True,
            replay=origin == "replay",
            simulated=origin == "simulated",
            source=self._name,
            **options,
        )
