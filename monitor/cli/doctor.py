"""The `doctor` command."""

from typing import Annotated

import typer

from monitor.cli.messages import say
from monitor.errors import InputError

_MAX_DELAY_S = 0.25  # a hop


def doctor(
    soak: Annotated[
        float | None,
        typer.Option(
            "--soak",
            metavar="MINUTES",
            help="Also monitor and record a simulated device, and report loss, delay and memory.",
        ),
    ] = None,
) -> None:
    """Check this installation, and say how to put right what is wrong."""
    from monitor.cli import checks
    from monitor.ui.shell.availability import window_problem

    if soak is not None and not 0 < soak <= 24 * 60:
        raise InputError(f"--soak is {soak:g}; give more than 0 and at most 1440 minutes")
    is_healthy = True
    for subject, check in {
        "versions": checks.versions,
        "LSL config": checks.lsl_config,
        "liblsl": checks.liblsl,
        "LSL loopback": checks.lsl_round_trip,
        "model": checks.model,
        "data folder": checks.data_folder,
    }.items():
        try:
            _report("ok", subject, check())
        except InputError as error:
            _report("PROBLEM", subject, str(error))
            is_healthy = False
    if problem := window_problem():
        _report("note", "window", f"{problem}. The terminal works without it")
    else:
        _report("ok", "window", "Qt can open one")
    if soak is not None:
        is_healthy = _soak(soak) and is_healthy
    raise typer.Exit(0 if is_healthy else 1)


def _report(verdict: str, subject: str, text: str) -> None:
    print(f"{verdict:<8} {subject:<13} {text}", flush=True)


def _soak(minutes: float) -> bool:
    import numpy as np

    from monitor.cli.soak import CHANNELS, RATE, soak

    say(
        f"Monitoring a simulated device of {CHANNELS} channels at {RATE} Hz for {minutes:g} min. "
        "Ctrl-C ends it early."
    )
    report = soak(60 * minutes)
    lost = max(0, report.sent - report.recorded)  # Ctrl-C can fall between a push and its count
    findings = [("loss", f"{lost} of {report.sent} samples", lost != 0)]
    if len(report.delays_s):
        median, high, most = np.percentile(report.delays_s, [50, 99, 100])
        delay = f"median {median * 1e3:.1f} ms, 99% {high * 1e3:.1f} ms, most {most * 1e3:.1f} ms"
        findings.append(("delay", delay, high > _MAX_DELAY_S))
    else:
        _report("note", "delay", "not measured, since no window was fitted; soak for longer")
    findings.append(("memory", f"{report.memory_growth / 1e6:+.1f} MB after warming up", False))
    for subject, text, bad in findings:
        remedy = "; close other programs, and turn off power saving" * bool(bad)
        _report("PROBLEM" if bad else "ok", subject, text + remedy)
    for alarm in report.alarms:
        _report("PROBLEM", "alarm", alarm)
    return not (report.alarms or any(bad for _, _, bad in findings))
