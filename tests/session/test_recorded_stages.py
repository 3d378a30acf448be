from pathlib import Path

import numpy as np
import pytest

import monitor
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.session.sinks.recorder import Recorder
from monitor.sleep.stages import N3
from monitor.sleep.staging.model import load_model
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Header, Samples
from tests.nights import always_n3, eeg
from tests.senders import description_xml

EARLIER_MODEL = Path(__file__).parents[1] / "sleep" / "version1.npz"


@pytest.fixture(params=["earlier", load_model().sha256], ids=["other model", "same file"])
def night(tmp_path, request):
    """A recording that was staged differently live, and the probabilities of each second."""
    path, settings = tmp_path / "night.xdf", monitor.Settings()
    stamps, values = 100 + np.arange(7000) / 100, eeg(70, 100, 2).astype(np.float32)
    packets = [Header(0, description_xml())]
    packets += [
        Samples(0, *(x[at : at + 50] for x in (stamps, values)), stamps[at + 49])
        for at in range(0, 7000, 50)
    ]
    recorder, assembler = (
        Recorder(path, settings, model_hash=request.param),
        Assembler(settings.input),
    )
    recorder.write_packets(packets)
    pipeline = Pipeline(monitor.Settings(model=str(EARLIER_MODEL)))
    results = pipeline.push(Batch.of(assembler.push(packets)))
    recorder.write(results)
    recorder.close()
    return path, np.concatenate([each.stages.probabilities for each in results.staged])


def test_a_night_recorded_with_an_earlier_model_shows_the_stages_seen_live(night):
    path, shown = night
    updates = []

    monitor.run(path, updates.append)

    staged = [update for update in updates if update.stage]
    assert len(staged) > 100
    for update in staged:
        assert list(update.probabilities.values()) == shown[int(update.time_s) - 1].tolist()
    np.testing.assert_allclose(monitor.stage(path).probabilities, shown[29::30], atol=1e-6)


def test_choosing_a_model_stages_it_afresh(night, tmp_path):
    assert set(monitor.stage(night[0], monitor.Settings(model=always_n3(tmp_path))).live) == {N3}
