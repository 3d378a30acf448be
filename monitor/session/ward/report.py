"""What a bed says of itself. Every report is complete, so a ward needs only the latest."""

from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from monitor.errors import InputError
from monitor.files.participant import without_code
from monitor.session.health import ALERT, SIGNAL_LOST, NightState, RecordingState, TriggerMode

FORMAT_VERSION = 1
REPORT_S = 0.4
SILENT_S = 2.5
"""How long a bed may say nothing. A ward that looks five times a second shows it within 3 s."""
EPOCH_LETTERS = "W123R?"
"""For the stage codes in order. `UNKNOWN` is -1, and so the last."""
MOST_BYTES = 2**18  # a week's hypnogram and a thousand channels take a quarter of this

Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Probability = Annotated[float, Meta(ge=0, le=1.001)]


class BedAlarm(msgspec.Struct, frozen=True):
    """`number` counts a night's alarms, and `when` is by the bed's clock."""

    number: int
    title: str
    detail: str
    when: str
    holds: bool = True


class BedReport(msgspec.Struct, frozen=True, kw_only=True):
    """The fields are described in docs/lsl-outputs.md."""

    version: int = FORMAT_VERSION
    id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]
    name: str
    host: str
    device: tuple[str, str] = ("", "")
    """The host and source id of its first stream."""
    origin: Literal["live", "replay", "simulated"] = "live"
    began: Seconds
    sent: Seconds
    """With `began`, in Unix time by the bed's clock."""
    state: NightState = "preparing"
    time_s: Seconds = 0.0
    stage: Literal["W", "N1", "N2", "N3", "REM"] | None = None
    probabilities: Annotated[tuple[Probability, ...], Meta(min_length=5, max_length=5)] | None = (
        None
    )
    reason: str = ""
    in_stage_s: Seconds = 0.0
    asleep_s: Seconds = 0.0
    hypnogram: Annotated[str, Meta(pattern=r"^[W123R?]*\Z")] = ""
    ticks: tuple[tuple[Seconds, str], ...] = ()
    """Round clock times for the hypnogram's axis."""
    quality: dict[str, str] = {}
    recording: RecordingState = "ready"
    triggers: TriggerMode = "none"
    rules: tuple[str, ...] = ()
    alarms: tuple[BedAlarm, ...] = ()

    participant: str = ""
    path: str = ""
    published: bool = False
    has_window: bool = False
    launching: bool = False
    """Whether this is only word that the bed's process has been started."""

    def public(self) -> "BedReport":
        """Return what other computers may know. The words of most faults can name a file."""
        safe = partial(without_code, code=self.participant)
        alarms = tuple(
            replace(alarm, detail=safe(alarm.detail) if alarm.title in (SIGNAL_LOST, ALERT) else "")
            for alarm in self.alarms
        )
        return replace(
            self,
            name=safe(self.name),
            device=(self.device[0], safe(self.device[1])),
            reason=safe(self.reason),
            rules=tuple(map(safe, self.rules)),
            alarms=alarms,
            participant="",
            path="",
            has_window=False,
            launching=False,
        )


class _Versioned(msgspec.Struct):
    version: int


def encode(report: BedReport) -> bytes:
    return msgspec.json.encode(report)


def decode(data: bytes) -> BedReport:
    """Read a report, or raise `InputError` with the reason."""
    if len(data) > MOST_BYTES:
        raise InputError(f"its report is over {MOST_BYTES // 1024} kB")
    try:
        if (version := msgspec.json.decode(data, type=_Versioned).version) != FORMAT_VERSION:
            raise InputError(f"its report is format {version}; use the same release on both")
        return msgspec.json.decode(data, type=BedReport)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"its report is unreadable ({error})") from None
