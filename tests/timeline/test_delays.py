"""Simulated delays and losses, with and without a sample counter."""

import numpy as np
import pytest

from monitor.timeline.grid import Timeline
from tests.timeline.test_grid import bursts, gaps_of, place

RATE = 250
TIMES = np.arange(120 * RATE) / RATE
ROWS = np.arange(len(TIMES))


def stamped(delay=0.0, *, backdated=False):
    """Bursts of 8, stamped on arrival, or counted back from it."""
    stamps = bursts(RATE, 120, 8, backdate_at=RATE if backdated else None) + delay
    return stamps if backdated else np.maximum.accumulate(stamps)


def during(start_s, length_s):
    return (start_s <= TIMES) & (start_s + length_s > TIMES)


def counted(counter, stamps, kept=slice(None), **options):
    """Place the kept rows' numbers beside a counter."""
    samples = np.column_stack([ROWS + 0.5 * (ROWS % 2), counter]).astype(np.float32)[kept]
    _, indices, out = place(stamps[kept], RATE, samples=samples, counters=[0, 1], **options)
    assert np.array_equal(out, samples, equal_nan=True)
    return indices


@pytest.mark.parametrize("backdated", [False, True])
@pytest.mark.parametrize("delay_s", [0.025, 0.05, 0.2, 1.5])
@pytest.mark.parametrize(("live", "length_s"), [(True, 4), (True, 8), (False, 24)])
def test_a_delay_that_is_made_up_changes_nothing(delay_s, length_s, live, backdated):
    delays = delay_s * (during(10, length_s) | during(70, length_s))
    _, indices, out = place(stamped(delays, backdated=backdated), RATE, live=live)
    assert np.array_equal(indices, ROWS) and np.array_equal(out[:, 0], ROWS)


@pytest.mark.parametrize(
    "delays",
    [
        0.02 * (TIMES - 40) * during(40, 10),
        0.2 * during(40, 4) + 0.02 * (54 - TIMES) * during(44, 10),
        0.2 * during(0, 20),
    ],
    ids=["builds up", "drains slowly", "from the start"],
)
@pytest.mark.parametrize("backdated", [False, True])
def test_nor_does_a_delay_of_another_shape(delays, backdated):
    _, indices, out = place(stamped(delays, backdated=backdated), RATE)
    assert np.array_equal(indices, ROWS) and np.array_equal(out[:, 0], ROWS)


@pytest.mark.parametrize("backdated", [False, True])
def test_a_delay_that_outlasts_the_wait_is_a_gap_that_the_next_loss_makes_good(backdated):
    stamps = stamped(0.2 * during(10, 40), backdated=backdated)
    timeline, indices, out = place(stamps, RATE, live=True)
    assert np.array_equal(out[:, 0], ROWS) and len(gaps_of(indices)) == 1
    assert timeline.ahead_s == pytest.approx(0.2, abs=0.02)
    timeline, indices, _ = place(stamps[~during(96, 0.96)], RATE, live=True)
    assert len(gaps_of(indices)) == 2 and timeline.ahead_s == 0
    assert indices[-1] == pytest.approx(ROWS[-1], abs=3)


def test_a_loss_during_a_delay_is_a_gap_of_its_own_length():
    _, indices, out = place(stamped(0.5 * during(32, 5))[~during(32, 0.32)], RATE)
    assert gaps_of(indices) == [(8000, pytest.approx(80, abs=2))]
    assert np.array_equal(out[:, 0], np.arange(len(out)))


def test_a_lossy_link_is_waited_for_only_once():
    kept = (ROWS % 2000 >= 80) | (ROWS < 2000)
    timeline, held = Timeline(RATE, live=True), [0]
    for stamps in stamped()[kept].reshape(-1, 40):
        runs = timeline.push(stamps, np.zeros((40, 1)))
        held.append(held[-1] + 40 - sum(len(run) for _, run in runs))
    assert max(held) > 9 * RATE and max(held[len(held) // 5 :]) < RATE


@pytest.mark.parametrize("cycle", [200, 256, 10**9])
@pytest.mark.parametrize("backdated", [False, True])
def test_a_counter_that_never_skips_means_no_gap(cycle, backdated):
    delays = 0.2 * during(10, 45) + 0.4 * during(30, 9) + 3 * during(70, 5) + 0.1 * during(90, 30)
    indices = counted(ROWS % cycle, stamped(delays, backdated=backdated), live=True)
    assert np.array_equal(indices, ROWS)


def test_with_a_counter_late_samples_are_not_held():
    timeline = Timeline(RATE, live=True, counters=[0])
    stamps, late = stamped(0.2 * during(10, 30)), 12 * RATE
    [(_, run)] = timeline.push(stamps[:late], ROWS[:late, None] * 1.0)
    assert len(run) == late


@pytest.mark.parametrize("cycle", [200, 256, 10**9])
@pytest.mark.parametrize("seed", range(3))
def test_a_counter_makes_every_gap_exact(cycle, seed):
    random, kept = np.random.default_rng(seed), np.ones(len(ROWS), bool)
    for start, length in zip(
        range(1500, 29_000, 3500), [1, 2, 8, 100, 256, 400, 700, 1500], strict=True
    ):
        kept[start + 8 * random.integers(40) :][:length] = False
    assert np.array_equal(counted(ROWS % cycle, stamped(backdated=True), kept), ROWS[kept])


def test_a_counter_shows_losses_that_made_up_stamps_hide():
    kept = ~(during(20, 0.004) | during(50, 2))
    assert np.array_equal(counted(ROWS, np.cumsum(kept) / RATE, kept), ROWS[kept])


@pytest.mark.parametrize(
    "counter",
    [
        np.where(ROWS < 9000, ROWS + 777, ROWS - 9000),
        ROWS + 10**6 * (ROWS > 9000),
        np.where(during(40, 0.1), 0, ROWS % 256),
        np.where(during(40, 3), np.nan, ROWS),
        ROWS + 2**24 - 9000,
    ],
    ids=["reset", "leaps", "zeroed", "missing", "outgrows float32"],
)
def test_a_faulty_counter_makes_no_gap(counter):
    assert np.array_equal(counted(counter, stamped()), ROWS)


def test_a_counter_that_stops_or_waits_hides_no_outage():
    kept = ~during(64, 8)
    assert gaps_of(counted(np.cumsum(kept), stamped(), kept)) == [
        (16_000, pytest.approx(2000, abs=2))
    ]
    kept = ~during(64, 0.96)
    assert gaps_of(counted(ROWS.clip(max=5000), stamped(), kept)) == [
        (16_000, pytest.approx(240, abs=2))
    ]


@pytest.mark.parametrize("error", [-1e-3, 1e-3])
def test_a_counted_crystal_keeps_true_time_and_whole_counts(error):
    stamps = bursts(RATE * (1 + error), 900, 8, backdate_at=RATE)
    rows = np.arange(len(stamps))
    samples = np.column_stack([rows / RATE / (1 + error), rows % 256])
    _, indices, out = place(stamps, RATE, samples=samples, counters=[1])
    assert gaps_of(indices) == [] and np.abs(out[:, 0] - indices / RATE).max() < 0.04
    assert set(out[:, 1]) == set(range(256))
