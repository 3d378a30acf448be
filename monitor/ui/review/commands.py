"""The Review page's commands: text, keys, what each does to the page, and whether it repeats."""

from collections.abc import Callable
from typing import Any

from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON
from monitor.sleep.stages import STAGES, UNKNOWN

Key = tuple[str, str, Callable[[Any], object], bool]

STAGE_KEYS = ("0 W", "1", "2", "3", "5 R")  # 4 is REM in some programs and deep sleep in others
FAR_EPOCHS = 10


def _stage(code: int) -> Key:
    return f"Score {STAGES[code]}", STAGE_KEYS[code], lambda p: p.staging.score(code), False


KEYS: dict[str, list[Key]] = {
    "Score": [
        *map(_stage, range(len(STAGES))),
        ("Score as unscorable", "U", lambda p: p.staging.score(UNKNOWN), False),
        ("Accept the model's stage", "Return Enter", lambda p: p.staging.accept(), False),
        ("Take back my stage", "Backspace", lambda p: p.staging.take_back(), False),
        ("Undo", "Ctrl+Z", lambda p: p.staging.undo(), True),
        ("Redo", "Ctrl+Y Ctrl+Shift+Z", lambda p: p.staging.redo(), True),
        ("Score blind", "H", lambda p: p.switch_blind(), False),
        ("Compare with…", "Ctrl+K", lambda p: p.compare.showMenu(), False),
        ("Change the scorer…", "Ctrl+U", lambda p: p.ask_scorer(), False),
    ],
    "Go": [
        ("Next epoch", "Right Space", lambda p: p.staging.step(1), True),
        ("Previous epoch", "Left", lambda p: p.staging.step(-1), True),
        ("Ten epochs on", "PgDown", lambda p: p.staging.step(FAR_EPOCHS), True),
        ("Ten epochs back", "PgUp", lambda p: p.staging.step(-FAR_EPOCHS), True),
        ("First epoch", "Home", lambda p: p.staging.go_to(0), False),
        ("Last epoch", "End", lambda p: p.staging.step(p.staging.pages), False),
        ("Go to an epoch…", "G", lambda p: p.ask_epoch(), False),
        ("Next doubted epoch", "D", lambda p: p.staging.next_doubted(1), True),
        ("Previous doubted epoch", "Shift+D", lambda p: p.staging.next_doubted(-1), True),
        ("Doubt more or fewer", "Ctrl+D", lambda p: p.bar.share.showMenu(), False),
        ("Next disagreement", "C", lambda p: p.staging.next_disputed(1), True),
        ("Previous disagreement", "Shift+C", lambda p: p.staging.next_disputed(-1), True),
        ("Next epoch that I have not scored", "N", lambda p: p.staging.next_unscored(1), True),
    ],
    "Mark": [
        ("Mark an event at the cursor", "E", lambda p: p.add_event(), False),
        ("Mark it on one channel", "Shift+E", lambda p: p.add_event(one_channel=True), False),
        ("Another kind of event", "K", lambda p: p.marking.next_type(), False),
        ("The epoch is an artefact", "X", lambda p: p.marking.mark_epoch_as_artefact(), False),
        ("A note at the cursor…", "M", lambda p: p.add_note(), False),
        ("Lights off at the cursor", "L", lambda p: p.marking.set_lights(LIGHTS_OFF), False),
        ("Lights on at the cursor", "Shift+L", lambda p: p.marking.set_lights(LIGHTS_ON), False),
        ("Select the next event", "Tab", lambda p: p.marking.select_next(1), True),
        ("Select the previous event", "Shift+Tab", lambda p: p.marking.select_next(-1), True),
        ("Move it, or the cursor, later", "Shift+Right", lambda p: p.marking.move(1), True),
        ("Move it, or the cursor, earlier", "Shift+Left", lambda p: p.marking.move(-1), True),
        ("Lengthen it", "Ctrl+Right", lambda p: p.marking.resize(1), True),
        ("Shorten it", "Ctrl+Left", lambda p: p.marking.resize(-1), True),
        ("Rename it…", "F2", lambda p: p.rename(), False),
        ("Delete it", "Delete", lambda p: p.marking.delete(), False),
    ],
    "Traces": [
        ("Choose the trace above", "Up", lambda p: p.rows.choose(p.rows.chosen - 1), True),
        ("Choose the trace below", "Down", lambda p: p.rows.choose(p.rows.chosen + 1), True),
        ("More gain", "+ =", lambda p: p.rows.change_gain(1), True),
        ("Less gain", "-", lambda p: p.rows.change_gain(-1), True),
        ("Invert", "I", lambda p: p.rows.invert(), False),
        ("Next montage", "V", lambda p: p.montages.use_next(), False),
        ("Edit the montage…", "Ctrl+M", lambda p: p.montages.edit(), False),
    ],
}
MOUSE = (
    ("Mark an event", "Drag"),
    ("Mark it on one channel", "Shift+drag"),
    ("Move an event", "Drag its name"),
    ("Resize it", "Drag its edge"),
    ("Add or rename a note", "Double-click"),
)
COLUMNS = (("Score", "Traces"), ("Go", "Mouse"), ("Mark",))
