"""What the report's page and charts say."""

import re
from datetime import datetime

import numpy as np
import pytest

from monitor.history.night import History
from monitor.pipeline.results import Results
from monitor.report.charts import Chart, round_ticks
from monitor.report.page import write_report
from monitor.report.stage_sections import number
from monitor.session.offline import analyse
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight
from monitor.sleep.scoring import Scoring
from monitor.sleep.stages import Hypnogram


def page_of(folder, notices=(), start_time=None):
    history = History()
    history.write(Results(0, Settings(), notices=notices))
    about = {"name": "Amp", "start_time": start_time, "origin": "live"}
    write_report(folder / "a.html", history, settings=Settings(), **about)
    return (folder / "a.html").read_text(encoding="utf-8")


def test_only_what_is_not_routine_is_a_warning(tmp_path):
    routine = ("Waiting for Amp", "Connected to Amp (EEG) on this computer", "Amplitude is used.")
    warning = "Amp is back at 500 Hz; it was at 250 Hz"
    page = page_of(tmp_path, (*routine, warning))
    flagged = re.findall(r'<p class="flag">(.*?)</p>', page)
    assert warning in flagged
    assert all(notice in page and notice not in flagged for notice in routine)


def test_a_corrected_simulated_night_is_called_both_and_has_no_other_warning(tmp_path):
    history = analyse(SimulatedNight(rate=100, eeg_channels=1, stages=["N2"] * 3))
    scoring = Scoring(Hypnogram(np.array([1]), simulated=True), corrects_model=True)
    about = {"name": "n", "start_time": None, "origin": "simulated", "scoring": scoring}
    write_report(tmp_path / "a.html", history, settings=Settings(), **about)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert len(history.notices) >= 3 and page.count('class="flag"') == 1
    assert "From the corrected stages" in page and "<th>Corrected</th>" in page


@pytest.mark.parametrize(("year", "shown"), [(2024, "2024-01-01 22:30"), (1985, "22:30")])
def test_the_date_that_stands_for_none_is_not_shown(tmp_path, year, shown):
    page = page_of(tmp_path, start_time=datetime(year, 1, 1, 22, 30))
    assert re.search(r"Amp ·\s+(.*) to 22:30", page)[1] == shown


def test_long_labels_on_an_axis_stay_apart():
    ticks = [(row, f"EXG Channel {row}") for row in range(16)]
    svg = Chart((0, 1), (0, 16), height=200, y_ticks=ticks).svg()
    assert len(set(re.findall(r'class="y">(.*?)<', svg))) == 16


def test_an_axis_has_its_last_round_value_and_zero_has_no_sign():
    assert [text for _, text in round_ticks(0, 1, 5)] == ["0", "0.2", "0.4", "0.6", "0.8", "1"]
    assert number(-0.2, 0, "°") == "0°"
