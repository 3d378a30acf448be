import runpy
import sys
from pathlib import Path

import edfio
import numpy as np

from tests.bayes.signals import EEG_LIKE, simulate_ar

ROOT = Path(__file__).parents[2]


def test_the_script_draws_five_figures_and_finds_two_simulated_states(
    tmp_path, monkeypatch, capsys
):
    night, scoring = tmp_path / "night.edf", tmp_path / "scoring.edf"
    samples = np.r_[simulate_ar([0.3], 30_000), simulate_ar(EEG_LIKE, 30_000)]
    edfio.Edf([edfio.EdfSignal(samples, 100)]).write(night)
    stages = [
        edfio.EdfAnnotation(300 * i, 300, f"Sleep stage {name}") for i, name in enumerate("W2")
    ]
    edfio.Edf([], annotations=stages).write(scoring)
    monkeypatch.setattr(sys, "argv", ["", str(night), str(scoring), "--out", str(tmp_path)])
    runpy.run_path(str(ROOT / "scripts" / "paper_figures.py"), run_name="__main__")
    assert len(list(tmp_path.glob("figure-?.png"))) == 5
    assert "kappa 1.00" in capsys.readouterr().out
