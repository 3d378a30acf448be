import numpy as np
import pytest

from tests.bayes.signals import read_night


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def night(shared):
    """Real EEG at 100 Hz, and its scorer's stage for each 30 s."""
    return read_night(shared / "sleep" / "night" / "ucddb018-PSG.edf")


@pytest.fixture(scope="session")
def heart_and_breath(shared):
    path = shared / "sleep" / "santa_fe_b.csv"
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2))
