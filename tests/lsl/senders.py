"""Real outlets that stand in for devices, and a tap on what the monitor takes from them."""

import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager

import numpy as np
import psutil

from monitor.lsl.discovery import Discovery
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.pipeline.results import Sink
from monitor.session.live import LiveSource
from monitor.session.session import Session
from monitor.settings import Settings
from monitor.timeline.packets import Header, Samples

PATIENCE_S = 180  # enough for a child to compile while the cores are busy


def unique(name="test"):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def wait_for(condition):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def search(name):
    return Discovery(where=f"starts-with(name,'{name}')")


def find(name):
    with closing(search(name)) as discovery:
        return wait_for(discovery.streams)[0]


class Sender:
    """`channels` is a count, or a table of description tags for each."""

    def __init__(
        self, name, kind="EEG", channels=2, rate=100, form="float32", source_id=None, serial=None
    ):
        pylsl = load_lsl()
        table = [] if isinstance(channels, int) else channels
        self.name, self.width, self.rate = name, len(table) or channels, rate
        source_id = unique("id") if source_id is None else source_id
        info = pylsl.StreamInfo(name, kind, self.width, rate, form, source_id)
        listing = info.desc().append_child("channels")
        for tags in table:
            channel = listing.append_child("channel")
            for tag, text in tags.items():
                channel.append_child_value(tag, text)
        if serial:
            info.desc().append_child("acquisition").append_child_value("serial_number", serial)
        self.outlet = pylsl.StreamOutlet(info)

    def push(self, values, stamps=None):
        """Push once someone listens. By default the last sample is stamped now."""
        wait_for(self.outlet.have_consumers)
        self.outlet.push_chunk(values, 0.0 if stamps is None else list(stamps))

    def count(self, first, last):
        """Push these whole numbers on every channel."""
        self.push(np.repeat(np.arange(first, last)[:, None], self.width, axis=1))

    def noise(self, seconds, start=None):
        count = round(seconds * self.rate)
        values = np.random.default_rng(count).normal(0, 20, (count, self.width))
        start = lsl_clock() - seconds if start is None else start
        self.push(values, start + np.arange(count) / self.rate)
        return values.astype(np.float32)

    def close(self):
        self.outlet = None


_COUNTER = """
import itertools, sys, time, pylsl
outlet = pylsl.StreamOutlet(pylsl.StreamInfo(sys.argv[1], "EEG", 1, 100, "float32", sys.argv[2]))
outlet.wait_for_consumers(60)
for count in itertools.count(int(sys.argv[3])):
    outlet.push_sample([count])
    time.sleep(0.01)
"""


@contextmanager
def child(*arguments, **options):
    """Run Python in a process that can be frozen and killed, and is gone afterwards."""
    with psutil.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def counter(name, source_id, first=0):
    """A device in its own process, which counts at 100 Hz."""
    return child("-c", _COUNTER, name, source_id, first, stderr=subprocess.DEVNULL)


class Tap:
    """Collects raw packets and notices."""

    def __init__(self):
        self.packets, self.notices = [], []

    def deliver(self, packets, receipt=None):
        self.packets += packets

    @property
    def headers(self):
        return [packet for packet in self.packets if isinstance(packet, Header)]

    @property
    def values(self):
        """The first channel of every sample."""
        pulls = [packet for packet in self.packets if isinstance(packet, Samples)]
        return [value for pull in pulls for value in pull.values[:, 0].tolist()]


class Seen(Sink):
    """Collects a session's results."""

    def __init__(self):
        self.results = []

    def write(self, results):
        self.results.append(results)

    def all(self, field):
        return [item for results in self.results for item in getattr(results, field)]


@contextmanager
def monitoring(*names, settings=None, sinks=(), publish=False, **options):
    """Run a live session on its thread. It is stopped and saved afterwards."""
    settings, seen = settings or Settings(), Seen()
    source = LiveSource(names, settings, **options)
    session = Session(source, settings, [seen, *sinks], publish=publish)
    session.start()
    try:
        yield session, seen
    finally:
        session.stop()
        assert session.wait(PATIENCE_S)
    assert session.error is None


def reach(session, time_s):
    wait_for(lambda: session.status.time_s >= time_s or not session.running)
