from contextlib import closing

import numpy as np
import pytest

from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.staging import Staging
from monitor.pipeline.updates import Updates
from monitor.session.overlap import Overlap
from monitor.settings import Settings
from tests.nights import batches, eeg, stream, table, updates_of


def overlapped(feed):
    pipeline, updates = Pipeline(Settings()), Updates()
    with closing(Overlap()) as overlap:
        results = [each for batch in [*feed, Batch()] for each in overlap.push(pipeline, batch)]
    return [update for each in results for update in updates.push(each)]


def test_the_results_are_those_of_one_thread_across_a_change_of_settings():
    feed = batches(stream(("C4-M1", "F4-M1")), eeg(120, channels=2))
    feed.insert(6, Batch(settings=Settings(stage_channels=("F4-M1",), order=3)))
    np.testing.assert_array_equal(table(overlapped(feed)), table(updates_of(feed)))


def test_an_error_on_the_worker_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(Staging, "push", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        overlapped(batches(stream(), eeg(10)))
