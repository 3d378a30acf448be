"""Sends one connection to a headset over LSL. `Bridge` runs this as a process of its own.

It ends when its standard input closes. Otherwise its last line on standard error says why.
"""

import faulthandler
import os
import re
import signal
import sys
import threading
import time
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.lsl.headsets.boards import SYNTHETIC, Headset, parse_headset
from monitor.lsl.library import load_private_lsl
from monitor.lsl.outlets import open_outlet

POLL_S = 0.01
SILENT_S = 5.0  # BrainFlow does not say when a headset has gone; it just gives no more samples
# A driver that takes longer than these has hung. Searching takes up to 15 s, and releasing 4 s.
CONNECTING_S, RELEASING_S = 60.0, 10.0
_MAC_ADDRESS = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", re.IGNORECASE)


def board_parameters(headset: Headset) -> tuple[int, Any]:
    """Return BrainFlow's board id and `BrainFlowInputParams`."""
    from brainflow.board_shim import BoardIds, BrainFlowInputParams

    parameters, board_id = BrainFlowInputParams(), BoardIds[headset.board.identifier].value
    if headset.playback:
        parameters.file, parameters.master_board = headset.address, board_id
        return BoardIds.PLAYBACK_FILE_BOARD.value, parameters
    if headset.board.dongle:
        parameters.serial_port = headset.address
    elif _MAC_ADDRESS.fullmatch(headset.address):
        parameters.mac_address = headset.address
    else:
        parameters.serial_number = headset.address
    return board_id, parameters


def channels_of(description: dict[str, Any]) -> dict[int, dict[str, str]]:
    """By row of a board's samples: its electrodes, and the counter that shows lost samples."""
    rows = description["eeg_channels"]
    names = description.get("eeg_names", "").split(",")
    if len(names) != len(rows):
        names = [f"EEG {number}" for number in range(1, len(rows) + 1)]
    channels = {
        row: {"label": name, "unit": "microvolts", "type": "EEG"}  # BrainFlow's unit for electrodes
        for row, name in zip(rows, names, strict=True)
    }
    return channels | {description["package_num_channel"]: {"label": "Counter", "type": "Misc"}}


def send(headset: Headset, stop: threading.Event) -> None:
    """Connect, and send until `stop`. Raises `InputError` if the headset is absent or silent."""
    from brainflow.board_shim import BoardShim, BrainFlowError

    BoardShim.disable_board_logger()
    board = BoardShim(*board_parameters(headset))
    try:
        faulthandler.dump_traceback_later(CONNECTING_S, exit=True)
        board.prepare_session()
        faulthandler.cancel_dump_traceback_later()
        _forward(board, headset, stop)
    except BrainFlowError as error:
        advice = f"check that it is on and not in use, and its {headset.board.address}"
        if headset.playback:
            advice = "check the file"
        raise InputError(f"BrainFlow gives {str(error).partition(':')[0]}; {advice}") from None
    finally:
        faulthandler.dump_traceback_later(RELEASING_S, exit=True)
        if board.is_prepared():
            board.release_session()


def _forward(board: Any, headset: Headset, stop: threading.Event) -> None:
    clock = load_private_lsl().local_clock
    description = board.get_board_descr(board.get_board_id())
    channels = channels_of(description)
    outlet = open_outlet(
        headset.name,
        "EEG",
        list(channels.values()),
        source_id=headset.source_id,
        rate=description["sampling_rate"],
        value_format="float32",
        simulated=headset.key == SYNTHETIC,
        replay=headset.playback,
    )
    while not outlet.have_consumers():  # what is sent before the monitor listens is lost
        if stop.wait(POLL_S):
            return
    if headset.playback:
        board.config_board("old_timestamps")
    board.start_stream()
    heard, sent, shift = time.monotonic(), 0, 0.0
    while not stop.wait(POLL_S):
        rows = board.get_board_data()
        if rows.size:
            stamps = rows[description["timestamp_channel"]]  # in Unix time
            if not headset.playback:
                shift = clock() - time.time()
            elif not sent:
                shift = clock() - stamps[-1]
            samples = np.ascontiguousarray(rows[list(channels)].T, np.float32)
            outlet.push_chunk(samples, (stamps + shift).tolist())
            heard, sent = time.monotonic(), sent + len(samples)
        elif time.monotonic() > heard + SILENT_S:
            if not headset.playback:
                raise InputError("it sends nothing; check its battery, and that it is in range")
            foreign = f"the file has no rows as BrainFlow saves them from a {headset.board.title}"
            raise InputError("the file has ended" if sent else foreign)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the monitor ends it, once all is recorded
    stop = threading.Event()

    def follow_monitor() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=follow_monitor, daemon=True).start()
    try:
        send(parse_headset(sys.argv[1]), stop)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
