"""Runs a lab's own processors, so that a mistake in one cannot spoil the monitor's results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from monitor.errors import InputError
from monitor.pipeline.detection import SPINDLE_STATES
from monitor.pipeline.outputs import TRIGGERS, Records, Series
from monitor.pipeline.processor import MakeProcessor, Processor
from monitor.pipeline.results import Output, Results
from monitor.sleep.events.event import EVENTS
from monitor.triggers.waiting import RULE_STATES

_BUILT_IN_KEYS = (TRIGGERS, RULE_STATES, EVENTS, SPINDLE_STATES)


class OwnProcessor(Processor):
    """Gives a processor read-only arrays, and checks what it emits."""

    def __init__(self, make: MakeProcessor) -> None:
        if not (callable(make) and isinstance(processor := make(), Processor)):
            raise InputError(f"{make!r} makes no processor; give a subclass of monitor.Processor")
        self._processor = processor

    def push(self, results: Results) -> list[Output | str]:
        return _step(self._processor.push, results)

    def finish(self, results: Results) -> list[Output | str]:
        return _step(self._processor.finish, results)


def _step(method: Callable[[Results], Iterable], results: Results) -> list[Output | str]:
    with _read_only(results):
        emitted = method(results) or ()
        outputs = [emitted] if isinstance(emitted, str | Series | Records) else list(emitted)
    return [_checked(output) for output in outputs]


def _checked(output: object) -> Output | str:
    if isinstance(output, str):
        return output
    if not isinstance(output, Series | Records):
        raise TypeError(f"a processor emitted a {type(output).__name__}, not Series or Records")
    if output.key in _BUILT_IN_KEYS:
        raise InputError(f"{output.key!r} is the key of the monitor's own output; choose another")
    if isinstance(output, Series):
        return output
    items = list(output.items)
    if not all(hasattr(item, "time_s") for item in items):
        raise InputError(f"the items of {output.key} must be dataclasses with a time_s")
    return Records(output.key, items)


@contextmanager
def _read_only(results: Results) -> Iterator[None]:
    """The history and the outputs are yet to get the same arrays."""
    parts: list[object] = [*results.raw, *results.signals, *results.staging_signals]
    parts += [part for staged in results.staged for part in (staged.stages, staged.signal)]
    values = (value for part in parts for value in vars(part).values())
    arrays = [each for each in values if isinstance(each, np.ndarray) and each.flags.writeable]
    for array in arrays:
        array.flags.writeable = False
    try:
        yield
    finally:
        for array in sorted(arrays, key=lambda each: each.base is not None):  # owners first
            array.flags.writeable = True
