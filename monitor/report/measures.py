"""A night's numbers as tidy tables, which become CSV files or pandas frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from monitor.history.event_summary import (
    MEANS,
    EventSummary,
    detected_arousal_index,
    summarise_events,
)
from monitor.history.night import History
from monitor.history.review import Review
from monitor.history.stage_spectra import ChannelSpectra, stage_spectra
from monitor.report.night_tables import clock_time
from monitor.sleep.intervals import NO_INTERVAL, WITH_INTERVALS
from monitor.sleep.spectra import BANDS, LOWEST_HZ
from monitor.sleep.stages import EPOCH_MIN, EPOCH_S, REM, STAGES, WAKE, stage_name
from monitor.sleep.statistics import arousal_index, sleep_statistics
from monitor.sleep.structure import bouts, cycles, transitions
from monitor.sleep.vocabulary import is_arousal

FORMAT_VERSION = 2
"""In version 1, `summary.csv` was the only such table, and its figures were always the model's."""

Row = tuple[object, ...]

_FIGURES = tuple(sleep_statistics([]).figures())
_FIRST_FIGURES = _FIGURES[: _FIGURES.index("unknown_min") + 1]  # version 1's keep their places
_OWN_COLUMNS = {
    "summary": (
        *("start", "duration_min", "staged_from", *_FIRST_FIGURES, "gaps", "trigger_starts"),
        *("kappa_live", "kappa_smoothed", "scoring_file", *_FIGURES[len(_FIRST_FIGURES) :]),
        *("arousal_index", "arousals_from"),
        *(f"{figure}_{end}" for figure in WITH_INTERVALS for end in ("low", "high")),
    ),
    "statistics": ("figure", "value", "low", "high"),
    "bouts": ("stage", "onset_s", "duration_min"),
    "transitions": ("from_stage", "to_stage", "count", "probability"),
    "cycles": ("cycle", "onset_s", "duration_min", "nrem_min", "rem_min", "wake_min", "complete"),
    "band_power": (
        *("channel", "stage", "epochs", "band", "low_hz", "high_hz"),
        *("absolute_uv2", "relative"),
    ),
    "spectra": ("channel", "stage", "epochs", "frequency_hz", "density_uv2_per_hz"),
    "slow_wave_activity": ("channel", "cycle", "epochs", "absolute_uv2", "relative"),
    "event_density": (
        *("type", "channel", "stage", "count", "searched_min", "density_per_min"),
        *(f"mean_{measure}" for measure in MEANS),
    ),
}
COLUMNS = {
    name: ("night", "simulated", *own, "participant", "stages_from", "format_version")
    if name == "summary"
    else ("night", "participant", "simulated", "stages_from", *own, "format_version")
    for name, own in _OWN_COLUMNS.items()
}
"""Each table's columns, by its name."""


@dataclass(frozen=True)
class Measures:
    """What is measured on a night's stages. Each part is computed once, when first asked for."""

    history: History
    night: Review

    @cached_property
    def spectra(self) -> list[ChannelSpectra]:
        """Each EEG channel's."""
        return list(stage_spectra(self.history, self.night))

    @cached_property
    def events(self) -> list[EventSummary]:
        """Each type's, in each channel and stage."""
        return list(summarise_events(self.history, self.night))

    def arousals(self, whose: str) -> tuple[float, str]:
        """Return the arousal index on `scorer`'s or `model`'s stages, and who found them."""
        night = self.night
        stages = night.smoothed if whose == "model" or night.scored is None else night.scored
        stages = night.only_in_bed(stages)
        scoring = night.scoring
        if whose == "scorer" and (marked := scoring.every_arousal(night.markers)):
            return arousal_index(stages, [marker.time_s for marker in marked]), "scorer"
        index = detected_arousal_index(self.history, night, stages)
        is_edited = any(is_arousal(marker.text) for marker in (*scoring.added, *scoring.removed))
        return index, "" if math.isnan(index) else "corrected" if is_edited else "detector"

    def tables(
        self, name: str, participant: str, start_time: datetime | None, *, simulated: bool
    ) -> dict[str, list[Row]]:
        """Return the rows of each table of `COLUMNS`. What is undefined is NaN."""
        whose, common = self.night.stages_from, (name, participant, simulated)
        summary = (name, simulated, *self._summary(start_time), participant, whose, FORMAT_VERSION)
        parts = {
            "bouts": self._bouts(),
            "transitions": self._transitions(),
            "cycles": self.cycle_rows(),
            "band_power": self._band_power(),
            "spectra": self._spectra(),
            "slow_wave_activity": self._slow_wave_activity(),
            "event_density": self._event_density(),
        }
        return {
            "summary": [summary],
            "statistics": [(*common, *row, FORMAT_VERSION) for row in self._statistics()],
        } | {
            table: [(*common, whose, *row, FORMAT_VERSION) for row in rows]
            for table, rows in parts.items()
        }

    def _summary(self, start_time: datetime | None) -> Row:
        history, night = self.history, self.night
        figures = list(night.statistics.figures().values())
        intervals = night.intervals if night.whose == "model" else {}
        # The epochs that a person chose to correct are no sample of the night.
        is_whole = night.scored_by == "scorer"
        agreements = (night.live_agreement, night.smoothed_agreement) if is_whole else (None, None)
        return (
            clock_time(start_time, 0),
            history.duration_s / 60,
            ", ".join(history.staging.labels if history.staging else ()),
            *figures[: len(_FIRST_FIGURES)],
            len(history.gaps),
            sum(event.action == "start" for event in history.triggers),
            *(found.kappa if found else math.nan for found in agreements),
            night.scoring.source,
            *figures[len(_FIRST_FIGURES) :],
            *self.arousals(night.whose),
            *(end for figure in WITH_INTERVALS for end in intervals.get(figure, NO_INTERVAL)),
        )

    def _statistics(self) -> Iterator[Row]:
        """The scorer's and the model's, whichever the other tables use."""
        night = self.night
        if night.scorer_statistics:
            figures = night.scorer_statistics.figures()
            for figure, value in (figures | {"arousal_index": self.arousals("scorer")[0]}).items():
                yield night.scored_by, figure, value, math.nan, math.nan
        for figure, value in night.model_statistics.figures().items():
            yield "model", figure, value, *night.intervals.get(figure, NO_INTERVAL)
        yield "model", "arousal_index", self.arousals("model")[0], math.nan, math.nan

    def _bouts(self) -> Iterator[Row]:
        night = self.night
        for start, length, stage in zip(*bouts(night.stages[night.bed]), strict=True):
            onset_s = int(start + (night.bed.start or 0)) * EPOCH_S
            yield stage_name(stage), onset_s, int(length) * EPOCH_MIN

    def _transitions(self) -> Iterator[Row]:
        counts = transitions(self.night.stages_in_bed).tolist()
        for before, row in zip(STAGES, counts, strict=True):
            for after, count in zip(STAGES, row, strict=True):
                yield before, after, count, count / (sum(row) or math.nan)

    def cycle_rows(self) -> Iterator[tuple[int, int, float, float, float, float, bool]]:
        """Yield the cycles' own columns."""
        stages = self.night.stages_in_bed
        for number, cycle in enumerate(cycles(stages), 1):
            part = stages[cycle.start : cycle.stop]
            kinds = ((part > WAKE) & (part != REM), part == REM, part == WAKE)
            nrem, rem, wake = (int(kind.sum()) * EPOCH_MIN for kind in kinds)
            onset_s, minutes = cycle.start * EPOCH_S, len(part) * EPOCH_MIN
            yield number, onset_s, minutes, nrem, rem, wake, cycle.is_complete

    def _band_power(self) -> Iterator[Row]:
        for channel in self.spectra:
            for stage, spectrum in channel.by_stage.items():
                powers, shares = spectrum.powers, spectrum.shares
                for band, edges in BANDS.items():
                    yield (
                        channel.label,
                        stage,
                        spectrum.epochs,
                        band,
                        *edges,
                        powers[band],
                        shares[band],
                    )

    def _spectra(self) -> Iterator[Row]:
        for channel in self.spectra:
            for stage, spectrum in channel.by_stage.items():
                points = zip(spectrum.hertz.tolist(), spectrum.density.tolist(), strict=True)
                for hertz, density in points:
                    if spectrum.epochs and hertz >= LOWEST_HZ:
                        yield channel.label, stage, spectrum.epochs, hertz, density

    def _slow_wave_activity(self) -> Iterator[Row]:
        for channel in self.spectra:
            for number, spectrum in enumerate(channel.by_cycle, 1):
                power, share = spectrum.powers["delta"], spectrum.shares["delta"]
                yield channel.label, number, spectrum.epochs, power, share

    def _event_density(self) -> Iterator[Row]:
        for each in self.events:
            size = (len(each.events), each.minutes, each.density)
            yield each.type, each.channel, each.stage, *size, *map(each.mean, MEANS)
