import os
import subprocess
import sys

import pytest

from monitor.errors import InputError
from monitor.lsl import config, library


@pytest.fixture
def configured(monkeypatch):
    """What `load_lsl` would tell liblsl. The real library keeps the tests' own confinement."""
    contents = []
    monkeypatch.setattr(library.load_lsl(), "set_config_content", contents.append)
    monkeypatch.setattr(library, "_loaded", None)
    return contents


def test_a_users_own_config_is_never_overridden(configured):
    library.load_lsl(network=False)
    assert configured == []


@pytest.mark.parametrize("network", [False, True])
def test_without_a_config_the_scope_follows_the_request(configured, monkeypatch, tmp_path, network):
    monkeypatch.setattr(library, "user_config", lambda: None)
    library.load_lsl(network=network)
    (tmp_path / "given.cfg").write_text(*configured)
    values = config.read_config(tmp_path / "given.cfg")
    assert values.get("multicast.ResolveScope") == (None if network else "machine")
    assert values["lab.KnownPeers"] == "{127.0.0.1}"


@pytest.mark.parametrize("line", ["# a comment", "ResolveScope = link", "TTLOverride ="])
def test_a_config_that_liblsl_would_ignore_is_refused(configured, monkeypatch, tmp_path, line):
    (tmp_path / "lsl.cfg").write_text(f"[multicast]\nResolveScope = machine\n{line}\n")
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl.cfg"))
    with pytest.raises(InputError, match="line 3"):
        library.load_lsl()


def test_a_config_that_is_not_there_is_refused(configured, monkeypatch, tmp_path):
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "typo.cfg"))
    with pytest.raises(InputError, match="correct or unset"):
        library.load_lsl()


def test_a_missing_liblsl_is_one_line_with_the_remedy(tmp_path):
    (tmp_path / "pylsl.py").write_text("raise RuntimeError('LSL binary library was not found')")
    done = subprocess.run(
        [sys.executable, "-m", "monitor", "list"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "conda install" in done.stderr and len(done.stderr.splitlines()) == 1
