import numpy as np
import pytest
from sklearn import metrics

from monitor.sleep.agreement import agreement
from monitor.sleep.stages import UNKNOWN


@pytest.mark.parametrize("n_stages", [3, 5])
def test_figures_equal_scikit_learns_on_the_epochs_that_both_staged(n_stages):
    random = np.random.default_rng(n_stages)
    scored = random.integers(-1, n_stages, 500)
    predicted = np.where(random.random(500) < 0.6, scored, random.integers(-1, n_stages, 500))
    both = (scored != UNKNOWN) & (predicted != UNKNOWN)
    pair = scored[both], predicted[both]

    score = agreement(scored, predicted)

    assert score.epochs == both.sum()
    assert score.coverage == both.sum() / (scored != UNKNOWN).sum()
    assert score.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert score.kappa == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert score.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert np.array_equal(score.confusion, metrics.confusion_matrix(*pair, labels=range(5)))
    ours = np.array([score.precision, score.recall, score.f1])[:, :n_stages]
    assert np.allclose(ours, metrics.precision_recall_fscore_support(*pair)[:3])


def test_calibration_error_weighs_each_bins_gap_by_its_epochs():
    probabilities = np.array([[1, 0, 0, 0, 0]] + [[0.55, 0.45, 0, 0, 0]] * 4)
    score = agreement([0, 0, 1, 1, 1], [0] * 5, probabilities)
    assert score.ece == pytest.approx(4 / 5 * (0.55 - 0.25))


def test_the_longer_run_is_cut_to_the_shorter():
    assert agreement([0, 2, 2, 4], [0, 2]).epochs == agreement([0, 2], [0, 2, 3]).epochs == 2


@pytest.mark.parametrize("scored", [[], [UNKNOWN], [2]])
def test_nothing_in_common_is_undefined_and_no_error(scored):
    score = agreement(scored, [UNKNOWN], np.full((1, 5), np.nan))
    assert score.epochs == 0
    assert np.isnan([score.kappa, score.accuracy, score.macro_f1, score.ece]).all()
