"""Detected events, read back from the traces and the Night tab."""

import numpy as np
from pyqtgraph.Qt import QtCore

from monitor.history.events import events_between
from monitor.ui.kit.paint import LEFT_PX, RIGHT_PX
from monitor.ui.kit.theme import DARK
from monitor.ui.night.plot_rows import Canvas
from monitor.ui.night.sleep_events import density_strips, event_colour
from tests.nights import eeg
from tests.ui.rig import RATE, drawn_night, drawn_traces, pixels, rgb

SPINDLE = rgb(event_colour(DARK, "spindle"))


def with_spindles():
    """Four minutes of two channels. From 105 s on, the second has a spindle every 20 s."""
    samples = eeg(240, RATE, 2) / 2
    for first in range(105 * RATE, 240 * RATE, 20 * RATE):
        samples[first : first + RATE, 1] += 25 * np.sin(2 * np.pi * 13 * np.arange(RATE) / RATE)
    return samples


def test_a_spindle_is_marked_on_its_own_trace_at_its_time_and_counted_in_the_night(rig):
    rig.replay(150, with_spindles(), labels=["C3", "C4"])
    night, view = drawn_night(rig), drawn_traces(rig)
    rows, columns = np.nonzero((pixels(view) == SPINDLE).all(axis=-1))
    start_s, end_s = view._range_s
    times_s = start_s + (columns - LEFT_PX) / (view.width() - LEFT_PX - RIGHT_PX) * view.span_s
    spindles = [e for e in events_between(rig.history, start_s, end_s) if e.type == "spindle"]
    assert spindles and rows.min() > 0.4 * view.height()
    assert all(any(e.onset_s - 0.1 < t < e.end_s + 0.1 for e in spindles) for t in times_s)
    assert "Spindle, 1." in view._explain(QtCore.QPoint(columns[-1] - 5, rows[-1] + 5))

    def density(time_s):
        place = QtCore.QPointF(night.x_of(time_s), night.boxes["density"].center().y())
        return dict(night.readings(place))["Spindles"]

    assert (density(75), density(195)) == ("0.0 a minute", "2.0 a minute")


def test_a_density_is_not_drawn_beyond_the_signal(rig):
    rig.replay(150, with_spindles()[: 230 * RATE], labels=["C3", "C4"])
    canvas = Canvas(0, 300, 300, 1, DARK)
    values = density_strips(canvas, 20, rig.history)[1][:, 0]
    assert values[229] > 0 and np.isnan(values[231:]).all()
