"""Makes the manual's pictures from the simulated demos: one that moves, and three stills.

Usage: python scripts/screenshots.py [FOLDER]

It needs no display. Fonts are this computer's, so the pictures differ a little between systems.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ.update(QT_QPA_PLATFORM="offscreen", QT_FONT_DPI="96", QT_SCALE_FACTOR="1.5")

from PIL import Image
from pyqtgraph.functions import ndarray_from_qimage
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.session.choices import Choices
from monitor.settings import Settings
from monitor.ui.kit.preferences import Display
from monitor.ui.night.state import Night
from monitor.ui.shell.app import application
from monitor.ui.shell.opening import demo_night
from monitor.ui.shell.window import MainWindow
from monitor.ui.ward.demo import STAGGER_S, simulated_ward
from monitor.ui.ward.window import WardWindow

FOLDER = Path(__file__).parents[1] / "docs" / "images"
SIZE = (1280, 880)
WARD_S = 5700
MOMENT_S = 1500
REVIEWED_EPOCH = 32
SIGNAL_SHARE = 0.38
SCENES_S = (720, 1500, 3100)  # in the demo's N2, N3 and REM
SCENE_FRAMES, FRAME_MS, SPEED = 14, 200, 5
STEP_S = SPEED * FRAME_MS / 1000
SETTLE_MS = 1200


def wait_until(condition: Callable[[], object], settle_ms: int = SETTLE_MS) -> None:
    """Run the window until a condition holds, and for long enough that it shows."""
    while True:
        held, loop = condition(), QtCore.QEventLoop()
        QtCore.QTimer.singleShot(settle_ms, loop.quit)
        loop.exec()
        if held:
            return


def grab(widget: QtWidgets.QWidget) -> Image.Image:
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format.Format_RGBX8888)
    return Image.fromarray(ndarray_from_qimage(image)[..., :3].copy())


def hold_cursor(night: Night) -> None:
    """Let only seeks move the cursor, so that the motion is even on a slow computer."""
    source = night.replay.source
    tick, source.speed = source.tick, SPEED
    source.tick = lambda length_s: 0 * tick(length_s)


def show_moment(window: MainWindow, night: Night, time_s: float, settle_ms: int) -> None:
    session, vitals = night.session, window.page.side.vitals
    night.replay.seek(time_s)
    wait_until(lambda: abs(session.status.time_s - time_s) < STEP_S / 2 or not session.running, 50)
    if session.error:
        raise session.error
    wait_until(
        lambda: not (window.page.night_view.busy or (vitals.view and vitals.view.busy)), settle_ms
    )


def save_demo(window: MainWindow, night: Night, path: Path) -> None:
    frames = []
    for start_s in SCENES_S:
        for index in range(SCENE_FRAMES):
            show_moment(window, night, start_s + index * STEP_S, FRAME_MS if index else SETTLE_MS)
            frames.append(grab(window).resize(SIZE, Image.Resampling.LANCZOS))
    first, *rest = frames
    small = {"quality": 65, "minimize_size": True}  # to stay under 2 MB
    first.save(path, append_images=rest, save_all=True, duration=FRAME_MS, **small)


def save_review(window: MainWindow, path: Path) -> None:
    window.start_review("AB")
    review = window.page.review
    wait_until(lambda: not review.busy)
    review.staging.go_to(REVIEWED_EPOCH - 3)
    for _ in range(3):
        review.staging.accept()
    wait_until(lambda: not review.busy)
    grab(window).save(path)


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    app = application()
    app.setFont(QtGui.QFont(app.font().family(), 9))
    window, night = MainWindow(), demo_night(Settings())
    try:
        window.resize(*SIZE)
        window.show()
        hold_cursor(night)
        window.show_night(night)
        window.page.restore_layout(Display(signal_share=SIGNAL_SHARE))
        window.offer_bar.dismiss()
        show_moment(window, night, night.replay.length_s - 60, SETTLE_MS)  # analyses all of it
        save_demo(window, night, folder / "demo.webp")
        show_moment(window, night, MOMENT_S, SETTLE_MS)
        grab(window).save(folder / "window.png")
        save_review(window, folder / "review.png")
    finally:
        window.shutdown()
    save_ward(folder / "ward.png")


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
        grab(window).save(path)
        window.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLEEP_MONITOR_HOME"] = home
        main()
