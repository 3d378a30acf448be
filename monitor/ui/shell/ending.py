"""Ends a night without losing any of it."""

import logging
from typing import TYPE_CHECKING, Literal

from pyqtgraph.Qt import QtWidgets

from monitor.ui.kit import dialogs
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.session import Session

log = logging.getLogger(__name__)

HUNG_S = 30.0
Answer = Literal["keep", "report", "end"]
ANSWERS: tuple[Answer, ...] = ("keep", "report", "end")


def confirm_end(parent: QtWidgets.QWidget, night: Night) -> Answer:
    """Ask before a live night is cut short, or something unsaved is closed. It names no file."""
    source = night.session.source
    if night.irreplaceable:
        text = "The night is being recorded. Ending it keeps everything so far."
        if source.recording_path is None:
            text = "The night is not being recorded: all but its report will be lost."
        elif source.alarm:
            text = "The recording has a fault, so it may lack part of the night."
        buttons = ["Keep monitoring", "End and save the report…", "End the night"]
        return ANSWERS[dialogs.ask(parent, "End the night?", text, buttons)]
    if night.unsaved:
        text = "The night was not recorded. Only its report can be kept."
        if night.replay is not None or source.recording_path is not None:
            text = "Your notes and edits are in no file. Only the report can keep them."
        buttons = ["Go back", "Save the report…", "Discard"]
        return ANSWERS[dialogs.ask(parent, "Close without saving?", text, buttons)]
    return "end"


def wait_until_saved(session: "Session") -> None:
    """End a session. If its analysis hangs, finish the recording without it."""
    if not session.end(HUNG_S):
        log.error("The analysis does not answer. Any recording is complete; press Ctrl-C.")
