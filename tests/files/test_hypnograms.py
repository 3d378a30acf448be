import datetime

import edfio
import numpy as np
import pytest

from monitor.errors import InputError
from monitor.files.scoring.hypnograms import read_hypnogram
from tests.files.helpers import find_hypnogram, write_edf

NAMES = ["W", "W", "N1", "N2", "N3", "REM", "?", "N2"]
CODES = [0, 0, 1, 2, 3, 4, -1, 2]
START = datetime.datetime(2024, 3, 4, 23, 59)
ANNOTATIONS = [
    edfio.EdfAnnotation(0, 60, "Sleep stage W"),
    edfio.EdfAnnotation(70, 5, "Arousal"),
    *(edfio.EdfAnnotation(60 + 30 * i, 30, f"Sleep stage {s}") for i, s in enumerate("124R?2")),
]


def rows(header, row):
    at = [START + datetime.timedelta(seconds=30 * i) for i in range(len(NAMES))]
    lines = [
        row.format(i=i, n=i + 1, t=30 * i, m=i / 2, s=s, at=at[i]) for i, s in enumerate(NAMES)
    ]
    return "\n".join([header, *lines])


def starting(when):
    return {"recording": edfio.Recording(startdate=when.date()), "starttime": when.time()}


def write_scoring(path, when=START):
    edfio.Edf([], annotations=ANNOTATIONS, **starting(when)).write(path)


@pytest.fixture
def night(tmp_path):
    write_edf(tmp_path / "a-PSG.edf", [("C3", 10)], 240, **starting(START))
    return tmp_path / "a-PSG.edf"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "\ufeff" + "\r\n\r\n".join(NAMES).lower(),
        "Wake\nawake\nStage 1\nS2\nSLEEP-S4\nR\nMovement time\nStage 2 sleep|2",
        "W\nW\n1\n2\n4\nR\n?\n2",
        "0\n0\n1\n2\n3\n5\n9\n2",
        "# 5=W 3=N1 2=N2 1=N3 4=REM 0=?\n5\n5\n3\n2\n1\n4\n0\n2",
        "onset,stage\n0,W\n60,N1\n90,N2\n120,N3\n150,REM\n180,?\n210,N2",
        "onset,stage\n210,N2\n0,W\n30,W\n60,N1\n90,N2\n120,N3\n150,REM",
        "start_epoch,end_epoch,stage\n1,2,W\n3,3,N1\n4,4,N2\n5,5,N3\n6,6,R\n8,8,N2",
        "epoch,length,stage\n1,2,W\n3,1,N1\n4,1,N2\n5,1,N3\n6,1,R\n7,1,?\n8,1,N2",
        "epoch,duration,stage\n"
        + "\n".join(f"{i + 1},10,{NAMES[i // 3]}" for i in range(3 * len(NAMES))),
        "time,stage\n" + "\n".join(f"{i},{NAMES[i // 30]}" for i in range(30 * len(NAMES))),
        rows("epoch,stage", "{t},{s}"),
        rows("stage,stage_int,confidence", "{s},2,0.9"),
        rows("Scored by AB\n\nStage", "{s}"),
        rows("", "{t},{s}"),
        rows("", "{n} {s}"),
        rows("Night 3;\n;\nEPOCH;STAGE", "{n};{s}") + "\nTotal;8",
        rows(",stage", "{i},{s}"),
        rows("stage\tOnset (min)", "{s}\t{m}"),
        rows("onset;duration;description", "{t},0;30,0;Sleep stage {s}") + "\n70;5;Arousal",
        rows("epoch,time,stage\n-,-,", "{n},{at:%d %b %Y %I:%M:%S %p},{s}"),
        rows("Start,Duration,Stage", "{at},0:30,{s}"),
        rows("onset_s,clock,stage,p_W,p_REM,smoothed_stage", "{t},{at},{s},0.5,,N2"),
    ],
)
def test_every_form_of_a_table_gives_the_same_stages(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_hypnogram(tmp_path / "a.csv").stages.tolist() == CODES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\n1\n2\n3\n4\n", "labs use differently"),
        ("stage\n0\n1\n2\n3\n4\n5\n", "labs use differently"),
        ("W\nN1\nLight\nN2\n", "'Light', in row 3"),
        ("onset,duration,stage\n0,30,W\n30,30,Deep\n60,30,N2\n", "'Deep', in row 2"),
        (rows("time,stage", "{m},{s}"), "cannot be seconds"),
        (rows("time,stage", "{at:%H:%M},{s}"), "hh:mm:ss"),
        (rows("time,stage", "{i},{s}"), "seconds or epochs"),
        (rows("onset_sample,stage", "{t}00,{s}"), "counts samples"),
        (rows("first,second", "{s},N2"), "several columns"),
        (rows("onset,stage", "{t},"), "stages is empty"),
        ("onset,duration,stage\n0,1e12,W\n", "days"),
        ("Dear all,\nhello\n", "no rows of sleep stages"),
    ],
)
def test_an_unclear_table_gets_a_message(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_hypnogram(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a-Hypnogram.edf", "A-hypnogram.CSV", "a_stages.txt"])
def test_a_hypnogram_is_found_beside_its_recording(night, name):
    assert find_hypnogram(night) is None
    path = night.with_name(name)
    write_scoring(path) if name.endswith("edf") else path.write_text("\n".join(NAMES))
    assert find_hypnogram(night).stages.tolist() == CODES


def test_sleep_edf_pairs_by_all_but_the_last_letter(night):
    night = night.rename(night.with_name("SC4001E0-PSG.edf"))
    write_scoring(night.with_name("SC4002EC-Hypnogram.edf"))
    assert find_hypnogram(night) is None
    write_scoring(night.with_name("SC4001EC-Hypnogram.edf"))
    assert find_hypnogram(night).stages.tolist() == CODES


@pytest.mark.parametrize(("delay_s", "expected"), [(90, [-1] * 3 + CODES[:5]), (-60, CODES[2:])])
@pytest.mark.parametrize("date", [{}, {"year": 1985, "month": 1, "day": 1}])
def test_start_times_align_the_two_across_midnight(night, delay_s, expected, date):
    when = (START + datetime.timedelta(seconds=delay_s)).replace(**date)
    write_scoring(night.with_name("a-Hypnogram.edf"), when)
    assert find_hypnogram(night).stages.tolist() == expected


def test_clock_times_in_a_table_align_too(night):
    night.with_name("a-Hypnogram.csv").write_text("time,stage\n00:00:30,N1\n00:01:00,N2")
    with pytest.raises(InputError, match="`clock` or `elapsed`"):
        find_hypnogram(night)
    night.with_name("a-Hypnogram.csv").write_text("clock,stage\n00:00:30,N1\n00:01:00,N2")
    assert find_hypnogram(night).stages.tolist() == [-1, -1, -1, 1, 2]


def test_another_nights_hypnogram_is_refused(night):
    write_scoring(night.with_name("a-Hypnogram.edf"), START + datetime.timedelta(days=1))
    with pytest.raises(InputError, match="scores none"):
        find_hypnogram(night)


def test_another_epoch_length_is_refused(night):
    night.with_name("a-Hypnogram.txt").write_text("N2\n" * 12)
    with pytest.raises(InputError, match="--epoch 20"):
        find_hypnogram(night)


def test_stages_inside_the_recording_count_but_event_codes_do_not(night):
    simulated = edfio.Recording(additional=["simulated"])
    write_edf(night, [("C3", 10)], 240, annotations=ANNOTATIONS, recording=simulated)
    found = find_hypnogram(night)
    assert (found.stages.tolist(), found.simulated) == (CODES, True)
    events = [edfio.EdfAnnotation(i, None, text) for i, text in enumerate(["1", "S  2", "R"])]
    write_edf(night, annotations=events)
    assert find_hypnogram(night) is None


@pytest.mark.parametrize("name", ["a-PSG.hypnogram.csv", "a-Hypnogram.csv"])
def test_our_own_result_is_never_taken_for_a_scorers(night, name):
    night.with_name(name).write_text(rows("onset_s,stage,p_W,p_N1", "{t},{s},0.5,0.5"))
    assert find_hypnogram(night) is None


@pytest.mark.parametrize("word", ["true", "false", "TRUE", "FALSE"])
def test_a_column_says_whether_stages_are_simulated(tmp_path, word):
    text = rows("onset_s,stage,p_W,simulated,format_version", "{t},{s},0.5," + word + ",1")
    (tmp_path / "a.csv").write_text(text)
    found = read_hypnogram(tmp_path / "a.csv")
    assert (found.stages.tolist(), found.simulated) == (CODES, word.lower() == "true")


def test_times_in_samples_are_not_cut_to_the_recording(night):
    lines = [f"{7680 * i},{NAMES[i % 8]}" for i in range(900)]
    night.with_name("a-Hypnogram.csv").write_text("\n".join(["onset,stage", *lines]))
    with pytest.raises(InputError, match="in seconds"):
        find_hypnogram(night)


def test_real_hypnograms_match_their_annotations(shared):
    paths = sorted(shared.glob("sleep/night*/*-PSG.edf"))
    assert len(paths) >= 3
    for path in paths:
        notes = edfio.read_edf(path.with_name(path.name.replace("PSG", "Hypnogram"))).annotations
        codes = ["W123R".find(note.text[-1].replace("4", "3")) for note in notes]
        expected = np.repeat(codes, [round(note.duration / 30) for note in notes])
        np.testing.assert_array_equal(find_hypnogram(path).stages, expected)
    stages = read_hypnogram(shared / "files" / "edf" / "SC4001EC-Hypnogram.edf").stages
    assert len(stages) == 86_400 / 30
