"""The report's parts that rest on a hypnogram: statistics, cycles and spectra."""

import math
from dataclasses import replace

import numpy as np

from monitor.history.review import Review
from monitor.history.stage_spectra import ChannelSpectra
from monitor.report.charts import STAGE_COLOURS, Chart, Clock, Figure, Section, range_of
from monitor.report.measures import Measures
from monitor.sleep.intervals import NO_INTERVAL
from monitor.sleep.spectra import BANDS, LOWEST_HZ
from monitor.sleep.stages import EPOCH_MIN, STAGES
from monitor.sleep.structure import bouts, transitions

MAX_CHANNELS = 8  # the tables that `analyze` writes have all

_OWNERS = {"Corrected": "corrected", "Simulated": "simulation's", "Scorer": "scorer's"}
_TITLES = {
    "time_in_bed_min": "Time in bed",
    "sleep_period_min": "Sleep period",
    "total_sleep_min": "Total sleep",
    "efficiency_percent": "Efficiency, %",
    "sleep_latency_min": "Sleep latency",
    "persistent_sleep_latency_min": "Latency to persistent sleep",
    "rem_latency_min": "REM latency",
    "wake_after_onset_min": "Wake after onset, without final wake",
    "wake_after_onset_aasm_min": "Wake after onset, with it (AASM)",
    "awakenings": "Awakenings",
    "stage_changes": "Stage changes",
    "cycles": "Complete cycles",
    **{f"{stage}_min": stage for stage in STAGES},
    "unknown_min": "No stage",
    **{f"{stage}_percent": f"{stage}, % of sleep" for stage in STAGES[1:]},
}


def number(value: float, decimals: int = 2, suffix: str = "") -> str:
    """Return a figure as the report shows it."""
    return "–" if math.isnan(value) else f"{value:z.{decimals}f}{suffix}"


def statistics_rows(measures: Measures) -> list[list[tuple[str, str, str, str]]]:
    """Return two tables of a title, the scorer's figure, the model's, and its interval."""
    night, rows = measures.night, []
    model = night.model_statistics.figures()
    scorer = night.scorer_statistics.figures() if night.scorer_statistics else model
    for name, title in _TITLES.items():
        decimals = int("_" in name.removeprefix("stage_"))
        low, high = night.intervals.get(name, NO_INTERVAL)
        interval = f"{number(low, decimals)} to {number(high, decimals)}" if low < high else ""
        rows.append(
            (title, number(scorer[name], decimals), number(model[name], decimals), interval)
        )
    theirs, ours = (number(measures.arousals(whose)[0], 1) for whose in ("scorer", "model"))
    rows.insert(list(_TITLES).index("W_min"), ("Arousals an hour", theirs, ours, ""))
    return [rows[: len(rows) // 2], rows[len(rows) // 2 :]]


def stage_sections(measures: Measures, clock: Clock) -> dict[str, Section | str]:
    """Return each section by its title, or why there is none."""
    spectra = measures.spectra[:MAX_CHANNELS]
    spectra = [each for each in spectra if any(s.epochs for s in each.by_stage.values())]
    no_power = "No staged epoch has good EEG throughout."
    sections = {
        "Bouts and transitions": _bouts(measures),
        "Sleep cycles": _cycles(measures, spectra[:1], clock),
        "Power by stage": _power(spectra) if spectra else no_power,
    }
    origin = f"From {whose_stages(measures.night)}."
    return {
        title: part if isinstance(part, str) else replace(part, sentences=[origin, *part.sentences])
        for title, part in sections.items()
    }


def whose_stages(night: Review) -> str:
    """Return words for the stages that the figures use."""
    if night.whose == "model":
        return "the model's smoothed stages"
    return f"the {_OWNERS[scorer_title(night)]} stages"


def scorer_title(night: Review) -> str:
    """Return the heading for the stages that stand beside the model's."""
    if night.scored_by == "corrected":
        return "Corrected"
    return "Simulated" if night.scorer and night.scorer.simulated else "Scorer"


def _bouts(measures: Measures) -> Section | str:
    stages = measures.night.stages_in_bed
    _, lengths, kinds = bouts(stages)
    table = [["Stage", "Bouts", "Mean, min", "Longest, min", *(f"→ {name}" for name in STAGES)]]
    for code, counts in enumerate(transitions(stages).tolist()):
        if len(minutes := lengths[kinds == code] * EPOCH_MIN):
            changes = ["" if after == code else str(count) for after, count in enumerate(counts)]
            sizes = [str(len(minutes)), number(minutes.mean(), 1), number(minutes.max(), 1)]
            table.append([STAGES[code], *sizes, *changes])
    return Section(table=table) if table[1:] else "No epoch has a stage."


def _cycles(measures: Measures, spectra: list[ChannelSpectra], clock: Clock) -> Section | str:
    header = ["Cycle", "Start", "Minutes", "NREM", "REM", "Wake"]
    table = [header + [f"Slow-wave activity of {each.label}, µV²" for each in spectra]]
    for cycle, onset_s, *minutes, is_complete in measures.cycle_rows():
        table.append(
            [
                f"{cycle}{'' if is_complete else ' (no REM)'}",
                clock.label(onset_s, seconds=False),
                *(number(value, 1) for value in minutes),
                *(number(each.by_cycle[cycle - 1].powers["delta"], 0) for each in spectra),
            ]
        )
    return Section(table=table) if table[1:] else "The night has under 15 min of NREM sleep."


def _power(spectra: list[ChannelSpectra]) -> Section:
    drawn = {name: found for name, found in spectra[0].by_stage.items() if found.epochs}
    hertz = next(iter(drawn.values())).hertz
    shown, colours = hertz >= LOWEST_HZ, dict(zip(STAGES, STAGE_COLOURS, strict=True))
    lines = {name: 10 * np.log10(found.density[shown] + 1e-12) for name, found in drawn.items()}
    chart = Chart((0, hertz[-1]), range_of(*lines.values()), height=170)
    for name, decibels in lines.items():
        chart.line(hertz[shown], decibels, colours[name], 1.4)
    title, legend = f"Spectrum of {spectra[0].label}", [(name, colours[name]) for name in lines]
    bands = [f"{band.title()}, {low:g}–{high:g} Hz" for band, (low, high) in BANDS.items()]
    table = [["Channel", "Stage", "Epochs", *bands]]
    for channel in spectra:
        for stage, found in channel.by_stage.items():
            cells = [
                number(power, 1) + ("" if math.isnan(share) else f" ({share:.0%})")
                for power, share in zip(found.powers.values(), found.shares.values(), strict=True)
            ]
            table.append([channel.label, stage, str(found.epochs), *cells])
    return Section(
        ["In µV², and as a share of all bands. Epochs with any bad signal are left out."],
        [Figure(title, chart.svg(), "In dB of µV²/Hz, against Hz.", legend)],
        table,
    )
