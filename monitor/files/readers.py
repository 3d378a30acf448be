"""Opens any recording, and finds the recordings in folders."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES
from monitor.pipeline.recording import Recording
from monitor.signals.overrides import Overrides

EDF_SUFFIXES = (".edf", ".bdf", ".rec")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
MNE_SUFFIXES = (".vhdr", ".fif", ".fif.gz", ".set")
SUFFIXES = (*EDF_SUFFIXES, ".xdf", *TEXT_SUFFIXES, *MNE_SUFFIXES)

HYPNOGRAM_WORDS = "hypnogram|hypno|(?:sleep.?)?(?:stages?|staging|scoring)"
_HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
_NOT_A_RECORDING = re.compile(
    rf"(.*[-_. ])?({HYPNOGRAM_WORDS})|.*\.(fits|measures|markers|triggers|states)"
    r"|summary|readme|license|notes|records|sha256sums|.*_(events|channels|electrodes|scans)"
    r"|participants"
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that there is something to read, and name the file in any error from the block."""
    try:
        if path.is_dir():
            raise InputError("it is a folder; name a file in it")
        if not path.stat().st_size:
            raise InputError("it is empty")
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check its name and folder") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror or error})") from None
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path}: {error}") from None


def open_recording(path: str | Path, overrides: Overrides = NO_OVERRIDES) -> Recording:
    """Open a recording of any supported format, which its suffix names."""
    path = Path(path)
    name = path.name.lower()
    with reading(path):
        if name.endswith(EDF_SUFFIXES):
            from monitor.files.edf.reader import EdfRecording

            return EdfRecording(path, overrides)
        if name.endswith(".xdf"):
            from monitor.files.xdf.reader import XdfRecording

            return XdfRecording(path, overrides)
        if name.endswith(TEXT_SUFFIXES):
            from monitor.files.text.reader import TextRecording

            return TextRecording(path, overrides)
        if name.endswith(MNE_SUFFIXES):
            from monitor.files.mne_formats import open_with_mne

            return open_with_mne(path, overrides)
        if header := _HEADER_OF.get(path.suffix.lower()):
            raise InputError(f"it is one part of a recording; open the {header} file beside it")
        raise InputError(f"its format is unknown; these can be read: {' '.join(SUFFIXES)}")


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """Return the files named and the recordings under the folders named, each once.

    In folders, hidden files, hypnograms and this program's results are passed over. A named file
    is returned even if it is missing, so that it fails alone when it is opened.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = [path]
        if path.is_dir():
            files = [file for file in sorted(path.rglob("*")) if _is_recording(file, path)]
            if not files:
                raise InputError(f"{path} holds no recording; looked for {' '.join(SUFFIXES)}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _is_recording(file: Path, folder: Path) -> bool:
    return (
        file.name.lower().endswith(SUFFIXES)
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not _NOT_A_RECORDING.fullmatch(file.stem.lower())
        and file.is_file()
    )
