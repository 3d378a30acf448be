import numpy as np
import pytest
import pyxdf

from monitor.timeline.grid import Timeline


def place(stamps, rate, *, samples=None, arrivals=None, sizes=None, **options):
    """Return the timeline, each output sample's index, and the output samples."""
    samples = np.arange(len(stamps), dtype=float)[:, None] if samples is None else samples
    timeline, runs = Timeline(rate, **options), []
    edges = np.cumsum([0, *(sizes if sizes is not None else [len(stamps)])])
    for start, end in zip(edges[edges < len(stamps)], edges[1:], strict=False):
        arrival = None if arrivals is None else arrivals[start:end]
        runs += timeline.push(stamps[start:end], samples[start:end], arrival)
    runs += timeline.flush()
    indices = np.concatenate([start + np.arange(len(run)) for start, run in runs])
    return timeline, indices, np.concatenate([run for _, run in runs])


def gaps_of(indices):
    steps = np.diff(indices)
    assert steps.min() >= 1
    return [(int(indices[at] + 1), int(steps[at] - 1)) for at in np.flatnonzero(steps > 1)]


def bursts(rate, seconds, size, *, jitter=0.01, backdate_at=None, seed=0):
    """Stamp each burst on arrival: all alike, or counted back at a declared rate as liblsl does."""
    count = round(rate * seconds / size)
    delays = np.random.default_rng(seed).exponential(jitter / 3, count)
    arrivals = np.maximum.accumulate(500 + (np.arange(1, count + 1) * size - 1) / rate + delays)
    back = np.arange(size)[::-1] / backdate_at if backdate_at else np.zeros(size)
    return (arrivals[:, None] - back).ravel()


@pytest.mark.parametrize("origin", [0.0, 86_400.123, 1.7e9])
@pytest.mark.parametrize("rate", [1, 12.8, 100, 256, 2000])
def test_clean_stamps_are_the_identity(origin, rate):
    samples = np.random.default_rng(0).normal(size=(round(60 * rate), 2)).astype(np.float32)
    timeline, indices, out = place(origin + np.arange(len(samples)) / rate, rate, samples=samples)
    assert timeline.rate == rate
    assert np.array_equal(indices, np.arange(len(samples)))
    assert np.array_equal(out, samples) and out.dtype == np.float32


def test_clean_samples_are_not_held_once_the_rate_is_known():
    timeline, stamps = Timeline(100), np.arange(1000) / 100
    timeline.push(stamps[:130], np.zeros((130, 1)))
    for index in range(130, 1000):
        [(start, run)] = timeline.push(stamps[index : index + 1], np.zeros((1, 1)))
        assert (start, len(run)) == (index, 1)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_in_clean_stamps_are_exact(seed):
    random = np.random.default_rng(seed)
    kept = np.ones(30_000, bool)
    for start in [40, *random.integers(100, 29_000, 60)]:
        kept[start : start + random.choice([1, 5, 17, 50])] = False
    _, indices, _ = place(1000 + np.flatnonzero(kept) / 100, 100)
    assert np.array_equal(indices, np.flatnonzero(kept))


@pytest.mark.parametrize(
    ("rate", "size", "jitter", "backdated"),
    [(256, 12, 0.02, True), (130, 73, 0.05, True), (130, 73, 0.05, False), (250, 2, 0.008, False)],
)
def test_bursts_make_no_gaps_but_a_true_gap_stays(rate, size, jitter, backdated):
    stamps = bursts(rate, 300, size, jitter=jitter, backdate_at=rate if backdated else None)
    timeline, indices, _ = place(stamps, rate)
    assert timeline.rate == rate
    assert gaps_of(indices) == []
    assert abs(len(indices) - len(stamps)) <= 0.03 * rate
    start, length = size * (100 * rate // size), size * (2 * rate // size)
    _, indices, _ = place(np.delete(stamps, np.s_[start : start + length]), rate)
    places, lengths = np.transpose(gaps_of(indices))
    assert places == pytest.approx(start, abs=1.1 * size + 0.03 * rate)
    assert lengths.sum() == pytest.approx(length, abs=0.03 * rate)


@pytest.mark.parametrize("catching_up", [0.0, 0.5])
@pytest.mark.parametrize("late", [0.06, 0.8, 6.0])
def test_a_late_burst_that_catches_up_is_no_gap(late, catching_up):
    stamps = np.arange(10_000) / 250
    stamps[2000:] = np.maximum(stamps, 8 + late + catching_up * (stamps - 8))[2000:]
    _, indices, out = place(stamps, 250)
    assert np.array_equal(indices, np.arange(10_000))
    assert np.array_equal(out[:, 0], indices)


@pytest.mark.parametrize("live", [False, True])
def test_long_tailed_delays_alter_no_sample_and_leave_the_clock_true(live):
    times = np.arange(300_000) / 250
    delays = 0.03 * np.random.default_rng(0).pareto(2, len(times)).clip(0, 100)
    _, indices, out = place(np.maximum.accumulate(times + delays * (times < 1100)), 250, live=live)
    assert np.array_equal(out[:, 0], np.arange(len(times)))
    assert indices[-1] / 250 == pytest.approx(1200, abs=1)


@pytest.mark.parametrize("jump", [-0.3, -15.0, -1e5])
@pytest.mark.parametrize("length", [1, 10, 2000, 9000])
def test_stamps_that_jump_backward_lose_nothing(jump, length):
    stamps = 2e5 + np.arange(10_000) / 250
    stamps[3000 : 3000 + length] += jump
    assert np.array_equal(place(stamps, 250)[1], np.arange(10_000))


def test_stamps_that_are_not_numbers_lose_nothing():
    stamps = 50 + np.arange(5000) / 250
    stamps[[100, 2000, 2001]] = np.nan, np.inf, np.nan
    assert np.array_equal(place(stamps, 250)[1], np.arange(5000))


@pytest.mark.parametrize(
    ("jump", "silence", "speed", "gap"),
    [(15, 0, 1, 0), (15, 15, 1, 15), (-900, 20, 1, 20), (15, 0, 50, 15)],
)
def test_arrival_tells_a_jump_of_the_clock_from_a_gap(jump, silence, speed, gap):
    stamps = 1000 + np.arange(10_000) / 250
    arrivals = stamps / speed
    stamps[5100:] += jump
    arrivals[5100:] += silence
    _, indices, _ = place(stamps, 250, arrivals=arrivals)
    assert gaps_of(indices) == ([(5100, gap * 250)] if gap else [])


@pytest.mark.parametrize(
    "stamps",
    [
        np.arange(6000) / 200,
        bursts(200, 30, 2, backdate_at=256),
        bursts(200, 30, 25, backdate_at=256),
        bursts(200, 30, 20, jitter=0.02),
        np.delete(bursts(200, 30, 10, backdate_at=256), np.s_[300:400]),
    ],
)
@pytest.mark.parametrize("declared", [256, None])
def test_a_wrong_rate_is_measured_before_the_first_window(stamps, declared):
    timeline = Timeline(declared)
    early = stamps[stamps < stamps[0] + 4]
    assert timeline.push(early, np.zeros((len(early), 1)))
    assert timeline.rate == 200


def test_a_sender_that_slows_down_for_good_leaves_gaps_and_a_true_clock():
    periods = np.r_[np.full(1000, 0.01), np.full(20_000, 0.013)]
    stamps = np.cumsum(periods * np.random.default_rng(0).uniform(0.8, 1.2, len(periods)))
    timeline, indices, out = place(stamps, 100, samples=stamps[:, None], arrivals=stamps)
    assert gaps_of(indices) and np.abs(out[:, 0] - indices / timeline.rate).max() < 5


def test_the_users_rate_is_kept_and_no_sample_is_changed():
    timeline, indices, out = place(bursts(200, 60, 10), 256, fixed=True)
    assert timeline.rate == 256
    assert np.array_equal(indices, np.arange(12_000))
    assert np.array_equal(out[:, 0], indices)


@pytest.mark.parametrize("size", [1, 25, 100, 300, 1000])
@pytest.mark.parametrize("speed", [4, 200])
@pytest.mark.parametrize("backdate_at", [100, None])
def test_a_file_pushed_fast_keeps_its_rate_and_its_samples(size, speed, backdate_at):
    stamps = bursts(100 * speed, 120 / speed, size, jitter=0.002, backdate_at=backdate_at)
    timeline, indices, out = place(stamps, 100)
    assert timeline.rate == 100
    assert np.array_equal(indices, np.arange(12_000))
    assert np.array_equal(out[:, 0], indices)


@pytest.mark.parametrize("error", [-3e-3, 5e-5, 3e-3])
@pytest.mark.parametrize("size", [1, 12])
def test_a_crystal_that_is_off_neither_drifts_nor_makes_gaps(error, size):
    rate = 256 * (1 + error)
    stamps = bursts(rate, 1800, size, jitter=0.01 * (size > 1), backdate_at=256)
    times = np.arange(len(stamps))[:, None] / rate
    timeline, indices, out = place(stamps, 256, samples=times)
    assert timeline.rate == 256
    assert gaps_of(indices) == []
    assert np.abs(out[:, 0] - indices / 256).max() < 0.06


def test_corrections_of_drift_keep_hum_out_of_the_eeg_band_and_every_trigger():
    times = np.arange(60_000) / 250.75
    pulses = np.where(np.arange(60_000) % 7 == 0, 3.0, 0.0)
    samples = np.column_stack([6e4 + 100 * np.sin(2 * np.pi * 60 * times), pulses])
    _, indices, out = place(times, 250, samples=samples)
    assert len(indices) < 59_850
    assert set(out[:, 1]) == {0, 3} and out[:, 1].sum() == pulses.sum()
    power = np.abs(np.fft.rfft((out[:, 0] - 6e4) * np.hanning(len(out)))) ** 2
    assert power[np.fft.rfftfreq(len(out), 1 / 250) < 40].sum() < 1e-5 * power.sum()


@pytest.mark.parametrize("seed", range(8))
def test_chunking_changes_nothing(seed):
    random = np.random.default_rng(seed)
    stamps = bursts(100.3, 90, [1, 5, 40][seed % 3], backdate_at=[100, None][seed % 2], seed=seed)
    arrivals = stamps.copy()
    for at in random.integers(0, len(stamps), 12):
        stamps[at : at + random.choice([1, 30, 9000])] += random.choice([-12, -0.2, 0.1, 1, 15])
    samples = random.normal(size=(len(stamps), 2))
    samples[:, 1] = np.cumsum(1 + (random.random(len(stamps)) < 0.003) * 4) % 128
    options = {"live": seed < 4, "counters": [1] if seed % 4 < 2 else []}
    whole = place(stamps, 100, samples=samples, arrivals=arrivals, **options)
    sizes = random.choice([1, 2, 7, 60], len(stamps))
    pieces = place(stamps, 100, samples=samples, arrivals=arrivals, sizes=sizes, **options)
    assert np.array_equal(whole[1], pieces[1]) and np.array_equal(whole[2], pieces[2])
    assert np.diff(whole[1]).min() == 1


def test_real_stamps_give_no_false_gaps_and_a_true_clock(shared):
    files = shared / "files"
    openbci = np.loadtxt(files / "text/openbci_v4.txt", comments="%", delimiter=",", usecols=13)
    muse = np.loadtxt(files / "text/muselsl_n170.csv", skiprows=1, delimiter=",", usecols=0)
    streams, _ = pyxdf.load_xdf(
        files / "xdf/clock_resets.xdf", synchronize_clocks=False, dejitter_timestamps=False
    )
    biosemi = streams[1]["time_stamps"]
    for stamps, declared, rate in [
        (openbci / 1000, 250, 250),
        (muse, 256, 256),
        (biosemi[:12876], 100, 93.4),
        (biosemi[12876:], 100, 93.4),
    ]:
        timeline, indices, _ = place(stamps, declared)
        assert timeline.rate == pytest.approx(rate, abs=0 if rate == declared else 0.5)
        assert gaps_of(indices) == []
        assert indices[-1] / timeline.rate == pytest.approx(stamps[-1] - stamps[0], abs=0.3)


def test_a_packet_lost_among_real_muse_stamps_is_a_gap(shared):
    path = shared / "files/text/muselsl_n170.csv"
    stamps = np.loadtxt(path, skiprows=1, delimiter=",", usecols=0)
    for start in range(1200, 6000, 600):
        [gap] = gaps_of(place(np.delete(stamps, np.s_[start : start + 24]), 256)[1])
        assert gap == pytest.approx((start, 24), abs=3)
