"""Loading XDF beside pyxdf, and what placing and recording live packets costs."""

import logging
import struct
import tempfile
import time
from pathlib import Path

import numpy as np
import pyxdf

from benchmarks.harness import Row, real_data, side_by_side
from monitor.files.xdf import format as xdf
from monitor.files.xdf.reader import XdfRecording
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import ClockOffset, Header, Packet, Samples


def run(quick: bool) -> list[Row]:
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    seconds = 300 if quick else 3600
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = _record(folder / "ours.xdf", _packets(8, 250, seconds, 10))
        rows.append(_load(f"load our XDF, 8 × 250 Hz, {seconds} s", ours))
        for channels, rate, length in ((8, 250, seconds), (64, 500, seconds // 6)):
            path = _like_lab_recorder(folder / f"{channels}.xdf", channels, rate, length)
            rows.append(
                _load(f"load LabRecorder's layout, {channels} × {rate} Hz, {length} s", path)
            )
        if real := real_data("clock_resets.xdf"):
            rows.append(_load("load clock_resets.xdf", real, same_samples=False))
        for channels, rate, size in ((256, 2000, 20), (64, 1000, 10), (8, 250, 1)):
            packets = _packets(channels, rate, 20, size)
            start = time.process_time()
            _record(folder / f"live{channels}.xdf", packets, Assembler(Overrides()))
            job = f"place and record {channels} × {rate} Hz in chunks of {size}"
            rows.append(Row(job, 100 * (time.process_time() - start) / 20, "% of a core"))
    return rows


def _load(job: str, path: Path, *, same_samples: bool = True) -> Row:
    """Both give every sample, with clocks synchronised and jitter removed."""

    def ours() -> list[np.ndarray]:
        return [chunk.samples for batch in XdfRecording(path).batches(30) for chunk in batch.chunks]

    def theirs() -> list[dict]:
        return pyxdf.load_xdf(path)[0]

    if same_samples:
        [eeg] = (stream for stream in theirs() if stream["info"]["type"] == ["EEG"])
        assert np.array_equal(np.concatenate(ours()), eeg["time_series"])
    our_s, their_s = side_by_side(ours, theirs, repeats=3)
    return Row(job, our_s, peer="pyxdf", theirs=their_s)


def _packets(channels: int, rate: int, seconds: int, size: int) -> list[Packet]:
    """Simulated noise, stamped with 2 ms of jitter, and a clock offset every 5 s."""
    random = np.random.default_rng(0)
    values = random.standard_normal((seconds * rate, channels), np.float32)
    xml = (
        f"<info><name>Amp</name><type>EEG</type><channel_count>{channels}</channel_count>"
        f"<nominal_srate>{rate}</nominal_srate><channel_format>float32</channel_format></info>"
    )
    packets: list[Packet] = [Header(1, xml)]
    for at in range(0, len(values), size):
        stamps = 1000 + np.arange(at, at + size) / rate + random.uniform(0, 0.002)
        if at % (5 * rate) == 0:
            packets.append(ClockOffset(1, stamps[0], random.normal(0, 5e-5)))
        packets.append(Samples(1, stamps, values[at : at + size], stamps[-1]))
    return packets


def _record(path: Path, packets: list[Packet], assembler: Assembler | None = None) -> Path:
    recorder = Recorder(path, Settings(), model_hash="")
    for packet in packets:
        recorder.write_packets([packet])
        if assembler:
            assembler.push([packet])
    recorder.close()
    return path


def _like_lab_recorder(path: Path, channels: int, rate: int, seconds: int) -> Path:
    """Write half-second chunks in which only the first sample has a stamp."""
    with path.open("wb") as file:
        file.write(xdf.MAGIC + xdf.chunk(xdf.FILE_HEADER, b"<info><version>1.0</version></info>"))
        for packet in _packets(channels, rate, seconds, rate // 2):
            if isinstance(packet, Header):
                file.write(xdf.stream_chunk(xdf.STREAM_HEADER, 1, packet.xml.encode()))
            elif isinstance(packet, ClockOffset):
                file.write(xdf.offset_chunk(1, packet.time, packet.offset))
            elif isinstance(packet, Samples):
                head = struct.pack("<BIBd", 4, len(packet.stamps), 8, packet.stamps[0])
                body = b"\0".join(row.tobytes() for row in packet.values)
                file.write(xdf.stream_chunk(xdf.SAMPLES, 1, head + body))
    return path
