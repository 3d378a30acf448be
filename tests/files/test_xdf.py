import struct
from pathlib import Path

import numpy as np
import pytest
import pyxdf

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.files.xdf import blocks as xdf_blocks
from monitor.files.xdf import format as xdf
from monitor.files.xdf.reader import XdfRecording
from monitor.timeline.description import FORMATS
from tests.senders import description_xml, on_grid

START = xdf.MAGIC + xdf.chunk(xdf.FILE_HEADER, b"<info><version>1.0</version></info>")


def header(id, *arguments, **facts):
    return xdf.stream_chunk(xdf.STREAM_HEADER, id, description_xml(*arguments, **facts).encode())


def second(id, stamp, values):
    """A chunk as LabRecorder writes it, with all stamps but the first left out."""
    rows = [b"\0" + row.tobytes() for row in values]
    rows[0] = struct.pack("<Bd", 8, stamp) + rows[0][1:]
    return xdf.stream_chunk(xdf.SAMPLES, id, struct.pack("<BI", 4, len(rows)) + b"".join(rows))


def seconds(id, start, count, format="float32"):
    values = (np.arange(count * 200).reshape(count, 100, 2) % 120).astype(FORMATS[format])
    return [second(id, start + index, values[index]) for index in range(count)]


def text(id, stamp, words):
    return xdf.samples_chunk(id, np.array([stamp]), np.array([[words]], object), "string")


@pytest.fixture
def saved(tmp_path):
    def save(*chunks):
        (tmp_path / "lab.xdf").write_bytes(START + b"".join(chunks))
        return tmp_path / "lab.xdf"

    return save


@pytest.mark.parametrize("format", [each for each in FORMATS if each != "string"])
def test_every_format_with_omitted_stamps_reads_as_in_pyxdf(saved, format):
    path = saved(header(1, format=format), *seconds(1, 50, 6, format), *seconds(1, 58, 3, format))
    [theirs], _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    recording = XdfRecording(path)
    indices, samples = on_grid(recording.batches(1))["Amp"]
    assert np.array_equal(samples, theirs["time_series"])
    assert indices / 100 == pytest.approx(theirs["time_stamps"] - 50)
    assert [(gap.start_s, gap.length_s) for gap in recording.gaps] == [(6, 2)]
    assert recording.duration_s == 11
    assert recording.live_hypnogram() is None and recording.settings is None


@pytest.mark.parametrize("block_bytes", [50, 1000, 1 << 20])
@pytest.mark.parametrize("step_s", [0.004, 0.7, 30])
def test_streams_come_in_step_however_the_file_orders_them(saved, monkeypatch, block_bytes, step_s):
    monkeypatch.setattr(xdf_blocks, "BLOCK_BYTES", block_bytes)
    events = header(3, "Events", 0, 1, type="Markers", format="string")
    late, early = seconds(1, 52, 4), seconds(2, 50, 4)
    marks = [text(3, 55.5, "b"), text(3, 51.25, "a"), text(3, 99, "after")]
    path = saved(header(4, "Empty"), header(1), header(2, "Early"), events, *late, *marks, *early)
    batches = list(XdfRecording(path).batches(step_s))
    assert [stream.name for stream in batches[0].streams] == ["Amp", "Early"]
    grid = on_grid(batches)
    assert np.array_equal(grid["Early"][0], np.arange(400))
    assert np.array_equal(grid["Amp"][0], np.arange(200, 600))
    assert [each.text for batch in batches for each in batch.markers] == ["a", "b", "after"]
    for batch in batches[:-1]:
        times = [chunk.end_s for chunk in batch.chunks] + [each.time_s for each in batch.markers]
        assert np.ptp(times) <= step_s + 0.01


@pytest.mark.parametrize("new_clock", [10, 90_000])
def test_a_clock_reset_is_a_gap_of_true_length(saved, new_clock):
    before, after = seconds(1, 5000, 10), seconds(1, new_clock, 10)
    old, new = (
        xdf.offset_chunk(1, 5004, -4000),
        xdf.offset_chunk(1, new_clock + 4, 1070 - new_clock),
    )
    path = saved(header(1), *before[:4], old, *before[4:], *after[:4], new, *after[4:])
    assert np.array_equal(on_grid(XdfRecording(path).batches(5))["Amp"][0], np.r_[:1000, 7000:8000])


def test_unix_stamps_line_up_with_markers_on_the_lsl_clock(saved):
    chunks = [header(1), header(2, "Events", 0, 1, type="Markers", format="string")]
    for index, chunk in enumerate(seconds(1, 1.7e9, 30)):
        chunks += [chunk, xdf.offset_chunk(1, 801 + index + index * 0.37 % 1, 0)]
    [marker] = XdfRecording(saved(*chunks, text(2, 812, "tone"))).markers
    assert marker.time_s == pytest.approx(12, abs=0.05)


def test_two_like_devices_at_once_are_two_streams(saved):
    both = [
        chunk for pair in zip(seconds(1, 0, 5), seconds(2, 0, 5), strict=True) for chunk in pair
    ]
    grid = on_grid(XdfRecording(saved(header(1), header(2), *both)).batches(1))
    assert [len(indices) for indices, _ in grid.values()] == [500, 500]


def test_a_cut_off_end_gives_the_whole_chunks_with_a_notice(saved):
    *whole, last = seconds(1, 0, 4)
    for length in [*range(1, 30), len(last) - 1]:
        recording = XdfRecording(saved(header(1), *whole, last[:length]))
        assert recording.duration_s == 3 and "cut short" in recording.notices[0]


def test_damage_inside_the_file_is_a_gap(saved):
    chunks = seconds(1, 0, 9)
    damaged = [*chunks[:4], bytes(500), chunks[5], xdf.BOUNDARY_CHUNK, *chunks[6:]]
    recording = XdfRecording(saved(header(1), *damaged))
    assert [(gap.start_s, gap.length_s) for gap in recording.gaps] == [(4, 2)]
    assert "damaged" in recording.notices[0]


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")  # from signalling NaNs
def test_random_damage_gives_a_reading_or_a_message(tmp_path):
    original = np.fromfile(Path(__file__).with_name("version1.xdf"), np.uint8)
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        data = original.copy()
        data[random.integers(0, len(data), 30)] = random.integers(0, 256, 30)
        data.tofile(tmp_path / "bad.xdf")
        try:
            recording = XdfRecording(tmp_path / "bad.xdf")
            outcomes.add(any(batch.chunks for batch in recording.batches(30)))
            recording.live_hypnogram()
        except InputError:
            pass
    assert outcomes == {True}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"time,C3\n", "not an XDF"),
        (START + header(1), "no samples"),
        (START + b"\x08" + b"\x7f" * 40, "no samples"),
        (START + header(1, channels=10**9) + seconds(1, 0, 1)[0], "channels"),
        (xdf.file_start("", "").replace(b"<format>2", b"<format>3"), "upgrade"),
    ],
    ids=["text", "empty", "absurd length", "absurd width", "newer"],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "bad.xdf").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / "bad.xdf")


def test_a_version_1_recording_still_opens():
    recording = XdfRecording(Path(__file__).with_name("version1.xdf"))
    assert (recording.participant, recording.model_hash, recording.simulated) == ("P1", "abc", True)
    assert (recording.settings.order, recording.duration_s) == (2, 40)
    assert [(gap.start_s, gap.length_s) for gap in recording.gaps] == [(32, 3)]
    markers = [(each.time_s, each.text, each.kind) for each in recording.markers]
    assert markers == [(4, "tone", "event"), (10, "lights off", "note")]
    batches = list(recording.batches(30))
    assert [batch.settings.order for batch in batches if batch.settings] == [3]
    assert on_grid(batches)["Amp"][1][:3, 0] == pytest.approx([2.514604, -2.642097, 12.808453])
    assert len(recording.live_hypnogram().stages) == 1


@pytest.mark.parametrize("name", ["minimal", "empty_streams", "clock_resets"])
def test_real_files_agree_with_pyxdf(shared, name):
    path = shared / f"files/xdf/{name}.xdf"
    streams, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    streams = [each for each in streams if len(each["time_stamps"])]
    [texts], [numbers] = (
        [each for each in streams if isinstance(each["time_series"], kind)]
        for kind in (list, np.ndarray)
    )
    recording, stamps = XdfRecording(path), numbers["time_stamps"]
    [stream], [(_, samples)] = recording.streams, on_grid(recording.batches(10)).values()
    assert np.array_equal(samples[:300], numbers["time_series"][:300])
    assert recording.duration_s == pytest.approx(np.ptp(stamps) + 1 / stream.rate, abs=0.15)
    assert [each.text for each in recording.markers] == [row[0] for row in texts["time_series"]]
    times = (texts["time_stamps"] - stamps[0]).clip(0)
    assert [each.time_s for each in recording.markers] == pytest.approx(times, abs=0.01)
    lengths = [step for step in np.diff(stamps) if step > 2]
    assert [gap.length_s for gap in recording.gaps] == pytest.approx(lengths, abs=0.2)
