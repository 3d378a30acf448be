"""Reads `X.leads.edf`: the eye and chin leads of the night in the measure table `X`."""

from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.readers import open_recording, reading
from monitor.pipeline.plan import lead_chains
from monitor.pipeline.signal_chain import SignalChain
from monitor.pipeline.staging import write_lead
from monitor.settings import Settings
from monitor.signals.montage import Mixer, all_channels
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.leads import (
    LEAD_KINDS,
    LEAD_RATE,
    LEAD_WINDOW,
    LeadBuffer,
    measure_lead,
    no_leads,
)

LEADS_SUFFIX = ".leads.edf"
"""Ends the name of a file of leads, in any letter case."""
_STEP_S = 3600.0


def read_leads(path: Path, epochs: int, settings: Settings) -> np.ndarray:
    """Return the leads' measures `(epochs, 2, 4)`.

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
            if plan.stream.rate == LEAD_RATE:
                signal, mix = np.full(epochs * LEAD_WINDOW, np.nan), Mixer(plan.derivations)
                for chunk in chunks:
                    part = signal[chunk.start :][: len(chunk.samples)]
                    part[:] = mix(chunk.samples)[: len(part), 0]
                leads[:, lead] = measure_lead(lead, signal.reshape(epochs, LEAD_WINDOW))
                continue
            chain, buffer = SignalChain(plan), LeadBuffer(lead)
            for piece in (piece for chunk in chunks for piece in chain.push(chunk)):
                write_lead(buffer, piece)
            leads[:, lead] = buffer.measure(EPOCH_S * np.arange(1, epochs + 1))
    return leads
