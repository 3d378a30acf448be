"""Sends results and triggers over LSL. The outlets are listed in docs/lsl-outputs.md."""

import hashlib
import math
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.files.participant import public_text, without_code
from monitor.lsl.discovery import RESULT_ID
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.lsl.outlets import FLUSH_S, open_outlet
from monitor.pipeline.batch import SourceInfo
from monitor.pipeline.outputs import TRIGGERS, Records, Series, to_json
from monitor.pipeline.results import Layout, Results, Sink
from monitor.protocol import Rule, by_name
from monitor.sleep.stages import STAGES
from monitor.triggers.event import CUE_ACTIONS
from monitor.triggers.waiting import RULE_STATES

_BEAT_S = 0.09
_ALLOWED = [{"label": "cueing allowed", "unit": "boolean", "type": "Heartbeat"}]


class Publisher(Sink):
    """Opens its outlets with the first signal, when the source's name and channels are known.

    It has no thread of its own, so the heartbeat stops whenever the results do. Put it behind a
    `CueGuard`. The `participant`'s code is kept out of the outlets' names and the markers.
    """

    def __init__(self, participant: str = "") -> None:
        load_lsl()
        self._participant = participant
        self._source = SourceInfo()
        self._outlets: dict[str, Any] = {}
        self._fit_outlets: dict[str, tuple[object, Any, Any]] = {}
        self._fitting: tuple[object, ...] = ()
        self._keyed_outlets: dict[tuple[str, Sequence[str]], Any] = {}
        self._rules: tuple[Rule, ...] = ()
        self._rule_beats: dict[str, Any] = {}
        self._cueing: tuple[str, ...] = ()
        self._stalled = False
        self._beat_at = -math.inf

    def write(self, results: Results) -> None:
        if not self._outlets:
            if not results.layouts:
                return
            self._open(results.source)
        self._follow_rules(results.settings.rules)
        now = lsl_clock()

        def stamps(time_s: Any) -> Any:
            """A file has no place on the LSL clock, so its results are stamped as they are sent."""
            zero = results.clock_zero
            return np.full_like(time_s, now, float) if zero is None else np.add(time_s, zero)

        for event in results.triggers:
            stamp = float(stamps(event.time_s))
            if event.action != "drop" and not (event.sham and event.action in ("start", "cue")):
                text = f"{event.action} {event.rule}".strip()
                self._outlets["triggers"].push_sample([text], stamp)
            if event.action in CUE_ACTIONS and "cues" in self._outlets:
                self._outlets["cues"].push_sample([to_json(event).decode()], stamp)
        self._beat(results.cueing, now)
        if results.source.past:  # consumers can reconnect while a resumed night catches up
            return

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
            text = public_text(marker, self._participant)
            self._outlets["markers"].push_sample([text], float(stamps(marker.time_s)))
        for series in results.of_kind(Series):
            outlet = self._keyed_outlet(series)
            if len(series.time_s):
                outlet.push_chunk(series.values, stamps(series.time_s).tolist())
        for records in results.of_kind(Records):
            if records.key not in (TRIGGERS, RULE_STATES):
                outlet = self._keyed_outlet(records)
                for item in records.items:
                    outlet.push_sample([to_json(item).decode()], float(stamps(item.time_s)))

    def close(self) -> None:
        if self._outlets:
            self._beat_at = -math.inf
            self._beat((), lsl_clock())
            time.sleep(FLUSH_S)
        for outlets in (self._outlets, self._rule_beats, self._fit_outlets, self._keyed_outlets):
            outlets.clear()

    def _beat(self, cueing: tuple[str, ...], now: float) -> None:
        if cueing != self._cueing or now - self._beat_at >= _BEAT_S:
            self._cueing, self._beat_at = cueing, now
            self._outlets["heartbeat"].push_sample([float(bool(cueing))], now)
            for name, outlet in self._rule_beats.items():
                outlet.push_sample([float(name in cueing)], now)

    def _follow_rules(self, rules: tuple[Rule, ...]) -> None:
        """Keep a heartbeat for each rule but the alerts, and an outlet for any cues."""
        if rules == self._rules:
            return
        self._rules, kept = rules, self._rule_beats
        self._rule_beats = {
            name: kept.get(name) or self._outlet(f"heartbeat {name}", "RuleHeartbeat", _ALLOWED)
            for name, rule in by_name(rules).items()
            if not rule.alert
        }
        if "cues" not in self._outlets and any(rule.cue for rule in rules):
            channels = [{"label": "cue", "type": "JSON"}]
            self._outlets["cues"] = self._outlet("cues", "Cues", channels, value_format="string")

    def _keyed_outlet(self, output: Series | Records) -> Any:
        """Return an output's outlet, opening it the first time."""
        key = (output.key, output.labels if isinstance(output, Series) else ())
        if key not in self._keyed_outlets:
            if isinstance(output, Series):
                about = {"unit": output.unit, "type": output.key}
                channels = [{"label": label} | about for label in output.labels]
                outlet = self._outlet(output.key, "Series", channels)
            else:
                channels = [{"label": output.key, "type": "JSON"}]
                outlet = self._outlet(output.key, "Records", channels, value_format="string")
            self._keyed_outlets[key] = outlet
        return self._keyed_outlets[key]

    def _open(self, source: SourceInfo) -> None:
        self._source = source
        stages = [{"label": name, "unit": "probability", "type": "SleepStage"} for name in STAGES]
        marker = [{"label": "marker", "type": "Marker"}]
        self._outlets = {
            "stage": self._outlet("stage", "SleepStage", stages, rate=1.0),
            "markers": self._outlet("markers", "Markers", marker, value_format="string"),
            "triggers": self._outlet("triggers", "Markers", marker, value_format="string"),
            "heartbeat": self._outlet("heartbeat", "Heartbeat", _ALLOWED),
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
        name, origin = f"{self._source.name} {role}", self._source.origin
        # The host and device keep a consumer from recovering to another bed, and the channels from
        # recovering to other labels. liblsl puts the id in a query, so it must hold no quote.
        identity = repr(
            (socket.gethostname(), name, origin, self._source.device, channels)
        ).encode()
        return open_outlet(
            without_code(name, self._participant),
            content,
            channels,
            source_id=RESULT_ID + hashlib.sha256(identity).hexdigest()[:16],
            result=True,
            replay=origin == "replay",
            simulated=origin == "simulated",
            source=without_code(self._source.name, self._participant),
            **options,
        )
