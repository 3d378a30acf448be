"""The one path from batches to results, for live input, replay and batch analysis alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from monitor.pipeline.batch import Batch, SourceInfo
from monitor.pipeline.cueing import Cueing
from monitor.pipeline.detection import Detection
from monitor.pipeline.fitting import Fitting, SlidingFit
from monitor.pipeline.freshness import Freshness
from monitor.pipeline.own import OwnProcessor
from monitor.pipeline.plan import ChainPlan, Plan, make_plan
from monitor.pipeline.processor import MakeProcessor, Processor
from monitor.pipeline.results import Conditioned, Layout, Output, Results
from monitor.pipeline.signal_chain import SignalChain
from monitor.pipeline.staging import Staging
from monitor.settings import Settings
from monitor.signals.streams import Chunk, Gap, Stream
from monitor.signals.trigger_channel import TriggerDecoder
from monitor.sleep.staging.stager import load_model

END_GRACE_S = 2.0  # how long other streams may run past `end_s` while the lead is awaited


class Pipeline:
    """Conditions and grades each stream, then runs the processors over it, in order.

    It is causal, and independent of how the samples were cut into batches. A stage is given every
    `stage_interval_s`, a divisor of 30, and the answers at multiples of 30 s are the same for any.
    Signal after `end_s` is ignored. `fits=False` leaves out the displayed fits, `fits_every_s`
    those between its multiples, and `stage_only` all but the stage. A lab's `processors` come last.

    Of a resumed night's past, only what the stage and the triggers need is analysed.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        stage_interval_s: int = 1,
        start_time: datetime | None = None,
        end_s: float | None = None,
        fits: bool = True,
        fits_every_s: float = 0.0,
        stage_only: bool = False,
        triggers: MakeProcessor = Cueing,
        processors: Sequence[MakeProcessor] = (),
    ) -> None:
        load_model(settings.model)  # a wrong path is refused before any signal comes
        self.settings = settings
        self.start_time = start_time
        """The clock time of the first sample. A live source sets it once that has come."""
        self.ended = False
        """Whether the signal has reached `end_s`."""
        self.streams: tuple[Stream, ...] = ()
        self._stage_interval_s, self._end_s = stage_interval_s, end_s
        self._fits, self._fits_every_s, self._stage_only = fits, fits_every_s, stage_only
        self._strict = True  # a chosen channel that the first streams lack is an error
        self._triggers = triggers()
        self._own = list(map(OwnProcessor, processors))
        self._time_s = 0.0
        self._source = SourceInfo()
        self._freshness: Freshness | None = None
        self._reached_s: dict[str, float] = {}
        self._begin()

    def push(self, batch: Batch) -> Results:
        """Analyse the next batch, in the three steps below, which share no state that changes."""
        return self.process(self.stage(self.condition(batch)))

    def condition(self, batch: Batch) -> Results:
        """Condition and grade a batch's signal."""
        if self._end_s is not None:
            batch = self._cut(batch, self._end_s)
        if batch.recorded_stages is not None:
            self._stager.recorded = batch.recorded_stages
        notices = batch.notices + self._configure(batch)
        gaps = tuple(self._gaps(batch.chunks))
        conditioned: list[Conditioned] = []
        markers = list(batch.markers)
        for chunk in batch.chunks:
            self._time_s = max(self._time_s, chunk.end_s)
            markers += self._decoders[chunk.stream.name].push(chunk)
            for chain in self._routes.get(chunk.stream.name, ()):
                if not (batch.source.past and chain in self._fitted_only):
                    conditioned += chain.push(chunk)
        self._source = batch.source
        self._follow_pace(batch)
        return self._results(
            raw=batch.chunks,
            signals=tuple(signal for signal in conditioned if signal.layout in self._layouts),
            staging_signals=tuple(each for each in conditioned if each.layout is self._staging),
            markers=tuple(sorted(markers, key=lambda marker: marker.time_s)),
            gaps=gaps,
            notices=notices,
            stalled=batch.stalled,
            awaited=batch.awaited,
            clock_zero=batch.clock_zero,
        )

    def stage(self, results: Results) -> Results:
        """Run the first processor, the stager."""
        return _with_outputs(results, self._stager.push(results))

    def process(self, results: Results) -> Results:
        """Run the other processors."""
        return self._process(results, lambda processor, so_far: processor.push(so_far))

    def finish(self) -> Results:
        """End the night: whatever is cueing stops."""
        return self._process(self._results(), lambda processor, so_far: processor.finish(so_far))

    def restart(self) -> None:
        """Begin the analysis afresh after an error. The triggers stop, and stay as armed."""
        self._strict, self.streams = False, ()
        self._begin()
        if isinstance(self._triggers, Cueing):
            self._triggers.restart()

    def _begin(self) -> None:
        self._plan = Plan()
        self._layouts: tuple[Layout, ...] = ()
        self._staging: Layout | None = None
        self._chains: dict[ChainPlan, SignalChain] = {}
        self._routes: dict[str, list[SignalChain]] = {}
        self._fitted_only: set[SignalChain] = set()
        self._decoders: dict[str, TriggerDecoder] = {}
        self._stager = Staging(self._stage_interval_s)
        self._built_in: list[Processor] = []
        if not self._stage_only:
            self._built_in += [Fitting(self._fits_every_s)] if self._fits else []
            self._built_in += [Detection(), self._triggers]

    def _process(
        self, results: Results, step: Callable[[Processor, Results], Iterable[Output | str]]
    ) -> Results:
        past = results.source.past
        for processor in self._built_in:
            if not past or processor is self._triggers:
                results = _with_outputs(results, step(processor, results))
        for processor in () if past else tuple(self._own):
            try:
                results = _with_outputs(results, step(processor, results))
            except Exception as error:
                self._own.remove(processor)
                results = replace(results, errors=(*results.errors, error))
        return results

    def _results(self, **news: Any) -> Results:
        return Results(
            self._time_s,
            self.settings,
            self._plan,
            self._layouts,
            self._staging,
            self.start_time,
            self._source,
            freshness=self._freshness,
            **news,
        )

    def _follow_pace(self, batch: Batch) -> None:
        lead = self._staging or next(iter(self._layouts), None)
        if lead is None or batch.arrival is None:
            return
        reached_s, last = self._reached_s.get(lead.stream.name, 0.0), self._freshness
        if last is None:
            self._freshness = Freshness(reached_s, batch.arrival)
        elif reached_s != last.reached_s:
            self._freshness = last.after(reached_s, batch.arrival)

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
        streams, settings = batch.streams or self.streams, batch.settings or self.settings
        if streams == self.streams and settings == self.settings:
            return ()
        self.settings = settings
        if not streams:
            return ()
        strict = self._strict and not self.streams and not batch.awaited
        earlier, plan = self._plan, make_plan(streams, settings, strict=strict)
        if self._stage_only:
            plan = replace(plan, fits=())

        wanted = [*(fit.chain for fit in plan.fits), *filter(None, [plan.staging])]
        chains = {each: self._chains.get(each) or SignalChain(each) for each in wanted}
        self._layouts = tuple(chains[fit.chain].layout for fit in plan.fits)
        self._staging = chains[plan.staging].layout if plan.staging else None
        fitted = [fit.chain for fit in plan.fits]
        self._fitted_only = {chains[each] for each in fitted if wanted.count(each) == 1}
        self._routes = {}
        for each, chain in chains.items():
            self._routes.setdefault(each.stream.name, []).append(chain)
        for stream in set(streams) - set(self.streams):
            self._decoders[stream.name] = TriggerDecoder(stream)
        self._chains, self._plan, self.streams = chains, plan, streams
        return tuple(notice for notice in plan.notices if notice not in earlier.notices)


def check_settings(settings: Settings, streams: Sequence[Stream]) -> None:
    """Raise `InputError` if these settings could not be applied to these streams."""
    load_model(settings.model)
    if streams:
        for fit in make_plan(streams, settings, strict=True).fits:
            SlidingFit(fit)


def _with_outputs(results: Results, emitted: Iterable[Output | str]) -> Results:
    outputs, notices = list(results.outputs), list(results.notices)
    for each in emitted:
        if isinstance(each, str):
            notices.append(each)
        else:
            outputs.append(each)
    if len(outputs) == len(results.outputs) and len(notices) == len(results.notices):
        return results
    return replace(results, outputs=tuple(outputs), notices=tuple(notices))
