"""Measure the event detectors on real sleep, through the whole pipeline, for docs/events.md.

spindles       F1 against two experts, and how soon a start is known
slow_waves     agreement with YASA's `sw_detect` in N2 and N3; needs YASA
arousals       the index by stage, and how many of the scorer's awakenings have one
eye_movements  densities by stage
regimes        what coupling two hidden Markov chains gains on held-out data
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from public_data import HALF_HOURS, NIGHT, command_line, files, first_channel, print_row, ucd_night

from monitor.bayes.coupled_hmm import RegimeFilter, fit_coupled_hmm
from monitor.history.events import events_between
from monitor.history.night import History
from monitor.insights.regime_pairs import ACTIVITY_RATE, EyesAndChin
from monitor.insights.regimes import ORDER
from monitor.pipeline.detection import SPINDLE_STATES
from monitor.session.offline import analyse
from monitor.sleep.events.event import AROUSAL, EYE_MOVEMENT, SLOW_WAVE, SPINDLE
from monitor.sleep.events.filters import PHASE_BAND_HZ, BandPowers
from monitor.sleep.events.spindles import SIGMA_HZ
from monitor.sleep.stages import EPOCH_S, N2, N3, REM, STAGES, WAKE
from monitor.training.measure_tables import read_measure_table

MARKED_S = 1000  # the first expert went no further
LEAST_OVERLAP = 0.2
SAME_TROUGH_S = 0.25
BLOCK_S = 120


def of_type(history: History, kind: str) -> list:
    return [event for event in events_between(history) if event.type == kind]


def matches(found: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Pair rows of starts and ends one to one, the greatest overlap over union first."""
    starts, ends = np.meshgrid(found[:, 0], marked[:, 0]), np.meshgrid(found[:, 1], marked[:, 1])
    overlap = (np.minimum(*ends) - np.maximum(*starts)) / (np.maximum(*ends) - np.minimum(*starts))
    pairs = []
    while overlap.max() > LEAST_OVERLAP:
        row, column = np.unravel_index(overlap.argmax(), overlap.shape)
        pairs.append((column, row))
        overlap[row], overlap[:, column] = 0, 0
    return np.array(pairs)


def check_spindles(folder: Path) -> None:
    print_row("Recording", "Found", "Marked", "F1, expert 1", "F1, expert 2", "Between experts")
    waits, own_waits = [], []
    for path in files(folder, HALF_HOURS):
        name, history = path.name.removesuffix("-PSG.edf"), analyse(path, fits=False)
        with path.with_name(f"{name}.spindles.csv").open() as file:
            rows = np.array(list(csv.reader(file))[1:], float)
        rows = rows[rows[:, 0] < MARKED_S]
        first, second = (rows[rows[:, 2] == expert, :2].cumsum(axis=1) for expert in (1, 2))
        events = [event for event in of_type(history, SPINDLE) if event.onset_s < MARKED_S]
        found = np.array([(event.onset_s, event.end_s) for event in events])
        pairs = ((found, first), (found, second), (first, second))
        scores = [2 * len(matches(a, b)) / (len(a) + len(b)) for a, b in pairs]
        print_row(name, len(found), f"{len(first)}, {len(second)}", *scores)
        known_s = np.array([s.time_s for s in history.records[SPINDLE_STATES] if s.in_progress])
        known_s = known_s[np.searchsorted(known_s, found[:, 0], "right")]
        own_waits += list(known_s - found[:, 0])
        for marked in (first, second):
            ours, theirs = matches(found, marked).T
            waits += list(known_s[ours] - marked[theirs, 0])
    for whose, delays in (("its own", np.array(own_waits)), ("the expert's", np.array(waits))):
        print(
            f"A start is known a median {np.median(delays):.2f} s after {whose} onset, "
            f"and {np.mean(delays <= 0.5):.0%} within 0.5 s."
        )


def check_slow_waves(folder: Path) -> None:
    import yasa

    recording, stages = ucd_night(folder)
    samples, rate = first_channel(recording), recording.streams[0].rate
    found = yasa.sw_detect(samples, rate, hypno=np.repeat(stages, round(EPOCH_S * rate)))
    theirs = found.summary()["NegPeak"].to_numpy()
    ours = np.array([e.trough_s for e in of_type(analyse(recording, fits=False), SLOW_WAVE)])
    ours = ours[np.isin(stages[(ours // EPOCH_S).astype(int)], (N2, N3))]
    same = abs(ours[:, None] - theirs) < SAME_TROUGH_S
    print(f"Of YASA's {len(theirs)}, {same.any(axis=0).mean():.1%} are found.")
    print(f"Of our {len(ours)}, {same.any(axis=1).mean():.1%} are YASA's.")


def tally(history: History, kind: str, channel: str, stages: np.ndarray) -> np.ndarray:
    """Return the events and the searched minutes of each stage."""
    by_second = np.repeat(stages, EPOCH_S)
    onsets = [int(e.onset_s) for e in of_type(history, kind) if e.onset_s < len(by_second)]
    searched = by_second[history.searched.between(kind, channel, 0, len(by_second))]
    codes = np.arange(len(STAGES))[:, None]
    return np.array([(by_second[onsets] == codes).sum(1), (searched == codes).sum(1) / 60])


def check_arousals(folder: Path) -> None:
    recording, stages = ucd_night(folder)
    history = analyse(recording, fits=False)
    counts, minutes = tally(history, AROUSAL, "", stages)
    print_row("Stage", "Arousals", "Minutes searched")
    for row in zip(STAGES, counts.astype(int), minutes.round().astype(int), strict=True):
        print_row(*row)
    print(f"The index is {60 * counts[1:].sum() / minutes[1:].sum():.1f} an hour of sleep.")
    woke_s = EPOCH_S * (np.flatnonzero((stages[1:] == WAKE) & (stages[:-1] >= N2)) + 1)
    onsets_s = np.array([event.onset_s for event in of_type(history, AROUSAL)])
    near = (abs(woke_s[:, None] - onsets_s) < EPOCH_S).any(axis=1)
    print(f"{near.sum()} of {len(near)} awakenings from N2, N3 or REM have one within an epoch.")


def lead_nights(folder: Path) -> Iterator[tuple[str, History]]:
    for path in files(folder, "telemetry_leads/*.leads.edf"):
        yield path.name.removesuffix(".leads.edf"), analyse(path, fits=False)


def check_eye_movements(folder: Path) -> None:
    tallies = []
    for name, history in lead_nights(folder):
        _, stages = read_measure_table(folder / f"telemetry/{name}.measures.csv.gz")
        tallies.append(tally(history, EYE_MOVEMENT, "EOG horizontal", stages))
    counts, minutes = np.swapaxes(tallies, 0, 1)
    print_row("", *STAGES)
    print_row("A minute", *(counts.sum(axis=0) / minutes.sum(axis=0)).tolist())
    deep = counts[:, [N2, N3]].sum(axis=1) / minutes[:, [N2, N3]].sum(axis=1)
    ratios = counts[:, REM] / minutes[:, REM] / deep
    print("REM over N2 and N3, by night:", *np.sort(ratios).round(1))


def held_out_gain(signals: np.ndarray) -> tuple[float, float]:
    """Fit on alternate blocks, and return the nats a minute gained on the rest, with the error."""
    length = round(BLOCK_S * ACTIVITY_RATE)
    blocks = signals[: len(signals) // length * length].reshape(-1, length, 2)
    blocks = np.pad(blocks, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    fitted, held_out = blocks[::2].reshape(-1, 2), blocks[1::2].reshape(-1, 2)
    coupled, separate = (
        RegimeFilter(fit_coupled_hmm(fitted, order=ORDER, coupled=each, tolerance=1e-4))
        .push(held_out)
        .log_predictive
        for each in (True, False)
    )
    gains = (coupled - separate).reshape(-1, length + 1).sum(axis=1) * 60 / BLOCK_S
    return gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains))


def check_regimes(folder: Path) -> None:
    print_row("Pair", "Recording", "Gain, nats a minute", "Standard error")
    body = np.loadtxt(*files(folder, "santa_fe_b.csv"), delimiter=",", skiprows=1, usecols=(1, 2))
    print_row("Heart and breathing", "Santa Fe B", *held_out_gain(body))
    for path in files(folder, NIGHT) + files(folder, HALF_HOURS):
        history = analyse(path, fits=False)
        samples = history.signal(list(history.channels), 0, history.duration_s)[:, 0]
        rate = history.layouts[0].rate
        powers = BandPowers((PHASE_BAND_HZ, SIGMA_HZ), rate, round(rate / ACTIVITY_RATE))
        print_row("Slow and sigma", path.stem, *held_out_gain(np.sqrt(powers.push(samples).T)))
    gains = []
    for name, history in lead_nights(folder):
        count = int(history.duration_s * ACTIVITY_RATE)
        gains.append(held_out_gain(EyesAndChin(tuple(history.channels)).read(history, 0, count)))
        print_row("Eyes and chin", name, *gains[-1])
    means, errors = np.transpose(gains)
    print_row("Eyes and chin", "all", means.mean(), means.std(ddof=1) / np.sqrt(len(means)))
    print(f"Over twice the error on {np.sum(means > 2 * errors)} of {len(means)} nights.")


CHECKS = {
    "spindles": check_spindles,
    "slow_waves": check_slow_waves,
    "arousals": check_arousals,
    "eye_movements": check_eye_movements,
    "regimes": check_regimes,
}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    arguments = parser.parse_args()
    for check in arguments.checks:
        print(f"\n### {check}\n")
        CHECKS[check](arguments.data)
