"""Measure the triggers on real sleep, for docs/rule-accuracy.md.

bursts    how fast added alpha and muscle stop cueing, and how often undisturbed sleep does
raw       the default rules on raw recordings, through the whole pipeline
wake      how much of other patients' wake the default rules allow
subjects  the default rules on unseen subjects' measure tables; trains five models
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from public_data import (
    HALF_HOURS,
    NIGHT,
    READ_S,
    UCD_RATE,
    command_line,
    files,
    first_channel,
    patients,
    print_row,
    scored,
    ucd_night,
)

from monitor import ArrayRecording, Rule, Settings
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.interlocks import EegWatch
from monitor.pipeline.recording import Recording
from monitor.protocol import SENSITIVITIES, by_name
from monitor.signals.streams import ARM, Marker
from monitor.sleep.stages import EPOCH_S, N2, N3, STAGES, UNKNOWN, WAKE
from monitor.triggers.conditions import conditions_of
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import TriggerEvent, allowed_spans
from monitor.triggers.rules import RECOVER_S, Triggers

RULES = tuple(Rule(stage=stage) for stage in (("N2", "N3"), "N2", "N3", "REM"))
BURSTS = ((0, 0), (15, 10), (10, 5), (0, 10), (0, 5), (20, 0), (10, 0))
"""The RMS of alpha and of muscle, in µV."""
BURST_S, RAMP_S, LIMIT_S = 4.0, 0.25, 2.0
HELD_OUT_FROM = 521  # the epoch that halves the undisturbed N2; thresholds were set before it

Night = tuple[np.ndarray, Sequence[TriggerEvent]]
"""The scorer's stages, and the triggers' record."""


def check_bursts(folder: Path) -> None:
    recording, stages = ucd_night(folder)
    signal, rate = first_channel(recording), recording.streams[0].rate
    # Undisturbed: the scorer saw only N2 and N3 for a minute on either side.
    calm = np.convolve(np.isin(stages, (N2, N3)), np.ones(5), "same") == 5
    late, light = np.arange(len(stages)) >= HELD_OUT_FROM, calm & (stages == N2)
    groups = {"N2": light & ~late, "N2, held out": light & late, "N3": calm & (stages == N3)}
    epochs = np.flatnonzero(calm)
    random = np.random.default_rng(2)

    columns = (f"{name} ({group.sum()}): low, normal, high" for name, group in groups.items())
    print_row("Alpha, µV", "Muscle, µV", *columns)
    for alpha, muscle in BURSTS:
        delays = np.full((len(SENSITIVITIES), len(stages)), np.nan)
        for chosen in (epochs[::2], epochs[1::2]):  # a minute apart, so that each is met afresh
            disturbed = signal.copy()
            onsets_s = EPOCH_S * chosen + random.uniform(0, EPOCH_S - BURST_S, len(chosen))
            for first in np.rint(onsets_s * rate).astype(int):
                centre = random.uniform(9, 11)
                added = alpha * burst(centre - 1, centre + 1, rate, random)
                added += muscle * burst(20, rate / 2, rate, random)
                disturbed[first : first + len(added)] += added
            for row, stops_s in zip(delays, interruptions(disturbed, rate), strict=True):
                following = np.searchsorted(stops_s, onsets_s, "right")
                row[chosen] = np.append(stops_s, np.inf)[following] - onsets_s
        shares = ((delays[:, group] <= LIMIT_S).mean(axis=1) for group in groups.values())
        print_row(alpha, muscle, *(", ".join(f"{each:.0%}" for each in row) for row in shares))

    stopped = [
        (stops_s[np.diff(stops_s, prepend=-np.inf) > RECOVER_S] // EPOCH_S).astype(int)
        for stops_s in interruptions(signal, rate)
    ]
    hourly = (
        ", ".join(f"{group[each].sum() / (group.sum() * EPOCH_S / 3600):.0f}" for each in stopped)
        for group in groups.values()
    )
    print_row("Stops an hour", "nothing added", *hourly)


def burst(low: float, high: float, rate: float, random: np.random.Generator) -> np.ndarray:
    """Noise in a band, of unit RMS, that ramps up and down."""
    time_s = np.arange(round(BURST_S * rate)) / rate
    frequencies = np.fft.rfftfreq(len(time_s), 1 / rate)
    spectrum = np.fft.rfft(random.standard_normal(len(time_s)))
    noise = np.fft.irfft(spectrum * ((low <= frequencies) & (frequencies <= high)), len(time_s))
    return noise / noise.std() * (np.minimum(time_s, BURST_S - time_s) / RAMP_S).clip(max=1)


def interruptions(signal: np.ndarray, rate: float) -> list[np.ndarray]:
    """The times at which the EEG would stop a rule of each sensitivity, whatever the stage."""
    pipeline = Pipeline(Settings(), stage_interval_s=EPOCH_S, stage_only=True)
    batches = ArrayRecording(signal, rate, "EEG", "µV").batches(READ_S)
    stretches = [staged for batch in batches for staged in pipeline.push(batch).staged]
    watch = EegWatch(stretches[0].signal.layout)
    found = [interlock for staged in stretches for interlock in watch.push(staged)]
    return [
        np.sort([each.time_s for each in found if each.least <= level])
        for level in range(len(SENSITIVITIES))
    ]


def dry_run(recording: Recording) -> list[TriggerEvent]:
    pipeline = Pipeline(Settings(rules=RULES), fits=False)
    pipeline.push(Batch(markers=(Marker(0, ARM, kind="control"),)))
    events = [e for batch in recording.batches(READ_S) for e in pipeline.push(batch).triggers]
    return [*events, *pipeline.finish().triggers]


def check_raw(folder: Path) -> None:
    everything = []
    for group in (NIGHT, HALF_HOURS):
        nights = [(stages, dry_run(each)) for each, stages in map(scored, files(folder, group))]
        print(f"{group}: {len(nights)} recordings")
        print_scores(nights)
        everything += nights
    print("All")
    print_scores(everything)


def check_wake(folder: Path) -> None:
    """Each patient's epochs are joined in the night's order. With both, N3 runs into wake."""
    for kept in (["W"], ["W", "N3"]):
        nights = []
        for patient in patients(folder):
            rows = np.isin(patient["stage"], kept)
            samples = patient["samples"][rows].ravel()
            stages = np.array([STAGES.index(stage) for stage in patient["stage"][rows]])
            nights.append((stages, dry_run(ArrayRecording(samples, UCD_RATE, "C3-M2", "µV"))))
        print(" and ".join(kept))
        print_scores(nights)


def check_subjects(folder: Path) -> None:
    from monitor.training.evaluation import answer, split, subjects
    from monitor.training.nights import read_nights
    from monitor.training.recipe import fit_models

    nights = read_nights(files(folder, "cassette"), Settings(), print)
    folds, tuning = split(nights, 5), subjects(nights)[1::3]  # the defaults were chosen on these
    models = fit_models([fold.training for fold in folds])
    answers = [
        each
        for fold, model in zip(folds, models, strict=True)
        for each in answer(fold.unseen, model)
    ]
    for title, is_tuning in (("For choosing", True), ("Held out", False)):
        chosen = [each for each in answers if (each.night.subject in tuning) == is_tuning]
        people = {each.night.subject for each in chosen}
        print(f"{title}: {len(people)} subjects, {len(chosen)} nights")
        print_scores([(each.night.stages, events_from(each.live)) for each in chosen])


def events_from(probabilities: np.ndarray) -> list[TriggerEvent]:
    """Run the rules on an answer at the end of each epoch."""
    time_s = EPOCH_S * np.arange(1.0, len(probabilities) + 1)
    triggers = Triggers(Episodes())
    triggers.configure(0, conditions_of(RULES, None), sham=False)
    triggers.arm(0)
    for now_s, row in zip(time_s.tolist(), probabilities.tolist(), strict=True):
        triggers.answer(now_s, row)
    triggers.pause(time_s[-1])
    return triggers.log.take()


def print_scores(nights: Sequence[Night]) -> None:
    print_row(
        *("Rule", "Minutes of the stage", "Share used", "Allowed time that is right"),
        *("In N2 or N3", "Share of wake allowed", "Mean run"),
    )
    for name, rule in by_name(RULES).items():
        print_row(name, *score(nights, name, rule))


def score(nights: Iterable[Night], name: str, rule: Rule) -> list[str]:
    """Judge each allowed second by the scorer's stage at that second."""
    truths, allowances, runs_s = [], [], []
    for stages, events in nights:
        spans = allowed_spans(events).get(name, [])
        truths.append(stages.repeat(EPOCH_S))
        allowances.append(np.searchsorted(np.ravel(spans), np.arange(len(truths[-1])) + 0.5) % 2)
        runs_s += [stop_s - start_s for start_s, stop_s in spans]
    truth = np.concatenate(truths)
    allowed = (np.concatenate(allowances) == 1) & (truth != UNKNOWN)
    wanted = np.isin(truth, [STAGES.index(stage) for stage in rule.stages])

    def share(part: np.ndarray, whole: np.ndarray, digits: int = 1) -> str:
        return f"{part[whole].mean():.{digits}%}" if whole.any() else ""

    return [
        f"{wanted.sum() / 60:.0f}",
        share(allowed, wanted),
        share(wanted, allowed),
        share(np.isin(truth, (N2, N3)), allowed),
        share(allowed, truth == WAKE, 2),
        f"{np.mean(runs_s):.0f} s" if runs_s else "",
    ]


if __name__ == "__main__":
    checks = {
        "bursts": check_bursts,
        "raw": check_raw,
        "wake": check_wake,
        "subjects": check_subjects,
    }
    parser = command_line(__doc__)
    parser.add_argument("check", choices=checks)
    arguments = parser.parse_args()
    checks[arguments.check](arguments.data)
