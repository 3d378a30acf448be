"""Makes the manual's pictures of the window, Review and the ward, from the simulated demos.

Usage: python scripts/screenshots.py [OUT.png]

The others are `review.png` and `ward.png`, in the same folder.

It needs no display. Fonts are this computer's, so the picture differs a little between systems.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ.update(QT_QPA_PLATFORM="offscreen", QT_FONT_DPI="96", QT_SCALE_FACTOR="1.5")

from pyqtgraph.Qt import QtCore, QtGui

from monitor.session.choices import Choices
from monitor.settings import Settings
from monitor.ui.shell.app import application
from monitor.ui.shell.opening import demo_night
from monitor.ui.shell.window import MainWindow
from monitor.ui.ward.demo import STAGGER_S, simulated_ward
from monitor.ui.ward.window import WardWindow

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "window.png"
SIZE = (1280, 800)
WARD_S = 5700
MOMENT_S = 3130.0
REVIEWED_EPOCH = 32


def wait_until(condition: Callable[[], object]) -> None:
    """Run the window until a condition holds, and for long enough that it shows."""
    while True:
        held, loop = condition(), QtCore.QEventLoop()
        QtCore.QTimer.singleShot(1200, loop.quit)
        loop.exec()
        if held:
            return


def main() -> None:
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else PICTURE
    app = application()
    app.setFont(QtGui.QFont(app.font().family(), 9))
    window, night = MainWindow(), demo_night(Settings())
    try:
        window.resize(*SIZE)
        window.show()
        night.replay.source.speed = 1
        night.replay.seek(MOMENT_S)
        window.show_night(night)
        window.offer_bar.dismiss()
        wait_until(lambda: night.session.status.time_s > MOMENT_S or not night.session.running)
        vitals, night_view = window.page.side.vitals, window.page.night_view
        wait_until(lambda: not (night_view.busy or (vitals.view and vitals.view.busy)))
        path.parent.mkdir(parents=True, exist_ok=True)
        if night.session.error or not window.grab().save(str(path)):
            sys.exit(f"{path} was not written: {night.session.error or 'check the folder'}")
        window.start_review("AB")
        review = window.page.review
        wait_until(lambda: not review.busy)
        review.staging.go_to(REVIEWED_EPOCH - 3)
        for _ in range(3):
            review.staging.accept()
        wait_until(lambda: not review.busy)
        window.grab().save(str(path.with_name("review.png")))
    finally:
        window.shutdown()
    save_ward(path.with_name("ward.png"))


def save_ward(path: Path) -> None:
    choices = Choices().for_demo(arm=True)
    with simulated_ward(choices, speed=1, duration_s=None, publish=False) as (ward, nights):
        for index, night in enumerate(nights.values()):
            night.replay.seek(WARD_S + index * STAGGER_S)
        wait_until(lambda: sum(bed.report.time_s > WARD_S for bed in ward.beds()) == len(nights))
        wait_until(lambda: all(bed.report.state == "playing" for bed in ward.beds()))
        window = WardWindow(ward)
        window.resize(*SIZE)
        window.show()
        application().processEvents()
        window.grab().save(str(path))
        window.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLEEP_MONITOR_HOME"] = home
        main()
