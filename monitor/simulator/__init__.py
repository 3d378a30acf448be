"""Simulated nights, for the demo, tests and benchmarks. They support no claim of accuracy."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Import `SimulatedNight` when first used, since `--help` imports `demo`."""
    if name != "SimulatedNight":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from monitor.simulator.night import SimulatedNight

    return SimulatedNight
