"""The window's frame rate, stalls, load and launch, under Xvfb at 1920 × 1080 with no GPU.

Each job runs in a process of its own: `python -m benchmarks.window JOB ARGUMENT…`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.harness import Row
from benchmarks.window_driver import Steps, after, drive, later, measuring

XVFB = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24 -dpi 96"]
COMMAND = [sys.executable, "-m", "benchmarks.window"]
LOOP_S, SENT_S = 600, 240


def run(quick: bool) -> list[Row]:
    if not shutil.which(XVFB[0]):
        sys.exit("this benchmark needs xvfb-run")
    seconds, hours = (6, 1) if quick else (20, 10)
    with tempfile.TemporaryDirectory() as cache:
        # As after `pip install`, Python's own byte code is cached, even where that is turned off.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=cache)
        _job("launch", NUMBA_CACHE_DIR=f"{cache}/first")
        os.environ["NUMBA_CACHE_DIR"] = f"{cache}/numba"
        cold = _job("launch")
        launches = [_job("launch") for _ in range(3 if quick else 5)]
        small, large = _job("cueing", 8, 250, seconds), _job("live", 32, 500, seconds)
        theirs = _job("peer", 32, 500, seconds) if find_spec("mne_lsl") else None
        night = _job("night", hours, seconds)
    warm = sorted(launches, key=lambda launch: launch["frame"])[len(launches) // 2]
    rows = [
        Row("`demo` to its first frame", warm["frame"]),
        Row("… to its first traces", warm["traces"]),
        Row("First frame, empty Numba cache", cold["frame"]),
        Row("… first traces", cold["traces"]),
    ]
    for job, found in {
        "Live and recording, 32 channels × 500 Hz": large,
        "Replay, 32 channels × 500 Hz, first minute": night["early"],
        f"Replay, 32 channels × 500 Hz, hour {hours}": night["late"],
    }.items():
        rows += [
            Row(job, found["rate"], "frames/s"),
            Row("… load", found["load"], "% of a core"),
            Row("… longest stall", found["stall"]),
        ]
    if theirs is not None:
        ours, its = (found["load"] / 100 / found["rate"] for found in (large, theirs))
        job = "Processor time a frame, live at 32 × 500 (ours also stages, fits and records)"
        rows.append(Row(job, ours, peer="MNE-LSL's viewer", theirs=its))
    load = "% of a core"
    return [
        *rows,
        Row(f"Longest stall in seeking to hour {hours}", night["seek"]["stall"]),
        Row("Longest stall in zooming and clicking there", night["use"]["stall"]),
        Row("Longest stall in first opening each tab there", night["tabs"]["stall"]),
        Row("Longest stall in then changing the theme", night["theme"]["stall"]),
        Row("Live with events and phase-locked cues, 8 × 250 Hz", small["shown"]["load"], load),
        Row("… the window's thread alone", small["shown"]["own"], load),
        Row("… drawing", small["shown"]["rate"], "frames/s"),
        Row("… minimised", small["minimised"]["load"], load),
        Row("… minimised, the window's thread alone", small["minimised"]["own"], load),
    ]


def _job(*arguments: object, **variables: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as home:
        variables |= {"SLEEP_MONITOR_HOME": home, "QT_QPA_PLATFORM": "xcb", "XDG_RUNTIME_DIR": home}
        output = subprocess.check_output(
            [*XVFB, *COMMAND, *map(str, arguments)],
            cwd=Path(__file__).parents[1],
            env=os.environ | variables,
        )
    return json.loads(output.splitlines()[-1])


def launch() -> dict[str, float]:
    """Time the real command from the start of its process, whose X server is up already."""
    started = time.time()
    output = subprocess.check_output([*COMMAND, "demo"], stderr=subprocess.DEVNULL)
    return {name: moment - started for name, moment in json.loads(output).items()}


def demo() -> dict[str, float]:
    from monitor.cli.main import main
    from monitor.ui.signals.view import SignalView

    moments: dict[str, float] = {}
    paint = SignalView.paintEvent

    def timed_paint(view: Any, event: Any) -> None:
        paint(view, event)
        moments.setdefault("frame", time.time())
        if view.frames and view.window().page.night.history.duration_s > 1:
            moments.setdefault("traces", time.time())
            later(view.window().quit)

    SignalView.paintEvent = timed_paint
    sys.argv = ["sleep-monitor", "demo"]
    try:
        main()
    except SystemExit as ending:
        if ending.code:
            raise
    return moments


def live(channels: int, rate: int, seconds: int) -> dict[str, float]:
    found: dict[str, Any] = {}

    def steps(window: Any) -> Steps:
        yield lambda: window.page.night.history.duration_s > 32  # a full screen, and a stage
        with measuring(window, found, "shown"):
            yield after(seconds)

    _drive_live(channels, rate, steps)
    return found["shown"]


def cueing(channels: int, rate: int, seconds: int) -> dict[str, Any]:
    """Record deep sleep while events are found, and the slow-wave protocol runs and aims cues."""
    from monitor.history.events import events_between
    from monitor.triggers import rules
    from monitor.triggers.protocols import PROTOCOLS, SLOW_WAVES

    rules.SETTLE_S = 5.0  # in place of five minutes
    found: dict[str, Any] = {}

    def steps(window: Any) -> Steps:
        session, history = window.page.night.session, window.page.night.history
        session.arm()
        yield lambda: any(event.action == "cue" for event in history.triggers)
        since_s = history.duration_s
        with measuring(window, found, "shown", stalls=False):
            yield after(seconds)
        window.showMinimized()
        yield after(1)
        with measuring(window, found, "minimised", stalls=False):
            yield after(seconds)
        actions = {event.action for event in history.triggers if event.time_s > since_s}
        if "stop" in actions or not actions or not events_between(history, since_s):
            sys.exit(f"the rule did not cue throughout, or no event was found: {actions}")

    _drive_live(channels, rate, steps, rules=PROTOCOLS[SLOW_WAVES])
    return found


def _drive_live(channels: int, rate: int, steps: Callable[[Any], Steps], **changes: Any) -> None:
    from monitor.settings import Settings
    from monitor.ui.shell.opening import live_night

    with _amplifier(channels, rate) as name:
        night = live_night([name], Settings(**changes), record=True, publish=False, participant="")
        drive(night, steps)


def peer(channels: int, rate: int, seconds: int) -> dict[str, float]:
    """MNE-LSL's viewer at its defaults (10 s, thinned to 64 Hz), as large as our traces."""
    from mne_lsl.lsl import StreamInlet, resolve_streams
    from mne_lsl.stream_viewer.control_gui.control_eeg import ControlGUI_EEG
    from mne_lsl.stream_viewer.scope.scope_eeg import ScopeEEG
    from pyqtgraph.Qt import QtCore

    from monitor.ui.shell.app import application

    warnings.simplefilter("ignore", RuntimeWarning)  # about the channels' description
    app, paints = application(), []
    with _amplifier(channels, rate) as name:
        inlet = StreamInlet(resolve_streams(timeout=60, name=name)[0])
        inlet.open_stream()
        time.sleep(0.2)
        viewer = ControlGUI_EEG(ScopeEEG(inlet))
        plot = viewer._backend._win
        plot.setGeometry(0, 0, 1660, 640)
        plot.scene().sigPrepareForPaint.connect(lambda: paints.append(1))
        for span_s in (11, seconds):  # a full screen first
            paints.clear()
            used_s, started = time.process_time(), time.perf_counter()
            QtCore.QTimer.singleShot(1000 * span_s, app.quit)
            app.exec()
        taken_s = time.perf_counter() - started
        return {
            "rate": len(paints) / taken_s,
            "load": 100 * (time.process_time() - used_s) / taken_s,
        }


@contextmanager
def _amplifier(channels: int, rate: int) -> Iterator[str]:
    name = f"window-benchmark-{os.getpid()}"
    with subprocess.Popen([*COMMAND, "send", str(channels), str(rate), name]) as sender:
        try:
            yield name
        finally:
            sender.kill()


def send(channels: int, rate: int, name: str) -> None:
    """Be an amplifier that sends deep sleep, in 50 packets a second."""
    from monitor.lsl.library import load_lsl
    from monitor.lsl.outlets import open_outlet

    load_lsl(network=False)
    stream, samples = _simulated(channels, rate, SENT_S, ["N3"])
    table = [{"label": channel.label, "unit": "microvolts"} for channel in stream.channels]
    outlet = open_outlet(name, "EEG", table, source_id=name, rate=rate, value_format="float32")
    started, size = time.monotonic(), rate // 50
    for first in range(0, len(samples), size):
        time.sleep(max(0.0, started + first / rate - time.monotonic()))
        outlet.push_chunk(samples[first : first + size])


def night(hours: int, seconds: int) -> dict[str, Any]:
    from monitor.history.night import History
    from monitor.pipeline.batch import Batch
    from monitor.pipeline.recording import Recording
    from monitor.session.opening import open_night
    from monitor.signals.streams import Chunk, Marker
    from monitor.ui.night.state import Night

    stream, samples = _simulated(32, 500, LOOP_S, ["N2", "N3"])

    class Loop(Recording):
        name, streams, simulated, duration_s = "loop", (stream,), True, hours * 3600.0 + LOOP_S

        def batches(self, step_s: float) -> Iterator[Batch]:
            size = round(step_s * 500)
            for first in range(0, round(self.duration_s * 500), size):
                chunk = Chunk(stream, first, samples[first % len(samples) :][:size])
                yield Batch(self.streams, (chunk,), (Marker(first / 500, "tone"),))

    history, found = History(), {}
    replay = open_night(Loop(), history=history, speed=1)

    def steps(window: Any) -> Steps:
        page = window.page
        replay.seek(35)
        with measuring(window, found, "seek"):
            yield lambda: replay.analysis.reached_s > Loop.duration_s
        with measuring(window, found, "early"):
            yield after(seconds)
        replay.seek(hours * 3600)
        with measuring(window, found, "late"):
            yield after(seconds)
        with measuring(window, found, "use"):
            for share in (0.2, 0.5, 0.8):
                page.focus.look_at(share * history.duration_s)
                page.focus.select_next(1)
                page.night_view.zoom(0.25)
                yield after(1)
        with measuring(window, found, "tabs"):
            for index in range(1, len(page.views)):
                page.tabs.setCurrentIndex(index)
                yield after(3)
        with measuring(window, found, "theme"):
            window.next_theme()
            yield after(1)

    drive(Night(replay, history), steps)
    return found


def _simulated(channels: int, rate: int, seconds: int, stages: list[str]) -> tuple[Any, Any]:
    import numpy as np

    from monitor.simulator.night import SimulatedNight

    source = SimulatedNight(
        seconds, rate=rate, eeg_channels=channels, stages=stages, physiology=False
    )
    parts = [chunk.samples for batch in source.batches(30) for chunk in batch.chunks]
    return source.streams[0], np.concatenate(parts).astype(np.float32)


if __name__ == "__main__":
    job = {job.__name__: job for job in (launch, demo, live, cueing, peer, send, night)}[
        sys.argv[1]
    ]
    print(json.dumps(job(*(int(word) if word.isdecimal() else word for word in sys.argv[2:]))))
