"""Cues only while the monitor's heartbeat allows it. Put your stimulus in `cue`.

Usage: python cue_consumer.py SOURCE [RULE]   (beside `sleep-monitor live --publish --arm`)

With a rule's name it follows that rule alone, and otherwise any rule that allows cueing.
"""

import sys

import pylsl

SILENCE_S = 0.5  # no beat for this long means that the monitor has crashed or frozen


def cue(on: bool) -> None:
    print("cue on" if on else "cue off", flush=True)


def main(source: str, rule: str = "") -> None:
    name, found = f"{source} heartbeat {rule}".rstrip(), []
    while not found:
        found = [info for info in pylsl.resolve_streams() if info.name() == name]
    if len(found) > 1:
        sys.exit(f"Several monitors publish {source!r}; give each its own name with --bed.")
    inlet = pylsl.StreamInlet(found[0])
    inlet.info()  # without this, a pull can hang if the monitor dies first
    offset = inlet.time_correction()
    cueing = False
    try:
        while True:
            beats, stamps = inlet.pull_chunk(timeout=SILENCE_S, min_samples=1)
            # Only the newest beat counts, and only if it did not wait in a queue.
            fresh = bool(beats) and pylsl.local_clock() - (stamps[-1] + offset) < SILENCE_S
            if (fresh and beats[-1][0] == 1) != cueing:
                cueing = not cueing
                cue(cueing)
            if beats and not cueing:  # this can block, so never while a cue is on
                offset = inlet.time_correction()
    finally:
        if cueing:
            cue(False)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
