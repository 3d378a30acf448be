"""Rebuilds the shipped model from the Sleep-EDF measure tables. It needs the `train` extra.

python scripts/train_model.py [--data FOLDER] [--out FILE]
"""

import argparse
from pathlib import Path

from monitor.cli.messages import progress_bar
from monitor.files.atomic import atomic_path
from monitor.settings import Settings
from monitor.sleep.staging.model import SHIPPED
from monitor.training.nights import read_nights
from monitor.training.recipe import fit_models

SEED = 0
STUDIES = ("cassette", "telemetry")


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the shipped model.")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "sleep")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()

    nights = read_nights([arguments.data / study for study in STUDIES], Settings(), print)
    with progress_bar("Training", 1, keep=True) as advance:
        (model,) = fit_models([nights], seed=SEED, progress=advance)
    with atomic_path(arguments.out, overwrite=True) as partial:
        partial.write_bytes(model.to_bytes())
    print(f"Wrote {arguments.out} from {len(nights)} nights; SHA-256 {model.sha256}")


if __name__ == "__main__":
    main()
