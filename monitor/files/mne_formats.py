"""BrainVision, FIF and EEGLAB files, and MNE's `Raw` objects, read through MNE."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import (
    BLOCK_VALUES,
    NO_OVERRIDES,
    PROBE_S,
    BlockRecording,
    check_size,
    describe,
)
from monitor.files.skips import Skips
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Chunk, Marker, Stream

_FIFF_VOLT = 107
_KNOWN_TYPES = {"eeg", "eog", "emg", "ecg", "resp", "stim"}
# MNE's advice on naming and electrode positions says nothing about the samples.
_HARMLESS = ("naming conventions", "positions", "head radius", "coordinate", "filter")


class MneRecording(BlockRecording):
    """An MNE `Raw`, read a block at a time. Voltages are in volts, as MNE holds them."""

    def __init__(self, raw: Any, name: str, overrides: Overrides = NO_OVERRIDES) -> None:
        self.name, self._raw = name, raw
        declared = float(raw.info["sfreq"])
        rate = overrides.rate or declared
        check_size(rate)
        check_size(rate, raw.n_times / rate)
        if not raw.n_times:
            raise InputError("it holds no samples")
        types = [kind if kind in _KNOWN_TYPES else "misc" for kind in raw.get_channel_types()]
        units = [
            "V" if channel["unit"] == _FIFF_VOLT and kind != "stim" else ""
            for channel, kind in zip(raw.info["chs"], types, strict=True)
        ]
        probe = self._read(0, int(PROBE_S * rate) + 1)
        self.streams = (Stream(name, rate, describe(raw.ch_names, units, types, probe, overrides)),)
        stretch = declared / rate
        annotations = [
            Marker(
                float(note["onset"] - raw.first_time) * stretch,
                str(note["description"]),
                float(note["duration"]) * stretch,
            )
            for note in raw.annotations
        ]
        self._skips = Skips(annotations, self.streams, raw.ch_names)
        self.markers = self._skips.markers
        self.duration_s, self.gaps = self._skips.extent(raw.n_times / rate)
        if (date := raw.info["meas_date"]) is not None:
            # These formats store the recorder's wall clock, which MNE labels UTC.
            first = np.timedelta64(round(raw.first_time * 1e6), "us").item()
            self.start_time = date.replace(tzinfo=None) + first
        self.simulated = "simulated" in (raw.info["description"] or "").lower()

    def _read(self, start: int, length: int) -> np.ndarray:
        stop = min(start + length, self._raw.n_times)
        try:
            samples = self._raw.get_data(start=start, stop=stop, verbose="error")
        except (ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"{self.name} is cut short or damaged: {error}") from error
        return np.array(samples.T, dtype=float, order="C")

    def _blocks(self) -> Iterator[list[Chunk]]:
        (stream,) = self.streams
        length = BLOCK_VALUES // len(stream.channels)
        for start in range(0, self._raw.n_times, length):
            yield self._skips.without_filler(Chunk(stream, start, self._read(start, length)))


def open_with_mne(path: Path, overrides: Overrides) -> MneRecording:
    """Open a `.vhdr`, `.fif`, `.fif.gz` or `.set` file. MNE's warnings become notices."""
    try:
        import mne
    except ImportError:
        raise InputError(
            "this format is read through MNE; run pip install 'sleep-monitor[mne]', "
            "or export the recording as EDF"
        ) from None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            raw = mne.io.read_raw(path, verbose="warning")
        except FileNotFoundError as error:
            missing = Path(error.filename).name if error.filename else error
            raise InputError(
                f"a file that it needs is missing ({missing}); keep them together"
            ) from None
        except Exception as error:  # MNE has no one error for a bad file
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(f"MNE cannot read it, so it may be damaged ({reason})") from error
    recording = MneRecording(raw, path.name, overrides)
    said = [str(item.message) for item in caught if item.category is RuntimeWarning]
    recording.notices = tuple(
        text.partition("\n")[0] for text in said if not any(word in text for word in _HARMLESS)
    )
    return recording
