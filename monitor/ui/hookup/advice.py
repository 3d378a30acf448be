"""What to do about the channels that are not good."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from monitor.insights.mains import Hum

HIGH_HUM_UV = 30.0  # about the size of waking EEG. The notch removes it, but it means poor contact
MOST_NAMED = 8
HUM = "hum"
_LESS_HUM = "Improve the contact, bundle the leads, and move chargers and power cords away."
REMEDIES = {
    "flat": "Check that the lead is plugged in, and that no gel bridges it to the reference.",
    "railed": "The electrode is off, or its lead is broken. Apply it again, or change the lead.",
    "loose": "Part the hair, clean the skin, add paste or water, and fix the electrode down.",
    "noisy": "This is not a body's signal. Apply the electrode again, or try another lead.",
    "mains": _LESS_HUM,
    HUM: _LESS_HUM,
    "repeating": "Turn off the amplifier's test signal, or restart its sender.",
    "wrong unit": "Start again with the true unit, given under Settings or by --unit.",
    "missing": "No samples are arriving. Check the battery, the range and the sender.",
    "movement": "Ask them to lie still, with the jaw slack. If it goes on, tape the lead down.",
}
SHARED = (
    "Every electrode",
    "They share the reference and the ground, so check those two first.",
)
_OF_CONTACT = {"flat", "railed", "loose", "noisy", "mains", HUM}


def advise(
    grades: Mapping[str, str], hums: Mapping[str, Hum], electrodes: Collection[str]
) -> list[tuple[str, str]]:
    """Return a heading and a remedy for each fault, the gravest first."""
    labels = defaultdict(list)
    for label, grade in grades.items():
        humming = grade == "good" and label in hums and hums[label].amplitude > HIGH_HUM_UV
        labels[HUM if humming else grade].append(label)
    advice = [
        (f"{_listed(labels[fault])}: {fault}", remedy)
        for fault, remedy in REMEDIES.items()
        if labels[fault]
    ]
    poor = {label for fault in _OF_CONTACT for label in labels[fault]}
    return [SHARED, *advice] if len(electrodes) > 1 and poor >= set(electrodes) else advice


def _listed(labels: list[str]) -> str:
    more = len(labels) - MOST_NAMED
    return ", ".join(labels[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
