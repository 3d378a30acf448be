"""Measure the quality grades, for docs/signals.md.

It prints the percentiles of simulated noise's scores, from which the limits of
`monitor.signals.coloured_noise` are set; how soon simulated faults lose their stage; and how much
of each real recording keeps it.
"""

from collections.abc import Callable

import numpy as np
from public_data import HALF_HOURS, NIGHT, command_line, files, first_channel, patients
from public_data import UCD_RATE as RATE
from scipy import signal

import monitor
from monitor.pipeline.plan import make_plan
from monitor.pipeline.signal_chain import SignalChain
from monitor.settings import Settings
from monitor.signals import coloured_noise, noise_scores
from monitor.signals.spectra import SpectrumMeter
from monitor.signals.streams import Channel, Chunk, Stream
from monitor.sleep.stages import EPOCH_S

TRIALS, BEFORE_S, FAULT_S, ALLOWED_S = 200, 300, 300, 35
random = np.random.default_rng(0)


def noise(count: int, *, filtered: bool = True) -> np.ndarray:
    """A power law of 3 to 30 µV. It may have a knee, a white floor and a recorder's filters."""
    hertz = np.fft.rfftfreq(count, 1 / RATE).clip(min=random.choice([0.01, 0.1, 0.5]))
    power = hertz ** -random.uniform(0, 3)
    knee, floor, low_pass, high_pass = filtered & (random.random(4) < [0.3, 0.5, 0.4, 0.4])
    if knee:
        power = 1 / (1 + (hertz / random.uniform(0.5, 10)) ** 2)
    if floor:
        power += np.interp(random.uniform(3, 50), hertz, power)
    if low_pass:
        power /= 1 + (hertz / random.choice([30, 35, 40, 70])) ** random.choice([2, 4, 8])
    if high_pass:
        power /= 1 + (random.choice([0.3, 0.5, 1]) / hertz) ** random.choice([2, 4])
    samples = np.fft.irfft(np.fft.rfft(random.normal(size=count)) * np.sqrt(power), count)
    return samples / samples.std() * 3 * 10 ** random.random()


def low_passed(count: int) -> np.ndarray:
    """A power law behind a Butterworth low-pass at 20 to 25 Hz."""
    order, corner = random.choice([2, 4, 8]), random.uniform(20, 25)
    sections = signal.butter(order, corner, fs=RATE, output="sos")
    return signal.sosfilt(sections, noise(count, filtered=False))


def swelling(count: int) -> np.ndarray:
    """Noise whose size swings by a factor of 1.5 to 4, every 5 to 40 s."""
    return noise(count) * np.exp(sine(count, 1 / random.uniform(5, 40), random.uniform(0.2, 0.7)))


def popping(count: int) -> np.ndarray:
    """Noise with a step of some 2 to 10 times its size, which decays, every 3 to 20 s."""
    samples, chosen = noise(count), random.random(count) < 1 / RATE / random.uniform(3, 20)
    steps = chosen * random.normal(size=count) * samples.std() * random.uniform(2, 10)
    return samples + signal.lfilter([1], [1, -np.exp(-1 / RATE / random.uniform(0.05, 0.5))], steps)


def sine(count: int, hertz: float, amplitude: float) -> np.ndarray:
    return amplitude * np.sin(2 * np.pi * hertz / RATE * np.arange(count))


def condition(samples: np.ndarray, rate: float = RATE) -> tuple[np.ndarray, np.ndarray]:
    """Return the conditioned signal, and whether each second can be staged from."""
    stream = Stream("EEG", rate, (Channel("C4-M1", "µV", "eeg"),))
    plan = make_plan([stream], Settings(), strict=True).staging
    assert plan is not None
    parts = SignalChain(plan).push(Chunk(stream, 0, samples[:, None]))
    return np.vstack([p.samples for p in parts])[:, 0], np.vstack([p.usable for p in parts])[:, 0]


def staged(samples: np.ndarray, rate: float = RATE) -> np.ndarray:
    """Whether each second from the 30th on has a stage: it and half of the last 30 are usable."""
    usable = condition(samples, rate)[1]
    return usable[EPOCH_S - 1 :] & (np.convolve(usable, np.ones(EPOCH_S), "valid") >= EPOCH_S / 2)


def print_scores() -> None:
    tests: dict[str, Callable[[int], np.ndarray]] = {
        "new": noise,
        "familiar": lambda count: noise(count, filtered=False),
        "above a sine": noise,
        "below the filters": noise,
        "low-passed": low_passed,
        "swelling": swelling,
    }
    for test, (name, make) in zip(noise_scores.TESTS, tests.items(), strict=True):
        signals = [condition(make(FAULT_S * RATE))[0] for _ in range(TRIALS)]
        seconds = np.reshape(signals, (TRIALS, FAULT_S, -1)).swapaxes(0, 1)
        lapped = SpectrumMeter(TRIALS, seconds.shape[2]).push(seconds).lapped
        finder, scores = coloured_noise.ColouredNoiseFinder(TRIALS), []
        whole = np.ones((1, TRIALS), bool)
        for second, terms in enumerate(lapped):
            finder.push(terms[None], whole, ~whole, ~whole)
            if second >= noise_scores.WINDOW:
                scores.append(finder.scores(test))
        found = np.percentile(scores, [50, 99, 99.9, 100]).round(1)
        print(f"Score of noise, {name}: median, 99%, 99.9% and largest {found}")


def print_faults(night: np.ndarray) -> None:
    count = FAULT_S * RATE

    def excerpt(length: int) -> np.ndarray:
        return night[random.integers(len(night) - length) :][:length]

    def frozen(longest_s: float) -> np.ndarray:
        return np.resize(excerpt(round(8 * (longest_s * RATE / 8) ** random.random())), count)

    def slow_sine() -> np.ndarray:
        return sine(count, random.uniform(0.2, 3), random.uniform(30, 150))

    faults: dict[str, Callable[[], np.ndarray]] = {
        "Coloured noise": lambda: noise(count),
        "The same with hum": lambda: noise(count) + sine(count, 50, random.uniform(5, 200)),
        "Noise behind a low-pass at 20 to 25 Hz": lambda: low_passed(count),
        "Noise that swells": lambda: swelling(count),
        "Noise with pops": lambda: popping(count),
        "Frozen buffer of up to 25 s": lambda: frozen(25),
        "The same of up to 10 s, with 1 µV of noise": lambda: (
            frozen(10) + random.normal(size=count)
        ),
        "Slow sine": slow_sine,
        "The same with noise": lambda: slow_sine() + noise(count) / 2,
    }
    for name, fault in faults.items():
        after, alone = (
            np.array([staged(np.r_[excerpt(s * RATE), fault()]) for _ in range(TRIALS)])
            for s in (BEFORE_S, 0)
        )
        late = [runs[:, ALLOWED_S - FAULT_S - 1 :] for runs in (after, alone)]
        print(
            f"{name}: of {TRIALS}, {late[0].any(axis=1).sum()} after EEG and "
            f"{late[1].any(axis=1).sum()} from the start had a stage after {ALLOWED_S} s, "
            f"in {np.mean(late):.3%} of those seconds"
        )


def main() -> None:
    folder, recordings = command_line(__doc__).parse_args().data, {}
    for path in files(folder, NIGHT) + files(folder, HALF_HOURS):
        opened = monitor.open_recording(path)
        recordings[path.stem] = first_channel(opened), opened.streams[0].rate
    print_scores()
    print_faults(next(iter(recordings.values()))[0])
    for name, recording in recordings.items():
        print(f"{name}: {staged(*recording).mean():.1%} of seconds have a stage")
    shares = []
    for patient in patients(folder):
        ends = staged(patient["samples"].ravel())[::EPOCH_S]
        shares += ends[patient["rejected"] == 0].tolist()
    print(f"Wake and N3: {np.mean(shares):.1%} of {len(shares)} epochs not rejected have a stage")


if __name__ == "__main__":
    main()
