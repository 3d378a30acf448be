"""Eight simulated beds on real LSL, recording and publishing, as the start page starts them."""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from socket import gethostname

import numpy as np
import psutil
import pyxdf

from benchmarks.harness import Row
from monitor.lsl.library import lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.session.ward.launch import BedPlan, start_bed, start_ward
from monitor.session.ward.watch import Ward
from monitor.simulator.night import SimulatedNight
from monitor.ui.ward.window import POLL_MS

BEDS, CHANNELS, RATE, CHUNK = 8, 8, 250, 10
WARM_UP_S = 40
PATIENCE_S = 180


class Amplifiers(threading.Thread):
    """All send the same simulated minutes, under one name, until they are taken off `sending`."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        night = SimulatedNight(120, rate=RATE, eeg_channels=CHANNELS, physiology=False)
        parts = [chunk.samples for batch in night.batches(60) for chunk in batch.chunks]
        self.samples = np.concatenate(parts).astype(np.float32)
        table = [{"label": each.label, "unit": "uV"} for each in night.streams[0].channels]
        self.outlets = [
            open_outlet("Amp", "EEG", table, source_id=f"a{n}", rate=RATE, value_format="float32")
            for n in range(BEDS)
        ]
        self.sending, self.sent = set(range(BEDS)), [0] * BEDS

    def run(self) -> None:
        zero, count = lsl_clock(), 0
        while self.sending:
            chunk, count = self.samples[count % len(self.samples) :][:CHUNK], count + CHUNK
            time.sleep(max(0, zero + count / RATE - lsl_clock()))
            for index in tuple(self.sending):
                self.outlets[index].push_chunk(chunk, zero + count / RATE)
                self.sent[index] = count

    def missing(self, index: int, path: str) -> int:
        """Count the samples that a recording lacks or has wrong, as pyxdf reads it."""
        streams, _ = pyxdf.load_xdf(path, [{"name": "Amp"}], synchronize_clocks=False)
        got = np.concatenate([stream["time_series"] for stream in streams])
        sent = np.resize(self.samples, (self.sent[index], CHANNELS))
        return len(sent) - int((got == sent[: len(got)]).all(axis=1).sum())


def seconds_until(condition: Callable[[], object]) -> float:
    started = time.monotonic()
    while not condition():
        assert time.monotonic() < started + PATIENCE_S, "the condition never came true"
        time.sleep(POLL_MS / 1000)
    return time.monotonic() - started


def cpu_s(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        process.wait(PATIENCE_S)


def run(quick: bool) -> list[Row]:
    seconds = 50 if quick else 560
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["SLEEP_MONITOR_HOME"] = str(home)
        if not os.environ.get("DISPLAY"):
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        amplifiers = Amplifiers()
        selector = f"Amp:EEG@{gethostname()}#a"
        plans = [BedPlan(f"Bed {n}", (f"{selector}{n}",), publish=True) for n in range(BEDS)]
        processes = [psutil.Process(each.pid) for each in (*map(start_bed, plans), start_ward())]
        for process in processes:
            stack.callback(end, process)
        here = stack.enter_context(closing(Ward(network=False)))
        there = stack.enter_context(closing(Ward(home / "another computer")))
        start_s = seconds_until(lambda: all(each.have_consumers() for each in amplifiers.outlets))
        amplifiers.start()
        time.sleep(WARM_UP_S)
        seconds_until(lambda: sum(bool(bed.report.stage) for bed in there.beds()) == BEDS)

        before, began, unwell = cpu_s(processes), time.monotonic(), 0
        while time.monotonic() < began + seconds:
            unwell += sum(bed.report.state != "streaming" for bed in here.beds() + there.beds())
            time.sleep(POLL_MS / 1000)
        load = 100 * (cpu_s(processes) - before) / (time.monotonic() - began)
        memory = sum(process.memory_full_info().uss for process in processes) / 1e6

        def has_no_stage(index: int) -> bool:
            return not any(ward.beds()[index].report.stage for ward in (here, there))

        processes[0].kill()
        processes[-1].kill()
        crash_s = seconds_until(lambda: has_no_stage(0))
        amplifiers.sending.discard(1)
        stall_s = seconds_until(lambda: has_no_stage(1))
        amplifiers.sending.clear()
        time.sleep(1)
        paths = [bed.report.path for bed in here.beds()]
        for process in processes:
            end(process)
        lost = sum(amplifiers.missing(index, paths[index]) for index in range(1, BEDS))
    job = f"{BEDS} beds of {CHANNELS} × {RATE} Hz for {WARM_UP_S + seconds} s"
    return [
        Row(f"{job}: from starting until all are connected", start_s),
        Row("CPU, all the beds", load[:-1].sum(), "% of a core"),
        Row("CPU, the ward", load[-1], "% of a core"),
        Row("Memory, the beds and the ward", memory, "MB"),
        Row("Looks at a bed that found it late or silent", unwell, "looks"),
        Row("From killing a bed until both wards say so", crash_s),
        Row("From a sender's silence until both wards say so", stall_s),
        Row("Lost by the others, when a bed and the ward are killed", lost, "samples"),
    ]
