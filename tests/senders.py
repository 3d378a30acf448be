"""Packets as simulated senders would deliver them."""

import numpy as np

from monitor.timeline.packets import ClockOffset, Header, Samples


def description_xml(
    name="Amp", rate=100, channels=2, *, type="EEG", format="float32", host="here", desc=""
):
    return (
        f"<info><name>{name}</name><type>{type}</type><channel_count>{channels}</channel_count>"
        f"<nominal_srate>{rate}</nominal_srate><channel_format>{format}</channel_format>"
        f"<hostname>{host}</hostname><desc>{desc}</desc></info>"
    )


def signal(connection, start, seconds, *, rate=100, channels=2, size=10, clock=0.0, jitter=0.0):
    """Return noise from `start` on this computer's clock, stamped on one that is `clock` ahead."""
    random = np.random.default_rng(connection)
    times = start + np.arange(round(seconds * rate)) / rate
    values = random.normal(0, 20, (len(times), channels)).astype(np.float32)
    packets = []
    for at in range(0, len(times), size):
        part, delay = slice(at, at + size), random.uniform(0, jitter)
        arrival = times[part][-1] + delay + 0.001
        packets.append(Samples(connection, times[part] + clock + delay, values[part], arrival))
    return packets


def marker(connection, time, text, *, clock=0.0):
    return Samples(connection, np.array([time + clock]), np.array([[text]], object), time + 0.001)


def marker_header(connection, **facts):
    xml = description_xml("Events", 0, 1, type="Markers", format="string", **facts)
    return Header(connection, xml)


def by_arrival(*senders):
    return sorted((packet for each in senders for packet in each), key=lambda each: each.arrival)


def eventful_night(start=5000.0):
    """EEG with a fast crystal, a drop and an outage, ECG in Unix time, and markers."""
    eeg = signal(0, start, 70, rate=100.2, jitter=0.01)
    ecg = signal(1, start + 0.5, 120, rate=130, channels=1, size=26, clock=1.7e9, jitter=0.02)
    returned = signal(3, start + 80, 45, clock=-4000.0)
    events = [marker(2, start + 12, "tone"), marker(2, start + 75, "über <b>")]
    return [
        Header(0, description_xml()),
        Header(1, description_xml("Heart", 130, 1, type="ECG")),
        marker_header(2),
        ClockOffset(0, start, 1e-5),
        *by_arrival(eeg[:300], eeg[310:], ecg[:390], events),
        Header(3, description_xml()),
        ClockOffset(3, start - 3920, 4000.0),
        *by_arrival(ecg[390:], returned),
    ]


def on_grid(batches):
    """Return each stream's sample indices and samples."""
    chunks = {}
    for batch in batches:
        for chunk in batch.chunks:
            chunks.setdefault(chunk.stream.name, []).append(chunk)
    return {
        name: (
            np.concatenate([chunk.start + np.arange(len(chunk.samples)) for chunk in each]),
            np.concatenate([chunk.samples for chunk in each]),
        )
        for name, each in chunks.items()
    }
