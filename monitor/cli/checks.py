"""What `doctor` looks at. A check returns what it found, or raises `InputError` with a remedy."""

import platform
import shutil
import uuid
from importlib import metadata

from monitor.errors import InputError
from monitor.folders import try_writing, user_folder
from monitor.lsl.config import config_reaches_network, user_config
from monitor.lsl.library import load_lsl
from monitor.lsl.outlets import open_outlet
from monitor.sleep.staging.model import load_model
from monitor.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "pylsl", "pyqtgraph")
_NIGHT_BYTES = 2 * 10**9  # eight hours of 32 channels at 500 Hz
_ANSWER_S = 10.0


def versions() -> str:
    """The program's, Python's and the libraries' versions."""
    try:
        libraries = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    except metadata.PackageNotFoundError as error:
        raise InputError(f"{error.name} is missing; reinstall sleep-monitor") from None
    python = f"Python {platform.python_version()} on {platform.platform()}"
    return f"sleep-monitor {__version__}, {python}, {libraries}"


def lsl_config() -> str:
    """Which LSL configuration applies, and how far it reaches."""
    if (path := user_config()) is None:
        return "no file, so live input searches the local network"
    return f"{path}, which {'reaches the network' if config_reaches_network() else 'stays local'}"


def liblsl() -> str:
    """That liblsl loads."""
    major, minor = divmod(load_lsl(network=False).library_version(), 100)
    return f"version {major}.{minor}"


def lsl_round_trip() -> str:
    """That a sample sent to this computer arrives."""
    pylsl = load_lsl(network=False)
    name = f"sleep-monitor-doctor-{uuid.uuid4().hex}"
    outlet = open_outlet(name, "Test", [{"label": "test"}], source_id=name, result=True)
    try:
        (info,) = pylsl.resolve_byprop("source_id", name, timeout=_ANSWER_S)
        inlet = pylsl.StreamInlet(info, recover=False)
        inlet.open_stream(_ANSWER_S)
        outlet.push_sample([1.0])
        (_,), stamp = inlet.pull_sample(_ANSWER_S)
        delay_s = pylsl.local_clock() - stamp
        inlet.close_stream()
    except (RuntimeError, ValueError, TypeError):
        raise InputError(
            "a sample sent to this computer did not arrive; let Python use UDP port 16571 and "
            "TCP and UDP ports 16572 to 16635 in the firewall, and turn off any VPN"
        ) from None
    return f"a sample came back in {delay_s * 1e3:.1f} ms"


def model() -> str:
    """That the shipped stager loads."""
    try:
        return f"the shipped stager loads (SHA-256 {load_model().sha256[:12]})"
    except InputError:
        raise InputError("the shipped stager is missing or damaged; reinstall") from None


def data_folder() -> str:
    """That a night can be recorded in the data folder."""
    folder = user_folder("data")
    elsewhere = "or set SLEEP_MONITOR_HOME to another folder"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try_writing(folder)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error.strerror}); fix its permissions, {elsewhere}"
        ) from None
    free = shutil.disk_usage(folder).free
    found = f"{folder} has {free / 1e9:.1f} GB free"
    if free < _NIGHT_BYTES:
        raise InputError(f"{found}, which a night can fill; make room, {elsewhere}")
    return found
