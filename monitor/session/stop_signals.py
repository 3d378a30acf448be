"""The signals that end a night in good order, in the terminal and in the window."""

import signal


def stop_signals() -> list[int]:
    """Return those that this platform has, but for a hang-up that `nohup` has set to be ignored."""
    optional = [getattr(signal, name) for name in ("SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    heeded = [number for number in optional if signal.getsignal(number) != signal.SIG_IGN]
    return [signal.SIGINT, signal.SIGTERM, *heeded]
