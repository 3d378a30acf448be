"""The one path from batches to results, for live input, replay and batch analysis alike."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from monitor.pipeline.batch import Batch
from monitor.pipeline.cueing import Cueing
from monitor.pipeline.fitting import Fitting
from monitor.pipeline.plan import ChainPlan, FitPlan, Plan, make_plan
from monitor.pipeline.results import Conditioned, Fitted, Layout, Results, Staged
from monitor.pipeline.signal_chain import SignalChain
from monitor.pipeline.staging import Staging
from monitor.settings import Settings
from monitor.signals.streams import Chunk, Gap, Stream
from monitor.signals.trigger_channel import TriggerDecoder
from monitor.sleep.staging.stager import load_model

END_GRACE_S = 2.0  # how long other streams may run past `end_s` while the lead is awaited


class Pipeline:
    """Causal, and independent of how the samples were cut into batches.

    A stage is given every `stage_interval_s`, a divisor of 30, and the answers at multiples of
    30 s are the same for any. Signal after `end_s` is ignored. Unless `strict` is off, a chosen
    channel that the first streams lack is an error. `stage_only` leaves out the displayed fits.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        stage_interval_s: int = 1,
        start_time: datetime | None = None,
        end_s: float | None = None,
        strict: bool = True,
        stage_only: bool = False,
    ) -> None:
        self.settings = settings
        self.model = load_model(settings.model)
        self.start_time = start_time
        """The clock time of the first sample. A live source sets it once that has come."""
        self.ended = False
        """Whether the signal has reached `end_s`."""
        self._stage_interval_s, self._end_s, self._strict = stage_interval_s, end_s, strict
        self._stage_only = stage_only
        self._cueing = Cueing(settings, start_time)
        self._time_s = 0.0
        self._streams: tuple[Stream, ...] = ()
        self._plan = Plan()
        self._layouts: tuple[Layout, ...] = ()
        self._chains: dict[ChainPlan, SignalChain] = {}
        self._fittings: dict[FitPlan, Fitting] = {}
        self._routes: dict[str, list[tuple[SignalChain, Fitting | None]]] = {}
        self._staging: Staging | None = None
        self._staged_chain: SignalChain | None = None
        self._decoders: dict[str, TriggerDecoder] = {}
        self._reached_s: dict[str, float] = {}

    def check(self, settings: Settings) -> None:
        """Raise `InputError` if these settings could not be applied to the present streams."""
        load_model(settings.model)
        if self._streams:
            for fit in make_plan(self._streams, settings, strict=True).fits:
                Fitting(fit)

    def push(self, batch: Batch) -> Results:
        if self._end_s is not None:
            batch = self._cut(batch, self._end_s)
        notices = batch.notices + self._configure(batch)
        gaps = tuple(self._gaps(batch.chunks))
        signals: list[Conditioned] = []
        fitted: list[Fitted] = []
        staged: list[Staged] = []
        markers = list(batch.markers)
        for chunk in batch.chunks:
            self._time_s = max(self._time_s, chunk.end_s)
            markers += self._decoders[chunk.stream.name].push(chunk)
            for chain, fitting in self._routes.get(chunk.stream.name, ()):
                pieces = chain.push(chunk)
                if fitting is not None:
                    signals += pieces
                    fitted += [fits for fits in map(fitting.push, pieces) if len(fits.time_s)]
                if chain is self._staged_chain and self._staging is not None:
                    staged += map(self._staging.push, pieces)
        results = self._results(
            raw=batch.chunks,
            signals=tuple(signals),
            fitted=tuple(fitted),
            staged=tuple(staged),
            markers=tuple(sorted(markers, key=lambda marker: marker.time_s)),
            gaps=gaps,
            notices=notices,
            stalled=batch.stalled,
            awaited=batch.awaited,
            clock_zero=batch.clock_zero,
        )
        return self._cueing.push(results)

    def finish(self) -> Results:
        """End the night: whatever is cueing stops."""
        return self._cueing.finish(self._results())

    def _results(self, **news: Any) -> Results:
        return Results(
            self._time_s,
            self.settings,
            self._layouts,
            self._staged_chain.layout if self._staged_chain else None,
            self._plan.staging_note,
            self.start_time,
            **news,
        )

    def _cut(self, batch: Batch, end_s: float) -> Batch:
        lead = self._layouts[0].stream.name if self._layouts else None
        for chunk in batch.chunks:
            grace_s = 0 if lead in (None, chunk.stream.name) else END_GRACE_S
            self.ended |= chunk.end_s >= end_s + grace_s
        return batch.split(end_s)[0]

    def _gaps(self, chunks: tuple[Chunk, ...]) -> Iterator[Gap]:
        for chunk in chunks:
            name, start_s = chunk.stream.name, chunk.start / chunk.stream.rate
            reached_s = self._reached_s.get(name, start_s)
            if (start_s - reached_s) * chunk.stream.rate > 0.5:
                yield Gap(reached_s, start_s - reached_s, name)
            self._reached_s[name] = chunk.end_s

    def _configure(self, batch: Batch) -> tuple[str, ...]:
        """Follow a change of streams or settings, keeping whatever state it leaves valid."""
        streams, settings = batch.streams or self._streams, batch.settings or self.settings
        if streams == self._streams and settings == self.settings:
            return ()
        if new_model := settings.model != self.settings.model:
            self.model = load_model(settings.model)
        self.settings = settings
        if not streams:
            return ()
        strict = self._strict and not self._streams and not batch.awaited
        earlier, plan = self._plan, make_plan(streams, settings, strict=strict)
        if self._stage_only:
            plan = replace(plan, fits=())

        chains = {
            fit.chain: self._chains.get(fit.chain) or SignalChain(fit.chain) for fit in plan.fits
        }
        self._fittings = {fit: self._fittings.get(fit) or Fitting(fit) for fit in plan.fits}
        self._layouts = tuple(chain.layout for chain in chains.values())
        self._routes = {
            fit.chain.stream.name: [(chains[fit.chain], fitting)]
            for fit, fitting in self._fittings.items()
        }
        self._staged_chain = None
        if staging := plan.staging:
            if staging not in chains:
                chains[staging] = self._chains.get(staging) or SignalChain(staging)
                self._routes.setdefault(staging.stream.name, []).append((chains[staging], None))
            self._staged_chain = chains[staging]
            if staging != earlier.staging or new_model:
                width = len(staging.derivations)
                self._staging = Staging(width, self.model, self._stage_interval_s)
        for stream in set(streams) - set(self._streams):
            self._decoders[stream.name] = TriggerDecoder(stream)
        self._chains, self._plan, self._streams = chains, plan, streams
        return tuple(notice for notice in plan.notices if notice not in earlier.notices)
