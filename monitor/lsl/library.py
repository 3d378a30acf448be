"""Loads liblsl when it is first needed, and settles its configuration."""

import hashlib
import socket
from types import ModuleType

from monitor.errors import InputError
from monitor.lsl.config import read_config, user_config

# A query to the shared port reaches only one of this computer's outlets, so ask each one's own.
# Each search holds about five of those ports, so the default of 32 is soon used up.
_ANY_COMPUTER = "[lab]\nKnownPeers = {127.0.0.1}\n[log]\nlevel = -3\n[ports]\nPortRange = 64\n"
_THIS_COMPUTER = f"""{_ANY_COMPUTER}IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
AddressesOverride = {{127.0.0.1}}
TTLOverride = 0
ListenAddress = 127.0.0.1
Interfaces = {{127.0.0.1}}
"""

PRIVATE_SESSION = f"sleep-monitor-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:16]}"
"""An LSL session that only this computer's monitors search. Its outlets answer no other search."""

_loaded: ModuleType | None = None


def load_lsl(*, network: bool = True) -> ModuleType:
    """Return pylsl. Without `network`, other computers are neither asked nor answered.

    liblsl reads its configuration once, so the first call decides. The user's own file always wins.
    """
    if _loaded is not None:
        return _loaded
    if (config := user_config()) is None:
        return _load(_ANY_COMPUTER if network else _THIS_COMPUTER)
    read_config(config)
    return _load(None)


def load_private_lsl() -> ModuleType:
    """Load pylsl with its outlets in `PRIVATE_SESSION`. Nothing may have loaded it before.

    The rest of the user's own configuration holds, since the monitor searches by it.
    """
    assert _loaded is None
    text = _THIS_COMPUTER
    if (config := user_config()) is not None:
        text = ""
        for key, value in read_config(config).items():
            section, _, name = key.partition(".")
            if section and key != "lab.SessionID":
                text += f"[{section}]\n{name} = {value}\n"
    return _load(f"{text}[lab]\nSessionID = {PRIVATE_SESSION}\n")


def _load(config_text: str | None) -> ModuleType:
    global _loaded
    try:
        import pylsl
    except (ImportError, RuntimeError, OSError):
        raise InputError(
            "liblsl, which live streams need, could not be loaded; install it with "
            "`conda install -c conda-forge liblsl`, or set PYLSL_LIB to the library's file"
        ) from None
    if config_text is not None:
        try:
            pylsl.set_config_content(config_text)
        except NotImplementedError:
            raise InputError("liblsl is too old; install version 1.17.7 or later") from None
    _loaded = pylsl
    return pylsl


def lsl_clock() -> float:
    """Return this computer's LSL time in seconds."""
    return load_lsl().local_clock()
