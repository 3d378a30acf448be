"""An install in which nothing can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import monitor

KERNEL = """
import numba
from monitor.files.xdf import blocks
print(blocks.__file__, blocks._scan.stats.cache_path, sep="\\n")
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_compiled_code_goes_to_the_users_cache_or_else_lasts_one_run(tmp_path, has_home):
    package, blocked = tmp_path / "monitor", tmp_path / "blocked"
    shutil.copytree(monitor.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even an administrator.
    for path in (blocked, *(p.with_name("__pycache__") for p in package.rglob("__init__.py"))):
        path.touch()
    home = tmp_path / "home" if has_home else blocked
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    variables |= {"SLEEP_MONITOR_HOME": str(home), "NUMBA_CACHE_DIR": "", "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-c", KERNEL],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    source, cache = map(Path, done.stdout.splitlines())
    assert source.is_relative_to(package)
    assert cache.is_relative_to(home) == cache.exists() == has_home
