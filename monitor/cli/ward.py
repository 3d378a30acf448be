"""The `ward` command."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli import options
from monitor.cli.messages import has_window, printable, say
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.session.ward.watch import Bed, Ward

POLL_S = 0.2
REPEAT_S = 30.0  # a bed in which nothing changes is printed again this often


def ward(
    local: Annotated[
        bool, typer.Option("--local", help="Do not look for other computers' beds.")
    ] = False,
    headless: options.Headless = False,
    json: options.Json = False,
) -> None:
    """Watch this computer's beds, and those that others publish."""
    from monitor.session.ward.watch import Ward

    with closing(Ward(network=not local)) as beds:
        if not (headless or json) and has_window():
            from monitor.ui.ward.app import run_ward

            run_ward(beds, {})
        else:
            _follow(beds, as_json=json)


def show_simulated_ward(parameters: dict[str, Any]) -> None:
    """Run `demo --ward`."""
    from monitor.ui.ward.demo import simulated_ward

    as_json, duration_s = parameters["json"], parameters["duration"]
    if parameters["sound"] is not None:
        raise InputError("a simulated ward plays no sound; leave out --sound or --ward")
    with simulated_ward(
        options.choices_from(parameters).for_demo(arm=not parameters["publish"]),
        speed=options.parse_speed(parameters["speed"]),
        duration_s=duration_s,
        publish=parameters["publish"],
    ) as (beds, nights):
        say("These beds are simulated.")
        if not (parameters["headless"] or as_json) and has_window():
            from monitor.ui.ward.app import run_ward

            run_ward(beds, nights, close_at_end=duration_s is not None)
        else:
            _follow(beds, as_json=as_json, ends_after=len(nights))
    for night in nights.values():
        if night.session.error:
            raise night.session.error


def _follow(beds: "Ward", *, as_json: bool, ends_after: int | None = None) -> None:
    """Print each bed when it changes, until Ctrl-C or until `ends_after` beds have ended."""
    from monitor.session.health import ENDED

    line: Callable[[Bed], str] = _as_json if as_json else _as_text
    printed: dict[str, tuple[object, float]] = {}
    told: set[str] = set()
    if not (as_json or ends_after):
        say("Watching for beds. Ctrl-C ends the ward, and no night.")
    with suppress(KeyboardInterrupt, BrokenPipeError):
        while True:
            for problem in set(beds.problems) - told:
                told.add(problem)
                say(problem)
            for bed in (found := beds.beds()):
                report, now = bed.report, time.monotonic()
                news = (bed.title, report.state, report.stage, report.triggers, report.alarms)
                last, printed_at = printed.get(report.id, (None, now))
                if news != last or now - printed_at > REPEAT_S:
                    printed[report.id] = (news, now)
                    print(line(bed), flush=True)
            if sum(bed.report.state in ENDED for bed in found) == ends_after:
                return
            time.sleep(POLL_S)


def _as_json(bed: "Bed") -> str:
    import json

    import msgspec

    return json.dumps(
        msgspec.to_builtins(bed.report) | {"title": bed.title, "local": bool(bed.file)}
    )


def _as_text(bed: "Bed") -> str:
    from monitor.ui.ward.wording import bed_words

    words = bed_words(bed)
    shown = words.display
    parts = (
        time.strftime("%H:%M:%S"),
        words.title,
        words.about,
        f"{shown.stage or shown.headline} {shown.detail}",
        words.quality,
        words.recording[0],
        words.triggers,
        words.rule,
        words.alarm and f"ALARM: {words.alarm}",
    )
    return printable("  ".join(filter(None, parts)))
