"""Each program's layout, written for a random night, gives that night back."""

import datetime as dt
import itertools
import json

import edfio
import numpy as np
import pytest

from monitor.errors import InputError
from monitor.files.readers import find_recordings, open_recording
from monitor.files.scoring.hypnograms import read_scoring
from monitor.signals.overrides import Overrides
from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON
from monitor.sleep.scoring import Span
from monitor.sleep.vocabulary import is_arousal, lights, parse_legend, stage_code
from tests.files.helpers import on_grid

START = dt.datetime(2024, 3, 12, 23, 20)
_RNG = np.random.default_rng(5)
CODES = np.repeat([0, 1, 2, 3, 2, 4, 0, 2, 4, 0], _RNG.multinomial(190, [0.1] * 10) + 1).tolist()
LENGTH_S = 30 * len(CODES)
NAMES, RK = ["W", "N1", "N2", "N3", "REM"], "01235"
LATE = 20


def at(time_s, start=START):
    return start + dt.timedelta(seconds=time_s)


def epochs(words=NAMES, first=0):
    return [(30 * i, words[code]) for i, code in enumerate(CODES)][first:]


def bouts(words=NAMES):
    runs = [list(run) for _, run in itertools.groupby(epochs(words), lambda row: row[1])]
    return [(run[0][0], 30 * len(run), run[0][1]) for run in runs]


def write_edf(path, start=START, notes=(), label="C3", seconds=LENGTH_S, rate=1):
    signals = [edfio.EdfSignal(np.arange(seconds * rate) % 7.0, rate, label=label)] if label else []
    day = edfio.Recording(startdate=start.date())
    notes = [edfio.EdfAnnotation(*note) for note in notes] or None
    edfio.Edf(signals, starttime=start.time(), recording=day, annotations=notes).write(path)


def scoring(folder, files, encoding="utf-8", start=START, **options):
    write_edf(folder / "n.edf", start)
    for name, lines in files.items():
        (folder / name).write_bytes("\r\n".join([*lines, ""]).encode(encoding))
    assert find_recordings([folder]) == [folder / "n.edf"]
    return read_scoring(folder / "n.edf", open_recording(folder / "n.edf"), Overrides(**options))


def remlogic(header, row, first=0):
    words = ["SLEEP-S0", "SLEEP-S1", "SLEEP-S2", "SLEEP-S4", "SLEEP-REM"]
    rows = [(t, 30, word) for t, word in epochs(words, first)] + [(1234, 7, "AROUSAL")]
    title = ["RemLogic Event Export", "Patient:\tN 1", "Recording Date:\t12/03/2024", ""]
    lines = [row.format(at=at(t), n=n, word=word) for t, n, word in sorted(rows)]
    return [*title, "Events Included:", *words, "", header, *lines]


def domino(name, kind, rows):
    return [f"Signal ID: {name}", "Start Time: 12.03.2024 23:20:00", "Unit: ", *kind, "", *rows]


def noxturnal(header, wake, row="{0:%d/%m/%Y %H:%M:%S},{1:%d/%m/%Y %H:%M:%S},{2},{3},"):
    rows = [(t, 30, s) for t, s in epochs([wake, *NAMES[1:]])] + [(1234, 7, "Arousal")]
    return [*header, *(row.format(at(t), at(t + n), word, n) for t, n, word in rows)]


NSRR = ["Wake|0", "Stage 1 sleep|1", "Stage 2 sleep|2", "Stage 3 sleep|3", "REM sleep|5"]
EVENT = "<ScoredEvent><{0}>{1}</{0}><Start>{2}</Start><Duration>{3}</Duration></ScoredEvent>"
WITH_AROUSAL = {
    "profusion": {
        "n.edf.XML": [
            "<CMPStudyConfig><EpochLength>30</EpochLength><ScoredEvents>",
            EVENT.format("Name", "Arousal (ASDA)", 1234, 7) + "</ScoredEvents><SleepStages>",
            *(f"<SleepStage>{s}</SleepStage>" for _, s in epochs("01245")),
            "</SleepStages></CMPStudyConfig>",
        ]
    },
    "nsrr": {
        "n-nsrr.xml": [
            '<?xml version="1.0" encoding="UTF-8"?><PSGAnnotation><ScoredEvents>',
            EVENT.format("EventConcept", "Recording Start Time", 0, LENGTH_S),
            EVENT.format("EventConcept", "Arousal|Arousal ()", 1234, 7),
            *(EVENT.format("EventConcept", s, t, n) for t, n, s in bouts(NSRR)),
            "</ScoredEvents></PSGAnnotation>",
        ]
    },
    "remlogic": {
        "n.txt": remlogic(
            "Sleep Stage\tPosition\tTime [hh:mm:ss]\tEvent\tDuration[s]\tLocation",
            "W\tUnknown Position\t{at:%H:%M:%S}\t{word}\t{n}\tROC-LOC",
        )
    },
    "remlogic in French": {
        "n-Events.txt": remlogic(
            "Heure [hh:mm:ss]\tEvénement\tDurée[s]", "{at:%Y-%m-%dT%H:%M:%S.%f}\t{word}\t{n}"
        )
    },
    "remlogic's XML": {
        "n.xml": [
            '<?xml version="1.0"?><EventExport><Events>',
            *(
                f"<Event><Type>{word}</Type><StartTime>{at(t):%Y-%m-%dT%X.%f}</StartTime>"
                f"<StopTime>{at(t + n):%Y-%m-%dT%X.%f}</StopTime></Event>"
                for t, n, word in [
                    (1234, 7, "AROUSAL"),
                    *((t, 30, f"SLEEP-{s}") for t, s in epochs(["S0", "S1", "S2", "S3", "REM"])),
                ]
            ),
            "</Events></EventExport>",
        ]
    },
    "onset and offset": {
        "n.csv": [
            "onset,offset,event",
            *(f"{t},{t + n},{word}" for t, n, word in [*bouts(), (1234, 7, "Arousal")]),
        ]
    },
    "domino": {
        "Sleep profile.txt": domino(
            "SchlafProfil\\profil",
            ["Signal Type: Discret", "Events list: N4,N3,N2,N1,REM,Wach", "Rate: 30 s"],
            [f"{at(t):%d.%m.%Y %H:%M:%S},000; {s}" for t, s in epochs(["Wach", *NAMES[1:]])],
        ),
        "Classification Arousals.txt": domino(
            "KorrelationMA\\MAK", ["Signal Type: Impuls"], ["23:40:34,000-23:40:41,000; 7;Arousal"]
        ),
    },
    "noxturnal": {
        "n.csv": noxturnal(["Start Time,End Time,Event,Duration,", "[],[],[],[s],"], "Wake")
    },
    "noxturnal in Spanish": {
        "n_eventos.csv": noxturnal(
            ["Hora de inicio;Hora de finalización;Evento"],
            "Vigilia",
            "{0:%I:%M:%S %p};{1:%I:%M:%S %p};{2}",
        )
    },
    "polyman": {
        "n_sleepscoring.txt": [
            f"{at(t):%d.%m.%y, %H.%M.%S}, {t}, {n}, {s}, "
            for t, n, s in [*bouts([f"Sleep stage {s}" for s in "W123R"]), (1234, 7, "EEG arousal")]
        ]
    },
    "luna": {
        "n.annot": [
            "# arousal | from the EEG",
            "class\tinstance\tchannel\tstart\tstop\tmeta",
            "arousal\t.\tC3\t1234.000\t+7\t.",
            *(f"{s}\t.\t.\te:{t // 30 + 1}\te:{(t + n) // 30}\t." for t, n, s in bouts()),
        ]
    },
    "luna by the clock": {
        "n.annot": ["arousal 23.40.34 23.40.41", *(f"{s} {at(t):%X} ..." for t, _, s in bouts())]
    },
    "sleeptrip": {
        "n.tsv": [f"{s}\t0" for _, s in epochs("01245")],
        "n.tsv.arousals.tsv": [
            "event\tstart\tstop\tduration\tchannel",
            "arousal\t1234\t1241\t7\tC3",
        ],
    },
    "bids": {
        "n_events.tsv": [
            "onset\tduration\ttrial_type\tvalue\tsample",
            *(f"{t}.0\t{n}.0\tSleep stage {s}\t9\t{t}" for t, n, s in bouts()),
            "1234.0\t7.0\tarousal\t1\t1234",
            "1300.0\tn/a\ttone\t2\t1300",
        ]
    },
    "mne": {
        "n_annotations.txt": [
            "# MNE-Annotations",
            "# onset, duration, description",
            *(f"{t}.0,{n}.0,{s}" for t, n, s in [*bouts(), (1234, 7, "arousal"), (900, 1, "REM")]),
        ]
    },
}
STAGES_ONLY = {
    "luna's epochs": {"n.eannot": [s for _, s in epochs(["wake", "NREM1", "NREM2", "NREM4", "R"])]},
    "visbrain": {"n_hypno.txt": [f"{s}\t{t + n - 0.01}" for t, n, s in bouts()]},
    "visbrain's header": {
        "n.txt": [f"*Duration_sec\t{LENGTH_S}", *(f"{s}\t{t + n}" for t, n, s in bouts())]
    },
    "visbrain's samples": {
        "n_hypno.txt": [s for _, s in epochs("53214") for _ in range(6)],
        "n_hypno_description.txt": ["time 5", "W 5", "N1 3", "N2 2", "N3 1", "REM 4"],
    },
    "elan": {
        "n.hyp": ["time_base 10", "sampling_period 0.01", "epoch_nb 600", "epoch_list"]
        + [s for _, s in epochs(RK) for _ in range(3)]
    },
    "yasa": {"n_hypno.json": [json.dumps({"values": [s for _, s in epochs()], "freq": "30s"})]},
    "yasa's events": {
        "n_hypno.csv": ["epoch,onset,duration,value,description"]
        + [f"{t // 30},{t}.0,30.0,1,{s}" for t, s in epochs(["WAKE", *NAMES[1:]])]
    },
    "bids levels": {
        "n_events.tsv": ["onset\tduration\tstage_hum\tstage_ai"]
        + [f"{t}\t30\t{s}\t2" for t, s in epochs("01234")],
        "n_events.json": [json.dumps({"stage_hum": {"Levels": dict(enumerate(NAMES))}})],
    },
    "changes only": {"hypnogram_n.csv": ["onset,stage", *(f"{t},{s}" for t, _, s in bouts())]},
    "lengths only": {"n_stages.csv": ["stage;duration", *(f"{s};{n}" for _, n, s in bouts())]},
    "dutch": {
        "n_slaapstadia.csv": ["Tijd;Slaapstadium"]
        + [f"{at(t):%X};{s}" for t, s in epochs(["Wakker", "N1", "N2", "N3", "REM-slaap"])]
    },
    "remarks": {"n.csv": ["stage,Remarks", *(f"{s},checked" for _, s in epochs())]},
    "a spreadsheet's numbers": {
        "n.csv": ["nr;onset;stage"] + [f"#REF!;{t:_},0;{s}".replace("_", ".") for t, s in epochs()]
    },
    "spaces": {"n.txt": [f"{at(t):%Y-%m-%d %X} Sleep stage {s}" for t, s in epochs()]},
}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("layout", [*WITH_AROUSAL, *STAGES_ONLY])
def test_each_layout_is_found_and_read(tmp_path, layout, encoding):
    found = scoring(tmp_path, (WITH_AROUSAL | STAGES_ONLY)[layout], encoding)
    assert (found.hypnogram.stages.tolist(), found.notices) == (CODES, ())
    arousals = [(m.time_s, m.duration_s) for m in found.markers if is_arousal(m.text)]
    assert arousals == [(1234, 7)] * (layout in WITH_AROUSAL)


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        (
            remlogic("Time [hh:mm:ss]\tEvent\tDuration[s]", "{at:%H.%M.%S}\t{word}\t{n}", LATE),
            START,
        ),
        (
            ["Nr;Wann;Stadium", *(f"{t // 30 - 19};{at(t):%X};{s}" for t, s in epochs(first=LATE))],
            START,
        ),
        (["NS"] * LATE + [s for _, s in epochs(first=LATE)], START),
        *(
            (["time,stage", *(f"{at(t, zero):%X},{s}" for t, s in epochs(first=LATE))], start)
            for start in (START, START.replace(minute=50))
            for zero in (start, dt.datetime.min)
        ),
    ],
)
def test_a_scoring_that_starts_late_stays_in_its_place(tmp_path, lines, start):
    stages = scoring(tmp_path, {"n-Hypnogram.txt": lines}, start=start).hypnogram.stages
    assert stages.tolist() == [-1] * LATE + CODES[LATE:]


@pytest.mark.parametrize("rows", [[(t, 30, s) for t, s in epochs()], bouts()])
@pytest.mark.parametrize(
    ("change", "hours"), [(dt.datetime(2024, 3, 31, 2), 1), (dt.datetime(2024, 10, 27, 3), -1)]
)
def test_summer_time_moves_no_epoch(tmp_path, rows, change, hours):
    start = at(-3000, change)
    lines = [f"{at(t + 3600 * hours * (t >= 3000), start):%X},{n},{s}" for t, n, s in rows]
    found = scoring(tmp_path, {"n.csv": ["clock,duration,stage", *lines]}, start=start)
    assert found.hypnogram.stages.tolist() == CODES


def test_an_hour_that_nobody_scored_is_no_summer_time(tmp_path):
    start = dt.datetime(2024, 3, 12, 1, 40)
    lines = [f"{at(t, start):%X},{s}" for t, s in epochs() if not 1200 <= t < 4800]
    stages = scoring(tmp_path, {"n.csv": ["clock,stage", *lines]}, start=start).hypnogram.stages
    assert stages.tolist() == CODES[:40] + [-1] * 120 + CODES[160:]


SWEDISH = ["Vaken", *NAMES[1:]]


@pytest.mark.parametrize(
    ("lines", "remedy", "options"),
    [
        ([s for _, s in epochs("01234")], "--legend", {"legend": "0=W,1=N1,2=N2,3=N3,4=REM"}),
        ([s for _, s in epochs(SWEDISH)], "'Vaken'.*--legend", {"legend": "vaken=W"}),
        (
            ["onset,duration,event", *(f"{t},{n},{s}" for t, n, s in bouts(SWEDISH))],
            "'Vaken'.*--legend",
            {"legend": "Vaken=W"},
        ),
        (
            ["onset,event", *(f"{t},{s}" for t, _, s in bouts(SWEDISH))],
            "'Vaken'.*--legend",
            {"legend": "Vaken=W"},
        ),
        ([NAMES[CODES[(20 * k + 10) // 30]] for k in range(300)], "--epoch 20", {"epoch": 20}),
        ([s for _, s in epochs() for _ in range(30)][:-12], "--epoch 1", {"epoch": 1}),
    ],
)
def test_an_error_names_the_option_that_settles_it(tmp_path, lines, remedy, options):
    with pytest.raises(InputError, match=remedy):
        scoring(tmp_path, {"n.txt": lines})
    assert scoring(tmp_path, {"n.txt": lines}, **options).hypnogram.stages.tolist() == CODES


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([s for _, s in epochs()][:130], "65.0 min, and the recording 100.0 min"),
        (["when,stage", *(f"{t + 60},{s}" for t, s in epochs())], "column 'when' is unclear"),
        (["clock,stage", *(f"{at(t + 3600):%X},{s}" for t, s in epochs())], "from 60.0 to 160.0"),
        (["onset,stage", *(f"{t / 60},{s}" for t, _, s in bouts())], "times in seconds"),
        (["onset,stage", *(f"{t},{s}" for t, s in epochs()), "0,N3"], "two stages at 0 s"),
        ([s if t % 900 else "" for t, s in epochs()], "as many empty lines"),
        (["<CMPStudyConfig><SleepStages>"], "XML is damaged"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        scoring(tmp_path, {"n-Hypnogram.txt": lines})


@pytest.mark.parametrize(
    "files",
    [WITH_AROUSAL["profusion"], *({"n.txt": [s for _, s in epochs(w)]} for w in ("W124R", RK))],
)
def test_a_files_own_numbering_comes_before_the_legend(tmp_path, files):
    found = scoring(tmp_path, files, legend="0=W,1=N1,2=N2,3=N3,4=REM")
    assert found.hypnogram.stages.tolist() == CODES


def test_an_unknown_word_among_a_recordings_annotations_is_named(tmp_path):
    write_edf(tmp_path / "n.edf", notes=[(t, 30, s) for t, s in epochs(SWEDISH)])
    recording = open_recording(tmp_path / "n.edf")
    with pytest.raises(InputError, match=r"'Vaken'.*--legend"):
        read_scoring(None, recording)
    found = read_scoring(None, recording, Overrides(legend="Vaken=W"))
    assert found.hypnogram.stages.tolist() == CODES


def test_lights_and_artefacts_are_kept_and_unscore_nothing(tmp_path):
    more = [(63.4, 0, "Licht aus"), (93, 0, "Movement"), (120, 30, "Artefact")]
    more += [(200, 9, "SpO2 artifact")]
    rows = [(t, 30, s) for t, s in epochs()] + more
    lines = ["onset,duration,stage", *(f"{t},{n},{s}" for t, n, s in sorted(rows))]
    found = scoring(tmp_path, {"n.csv": lines})
    assert found.hypnogram.stages.tolist() == CODES
    assert [(m.time_s, m.duration_s, m.text) for m in found.markers] == more
    assert found.artefacts == (Span(120, 150),)


def test_a_file_that_is_not_used_gets_a_line(tmp_path):
    stages = [s for _, s in epochs()]
    files = {"n_stages.csv": stages, "n_stages.txt": stages[::-1], "n_scoring.xlsx": ["x"]}
    files |= {"n_hypnogram_v2.txt": stages, "n_AB.txt": [s for _, s in epochs("01234")]}
    found = scoring(tmp_path, files | {"notes.txt": ["slept well"]})
    assert found.source == "n_stages.csv"
    unused = {notice.partition(" is not used: ")[0] for notice in found.notices}
    assert unused == {"n_stages.txt", "n_scoring.xlsx", "n_hypnogram_v2.txt", "n_AB.txt"}


def test_a_named_file_or_folder_is_used_and_another_nights_is_not(tmp_path):
    (tmp_path / "scored").mkdir()
    for name in ("n_2-Hypnogram.txt", "n2.txt", "hypnogram.txt", "scored/n.txt"):
        (tmp_path / name).write_text("\n".join(s for _, s in epochs()))
    for name in ("n.edf", "n_2.edf"):
        write_edf(tmp_path / name)
    path, recording = tmp_path / "n.edf", open_recording(tmp_path / "n.edf")
    alone = read_scoring(path, recording)
    assert (alone.hypnogram, alone.notices) == (None, ())
    for named, source in (("n2.txt", "n2.txt"), ("scored", "n.txt")):
        options = Overrides(hypnogram=str(tmp_path / named))
        assert read_scoring(path, recording, options).source == source


def test_a_recording_is_never_passed_over_for_its_name(tmp_path):
    write_edf(tmp_path / "s02_staging.edf")
    write_edf(tmp_path / "s03.edf", label=None, notes=[(0, 30, "Sleep stage W")])
    np.savetxt(tmp_path / "notes.csv", _RNG.normal(size=(500, 2)), "%.2f", ",", header="C3,C4")
    assert [path.name for path in find_recordings([tmp_path])] == ["notes.csv", "s02_staging.edf"]


def test_a_folder_with_a_file_for_each_channel_is_one_night(tmp_path):
    for folder in ("band", "cohort"):
        (tmp_path / folder).mkdir()
    for name, label, rate in (("a", "EEG L", 4), ("b", "EEG R", 4), ("c", "BATT", 1)):
        write_edf(tmp_path / "band" / f"{label}.edf", label=label, rate=rate)
        write_edf(tmp_path / "cohort" / f"{name}1.edf", label=label)
    (tmp_path / "band" / "hypnogram.txt").write_text("\n".join(s for _, s in epochs()))
    found = find_recordings([tmp_path])
    assert [path.name for path in found] == ["band", "a1.edf", "b1.edf", "c1.edf"]
    night = open_recording(found[0])
    kinds = [[(each.label, each.kind) for each in stream.channels] for stream in night.streams]
    assert kinds == [[("EEG L", "eeg"), ("EEG R", "eeg")], [("BATT", "other")]]
    np.testing.assert_allclose(on_grid(night)[:, 1], np.arange(4 * LENGTH_S) % 7, atol=1e-3)
    assert read_scoring(found[0], night).hypnogram.stages.tolist() == CODES


def test_the_words_of_five_languages():
    words = "Wach|Éveil|Wakker|Despierto|Stadium 1|Stade 2|Fase 3|Sommeil paradoxal|Sueño REM"
    assert [stage_code(word) for word in words.split("|")] == [0, 0, 0, 0, 1, 2, 3, 4, 4]
    off = "LIGHTS_OUT|Licht aus|Lumière éteinte|Extinction des lumières|Lichten uit|Apagar la luz"
    on = "Lights on@@C3|Licht an|Lumières allumées|Licht aan|Luces encendidas"
    assert {lights(word) for word in off.split("|")} == {LIGHTS_OFF}
    assert {lights(word) for word in on.split("|")} == {LIGHTS_ON}


@pytest.mark.parametrize("legend", ["0", "0=W,1", "0=Deep", "0=W,0=N1"])
def test_a_wrong_legend_is_refused(legend):
    with pytest.raises(InputError, match="legend"):
        parse_legend(legend)
