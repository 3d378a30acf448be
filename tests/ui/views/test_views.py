import threading

import numpy as np
import pytest
from pyqtgraph.Qt import QtWidgets

from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.signals.streams import Marker
from monitor.simulator.night import SimulatedNight
from monitor.sleep.scoring import Scoring
from monitor.ui.kit.theme import DARK, LIGHT
from monitor.ui.night.state import Night
from monitor.ui.views.computed import Computed, Page
from monitor.ui.views.coupling import CouplingView
from monitor.ui.views.model import ModelView
from monitor.ui.views.response import ResponseView
from monitor.ui.views.states import StatesView
from monitor.ui.views.vitals import VitalsLabel
from tests.insights.nights import SETTINGS, eeg_labels, filled, growing, of_array, scalp, simulated
from tests.ui.rig import until

VIEWS = [ModelView, StatesView, CouplingView, ResponseView]


@pytest.fixture
def make(qtbot):
    def build(kind, history):
        view = kind(history, DARK)
        qtbot.addWidget(view, before_close_func=kind.shutdown)
        view.resize(1000, 340)
        view.show()
        return view

    return build


def settle(view, *moment):
    if moment:
        view.refresh(*moment, SETTINGS)
    until(lambda: not view.busy)


def pages(view, *moment):
    for index in range(len(view.PAGES)):
        view.show_page(index)
        settle(view, *moment)
        yield view.page


def two_rhythms():
    waves = 20 * np.sin(2 * np.pi * np.outer(np.arange(1000), [0.06, 0.13])).sum(axis=1)
    return of_array(np.random.default_rng(0).normal(waves, 10), 100, ["C4"])


def choose(chooser, text):
    chooser.menu().aboutToShow.emit()
    next(action for action in chooser.menu().actions() if action.text() == text).trigger()


@pytest.mark.parametrize("kind", VIEWS)
def test_every_chart_is_drawn_explained_and_follows_the_theme(make, kind):
    view = make(kind, two_rhythms() if kind is ModelView else simulated()[1])
    for page in pages(view, 10 if kind is ModelView else 1800, "C4"):
        assert page.caption
        for theme in (LIGHT, DARK):
            view.apply_theme(theme)
            for chart in page.charts:
                assert chart.drawn and chart.toolTip()
                assert chart.grab().toImage().pixelColor(1, 1).name() == theme.panel
    assert (view.width(), view.height()) == (1000, 340)


@pytest.mark.parametrize("kind", VIEWS)
@pytest.mark.parametrize("seconds", [0, 1, 700])
def test_a_page_with_nothing_to_show_says_why(make, kind, seconds):
    flat = np.zeros((100 * seconds, 4))
    history = of_array(flat, 100, ["C3", "C4", "ECG", "Chest"]) if seconds else History()
    for page in pages(make(kind, history), seconds, "C3"):
        shown = [label.text() for label in page.findChildren(QtWidgets.QLabel) if label.isVisible()]
        assert shown == [page.result.reason] and page.result.reason.endswith(".")
        assert not any(chart.isVisible() for chart in page.charts)


def test_a_page_is_built_when_first_shown_and_catches_up_with_the_theme(make):
    view = make(ModelView, History())
    first = view.page
    assert view.findChildren(Page) == [first]
    view.show_page(1)
    view.apply_theme(LIGHT)
    view.show_page(0)
    assert view.page is first and first.theme == LIGHT


def test_the_model_follows_the_picked_moment_and_channel(make):
    view = make(ModelView, simulated()[1])
    slow_power = []
    for moment in ((300, "C4"), (1500, "C4"), (1500, "EMG chin")):
        settle(view, *moment)
        slow_power.append(view.page.result[1].decibels[8])
    assert slow_power[1] > max(slow_power[0], slow_power[2]) + 6
    assert view.page.caption.startswith("EMG chin")


def test_signals_are_chosen_from_a_menu(make):
    view = make(CouplingView, simulated()[1])
    settle(view, 1800, "C4")
    choose(view.page.chooser, "C4")
    settle(view)
    assert view.page.result.names == ("Heart rate (ECG)", "C4", "Resp chest")
    for name in ("C4", "Resp chest"):
        choose(view.page.chooser, name)
    settle(view)
    assert view.page.result.reason.startswith("Choose")


def test_a_marker_is_chosen_and_stays_text(make):
    odd = "<b>R&D</b>"
    markers = [Marker(time_s, "tone" if time_s % 3 else odd) for time_s in range(2, 50, 2)]
    signals = scalp(np.random.default_rng(0), 6000, 12)
    view = make(ResponseView, of_array(signals, 100, eeg_labels(12), markers=markers))
    settle(view, 60, "EEG 3")
    assert (view.page.result.marker, view.page.caption) == ("tone", "16 trials")
    choose(view.page.chooser, "8 × <b>R&&D</b>")
    settle(view)
    assert (view.page.result.marker, view.page.caption) == (odd, "8 trials")


def test_clusters_stand_beside_the_scorers_stages_in_a_night_that_has_them(make):
    from monitor.session.opening import open_night

    recording, history = simulated()
    view, owner = make(StatesView, history), QtWidgets.QWidget()
    settle(view, 1800, "C4")
    assert not view.page.result.scored
    owner.night = Night(open_night(recording), history, Scoring(recording.hypnogram))
    view.setParent(owner)
    settle(view, 1800, "C4")
    view.setParent(None)
    np.testing.assert_array_equal(view.page.result.stages, recording.hypnogram.stages)


def test_vitals_show_what_the_night_has_and_name_a_bad_electrode(make):
    vitals = make(VitalsLabel, simulated()[1])
    settle(vitals, 1800, "C4")
    assert {"Heart", "Breathing", "Alpha", "Spindle"} <= set(vitals.texts)
    assert int(vitals.texts["Heart"].split("/")[0]) == pytest.approx(56, abs=2)
    assert vitals.sizeHint().width() <= 220

    signals = scalp(np.random.default_rng(0), 3000, 4)
    signals[:, 2] = signals[::-1, 2]
    vitals = make(VitalsLabel, of_array(signals, 100, eeg_labels(4)))
    settle(vitals, 30, "EEG 0")
    assert vitals.texts == {"Disagrees": "EEG 2"}


def test_a_view_grows_with_the_night_and_empties_on_a_rewind(make):
    night = growing(SimulatedNight(stages=["N2"] * 8), 120)
    history = next(night)
    view = make(ResponseView, history)
    settle(view, 120, "C4")
    early = view.page.result.trials
    next(night)

    def has_grown():
        view.refresh(240, "C4", SETTINGS)
        return view.page.result.trials > early

    until(has_grown)
    history.rewind()
    settle(view, 0, "C4")
    assert view.page.result == NO_SIGNAL


def test_work_runs_off_the_gui_thread_and_only_when_something_changed(qtbot):
    computed, threads = Computed(simulated()[1], "test"), []
    for time_s in (1800, 1800, 600, 600):
        computed.request("", threading.get_ident, threads.append, interval_s=1, time_s=time_s)
        settle(computed)
    assert len(threads) == 2 and threading.get_ident() not in threads


def test_a_job_that_a_rewind_overtakes_shows_nothing(qtbot):
    history = filled(ArrayRecording(np.zeros(100), 100, ["C3"]))
    computed, results = Computed(history, "test"), []

    def job():
        history.rewind()
        return Unavailable(history.channels["C3"].label)

    computed.request("", job, results.append, interval_s=1)
    settle(computed)
    assert not results
