"""Simulated nights, for the demo, tests and benchmarks. They support no claim of accuracy."""

from monitor.simulator.night import SimulatedNight

__all__ = ["SimulatedNight"]
