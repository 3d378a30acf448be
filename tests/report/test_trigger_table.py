import csv
from datetime import datetime

from monitor.report.trigger_table import write_trigger_table
from monitor.triggers.event import TriggerEvent


def written(folder, event, start_time=None):
    write_trigger_table(folder / "triggers.csv", [event], start_time)
    with (folder / "triggers.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    return row


def test_a_row_has_the_whole_event(tmp_path):
    event = TriggerEvent(3600.25, "stop", "tief, früh", "N3", "gap", 720050, 5000.5, sham=True)
    assert list(written(tmp_path, event, datetime(2020, 1, 1, 23, 30)).values()) == [
        *("3600.250", "2020-01-02T00:30:00.250", "5000.500000", "720050"),
        *("stop", "tief, früh", "N3", "gap", "true", "false"),
        *("", "", "", "", "", "2"),
    ]


def test_a_cue_has_its_sound_volume_and_aim(tmp_path):
    about = {"sound": "=a.wav", "volume_db": -27.5, "played": True, "phase_deg": 0, "channel": "Fz"}
    row = written(tmp_path, TriggerEvent(1, "cue", "deep", "N3", "", 100, **about))
    assert [row[name] for name in about] == ["'=a.wav", "-27.50", "true", "0", "Fz"]


def test_a_name_is_no_formula_and_what_is_unknown_is_empty(tmp_path):
    row = written(tmp_path, TriggerEvent(0, "start", "=1+1", None, "", 0))
    assert (row["rule"], row["stage"], row["clock_time"], row["lsl_time"]) == ("'=1+1", "?", "", "")
