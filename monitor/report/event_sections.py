"""The report's sections on spindles, slow waves, arousals and eye movements."""

import numpy as np

from monitor.history.event_summary import EventSummary
from monitor.history.events import densities
from monitor.report.charts import SERIES_COLOURS, Chart, Clock, Figure, Section
from monitor.report.measures import Measures
from monitor.report.stage_sections import number, whose_stages
from monitor.sleep.events.coupling import SpindleCoupling, on_slow_waves
from monitor.sleep.events.event import AROUSAL, EVENT_TYPES, PLURALS, SLOW_WAVE, SPINDLE, SleepEvent
from monitor.sleep.stages import EPOCH_S, STAGES, WAKE

LEAST_SPINDLES = 10  # below which a mean phase says nothing

_NREM = ("N2", "N3")
_SHORTEST_BIN_S, _MOST_BINS = 2 * EPOCH_S, 120
_PHASE_EDGES = np.arange(-180, 181, 30)
_PHASE_TICKS = ((-180, "trough"), (-90, "−90°"), (0, "peak"), (90, "90°"), (180, "trough"))


def event_sections(measures: Measures, clock: Clock) -> dict[str, Section | str]:
    """Return each section by its title, or why there is none."""
    return {
        "Detected events": _densities(measures, clock)
        if measures.events
        else "No staged epoch was searched for them.",
        "Spindles on slow waves": _coupling(measures.events),
    }


def _densities(measures: Measures, clock: Clock) -> Section:
    table = [["Event", "Channel", *STAGES, "Count", "Seconds", "µV", "Hz"]]
    for kind in EVENT_TYPES:
        parts = [each for each in measures.events if each.type == kind]
        scale, per = (60, "an hour") if kind == AROUSAL else (1, "a minute")
        for channel in dict.fromkeys(each.channel for each in parts):
            by_stage = {each.stage: each for each in parts if each.channel == channel}
            events = [event for each in by_stage.values() for event in each.events]
            if kind == AROUSAL:  # those of a wake epoch began in the sleep before it
                by_stage.pop(STAGES[WAKE], None)
            pooled = EventSummary(kind, channel, "", 0, events)
            table.append(
                [
                    f"{PLURALS[kind].capitalize()} {per}",
                    channel,
                    *(
                        number(scale * by_stage[s].density, 1) if s in by_stage else "–"
                        for s in STAGES
                    ),
                    str(len(events)),
                    number(pooled.mean("duration_s"), 1),
                    number(pooled.mean("amplitude_uv"), 0),
                    number(pooled.mean("frequency_hz"), 1),
                ]
            )
    sentences = [
        f"By {whose_stages(measures.night)}, in the time that had good signal.",
        "Lengths, amplitudes and frequencies are means.",
        "The arousal detector has never been compared with a scorer's arousals.",
    ]
    return Section(sentences, _over_the_night(measures, clock), table)


def _over_the_night(measures: Measures, clock: Clock) -> list[Figure]:
    duration_s = int(measures.history.duration_s)
    edges_s = np.linspace(0, duration_s, min(duration_s // _SHORTEST_BIN_S + 2, _MOST_BINS + 1))
    rates = densities(measures.history, edges_s.astype(int))
    colours = dict(zip(EVENT_TYPES, SERIES_COLOURS, strict=False))
    top = max(np.nanmax(values, initial=1) for values in rates.values())
    chart = Chart.of_night(clock, (0, 1.05 * top), height=110)
    for kind, values in rates.items():
        chart.line((edges_s[1:] + edges_s[:-1]) / 2, values, colours[kind], 1.4)
    legend = [(PLURALS[kind], colours[kind]) for kind in rates]
    note = "The mean of the channels; blank where they were not searched for."
    return [Figure("Events a minute", chart.svg(), note, legend)]


def _coupling(summaries: list[EventSummary]) -> Section | str:
    def in_nrem(kind: str, channel: str) -> list[SleepEvent]:
        parts = (s for s in summaries if (s.type, s.channel) == (kind, channel))
        return [event for each in parts if each.stage in _NREM for event in each.events]

    channels = dict.fromkeys(each.channel for each in summaries if each.type == SPINDLE)
    found = {name: in_nrem(SPINDLE, name) for name in channels}
    found = {name: spindles for name, spindles in found.items() if len(spindles) >= LEAST_SPINDLES}
    if not found:
        return f"N2 and N3 have under {LEAST_SPINDLES} spindles."
    table = [["Spindles", "Channel", "Count", "Mean phase", "Strength", "Rayleigh p"]]
    shares = []
    for name, spindles in found.items():
        phases_deg = SpindleCoupling.of(spindles).phases_deg
        shares.append(100 * np.histogram(phases_deg, _PHASE_EDGES)[0] / len(spindles))
        coupled = on_slow_waves(spindles, in_nrem(SLOW_WAVE, name))
        table.append(["All", name, *_coupling_cells(spindles)])
        table.append(["On a detected slow wave", name, *_coupling_cells(coupled)])
    chart = Chart((-180, 180), (0, 1.1 * np.max(shares)), height=110, x_ticks=_PHASE_TICKS)
    for share, colour in zip(shares, SERIES_COLOURS, strict=False):
        chart.line(np.repeat(_PHASE_EDGES, 2)[1:-1], np.repeat(share, 2), colour, 1.4)
    legend = list(zip(found, SERIES_COLOURS, strict=False))
    figure = Figure(
        "The slow wave's phase at a spindle's peak", chart.svg(), "In % of all spindles.", legend
    )
    sentence = (
        "In N2 and N3. Strength is 1 if all share one phase, and near 0 if none is preferred."
    )
    return Section([sentence], [figure], table)


def _coupling_cells(spindles: list[SleepEvent]) -> list[str]:
    if len(spindles) < LEAST_SPINDLES:
        return [str(len(spindles)), "–", "–", "–"]
    found = SpindleCoupling.of(spindles)
    chance = number(found.rayleigh_p, 3) if found.rayleigh_p >= 0.001 else "< 0.001"
    return [str(len(spindles)), number(found.phase_deg, 0, "°"), number(found.strength), chance]
