"""The report's closer look at moments that the user picked, by the two samplers."""

from collections.abc import Sequence

import numpy as np

from monitor.history.night import History
from monitor.insights.unavailable import Unavailable
from monitor.insights.window_model import refit_robustly
from monitor.insights.window_rhythms import rhythms_at
from monitor.report.charts import INK, SERIES_COLOURS, Chart, Clock, Figure, Section, range_of
from monitor.settings import Settings
from monitor.signals.streams import BACK_IN_BED, LIGHTS_OFF, LIGHTS_ON, OUT_OF_BED

MOST_NOTES = 3
_ROUTINE = (LIGHTS_OFF, LIGHTS_ON, OUT_OF_BED, BACK_IN_BED)


def moment_sections(
    history: History, label: str, settings: Settings, clock: Clock, picked_s: Sequence[float]
) -> dict[str, Section]:
    """Describe the windows that end at the picked moments, or else at the first typed notes."""
    notes = (m for m in history.markers if m.kind == "note" and m.text.casefold() not in _ROUTINE)
    moments = picked_s or [note.time_s for note in notes][:MOST_NOTES]
    return {
        f"A closer look at {clock.label(time_s)}": _section(history, label, time_s, settings)
        for time_s in moments
    }


def _section(history: History, label: str, time_s: float, settings: Settings) -> Section:
    if not time_s <= history.duration_s:
        return Section(["The recording ends before this."])
    refit = refit_robustly(history, label, time_s, settings)
    if isinstance(refit, Unavailable):
        return Section([refit.reason])
    marked, colour = refit.discounted, SERIES_COLOURS[3]
    chart = Chart((refit.time_s[0], 0), range_of(refit.samples, trim=0), height=110)
    chart.line(refit.time_s, refit.samples, INK, 0.8)
    chart.line(refit.time_s, np.where(marked, refit.samples, np.nan), colour, 5)
    sentences = [
        f"A refit with heavy-tailed noise discounted {marked.sum()} of {len(marked)} samples. "
        f"Gibbs sampler: {refit.convergence}."
    ]

    rhythms = rhythms_at(history, label, time_s, settings)
    if isinstance(rhythms, Unavailable):
        sentences.append(rhythms.reason)
    else:
        draws = rhythms.frequencies
        spans = np.quantile(draws.draws, [0.5, 0.025, 0.975], axis=0).T
        found = " and ".join("{:.2f} Hz (95%: {:.2f} to {:.2f})".format(*span) for span in spans)
        sentences.append(f"Steady rhythms: {found}. Metropolis–Hastings: {draws.convergence}.")

    table = [("Lag", "Plain fit (95%)", "Robust fit (95%)")]
    for lag, fits in enumerate(zip(refit.plain.T, refit.robust.T, strict=True), 1):
        plain, robust = ("{:+.2f} ({:+.2f} to {:+.2f})".format(*fit) for fit in fits)
        table.append((str(lag), plain, robust))
    title = f"{label} ({refit.unit}, by seconds before)"
    return Section(sentences, [Figure(title, chart.svg(), legend=[("discounted", colour)])], table)
