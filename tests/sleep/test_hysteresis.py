import numpy as np

from monitor.sleep.staging.hysteresis import Hysteresis


def steadied(probabilities):
    phases = (np.arange(len(probabilities)) % 30 + 1) / 30
    return Hysteresis().push(np.array(probabilities), phases)


def between_two(second):
    return [[0, 0, 1 - share, share, 0] for share in second]


def test_a_close_contest_does_not_flicker():
    contest = between_two(0.5 + 0.05 * (-1.0) ** np.arange(29))
    assert steadied(contest).argmax(axis=1).tolist() == [3] * 29


def test_a_clear_change_shows_at_once():
    assert (
        steadied(between_two([0.1] * 5 + [0.95] * 5)).argmax(axis=1).tolist() == [2] * 5 + [3] * 5
    )


def test_epochs_ends_are_untouched_and_the_rest_stay_probabilities():
    random = np.random.default_rng(0)
    answers = random.dirichlet(np.full(5, 20), 600)
    answers[random.random(600) < 0.05] = np.nan
    result = steadied(answers)
    np.testing.assert_equal(result[29::30], answers[29::30])
    np.testing.assert_allclose(result.sum(axis=1), answers.sum(axis=1))
    assert np.nanmin(result) >= 0 and np.nanmax(abs(result - answers)) < 0.2
