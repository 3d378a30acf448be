"""Measure the triggers on real sleep, for docs/closed-loop.md.

bursts    how fast added alpha and muscle stop cueing, and how often undisturbed sleep does
night     the default rules on one raw night, through the whole pipeline
subjects  the default rules on unseen subjects' measure tables; trains five models
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from monitor import ArrayRecording, Rule, Settings, open_recording
from monitor.files.scoring.hypnograms import read_hypnogram
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.interlocks import EegWatch
from monitor.pipeline.recording import Recording
from monitor.signals.streams import ARM, Marker
from monitor.sleep.stages import EPOCH_S, N2, N3, STAGES, UNKNOWN
from monitor.triggers.conditions import conditions_of
from monitor.triggers.episodes import APART_S, Episodes
from monitor.triggers.event import TriggerEvent
from monitor.triggers.rules import RECOVER_S, Triggers

RULES = (
    *(Rule(stage=stage, name=stage) for stage in ("N2", "N3", "REM")),
    Rule(stage="N3", name="N3 at 0.8", probability=0.8),
)
BURSTS = ((0, 0), (15, 10), (10, 5), (0, 10), (0, 5), (20, 0), (15, 0), (10, 0))
"""The RMS of alpha and of muscle, in µV."""
BURST_S, RAMP_S, LIMIT_S = 4.0, 0.25, 2.0
READ_S = 600.0

Night = tuple[np.ndarray, Sequence[TriggerEvent]]
"""The scorer's stages, and the triggers' record."""


def real_night(folder: Path) -> tuple[Recording, np.ndarray]:
    stages = read_hypnogram(folder / "night/ucddb018-Hypnogram.edf").stages
    return open_recording(folder / "night/ucddb018-PSG.edf"), stages


def check_bursts(folder: Path) -> None:
    recording, stages = real_night(folder)
    rate = recording.streams[0].rate
    signal = np.concatenate([c.samples[:, 0] for b in recording.batches(READ_S) for c in b.chunks])
    # Undisturbed: the scorer saw only N2 and N3 for a minute on either side.
    calm = np.convolve(np.isin(stages, (N2, N3)), np.ones(5), "same") == 5
    late = np.arange(len(stages)) >= len(stages) // 2  # thresholds were set before this
    groups = {"N2, held out": calm & late & (stages == N2), "N3": calm & (stages == N3)}
    epochs = np.flatnonzero(calm)
    random = np.random.default_rng(2)

    print_row("Alpha, µV", "Muscle, µV", *(f"{name} ({g.sum()})" for name, g in groups.items()))
    for alpha, muscle in BURSTS:
        delays = np.full(len(stages), np.nan)
        for chosen in (epochs[::2], epochs[1::2]):  # a minute apart, so that each is met afresh
            disturbed = signal.copy()
            onsets_s = EPOCH_S * chosen + random.uniform(0, EPOCH_S - BURST_S, len(chosen))
            for first in np.rint(onsets_s * rate).astype(int):
                centre = random.uniform(9, 11)
                added = alpha * burst(centre - 1, centre + 1, rate, random)
                added += muscle * burst(20, rate / 2, rate, random)
                disturbed[first : first + len(added)] += added
            stops_s = np.append(doubts(disturbed, rate), np.inf)
            delays[chosen] = stops_s[np.searchsorted(stops_s, onsets_s, "right")] - onsets_s
        print_row(alpha, muscle, *(f"{(delays[g] <= LIMIT_S).mean():.1%}" for g in groups.values()))

    doubts_s = doubts(signal, rate)
    stopped = (doubts_s[np.diff(doubts_s, prepend=-np.inf) > RECOVER_S] // EPOCH_S).astype(int)
    hourly = (f"{g[stopped].sum() / (g.sum() * EPOCH_S / 3600):.1f}" for g in groups.values())
    print_row("Stops an hour", "nothing added", *hourly)


def burst(low: float, high: float, rate: float, random: np.random.Generator) -> np.ndarray:
    """Noise in a band, of unit RMS, that ramps up and down."""
    time_s = np.arange(round(BURST_S * rate)) / rate
    frequencies = np.fft.rfftfreq(len(time_s), 1 / rate)
    spectrum = np.fft.rfft(random.standard_normal(len(time_s)))
    noise = np.fft.irfft(spectrum * ((low <= frequencies) & (frequencies <= high)), len(time_s))
    return noise / noise.std() * (np.minimum(time_s, BURST_S - time_s) / RAMP_S).clip(max=1)


def doubts(signal: np.ndarray, rate: float) -> np.ndarray:
    """The times at which the EEG would stop any rule, without the help of its stage."""
    pipeline = Pipeline(Settings(hop=EPOCH_S), stage_interval_s=EPOCH_S)
    batches = ArrayRecording(signal, rate, "EEG", "µV").batches(READ_S)
    stretches = [staged for batch in batches for staged in pipeline.push(batch).staged]
    watch = EegWatch(stretches[0].signal.layout)
    return np.sort(
        [time_s for staged in stretches for time_s, _, least in watch.push(staged) if least <= 1]
    )


def check_night(folder: Path) -> None:
    recording, stages = real_night(folder)
    pipeline = Pipeline(Settings(rules=RULES))
    pipeline.push(Batch(markers=(Marker(0, ARM, kind="control"),)))
    events = [e for batch in recording.batches(READ_S) for e in pipeline.push(batch).triggers]
    print_scores([(stages, [*events, *pipeline.finish().triggers])])


def check_subjects(folder: Path) -> None:
    from monitor.training.evaluation import answer, split, subjects
    from monitor.training.nights import read_nights
    from monitor.training.recipe import fit_models

    nights = read_nights([folder / "cassette"], Settings(), print)
    folds = split(nights, 5)
    models = fit_models([fold.training for fold in folds])
    tuning = subjects(nights)[1::3]  # the defaults were chosen on these
    answers = []
    for fold, model in zip(folds, models, strict=True):
        answers += answer([night for night in fold.unseen if night.subject not in tuning], model)
    print(f"{len(subjects([each.night for each in answers]))} subjects, {len(answers)} nights")
    print_scores([(each.night.stages, events_from(each.live, RULES)) for each in answers])


def events_from(probabilities: np.ndarray, rules: tuple[Rule, ...]) -> list[TriggerEvent]:
    """Run the rules on an answer at the end of each epoch."""
    time_s = EPOCH_S * np.arange(1.0, len(probabilities) + 1)
    triggers = Triggers(Episodes())
    triggers.configure(0, conditions_of(rules, None), sham=False)
    triggers.arm(0)
    for now_s, row in zip(time_s.tolist(), probabilities.tolist(), strict=True):
        triggers.answer(now_s, row)
    triggers.pause(time_s[-1])
    return triggers.log.take()


def print_scores(nights: Sequence[Night]) -> None:
    print_row(
        *(
            "Rule",
            "Allowed time in the stage",
            "In N2 or N3",
            "Share of the stage used",
            "Median delay",
        ),
        *("Episodes reached", "Starts a night", "False starts a night"),
    )
    for rule in RULES:
        print_row(rule.name, *score(nights, rule))


def score(nights: Iterable[Night], rule: Rule) -> list[str]:
    """Judge each allowed second by the scorer's stage at that second."""
    name, stage = rule.name, STAGES.index(rule.stage)
    counts, delays_s = [], []
    for stages, events in nights:
        truth = stages.repeat(EPOCH_S)
        times = np.ceil([event.time_s for event in events if event.rule == name]).astype(int)
        allowed = np.searchsorted(times, np.arange(len(truth)), "right") % 2 == 1
        started = truth[times[::2][times[::2] < len(truth)]]
        right, started = allowed & (truth == stage), started[started != UNKNOWN]
        parts = (right, allowed & (truth != UNKNOWN), truth == stage, started != stage)
        deep = allowed & np.isin(truth, (N2, N3))
        counts.append([*(part.sum() for part in parts), len(started), deep.sum()])
        seconds = np.flatnonzero(truth == stage)
        for episode in np.split(seconds, np.flatnonzero(np.diff(seconds) > APART_S) + 1):
            if len(episode):
                cued = episode[right[episode]]
                delays_s.append(cued[0] - episode[0] if len(cued) else np.nan)
    right_s, allowed_s, stage_s, false_starts, starts, deep_s = np.mean(counts, axis=0)
    if not right_s:
        return ["none", "", "0%", "", "0%", f"{starts:.1f}", f"{false_starts:.1f}"]
    return [
        f"{right_s / allowed_s:.1%}",
        f"{deep_s / allowed_s:.1%}",
        f"{right_s / stage_s:.0%}",
        f"{np.nanmedian(delays_s) / 60:.1f} min",
        f"{np.isfinite(delays_s).mean():.0%}",
        f"{starts:.1f}",
        f"{false_starts:.1f}",
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    checks = {"bursts": check_bursts, "night": check_night, "subjects": check_subjects}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/sleep")
    arguments = parser.parse_args()
    checks[arguments.check](arguments.data)
