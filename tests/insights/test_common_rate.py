import numpy as np
import pytest

from monitor.insights.common_rate import read_at
from monitor.settings import Settings
from tests.insights.nights import of_array, rms


@pytest.mark.parametrize(("source", "rate"), [(256, 100), (256, 2), (100, 100), (100, 64), (10, 2)])
def test_reading_keeps_time_and_does_not_alias(source, rate):
    time_s = np.arange(200 * source) / source
    kept, folded = 0.35 * rate, min(0.8 * rate, 0.49 * source)
    signals = 20 * np.sin(2 * np.pi * np.outer(time_s, [kept, folded]))
    history = of_array(signals, source, ["a", "b"], Settings(mains="off", hop=5))
    read = read_at(history, ["a", "b"], 100.003, 60, rate)
    expected = 20 * np.sin(2 * np.pi * kept * (100.003 + np.arange(60) / rate))
    # The pipeline's high-pass advances a slow wave a little.
    assert rms(read[:, 0] - expected) < 14 * (0.04 + 0.15 / kept)
    assert folded < rate / 2 or rms(read[:, 1]) < 0.1
