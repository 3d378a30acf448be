"""The live networks, run over a night's measures.

They were trained on steps of 30 s, so each channel has one state, which steps at epochs' ends. An
answer in between is a provisional step from the state as it stood 30 s earlier, which lies between
the last two ends and is interpolated. So answers run smoothly into the next end's, and leave no
trace in it.
"""

import numpy as np

from monitor.sleep.staging import network
from monitor.sleep.staging.features import Baselines, scaled_measures
from monitor.sleep.staging.lead_evidence import LeadEvidence
from monitor.sleep.staging.measured import Measured
from monitor.sleep.staging.model import Model


class Classifier:
    """The EEG's measures in, probabilities out. `calibrated` says whose amplitude may be used."""

    def __init__(self, model: Model, calibrated: np.ndarray) -> None:
        self._weights = model.weights
        self._baselines = Baselines(calibrated)
        members, memory, _ = model.weights["recurrent"].shape
        self._states = [np.zeros((members, len(calibrated), memory))] * 2  # at the last two ends

    def push(self, values: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """Turn scaled measures `(k, channels, N_SCALED)` into `(k, 5)`.

        A row's phase is the share of its epoch that has passed. A channel's NaN changes no state.
        """
        weights, used = self._weights, np.isfinite(values).all(axis=2)
        features = self._baselines.push(values, phases)
        inputs = network.standardise(weights, features.reshape(-1, features.shape[2]))
        encoded = network.encode(weights, inputs)
        drive = network.dense(weights, "drive", encoded)
        states = self._step(drive.reshape(len(drive), *used.shape, drive.shape[2]), used, phases)
        logits = network.read_out(weights, encoded, states).mean(axis=0)
        answers = network.softmax(logits).reshape(*used.shape, logits.shape[1])
        return network.mean_answer(answers, used)

    def _step(self, drive: np.ndarray, used: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """Return each row's state, as `(members, k * channels, memory)`."""
        recurrent, states = self._weights["recurrent"], self._states
        ends = phases == 1
        for row in np.flatnonzero(ends).tolist():
            stepped = network.advance(recurrent, states[-1], drive[:, row])
            states.append(np.where(used[row, :, None], stepped, states[-1]))
        self._states = states[-2:]

        at_ends, latest = np.stack(states, axis=1), 1 + np.cumsum(ends)
        result = at_ends[:, latest]
        members, *_, memory = result.shape
        if len(within := np.flatnonzero(~ends)):
            older = at_ends[:, latest[within] - 1]
            earlier = older + phases[within, None, None] * (result[:, within] - older)
            result[:, within] = network.advance(
                recurrent,
                earlier.reshape(members, -1, memory),
                drive[:, within].reshape(members, -1, 3 * memory),
            ).reshape(earlier.shape)
        return result.reshape(members, -1, memory)


def live_probabilities(night: Measured, model: Model) -> np.ndarray:
    """Return `(epochs, 5)`: the answers that the live stager gives at the epochs' ends."""
    values, phases = scaled_measures(night.eeg), np.ones(len(night.eeg))
    eeg = Classifier(model, night.calibrated).push(values, phases)
    return LeadEvidence(model.leads).push(eeg, values, night.leads, phases)[0]
