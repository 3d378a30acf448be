"""Reads `X.leads.edf`: the eye and chin leads of the night in the measure table `X`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.readers import open_recording, reading
from monitor.pipeline.plan import ChainPlan, lead_chains
from monitor.pipeline.signal_chain import SignalChain
from monitor.pipeline.staging import write_lead
from monitor.settings import Settings
from monitor.signals.montage import Mixer, all_channels
from monitor.signals.streams import Chunk
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.leads import LEAD_KINDS, LEAD_RATE, LEAD_WINDOW, LeadBuffer, no_leads
from monitor.sleep.staging.measures import RATE

LEADS_SUFFIX = ".leads.edf"
"""Ends the name of a file of leads, in any letter case."""
_STEP_S = 3600.0


def read_leads(path: Path, epochs: int, settings: Settings) -> np.ndarray:
    """Return the leads' measures `(epochs, 2, 8)`.

    A lead at 20 Hz is taken as already cut to every fifth sample. Others go the way of live ones.
    """
    recording, leads = open_recording(path), no_leads(epochs)
    with reading(path):
        if abs(recording.duration_s / EPOCH_S - epochs) > 1:
            raise InputError(
                f"it lasts {recording.duration_s / EPOCH_S:.0f} epochs and its table has {epochs}; "
                "cut both to the same epochs"
            )
        plans = lead_chains(all_channels(recording.streams), settings, also_rate=LEAD_RATE)
        if not plans:
            raise InputError(
                "it has no horizontal EOG or chin EMG that is fast enough to use; "
                "label the leads as in `EOG horizontal` and `EMG chin`"
            )
        for plan in plans:
            lead = LEAD_KINDS.index(plan.channel.kind)
            batches = recording.batches(_STEP_S)
            chunks = (c for batch in batches for c in batch.chunks if c.stream == plan.stream)
            buffer = LeadBuffer(lead)
            if plan.stream.rate == LEAD_RATE:
                _write_cut(buffer, plan, chunks, epochs)
            else:
                chain = SignalChain(plan)
                for piece in (piece for chunk in chunks for piece in chain.push(chunk)):
                    write_lead(buffer, piece)
            ends = EPOCH_S * np.arange(1, epochs + 1)
            leads[:, lead] = buffer.measure(ends, np.ones(epochs, bool))
    return leads


def _write_cut(buffer: LeadBuffer, plan: ChainPlan, chunks: Iterable[Chunk], epochs: int) -> None:
    """Pass on a lead at 20 Hz unfiltered. A second is spoilt if any of its channels is flat."""
    signals = np.full((epochs * LEAD_WINDOW, len(plan.derivations)), np.nan)
    mix = Mixer(plan.derivations)
    for chunk in chunks:
        part = signals[chunk.start :][: len(chunk.samples)]
        part[:] = mix(chunk.samples)[: len(part)]
    flat = np.ptp(signals.reshape(epochs * EPOCH_S, LEAD_RATE, -1), axis=1) == 0
    buffer.write(0, signals[:, 0].repeat(RATE // LEAD_RATE), ~flat.any(axis=1))
