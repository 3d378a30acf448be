import numpy as np
import pytest

from monitor.history.night import History
from monitor.insights.summary import summarise
from monitor.insights.unavailable import Unavailable
from monitor.insights.vitals import VitalsReader
from monitor.insights.window_model import model_at
from monitor.report.charts import Clock
from monitor.report.model_figures import sections
from monitor.signals.streams import Marker
from tests.insights.nights import SETTINGS, eeg_labels, of_array, scalp, simulated

LABELS = ["C3", "C4", "O1", "ECG", "Chest"]


def available(insights):
    return {name for name, part in vars(insights).items() if not isinstance(part, Unavailable)}


def test_a_full_night_has_every_insight():
    insights = summarise(simulated()[1])
    assert available(insights) == set(vars(insights))
    assert [response.marker for response in insights.responses] == ["tone"]
    assert "stood out most on" in sections(insights, Clock(None, 1800))["Mains"].sentences[1]


def test_an_empty_history_has_none():
    assert not available(summarise(History()))


@pytest.mark.parametrize(
    ("fill", "seconds", "rate", "expected"),
    [
        (0.0, 700, 100, set()),
        (np.nan, 700, 128, set()),
        (None, 0.05, 100, set()),
        (None, 3, 100, set()),
        (None, 700, 77.7, {"clusters", "electrodes", "responses"}),
        (None, 7000, 0.1, {"clusters", "coupling", "responses"}),
    ],
)
def test_poor_signal_gets_reasons_and_no_invented_figures(fill, seconds, rate, expected):
    signals = scalp(np.random.default_rng(0), round(seconds * rate), len(LABELS))
    if fill is not None:
        signals[:] = fill
    signals[:, -1] = np.diff(signals[:, -1], prepend=0)
    markers = [Marker(seconds * share, "tone") for share in np.linspace(0, 1, 9)]
    history = of_array(signals, rate, LABELS, markers=markers)
    assert available(summarise(history)) == expected
    vitals = VitalsReader(history).at(seconds)
    assert not any([vitals.heart_rate, vitals.breathing, vitals.rhythms, vitals.mains])
    fitted = not isinstance(model_at(history, "C3", seconds, SETTINGS), Unavailable)
    assert fitted == bool(expected)


def test_256_channels_are_summarised():
    markers = [Marker(time_s, "tone") for time_s in range(2, 30, 3)]
    signals = scalp(np.random.default_rng(0), 3500, 256)
    insights = summarise(of_array(signals, 100, eeg_labels(256), markers=markers))
    assert insights.electrodes.partial_correlations.shape == (256, 256)
    assert not insights.electrodes.suspects
    assert len(insights.responses[0].labels) <= 32


def test_the_report_claims_no_more_than_was_found():
    random = np.random.default_rng(0)
    signals = random.normal(0, 10, (6000, 2))
    signals[1:, 1] += signals[:-1, 0]
    signals[1900:4100] = np.nan
    signals = np.vstack([signals, signals[:1900], signals[:1900]])
    markers = [Marker(time_s, "tone") for time_s in (5, 10, 25, 30, 35)]
    history = of_array(signals, 100, eeg_labels(2), markers=markers)
    found = sections(summarise(history), Clock(None, history.duration_s))
    assert [row[1] == "none found" for row in found["Coupling"].table[1:]] == [False, True]
    assert [row[-1] for row in found["Agreement between electrodes"].table[1:]] == ["–", "–"]
    assert "5 trials on clean signal" in found["Responses to markers"]
