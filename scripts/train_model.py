"""Rebuilds the shipped model from the Sleep-EDF measure tables. It needs the `train` extra.

python scripts/train_model.py DATA [--out FILE]

DATA holds `cassette/`, `cassette_eog/`, `telemetry/` and `telemetry_leads/`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from public_data import command_line, files

from monitor.cli.messages import progress_bar
from monitor.files.atomic import atomic_path
from monitor.settings import Settings
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.leads import EYE, SPREAD, spread_measures
from monitor.sleep.staging.model import SHIPPED
from monitor.training.nights import ScoredNight, read_nights
from monitor.training.recipe import fit_models

SEED = 0


def sleep_edf(folder: Path) -> list[ScoredNight]:
    """The nights of both studies, with their leads."""
    nights = []
    for table in files(folder, "cassette/*.measures.csv.gz"):
        (night,) = read_nights([table], Settings(), print)
        eyes = folder / "cassette_eog" / table.name.replace("measures", "eog")
        nights.append(with_eye_table(night, eyes))
    telemetry = [folder / "telemetry", folder / "telemetry_leads"]
    return nights + read_nights(telemetry, Settings(), print)


def with_eye_table(night: ScoredNight, path: Path) -> ScoredNight:
    """Add an eye lead's statistics. They are for training only: a missing row betrays a change."""
    rows, leads = np.genfromtxt(path, delimiter=",", names=True), night.measured.leads.copy()
    rows = rows[rows["iqr"] > 0]
    statistics = (rows[name] for name in ("iqr", "std", "skew", "kurtosis"))
    leads[rows["onset_s"].astype(int) // EPOCH_S, EYE, SPREAD] = spread_measures(*statistics)
    return replace(night, measured=replace(night.measured, leads=leads))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()

    nights = sleep_edf(arguments.data)
    with progress_bar("Training", 1, keep=True) as advance:
        (model,) = fit_models([nights], seed=SEED, progress=advance)
    with atomic_path(arguments.out, overwrite=True) as partial:
        partial.write_bytes(model.to_bytes())
    print(f"Wrote {arguments.out} from {len(nights)} nights; SHA-256 {model.sha256}")


if __name__ == "__main__":
    main()
