from dataclasses import replace

import numpy as np
import pytest

from monitor.history.block_store import BlockStore
from monitor.history.night import FIT_INTERVAL_S, History
from monitor.pipeline.core import Pipeline
from monitor.settings import Settings
from monitor.signals.quality import GOOD, MISSING
from tests.nights import batches, eeg, results_of, stream


def history_of(results):
    history = History()
    for each in results:
        history.write(each)
    return history


@pytest.mark.parametrize("seed", range(5))
def test_a_block_store_reads_like_an_array(seed):
    rng = np.random.default_rng(seed)
    store, expected = BlockStore(4, 16, (2,)), np.full((600, 4, 2), np.nan, np.float32)
    for start, stop in np.sort(rng.choice(500, (20, 2), replace=False)):  # in any order
        expected[start:stop] = rng.normal(size=(stop - start, 4, 2))
        store.write(start, expected[start:stop])
        low, high = np.sort(rng.integers(600, size=2))
        np.testing.assert_array_equal(store.read(low, high, [3, 1]), expected[low:high, [3, 1]])


def test_the_history_gives_back_what_the_pipeline_made():
    samples = eeg(130, channels=2)
    results = results_of(batches(stream(["C3", "C4"]), samples, 777))
    history = history_of(results)
    signal = np.concatenate([piece.samples for each in results for piece in each.signals])
    np.testing.assert_allclose(history.signal(["C4"], 20, 125), signal[2000:12_500, 1:], rtol=1e-6)
    stages = np.concatenate([s.stages.probabilities for each in results for s in each.staged])
    np.testing.assert_allclose(
        history.epoch_probabilities(), stages[29::30], atol=1e-6, equal_nan=False
    )
    trace = history.fits("C3")
    np.testing.assert_allclose(trace.mean[-1], results[-1].fitted[0].fits.mean[-1, 0], rtol=1e-6)
    assert trace.time_s[-1] == 130
    assert trace.noise_low[-1] < trace.noise_std[-1] < trace.noise_high[-1]
    np.testing.assert_array_equal(history.raw_excerpts[0][0].samples, samples[:400])
    assert history.raw[0].end_s > 126


@pytest.mark.parametrize("changes", [{}, {"window": 7}, {"hop": 0.3}, {"window": 5.1}])
@pytest.mark.parametrize("back_s", [200, 201.3])
def test_fitting_only_what_is_kept_changes_no_kept_fit(changes, back_s):
    feed = batches(stream(), eeg(30)) + batches(stream(), eeg(30), start=round(back_s * 200))
    pipeline = Pipeline(Settings(**changes), fits_every_s=FIT_INTERVAL_S)
    few, every = list(map(pipeline.push, feed)), results_of(feed, **changes)
    kept, expected = (vars(history_of(each).fits("C4-M1")) for each in (few, every))
    for name, values in expected.items():
        np.testing.assert_allclose(kept[name], values, rtol=1e-6)
    assert changes or few[0].fitted[0].time_s.tolist() == [5, 10]


def test_a_long_gap_reads_as_missing():
    source = stream()
    history = history_of(
        results_of(batches(source, eeg(40)) + batches(source, eeg(40), start=10**6))
    )
    assert np.isnan(history.signal(["C4-M1"], 41, 4999)).all()
    assert history.quality(["C4-M1"], 0, 5040)[[20, 2000, 5020], 0].tolist() == [
        GOOD,
        MISSING,
        GOOD,
    ]
    assert len(history.gaps) == 1


def test_staging_from_a_stream_that_lags_erases_no_stage():
    ahead, behind = stream(), stream(["C3"], name="other")
    streams = (ahead, behind)
    feed = [replace(batch, streams=streams) for batch in batches(ahead, eeg(60))]
    late = batches(behind, eeg(20), start=40 * 200)
    feed += [replace(b, streams=streams, settings=Settings(stage_channels=("C3",))) for b in late]
    assert np.isfinite(history_of(results_of(feed)).epoch_probabilities()).all()


def test_a_value_too_large_to_store_reads_as_missing():
    history = history_of(results_of(batches(stream(), 1e60 * eeg(10))))
    assert (history.quality(["C4-M1"], 0, 10) == MISSING).all()


def test_the_past_outlives_a_change_of_order_and_channels():
    feed = batches(stream(["C3", "C4"]), eeg(60, channels=2))
    feed[3] = replace(feed[3], settings=Settings(order=8, channels=("C4",)))
    history = history_of(results_of(feed))
    assert np.isfinite(history.fits("C4").mean[[2, -1]]).sum(axis=1).tolist() == [6, 8]
    assert np.isfinite(history.signal(["C4"], 0, 60)).all()
