"""What a detector reports."""

from dataclasses import dataclass, replace

from monitor.signals.streams import Marker

EVENTS = "events"
"""Their key among the outputs."""
EVENT_TYPES = SPINDLE, SLOW_WAVE, AROUSAL, EYE_MOVEMENT = (
    "spindle",
    "slow_wave",
    "arousal",
    "eye_movement",
)
PLURALS = {kind: f"{kind.replace('_', ' ')}s" for kind in EVENT_TYPES}
DETECTED = "Detected "
"""Begins the text of an event's annotation, so that it is never taken for a scorer's."""


@dataclass(frozen=True)
class SleepEvent:
    """A spindle, slow wave, arousal or eye movement. A measure that its type lacks is None."""

    time_s: float
    """When it was reported, which is a few seconds after its end."""
    type: str
    onset_s: float
    duration_s: float
    channel: str = ""
    stage: str | None = None
    """The live stage of the last whole epoch before its onset."""
    amplitude_uv: float | None = None
    """Peak to peak. An eye movement's is the size of its first deflection."""
    peak_s: float | None = None
    """When a spindle was strongest, or a slow wave most positive."""
    trough_s: float | None = None
    slope_uv_per_s: float | None = None
    """From a slow wave's trough up to zero, or of an eye movement's deflection, with its sign."""
    frequency_hz: float | None = None
    frequency_low_hz: float | None = None
    """With `frequency_high_hz`, the 95% interval of a spindle's frequency."""
    frequency_high_hz: float | None = None
    slow_wave_phase_deg: float | None = None
    """At a spindle's peak: 0 is the slow wave's positive peak, and ±180 its trough."""

    @property
    def end_s(self) -> float:
        return self.onset_s + self.duration_s

    def as_marker(self, channel: str | None = None) -> Marker:
        """Return it as an annotation such as `Detected spindle@@C4`, as EDF+ names a channel."""
        text = f"{DETECTED}{self.type.replace('_', ' ')}"
        if self.type != AROUSAL and (channel := self.channel if channel is None else channel):
            text += f"@@{channel}"
        return Marker(self.onset_s, text, self.duration_s)

    def placed(self, origin_s: float, delay_s: float, channel: str) -> "SleepEvent":
        """Move it from a detector's time, whose signal began at `origin_s` and lags `delay_s`."""
        shift_s = origin_s - delay_s
        return replace(
            self,
            time_s=self.time_s + origin_s,
            onset_s=self.onset_s + shift_s,
            channel=channel,
            peak_s=None if self.peak_s is None else self.peak_s + shift_s,
            trough_s=None if self.trough_s is None else self.trough_s + shift_s,
        )
