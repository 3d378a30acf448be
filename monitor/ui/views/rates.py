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
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import Chart, Range, extent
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
            "The rate of each 30 s with its 95% interval; blank where no rhythm is steady.",
            x="",
            y="breaths/min",
        )
        self.rhythms = self.add_chart(
            (0, 1, 2, 1),
            "Alpha and spindles",
            "Each epoch's clearest burst and the sleeper's median, with their 95% intervals.",
            x="",
            y="Frequency (Hz)",
        )

    def compute(self, moment: Moment, choice: Any) -> Rates | Unavailable:
        history = self.history
        breathing: Track | Unavailable = NO_BELT
        rhythms: tuple[Rhythm, ...] | Unavailable = NO_EEG
        if belt := belt_label(history):
            self._breathing = kept_for(self._breathing, BreathingRates, history, belt)
            breathing = self._breathing.track()
        if eeg := eeg_label(history, moment.label):
            self._rhythms = kept_for(self._rhythms, Rhythms, history, eeg)
            rhythms = self._rhythms.between()
        heart = self._heart.track()
        reasons = [
            part.reason for part in (heart, breathing, rhythms) if isinstance(part, Unavailable)
        ]
        if len(reasons) == 3:
            return Unavailable("\n".join(reasons))
        return Rates(history.duration_s, heart, breathing, rhythms)

    def draw(self, rates: Rates) -> str:
        span = (0.0, rates.duration_s)
        parts = rates.heart, rates.breathing, rates.rhythms
        heart, breathing, rhythms = (not isinstance(part, Unavailable) for part in parts)
        for chart, shown in zip(self.charts, (heart, breathing, rhythms), strict=True):
            chart.setVisible(shown)
            chart.set_texts(x="" if chart is self.heart and breathing else self.time_axis)
        self.stretch(heart or breathing, rhythms)
        self.grid.setRowStretch(0, heart or not breathing)
        self.grid.setRowStretch(1, breathing)

        if isinstance(rates.heart, Track):
            self._draw_track(self.heart, rates.heart, span, self.theme.series_colour(3))
        if isinstance(rates.breathing, Track):
            self._draw_track(self.breathing, rates.breathing, span, self.theme.series_colour(2))
        notes = [part.reason for part in parts if isinstance(part, Unavailable)]
        if isinstance(rates.rhythms, tuple):
            self.rhythms.begin_over_time(self.clock, span, (7.5, 16.5))
            notes[:0] = [self._draw_rhythm(rhythm, span) for rhythm in rates.rhythms]
        return " ".join(notes)

    def _draw_track(self, chart: Chart, track: Track, span: Range, shade: str) -> None:
        # A few wild bars must not flatten the rest.
        limits = np.nanpercentile(track.low, 1) - 1, np.nanpercentile(track.high, 99) + 1
        chart.title = track.name
        chart.begin_over_time(self.clock, span, extent(limits, track.value))
        chart.band(track.time_s, track.value, track.low, track.high, shade)
        chart.dots(track.time_s, track.value, shade, size=2.5)

    def _draw_rhythm(self, rhythm: Rhythm, span: Range) -> str:
        shade, bursts = self.theme.series_colour(rhythm.name == "Alpha"), rhythm.bursts
        self.rhythms.stems(bursts.time_s, bursts.low, bursts.high, shade, opacity=0.4)
        self.rhythms.dots(bursts.time_s, bursts.value, shade, size=3.5)
        middle, low, high = np.repeat([[rhythm.frequency], [rhythm.low], [rhythm.high]], 2, axis=1)
        self.rhythms.band(np.array(span), middle, low, high, shade)
        self.rhythms.key.append((rhythm.name.lower(), shade))
        return f"{rhythm.name} {rhythm.frequency:.1f} Hz ({rhythm.low:.1f} to {rhythm.high:.1f})."
