"""The process of a bed that the start page or the ward has started."""

import os
from pathlib import Path


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as for the commands, before NumPy loads
    from monitor.history.night import History
    from monitor.session.choices import Choices
    from monitor.session.health import STOPPED
    from monitor.session.opening import Live, open_night
    from monitor.session.ward.launch import given_plan
    from monitor.session.ward.report import BedAlarm
    from monitor.settings import Settings

    plan, file = given_plan()
    record = Path(plan.resume) if plan.resume else plan.record
    live = Live(plan.streams, record, plan.participant, bool(plan.resume), plan.name)
    try:
        choices, history = Choices(defaults=Settings.from_toml(plan.settings)), History()
        session = open_night(live, choices, history=history, publish=plan.publish, bed_file=file)
    except Exception as error:
        alarms = (BedAlarm(1, STOPPED, str(error), ""),)
        facts = {"participant": plan.participant, "path": plan.resume, "recording": "not saved"}
        file.write(file.first_report(plan.name, state="failed", alarms=alarms, **facts))
        raise

    from pyqtgraph.Qt import QtCore

    from monitor.ui.night.state import Night
    from monitor.ui.shell.app import application, run_window

    app = application()
    timer = QtCore.QTimer(interval=1000)
    # A night that could not begin leaves nothing to show, and its tile says why.
    timer.timeout.connect(lambda: session.error and not history.duration_s and app.exit(1))
    timer.start()
    run_window(Night(session, history), minimised=True)


if __name__ == "__main__":
    main()
