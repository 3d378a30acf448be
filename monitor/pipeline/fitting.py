"""Fits the displayed autoregression to a chain's signal."""

import numpy as np

from monitor.bayes.sliding_ar import SlidingAR
from monitor.pipeline.plan import FitPlan
from monitor.pipeline.results import Conditioned, Fitted


class Fitting:
    """Windows end at `window + k * hop` samples on the timeline, wherever the signal starts."""

    def __init__(self, plan: FitPlan) -> None:
        self._plan = plan
        self._restart(0)

    def push(self, signal: Conditioned) -> Fitted:
        if signal.start != self._position:
            self._restart(signal.start)
        self._position += len(signal.samples)
        fits = self._fitter.push(signal.samples)
        time_s = (self._origin + fits.end) / signal.layout.rate
        best = fits.at_best_order() if self._plan.auto and len(time_s) else fits
        return Fitted(signal.layout, time_s, best)

    def _restart(self, position: int) -> None:
        plan, channels = self._plan, len(self._plan.chain.derivations)
        self._fitter = SlidingAR(channels, plan.order, plan.window, plan.hop)
        self._position, self._origin = position, position - position % plan.hop
        if position > self._origin:
            self._fitter.push(np.full((position - self._origin, channels), np.nan))
