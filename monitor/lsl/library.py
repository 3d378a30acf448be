"""Loads liblsl when it is first needed, and settles its configuration."""

import os
from pathlib import Path
from types import ModuleType

from monitor.errors import InputError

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


def user_config() -> Path | None:
    """Return the configuration file that liblsl would look at, if the user has one."""
    if named := os.environ.get("LSLAPICFG"):
        return Path(named)
    folders = (Path(), Path.home() / "lsl_api", Path("/etc/lsl_api"))
    return next(filter(Path.is_file, (folder / "lsl_api.cfg" for folder in folders)), None)


def read_config(path: Path) -> dict[str, str]:
    """Return values by `section.key`. Refuse a file that liblsl would drop for its defaults."""
    if not path.is_file():
        raise InputError(f"LSLAPICFG names {path}, which is not a file; correct or unset it")
    values: dict[str, str] = {}
    section = ""
    for number, text in enumerate(path.read_text("latin-1").splitlines(), 1):
        line = text.strip()
        if not line or text.startswith(";"):
            continue
        if line.startswith("["):
            section = line.strip("[]")
            continue
        key, _, value = (part.strip() for part in line.partition("="))
        if not key or not value or f"{section}.{key}" in values:
            raise InputError(
                f"{path}, line {number}: liblsl would ignore the whole file and broadcast; "
                "give each key one value, once, and start comments with ; in the first column"
            )
        values[f"{section}.{key}"] = value
    return values


def config_reaches_network() -> bool:
    """Whether the user has a configuration of their own that goes beyond this computer."""
    config = user_config()
    return config is not None and read_config(config).get("multicast.ResolveScope") != "machine"
