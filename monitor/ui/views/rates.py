"""The page that follows heart rate, breathing rate and the EEG's rhythms through the night."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.breath import NO_BELT, BreathingRates
from monitor.insights.heart import Heart
from monitor.insights.rhythms import NO_EEG, Rhythm, Rhythms
from monitor.insights.roles import belt_label, eeg_label
from monitor.insights.track import Track
from monitor.insights.tracker import kept_for
from monitor.insights.unavailable import Unavailable
from monitor.sleep.stages import EPOCH_S
from monitor.ui.theme import Theme
from monitor.ui.views.chart import elapsed_unit, extent
from monitor.ui.views.computed import Moment, Page


@dataclass(frozen=True)
class Rates:
    duration_s: float
    heart: Track | Unavailable
    breathing: Track | Unavailable
    rhythms: tuple[Rhythm, ...] | Unavailable


class RatesPage(Page):
    name = "Rates"
    interval_s = EPOCH_S
    of_moment, of_night = False, True

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._heart = Heart(history)
        self._breathing: BreathingRates | None = None
        self._rhythms: Rhythms | None = None
        self.heart = self.add_chart(
            (0, 0),
            "Heart rate",
            "The mean of each 30 s, shaded from its lowest to its highest.",
            x="",
            y="beats/min",
        )
        self.breathing = self.add_chart(
            (1, 0),
            "Breathing rate",
            "The rate of each 30 s with its 95% interval; blank where breathing has no steady rhythm.",
            x="",
            y="breaths/min",
        )
        self.rhythms = self.add_chart(
            (0, 1, 2, 1),
            "Alpha and spindles",
            "Each epoch's clearest burst with its 95% interval, and the sleeper's mean as a band.",
            x="",
            y="Frequency (Hz)",
        )
        self.stretch(1, 1)
        for chart in (self.heart, self.breathing):
            chart.getAxis("left").setWidth(58)

    def compute(self, moment: Moment, choice: Any) -> Rates:
        history = self.history
        breathing: Track | Unavailable = NO_BELT
        rhythms: tuple[Rhythm, ...] | Unavailable = NO_EEG
        if belt := belt_label(history):
            self._breathing = kept_for(self._breathing, BreathingRates, history, belt)
            breathing = self._breathing.track()
        if eeg := eeg_label(history, moment.label):
            self._rhythms = kept_for(self._rhythms, Rhythms, history, eeg)
            rhythms = self._rhythms.between()
        return Rates(history.duration_s, self._heart.track(), breathing, rhythms)

    def draw(self, rates: Rates) -> str:
        unit_s, axis = elapsed_unit(rates.duration_s)
        span = np.array([0, rates.duration_s / unit_s])
        for chart, track, shade in (
            (self.heart, rates.heart, self.theme.series_colour(3)),
            (self.breathing, rates.breathing, self.theme.series_colour(2)),
        ):
            if isinstance(track, Unavailable):
                chart.explain(track.reason)
                continue
            # A few wild values must not flatten the rest.
            limits = np.nanpercentile(track.low, 1) - 1, np.nanpercentile(track.high, 99) + 1
            chart.title = track.name
            chart.begin(tuple(span), extent(limits, track.value))
            chart.set_texts(x=axis)
            chart.band(track.time_s / unit_s, track.value, track.low, track.high, shade)
            chart.dots(track.time_s / unit_s, track.value, shade, size=2)

        if isinstance(rates.rhythms, Unavailable):
            self.rhythms.explain(rates.rhythms.reason)
            return ""
        self.rhythms.begin(tuple(span), (7.5, 16.5))
        self.rhythms.set_texts(x=axis)
        for rhythm in rates.rhythms:
            shade, bursts = self.theme.series_colour(rhythm.name == "Alpha"), rhythm.bursts
            self.rhythms.stems(bursts.time_s / unit_s, bursts.low, bursts.high, shade, opacity=0.4)
            self.rhythms.dots(bursts.time_s / unit_s, bursts.value, shade, size=3.5)
            levels = np.repeat([[rhythm.frequency], [rhythm.low], [rhythm.high]], 2, axis=1)
            self.rhythms.band(span, *levels, shade)
            self.rhythms.key.append((rhythm.name.lower(), shade))
        return " · ".join(
            f"{rhythm.name} {rhythm.frequency:.1f} Hz ({rhythm.low:.1f} to {rhythm.high:.1f}) "
            f"from {len(rhythm.bursts.value)} bursts"
            for rhythm in rates.rhythms
        )
