from pathlib import Path

import pytest

from monitor.report.privacy import without_folders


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
