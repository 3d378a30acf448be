"""Write the simulated recording in replay_data/ and its hypnogram."""

from pathlib import Path

import edfio
import numpy as np

from monitor.simulator.night import SimulatedNight
from monitor.sleep.stages import EPOCH_S

FOLDER = Path(__file__).parents[1] / "replay_data"
MINUTES = (
    *(("W", 3), ("N1", 3), ("N2", 10), ("N3", 14), ("N2", 4)),
    *(("W", 2), ("N1", 4), ("N2", 6), ("REM", 11), ("W", 3)),
)
RANGES = {"µV": 3276.7, "a.u.": 32.767}  # steps of 0.1 µV, which compress well


def main() -> None:
    stages = [stage for stage, minutes in MINUTES for _ in range(minutes * 60 // EPOCH_S)]
    night = SimulatedNight(rate=128, stages=stages)
    assert night.start_time is not None
    (batch,) = night.batches(night.duration_s)
    signals = [
        edfio.EdfSignal(
            samples,
            chunk.stream.rate,
            label=f"EEG {channel.label}" if channel.kind == "eeg" else channel.label,
            physical_dimension=channel.unit.replace("µ", "u"),
            physical_range=(-RANGES[channel.unit], RANGES[channel.unit]),
            digital_range=(-32767, 32767),
        )
        for chunk in batch.chunks
        for channel, samples in zip(chunk.stream.channels, chunk.samples.T, strict=True)
    ]
    markers = [edfio.EdfAnnotation(marker.time_s, None, marker.text) for marker in night.markers]
    onsets = 60 * np.cumsum([0, *(minutes for _, minutes in MINUTES)])
    scoring = [
        edfio.EdfAnnotation(float(onset), 60 * minutes, f"Sleep stage {stage.replace('REM', 'R')}")
        for onset, (stage, minutes) in zip(onsets, MINUTES, strict=False)
    ]
    for name, contents, annotations in (("PSG", signals, markers), ("Hypnogram", [], scoring)):
        edfio.Edf(
            contents,
            recording=edfio.Recording(startdate=night.start_time.date(), additional=["simulated"]),
            starttime=night.start_time.time(),
            annotations=annotations,
        ).write(FOLDER / f"simulated-{name}.edf")


if __name__ == "__main__":
    main()
