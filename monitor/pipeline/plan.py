"""Decides, from the streams and the settings, what is fitted and what is staged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.errors import InputError
from monitor.settings import MAINS_FREQUENCIES, Settings
from monitor.signals import montage
from monitor.signals.leads import chin_lead, eye_lead
from monitor.signals.montage import Derivation
from monitor.signals.quality import MIN_EEG_RATE
from monitor.signals.streams import Channel, Stream
from monitor.signals.unit_check import UnitFault
from monitor.sleep.staging.leads import LEAD_RATE
from monitor.sleep.staging.measures import RATE as STAGING_RATE
from monitor.sleep.staging.model import load_model

STAGING_HIGHPASS = 0.1  # a higher cut-off takes away slow waves that the stager was trained on
SLOW_RATE = 10.0  # below this the high-pass is lowered, as heart rate and the like drift slowly
ROWS_PER_COEFFICIENT = 10  # the fewest for a sound fit; a slow signal's window is stretched to it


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

    @property
    def channel(self) -> Channel:
        """The first derivation's."""
        return self.derivations[0].channel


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
    calibrated: tuple[bool, ...] = ()
    """For each staged channel, whether its amplitude may be used."""
    leads: tuple[ChainPlan, ...] = ()
    """The eye and chin leads that add to the stage. Each is its chain's first derivation."""
    staging_basis: str = ""
    """Says whether the stage rests on amplitude."""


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
    plan = Plan(tuple(fits), staging, str(note))  # plain text, as JSON takes no `UnitFault`
    if staged:
        plan = _with_evidence(plan, staged, fitted, settings)
        labels = ", ".join(item.channel.label for item in staged)
        notices += [f"Staging from {labels}.", plan.staging_basis]
        if leads := ", ".join(chain.channel.label for chain in plan.leads):
            notices.append(f"Leads that count once they are seen to move with the EEG: {leads}.")
    return replace(plan, notices=tuple(filter(None, [*notices, note])))


def lead_chains(
    candidates: Sequence[Derivation], settings: Settings, *, also_rate: float | None = None
) -> list[ChainPlan]:
    """Plan the eye lead and the chin lead. A chin lead is as fast as EEG, or has `also_rate`."""
    voltages = [item for item in candidates if item.channel.shown_unit == "µV"]
    eye = eye_lead([item for item in voltages if item.stream.rate >= LEAD_RATE])
    chin = chin_lead(
        [i for i in voltages if i.stream.rate >= MIN_EEG_RATE or i.stream.rate == also_rate]
    )
    leads = filter(None, (eye, chin))
    return [_chain(list(lead), STAGING_RATE, STAGING_HIGHPASS, settings) for lead in leads]


def _with_evidence(
    plan: Plan, staged: list[Derivation], fitted: list[Derivation], settings: Settings
) -> Plan:
    """Add what the stage rests on besides the shape of the EEG."""
    model, labels = load_model(settings.model), [item.channel.label for item in staged]
    others = [item for item in fitted if item.channel.label not in labels]
    leads = [c for c in lead_chains(others, settings) if c.channel.kind in model.lead_kinds]
    reasons = list(map(montage.why_uncalibrated, staged))
    if not model.uses_amplitude:
        basis = "Amplitude is not used: the model was trained without it."
    elif not any(reasons):
        basis = "Amplitude is used."
    else:
        without = ", ".join(label for label, why in zip(labels, reasons, strict=True) if why)
        where = "" if all(reasons) else f" on {without}"
        basis = f"Amplitude is not used{where}: {next(filter(None, reasons))}."
    calibrated = tuple(not why for why in reasons)
    return replace(plan, calibrated=calibrated, leads=tuple(leads), staging_basis=basis)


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
        unit = fast[0].channel.unit
        return [], UnitFault(
            f"No stage: the EEG's unit, {unit}, is not a voltage. Set it with --unit."
        )

    picked = settings.channels and len(usable) <= montage.MAX_STAGE_CHANNELS
    if named or picked:
        staged = [item for item in usable if item.stream is usable[0].stream]
    else:
        staged = montage.best_for_staging(usable)
    labels = [item.channel.label for item in staged]
    unchecked = ", ".join(label for label in labels if not montage.is_usual(label))
    if unchecked and settings.model is None:
        return staged, f"The stager was never checked on this montage ({unchecked})."
    return staged, ""


def _chain(items: list[Derivation], rate: float, highpass: float, settings: Settings) -> ChainPlan:
    input_rate = items[0].stream.rate
    mains: tuple[int, ...] = ()
    if settings.mains != "off" and input_rate >= MIN_EEG_RATE:
        mains = MAINS_FREQUENCIES if settings.mains == "both" else (settings.mains,)
    return ChainPlan(tuple(items), float(rate), highpass, mains)


def _fit(chain: ChainPlan, settings: Settings) -> FitPlan:
    order, window = settings.max_order, round(settings.window * chain.rate)
    if chain.rate < settings.analysis_rate:
        asked = round(settings.window * settings.analysis_rate)
        window = max(window, min(asked, (ROWS_PER_COEFFICIENT + 1) * order))
    hop = max(1, round(settings.hop * chain.rate))
    return FitPlan(chain, order, settings.order == "auto", window, hop)
