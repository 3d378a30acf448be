import numpy as np

from monitor import Settings, open_recording
from monitor.pipeline.core import Pipeline
from monitor.simulator.demo import DEMO_SPEED, demo_path
from monitor.sleep.stages import EPOCH_S, WAKE, likeliest
from tests.files.helpers import find_hypnogram


def test_the_demo_says_it_is_simulated_and_shows_every_stage_and_an_early_change():
    recording = open_recording(demo_path())
    hypnogram = find_hypnogram(demo_path())
    assert recording.simulated
    assert hypnogram.simulated
    pipeline = Pipeline(Settings(hop=EPOCH_S), stage_interval_s=EPOCH_S)
    staged = [part for batch in recording.batches(600) for part in pipeline.push(batch).staged]
    shown = likeliest(np.concatenate([part.stages.probabilities for part in staged]))
    assert set(shown) == set(hypnogram.stages) == set(range(5))
    assert shown[0] == WAKE
    assert EPOCH_S * (np.argmax(shown != WAKE) + 1) / DEMO_SPEED <= 15
