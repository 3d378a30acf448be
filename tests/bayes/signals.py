"""Simulated and real signals for the models' tests."""

import edfio
import numpy as np
from scipy.signal import butter, lfilter, resample_poly, sosfilt

EEG_LIKE = np.array([1.5, -0.9, 0.45, -0.3, 0.2, -0.1])


def simulate_ar(coefficients, shape, seed=0):
    """A simulated autoregression in unit noise, along the first axis."""
    n, *rest = np.atleast_1d(shape)
    noise = np.random.default_rng(seed).normal(size=(n + 500, *rest))
    return lfilter([1], np.r_[1, -np.asarray(coefficients)], noise, axis=0)[500:]


def from_poles(radii, cycles):
    poles = np.asarray(radii) * np.exp(2j * np.pi * np.asarray(cycles))
    return -np.poly(np.r_[poles, poles.conj()]).real[1:]


def read_night(path, channel=0):
    """A channel in µV at 100 Hz or below, its offset removed, and the stage of each 30 s."""
    signal = edfio.read_edf(path).signals[channel]
    samples, rate = signal.data, int(signal.sampling_frequency)
    if rate > 100:
        samples, rate = resample_poly(samples, 100, rate), 100
    samples = sosfilt(butter(1, 0.1, "high", fs=rate, output="sos"), samples - samples[0])
    stages = np.full(len(samples) // (30 * rate), "?")
    for onset, duration, text in edfio.read_edf(str(path).replace("PSG", "Hypnogram")).annotations:
        if text.startswith("Sleep stage"):
            stage = text.split()[-1].replace("4", "3").removeprefix("N")[0]
            stages[round(onset / 30) : round((onset + duration) / 30)] = stage
    return samples, stages


def coverage(interval, truth):
    low, high = interval
    return np.mean((low < truth) & (truth < high))


def in_chunks(push, samples, rng, n_chunks=40):
    """The results of pushing ``samples`` in random chunks, some of them empty."""
    cuts = np.sort(rng.integers(0, len(samples), n_chunks))
    return [push(chunk) for chunk in np.split(samples, np.r_[0, cuts])]
