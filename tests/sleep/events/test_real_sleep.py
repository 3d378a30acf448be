"""The detectors on real, scored sleep. scripts/check_events.py gives the full figures."""

import numpy as np

from monitor.history.events import events_between
from monitor.session.offline import analyse
from monitor.training.measure_tables import read_measure_table


def test_spindles_agree_with_an_expert_about_as_well_as_another_expert_does(shared):
    history = analyse(shared / "sleep/spindles/dreams5-PSG.edf", fits=False, end_s=1005)
    found = [e for e in events_between(history, 0, 1000) if e.type == "spindle"]
    marks = np.loadtxt(shared / "sleep/spindles/dreams5.spindles.csv", delimiter=",", skiprows=1)
    onsets, lengths, _ = marks[(marks[:, 2] == 2) & (marks[:, 0] < 1000)].T
    hits = 0
    for event in found:
        both = np.minimum(event.end_s, onsets + lengths) - np.maximum(event.onset_s, onsets)
        hits += (both / (event.duration_s + lengths - both)).max() > 0.2
    assert 2 * hits / (len(found) + len(onsets)) > 0.72


def test_eye_movements_are_five_times_as_dense_in_rem(shared):
    history = analyse(shared / "sleep/telemetry_leads/ST702_1.leads.edf", fits=False)
    _, stages = read_measure_table(shared / "sleep/telemetry/ST702_1.measures.csv.gz")
    epochs = [int(event.onset_s // 30) for event in events_between(history)]
    counts = np.bincount(epochs, minlength=len(stages))
    assert counts[stages == 4].mean() > 5 * counts[(stages == 2) | (stages == 3)].mean()
