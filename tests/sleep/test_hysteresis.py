import numpy as np
import pytest

from monitor.sleep.stages import N2, N3
from monitor.sleep.staging.hysteresis import Hysteresis


def steadied(probabilities):
    return Hysteresis().push(np.array(probabilities), 1 + np.arange(len(probabilities)))


def shown(shares_of_n3):
    return steadied([[0, 0, 1 - share, share, 0] for share in shares_of_n3]).argmax(axis=1).tolist()


def test_a_close_contest_changes_the_stage_once_and_does_not_flicker():
    assert shown(0.5 - 0.05 * (-1.0) ** np.arange(29)) == [N2] + [N3] * 28


def test_a_clear_lead_shows_at_once_even_just_after_a_change():
    assert shown([0.1] * 5 + [0.9] * 5 + [0.1] * 5) == [N2] * 5 + [N3] * 5 + [N2] * 5


@pytest.mark.parametrize(
    ("stood_s", "rival", "prompt"), [(35, 0.6, False), (95, 0.6, True), (125, 0.501, True)]
)
def test_the_longer_a_stage_has_stood_the_less_lead_a_rival_needs(stood_s, rival, prompt):
    assert shown([0.9] + [0.1] * stood_s + [rival])[-1] == (N3 if prompt else N2)


def test_epochs_ends_are_untouched_and_the_rest_stay_probabilities():
    random = np.random.default_rng(0)
    answers = random.dirichlet(np.full(5, 20), 600)
    answers[random.random(600) < 0.05] = np.nan
    result = steadied(answers)
    np.testing.assert_equal(result[29::30], answers[29::30])
    np.testing.assert_allclose(result.sum(axis=1), answers.sum(axis=1))
    assert np.nanmin(result) >= 0 and np.nanmax(abs(result - answers)) < 0.2
