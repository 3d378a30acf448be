"""Shows a session in the terminal: a live status for people, or JSON lines for programs."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from monitor.cli.messages import printable, say
from monitor.clock import clock_text
from monitor.pipeline.freshness import MAX_LAG_S
from monitor.pipeline.results import Results, Sink
from monitor.protocol import by_name
from monitor.session.health import ANALYSIS_FAULTS, night_state
from monitor.session.session import Session
from monitor.session.status import Status
from monitor.sleep.stages import STAGES

REFRESH_S = 0.1
PLAIN_INTERVAL_S = 1.0  # the least time between status lines that cannot be redrawn
PLAIN_REPEAT_S = 30.0
SHOWN_CHANNELS = 8
PATIENCE_S = 3.0  # with an output that takes nothing, once the user has asked to stop

_elapsed = partial(clock_text, None)


class Messages(Sink):
    """Tells of notices, stalls and trigger events, on standard error."""

    def __init__(self) -> None:
        self._stalled: set[str] = set()

    def write(self, results: Results) -> None:
        stalled = set(results.stalled)
        lines = list(results.notices)
        lines += [f"{name} has stalled." for name in stalled - self._stalled]
        if results.signals:
            lines += [f"{name} is back." for name in self._stalled - stalled]
        self._stalled = stalled
        for event in results.triggers:
            if event.action == "cue":  # a night has thousands
                continue
            words: tuple[str, ...] = ("dry run" * event.dry_run, "sham" * event.sham)
            words += (event.action, event.rule, f"({event.reason})")
            lines.append(f"{_elapsed(event.time_s)}  trigger {' '.join(filter(None, words))}")
            rule = event.action == "alert" and by_name(results.settings.rules).get(event.rule)
            if rule and rule.prompt:
                lines.append(rule.prompt)
        for line in lines:
            say(line)


def follow(session: Session, stop: threading.Event, *, show_status: bool) -> None:
    """Tell of a started session's alarms and, if asked, its status, until it ends or `stop`."""
    if show_status and sys.stdout.isatty():
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as live:
            block = "#" if live.console.options.ascii_only else "█"
            for status in _statuses(session, stop):
                lines = map(printable, _panel(session, status, block))
                live.update(Text("\n".join(lines)), refresh=True)
        return
    shown, shown_at = None, -math.inf
    for status in _statuses(session, stop):
        news = (status.state, status.stage, status.reason, status.lag_s > MAX_LAG_S)
        due = time.monotonic() - shown_at > (PLAIN_REPEAT_S if news == shown else PLAIN_INTERVAL_S)
        if show_status and (news != shown if status.state == "finished" else due):
            print(_headline(session, status), flush=True)
            shown, shown_at = news, time.monotonic()


def _statuses(session: Session, stop: threading.Event) -> Iterator[Status]:
    told: tuple[str, ...] = ()
    ended = False
    while not ended:
        ended = session.wait(REFRESH_S)
        if stop.is_set() and not (ended := session.end(PATIENCE_S)):
            return
        status = _current(session)
        for alarm in status.alarms:
            if alarm not in told:
                say(f"ALARM: {alarm}")
        told = status.alarms
        if session.error is None:
            yield status


def _current(session: Session) -> Status:
    """A live analysis that hangs cannot report its own lag, or take back its last stage."""
    status = session.status
    if session.source.is_file or night_state(session, status) != "not responding":
        return status
    lag_s = status.lag_s + time.monotonic() - status.updated
    reason = ANALYSIS_FAULTS["not responding"]
    return replace(status, stage=None, probabilities=None, reason=reason, lag_s=lag_s, quality={})


def _headline(session: Session, status: Status) -> str:
    if status.stage and status.probabilities:
        stage = f"{status.stage} {max(status.probabilities):.0%} for {_elapsed(status.in_stage_s)}"
    else:
        stage = "" if status.state == "finished" else f"stage unknown: {status.reason}"
    asleep = f"asleep {_elapsed(status.asleep_s)}" if status.asleep_s else ""
    behind = f"ANALYSIS {status.lag_s:.0f} s BEHIND" if status.lag_s > MAX_LAG_S else ""
    parts = (
        _elapsed(status.time_s),
        session.source.origin,
        status.state,
        behind,
        stage,
        asleep,
    )
    return "  ".join(filter(None, parts))


def _fit(status: Status, label: str) -> str:
    """A channel's noise level and first coefficients, from its latest window."""
    for fitted in status.fitted:
        if label in fitted.layout.labels:
            column = fitted.layout.labels.index(label)
            fit, unit = fitted.fits[-1, column], fitted.layout.channels[column].shown_unit
            if fit.valid:
                first = " ".join(f"{value:+.2f}" for value in fit.mean[: min(fit.order, 6)])
                return f"{first}  unpredicted {fit.noise_variance**0.5:.3g} {unit}"
    return ""


def _panel(session: Session, status: Status, block: str) -> list[str]:
    lines = [_headline(session, status)]
    for stage, probability in zip(STAGES, status.probabilities or (), strict=False):
        lines.append(f"  {stage:<4}{block * round(30 * probability):<31}{probability:4.0%}")
    width = max(map(len, status.quality), default=0)
    for label, quality in list(status.quality.items())[:SHOWN_CHANNELS]:
        used = "staged" if label in status.staged_from else ""
        lines.append(f"  {label:<{width}}  {quality:<9}{used:<7}{_fit(status, label)}")
    if len(status.quality) > SHOWN_CHANNELS:
        faulty = sum(quality != "good" for quality in status.quality.values())
        lines.append(f"  {len(status.quality)} channels in all, {faulty} with a fault")
    if status.armed:
        lines += ["  triggers armed", *(f"    {line}" for line in status.rules)]
    return lines + [f"  ALARM: {alarm}" for alarm in status.alarms]
