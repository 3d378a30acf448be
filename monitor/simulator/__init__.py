"""Simulated nights, for the demo, tests and benchmarks. They support no claim of accuracy."""
