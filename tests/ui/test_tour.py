"""What the window explains to a visitor: the tour, the bedside hypnogram, and plain words."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from pyqtgraph.Qt import QtWidgets

from monitor.settings import Rule, Settings
from monitor.sleep.stages import N2, N3, WAKE
from monitor.ui.night.display_status import in_words
from monitor.ui.night.header import LEAST_NAME_PX
from monitor.ui.night.tour_steps import STEPS
from tests.ui.rig import Amplifier, Key, has_colour


def test_the_tour_points_at_each_plot_and_quotes_this_nights_figures(rig):
    rig.replay(900)
    rig.page.tabs.setCurrentIndex(1)
    rig.command("Tour of the plots")
    tour, view, figures = rig.page.tour, rig.page.night_view, []
    for step in STEPS:
        rig.until(lambda step=step: bool(tour.figure.text()) == bool(step.figure))
        target = tour.spotlight.target
        assert tour.title.text() == step.title and not tour.geometry().intersects(target)
        assert tour.parentWidget().rect().contains(tour.geometry())
        for name in step.rows:
            assert target.contains(view.mapTo(tour.parentWidget(), view.boxes[name].center()))
        assert list(tour.spotlight.tags) == ["Awake", "Deep sleep"] * step.contrast
        figures.append(
            [float(each) for each in re.findall(r" (\d[\d.]*\d|\d)", tour.figure.text())]
        )
        rig.click(tour.next)
    assert not tour.isVisible() and not tour.spotlight.isVisible()

    fits = rig.history.fits(rig.page.focus.label)
    awake, deep = (fits.time_s > 30) & (fits.time_s < 180), fits.time_s > 660  # as simulated
    for quoted, values in ((figures[1], fits.mean[:, 0]), (figures[2], fits.noise_std)):
        assert quoted == pytest.approx([np.median(values[at]) for at in (awake, deep)], rel=0.1)
    rig.command("Tour of the plots")
    rig.press(Key.Key_Escape)
    assert not tour.isVisible()


def test_the_bedside_hypnogram_shows_the_night_up_to_now_and_no_further(rig):
    rig.replay(480)
    rig.window.set_bedside(True)
    hypnogram, stages = rig.page.bedside.hypnogram, rig.window.theme.stages
    rig.until(lambda: has_colour(hypnogram, stages[N2]))
    assert has_colour(hypnogram, stages[WAKE]) and not has_colour(hypnogram, stages[N3])


def test_a_stage_that_is_more_likely_wrong_than_right_is_called_unsure():
    def words(*probabilities):
        status = SimpleNamespace(stage="N2", probabilities=probabilities, in_stage_s=120)
        display = in_words("streaming", status)
        return display.headline, display.detail

    assert words(0.1, 0.3, 0.34, 0.06, 0.2) == ("Unsure", "34% · or N1 30%")
    assert words(0, 0, 0.5, 0.5, 0) == ("Unsure", "50% · or N3 50%")
    assert words(0, 0.1, 0.9, 0, 0) == ("Light sleep", "90% · for 2 min")


def test_a_narrow_window_keeps_whose_night_it_is_and_a_wide_one_gets_its_buttons_back(rig):
    amplifier = Amplifier()
    amplifier.name, amplifier.participant = "the bed by the second door", "NAP-STUDY-0042"
    rig.show(amplifier, Settings(rules=(Rule(stage="N3"),)))
    header = rig.page.header
    [review] = (
        each for each in header.findChildren(QtWidgets.QPushButton) if each.text() == "Review"
    )
    rig.window.resize(300, 720)
    rig.until(review.isHidden)
    assert header.name.width() >= LEAST_NAME_PX
    assert header.participant.isVisible() and header.participant.width() > 100
    rig.window.resize(1800, 720)
    rig.until(review.isVisible)


def test_applying_the_same_theme_again_leaves_the_night_drawn(rig):
    rig.replay(480)
    rig.until(lambda: rig.page.night_view.picture and not rig.page.night_view.busy)
    rig.window.set_theme(rig.window.theme.name)
    rig.until(lambda: rig.page.night_view.picture)
