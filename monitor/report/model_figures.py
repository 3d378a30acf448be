"""The report's sections on what the other models found."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from monitor.insights.clusters import Clusters
from monitor.insights.coupling import STRONG_LOG_ODDS, Coupling
from monitor.insights.electrodes import NightElectrodes
from monitor.insights.mains import Mains
from monitor.insights.regimes import JointRegimes
from monitor.insights.response import Response
from monitor.insights.rhythms import Rhythm
from monitor.insights.summary import NightInsights
from monitor.insights.track import Track
from monitor.insights.unavailable import Unavailable
from monitor.report.charts import SERIES_COLOURS, Chart, Clock, Figure, Section, range_of, stretches
from monitor.report.night_figures import banded, hypnogram, shares
from monitor.sleep.stages import EPOCH_S, UNKNOWN, stage_name

_HEART_NOTE = "The mean of each 30 s, shaded from its lowest to its highest."
_BREATHING_NOTE = "Of evenly spaced 30 s windows, in its 95% band; blank where none is steady."


def sections(insights: NightInsights, clock: Clock) -> dict[str, Section | str]:
    """Return each section by its title, or the reason why the night cannot support it."""
    parts: dict[str, tuple[Any, Callable[[Any, Clock], Section]]] = {
        "States found without labels": (insights.clusters, _clusters),
        "Spindle and alpha frequency": (insights.rhythms, _rhythms),
        "Mains": (insights.mains, _mains),
        "Heart rate": (insights.heart_rate, partial(_track, _HEART_NOTE)),
        "Breathing rate": (insights.breathing_rate, partial(_track, _BREATHING_NOTE)),
        "Joint regimes": (insights.regimes, _regimes),
        "Coupling": (insights.coupling, _coupling),
        "Agreement between electrodes": (insights.electrodes, _electrodes),
        "Responses to markers": (insights.responses, _responses),
    }
    return {
        title: found.reason if isinstance(found, Unavailable) else describe(found, clock)
        for title, (found, describe) in parts.items()
    }


def _clusters(clusters: Clusters, clock: Clock) -> Section:
    count = len(clusters.counts)
    names = [
        f"{number + 1}" + f" ({stage_name(stage)})" * int(stage != UNKNOWN)
        for number, stage in enumerate(clusters.commonest)
    ]
    ticks = [(-number, name) for number, name in enumerate(names)]
    chart = Chart.of_night(clock, (0.5 - count, 0.5), height=15 * count, y_ticks=ticks)
    for number in range(count):
        starts, ends = stretches(clusters.cluster == number)
        colour = SERIES_COLOURS[number % len(SERIES_COLOURS)]
        chart.bars(starts * EPOCH_S, ends * EPOCH_S, -number, 9, colour)
    kept = f"{count} cluster{'s' * (count > 1)}"
    sentences = [f"A mixture over the AR coefficients of {clusters.label} kept {kept}."]
    figures = [Figure("Cluster of each epoch", chart.svg())]
    if np.isfinite(clusters.kappa):
        whose = "file's" if clusters.scored else "live"
        sentences.append(
            f"Each named after its commonest stage in the {whose} hypnogram, they give kappa "
            f"{clusters.kappa:.2f}. That describes the fit; it is not a prediction."
        )
        figures.append(Figure(f"The {whose} hypnogram", hypnogram(clusters.stages, clock).svg()))
    return Section(sentences, figures)


def _rhythms(rhythms: tuple[Rhythm, ...], clock: Clock) -> Section:
    chart = Chart.of_night(
        clock, range_of(*(rhythm.bursts.value for rhythm in rhythms)), height=100
    )
    legend = [
        (rhythm.name, colour) for rhythm, colour in zip(rhythms, SERIES_COLOURS, strict=False)
    ]
    for rhythm, (_, colour) in zip(rhythms, legend, strict=True):
        bursts = rhythm.bursts
        ends = np.column_stack([bursts.low, bursts.high, np.full(len(bursts.low), np.nan)])
        chart.line(np.repeat(bursts.time_s, 3), ends.ravel(), colour, 1.5)
    return Section(
        [
            f"{rhythm.name}: {rhythm.frequency:.2f} Hz (95%: {rhythm.low:.2f} to "
            f"{rhythm.high:.2f}), the median of {len(rhythm.bursts.value)} bursts."
            for rhythm in rhythms
        ],
        [
            Figure(
                "Bursts (Hz)",
                chart.svg(),
                "An epoch's clearest burst, as its 95% interval.",
                legend,
            )
        ],
    )


def _mains(mains: Mains, clock: Clock) -> Section:
    return Section(
        [
            f"Hum at {mains.nominal} Hz was found in {mains.share:.0%} of the excerpts examined.",
            f"In a typical one it lay at {mains.frequency:.2f} Hz (95%: {mains.low:.2f} to "
            f"{mains.high:.2f}) and stood out most on {mains.label}, with an amplitude of "
            f"{mains.amplitude:.3g} {mains.unit} before filtering.",
        ]
    )


def _track(note: str, track: Track, clock: Clock) -> Section:
    chart = banded(clock, track.time_s, [(track.value, track.low, track.high)])
    return Section(figures=[Figure(f"{track.name} ({track.unit})", chart.svg(), note)])


def _regimes(regimes: JointRegimes, clock: Clock) -> Section:
    colours = SERIES_COLOURS[: len(regimes.pair.regimes)]
    chart = shares(regimes.probabilities, colours, clock, regimes.time_s[0], regimes.time_s[-1])
    names = (
        f"{name} {share:.0%}"
        for name, share in zip(regimes.pair.regimes, regimes.shares, strict=True)
    )
    legend = list(zip(names, colours, strict=True))
    title = " and ".join(regimes.pair.titles).capitalize()
    note = "The regimes are relative to this night, and no diagnosis."
    return Section(figures=[Figure(title, chart.svg(), note, legend)])


def _coupling(coupling: Coupling, clock: Clock) -> Section:
    names, frequencies = coupling.names, coupling.frequencies
    chart, legend = Chart((0, frequencies[-1]), (0, 1), height=110), []
    for index, ((first, second), colour) in enumerate(
        zip(coupling.pairs, SERIES_COLOURS, strict=False)
    ):
        chart.band(
            frequencies, coupling.coherence_low[index], coupling.coherence_high[index], colour
        )
        chart.line(frequencies, coupling.coherence[index], colour)
        legend.append((f"{names[first]} and {names[second]}", colour))
    table = [("Influence", "Error removed", "95% interval", "F", "Log odds")]
    for source, target in permutations(range(len(names)), 2):
        at = target, source
        # A strength is never negative, so its interval leaves out zero even with no influence.
        shown = coupling.log_odds[at] > STRONG_LOG_ODDS
        interval = f"{coupling.strength_low[at]:.1%} to {coupling.strength_high[at]:.1%}"
        table.append(
            (
                f"{names[source]} → {names[target]}",
                f"{coupling.strength[at]:.1%}" if shown else "none found",
                interval if shown else "–",
                f"{coupling.f_statistic[at]:.1f}",
                f"{coupling.log_odds[at]:.1f}",
            )
        )
    span = f"From {clock.label(coupling.start_s)} to {clock.label(coupling.end_s)}."
    figure = Figure("Coherence by frequency (Hz)", chart.svg(), "In 95% bands.", legend)
    return Section([span, "Influence is prediction, and need not be cause."], [figure], table)


def _electrodes(electrodes: NightElectrodes, clock: Clock) -> Section:
    table = [("Electrode", "Predicted by the others", "Closest partner", "Moments in disagreement")]
    for row, label in enumerate(electrodes.labels):
        links = np.nan_to_num(electrodes.partial_correlations[row])
        links[row] = 0
        partner, explained = int(np.abs(links).argmax()), electrodes.explained[row]
        judged = len(electrodes.labels) > 2 and not np.isnan(explained)
        table.append(
            (
                label,
                "lost" if np.isnan(explained) else f"{explained:.0%}",
                f"{electrodes.labels[partner]} ({links[partner]:+.2f})" if links.any() else "",
                f"{electrodes.suspects.get(label, 0)} of {electrodes.moments}" if judged else "–",
            )
        )
    sentences = [
        "Medians over 20 s stretches spread through the night.",
        "Partners are by partial correlation. Naming one as disagreeing takes three electrodes.",
    ]
    return Section(sentences, table=table)


def _responses(responses: tuple[Response, ...], clock: Clock) -> Section:
    figures = []
    for response in responses:
        time_s, low, high = response.time_s, response.low[0], response.high[0]
        chart = Chart((time_s[0], time_s[-1]), range_of(low, high), height=100)
        chart.band(time_s, low, high, SERIES_COLOURS[0])
        chart.line(time_s, response.mean[0], SERIES_COLOURS[0])
        title = f"“{response.marker}” on {response.labels[0]} ({response.unit}, by seconds)"
        note = (
            f"The mean of {response.trials} trials, in its 95% band; {response.skipped} left out."
        )
        figures.append(Figure(title, chart.svg(), note))
    return Section(figures=figures)
