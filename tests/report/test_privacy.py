from pathlib import Path

import pytest

from monitor.history.night import History
from monitor.pipeline.results import Results
from monitor.report.page import write_report
from monitor.report.privacy import without_folders
from monitor.settings import Settings
from monitor.sleep.staging.model import load_model


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Recording to /home/ann/sleep study/n.xdf", "Recording to n.xdf"),
        (r"Resuming C:\Users\Ann O'Lee\n.xdf; at last", "Resuming n.xdf; at last"),
        (r'sounds = ["D:\\ann\\a.wav", "/Users/ann/b.wav"]', 'sounds = ["a.wav", "b.wav"]'),
        (r"\\server\ann\a.xdf moved to ../ann/b.xdf", "a.xdf moved to b.xdf"),
        (f"no room in {Path.home()}.", "no room in ~."),
        *((text, text) for text in ("/muse/elements/blink", "µV²/Hz, N2 / N3, 1/2/2024")),
    ],
)
def test_only_folders_are_taken_out(text, expected):
    assert without_folders(text) == expected


def test_no_folder_reaches_the_report(tmp_path):
    folder = tmp_path / "Ann Lee"
    folder.mkdir()
    (folder / "own.npz").write_bytes(load_model().to_bytes())
    settings, history = Settings(model=str(folder / "own.npz")), History()
    history.write(Results(0, settings, notices=(f"Recording to {folder / 'a.xdf'}",)))
    about = {"name": str(folder / "a.xdf"), "start_time": None, "origin": "live"}
    write_report(tmp_path / "a.html", history, settings=settings, **about)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Recording to a.xdf" in page and "own.npz" in page
    assert "Ann Lee" not in page and tmp_path.name not in page
