"""One connection to one outlet, giving raw packets."""

import ctypes
import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from monitor.lsl.discovery import FoundStream
from monitor.lsl.library import load_lsl
from monitor.lsl.outlets import DEFAULT_BUFFER_S, buffer_s
from monitor.lsl.overflow import OverflowWatch
from monitor.timeline.cadence import LONGEST_BURST_S
from monitor.timeline.description import parse_description
from monitor.timeline.packets import ClockOffset, Header, Samples

_CONNECT_S = 2.0
_PULL_S = 0.1
_GATHER_S = 0.03  # samples that no result is waiting for are pulled this often
_BURST_PAUSE_S = 0.25  # the parts of one burst arrive closer together than this
_OFFSET_EVERY_S = 5.0
_VALUES_PER_PULL = 2**16
# An inlet queues up to two hours, for a monitor that is held up, in at most this much memory.
_LONGEST_QUEUE_S, _QUEUE_BYTES = 7200, 256 * 2**20
_SAMPLE_BYTES = 64  # what liblsl adds to a queued sample's values

Pulled = Samples | ClockOffset
Take = Callable[[list[Pulled]], float | None]
"""Takes a pull's packets. It may return how many more samples the next result needs."""


def has_gone(stream: FoundStream) -> bool:
    """Whether a local outlet's port is closed, or now another's. A frozen sender's is neither."""
    if not stream.local:
        return False
    pylsl = load_lsl()
    try:
        return pylsl.StreamInlet(stream.info, recover=False).info(_PULL_S).uid() != stream.uid
    except RuntimeError as error:
        return isinstance(error, pylsl.util.LostError)


class Inlet:
    """Pulls on its own thread. It never reconnects: liblsl's recovery would take any lookalike.

    Raises `ConnectionError` if the sender does not answer.
    """

    def __init__(self, stream: FoundStream, number: int) -> None:
        self.stream = stream
        self.number = number
        self.heard = time.monotonic()
        """When samples last came, or else when pulling began."""
        self.lost = False
        """Whether the connection is known to have ended. A dead sender may also be just silent."""
        self._pylsl = load_lsl()
        self._keeps_queue = False  # when its sender dies; otherwise no sample is left waiting there
        self._inlet, xml = self._connect()
        self.header = Header(number, xml)
        self.description = parse_description(xml)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._offset_due = -math.inf

    def subscribe(self) -> None:
        """Have samples queued from now on."""
        try:
            self._inlet.open_stream(_CONNECT_S)
        except RuntimeError as error:
            raise ConnectionError(self.stream.name) from error
        with suppress(RuntimeError):
            self._inlet.time_correction(0.0)  # starts the measuring

    def start(self, deliver: Take, notify: Callable[[str], None]) -> None:
        """Hand each pull's packets to `deliver`, and word of a loss to `notify`, on a thread."""
        self.heard = time.monotonic()
        self._thread = threading.Thread(
            target=self._run, args=[deliver, notify], name="inlet", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Deliver what is still queued, and disconnect."""
        self._closing.set()
        if self._thread:
            self._thread.join()
        # Destroying an inlet whose sender has just died can take liblsl 5 s.
        last_reference, self._inlet = [self._inlet], None
        threading.Thread(target=last_reference.clear, name="disconnect", daemon=False).start()

    def _connect(self) -> tuple[Any, str]:
        connection = self._open(self.stream.info, recover=False)
        if self.stream.local:
            with suppress(ConnectionError):  # another computer may have this one's name
                connection = self._open(self._unrecoverable_info(), recover=True)
                self._keeps_queue = True
        return connection

    def _open(self, info: Any, *, recover: bool) -> tuple[Any, str]:
        inlet = self._pylsl.StreamInlet(info, _queue_s(self.stream), recover=recover, as_numpy=True)
        # Asking for the description first also keeps a pull from hanging if the sender dies.
        with suppress(RuntimeError):
            full = inlet.info(_CONNECT_S)
            if full.uid() == self.stream.uid:
                return inlet, full.as_xml()
        raise ConnectionError(self.stream.name)

    def _unrecoverable_info(self) -> Any:
        """Describe the outlet under a `source_id` that nothing has.

        Only an inlet that tries to recover keeps its queue when the sender dies, and this one's
        search finds nothing. It needs the address, which liblsl does not tell for other computers.
        """
        info = ElementTree.fromstring(self.stream.info.as_xml())
        for tag, text in (("source_id", uuid.uuid4().hex), ("v4address", "127.0.0.1")):
            for element in info.findall(tag):
                element.text = text
        from_xml = self._pylsl.lib.lib.lsl_streaminfo_from_xml
        from_xml.restype = ctypes.c_void_p
        return self._pylsl.StreamInfo(handle=from_xml(ElementTree.tostring(info, "utf-8")))

    def _run(self, deliver: Take, notify: Callable[[str], None]) -> None:
        most = max(2, _VALUES_PER_PULL // self.stream.channels)
        # A replay never outruns its consumer, and the holes in its stamps are its file's.
        paced = self.stream.rate and not (self.description.replay or self.description.is_text)
        overflow = OverflowWatch(self.stream.rate) if paced else None
        first, wanted = True, 1
        try:
            if not self.stream.local:
                # Its stamps mean nothing without an offset. Wait for one to be measured, but read
                # it only with the samples: a first marker may come hours later.
                with suppress(RuntimeError):
                    self._inlet.time_correction(_CONNECT_S)
            while True:
                closing = self._closing.is_set()
                timeout = 0.0 if closing else _GATHER_S if wanted > 1 else _PULL_S
                values, stamps = self._inlet.pull_chunk(timeout, most, min_samples=wanted)
                wanted = 1
                if len(stamps):
                    if self.description.is_text:
                        values = _decoded(values)
                    samples = Samples(self.number, stamps, values, self._pylsl.local_clock())
                    if paced and first:
                        first, samples = False, self._whole_burst(samples, most)
                    self.heard = time.monotonic()
                    needed = deliver([*self._offsets(), samples])
                    if paced and needed and self._keeps_queue:
                        wanted = int(min(needed, most))
                    if overflow:
                        overflow.push(samples.stamps, self.heard)
                ending = closing and len(stamps) < most
                now = math.inf if ending else time.monotonic()
                if overflow and (lost_s := overflow.take_lost_s(now)):
                    notify(
                        f"{self.stream.name} lacks {lost_s:.0f} s of a backlog: "
                        f"LSL may drop whatever waits for over {DEFAULT_BUFFER_S} s"
                    )
                if ending:
                    return
        except self._pylsl.util.LostError:
            pass
        finally:
            self.lost = True

    def _whole_burst(self, samples: Samples, most: int) -> Samples:
        """Add the rest of a burst that has one stamp. Its length tells when the stream began."""
        rate = self.stream.rate
        with suppress(self._pylsl.util.LostError):
            while (
                abs(samples.stamps[-1] - samples.stamps[0]) < 0.5 / rate
                and len(samples.stamps) < LONGEST_BURST_S * rate
            ):
                values, stamps = self._inlet.pull_chunk(_BURST_PAUSE_S, most, min_samples=1)
                if not len(stamps):
                    break
                stamps, values = np.r_[samples.stamps, stamps], np.r_[samples.values, values]
                samples = Samples(self.number, stamps, values, self._pylsl.local_clock())
        return samples

    def _offsets(self) -> list[ClockOffset]:
        """Return a measurement of the sender's clock, if one is due and ready."""
        if time.monotonic() < self._offset_due:
            return []
        try:
            offset = self._inlet.time_correction(0.0)
        except RuntimeError:  # pylsl's own TimeoutError, or a lost sender
            return []
        self._offset_due = time.monotonic() + _OFFSET_EVERY_S
        return [ClockOffset(self.number, self._pylsl.local_clock() - offset, offset)]


def _queue_s(stream: FoundStream) -> int:
    if not stream.rate:
        return buffer_s(stream.rate)
    fitting_s = _QUEUE_BYTES / (stream.rate * (8 * stream.channels + _SAMPLE_BYTES))
    return max(buffer_s(stream.rate), int(min(fitting_s, _LONGEST_QUEUE_S)))


_decoded = np.frompyfunc(lambda raw: raw.decode("utf-8", "replace"), 1, 1)
