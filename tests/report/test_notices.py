import re

from monitor.history.night import History
from monitor.pipeline.results import Results
from monitor.report.page import write_report
from monitor.settings import Settings


def test_only_what_is_not_routine_is_a_warning(tmp_path):
    routine = ("Waiting for Amp", "Connected to Amp (EEG) on this computer", "Amplitude is used.")
    warning = "Amp is back at 500 Hz; it was at 250 Hz"
    history = History()
    history.write(Results(0, Settings(), notices=(*routine, warning)))
    about = {"name": "Amp", "start_time": None, "origin": "live"}
    write_report(tmp_path / "a.html", history, settings=Settings(), **about)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    flagged = re.findall(r'<p class="flag">(.*?)</p>', page)
    assert warning in flagged
    assert all(notice in page and notice not in flagged for notice in routine)
