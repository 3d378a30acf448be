"""Which traces a scorer sees, and how each is scaled and filtered. It changes no analysis."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import msgspec

from monitor.errors import InputError
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.leads import CHIN_LABEL
from monitor.signals.montage import Derivation, all_channels, best_for_staging, derive
from monitor.signals.sites import MASTOID, split_label
from monitor.signals.streams import Channel, Stream

# The AASM manual's digital specifications: the low and high frequency filters, in Hz.
AASM_FILTERS = {
    "eeg": (0.3, 35.0),
    "eog": (0.3, 35.0),
    "emg": (10.0, 100.0),
    "ecg": (0.3, 70.0),
    "resp": (0.1, 15.0),
}
# Its recommended EEG sites, each with its backup.
AASM_SITES = (("f4", "f3"), ("c4", "c3"), ("o2", "o1"))
SLOW_WAVE_UV = 75.0  # its least peak-to-peak size of a slow wave
SCALES_UV = {"eeg": SLOW_WAVE_UV, "eog": 150.0, "emg": 50.0}
MOST_OTHER_EEG = 6
BUILT_IN_NAMES = AASM, DEFAULT, AS_RECORDED = ("AASM", "Default", "As recorded")

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Trace(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One row of the page. A filter of 0 Hz is off."""

    channel: str
    reference: str = ""
    scale: Amount = 0.0
    """The size of the scale bar, which is half a row high. With 0 it is chosen from the night."""
    highpass: Amount = 0.0
    lowpass: Amount = 0.0
    notch: bool = False
    negative_up: bool = False

    @property
    def label(self) -> str:
        if not self.reference:
            return self.channel
        return "-".join(split_label(name)[1] or name for name in (self.channel, self.reference))


class Montage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Traces, from the top of the page down."""

    name: str
    traces: tuple[Trace, ...]


def usual_trace(item: Derivation, reference: str = "") -> Trace:
    """Return a channel with the AASM's settings for its kind."""
    channel = item.channel
    highpass, lowpass = AASM_FILTERS.get(channel.kind, (0.0, 0.0))
    if highpass >= item.stream.rate / 4:  # a slow EMG channel is an envelope already
        highpass = 0.0
    is_voltage = channel.shown_unit == "µV" and bool(highpass)
    return Trace(
        channel.label,
        reference,
        SCALES_UV.get(channel.kind, 0.0) * is_voltage,
        highpass,
        lowpass,
        notch=channel.kind in ELECTRODE_KINDS,
        negative_up=channel.kind in ("eeg", "eog"),
    )


def built_in(streams: Sequence[Stream]) -> list[Montage]:
    """Return the AASM's montage, as far as the channels allow, and then every channel as it is."""
    items = [item for item in all_channels(streams) if item.channel.kind != "trigger"]
    eeg, eog, emg, ecg, resp, other = (
        [item for item in items if item.channel.kind == kind] for kind in (*AASM_FILTERS, "other")
    )
    mastoids = [item for item in eeg if re.fullmatch(MASTOID, _electrode(item))]
    scalp, is_aasm = _scalp([item for item in eeg if item not in mastoids], mastoids)
    chins = [item for item in emg if CHIN_LABEL.search(item.channel.label)]
    rest = [*(item for item in emg if item not in chins), *resp]
    rest += [item for item in other if re.search("s[ap] ?o2", item.channel.label, re.IGNORECASE)]
    traces = (
        *(_eye(item, mastoids) for item in eog),
        *scalp,
        *_chin(chins),
        *map(usual_trace, (*ecg, *rest)),
    )
    recorded = Montage(AS_RECORDED, tuple(map(usual_trace, items)))
    return [Montage(AASM if is_aasm else DEFAULT, traces), recorded] if traces else [recorded]


@lru_cache(maxsize=4096)
def resolve(channel: str, reference: str, streams: tuple[Stream, ...]) -> Derivation | str:
    """Find a trace's columns by their labels, however they are spelt here, or say why not."""
    available = all_channels(streams)
    try:
        first = derive(channel, available)
        second = derive(reference, available) if reference else None
    except InputError:
        return "not in this recording"
    if second is None:
        return first
    if not _can_subtract(first, second):
        return "its reference differs in rate or unit"
    return Derivation(first.stream, first.channel, first.column, second.column)


def has_lines(channel: Channel) -> bool:
    """Whether a trace gets the ±37.5 µV lines, against which slow waves are judged."""
    return channel.kind == "eeg" and channel.shown_unit == "µV"


def _electrode(item: Derivation) -> str:
    return split_label(item.channel.label)[1].casefold()


def _can_subtract(first: Derivation, second: Derivation) -> bool:
    plain = first.reference is None and second.reference is None
    same_unit = first.channel.shown_unit == second.channel.shown_unit
    return plain and same_unit and first.stream == second.stream


def _against_mastoid(item: Derivation, mastoids: list[Derivation]) -> Trace:
    partners = [mastoid for mastoid in mastoids if _can_subtract(item, mastoid)]
    formed = best_for_staging([item, *partners])[0]
    names = [each.channel.label for each in partners if each.column == formed.reference]
    return usual_trace(item, *names[:1])


def _scalp(items: list[Derivation], mastoids: list[Derivation]) -> tuple[list[Trace], bool]:
    """Return the EEG traces, and whether they are the AASM's three."""
    found, referenced = [], 0
    for sites in AASM_SITES:
        options = [
            _against_mastoid(item, mastoids)
            for site in sites
            for item in items
            if _electrode(item) == site
        ]
        proper = [trace for trace in options if re.match(MASTOID, split_label(trace.label)[2])]
        found += (proper or options)[:1]
        referenced += bool(proper)
    if len(found) < len(AASM_SITES) and (len(items) <= MOST_OTHER_EEG or not found):
        found = [_against_mastoid(item, mastoids) for item in items[:MOST_OTHER_EEG]]
    return found, referenced == len(AASM_SITES)


def _eye(item: Derivation, mastoids: list[Derivation]) -> Trace:
    """E1 and E2 both go against M2, unless they have a reference of their own."""
    label = re.sub(r"(?i)^e[eo]g\W+|\W+(ref|le)$", "", item.channel.label)
    if re.fullmatch("(?i)e[12]|[lr]oc", label):
        for mastoid in sorted(mastoids, key=lambda each: _electrode(each)[1], reverse=True):
            if _can_subtract(item, mastoid) and not split_label(mastoid.channel.label)[2]:
                return usual_trace(item, mastoid.channel.label)
    return usual_trace(item)


def _chin(items: list[Derivation]) -> list[Trace]:
    """One of the electrodes below the jaw goes against the one above it, ChinZ."""
    labels = [re.sub(r"(?i)\W+ref$", "", item.channel.label) for item in items]
    if len(items) < 2 or any(re.search(r"\w[-:]\w", label) for label in labels):
        return list(map(usual_trace, items))
    above = next((i for i, label in enumerate(labels) if label[-1] in "zZ"), 1)
    below = items[above == 0]
    if not _can_subtract(below, items[above]):
        return list(map(usual_trace, items))
    return [usual_trace(below, items[above].channel.label)]
