"""Simulated scored nights, as measure tables and as recordings."""

from functools import cache

import edfio
import numpy as np

from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight
from monitor.sleep.stages import stage_name
from monitor.sleep.staging.measures import MEASURES
from monitor.training.nights import ScoredNight, measure_recording

STAGES = np.repeat([0, 1, 2, 3, 2, 4], 6)


def simulated(seed):
    return SimulatedNight(rate=100, eeg_channels=1, seed=seed, stages=STAGES, physiology=False)


@cache
def night(seed):
    measured, _ = measure_recording(simulated(seed), Settings(), len(STAGES))
    return ScoredNight(f"s{seed}", measured, STAGES, simulated=True)


def table_text(seed=0):
    lines = [",".join(["onset_s", "stage", *MEASURES])]
    for epoch, (stage, row) in enumerate(zip(STAGES, night(seed).measured.eeg[:, 0], strict=True)):
        lines.append(",".join([str(30 * epoch), stage_name(stage), *map(str, row)]))
    return "\n".join(lines) + "\n"


def write_tables(folder, subjects):
    for seed in range(subjects):
        (folder / f"S{seed}_1.measures.csv").write_text(table_text(seed))


def write_recording(folder, name, *, rate=100, scored=True):
    samples = np.concatenate([batch.chunks[0].samples[:, 0] for batch in simulated(0).batches(600)])
    signal = edfio.EdfSignal(samples[:: 100 // rate], rate, label="Fpz-Cz", physical_dimension="uV")
    edfio.Edf([signal]).write(folder / f"{name}-PSG.edf")
    if scored:
        (folder / f"{name}-Hypnogram.txt").write_text("\n".join(map(stage_name, STAGES)))
    return folder / f"{name}-PSG.edf"
