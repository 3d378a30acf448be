import os
import subprocess
import sys
from importlib import import_module

import pytest
from pyqtgraph.Qt import QT_LIB

OPEN = """
from monitor.ui.shell import app, availability
assert not availability.window_problem() and not str(availability.qt_plugins()).isascii()
app.application()
"""


@pytest.mark.skipif(
    sys.platform == "win32" or QT_LIB != "PyQt5",
    reason="it is PyQt5's fault; on Windows, scripts/windows/check tries it",
)
def test_qt_starts_when_installed_under_a_name_that_is_not_ascii(tmp_path):
    (folder := tmp_path / "Müller 睡眠").mkdir()
    (folder / QT_LIB).symlink_to(import_module(QT_LIB).__path__[0])
    path = os.pathsep.join([str(folder), *sys.path])
    subprocess.run([sys.executable, "-c", OPEN], env=os.environ | {"PYTHONPATH": path}, check=True)
