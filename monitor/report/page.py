"""The morning report: one HTML file that needs nothing else, and prints well."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import jinja2
import numpy as np

from monitor.files.atomic import atomic_path
from monitor.files.edf.format import NO_DATE
from monitor.history.night import History
from monitor.history.review import review
from monitor.insights.roles import eeg_label
from monitor.insights.summary import summarise
from monitor.protocol import with_sounds_in
from monitor.report import model_figures, night_figures
from monitor.report.charts import STAGE_COLOURS, Clock
from monitor.report.cue_sections import cue_sections
from monitor.report.event_sections import event_sections
from monitor.report.measures import Measures
from monitor.report.moments import moment_sections
from monitor.report.privacy import without_folders
from monitor.report.stage_sections import (
    number,
    scorer_title,
    stage_sections,
    statistics_rows,
    whose_stages,
)
from monitor.settings import Settings
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.sleep.staging.stager import load_model
from monitor.sleep.vocabulary import is_stage_marker
from monitor.triggers.event import CUE_ACTIONS
from monitor.version import __version__

MAX_LISTED = 200  # markers, gaps and trigger events; the charts show all
# How the notices begin that only tell of the usual course of a night. Any other is a warning.
_ROUTINE = (
    "Connected to",
    "Waiting for",
    "Recording to",
    "Staging from",
    "Amplitude is",
    "Leads that count",
)


def write_report(
    path: str | Path,
    history: History,
    *,
    name: str,
    start_time: datetime | None,
    settings: Settings,
    origin: str,
    participant: str = "",
    scoring: Scoring = NO_SCORING,
    overwrite: bool = False,
) -> None:
    """Write the report of a night so far, whole or not at all."""
    night = review(history, load_model(settings.model), scoring)
    page = render_report(
        Measures(history, night),
        name=name,
        start_time=start_time,
        settings=settings,
        origin=origin,
        participant=participant,
    )
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.write_text(page, encoding="utf-8")


def render_report(
    measures: Measures,
    *,
    name: str,
    start_time: datetime | None,
    settings: Settings,
    origin: str,
    participant: str = "",
    inspect_s: Sequence[float] = (),
) -> str:
    """Return the page. `inspect_s` are moments to look at closely."""
    history, night = measures.history, measures.night
    clock = Clock(start_time, history.duration_s)
    label = eeg_label(history, "") or next(iter(history.channels), None)
    markers = [
        marker
        for marker in night.markers
        if marker.kind != "control" and not is_stage_marker(marker)
    ]
    bed = night.bed
    notices = dict.fromkeys([*history.notices, *night.scoring.notices])
    by_stage = stage_sections(measures, clock) | event_sections(measures, clock)
    by_stage |= cue_sections(history, night.stages)
    by_model = model_figures.sections(summarise(history, hypnogram=night.scored), clock)
    by_model |= moment_sections(history, label or "", settings, clock, inspect_s)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: without_folders(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "minutes": _minutes, "clock": clock.label}
    return environment.get_template("page.html").render(
        name=name,
        participant=participant,
        origin=origin,
        start_time=start_time,
        is_dated=start_time is not None and start_time.date() != NO_DATE.date(),
        history=history,
        night=night,
        label=label,
        warnings=[notice for notice in notices if not notice.startswith(_ROUTINE)],
        routine=[notice for notice in notices if notice.startswith(_ROUTINE)],
        staged=bool(np.isfinite(night.probabilities).any()),
        statistics_tables=statistics_rows(measures),
        whose_stages=whose_stages(night),
        theirs=scorer_title(night),
        stage_sections=by_stage,
        lights=[None if epoch is None else epoch * EPOCH_S for epoch in (bed.start, bed.stop)],
        stage_colours=dict(zip(STAGES, STAGE_COLOURS, strict=True)),
        stage_charts=night_figures.stage_charts(night, clock)
        + night_figures.marker_charts(history, markers, clock),
        signal_charts=night_figures.signal_charts(history, label, clock) if label else [],
        quality=night_figures.quality(history, clock),
        sections=by_model,
        not_shown={
            title: why for title, why in (by_stage | by_model).items() if isinstance(why, str)
        },
        markers=markers,
        triggers=[event for event in history.triggers if event.action not in CUE_ACTIONS],
        max_listed=MAX_LISTED,
        settings=_without_folders(settings).to_toml(),
        model_hash=load_model(settings.model).sha256,
        version=__version__,
    )


def _without_folders(settings: Settings) -> Settings:
    """A file's folder would give away the user's name."""
    model, scoring = (
        path and Path(path).name for path in (settings.model, settings.input.hypnogram)
    )
    rules = [with_sounds_in(rule, None) for rule in settings.rules]
    return settings.changed(model=model, rules=rules, input={"hypnogram": scoring})


def _minutes(value: float) -> str:
    if math.isnan(value):
        return "–"
    hours, minutes = divmod(round(value), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{round(value, 1):g} min"
