"""A staged night in Python, and its forms for pandas, MNE and YASA."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from monitor.errors import InputError
from monitor.files.scoring.credits import credit_markers
from monitor.history.event_markers import MarkedEvent
from monitor.history.event_summary import events_of
from monitor.history.night import History
from monitor.history.review import Review
from monitor.pipeline.recording import Recording
from monitor.report.event_table import EVENT_COLUMNS, event_rows
from monitor.report.measures import COLUMNS, Measures
from monitor.report.night_tables import HYPNOGRAM_COLUMNS, hypnogram_rows
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S, stage_name
from monitor.sleep.structure import bouts
from monitor.sleep.vocabulary import MODEL_STAGES, is_about_stages


@dataclass(frozen=True)
class StagedNight(Review):
    """What `monitor.stage` returns."""

    recording: Recording = field(repr=False)
    name: str
    analyse: Callable[[], History] = field(repr=False)
    """Runs the whole pipeline, which staging alone does not need."""

    @cached_property
    def _measures(self) -> Measures:
        return Measures(self.analyse(), self)

    def to_pandas(self) -> dict[str, Any]:
        """Return the tables that `analyze` writes, but for the fits, as DataFrames by name."""
        import pandas as pd

        start_time, simulated = self.recording.start_time, self.recording.simulated
        participant = self.recording.participant
        tables = self._measures.tables(self.name, participant, start_time, simulated=simulated)
        epochs = hypnogram_rows(self, start_time, simulated=simulated)
        events = event_rows(self._measures, start_time, simulated=simulated)
        return {
            "hypnogram": pd.DataFrame(epochs, columns=HYPNOGRAM_COLUMNS),
            "events": pd.DataFrame(events, columns=EVENT_COLUMNS),
        } | {name: pd.DataFrame(rows, columns=COLUMNS[name]) for name, rows in tables.items()}

    def to_mne(self) -> Any:
        """Return `stages`, markers and events as `mne.Annotations`, timed from the first sample."""
        events = events_of(self._measures.history, self)  # a person's are among the markers
        detected = [event.as_marker() for event in events if not isinstance(event, MarkedEvent)]
        rows = [
            (int(start) * EPOCH_S, int(length) * EPOCH_S, f"Sleep stage {stage_name(stage)}")
            for start, length, stage in zip(*bouts(self.stages), strict=True)
        ] + [
            (marker.time_s, marker.duration_s, marker.text)
            for marker in (*self.markers, *detected)
            if marker.kind != "control" and not is_about_stages(marker)
        ]
        if self.stages_from != "scorer":  # as an export says it, so that a saved copy still tells
            names = {epoch: name for epoch, name in enumerate(self.givers) if name != "model"}
            marks = (Marker(0, MODEL_STAGES), *credit_markers(names))
            rows += [(marker.time_s, marker.duration_s, marker.text) for marker in marks]
        return _library("mne").Annotations(*([row[part] for row in rows] for part in range(3)))

    def to_yasa(self) -> Any:
        """Return a `yasa.Hypnogram` of `stages`, from the first sample."""
        names = [stage_name(code).replace("?", "UNS") for code in self.stages]
        return _library("yasa").Hypnogram(names, freq=f"{EPOCH_S}s", scorer=self.stages_from)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"this needs {name}; install it with `pip install {name}`") from None
