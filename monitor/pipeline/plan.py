"""Decides, from the streams and the settings, what is fitted and what is staged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.errors import InputError
from monitor.settings import Settings
from monitor.signals import montage
from monitor.signals.montage import Derivation
from monitor.signals.quality import MIN_EEG_RATE
from monitor.signals.streams import Stream
from monitor.sleep.staging.stager import RATE as STAGING_RATE

STAGING_HIGHPASS = 0.1  # a higher cut-off takes away slow waves that the stager was trained on
MAINS = (50, 60)
SLOW_RATE = 10.0  # below this the high-pass is lowered, as heart rate and the like drift slowly
ROWS_PER_COEFFICIENT = 10  # the least that a slow signal's window is stretched to


@dataclass(frozen=True)
class ChainPlan:
    """How some derivations of one stream are conditioned. Equal plans share the work."""

    derivations: tuple[Derivation, ...]
    rate: float
    highpass: float
    mains: tuple[int, ...]

    @property
    def stream(self) -> Stream:
        return self.derivations[0].stream


@dataclass(frozen=True)
class FitPlan:
    """A sliding fit on a chain. The window and hop are in samples."""

    chain: ChainPlan
    order: int
    auto: bool
    window: int
    hop: int


@dataclass(frozen=True)
class Plan:
    fits: tuple[FitPlan, ...] = ()
    """The first is the lead: the staged stream's, or else the fastest."""
    staging: ChainPlan | None = None
    staging_note: str = ""
    notices: tuple[str, ...] = ()


def make_plan(streams: Sequence[Stream], settings: Settings, *, strict: bool) -> Plan:
    """Plan the analysis. A channel that is not there is an error if `strict`, or else a notice."""
    notices: list[str] = []
    available = montage.all_channels(streams)

    def chosen(names: Sequence[str]) -> list[Derivation]:
        found: dict[str, Derivation] = {}
        for name in names:
            try:
                item = montage.derive(name, available)
                found[item.channel.label] = item
            except InputError as error:
                if strict:
                    raise
                notices.append(f"Left out for now: {error}.")
        return list(found.values())

    signals = [item for item in available if item.channel.kind != "trigger"]
    fitted = chosen(settings.channels) if settings.channels else signals
    if strict and not fitted:
        raise InputError("there are only trigger channels; a signal is needed")
    staged, note = _staged(fitted, chosen(settings.stage_channels), settings)
    staging = _chain(staged, STAGING_RATE, STAGING_HIGHPASS, settings) if staged else None

    fits = []
    for stream in streams:
        if items := [item for item in fitted if item.stream is stream]:
            rate = min(stream.rate, settings.analysis_rate)
            highpass = settings.highpass * (rate / 100 if rate < SLOW_RATE else 1)
            fits.append(_fit(_chain(items, rate, min(highpass, rate / 4), settings), settings))
    lead = staging.stream if staging else None
    fits.sort(key=lambda fit: (fit.chain.stream is not lead, -fit.chain.rate))

    guessed = {item.channel.unit for item in (*fitted, *staged) if item.channel.unit_guessed}
    if guessed:
        units = " and ".join(sorted(guessed))
        notices.append(
            f"The source gives no unit, or a garbled one; {units} is a guess. Set it with --unit."
        )
    if staged:
        notices.append(f"Staging from {', '.join(item.channel.label for item in staged)}.")
    if note:
        notices.append(note)
    return Plan(tuple(fits), staging, note, tuple(notices))


def _staged(
    fitted: list[Derivation], named: list[Derivation], settings: Settings
) -> tuple[list[Derivation], str]:
    """Return the channels to stage from, and what the user should know about them."""
    # What the user names is graded as EEG, whatever it is called.
    named = [replace(item, channel=replace(item.channel, kind="eeg")) for item in named]
    eeg = named if settings.stage_channels else [i for i in fitted if i.channel.kind == "eeg"]
    if not eeg:
        return [], "No stage: there is no EEG channel. Name one with --stage-channels."
    fast = [item for item in eeg if item.stream.rate >= MIN_EEG_RATE]
    if not fast:
        rate = max(item.stream.rate for item in eeg)
        return [], f"No stage: {rate:g} Hz is too slow; staging needs {MIN_EEG_RATE:g} Hz or more."
    usable = [item for item in fast if item.channel.shown_unit == "µV"]
    if not usable:
        return [], "No stage: the EEG's unit is not a voltage. Set it with --unit."

    picked = settings.channels and len(usable) <= montage.MAX_STAGE_CHANNELS
    if named or picked:
        staged = [item for item in usable if item.stream is usable[0].stream]
    else:
        staged = montage.best_for_staging(usable)
    labels = [item.channel.label for item in staged]
    unchecked = ", ".join(label for label in labels if not montage.was_checked(label))
    if unchecked and settings.model is None:
        return staged, f"The stager was never checked on this montage ({unchecked})."
    return staged, ""


def _chain(items: list[Derivation], rate: float, highpass: float, settings: Settings) -> ChainPlan:
    input_rate = items[0].stream.rate
    mains: tuple[int, ...] = ()
    if settings.mains != "off" and input_rate >= MIN_EEG_RATE:
        mains = MAINS if settings.mains == "both" else (settings.mains,)
    return ChainPlan(tuple(items), float(rate), highpass, mains)


def _fit(chain: ChainPlan, settings: Settings) -> FitPlan:
    order, window = settings.max_order, round(settings.window * chain.rate)
    if chain.rate < settings.analysis_rate:
        asked = round(settings.window * settings.analysis_rate)
        window = max(window, min(asked, (ROWS_PER_COEFFICIENT + 1) * order))
    hop = max(1, round(settings.hop * chain.rate))
    return FitPlan(chain, order, settings.order == "auto", window, hop)
