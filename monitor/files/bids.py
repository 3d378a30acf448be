"""Recordings as a BIDS data set: EDF+ files with their sidecars, stages and events."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from monitor.errors import InputError
from monitor.files.atomic import atomic_path
from monitor.files.edf.annotations import read_annotations
from monitor.files.edf.format import read_header
from monitor.files.spreadsheet import as_text, write_rows
from monitor.version import __version__

BIDS_VERSION = "1.9.0"
_TYPES = {"EEG": "EEG", "EOG": "EOG", "EMG": "EMG", "ECG": "ECG", "RESP": "RESP", "TRIGGER": "TRIG"}
_COUNTED = {
    "EEG": "EEG",
    "EOG": "EOG",
    "EMG": "EMG",
    "ECG": "ECG",
    "Misc": "MISC",
    "Trigger": "TRIG",
}
_README = (
    "Sleep recordings, exported by sleep-monitor. Each events.tsv holds a night's stages, lights "
    "and other events. Stages are model-labelled where it has the event 'Stages by sleep-monitor', "
    "but for those under a 'Scored by' event, and otherwise a scorer's.\n"
)


def signal_path(root: Path, participant: str, session: str = "") -> Path:
    """Return where a night's EDF+ file belongs. Labels keep only their letters and digits."""
    if root.is_file():
        raise InputError(f"{root} is a file; give a folder for the BIDS data set")
    entities = [f"sub-{label(participant)}"] + [f"ses-{label(session)}" for _ in session[:1]]
    return root.joinpath(*entities, "eeg", "_".join([*entities, "task-sleep_eeg.edf"]))


def label(text: str) -> str:
    """Return a participant's or session's name as BIDS allows it."""
    plain = unicodedata.normalize("NFKD", re.sub("^(sub|ses)-", "", text))
    if not (letters := re.sub("[^A-Za-z0-9]", "", plain)):
        raise InputError(f"{text!r} has no letter or digit; give another with --participant")
    return letters


def sidecar_paths(signals: Path) -> dict[str, Path]:
    """Return the files that describe an EDF+ file, by their endings."""
    stem = signals.name.removesuffix("eeg.edf")
    return {
        end: signals.with_name(stem + end) for end in ("eeg.json", "channels.tsv", "events.tsv")
    }


def check_free(signals: Path, *, overwrite: bool) -> None:
    """Refuse a night that the data set has already."""
    for path in (signals, *sidecar_paths(signals).values()):
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} already exists; give another --participant or --session, "
                "or pass --overwrite"
            )


def describe(root: Path, signals: Path) -> None:
    """Write the sidecars of an exported file, and enter its participant in the data set.

    They are made from the file itself, and so hold nothing that an anonymous export left out.
    """
    header, paths = read_header(signals), sidecar_paths(signals)
    types = [_TYPES.get(signal.transducer, "MISC") for signal in header.signals]
    rates = [signal.count / header.record_s for signal in header.signals]
    counts = Counter(types)
    _write_json(
        paths["eeg.json"],
        {
            "TaskName": "sleep",
            "SamplingFrequency": max(rates),
            "RecordingDuration": header.records * header.record_s,
            "RecordingType": "discontinuous" if header.discontinuous else "continuous",
            **dict.fromkeys(("EEGReference", "PowerLineFrequency", "SoftwareFilters"), "n/a"),
            **{f"{name}ChannelCount": counts[kind] for name, kind in _COUNTED.items()},
            **({"TaskDescription": "Simulated data"} if header.simulated else {}),
        },
    )
    _write_tsv(
        paths["channels.tsv"],
        ("name", "type", "units", "sampling_frequency"),
        (
            (signal.label, kind, signal.unit.replace("uV", "µV") or "n/a", rate)
            for signal, kind, rate in zip(header.signals, types, rates, strict=True)
        ),
    )
    markers = sorted(read_annotations(header)[1], key=lambda marker: marker.time_s)
    if markers:
        rows = ((m.time_s, m.duration_s, as_text(" ".join(m.text.split()))) for m in markers)
        _write_tsv(paths["events.tsv"], ("onset", "duration", "trial_type"), rows)
    else:
        paths["events.tsv"].unlink(missing_ok=True)
    _enter(root, signals.relative_to(root).parts[0])


def _enter(root: Path, participant: str) -> None:
    """Add what the data set lacks, and keep what its owner has written."""
    if not (description := root / "dataset_description.json").exists():
        made_by = [{"Name": "sleep-monitor", "Version": __version__}]
        fields = {"Name": "Sleep recordings", "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
        _write_json(description, fields | {"GeneratedBy": made_by})
    if not any(root.glob("README*")):
        (root / "README").write_text(_README, encoding="utf-8")
    rows = [["participant_id"]]
    if (table := root / "participants.tsv").exists():
        with table.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            rows = list(filter(any, csv.reader(file, delimiter="\t"))) or rows
    if all(row[0] != participant for row in rows):
        _write_tsv(table, rows[0], [*rows[1:], [participant] + ["n/a"] * (len(rows[0]) - 1)])


def _write_json(path: Path, contents: dict[str, object]) -> None:
    with atomic_path(path, overwrite=True) as partial:
        partial.write_text(json.dumps(contents, indent=2) + "\n", encoding="utf-8")


def _write_tsv(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with atomic_path(path, overwrite=True, private=True) as partial:
        write_rows(partial, columns, rows, "\t")
