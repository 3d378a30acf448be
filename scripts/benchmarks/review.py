"""How long the Review page takes to turn, from a key to the painted window, with no screen."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Row
from monitor.files.blocks import BlockRecording
from monitor.files.edf.export import export_recording
from monitor.history.night import History
from monitor.pipeline.batch import Batch
from monitor.session.opening import open_night
from monitor.session.session import Session
from monitor.session.source import Source
from monitor.settings import Settings
from monitor.signals.streams import Chunk
from monitor.simulator.night import SimulatedNight

CHANNELS, RATE, LOOP_S = 32, 500, 600
TURNS = 60


class Looped(BlockRecording):
    """Ten simulated minutes, over and over."""

    def __init__(self, hours: float) -> None:
        stages = ["N2"] * (LOOP_S // 60) + ["N3"] * (LOOP_S // 60)
        night = SimulatedNight(rate=RATE, eeg_channels=CHANNELS, stages=stages, physiology=False)
        self.chunks = [chunk for batch in night.batches(30) for chunk in batch.chunks]
        self.name, self.streams, self.duration_s = "looped", night.streams, hours * 3600

    def _blocks(self) -> Iterator[list[Chunk]]:
        for start_s in range(0, int(self.duration_s), LOOP_S):
            for chunk in self.chunks:
                yield [Chunk(chunk.stream, chunk.start + start_s * RATE, chunk.samples)]


class Amplifier(Source):
    """Delivers a night at once, and then goes on in real time."""

    name, origin = "bed", "live"

    def __init__(self, night: Looped) -> None:
        self._night, self._stopped = night, False

    def batches(self) -> Iterator[Batch]:
        yield from self._night.batches(30)
        (stream,), start = self._night.streams, round(self._night.duration_s * RATE)
        while not self._stopped:
            time.sleep(0.1)
            yield Batch(
                (stream,), (Chunk(stream, start, self._night.chunks[0].samples[: RATE // 10]),)
            )
            start += RATE // 10

    def stop(self) -> None:
        self._stopped = True

    def mark(self, text: str, kind: str = "note") -> None:
        raise NotImplementedError

    def change_settings(self, settings: Settings) -> None:
        raise NotImplementedError


def run(quick: bool) -> list[Row]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from monitor.ui.night.state import Night
    from monitor.ui.shell.app import application

    app, hours = application(), 1 if quick else 10
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SLEEP_MONITOR_HOME"] = folder
        looped, path = Looped(hours), Path(folder) / "night.edf"
        export_recording(looped, path)
        history = History()
        replay = open_night(path, history=history, speed=1)
        rows = _turns(app, Night(replay, history), f"{hours} h EDF file", looped.duration_s)
        # Every other format is read from the same temporary copy as a running night.
        history = History()
        live = Session(Amplifier(looped), Settings(), [history])
        return rows + _turns(app, Night(live, history), f"running for {hours} h", looped.duration_s)


def _turns(app: Any, night: Any, name: str, length_s: float) -> list[Row]:
    from monitor.ui.shell.window import MainWindow

    window, rng, rows = MainWindow(), np.random.default_rng(0), []
    window.show_night(night)
    while night.history.duration_s < length_s:
        time.sleep(0.2)
    window.show()
    window.start_review("benchmark")
    page = window.page.review
    while page.busy:
        app.processEvents()
        time.sleep(0.05)
    every = page.montages.all[-1]
    for size, montage in (
        ((1366, 768), page.rows.montage),
        ((1920, 1080), every),
        ((1920, 2160), every),
    ):
        window.resize(*size)
        page.rows.use(montage)
        app.processEvents()
        walls, used = [], []
        for epoch in rng.integers(0, page.staging.pages - 2, TURNS).tolist():
            page.staging.epoch = epoch
            start = time.perf_counter(), time.thread_time()
            window.commands["Score N2"][0].trigger()
            window.repaint()
            walls.append(time.perf_counter() - start[0])
            used.append(time.thread_time() - start[1])
            app.processEvents()
        job = f"Score and turn: {name}, {size[0]} × {size[1]}, {len(page.view.boxes)} traces"
        rows += [
            Row(job, float(np.median(walls))),
            Row("… slowest", max(walls)),
            Row("… CPU time", float(np.median(used))),
            Row("… most CPU time", max(used)),
        ]
    window.shutdown()
    window.hide()
    return rows
