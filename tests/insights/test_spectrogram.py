import numpy as np
from scipy.signal import welch

from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.insights.spectrogram import Spectrogram
from tests.insights.nights import coloured, filled, growing, of_array

SIGNAL = coloured(np.random.default_rng(0), 30_000)


def spectrogram_of(history):
    spectrogram = Spectrogram(history, "C3")
    spectrogram.update()
    return spectrogram


def test_the_spectra_match_welch():
    found = spectrogram_of(of_array(SIGNAL, 100, ["C3"]))
    expected = np.interp(found.frequencies, *welch(SIGNAL, 100, nperseg=200))
    np.testing.assert_allclose(found.time_s, np.arange(5, 301, 5))
    errors = found.decibels[2:].mean(axis=0) - 10 * np.log10(expected)
    assert np.abs(errors[found.frequencies > 1]).max() < 1


def test_columns_do_not_depend_on_when_updates_came_and_never_change():
    recording, live, seen = ArrayRecording(SIGNAL, 100, ["C3"], "uV"), None, []
    for history in growing(recording, 7.3):
        live = live or Spectrogram(history, "C3")
        live.update()
        seen.append(live.rows)
    whole = spectrogram_of(filled(recording))
    assert not live.update()
    assert len(live.time_s) == len(whole.time_s)
    for time_s, decibels in seen:
        np.testing.assert_allclose(decibels, whole.decibels[: len(time_s)], atol=1e-3)


def test_a_gap_is_blank():
    signal = SIGNAL.copy()
    signal[10_000:20_000] = np.nan
    found = spectrogram_of(of_array(signal, 100, ["C3"]))
    blank = found.time_s[1:][np.isnan(found.decibels[1:, 0])]
    assert (blank.min(), blank.max()) in {(105, 205), (110, 200), (105, 200), (110, 205)}


def test_a_rewound_night_is_forgotten():
    history = History()
    found = spectrogram_of(history)
    assert not len(found.time_s)
    filled(ArrayRecording(SIGNAL, 100, ["C3"], "uV"), history=history)
    assert found.update()
    before = found.decibels[5]
    history.rewind()
    assert found.update() and not len(found.time_s)
    filled(ArrayRecording(10 * SIGNAL[:6000], 100, ["C3"], "uV"), history=history)
    found.update()
    assert found.time_s[-1] == 60
    np.testing.assert_allclose(found.decibels[5], before + 20, atol=0.01)
