"""What someone across the room is told. A stage that is not current is never among it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from monitor.session import health
from monitor.session.health import ANALYSIS_FAULTS, ENDED, NightState, RecordingState
from monitor.signals.quality import GRADES
from monitor.sleep.stages import STAGES
from monitor.ui.kit.clock import duration
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.kit.theme import Theme
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

UNSURE_PERCENT = 50  # up to this, the likeliest stage is as likely to be wrong as right
STAGE_NAMES = {
    "W": "Awake",
    "N1": "Dozing",
    "N2": "Light sleep",
    "N3": "Deep sleep",
    "REM": "REM sleep",
}

Tone = Literal["good", "warning", "danger", "muted"]
_SYMBOLS = {"good": "?", "warning": "…", "danger": "!", "muted": "–"}
_WITHOUT_STAGE: dict[NightState, tuple[Tone, str, str]] = {
    "failed": ("danger", "Stopped", "by an error"),
    "ended": ("muted", "Ended", "nothing is being monitored"),
    "end of file": ("muted", "End of file", "click the night to look back"),
    "not responding": ("danger", "No answer", ANALYSIS_FAULTS["not responding"]),
    "catching up": ("warning", "Catching up", "with the night so far"),
    "preparing": (
        "warning",
        "Preparing",
        "the first launch compiles the analysis, which can take half a minute",
    ),
    "behind": ("danger", "Behind", ANALYSIS_FAULTS["behind"]),
    "stalled": ("danger", "No signal", "the stream is silent"),
    "waiting": ("warning", "Waiting", "for a signal"),
    "silent": ("danger", "Silent", "its monitor does not answer"),
}


class PresentStage(Protocol):
    """What a session's status and a bed's report have in common."""

    @property
    def stage(self) -> str | None: ...
    @property
    def probabilities(self) -> tuple[float, ...] | None: ...
    @property
    def reason(self) -> str: ...
    @property
    def in_stage_s(self) -> float: ...


@dataclass(frozen=True)
class DisplayStatus:
    state: NightState
    """The state of the stream, in a word or two."""
    tone: Tone
    headline: str
    detail: str = ""
    stage: str | None = None
    probabilities: tuple[float, ...] | None = None

    @property
    def flowing(self) -> bool:
        """Whether signal is arriving and being analysed at this moment."""
        return self.tone == "good"

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def symbol(self) -> str:
        """The stage, or a sign for why there is none."""
        return self.stage or _SYMBOLS[self.tone]

    def shade(self, theme: Theme) -> str:
        """The stage has its colour only while signal flows. Anything else is grey, or an alarm."""
        if self.stage is not None and self.flowing:
            return theme.accent if theme.one_hue else theme.stages[STAGES.index(self.stage)]
        return theme.danger if self.tone == "danger" else theme.muted


def display_status(night: Night, status: "Status") -> DisplayStatus:
    """Sum up a session's state."""
    return in_words(health.night_state(night.session, status), status)


def in_words(state: NightState, status: PresentStage) -> DisplayStatus:
    """Put a state into words, with the stage if that is current."""
    if state in _WITHOUT_STAGE:
        return DisplayStatus(state, *_WITHOUT_STAGE[state])
    paused = state == "paused"
    tone: Tone = "muted" if paused else "good"
    if status.stage is None or status.probabilities is None:
        if status.reason.startswith("warming up"):
            return DisplayStatus(state, tone, "Warming up", "a stage needs 30 s of signal")
        faults = set(status.reason.split(", ")) <= set(GRADES)
        return DisplayStatus(
            state, tone, "Unknown", "bad signal: " * faults + name_fields(status.reason)
        )
    # Rounding must not claim certainty.
    percent = min(round(100 * max(status.probabilities)), 99)
    headline, detail = STAGE_NAMES[status.stage], f"{percent}% · for {duration(status.in_stage_s)}"
    if percent <= UNSURE_PERCENT:
        shares = zip(status.probabilities, STAGES, strict=True)
        share, rival = max(pair for pair in shares if pair[1] != status.stage)
        headline, detail = "Unsure", f"{percent}% · or {rival} {share:.0%}"
    headline = "Paused" if paused else headline
    return DisplayStatus(state, tone, headline, detail, status.stage, status.probabilities)


def recording_state(night: Night, status: "Status") -> tuple[str, Tone]:
    """Say whether a live night is being recorded. A file's text is empty."""
    return recording_in_words(health.recording_state(night.session, status), status.time_s)


def recording_in_words(state: RecordingState, time_s: float) -> tuple[str, Tone]:
    words: dict[RecordingState, tuple[str, Tone]] = {
        "file": ("", "muted"),
        "fault": ("RECORDING FAULT", "danger"),
        "saved": ("recording saved", "muted"),
        "not saved": ("not recorded", "muted"),
        "on": (f"● REC {duration(time_s)}", "good"),
        "ready": ("will record", "muted"),
        "off": ("NOT RECORDING", "warning"),
    }
    return words[state]


def sleep_so_far(status: "Status", seen: DisplayStatus) -> str:
    """No sleep is a finding, so it is not claimed while nothing can be staged."""
    return duration(status.asleep_s) if status.asleep_s or seen.stage else "–"


def grades(status: "Status", seen: DisplayStatus) -> dict[str, str]:
    """Each channel's quality, which is as perishable as the stage. It is empty if not current."""
    if seen.flowing or seen.state in ("paused", "stalled"):
        return status.quality
    return dict.fromkeys(status.quality, "")


def quality_summary(status: "Status", seen: DisplayStatus) -> str:
    now = list(grades(status, seen).values())
    return "" if set(now) <= {"", "missing"} else f"{now.count('good')} of {len(now)} good"


def veil(night: Night, status: "Status", seen: DisplayStatus) -> str:
    """What to write over the traces while they stand still, or nothing."""
    if seen.state == "preparing":
        return "Preparing the analysis…"
    if seen.state == "catching up":
        return f"Catching up… {night.clock.text(status.time_s, seconds=False)}"
    if seen.state == "waiting":
        return "No signal yet"
    if seen.state == "behind":
        return f"Only analysed up to {night.clock.text(status.time_s)}"
    if seen.tone == "danger" or (seen.ended and night.replay is None):
        return f"Nothing since {night.clock.text(status.time_s)}"
    return ""
