"""Real-time Bayesian EEG monitor and sleep stager. Each name is imported when first used."""

import importlib
from typing import Any

from monitor.folders import ensure_compile_cache
from monitor.version import __version__ as __version__

ensure_compile_cache()

_EXPORTS = {
    "InputError": "monitor.errors",
    "Settings": "monitor.settings",
    "Rule": "monitor.protocol",
    "Cue": "monitor.protocol",
    "Overrides": "monitor.signals.overrides",
    "Update": "monitor.pipeline.updates",
    "run": "monitor.session.api",
    "stage": "monitor.session.api",
    "Monitor": "monitor.session.chunks",
    "Processor": "monitor.pipeline.processor",
    "Results": "monitor.pipeline.results",
    "Series": "monitor.pipeline.outputs",
    "Records": "monitor.pipeline.outputs",
    "open_recording": "monitor.files.readers",
    "ArrayRecording": "monitor.files.arrays",
    "SimulatedNight": "monitor.simulator.night",
    "SlidingAR": "monitor.bayes.sliding_ar",
    "harmonic_evidence": "monitor.bayes.harmonic",
    "ARFits": "monitor.bayes.ar_fits",
    "fit_linear": "monitor.bayes.linear",
    "fit_statistics": "monitor.bayes.linear",
    "fit_harmonics": "monitor.bayes.harmonic",
    "frequency_posterior": "monitor.bayes.frequency_search",
    "sample_frequencies": "monitor.bayes.metropolis",
    "SlidingMultichannelAR": "monitor.bayes.multichannel",
    "fit_multichannel": "monitor.bayes.multichannel",
    "EvokedModel": "monitor.bayes.evoked",
    "Gaussian": "monitor.bayes.gaussian",
    "CanonicalGaussian": "monitor.bayes.gaussian",
    "fit_gaussian": "monitor.bayes.gaussian",
    "fit_mixture": "monitor.bayes.mixture",
    "fit_coupled_hmm": "monitor.bayes.coupled_hmm",
    "RegimeFilter": "monitor.bayes.coupled_hmm",
    "fit_robust": "monitor.bayes.gibbs",
    "fit_robust_ar": "monitor.bayes.gibbs",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
