import math

import numpy as np
import pytest

from monitor.signals.streams import Marker
from monitor.sleep.stages import STAGES, stage_name
from monitor.sleep.statistics import in_bed, sleep_statistics

W, N1, N2, N3, REM = range(5)


def test_a_night_worked_by_hand():
    night = np.repeat([W, N1, N2, W, -1, N3, REM, W], [20, 4, 40, 6, 2, 20, 16, 12])
    found = sleep_statistics(night)
    assert (found.time_in_bed, found.total_sleep, found.unknown) == (60, 40, 1)
    assert (found.sleep_latency, found.rem_latency, found.wake_after_onset) == (10, 36, 3)
    assert found.efficiency == pytest.approx(100 * 40 / 60)
    assert found.in_stage == {"W": 19, "N1": 2, "N2": 20, "N3": 10, "REM": 8}
    lit = sleep_statistics(night, [Marker(300, "Lights Off"), Marker(3300, "LIGHTS_ON")])
    assert (lit.time_in_bed, lit.sleep_latency, lit.efficiency) == (50, 5, 80)


def test_lights_that_go_off_again_do_not_end_the_night():
    markers = [Marker(60, "lights off"), Marker(900, "lights on"), Marker(990, "lights off")]
    assert in_bed(markers) == slice(2, None)


def test_what_a_night_does_not_define_is_nan():
    awake, unknown = sleep_statistics(np.zeros(10, int)), sleep_statistics(np.full(10, -1))
    assert awake.total_sleep == 0 and math.isnan(awake.sleep_latency)
    assert math.isnan(unknown.total_sleep) and math.isnan(unknown.efficiency)


@pytest.mark.filterwarnings("ignore")
def test_the_figures_equal_yasas():
    yasa = pytest.importorskip("yasa", reason="YASA is in the `peers` dependency group")
    for seed in range(10):
        rng = np.random.default_rng(seed)
        night = np.repeat(np.r_[W, rng.integers(-1, 5, 80), W], rng.integers(1, 20, 82))
        names = [stage_name(code).replace("?", "UNS") for code in night]
        theirs, ours = yasa.Hypnogram(names).sleep_statistics(), sleep_statistics(night)
        assert [
            *(ours.time_in_bed, ours.total_sleep, ours.efficiency, ours.sleep_latency),
            *(ours.wake_after_onset, ours.sleep_latency + ours.rem_latency),
            *ours.in_stage.values(),
        ] == pytest.approx(
            [
                theirs[key]
                for key in ("TIB", "TST", "SE", "SOL", "WASO", "Lat_REM", "WAKE", *STAGES[1:])
            ],
            abs=1e-3,
        )
