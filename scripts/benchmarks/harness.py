"""What every benchmark shares: a row of results, timers, and the real recordings' folder."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA_VARIABLE = "BENCHMARK_DATA"  # carries `--data` to each benchmark
NIGHT = "night/ucddb018-PSG.edf"


@dataclass(frozen=True)
class Row:
    """One measurement, where less is better unless `unit` says otherwise."""

    job: str
    ours: float
    unit: str = "s"
    peer: str = ""
    theirs: float | None = None


def real_data(name: str) -> Path | None:
    """Return a path in the data folder, or say that its jobs are left out and return None."""
    folder = os.environ.get(DATA_VARIABLE)
    if folder and (path := Path(folder) / name).exists():
        return path
    print(f"Leaving out the jobs on {name}: give its folder with --data.", file=sys.stderr)
    return None


def median_time(job: Callable[[], object], repeats: int = 5) -> float:
    """Return the median seconds of a call, after one call to warm up."""
    return side_by_side(job, repeats=repeats)[0]


def side_by_side(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Return each job's median seconds. They take turns, so a busy spell hits all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]
