"""Beds and the ward on one computer, and the reports that pass between them."""

import os
import random
import sys
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from monitor.errors import InputError
from monitor.history.night import History
from monitor.pipeline.results import Sink
from monitor.session.choices import Choices
from monitor.session.opening import open_night
from monitor.session.ward import files, reporter, watch
from monitor.session.ward.files import BedFile
from monitor.session.ward.launch import BedPlan, start_bed
from monitor.session.ward.report import BedAlarm, decode, encode
from monitor.session.ward.watch import Ward
from monitor.simulator.night import SimulatedNight
from monitor.sleep.stages import likeliest
from tests.lsl.senders import PATIENCE_S, wait_for

ASLEEP = {
    "state": "streaming",
    "stage": "N2",
    "probabilities": (0.0, 0.1, 0.8, 0.1, 0.0),
    "time_s": 150.0,
    "hypnogram": "WW122",
    "quality": {"C3": "good", "C4": "flat"},
    "recording": "on",
    "triggers": "cueing",
}


@pytest.fixture(autouse=True)
def last_report_is_awaited(monkeypatch):
    monkeypatch.setattr(reporter, "_LAST_REPORT_S", PATIENCE_S)


def bed(name="Bed 1", *, age_s=-600.0, began_s=9000.0, file=None, **facts):
    """Write a report that is so old. By default it stays fresh however slow the test is."""
    file, now = file or BedFile(), time.time()
    report = replace(file.first_report(name), sent=now - age_s, began=now - began_s)
    began = (file.read() or report).began
    file.write(replace(report, began=began, **(ASLEEP | facts)))
    return file


def beds():
    with closing(Ward(network=False)) as ward:
        return ward.beds()


def night(epochs=8):
    return SimulatedNight(
        rate=100, eeg_channels=2, stages=["W"] * 2 + ["N3"] * (epochs - 2), physiology=False
    )


def test_a_late_ward_has_the_hypnogram_that_the_bed_showed():
    session = open_night(night(), sinks=[history := History()], bed_file=BedFile())
    session.run()
    (seen,) = beds()
    shown = ["W123R?"[code] for code in likeliest(history.epoch_probabilities())]
    assert list(seen.report.hypnogram) == shown and len(shown) == 8 and len(set(shown)) > 1
    assert (seen.report.state, seen.report.stage, seen.report.origin) == (
        "ended",
        None,
        "simulated",
    )
    assert seen.report.ticks[0] == (0, "23:00")


def test_a_rules_alert_reaches_the_ward():
    rule = {"stage": ["N1", "N2", "N3"], "name": "asleep", "probability": 0.5, "hold": 0}
    choices = Choices({"rules": [rule | {"alert": True}]}, arm=True)
    open_night(night(14), choices, bed_file=BedFile()).run()
    alert = beds()[0].report.public().alarms[0]
    assert (alert.title, alert.detail[:7], alert.when[:4]) == ("Alert", "asleep:", "23:0")


def test_a_file_that_is_only_replayed_is_no_bed():
    open_night(night(), duration_s=5).run()
    assert not beds()


def test_a_night_that_fails_says_why():
    class Broken(Sink):
        def write(self, results):
            raise ValueError("out of tape")

    with pytest.raises(ValueError):
        open_night(night(), sinks=[Broken()], bed_file=BedFile()).run()
    report = beds()[0].report
    assert report.state == "failed"
    assert [(a.title, a.detail) for a in report.alarms] == [("Monitoring stopped", "out of tape")]


def test_a_night_goes_on_if_the_ward_cannot_be_told(tmp_path, caplog):
    (tmp_path / "taken").touch()
    session = open_night(night(), duration_s=40, bed_file=BedFile(tmp_path / "taken" / "beds"))
    session.run()
    assert session.status.time_s == 40 and caplog.text.count("may not show this bed") == 1


def test_a_bed_that_says_nothing_loses_all_that_could_be_stale():
    bed(age_s=2.6)
    report = beds()[0].report
    assert (report.state, report.stage, report.probabilities) == ("silent", None, None)
    assert (report.quality, report.triggers, report.hypnogram) == ({}, "none", "WW122")
    assert watch.SILENT_S + watch.POLL_S + 0.2 < 3 and reporter.REPORT_S < watch.SILENT_S / 4


def test_beds_of_one_name_stay_apart_and_are_in_order():
    for name, device in [
        ("Bed 10", ("a", "1")),
        ("EEG", ("a", "left")),
        ("EEG", ("a", "right")),
        ("EEG", ("b", "left")),
        ("Bed 2", ("a", "1")),
    ]:
        bed(name, device=device)
    titles = [each.title for each in beds()]
    assert titles[:2] == ["Bed 2", "Bed 10"] and len(set(titles)) == 5
    assert {"EEG · b", "EEG · right"} < set(titles)


def test_only_the_same_bed_takes_over_from_one_that_crashed(monkeypatch):
    monkeypatch.setattr(watch, "POLL_S", PATIENCE_S)  # Windows keeps a file that is being read
    bed("EEG", device=("a", "left"), age_s=100)
    bed("EEG", device=("a", "right"), began_s=50)
    assert len(beds()) == 2
    resumed = bed("EEG", device=("a", "left"), began_s=50, age_s=10)
    with closing(Ward(network=False)) as ward:
        (left,) = [each for each in ward.beds() if each.over]
        assert left.report.id == resumed.id
        ward.remove(left)
        assert [each.report.device for each in ward.beds()] == [("a", "right")]
    assert len(list(resumed.folder.iterdir())) == 1


def test_a_bed_that_dies_as_it_starts_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(watch, "SILENT_S", 0)
    monkeypatch.setenv("PYTHONHOME", "missing")  # so that Python cannot start
    start_bed(BedPlan("Bed 1"))
    wait_for(lambda: [each.report.state for each in beds()] == ["silent"])


def test_old_nights_are_forgotten():
    bed(state="ended", age_s=watch.ENDED_S + 1)
    path = bed("Bed 2", age_s=files.KEPT_S + 1).path()
    os.utime(path, (0, 0))
    assert not beds() and not path.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_other_users_cannot_read_a_bed():
    file = bed(participant="P07")
    assert not (file.path().stat().st_mode | file.folder.stat().st_mode) & 0o077


def test_a_report_that_is_half_written_is_never_taken():
    file, chance = bed(), random.Random(0)
    old, first = file.path().read_bytes(), file.read()
    bed(file=file, stage="N3", hypnogram="3")
    new, second = file.path().read_bytes(), file.read()
    assert second.stage == "N3"
    for cut in (chance.randrange(len(new)) for _ in range(100)):
        file.path().write_bytes(new[:cut] + old[cut:])
        assert file.read() in (None, first, second)


def test_what_is_published_names_no_participant_or_file():
    alarms = (BedAlarm(1, "Recording fault", "cannot write /data/night-P07.xdf", "01:00"),)
    report = bed(participant="P07", path="/data/night-P07.xdf", alarms=alarms).read()
    assert b"P07" not in encode(report.public())
    assert report.public().alarms[0].title == "Recording fault"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "format 2"),
        ({"stage": "N4"}, "stage"),
        ({"probabilities": (1.0,)}, "probabilities"),
        ({"time_s": -1.0}, "time_s"),
        ({"hypnogram": "W2\n"}, "hypnogram"),
        ({"id": "../../elsewhere"}, "id"),
        ({"name": "x" * 2**18}, "256 kB"),
    ],
)
def test_a_report_that_cannot_be_read_is_refused_aloud(change, cause):
    file = bed()
    file.write(report := replace(file.read(), **change))
    with pytest.raises(InputError, match=cause):
        decode(encode(report))
    with closing(Ward(network=False)) as ward:
        assert not ward.beds() and cause in ward.problems[0]
