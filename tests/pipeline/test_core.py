from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.session.status import StatusTracker
from monitor.settings import Settings
from monitor.signals.streams import Chunk, Gap
from tests.nights import background, batches, between, eeg, results_of, stream, table, updates_of


def test_defaults_give_order_six_on_five_seconds_four_times_a_second():
    updates = updates_of(batches(stream(), eeg(40)))
    assert [update.time_s for update in updates] == list(np.arange(5, 40.1, 0.25))
    assert len(updates[0].channels["C4-M1"].coefficients) == 6
    assert next(update.time_s for update in updates if update.stage) == 30
    assert sum(updates[-1].probabilities.values()) == pytest.approx(1)


def test_coefficients_are_least_squares_on_the_conditioned_signal():
    (results,) = results_of(batches(stream(), eeg(10)))
    window = results.signals[0].samples[-500:, 0]
    design = np.column_stack([window[6 - lag : -lag] for lag in range(1, 7)])
    expected = np.linalg.lstsq(design, window[6:])[0]
    np.testing.assert_allclose(results.fitted[0].fits.mean[-1, 0], expected, atol=1e-8)


@pytest.mark.parametrize("size", [7, 333, 10**6])
def test_results_do_not_depend_on_chunk_size(size):
    source, samples = stream(rate=256), eeg(45, 256)

    def run(size):
        feed = batches(source, samples[:9000], size) + batches(source, samples[9100:], size, 9100)
        return table(updates_of(feed))

    expected = run(1000)
    assert np.isfinite(expected[-1]).all()
    np.testing.assert_allclose(run(size), expected, atol=1e-6)


def test_no_result_depends_on_a_later_sample():
    samples, other = eeg(60), eeg(60)
    other[40 * 200 :] *= 5
    first, second = (table(updates_of(batches(stream(), x, 10**6))) for x in (samples, other))
    early = first[:, 0] <= 40
    np.testing.assert_array_equal(first[early], second[early])


def test_volts_give_the_same_stage_and_a_noise_level_in_volts():
    micro = table(updates_of(batches(stream(), eeg(35))))
    volts = table(updates_of(batches(stream(unit="V"), eeg(35) * 1e-6)))
    assert np.isfinite(micro[-1]).all()
    np.testing.assert_allclose(volts * [1, 1, 1, 1, 1, 1, 1e6], micro, atol=1e-6)


@pytest.mark.parametrize("gap_s", [10, 100, 43_194.37])
def test_a_gap_stays_a_gap(gap_s):
    source, resumed = stream(), round((40 + gap_s) * 200)
    feed = batches(source, eeg(40)) + batches(source, eeg(40, seed=1), start=resumed)
    assert [gap for results in results_of(feed) for gap in results.gaps] == [
        Gap(40, pytest.approx(gap_s), "amp")
    ]
    updates = updates_of(feed)
    assert updates[-1].time_s == pytest.approx(80 + gap_s, abs=0.25)
    assert updates[-1].stage and updates[-1].time_s % 0.25 == 0
    assert between(updates, 42, 42)[0].channels["C4-M1"].coefficients
    inside = between(updates, 45, 40 + gap_s)
    assert not any(update.stage or update.channels["C4-M1"].coefficients for update in inside)


def test_a_slow_signal_is_fitted_and_told_why_it_has_no_stage():
    feed = batches(stream(rate=2), eeg(100, 2))
    assert "2 Hz is too slow" in results_of(feed)[0].notices[-1]
    updates = updates_of(feed)
    assert updates[0].time_s == 33
    assert updates[-1].channels["C4-M1"].coefficients and "too slow" in updates[-1].reason


def test_streams_at_several_rates_share_each_update():
    fast, slow = stream(), stream(["Resp"], 25, name="belt")
    chunks = Chunk(slow, 0, eeg(31, 25)), Chunk(fast, 0, eeg(31))
    last = updates_of([Batch((slow, fast), chunks)])[-1]
    assert (last.time_s, last.staged_from) == (31, ["C4-M1"])
    assert last.channels["Resp"].coefficients


def two_streams(step_s, silent_name):
    """90 s of EEG and breathing, in which one stream sends nothing from 40 to 60 s."""
    streams = stream(), stream(["Resp"], 25, name="belt")
    rest = Batch(streams, ())
    for source in streams:
        samples, rate = eeg(90, source.rate), int(source.rate)
        for start, stop in [(0, 40), (60, 90)] if source.name == silent_name else [(0, 90)]:
            chunk = Chunk(source, start * rate, samples[start * rate : stop * rate])
            rest = replace(rest, chunks=(*rest.chunks, chunk))
    for end_s in range(step_s, 91, step_s):
        head, rest = rest.split(end_s)
        yield head


def test_a_silent_streams_old_fit_is_not_shown_as_current_at_any_pace():
    paced, at_once = (updates_of(two_streams(step_s, "belt")) for step_s in (1, 90))
    np.testing.assert_allclose(table(paced, "Resp"), table(at_once, "Resp"), atol=1e-6)
    silent = [update.channels["Resp"] for update in between(paced, 47, 60)]
    assert all((belt.coefficients, belt.quality) == (None, "missing") for belt in silent)
    assert paced[-1].channels["Resp"].coefficients


def test_the_status_drops_the_stage_and_fit_of_a_stream_that_fell_silent():
    tracker, seen = StatusTracker(), {}
    for results in results_of(two_streams(5, "amp")):
        tracker.write(results)
        seen[results.time_s] = tracker.status
    assert seen[40].stage and seen[90].stage
    assert (seen[55].stage, seen[55].quality["C4-M1"]) == (None, "missing")
    assert [fitted.layout.labels for fitted in seen[55].fitted] == [("Resp",)]


def test_auto_order_follows_the_evidence():
    updates = updates_of(batches(stream(rate=100), background(60, 100)), order="auto", mains="off")
    orders = [len(update.channels["C4-M1"].coefficients) for update in updates]
    assert np.median(orders) == 1


def test_display_settings_do_not_change_the_stage():
    feed = batches(stream(), eeg(40))
    changed = updates_of(feed, order=12, window=8, analysis_rate=40, highpass=1)
    assert changed[-1].stage
    assert changed[-1].probabilities == pytest.approx(updates_of(feed)[-1].probabilities)


def test_a_change_of_settings_takes_effect_without_disturbing_the_stage():
    feed = batches(stream(), eeg(60))
    steady = updates_of(feed)[-1]
    feed[4] = replace(feed[4], settings=Settings(order=9))
    last = updates_of(feed)[-1]
    assert len(last.channels["C4-M1"].coefficients) == 9
    assert last.stage and last.probabilities == steady.probabilities


def test_a_device_may_return_with_another_rate_and_other_channels():
    back = stream(["C4-M1", "C3-M2"], 250)
    feed = batches(stream(), eeg(40)) + batches(back, eeg(40, 250, 2), start=50 * 250)
    updates = updates_of(feed)
    assert not any(update.stage for update in between(updates, 50, 60))
    assert (updates[-1].time_s, updates[-1].staged_from) == (90, ["C4-M1", "C3-M2"])


def test_one_batch_may_hold_a_stream_before_and_after_it_changed():
    old, new = stream(), stream(["C4-M1", "C3-M2"], 250)
    feed = batches(old, eeg(10), 500) + batches(new, eeg(10, 250, 2), 500, start=12 * 250)
    joined = Batch((new,), tuple(batch.chunks[0] for batch in feed))
    np.testing.assert_allclose(table(updates_of(joined.by_streams())), table(updates_of(feed)))


def test_a_stall_changes_none_of_the_updates_that_follow_it():
    before, after = batches(stream(), eeg(35)), batches(stream(), eeg(5), start=38 * 200)
    live = updates_of([*before, Batch(stalled=("amp",)), *after])
    assert [update for update in live if update.status != "stalled"] == updates_of(before + after)


def test_a_stall_is_announced_once_and_has_no_stage():
    feed = [*batches(stream(), eeg(35)), *[Batch(stalled=("amp",))] * 3]
    *_, before, stalled = updates_of(feed)
    assert before.stage and before.time_s < stalled.time_s
    assert (stalled.status, stalled.stage) == ("stalled", None)
    assert stalled.channels["C4-M1"].coefficients is None


def test_a_mistyped_channel_is_an_error_that_lists_the_choices():
    with pytest.raises(InputError, match="no channel 'C5'; choose from C4-M1"):
        Pipeline(Settings(channels=("C5",))).push(batches(stream(), eeg(1))[0])


@pytest.mark.parametrize("label", ["EOG left", "Chin", "Counter", "Accelerometer X"])
def test_only_eeg_is_staged_by_default(label):
    (results,) = results_of(batches(stream([label]), eeg(1)))
    assert results.staging is None and "no EEG" in results.staging_note


def test_an_unchecked_montage_is_pointed_out():
    (results,) = results_of(batches(stream(["O1"]), eeg(1)))
    assert "never checked" in results.staging_note


@pytest.mark.parametrize("level", [0, 187_500, -33.3])
def test_a_lead_that_stays_constant_never_gets_a_fit_of_rounding_error(level):
    samples = np.concatenate([eeg(20), np.full((200 * 200, 1), level)])
    updates = between(updates_of(batches(stream(), samples), hop=1), 28, 220)
    assert not any(update.channels["C4-M1"].coefficients for update in updates)
