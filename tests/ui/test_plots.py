"""The signals and the night, read back from the screen."""

import re
from itertools import combinations

import numpy as np
import pytest
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets
from sklearn.metrics import cohen_kappa_score

from monitor.signals.streams import Marker
from monitor.sleep.stages import HYPNOGRAM_ROWS, STAGES, Hypnogram, likeliest
from monitor.ui.kit.clock import Clock
from monitor.ui.kit.paint import small_font
from monitor.ui.kit.theme import DARK, DIM_RED, THEMES
from monitor.ui.night.frame import LINE_PX, ROWS, TITLE_PX
from monitor.ui.night.plot_rows import Canvas
from monitor.ui.signals import tiles as signal_tiles
from monitor.ui.signals.tiles import envelope
from monitor.ui.views.computed import WORKING
from monitor.ui.views.lazy import LazyView
from tests.ui.rig import LEFT, RATE, START, Key, drawn_night, drawn_traces, pixels, rgb, simulated


def trace_height(rig):
    """How many pixels the selected trace spans, once it is all drawn."""
    shown = pixels(drawn_traces(rig))[:-20, 140:-100]
    rows = np.flatnonzero((np.abs(shown - rgb(DARK.accent)).max(axis=-1) < 90).any(axis=1))
    return np.ptp(rows)


def test_a_trace_is_as_high_as_its_scale_bar_says_at_any_gain(rig):
    wave = 25 * np.sin(2 * np.pi * 2 * np.arange(90 * RATE) / RATE)
    rig.replay(80, wave + np.random.default_rng(0).normal(0, 0.1, len(wave)), labels=["C3"])
    view = rig.page.signal
    for bar in (100, 50):
        height = trace_height(rig)
        assert view.sheet.traces[0].bar == bar
        assert height == pytest.approx(50 / bar * view.sheet.row_px / 2, abs=3)
        rig.press(Key.Key_Plus)


def test_a_tense_chin_stays_in_its_own_row(rig):
    def other_rows(chin_uv):
        samples = np.random.default_rng(0).normal(0, [20, chin_uv, 20], (40 * RATE, 3))
        rig.replay(35, samples, labels=["C3", "EMG chin", "ECG"])
        view = drawn_traces(rig)
        top, row_px = view.sheet.pad_px, view.sheet.row_px
        own = np.arange(round(top + row_px) - 2, round(top + 2 * row_px) + 2)
        assert view.sheet.traces[1].bar == 50
        return np.delete(pixels(view), own, axis=0)

    np.testing.assert_array_equal(other_rows(60), other_rows(3))


@pytest.fixture
def large_font(qapp):
    usual, font = qapp.font(), qapp.font()
    font.setPointSizeF(16)
    qapp.setFont(font)
    yield
    qapp.setFont(usual)


def test_a_large_font_cuts_short_no_title_of_the_night_and_no_figure_beside_it(large_font, rig):
    rig.replay(400, scorer=Hypnogram(np.repeat([0, 2], [6, 14])))
    titles = QtGui.QFontMetrics(small_font())
    assert all(titles.horizontalAdvance(row.title) < TITLE_PX for row in ROWS.values())
    assert titles.ascent() <= LINE_PX
    side = rig.page.side
    rig.until(lambda: "κ" in side.agreement.text())
    assert side.agreement.width() >= side.agreement.sizeHint().width()


def test_all_of_256_channels_can_be_scrolled_to_and_chosen(rig):
    labels = [f"EEG {number}" for number in range(256)]
    rig.replay(3, np.random.default_rng(0).normal(0, 20, (400, 256)), labels=labels)
    view, seen = rig.page.signal, set()
    rig.until(lambda: view.channels)
    for _ in range(40):
        seen |= {channel.label for channel in view.channels}
        rig.press(Key.Key_PageDown)
        view.advance()
    assert seen == set(labels)
    rig.click(view, 300, view.height() - 32)
    assert rig.page.focus.label == "EEG 255"
    rig.press(Key.Key_Up)
    assert rig.page.focus.label == "EEG 254"


def test_a_spike_survives_being_drawn_small():
    samples = np.zeros((1000, 1))
    samples[[333, 777], 0] = 9, -4
    _, kept = envelope(np.arange(1000.0), samples, 50)
    assert (len(kept), kept.max(), kept.min()) == (40, 9, -4)


def test_the_night_shows_the_stages_and_reads_out_the_fits(rig):
    scorer = Hypnogram(np.repeat([0, 2, 3], [6, 14, 20]))
    rig.replay(1100, scorer=scorer, markers=[Marker(500, "tone")])
    view, history = drawn_night(rig), rig.history
    shown, box = pixels(view), view.boxes["stage"]
    for time_s in (100, 450, 1000):
        code = likeliest(history.probabilities(time_s, time_s + 1))[0]
        y = box.top() + (HYPNOGRAM_ROWS.index(code) + 0.5) / 5 * box.height()
        assert (shown[int(y), round(view.x_of(time_s))] == rgb(DARK.stages[code])).all()

    read = dict(view.readings(QtCore.QPointF(view.x_of(502.5), box.top())))
    fit = history.fits("C4-M1", 505, 505)
    assert (read["Time"], read["Scorer"], read["Marker"]) == ("22:38:22", "N2", "tone")
    assert read["Stage"].split()[0] == STAGES[likeliest(history.probabilities(502, 503))[0]]
    assert [float(a) for a in read["Coefficients"].split()] == pytest.approx(fit.mean[0], abs=0.006)
    noise = [float(number) for number in re.findall(r"[\d.]+", read["Unpredicted"])]
    assert noise == pytest.approx(np.r_[fit.noise_std, fit.noise_low, fit.noise_high], rel=0.006)

    ours = likeliest(history.epoch_probabilities())
    kappa = cohen_kappa_score(scorer.stages[: len(ours)][ours >= 0], ours[ours >= 0])
    rig.until(lambda: rig.page.side.agreement.text().endswith(f"κ {kappa:.2f}"))


def test_a_flat_stretch_does_not_set_the_scale_of_the_noise_level(rig):
    samples = np.random.default_rng(0).normal(0, 20, 400 * RATE)
    samples[100 * RATE : 300 * RATE] = 0
    rig.replay(390, samples, labels=["C3"])
    rows = drawn_night(rig).picture.rows
    assert all(1 <= float(text) <= 100 for _, text in rows["noise"].ticks)
    assert [text for text, _ in rows["coefficients"].legend] == [f"b{n}" for n in range(1, 7)]


def test_the_cursor_names_an_event_for_as_long_as_it_lasts(rig):
    rig.replay(100, markers=[Marker(10, "snoring", duration_s=60)])
    view = drawn_night(rig)
    read = [dict(view.readings(QtCore.QPointF(view.x_of(at_s), 9))) for at_s in (50, 90)]
    assert [lines.get("Marker") for lines in read] == ["snoring", None]


def test_the_spectrogram_puts_a_rhythm_at_its_frequency(rig):
    time_s = np.arange(120 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 5, len(time_s))
    rig.replay(110, noise + 20 * np.sin(2 * np.pi * 10 * time_s), labels=["C3"])
    view = drawn_night(rig)
    box = view.boxes["spectrum"]
    lightness = pixels(view)[box.top() : box.bottom() + 1, round(view.x_of(72))].sum(axis=1)
    assert 30 * (1 - lightness.argmax() / box.height()) == pytest.approx(10, abs=1)


def test_zoom_pan_click_and_one_key_back_to_now(rig):
    rig.replay(1100)
    view, focus, qtbot = drawn_night(rig), rig.page.focus, rig.qtbot
    place, nothing = QtCore.QPointF(view.x_of(400), 60), QtCore.Qt.MouseButton.NoButton
    plain, phase = QtCore.Qt.KeyboardModifier.NoModifier, QtCore.Qt.ScrollPhase.NoScrollPhase
    turn = (QtCore.QPoint(), QtCore.QPoint(0, 600), nothing, plain, phase, False)
    QtWidgets.QApplication.sendEvent(view, QtGui.QWheelEvent(place, place, *turn))
    assert np.ptp(view.range_s) < 300 and view.time_at(place.x()) == pytest.approx(400)

    target = place + QtCore.QPointF(200, 0)
    qtbot.mousePress(view, LEFT, pos=place.toPoint())
    move = QtGui.QMouseEvent(QtCore.QEvent.Type.MouseMove, target, target, nothing, LEFT, plain)
    QtWidgets.QApplication.sendEvent(view, move)
    qtbot.mouseRelease(view, LEFT, pos=target.toPoint())
    assert view.time_at(target.x()) == pytest.approx(400, abs=1) and focus.moment_s is None

    rig.click(drawn_night(rig), view.x_of(350), 60)
    assert focus.time_s == pytest.approx(350, abs=1) and rig.page.back.isVisible()
    rig.press(Key.Key_N)
    assert focus.time_s == 1100 and not rig.page.back.isVisible()
    assert view.range_s[0] < 1100 <= view.range_s[1]
    rig.press(Key.Key_W)
    assert view.range_s == (0, 1200)


def test_the_signal_of_a_clicked_moment_is_shown(rig):
    samples = simulated()[1][:, :1] / 20
    samples[300 * RATE : 301 * RATE] += 60
    rig.replay(600, samples, labels=["C3"])
    quiet = trace_height(rig)
    rig.click(rig.page.night_view, rig.page.night_view.x_of(300), 60)
    assert trace_height(rig) > 3 * quiet


def test_the_night_tab_is_repainted_when_only_a_files_cursor_moves(rig):
    rig.replay(100)
    view, painted = drawn_night(rig), []

    class Watch(QtCore.QObject):
        def eventFilter(self, _watched, event):
            if event.type() == QtCore.QEvent.Type.Paint:
                painted.append(rig.history.now_s)
            return False

    view.installEventFilter(watch := Watch())
    for time_s in (300, 600, 900):
        rig.session.seek(time_s)
        rig.until(lambda at=time_s: at in painted)
    view.removeEventFilter(watch)


def test_a_replay_pauses_speeds_up_seeks_and_ends(rig):
    playback, transport = rig.replay(600), rig.page.transport
    rig.click(transport.slider, transport.slider.width() / 4, transport.slider.height() / 2)
    rig.until(lambda: 280 < rig.session.status.time_s < 320 and rig.display.state == "paused")
    for _ in range(12):
        rig.press(Key.Key_Period)
    assert transport.speed.text() == "max"
    rig.press(Key.Key_Space)
    rig.until(lambda: rig.display.state == "end of file")
    assert rig.display.stage is None and transport.play.text() == "Again"
    playback.speed = 0.1  # so that warming up lasts however slow the test is
    rig.click(transport.play)
    assert playback.position_s < 5 and not playback.paused
    transport.seek(5)
    rig.until(lambda: rig.display.headline == "Warming up" and rig.display.flowing)


def test_a_minimised_window_draws_nothing_and_still_raises_alarms(rig, monkeypatch):
    amplifier, drawn = rig.live(), []
    rig.window.showMinimized()
    rig.window.poll()
    monkeypatch.setattr(rig.page.signal, "advance", lambda: drawn.append("signal"))
    monkeypatch.setattr(rig.page.night_view, "refresh", lambda *_: drawn.append("night"))
    amplifier.send(5)
    amplifier.silent = True
    rig.until(lambda: rig.window.alarms.pending)
    rig.qtbot.wait(100)
    assert not drawn
    rig.window.showNormal()
    rig.until(lambda: set(drawn) == {"signal", "night"})


def test_every_tab_fits_1280_by_720_and_dim_red_has_no_blue(rig):
    rig.replay(400, markers=[Marker(time_s, "tone") for time_s in range(40, 400, 20)])
    rig.window.set_theme(DIM_RED.name)
    drawn_night(rig)
    for index, tab in enumerate(rig.page.views):
        rig.page.tabs.setCurrentIndex(index)
        if isinstance(tab, LazyView):
            rig.until(lambda tab=tab: tab.view and tab.view.page.result is not WORKING)
        # Text may have coloured fringes, so this is a share and not all.
        assert (pixels(rig.window)[..., 2] > 64).mean() < 0.002
        assert rig.window.size() == QtCore.QSize(1280, 720)


@pytest.mark.parametrize("seed", range(20))
def test_a_column_is_the_mean_of_its_rows_or_the_row_that_covers_it(seed):
    random = np.random.default_rng(seed)
    ends = 5.0 * np.arange(1, random.integers(2, 400))
    values = random.normal(size=(len(ends), 2))
    start, span = random.uniform(0, ends[-1]), 10 ** random.uniform(1, 3.5)
    means = Canvas(start, start + span, 50, 1, DARK).means(ends, values, 5)
    edges = np.linspace(start, start + span, 51)
    for mean, left, right in zip(means, edges, edges[1:], strict=False):
        inside, later = values[(ends > left) & (ends <= right)], values[ends > left]
        expected = inside.mean(axis=0) if len(inside) else later[0] if len(later) else np.nan
        np.testing.assert_allclose(mean, expected)


def test_ticks_fall_on_round_clock_times_across_midnight():
    ticks = Clock(START.replace(minute=47)).ticks(0, 3 * 3600, 4)
    assert ticks == [(780, "23:00"), (4380, "00:00"), (7980, "01:00")]
    assert Clock().ticks(0, 20, 2) == [(0, "0:00:00"), (10, "0:00:10"), (20, "0:00:20")]


# Machado, Oliveira and Fernandes (2009), on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("name", ["dark", "light"])
def test_stage_colours_differ_for_colour_blind_people(name, vision):
    linear = (np.array([rgb(shade) for shade in THEMES[name].stages]) / 255) ** 2.2
    seen = 255 * np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 55


def test_traces_that_are_slow_to_draw_never_show_a_hole(rig, monkeypatch):
    rig.replay(100)
    view = drawn_traces(rig)
    monkeypatch.setattr(signal_tiles, "BUDGET_S", 0)
    before = pixels(view)
    rig.page.focus.look_at(50)
    for _ in range(30):
        view.advance()
        traced = np.abs(pixels(view)[:-20, 130:-90] - rgb(DARK.accent)).max(axis=-1) < 150
        assert traced.any(axis=0).mean() > 0.99
    assert (pixels(view) != before).mean() > 0.01
