"""Stages in hindsight, from networks that read the night's measures in both directions."""

import numpy as np

from monitor.sleep.stages import STAGES
from monitor.sleep.staging import network
from monitor.sleep.staging.features import scaled_measures, two_way_features
from monitor.sleep.staging.lead_evidence import LeadEvidence
from monitor.sleep.staging.measured import Measured
from monitor.sleep.staging.model import Model
from monitor.sleep.staging.smoothing import smooth

_LIVE_WEIGHT = 0.25  # the live networks err differently, and temper the others' confidence
_EPOCHS_AT_ONCE = 240  # the layers take some 30 kB for each


def hindsight(night: Measured, live: np.ndarray, model: Model) -> np.ndarray:
    """Return `(epochs, 5)` probabilities that use the whole night, NaN where unknown.

    A model without hindsight networks can only smooth the live probabilities.
    """
    if not model.hindsight:
        return smooth(live, model)
    used, values = night.used, scaled_measures(night.eeg)
    answers = np.zeros((*used.shape, len(STAGES)))
    for channel in np.flatnonzero(used.any(axis=0)):
        rows, calibrated = used[:, channel], night.calibrated[channel]
        answers[rows, channel] = _read_both_ways(model.hindsight, values[rows, channel], calibrated)
    eeg = network.mean_answer(answers, used)
    revised, _ = LeadEvidence(model.leads).push(eeg, values, night.leads, np.ones(len(eeg)))
    joined = revised ** (1 - _LIVE_WEIGHT) * live**_LIVE_WEIGHT
    joined /= joined.sum(axis=1, keepdims=True)
    return np.where(np.isnan(live), revised, np.where(np.isnan(revised), live, joined))


def _read_both_ways(weights: network.Weights, values: np.ndarray, calibrated: bool) -> np.ndarray:
    """Return the probabilities of one channel's consecutive epochs, from their scaled measures."""
    features = network.standardise(weights, two_way_features(values, calibrated))
    parts = [slice(at, at + _EPOCHS_AT_ONCE) for at in range(0, len(values), _EPOCHS_AT_ONCE)]
    # The two directions run side by side, as further members.
    recurrent = np.concatenate([weights["recurrent"], weights["back_recurrent"]])
    states = np.empty((len(recurrent), len(values), recurrent.shape[1]))
    state = np.zeros_like(states[:, :1])
    for part in parts:
        drive = np.concatenate(
            [
                network.dense(weights, layer, network.encode(weights, rows[part]))
                for layer, rows in (("drive", features), ("back_drive", features[::-1]))
            ]
        )
        for row in range(drive.shape[1]):
            state = network.advance(recurrent, state, drive[:, row : row + 1])
            states[:, part.start + row] = state[:, 0]
    before, after = np.split(states, 2)
    logits = np.empty((len(values), len(STAGES)))
    for part in parts:
        both = np.concatenate([before[:, part], after[:, ::-1][:, part]], axis=2)
        encoded = network.encode(weights, features[part])
        logits[part] = network.read_out(weights, encoded, both).mean(axis=0)
    return network.softmax(logits)
