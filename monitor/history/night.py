"""The night so far: written by the pipeline's thread, read by any other."""

import math
import threading
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from monitor.history.block_store import BlockStore
from monitor.history.epoch_measures import EpochMeasures
from monitor.history.fit_store import FitStore, FitTrace
from monitor.history.raw_excerpts import RawExcerpts
from monitor.pipeline.outputs import TRIGGERS, Records, Series
from monitor.pipeline.plan import Plan
from monitor.pipeline.results import Layout, Results, Sink, Staged
from monitor.pipeline.staging import WARMING_UP
from monitor.signals.quality import MISSING
from monitor.signals.streams import Channel, Chunk, Gap, Marker
from monitor.sleep.events.search import Searched, SearchedSeconds
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.sleep.staging.measured import Measured
from monitor.triggers.event import TriggerEvent
from monitor.triggers.waiting import RULE_STATES

FIT_INTERVAL_S = 5.0
_Flags = tuple[bool, ...]


class History(Sink):
    """Conditioned signal, grades, stages, a fit every 5 s, and events. Times are in seconds."""

    def __init__(self, fit_interval_s: float = FIT_INTERVAL_S) -> None:
        self.fit_interval_s = fit_interval_s
        self._lock = threading.Lock()
        self.generation = -1
        """Goes up when the past changes, so that readers can drop what they derived."""
        self.cursor_s: float | None = None
        """Where a file is being played."""
        self.revision = 0
        """Goes up when the triggers' record is forgotten."""
        self.complete: Callable[[], None] = lambda: None
        """Returns once the past of a resumed night has been added."""
        self.raw_sinks: list[Callable[[Chunk], None]] = []
        """Each is given every chunk as it came, before conditioning."""
        self.rewind()

    def rewind(self) -> None:
        """Forget the night."""
        with self._lock:
            self.generation += 1
            self.duration_s = 0.0
            self.layouts: tuple[Layout, ...] = ()
            self.staging: Layout | None = None
            self.markers: list[Marker] = []
            self.gaps: list[Gap] = []
            self.records: dict[str, list] = defaultdict(list)
            """What the processors emitted, by key. Each list is in time order."""
            self.searched = SearchedSeconds()
            self.plan = Plan()
            self._series: dict[tuple[str, Sequence[str], str], array] = {}
            self._answers: list[tuple[int, _Flags, _Flags, str]] = []
            self.notices: list[str] = []
            self._signals: dict[Layout, BlockStore] = {}
            self._only_staged: set[Layout] = set()
            self._grades: dict[Layout, BlockStore] = {}
            self._fits = FitStore(self.fit_interval_s)
            self._stages = BlockStore(1, 3600, (len(STAGES),))
            self._measures = EpochMeasures()
            self._raw = RawExcerpts()

    def write(self, results: Results) -> None:
        with self._lock:
            # A derivation that is staged, such as C3-M2, need not be among the fitted channels.
            fitted_labels = {label for layout in results.layouts for label in layout.labels}
            derived = [s for s in results.staging_signals if set(s.layout.labels) - fitted_labels]
            self._only_staged.update(signal.layout for signal in derived)
            for signal in (*results.signals, *derived):
                layout, width = signal.layout, len(signal.layout.channels)
                if layout not in self._signals:
                    self._signals[layout] = BlockStore(width, math.ceil(60 * layout.rate))
                    self._grades[layout] = BlockStore(width, 3600)
                self._signals[layout].write(signal.start, signal.samples)
                if len(signal.quality):
                    self._keep_grades(layout, signal.quality_time_s, signal.quality)
            for chunk in results.raw:
                self._raw.write(chunk)
                for sink in self.raw_sinks:
                    sink(chunk)
            for fitted in results.fitted:
                self._fits.write(fitted)
            for staged in results.staged:
                # A stream that takes over the staging may lag, and has no answers yet.
                known = ~np.isnan(staged.stages.probabilities[:, 0])
                seconds = np.rint(staged.stages.time_s[known]).astype(int) - 1
                self._stages.scatter(seconds, staged.stages.probabilities[known, None])
                self._keep_answers(staged)
                self._measures.write(staged.signal.layout.labels, staged.stages)
            for records in results.of_kind(Records):
                self.records[records.key] += records.items
            for searched in results.of_kind(Searched):
                self.searched.add(searched)
            for series in results.of_kind(Series):
                rows = self._series.setdefault((series.key, series.labels, series.unit), array("d"))
                rows.frombytes(np.column_stack([series.time_s, series.values]).tobytes())
            self.layouts, self.staging, self.plan = results.layouts, results.staging, results.plan
            self.markers += results.markers
            self.gaps += results.gaps
            self.notices += results.notices
            self.duration_s = max(self.duration_s, results.time_s)

    def add_past(self, past: "History") -> None:
        """Take the signal, fits and outputs of a resumed night's past, which has been staged."""
        with self._lock:
            self._signals = past._signals | self._signals
            self._only_staged |= past._only_staged
            self._grades = past._grades | self._grades
            self._fits.add_past(past._fits)
            for pair in past.searched.pairs:
                flags = past.searched.between(*pair, 0, int(past.duration_s))
                self.searched.add(Searched(*pair, 0, flags))
            for key in past.records.keys() - {TRIGGERS}:
                self.records[key] = past.records[key] + self.records[key]
            for kind, rows in past._series.items():
                self._series[kind] = rows + self._series.get(kind, array("d"))
            self.generation += 1

    def add_records(self, records: Records) -> None:
        with self._lock:
            self.records[records.key] += records.items

    def forget_triggers(self) -> None:
        """Drop the triggers' record, which is about to be written afresh."""
        with self._lock:
            self.records[TRIGGERS], self.records[RULE_STATES] = [], []
            self.revision += 1

    @property
    def now_s(self) -> float:
        """The present: a file's cursor, or else the night's end."""
        return self.duration_s if self.cursor_s is None else min(self.cursor_s, self.duration_s)

    @property
    def triggers(self) -> list[TriggerEvent]:
        return self.records[TRIGGERS]

    def series(self, start_s: float = -math.inf, end_s: float = math.inf) -> list[Series]:
        """Return the rows of each series that are after `start_s` and up to `end_s`."""
        found = []
        with self._lock:
            for (key, labels, unit), values in self._series.items():
                rows = np.frombuffer(values).reshape(-1, 1 + len(labels))
                rows = rows[slice(*rows[:, 0].searchsorted([start_s, end_s], "right"))].copy()
                found.append(Series(key, rows[:, 0], rows[:, 1:], labels, unit))
        return found

    def answer_basis(self, second: int) -> tuple[_Flags, _Flags, str]:
        """Return the channels and leads that the answer at a second used, and why it is unknown."""
        index = bisect_right(self._answers, second, key=itemgetter(0))
        return self._answers[index - 1][1:] if index else ((), (), WARMING_UP)

    @property
    def channels(self) -> dict[str, Channel]:
        """The channels being fitted, by label."""
        return {channel.label: channel for layout in self.layouts for channel in layout.channels}

    @property
    def every_channel(self) -> dict[str, Channel]:
        """The channels that have been fitted at any time, by label."""
        with self._lock:
            fitted = [layout for layout in self._signals if layout not in self._only_staged]
        return {channel.label: channel for layout in fitted for channel in layout.channels}

    @property
    def highest_order(self) -> int:
        with self._lock:
            return self._fits.highest_order

    @property
    def raw(self) -> tuple[Chunk, ...]:
        """A recent 2 s of each stream, before conditioning."""
        with self._lock:
            return tuple(self._raw.latest.values())

    @property
    def raw_excerpts(self) -> list[tuple[Chunk, ...]]:
        """Such pieces from every ten minutes of the night."""
        with self._lock:
            return [tuple(chunks) for _, chunks in sorted(self._raw.kept.items())]

    def layout_of(self, label: str) -> Layout:
        """The layout that holds a label at present: a fitted one, or else the staged."""
        layouts = (*filter(None, [self.staging]), *self.layouts)
        return {name: layout for layout in layouts for name in layout.labels}[label]

    def signal(self, labels: Sequence[str], start_s: float, end_s: float) -> np.ndarray:
        """Return `(n, labels)` conditioned samples of one layout, NaN where there are none.

        Row 0 is sample `round(start_s * rate)`, and voltages are in µV.
        """
        rate = self.layout_of(labels[0]).rate
        start, stop = round(start_s * rate), round(end_s * rate)
        with self._lock:
            stores = [(at, store) for at, store in self._signals.items() if at.rate == rate]
            return _gather(stores, labels, start, stop)

    def quality(self, labels: Sequence[str], start_s: int, end_s: int) -> np.ndarray:
        """Return `(seconds, labels)` indices into `GRADES`."""
        with self._lock:
            grades = _gather(list(self._grades.items()), labels, start_s, end_s)
        return np.nan_to_num(grades, nan=MISSING).astype(np.int8)

    def probabilities(self, start_s: int, end_s: int) -> np.ndarray:
        """Return `(seconds, 5)`: row `i` is the live answer at `start_s + i + 1`, or NaN."""
        with self._lock:
            return self._stages.read(start_s, end_s, [0])[:, 0]

    def epoch_probabilities(self) -> np.ndarray:
        """Return `(epochs, 5)`: the live answer at the end of each whole 30 s epoch, or NaN."""
        seconds = math.floor(self.duration_s + 1e-6) // EPOCH_S * EPOCH_S
        return self.probabilities(0, seconds)[EPOCH_S - 1 :: EPOCH_S].astype(float)

    def epoch_measures(self, count: int) -> Measured:
        """Return what the stager measured in the first `count` epochs."""
        with self._lock:
            return self._measures.read(count)

    def fits(self, label: str, start_s: float = 0.0, end_s: float | None = None) -> FitTrace:
        """Return a channel's first fit from each multiple of the interval on."""
        with self._lock:
            return self._fits.read(label, start_s, self.duration_s if end_s is None else end_s)

    def _keep_answers(self, staged: Staged) -> None:
        """Keep the channels, the leads and the reason wherever they change."""
        seconds = np.rint(staged.stages.time_s).astype(int).tolist()
        used = (
            map(tuple, each.tolist()) for each in (staged.stages.used, staged.stages.leads_used)
        )
        for answer in zip(seconds, *used, staged.reasons, strict=True):
            if not self._answers or answer[1:] != self._answers[-1][1:]:
                self._answers.append(answer)

    def _keep_grades(self, layout: Layout, time_s: np.ndarray, grades: np.ndarray) -> None:
        """Give each second the grade of the stretch that it is in: slow signals' are longer."""
        ends = np.rint(time_s).astype(int)
        first = max(0, ends[0] - math.ceil(layout.grade_samples / layout.rate))
        self._grades[layout].write(first, np.repeat(grades, np.diff(ends, prepend=first), axis=0))


def _gather(
    stores: list[tuple[Layout, BlockStore]], labels: Sequence[str], start: int, stop: int
) -> np.ndarray:
    """Read labels from every layout that has held them."""
    values = np.full((len(labels), max(0, stop - start)), np.nan, np.float32).T
    is_first = True
    for layout, store in stores:
        column_of = {label: column for column, label in enumerate(layout.labels)}
        targets = [index for index, label in enumerate(labels) if label in column_of]
        if targets and start < store.end_row:
            read = store.read(start, stop, [column_of[labels[index]] for index in targets])
            if is_first and len(targets) == len(labels):
                values = read
            else:
                values[:, targets] = np.where(np.isnan(read), values[:, targets], read)
            is_first = False
    return values
