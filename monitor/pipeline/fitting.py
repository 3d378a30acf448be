"""Fits the displayed autoregression to the conditioned signal."""

import math
from collections.abc import Iterator

import numpy as np

from monitor.bayes.sliding_ar import SlidingAR
from monitor.pipeline.plan import FitPlan
from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Conditioned, Fitted, Layout, Results


class Fitting(Processor):
    """Emits a `Fitted` for each stretch of signal that completes a window.

    With `every_s`, only the first window from each multiple of that on is sure to be fitted.
    """

    def __init__(self, every_s: float = 0.0) -> None:
        self._every_s = every_s
        self._plans: tuple[FitPlan, ...] = ()
        self._fits: dict[Layout, SlidingFit] = {}

    def push(self, results: Results) -> Iterator[Fitted]:
        if results.plan.fits is not self._plans:
            self._plans, kept = results.plan.fits, self._fits
            self._fits = {
                layout: old
                if (old := kept.get(layout)) and old.plan == plan
                else SlidingFit(plan, self._every_s)
                for layout, plan in zip(results.layouts, self._plans, strict=True)
            }
        for signal in results.signals:
            if len((fitted := self._fits[signal.layout].push(signal)).time_s):
                yield fitted


class SlidingFit:
    """Windows end at `window + k * hop` samples on the timeline, wherever the signal starts."""

    def __init__(self, plan: FitPlan, every_s: float = 0.0) -> None:
        self.plan, self._interval = plan, every_s * plan.chain.rate
        self._restart(0)

    def push(self, signal: Conditioned) -> Fitted:
        if signal.start != self._position:
            self._restart(signal.start)
        self._position += len(signal.samples)
        fits = self._fitter.push(signal.samples if signal.centred is None else signal.centred)
        time_s = (self._origin + fits.end) / signal.layout.rate
        best = fits.at_best_order() if self.plan.auto and len(time_s) else fits
        return Fitted(signal.layout, time_s, best)

    def _restart(self, position: int) -> None:
        plan, channels = self.plan, len(self.plan.chain.derivations)
        self._position, self._origin = position, position - position % plan.hop
        hop, interval = plan.hop, self._interval
        if interval and interval % hop == 0 and (self._origin + plan.window) % interval < hop:
            hop = int(interval)  # the first window is a wanted one, and so is each that far on
        self._fitter = SlidingAR(channels, plan.order, plan.window, hop)
        if position > self._origin:
            self._fitter.push(np.full((position - self._origin, channels), np.nan))


def samples_to_next_fit(results: Results) -> int | None:
    """Count the lead stream's samples up to its next window's end, if it has just given any."""
    for chunk in reversed(results.raw):
        if results.layouts and chunk.stream.name == results.layouts[0].stream.name:
            plan = results.plan.fits[0]
            # A window is complete one conditioned sample before its end.
            first_s, hop_s = (plan.window - 1) / plan.chain.rate, plan.hop / plan.chain.rate
            return max(1, math.floor((first_s - chunk.end_s + 1e-9) % hop_s * chunk.stream.rate))
    return None
