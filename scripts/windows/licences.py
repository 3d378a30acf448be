"""Gathers the licences of a portable folder:  licences.py FOLDER"""

import json
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

GPL = Path("/usr/share/common-licenses/GPL-3")
# These bring no text: SQLite is in the public domain, and `vc` holds no file.
WITHOUT_TEXT = ("libsqlite", "vc")
LICENCE_WORDS = ("licen", "copying", "notice", "portaudio-binaries/readme")
NOTICE = """\
sleep-monitor is under the MIT licence. This folder also holds PyQt5, so whoever passes it on
does so under the GNU General Public License, version 3 (GPL-3.txt), and must offer the source of
PyQt5 and Qt with it. sleep-monitor's own source is in python/Lib/site-packages/monitor. Qt is
under the LGPL, version 3, and its libraries can be replaced. There is no warranty.

Each part's own terms are in the folder of its name:

"""

Part = tuple[str, str, list[Path]]


def conda_parts(python: Path) -> Iterator[Part]:
    for path in python.glob("conda-meta/*.json"):
        record = json.loads(path.read_text("utf-8"))
        folder = Path(record["extracted_package_dir"], "info", "licenses")
        yield record["name"], record["version"], [p for p in folder.rglob("*") if p.is_file()]


def wheel_parts(python: Path) -> Iterator[Part]:
    for wheel in metadata.distributions(path=[str(python / "Lib" / "site-packages")]):
        texts = [
            Path(file.locate())
            for file in wheel.files or ()
            if any(word in str(file).lower() for word in LICENCE_WORDS)
            and file.suffix not in (".py", ".pyc")
        ]
        yield wheel.name, wheel.version, [GPL] if wheel.name == "PyQt5" else texts


def gather(folder: Path) -> None:
    python, out, lines = folder / "python", folder / "licences", set()
    for name, version, texts in (*conda_parts(python), *wheel_parts(python)):
        if not texts and name not in WITHOUT_TEXT:
            sys.exit(f"{name} brings no licence")
        lines.add(f"{name} {version}\n")
        for number, text in enumerate(texts, 1):
            (out / name).mkdir(parents=True, exist_ok=True)
            shutil.copy(text, out / name / f"{number}-{text.name}")
    shutil.copy(GPL, out / "GPL-3.txt")
    (out / "README.txt").write_text(NOTICE + "".join(sorted(lines, key=str.lower)), newline="\r\n")


if __name__ == "__main__":
    gather(Path(sys.argv[1]))
