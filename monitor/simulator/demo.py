"""The simulated recording that ships with the package."""

from pathlib import Path

DEMO_SPEED = 30.0
"""The sleeper drops off after about four minutes, which this makes eight seconds."""


def demo_path() -> Path:
    """Return the recording, which a wheel holds beside this module and a checkout at its root."""
    here = Path(__file__).parent
    folder = here / "replay_data"
    return (folder if folder.is_dir() else here.parents[1] / folder.name) / "simulated-PSG.edf"
