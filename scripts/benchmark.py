"""Runs the benchmarks, each in its own process on one thread, and prints Markdown tables.

Usage: python scripts/benchmark.py [NAME ...] [--quick] [--data FOLDER]

FOLDER holds the real recordings, as docs/data.md lays them out.
"""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import DATA_VARIABLE, Row

FOLDER = Path(__file__).parent
ENVIRONMENT = {
    "LSLAPICFG": str(FOLDER.resolve().parent / "tests" / "lsl_loopback.cfg"),
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
}


def amount(value: float, unit: str) -> str:
    if unit == "s" and 0 < value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table_line(row: Row) -> str:
    peer = ratio = ""
    if row.theirs is not None:
        peer = f"{row.peer}: {amount(row.theirs, row.unit)}"
        ratio = amount(row.theirs / row.ours, "×")
    return f"| {row.job} | {amount(row.ours, row.unit)} | {peer} | {ratio} |"


def main() -> None:
    modules = (FOLDER / "benchmarks").glob("*.py")
    names = sorted(path.stem for path in modules if "\ndef run(" in path.read_text("utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--quick", action="store_true", help="shorter runs, for a first look")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the real recordings")
    arguments = parser.parse_args()
    if arguments.data:
        os.environ[DATA_VARIABLE] = str(arguments.data.resolve())
    os.environ.update(ENVIRONMENT)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' imports come from cached bytecode
    if len(arguments.names) != 1:
        command = [sys.executable, __file__, *["--quick"] * arguments.quick]
        sys.exit(max(subprocess.call([*command, name]) != 0 for name in arguments.names or names))
    name = arguments.names[0]
    rows = importlib.import_module(f"benchmarks.{name}").run(arguments.quick)
    print(f"\n### {name}\n\n| Job | Ours | Beside | Theirs ÷ ours |\n|---|---|---|---|")
    print("\n".join(map(table_line, rows)))


if __name__ == "__main__":
    main()
