import math

import numpy as np
import pytest

from monitor.signals.streams import Marker
from monitor.sleep.intervals import draw_hypnograms, statistic_intervals
from monitor.sleep.stages import STAGES, stage_name
from monitor.sleep.statistics import arousal_index, in_bed, sleep_statistics
from monitor.sleep.structure import cycles, transitions
from monitor.sleep.vocabulary import is_arousal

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
    assert awake.in_stage["N3"] == 0
    defined = {name for name, value in unknown.figures().items() if not math.isnan(value)}
    assert defined == {"time_in_bed_min", "unknown_min"}


def test_an_arousal_is_not_another_event_that_names_one():
    assert all(map(is_arousal, ["Arousal (ARO RES)", "Arousal with EMG", "Arousal without EMG"]))
    others = ["Hypopnea with arousal", "PLM w/o arousal", "LM, no arousal", "RERA (arousal)"]
    assert not any(map(is_arousal, others))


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
        assert ours.sleep_period == theirs["SPT"]
        assert ours.figures()["N2_percent"] == pytest.approx(theirs["%N2"], abs=1e-3)
        counts = yasa.Hypnogram(names).transition_matrix()[0].rename(index={"WAKE": "W"})
        counts = counts.loc[list(STAGES), ["WAKE", *STAGES[1:]]]
        np.testing.assert_array_equal(transitions(night), counts)


def test_the_further_figures_of_a_night_worked_by_hand():
    night = np.repeat([W, N1, W, N2, W, -1, W, N3, REM, W], [20, 1, 19, 40, 3, 1, 2, 20, 16, 12])
    found = sleep_statistics(night)
    assert (found.sleep_latency, found.persistent_sleep_latency, found.sleep_period) == (10, 20, 51)
    assert (found.wake_after_onset, found.wake_after_onset_aasm) == (12, 18)
    assert (found.awakenings, found.stage_changes, found.cycles) == (2, 7, 1)


def test_an_arousal_counts_in_sleep_and_where_it_ends_sleep():
    night = np.repeat([W, N2, W], [10, 60, 10])
    assert arousal_index(night, [-5, 100, 400, 900, 2105, 2200, 9000]) == 3 / 0.5


@pytest.mark.parametrize(
    ("stages", "minutes", "expected"),
    [
        ([W, N2, REM, N2, REM], [5, 60, 1, 60, 10], [(5, 65, 66), (66, 126, 136)]),
        # REM with a short break is one period, and too little REM ends no cycle but the first.
        ([N2, REM, N2, REM, N3], [20, 3, 14, 3, 10], [(0, 20, 40)]),
        ([N2, REM, N2, REM, N2, REM], [20, 5, 20, 2, 20, 6], [(0, 20, 25), (25, 67, 73)]),
        ([N1, REM, N2, REM, W, N2], [2, 10, 30, 5, 9, 15], [(12, 42, 47), (56, 71, 71)]),
    ],
)
def test_cycles_follow_feinberg_and_floyd(stages, minutes, expected):
    found = cycles(np.repeat(stages, 2 * np.array(minutes)))
    assert [(c.start / 2, c.rem_start / 2, c.stop / 2) for c in found] == expected


def test_drawn_hypnograms_follow_a_hidden_markov_models_posterior():
    rng = np.random.default_rng(0)
    odds = rng.dirichlet(np.ones(5), 5) + 2 * np.eye(5)
    evidence = rng.dirichlet(np.ones(5), 3)
    exact = np.einsum("a,ab,b,bc,c->abc", evidence[0], odds, evidence[1], odds, evidence[2])
    exact /= exact.sum()
    marginals = [exact.sum((1, 2)), exact.sum((0, 2)), exact.sum((0, 1)), np.full(5, np.nan)]
    draws = draw_hypnograms(np.array(marginals), odds, 100_000, np.zeros(5)).astype(int)
    assert (draws[:, 3] == -1).all()
    found = np.bincount(draws[:, :3] @ [25, 5, 1], minlength=125) / len(draws)
    np.testing.assert_allclose(found, exact.ravel(), atol=0.004)


def test_a_doubtful_epoch_widens_only_the_figures_that_rest_on_it():
    probabilities = np.eye(5)[np.repeat([W, N2], [100, 100])]
    probabilities[40] = [0.4, 0.6, 0, 0, 0]
    found = statistic_intervals(probabilities, np.full((5, 5), 0.05) + 0.75 * np.eye(5))
    assert found["sleep_latency_min"] == (20, 50)
    assert found["persistent_sleep_latency_min"] == (50, 50)
    assert np.isnan(found["rem_latency_min"]).all()
