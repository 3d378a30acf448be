import datetime
import re
import tracemalloc
from concurrent.futures import Executor, Future
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.clock import wall_time
from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.files.text import reader, tables
from monitor.files.text.cells import decimal_mark, to_number
from monitor.files.text.rows import Rows
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Gap, Marker
from tests.files.helpers import channels_of, noise, on_grid

SAMPLES = (noise(600, 2) + np.array([0, 5000])).round(2)
PLAIN = "time,C3,C4\n" + "".join(f"{i / 100:.2f},{a},{b}\n" for i, (a, b) in enumerate(SAMPLES))
LATE = datetime.datetime(2024, 3, 4, 23, 59, 58)


def european(text):
    return text.replace(",", ";").replace(".", ",")


def restamped(spell, name="time"):
    lines = [f"{spell(i / 100)},{a},{b}\n" for i, (a, b) in enumerate(SAMPLES)]
    return f"{name},C3,C4\n" + "".join(lines)


def clock(pattern):
    return restamped(lambda seconds: f"{LATE + datetime.timedelta(seconds=seconds):{pattern}}")


FORMS = {
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "decimal commas": european(PLAIN),
    "decimal commas and tabs": european(PLAIN).replace(";", "\t"),
    "both decimal marks": re.sub(r"(?m)^(\d+),", r"\1.", european(PLAIN)),
    "thousands": re.sub(r";(\d)(\d{3},)", r";\1.\2", european(PLAIN)),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "titles": "Night 3,,\nExported,2024-03-04 10:00\nAge,31\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n\n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "capitals": PLAIN.upper(),
    "numpy header": "# " + PLAIN,
    "no header": PLAIN.partition("\n")[2],
    "no header, but titles": "Night,3\nNotes\n" + PLAIN.partition("\n")[2],
    "no header, but words": "Sleep study\n" + PLAIN.partition("\n")[2].replace(",", " "),
    "row of units": PLAIN.replace("\n", "\n-,uV,-\n", 1),
    "few units": PLAIN.replace("\n", "\n,uV,\n", 1),
    "footer": PLAIN + "Total,1,2\n",
    "repeated header": PLAIN.replace("\n3.00,", "\ntime,C3,C4\n3.00,"),
    "cut off": PLAIN + "6.00,1",
    "pandas index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(PLAIN.splitlines())),
    "milliseconds": restamped(lambda seconds: round(seconds * 1000), "Time (ms)"),
    "unix microseconds": restamped(lambda seconds: round((1.7e9 + seconds) * 1e6)),
    "iso": clock("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "day first": clock("%d.%m.%Y %H:%M:%S.%f"),
    "month name": clock("%d %b %Y %H:%M:%S.%f"),
    "american": clock("%m/%d/%Y %I:%M:%S.%f %p"),
    "times named in german": PLAIN.replace("time", "Zeit [s]"),
    "r": '"time" "C3" "C4"\n' + "".join(
        f'"{i}" {line}\n' for i, line in enumerate(PLAIN.replace(",", " ").splitlines()[1:], 1)
    ),
    "physionet": "'Elapsed time','C3','C4'\n'seconds','uV','uV'\n" + PLAIN.partition("\n")[2],
    "padded": PLAIN.replace(",", " , ").replace("\n", " \n"),
    "quoted decimal commas": re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN).replace(".", ","),
    "stray quote": PLAIN.replace("\n5.00,", '\n"5.00,'),
    "comments": PLAIN.replace("\n5.00,", "\n#4.995,1,2\n5.00,"),
    "date column": clock("%Y%m%d,%H:%M:%S.%f").replace("time", "date,time"),
    "clock and spaces": clock("%Y-%m-%d,%H:%M:%S.%f").replace("time", "day,time").replace(",", " "),
    "minutes and seconds": clock("%M:%S.%f"),
}  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **overrides):
        (tmp_path / "night.csv").write_bytes(text.encode(encoding))
        return open_recording(tmp_path / "night.csv", Overrides(**overrides))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_samples(read, form):
    recording = read(FORMS[form])
    assert (recording.streams[0].rate, recording.duration_s, recording.gaps) == (100, 6, ())
    labels = ["Ch1", "Ch2"] if form.startswith("no header") else ["C3", "C4"]
    assert [channel.label for channel in channels_of(recording)] == labels
    np.testing.assert_array_equal(on_grid(recording), SAMPLES)


@pytest.mark.parametrize("form", ["iso", "day first", "decimal commas", "empty rows"])
def test_the_size_of_the_blocks_changes_nothing(read, monkeypatch, form):
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 300)
    np.testing.assert_array_equal(on_grid(read(FORMS[form])), SAMPLES)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{value}\n" for value in SAMPLES[:, 0]),
        "Cz\n" + european("".join(f"{value}\n" for value in SAMPLES[:, 0])) + "End of data\n",
        "sample,Cz\n" + "".join(f"{i},{value}\n" for i, value in enumerate(SAMPLES[:, 0])),
        "timestamps,Cz\n" + "".join(f"1.53E+09,{value}\n" for value in SAMPLES[:, 0]),
    ],
    ids=["bare", "decimal commas", "row numbers", "stamps ruined by a spreadsheet"],
)
def test_a_table_without_usable_times_needs_a_rate(read, text):
    with pytest.raises(InputError, match="--rate"):
        read(text)
    recording = read(text, rate=200)
    assert recording.duration_s == 3
    np.testing.assert_array_equal(on_grid(recording), SAMPLES[:, :1])


def test_seconds_and_milliseconds_are_not_guessed(read):
    text = restamped(lambda seconds: round(seconds * 1000))
    with pytest.raises(InputError, match="seconds or milliseconds"):
        read(text)
    assert read(text, rate=100).duration_s == 6


def test_thousands_and_decimals_are_not_guessed():
    with pytest.raises(InputError, match="'1,234' may have"):
        decimal_mark(["12", "1,234"], "\t")
    assert to_number("1,234", decimal_mark(["1,234", "0,5"], "\t")) == 1.234
    assert to_number("1,234", decimal_mark(["1,234", "0.5"], "\t")) == 1234


def test_missing_rows_are_a_gap_and_missing_cells_are_nan(read):
    lines, expected = PLAIN.splitlines(), SAMPLES.copy()
    for row, cell in enumerate(["", "NaN", "#N/A", "inf", "loose"], 10):
        lines[row + 1], expected[row, 0] = f"{row / 100},{cell},{SAMPLES[row, 1]}", np.nan
    expected[400:450] = np.nan
    recording = read("\n".join(lines[:401] + lines[451:]))
    assert recording.gaps == (Gap(4, 0.5),)
    assert "'loose'" in recording.notices[0]
    np.testing.assert_array_equal(on_grid(recording), expected)


@pytest.mark.parametrize(("rows", "rate"), [(3000, 100), (60_000, 100.3)])
def test_a_drifting_clock_changes_the_rate_in_the_end_and_never_the_samples(read, rows, rate):
    samples = noise(rows, 1).round(2)
    bursts = 1.7e9 + (np.arange(rows) // 5 * 5) / 100.3
    lines = [f"{time:.3f},{value}" for time, value in zip(bursts, samples[:, 0], strict=True)]
    recording = read("\n".join(["# Sample rate: 100 Hz", "time,C3", *lines]))
    assert recording.streams[0].rate == pytest.approx(rate, abs=0.02)
    np.testing.assert_array_equal(on_grid(recording), samples)


def test_names_give_units_and_words_become_markers(read):
    lines = PLAIN.splitlines()
    lines[0] = "time,C3 (mV),EOG(L),Event"
    lines[251] += ',"lights\xa0off, at last"'
    recording = read("\n".join(lines))
    assert [(each.label, each.unit) for each in channels_of(recording)] == [
        ("C3", "mV"),
        ("EOG(L)", "µV"),
    ]
    assert recording.markers == (Marker(2.5, "lights off, at last"),)


@pytest.mark.parametrize(("width", "electrodes"), [(24, 8), (32, 16), (15, 4), (8, 4)])
def test_brainflow_boards_are_known_by_their_columns(tmp_path, width, electrodes):
    rows = noise(1000, width).round(6)
    rows[:, 0], rows[:, -2], rows[:, -1] = np.arange(1000) % 256, 1.7e9 + np.arange(1000) / 250, 0
    np.savetxt(tmp_path / "a.csv", rows, "%.6f", "\t")
    recording = open_recording(tmp_path / "a.csv")
    assert [each.kind for each in channels_of(recording)] == ["eeg"] * electrodes + ["trigger"]
    assert (recording.duration_s, recording.start_time.timestamp()) == (4, 1.7e9)
    np.testing.assert_array_equal(on_grid(recording)[:, :-1], rows[:, 1 : 1 + electrodes])


@pytest.mark.parametrize("clock_column", ["", ", 12:00:00.000"])
def test_old_openbci_files_have_a_rate_and_no_names(read, clock_column):
    rows = [f"{i % 256}, {a}, {b}, {a}, {b}, 0.0, 0.0, 1.0" for i, (a, b) in enumerate(SAMPLES)]
    head = "%OpenBCI Raw EEG Data\n%Sample Rate = 200.0 Hz\n%First Column = SampleIndex\n"
    recording = read(head + "".join(f"{row}{clock_column}\n" for row in rows))
    assert recording.duration_s == 3
    np.testing.assert_array_equal(on_grid(recording), np.tile(SAMPLES, 2))


def test_mind_monitor_gives_raw_eeg_and_its_events(read):
    def export(rate):
        stamps = [LATE + datetime.timedelta(seconds=i / rate) for i in range(600)]
        rows = [
            f"{stamp.isoformat(' ', 'milliseconds')},0.3,{a},{b},90"
            for stamp, (a, b) in zip(stamps, SAMPLES, strict=True)
        ]
        rows.insert(256, f"{stamps[255]},,,,,/muse/elements/blink")
        return "\n".join(["TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,Battery,Elements", *rows])

    recording = read(export(256))
    assert [channel.label for channel in channels_of(recording)] == ["TP9", "AF7"]
    assert (recording.start_time, recording.markers) == (LATE, (Marker(1, "/muse/elements/blink"),))
    np.testing.assert_array_equal(on_grid(recording), SAMPLES)
    with pytest.raises(InputError, match="not raw EEG"):
        read(export(1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,C3\n", "no rows of numbers"),
        ("1," * 200_000, "a line of over"),
        (("1," * 2000 + "\n") * 3, "2000 columns"),
        ("time,C3\n0,1\n", "--rate"),
        ("W\nN1\nN2\n", "no rows of numbers"),
        (PLAIN.replace(".", ","), "both separators and decimal marks"),
        ("time,channel,value\n0,C3,1\n0,C4,2\n0.01,C3,3\n", "a channel in each row"),
        (PLAIN.encode("utf-16-le").decode(), "UTF-8"),
        (re.sub(r"-([\d.]+)", r"(\1)", PLAIN), r"such as '\(10.71\)' cannot be read"),
    ],
    ids=["header", "long", "wide", "one row", "hypnogram", "commas", "stacked", "no BOM", "ledger"],
)
def test_what_is_no_recording_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_random_damage_gives_a_recording_or_a_message(read):
    random, outcomes = np.random.default_rng(2), set()
    for _ in range(250):
        text = list(random.choice(list(FORMS.values()))[: random.integers(1, 900)])
        for place in random.integers(len(text), size=random.integers(8)):
            text[place] = random.choice([*'",;\t\n#-:. e9', "nan", "inf", "1e300"])
        try:
            outcomes.add(len(on_grid(read("".join(text)))) > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


class InTurn(Executor):
    """Does each job as it is given, so that the most is held at once, and always the same."""

    def submit(self, job, *arguments):
        future = Future()
        future.set_result(job(*arguments))
        return future


def test_memory_does_not_grow_with_length(read, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "ThreadPoolExecutor", lambda threads: InTurn())
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 1 << 15)
    read(PLAIN)  # the parser is compiled or loaded once
    peaks = []
    for rows in (20_000, 200_000):
        text = "time,C3\n" + "".join(f"{i / 250},{i % 7}\n" for i in range(rows))
        (tmp_path / "a.csv").write_text(text)
        tracemalloc.start()
        recording = open_recording(tmp_path / "a.csv")
        assert sum(len(batch.chunks[0].samples) for batch in recording.batches(5)) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 700_000  # half of what the further samples take


def test_numbered_channels_are_names(read):
    recording = read(PLAIN.replace("time,C3,C4", "Time,1,2"))
    assert [channel.label for channel in channels_of(recording)] == ["1", "2"]
    np.testing.assert_array_equal(on_grid(recording), SAMPLES)


def test_a_row_for_each_channel_is_refused(read):
    with pytest.raises(InputError, match="more columns than rows"):
        read("\n".join(",".join(map(str, column)) for column in SAMPLES.T), rate=100)


def test_codes_in_a_column_that_starts_empty_are_markers(read):
    lines = PLAIN.replace("C4", "C4,Marker").splitlines()
    lines[501] += ",7"
    assert read("\n".join(lines)).markers == (Marker(5, "7"),)


def test_a_row_with_no_time_is_a_gap_and_is_told(read):
    recording = read(PLAIN.replace("\n3.00,", "\n#N/A,"))
    assert recording.gaps == (Gap(3, 0.01),)
    assert recording.notices == ("Rows left out, as they have samples but no time: 1.",)


def test_a_clock_that_starts_again_is_told(read):
    recording = read(PLAIN + PLAIN)
    assert recording.duration_s == 12
    assert "span 6 s" in recording.notices[0]


def test_brainflow_in_long_bursts_and_saved_by_pandas(read):
    rows, count = noise(5000, 24).round(3), np.arange(5000)
    rows[:, 0], rows[:, -2], rows[:, -1] = count % 256, 1.7e9 + count // 120 * 120 / 250, 0
    lines = [",".join(map(str, [i, *row])) for i, row in enumerate(rows.tolist())]
    recording = read("\n".join([",".join(["", *map(str, range(24))]), *lines]))
    assert (recording.duration_s, recording.gaps) == (20, ())
    np.testing.assert_array_equal(on_grid(recording)[:, :-1], rows[:, 1:9])


def test_two_readings_at_once_do_not_disturb_each_other(read, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 300)
    recording = read(PLAIN)
    for one, other in zip(recording.batches(1), recording.batches(1), strict=True):
        (chunk,) = one.chunks
        np.testing.assert_array_equal(chunk.samples, SAMPLES[chunk.start :][: len(chunk.samples)])
        np.testing.assert_array_equal(chunk.samples, other.chunks[0].samples)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_that_spreadsheets_save(read, encoding):
    lines = PLAIN.replace("C4", "C4 (µV),Note").splitlines()
    lines[101] += ",Réveil"
    recording = read("\r\n".join(lines), encoding)
    assert [(each.label, each.unit_guessed) for each in channels_of(recording)][1] == ("C4", False)
    assert recording.markers == (Marker(1, "Réveil"),)
    np.testing.assert_array_equal(on_grid(recording), SAMPLES)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_in_the_file(read, monkeypatch, encoding):
    monkeypatch.setattr(tables, "_SAMPLE_CHARACTERS", 1000)
    text = PLAIN.replace("C4", "C4,Note").replace("\n5.01,", ",Réveil à 5 µV\n5.01,")
    assert read(text, encoding).markers == (Marker(5, "Réveil à 5 µV"),)


def test_utf_16_that_ends_inside_a_character_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_SAMPLE_CHARACTERS", 1000)
    (tmp_path / "a.csv").write_bytes(PLAIN.encode("utf-16")[:-1])
    with pytest.raises(InputError, match="cut short"):
        open_recording(tmp_path / "a.csv")


def test_numbers_are_parsed_as_python_parses_them():
    random = np.random.default_rng(3)
    values = random.normal(size=2000) * 10.0 ** random.integers(-6, 9, 2000)
    for spelling, tolerance in [(".6f", 0), ("+.9E", 0), (".0f", 0), ("", 5e-16), (".30e", 5e-16)]:
        cells = [format(value, spelling) for value in values.tolist()]
        parsed = Rows.parse("\n".join([*cells, ""]), ",", ".", 1).values[:, 0]
        np.testing.assert_allclose(parsed, list(map(float, cells)), rtol=tolerance)
    rows = Rows.parse('.5,5.,-,1e,e5,1.2.3, 7 ,"a ""b"", c",1e999\n', ",", ".", 9)
    assert [rows.texts(column)[0] for column in range(9)] == [
        *("0.5", "5", "-", "1e", "e5", "1.2.3", "7", 'a "b", c', "1e999")
    ]


@pytest.mark.parametrize("day", [(3, 31), (10, 27)], ids=["spring", "autumn"])
@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S.%f", "%FT%T.%f%z", "%d.%m.%Y %H:%M:%S.%f"])
def test_local_times_run_on_through_a_change_of_the_clocks(read, monkeypatch, day, pattern):
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 4000)
    first = datetime.datetime(2024, *day, 0, 59, 57, tzinfo=datetime.UTC)

    def local(seconds):
        return (first + datetime.timedelta(seconds=seconds)).astimezone(ZoneInfo("Europe/Berlin"))

    recording = read(restamped(lambda seconds: f"{local(seconds):{pattern}}"))
    assert (recording.duration_s, recording.gaps) == (6, ())
    for seconds in (2, 4):
        assert wall_time(recording.start_time, seconds).time() == local(seconds).time()
    (notice,) = recording.notices
    assert notice.endswith(f"by 60 minutes, to {local(3):%H:%M:%S}.")


def test_a_missing_hour_on_another_night_is_a_gap(read):
    first = datetime.datetime(2024, 6, 2, 1, 59, 57)
    text = restamped(lambda s: first + datetime.timedelta(seconds=s + 3600 * (s >= 3)))
    assert read(text).gaps == (Gap(3, 3600),)


@pytest.mark.parametrize("first_marked", [12, 2000])
def test_muselsl_adds_its_marker_column_after_the_header(read, first_marked):
    samples = noise(3000, 5).round(3)
    rows = [
        ",".join(
            map(str, [f"{1.7e9 + i / 256:.3f}", *row] + [7 * (i == 2560)] * (i >= first_marked))
        )
        for i, row in enumerate(samples.tolist())
    ]
    recording = read("\n".join(["timestamps,TP9,AF7,AF8,TP10,Right AUX", *rows, ""]))
    labels = [channel.label for channel in channels_of(recording)]
    assert labels == ["TP9", "AF7", "AF8", "TP10", "Right AUX"]
    assert (recording.markers, recording.notices) == ((Marker(10, "7"),), ())
    np.testing.assert_array_equal(on_grid(recording), samples)


def test_quoted_decimal_commas_do_not_join_whole_numbers(read):
    recording = read("A,B,C\n" + '1,2,"3,5"\n' * 20, rate=100)
    np.testing.assert_array_equal(on_grid(recording), [[1, 2, 3.5]] * 20)


def test_cells_beyond_the_last_column_are_told(read):
    recording = read(PLAIN.replace("\n5.00,", ",9\n5.00,"))
    assert recording.notices == ("Cells left out, as they lie beyond the last column: 1.",)


def brainflow(rows):
    return "".join("\t".join(f"{value:.6f}" for value in row) + "\n" for row in rows)


@pytest.mark.parametrize("width", [9, 12, 25])
def test_no_brainflow_board_is_guessed(read, width):
    rows = noise(500, width)
    rows[:, 0], rows[:, -2], rows[:, -1] = np.arange(500) % 256, 1.7e9 + np.arange(500) / 250, 0
    recording = read(brainflow(rows))
    assert [each.kind for each in channels_of(recording)] == ["other"] * (width - 3) + ["trigger"]
    assert "--labels" in recording.notices[0]
    named = read(brainflow(rows), labels=("C3", "C4"))
    assert [each.label for each in channels_of(named) if each.kind == "eeg"] == ["C3", "C4"]


@pytest.mark.parametrize(("width", "counter"), [(24, 0), (19, 15)], ids=["Cyton", "Unicorn"])
def test_a_sample_counter_is_believed_over_the_times(read, width, counter):
    rows, count = noise(4000, width), np.delete(np.arange(4002), [3000, 3001])
    late_s = 0.4 * (count >= 2000)
    rows[:, counter], rows[:, -2], rows[:, -1] = count % 256, 1.7e9 + count / 250 + late_s, 0
    assert read(brainflow(rows)).gaps == (Gap(12, 0.008),)


OPENBCI_MEDIANS = [61927, 49799, -16883, -24912, -3174, -13985, -895, -4371]


@pytest.mark.parametrize(
    ("name", "rate", "span_s", "medians"),
    [
        ("openbci_v4.txt", 250, 89.84, OPENBCI_MEDIANS),
        ("openbci_v6.txt", 250, 89.84, OPENBCI_MEDIANS),
        ("muselsl_n170.csv", 256, 24.13, [31, 52, 34, 33]),
    ],
)
def test_real_headset_files(shared, name, rate, span_s, medians):
    recording = open_recording(shared / "files" / "text" / name)
    assert (recording.streams[0].rate, recording.gaps) == (rate, ())
    assert recording.duration_s == pytest.approx(span_s, abs=0.15)
    is_eeg = [channel.kind == "eeg" for channel in channels_of(recording)]
    np.testing.assert_allclose(np.median(on_grid(recording)[:, is_eeg], axis=0), medians, atol=1)


def test_a_real_slow_table_and_a_real_summary(shared):
    path = shared / "sleep" / "santa_fe_b.csv"
    expected = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    recording = open_recording(path)
    assert [channel.kind for channel in channels_of(recording)] == ["other", "resp", "other"]
    np.testing.assert_array_equal(on_grid(recording, step_s=3600), expected)
    with pytest.raises(InputError, match="not raw EEG"):
        open_recording(shared / "files" / "text" / "mind_monitor.csv")
