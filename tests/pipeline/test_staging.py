from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.plan import make_plan
from monitor.settings import Settings
from monitor.signals.channels import describe_channels
from monitor.signals.streams import Chunk, Stream
from monitor.simulator.night import SimulatedNight
from tests.nights import batches, movements, stream

RATE, SECONDS = 200, 750
TRUSTED_S, FAULT_S = 600, 700
VERSION_1 = Path(__file__).parents[1] / "sleep" / "version1.npz"


@cache
def signals():
    """Simulated EEG, eye and chin. The eye blinks and the chin twitches every 30 s."""
    stages = ["N1"] * 20 + ["W", "N1", "REM", "REM", "N2"]
    night = SimulatedNight(rate=RATE, eeg_channels=1, stages=stages)
    samples = np.concatenate([batch.chunks[0].samples for batch in night.batches(SECONDS)])
    samples[:, 2] *= 0.3
    for start in range(10 * RATE, len(samples), 30 * RATE):
        samples[start : start + RATE // 2, 1] += 200 * np.hanning(RATE // 2)
        samples[start : start + RATE, 2] *= 8
    return (samples[:, :3] + movements(SECONDS, RATE, [25, 100, 20])).T


def answers(feed):
    pipeline = Pipeline(Settings(), stage_only=True)
    parts = [each.stages.probabilities for batch in feed for each in pipeline.push(batch).staged]
    probabilities = np.concatenate(parts)[29:]
    assert np.isfinite(probabilities).mean() > 0.9
    return probabilities


def staged(leads, size=10**6):
    samples = np.column_stack([signals()[0], *leads.values()])
    return answers(batches(stream(["C4-M1", *leads], RATE), samples, size))


def plan_of(labels, unit="uV", **settings):
    return make_plan([stream(labels, unit=unit)], Settings(**settings), strict=True)


@pytest.mark.parametrize(("label", "row"), [("EOG", 1), ("EMG chin", 2)])
def test_a_sound_lead_counts_until_it_dies(label, row):
    lead = signals()[row].copy()
    lead[FAULT_S * RATE :] = 0
    alone, helped = staged({}), staged({label: lead})
    np.testing.assert_equal(helped[:120], alone[:120])
    assert not (helped == alone)[TRUSTED_S : FAULT_S - 30].all(axis=1).any()
    np.testing.assert_equal(helped[FAULT_S - 26 :], alone[FAULT_S - 26 :])


@pytest.mark.parametrize("fault", ["dead", "missing", "hum", 3, 20, 300])
def test_dead_or_noisy_leads_give_exactly_the_eegs_answer(fault):
    noise = np.random.default_rng(0).normal(size=(2, RATE * SECONDS))
    hum = 500 * np.sin(2 * np.pi * 50 / RATE * np.arange(RATE * SECONDS)) + noise
    eye, chin = {"dead": 0 * noise, "missing": np.nan * noise, "hum": hum}.get(fault, noise)
    size = 1 if isinstance(fault, str) else fault
    np.testing.assert_equal(staged({"EOG": size * eye, "EMG chin": size * chin}), staged({}))


def test_leads_that_turn_to_faint_noise_give_exactly_the_eegs_answer_within_an_epoch():
    leads = signals()[1:].copy()
    leads[:, FAULT_S * RATE :] = 0.3 * np.random.default_rng(0).normal(size=(2, 50 * RATE))
    alone, helped = staged({}), staged({"EOG": leads[0], "EMG chin": leads[1]})
    assert not (helped == alone)[TRUSTED_S : FAULT_S - 30].all(axis=1).any()
    np.testing.assert_equal(helped[FAULT_S + 3 :], alone[FAULT_S + 3 :])


@pytest.mark.parametrize("fault", ["pops", "changing level", "heartbeats", "another sleeper"])
def test_restless_noise_gives_exactly_the_eegs_answer(fault):
    random = np.random.default_rng(1)
    noise = random.normal(size=(2, RATE * SECONDS))
    noise[0] = lfilter([0.2], [1, -0.98], noise[0])
    pops = random.normal(0, 20, noise.shape) * (random.random(noise.shape) < 0.1 / RATE)
    sizes = np.array([[20], [2]])
    eye, chin = {
        "pops": sizes * (noise + lfilter([1], [1, -0.97], pops)),
        "changing level": sizes * noise * random.lognormal(0, 0.6, SECONDS // 10).repeat(10 * RATE),
        "heartbeats": sizes * (noise + 10 * (np.cumsum(random.random(noise.shape), 1) % 90 < 4)),
        "another sleeper": np.roll(signals()[1:], 210 * RATE, axis=1),
    }[fault]
    np.testing.assert_equal(staged({"EOG": eye, "EMG chin": chin}), staged({}))


@pytest.mark.parametrize("gain", [0.3, -0.1])
def test_a_lead_that_only_picks_up_the_eeg_gives_exactly_the_eegs_answer(gain):
    eye, chin = gain * signals()[0] + np.random.default_rng(0).normal(0, 0.3, (2, RATE * SECONDS))
    np.testing.assert_equal(staged({"EOG": eye, "EMG chin": chin}), staged({}))


def test_two_eyes_make_a_horizontal_lead_unless_one_is_dead():
    eeg, eye, _ = signals()
    both = staged({"E1-M2": eeg + eye / 2, "E2-M2": eeg - eye / 2})
    np.testing.assert_allclose(both, staged({"EOG": eye}), atol=1e-6)
    np.testing.assert_equal(staged({"E1-M2": eye, "E2-M2": 0 * eye}), staged({}))


def test_leads_give_the_same_in_any_chunks_and_from_a_stream_that_lags():
    eeg, eye, chin = signals()
    first, second = stream(rate=RATE), stream(["EOG", "EMG chin"], RATE, name="body")
    leads, size, feed = np.column_stack([eye, chin]), 170, []
    for at in range(0, len(eeg), size):
        late = max(at - size, 0)
        chunks = Chunk(first, at, eeg[at : at + size, None]), Chunk(second, late, leads[late:at])
        feed.append(Batch((first, second), chunks if at else chunks[:1]))
    np.testing.assert_allclose(answers(feed), staged({"EOG": eye, "EMG chin": chin}), atol=1e-7)


@pytest.mark.parametrize(
    ("labels", "leads"),
    [
        (["EOG horizontal", "EMG submental"], ["EOG horizontal", "EMG submental"]),
        (["EOG LOC-A2", "EOG ROC-A2", "EMG LAT", "Chin"], ["EOG LOC-A2 − EOG ROC-A2", "Chin"]),
        (["EOG(L)", "EOG(R)", "EMG"], ["EOG(L) − EOG(R)", "EMG"]),
        (["VEOG", "HEOG", "Chin1", "Chin2"], ["HEOG", "Chin1 − Chin2"]),
        (["E1-M2", "LOC-ROC", "Chin1-Chin2", "Chin3-Chin2"], ["LOC-ROC", "Chin1-Chin2"]),
        (["EOG vertical", "E1-M2", "EMG leg left", "Leg EMG", "ECG"], []),
        (["HEOGL", "HEOGR", "EMG-L", "EMG-R", "Left EMG"], ["HEOGL − HEOGR"]),
        (["EOG links", "EOG rechts", "Bein EMG", "Neck EMG"], ["EOG links − EOG rechts"]),
        (["EOG-1", "EOG-2", "Bed2_EMG1-EMG2"], ["EOG-1 − EOG-2", "Bed2_EMG1-EMG2"]),
    ],
)
def test_the_leads_are_found_by_their_labels(labels, leads):
    plan = plan_of(["C4-M1", *labels])
    assert [chain.channel.label for chain in plan.leads] == leads
    assert all(label in " ".join(plan.notices) for label in leads)
    assert plan_of(["C4-M1", *labels], channels=("C4-M1",)).leads == ()


def test_leads_at_another_rate_give_nearly_the_same():
    eeg, eye, chin = signals()
    first, second = stream(rate=RATE), stream(["EOG", "EMG chin"], 500, name="body")
    leads = resample_poly(np.column_stack([eye, chin]), 500, RATE)
    feed = [Batch((first, second), (Chunk(first, 0, eeg[:, None]), Chunk(second, 0, leads)))]
    same_rate = staged({"EOG": eye, "EMG chin": chin})
    assert np.nanmean(abs(answers(feed) - same_rate)) < np.nanmean(abs(staged({}) - same_rate)) / 4


def test_a_chin_lead_that_is_only_an_envelope_is_not_used():
    slow = Stream("slow", 1.0, describe_channels(["EMG submental"], ["uV"]))
    assert make_plan([stream(), slow], Settings(), strict=True).leads == ()


@pytest.mark.parametrize(
    ("labels", "unit", "doubt", "warns"),
    [
        (["EEG Fpz-Cz"], "uV", "", False),
        (["C3"], "uV", "", False),
        (["F4-A1", "CZ-A1"], "mV", "", False),
        (["C3", "M2"], "uV", "", False),
        (["C4-M1"], "", "the unit is a guess", False),
        (["C3-Avg"], "uV", "its reference", False),
        (
            ["C3", *(f"P{n}" for n in range(1, 9)), *(f"PO{n}" for n in range(1, 9))],
            "uV",
            "its reference",
            False,
        ),
        (["AF7", "AF8"], "uV", "unusual", True),
        (["F3-C3"], "uV", "unusual", True),
        (["Pz-Oz"], "uV", "unusual", True),
    ],
)
def test_amplitude_is_used_and_a_montage_warned_of_only_with_cause(labels, unit, doubt, warns):
    plan = plan_of(labels, unit)
    assert set(plan.calibrated) == {not doubt}
    assert (doubt or "Amplitude is used") in plan.staging_basis
    assert plan.staging_basis in plan.notices and bool(plan.staging_note) == warns


def test_a_version_1_model_is_said_to_use_neither_amplitude_nor_leads():
    plan = plan_of(["C4-M1", "EOG"], model=str(VERSION_1))
    assert plan.leads == () and "trained without it" in plan.staging_basis
