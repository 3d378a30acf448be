"""Stages the conditioned EEG, and says why when it cannot."""

from collections.abc import Iterator

import numpy as np

from monitor.pipeline.plan import ChainPlan
from monitor.pipeline.processor import Processor
from monitor.pipeline.recorded import as_recorded
from monitor.pipeline.results import Conditioned, Layout, Results, Staged
from monitor.pipeline.signal_chain import SignalChain
from monitor.signals.quality import GRADES, MAINS, RAILED
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.leads import LEAD_KINDS, LeadBuffer
from monitor.sleep.staging.stager import RATE, Model, Stager, load_model

WARMING_UP = "warming up"
"""The reason for no stage while good signal is still too short."""


class Staging(Processor):
    """Emits a `Staged` for each stretch of the staged signal, with an answer every `interval_s`."""

    def __init__(self, interval_s: int = 1) -> None:
        self.recorded: np.ndarray | None = None
        """A night's `live_probabilities`, which are then emitted in place of the new ones."""
        self._interval_s = interval_s
        self._leads: dict[ChainPlan, SignalChain] = {}
        self._staged: tuple[Layout | None, str | None] = (None, None)
        self._stager: _TimelineStager | None = None

    def push(self, results: Results) -> Iterator[Staged | str]:
        layout, model = staged = results.staging, results.settings.model
        if staged != self._staged:
            self._staged, self._stager = staged, None
            if layout is not None:
                calibrated = results.plan.calibrated
                self._stager = _TimelineStager(calibrated, load_model(model), self._interval_s)
        if self._stager is None:
            return
        for lead in self._condition_leads(results):
            self._stager.write_lead(lead)
        for signal in results.staging_signals:
            answers = self._stager.push(signal)
            yield answers if self.recorded is None else as_recorded(answers, self.recorded)
            yield from signal.notices

    def _condition_leads(self, results: Results) -> Iterator[Conditioned]:
        plans = results.plan.leads
        self._leads = {plan: self._leads.get(plan) or SignalChain(plan) for plan in plans}
        for plan, chain in self._leads.items():
            for chunk in results.raw:
                if chunk.stream.name == plan.stream.name:
                    yield from chain.push(chunk)


def write_lead(buffer: LeadBuffer, signal: Conditioned) -> None:
    """Pass on a lead's chain. A fault in any of its channels, mains included, spoils a second."""
    sound = signal.usable & (signal.quality != MAINS) & (signal.quality != RAILED)
    buffer.write(signal.start, signal.samples[:, 0], np.asarray(sound.all(axis=1)))


class _TimelineStager:
    """Keeps a stager on the night's timeline, so that its epochs end at multiples of 30 s."""

    def __init__(self, calibrated: tuple[bool, ...], model: Model, interval_s: int) -> None:
        self._stager = Stager(len(calibrated), model, interval_s, calibrated)
        self._position = 0

    def write_lead(self, signal: Conditioned) -> None:
        write_lead(self._stager.leads[LEAD_KINDS.index(signal.layout.channels[0].kind)], signal)

    def push(self, signal: Conditioned) -> Staged:
        if signal.start > self._position:
            self._skip_to(signal.start, signal.samples.shape[1])
        self._position += len(signal.samples)
        stages = self._stager.push(signal.samples, signal.usable)
        reasons = [""] * len(stages.time_s)
        for row in np.flatnonzero(np.isnan(stages.probabilities[:, 0])):
            second = np.searchsorted(signal.quality_time_s, stages.time_s[row])
            faults = dict.fromkeys(GRADES[grade] for grade in signal.quality[second])
            reasons[row] = WARMING_UP if signal.usable[second].any() else ", ".join(faults)
        return Staged(stages, tuple(reasons), signal)

    def _skip_to(self, position: int, channels: int) -> None:
        epochs, rest = divmod(position - self._position, EPOCH_S * RATE)
        self._stager.skip(epochs)
        seconds = (self._position % RATE + rest) // RATE
        self._stager.push(np.full((rest, channels), np.nan), np.zeros((seconds, channels), bool))
        self._position = position
