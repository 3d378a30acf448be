"""Adds the power of each epoch of N2 and N3 to a night:  python own_processor.py [FILE]"""

import sys

import numpy as np

import monitor


class SlowWavePower(monitor.Processor):
    """The variance of the first staged channel, which slow waves dominate in sleep."""

    def __init__(self) -> None:
        self.recent = np.empty(0)

    def push(self, results: monitor.Results):
        for staged in results.staged:
            signal, stages = staged.signal, staged.stages
            self.recent = np.append(self.recent[-3000:], signal.samples[:, 0])  # µV at 100 Hz
            first = signal.start + len(signal.samples) - len(self.recent)
            for time_s, (_, _, n2, n3, _) in zip(stages.time_s, stages.probabilities, strict=True):
                if time_s % 30 == 0 and max(n2, n3) > 0.5:
                    epoch = self.recent[: round(time_s * 100) - first][-3000:]
                    yield monitor.Series("power", [time_s], [epoch.var()], ["EEG"], "µV²")


def show(update: monitor.Update) -> None:
    power = update.outputs.get("power")  # the latest row, once there is one
    if power and update.time_s % 30 == 0 and update.stage in ("N2", "N3"):
        print(update.time_s, update.stage, power["EEG"])


if __name__ == "__main__":  # with no file: live, recorded, and published as "SOURCE power"
    source = sys.argv[1] if sys.argv[1:] else None
    monitor.run(source, show, processors=[SlowWavePower], publish=not source)
