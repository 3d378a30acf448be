"""How often real eye and chin leads count, and how often simulated noise in their place does.

    python scripts/check_leads.py DATA [--seed N]

DATA holds `telemetry/` and `telemetry_leads/`. Noise has the real lead's usual size, and takes its
place for the whole night, or from the middle of the night on.
"""

from collections.abc import Callable

import numpy as np
from public_data import command_line, files, print_row
from scipy.signal import lfilter

from monitor import open_recording
from monitor.settings import Settings
from monitor.sleep.stages import EPOCH_S, likeliest
from monitor.sleep.staging.classifier import Classifier
from monitor.sleep.staging.features import scaled_measures
from monitor.sleep.staging.lead_evidence import LeadEvidence
from monitor.sleep.staging.leads import LEAD_KINDS, LEAD_RATE, LEAD_WINDOW, LeadBuffer, no_leads
from monitor.sleep.staging.measures import RATE
from monitor.sleep.staging.model import load_model
from monitor.training.nights import ScoredNight, read_nights

SMOOTHNESS = (0.9, 0.0)  # of the eye's noise and the chin's: an AR(1) coefficient
MODEL = load_model()


def pops(noise: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Three a minute."""
    sizes = random.normal(0, 15, len(noise)) * (random.random(len(noise)) < 0.05 / LEAD_RATE)
    return noise + lfilter([1], [1, -0.8], sizes)


def changing_level(noise: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Every 20 s, on average."""
    spans = np.cumsum(random.random(len(noise)) < 0.05 / LEAD_RATE)
    return noise * random.lognormal(0, 0.6, spans[-1] + 1)[spans]


def heartbeats(noise: np.ndarray, random: np.random.Generator) -> np.ndarray:
    beats = np.cumsum(random.normal(LEAD_RATE, 1, len(noise) // LEAD_RATE)).astype(int)
    return noise + 8 * np.isin(np.arange(len(noise)), beats)


NOISES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "Steady noise": lambda noise, random: noise,
    "Noise with pops": pops,
    "Noise of changing level": changing_level,
    "Noise with heartbeats": heartbeats,
}


class Trial:
    """One night's EEG, beside its own leads or others."""

    def __init__(self, night: ScoredNight, signals: np.ndarray) -> None:
        self.signals, self.values = signals, scaled_measures(night.measured.eeg)
        self.phases = np.ones(len(self.values))
        self.eeg = Classifier(MODEL, night.measured.calibrated).push(self.values, self.phases)

    def noise(self, lead: int, random: np.random.Generator) -> np.ndarray:
        noise = lfilter([1], [1, -SMOOTHNESS[lead]], random.normal(size=len(self.signals)))
        size, real = (np.median(abs(np.diff(each))) for each in (noise, self.signals[:, lead]))
        return noise * real / size

    def effect(self, lead: int, signal: np.ndarray) -> np.ndarray:
        """`(2, epochs)`: where this signal counts, and where it changes the stage."""
        buffer, measures = LeadBuffer(lead), no_leads(len(self.eeg))
        alive = np.ptp(signal.reshape(-1, LEAD_RATE), axis=1) > 0
        buffer.write(0, signal.repeat(RATE // LEAD_RATE), alive)
        ends = EPOCH_S * np.arange(1, len(measures) + 1)
        measures[:, lead] = buffer.measure(ends, self.phases == 1)
        evidence = LeadEvidence(MODEL.leads)
        revised, used = evidence.push(self.eeg, self.values, measures, self.phases)
        return np.array([used[:, lead], likeliest(revised) != likeliest(self.eeg)])

    def faulty(self, lead: int, fault: np.ndarray) -> list[int]:
        """Epochs that count if a fault lasts all night; and its effect if it starts halfway."""
        middle, late = len(self.eeg) // 2, fault.copy()
        late[: middle * LEAD_WINDOW] = self.signals[: middle * LEAD_WINDOW, lead]
        return [self.effect(lead, fault)[0].sum(), *self.effect(lead, late)[:, middle:].sum(axis=1)]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    arguments = parser.parse_args()

    data, random, trials = arguments.data, np.random.default_rng(arguments.seed), []
    for path in files(data, "telemetry_leads/*.leads.edf"):
        table = data / "telemetry" / path.name.replace("leads.edf", "measures.csv.gz")
        (night,) = read_nights([table], Settings(), print)
        signals = np.concatenate([b.chunks[0].samples for b in open_recording(path).batches(3600)])
        trials.append(Trial(night, signals))

    for lead, kind in enumerate(LEAD_KINDS):
        used = [trial.effect(lead, trial.signals[:, lead])[0] for trial in trials]
        first = [np.append(each, True).argmax() * EPOCH_S / 60 for each in used]
        print(
            f"\n{kind.upper()}: counts in {np.concatenate(used).mean():.0%} of epochs; first after "
            f"{np.median(first):.0f} minutes in the median night, and {max(first):.0f} at most"
        )
        print_row(
            "Fault", "All night: each count", "From the middle: mean", "Most", "Stages changed"
        )
        faults = {
            name: [add(t.noise(lead, random), random) for t in trials]
            for name, add in NOISES.items()
        }
        faults["Another sleeper's lead"] = [
            np.resize(trials[number - 2].signals[:, lead], len(trial.signals))
            for number, trial in enumerate(trials)
        ]
        for name, signals in faults.items():
            counts = [trial.faulty(lead, each) for trial, each in zip(trials, signals, strict=True)]
            whole, late, changed = np.transpose(counts)
            print_row(name, whole[whole > 0].tolist(), late.mean(), late.max(), changed.mean())


if __name__ == "__main__":
    main()
