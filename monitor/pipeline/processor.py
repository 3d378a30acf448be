"""The protocol of every step that follows conditioning."""

from collections.abc import Callable, Iterable

from monitor.pipeline.results import Output, Results


class Processor:
    """A causal step of the analysis, whose outputs must not depend on the size of the batches."""

    def push(self, results: Results) -> Iterable[Output | str]:
        """Take a batch's signal, and what earlier processors made of it. A text is a notice."""
        raise NotImplementedError

    def finish(self, results: Results) -> Iterable[Output | str]:
        """Give what is left when the night ends."""
        return ()


MakeProcessor = Callable[[], Processor]
"""A processor's class, for instance. Each run through a night makes its own."""
