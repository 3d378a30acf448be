"""Real-time Bayesian EEG monitor and sleep stager. Each name is imported when first used."""

import importlib
from typing import Any

from monitor.version import __version__ as __version__

_EXPORTS = {
    "InputError": "monitor.errors",
    "Settings": "monitor.settings",
    "Rule": "monitor.settings",
    "Overrides": "monitor.settings",
    "Update": "monitor.pipeline.updates",
    "run": "monitor.runner.api",
    "open_recording": "monitor.files.readers",
    "ArrayRecording": "monitor.files.arrays",
    "SlidingAR": "monitor.bayes.sliding_ar",
    "harmonic_evidence": "monitor.bayes.harmonic",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
