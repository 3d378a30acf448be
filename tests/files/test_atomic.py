import pytest

from monitor.errors import InputError
from monitor.files.atomic import atomic_path


def test_the_file_appears_only_when_whole(tmp_path):
    path = tmp_path / "new" / "result.csv"
    with atomic_path(path) as partial:
        partial.write_text("whole")
        assert not path.exists()
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [
        ("result.csv", "whole")
    ]


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path, overwrite=True) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    path = tmp_path / "result.csv"
    with pytest.raises(InputError, match="already exists"), atomic_path(path):
        path.write_text("theirs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]
