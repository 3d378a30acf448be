"""Loads liblsl when it is first needed, and settles its configuration."""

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

_loaded: ModuleType | None = None


def load_lsl(*, network: bool = True) -> ModuleType:
    """Return pylsl. Without `network`, other computers are neither asked nor answered.

    liblsl reads its configuration once, so the first call decides. The user's own file always wins.
    """
    global _loaded
    if _loaded is None:
        config = user_config()
        if config is not None:
            read_config(config)
        try:
            import pylsl
        except (ImportError, RuntimeError, OSError):
            raise InputError(
                "liblsl, which live streams need, could not be loaded; install it with "
                "`conda install -c conda-forge liblsl`, or set PYLSL_LIB to the library's file"
            ) from None
        if config is None:
            try:
                pylsl.set_config_content(_ANY_COMPUTER if network else _THIS_COMPUTER)
            except NotImplementedError:
                raise InputError("liblsl is too old; install version 1.17.7 or later") from None
        _loaded = pylsl
    return _loaded


def lsl_clock() -> float:
    """Return this computer's LSL time in seconds."""
    return load_lsl().local_clock()
