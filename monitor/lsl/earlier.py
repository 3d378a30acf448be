"""Tells the streams of a resumed night's sleeper from everyone else's."""

from collections.abc import Iterable, Sequence

from monitor.errors import InputError
from monitor.lsl.choice import is_eeg, must_choose, named_streams, spells, with_replay_parts
from monitor.lsl.device import identity
from monitor.lsl.discovery import FoundStream, with_selectors
from monitor.lsl.replay import ReplayPart
from monitor.timeline.description import Description


class EarlierStreams:
    """The streams that a night took before it was interrupted, in the order of their connections.

    `excluded` has the uids and source ids of the lookalikes that ran beside them.
    """

    def __init__(self, descriptions: Iterable[Description], excluded: Iterable[str] = ()) -> None:
        latest = {identity(each): each for each in descriptions}.values()
        listed = with_selectors([_as_found(each) for each in latest])
        self.by_label = {found.selector: each for found, each in zip(listed, latest, strict=True)}
        self.lead = next((each for each in latest if not each.is_markers), None)
        """The first signal, which names the night's outlets."""
        self.excluded = frozenset(excluded)

    def host_of(self, name: str) -> str | None:
        """Return the host of the earlier stream that a `--stream` name spells, if any."""
        streams = map(_as_found, self.by_label.values())
        return next((each.host for each in streams if spells(name.partition("#")[0], each)), None)

    def labels(self, descriptions: Iterable[Description]) -> set[str]:
        """Return the labels of the earlier streams that these connections continue."""
        identities = set(map(identity, descriptions))
        return {label for label, each in self.by_label.items() if identity(each) in identities}

    def returned(
        self, label: str, found: Sequence[FoundStream], names: Sequence[str]
    ) -> list[FoundStream]:
        """Return the outlets that may be an earlier stream's. Only connecting shows a serial."""
        earlier = self.by_label[label]
        alike = [
            stream
            for stream in found
            if stream.looks == _as_found(earlier).looks
            and self.excluded.isdisjoint((stream.uid, stream.source_id))
        ]
        alike = [each for each in alike if bool(ReplayPart.of(each)) == earlier.replay] or alike[:1]
        alike = [each for each in alike if each.source_id == earlier.source_id] or alike
        alike = [each for each in alike if any(spells(name, each) for name in names)] or alike
        if len(alike) > 1 and not earlier.serial_number:
            raise must_choose(f"several devices could be this night's {label!r}", alike)
        return with_replay_parts(alike[:1], found)

    def additions(self, name: str, found: Sequence[FoundStream]) -> list[FoundStream]:
        """Return the new streams that `name` spells. Other EEG is another sleeper's."""
        known = {_as_found(each).looks for each in self.by_label.values()}
        streams = named_streams(name, [stream for stream in found if stream.looks not in known])
        others = [stream for stream in streams if is_eeg(stream) or ReplayPart.of(stream)]
        if others and not self.host_of(name):
            raise InputError(
                f"{others[0].selector!r} is not from the night that is being resumed, which has "
                f"{', '.join(map(repr, self.by_label))}; "
                "start a new recording for it, or name its own with --record"
            )
        return [stream for stream in streams if stream not in others]


def _as_found(each: Description) -> FoundStream:
    return FoundStream(
        each.name,
        each.type,
        each.hostname,
        each.channel_count,
        each.rate,
        local=True,
        source_id=each.source_id,
    )
