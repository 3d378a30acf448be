"""Reads a user's `lsl_api.cfg` by liblsl's rules.

At any fault liblsl drops the whole file for its defaults, which broadcast, and only logs that.
"""

import ipaddress
import os
import re
import sys
from pathlib import Path

from monitor.errors import InputError

# The values that liblsl's `api_config.cpp` allows. Scopes run from the narrowest to the widest.
_SCOPES = ("machine", "link", "site", "organization", "global")
_CHOICES = {
    "ports.IPv6": ("disable", "allow", "force", "disabled", "allowed", "forced"),
    "multicast.ResolveScope": _SCOPES,
}
_LOG_LEVELS = range(-3, 10)
_SPACE = " \t\r"


def user_config() -> Path | None:
    """Return the configuration file that liblsl would look at, if the user has one."""
    if named := os.environ.get("LSLAPICFG"):
        return Path(named)
    home = Path(os.environ.get("HOME") or Path.home())  # liblsl prefers HOME on Windows too
    folders = (Path(), home / "lsl_api", Path("/etc/lsl_api"))
    return next(filter(os.path.isfile, (folder / "lsl_api.cfg" for folder in folders)), None)


def read_config(path: Path) -> dict[str, str]:
    """Return values by `section.key`. Refuse a file that liblsl would drop for its defaults."""
    # There liblsl reads names in the ANSI code page.
    if sys.platform == "win32" and str(path).encode("mbcs", "ignore").decode("mbcs") != str(path):
        raise InputError(
            f"liblsl cannot open {path}, and would broadcast; copy the file to a path of plain "
            "English letters, and set LSLAPICFG to that"
        )
    try:
        lines = path.read_bytes().decode("latin-1").split("\n")
    except OSError as error:
        raise InputError(
            f"cannot read the LSL configuration {path} ({error.strerror}); "
            "correct or unset LSLAPICFG, or remove the file"
        ) from None
    values: dict[str, str] = {}
    numbers: dict[str, int] = {}
    section = ""
    for number, line in enumerate(lines, 1):
        if line.startswith(";") or not line.strip(_SPACE):
            continue
        if heading := re.match(r"\[(.*?)]", line):
            section = heading[1]
            continue
        name, _, value = (part.strip(_SPACE) for part in line.partition("="))
        if not name or not value or line.startswith("["):
            raise _refusal(
                path,
                number,
                "write [section] and ; comments from the first column, settings as key = value, "
                "and save it without a byte order mark",
            )
        if (key := f"{section}.{name}") in values:
            raise _refusal(path, number, f"give {name} only once")
        values[key], numbers[key] = value, number
    for key, value in values.items():
        if allowed := _unmet(key, values):
            hint = ", and put comments on lines of their own" if ";" in value else ""
            raise _refusal(path, numbers[key], f"make {key.partition('.')[2]} {allowed}{hint}")
    return values


def config_reaches_network() -> bool:
    """Whether the user has a configuration of their own that goes beyond this computer."""
    if (path := user_config()) is None:
        return False
    values = read_config(path)
    searched = _address_keys(values)
    if "multicast.LinkAddresses" in searched:
        return True
    hosts = (host for key in (*searched, "lab.KnownPeers") for host in _items(values.get(key, "")))
    return not all(map(_is_loopback, hosts))


def _unmet(key: str, values: dict[str, str]) -> str | None:
    """Return what a value must be, if it is not that."""
    value, searched = values[key], _address_keys(values)
    if key in _CHOICES and value not in _CHOICES[key]:
        return f"one of {', '.join(_CHOICES[key])}"
    if key == "log.level":
        level = re.match(r"[-+]?[0-9]+", value)  # liblsl ignores what follows a number
        if level and int(level[0]) not in _LOG_LEVELS:
            return f"{_LOG_LEVELS[0]} to {_LOG_LEVELS[-1]}"
    if key in (*searched, "multicast.Interfaces") and not all(map(_address, _items(value))):
        return "a list of numeric IP addresses"
    if key == "multicast.IPv6MulticastGroup" and "multicast.LinkAddresses" in searched:
        return None if _address(f"FF02:{value}") else "the last seven groups of an IPv6 address"
    return None


def _address_keys(values: dict[str, str]) -> list[str]:
    """Return the keys whose addresses a search is sent to."""
    if _items(values.get("multicast.AddressesOverride", "")):
        return ["multicast.AddressesOverride"]
    scope = values.get("multicast.ResolveScope", "site")
    count = _SCOPES.index(scope) + 1 if scope in _SCOPES else 0
    return [f"multicast.{each.title()}Addresses" for each in _SCOPES[:count]]


def _items(value: str) -> list[str]:
    """Split `{a, b}`. liblsl takes anything else for an empty list."""
    listed = value[1:-1].split(",") if value.startswith("{") and value.endswith("}") else []
    return [item.strip() for item in listed if item.strip()]


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _refusal(path: Path, number: int, remedy: str) -> InputError:
    return InputError(
        f"{path}, line {number}: liblsl would ignore the whole file and broadcast; {remedy}"
    )
