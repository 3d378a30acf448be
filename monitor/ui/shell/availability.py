"""Finds out whether a window can open. Qt itself would abort the process instead of saying no."""

import ctypes
import os
import sys
from importlib import import_module
from pathlib import Path

DEBIAN_PACKAGES = (
    "libxcb-icccm4 libxcb-keysyms1 libxcb-xinerama0 libxcb-image0 libxcb-randr0 "
    "libxcb-render-util0 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0 libgl1 libglib2.0-0 "
    "libfontconfig1 libdbus-1-3 libxcb-cursor0 libegl1"  # the last two for Qt 6
)


def window_problem() -> str | None:
    """Return why no window can open, with the remedy, or None if one can."""
    platforms = qt_platforms()
    if platforms == []:
        return "there is no display; run it on a desktop, or over `ssh -X`"
    try:
        plugins = qt_plugins()
    except Exception as error:  # pyqtgraph raises a bare Exception when no binding loads
        return _cannot_load(error)
    if platforms is None:
        return None
    problems = [_platform_problem(plugins / "platforms", platform) for platform in platforms]
    return problems[-1] if all(problems) else None


def qt_plugins() -> Path:
    """Return the folder of Qt's plugins, which PyQt5's wheel loses if its path is not ASCII."""
    from pyqtgraph.Qt import QT_LIB, QtCore

    if (bundled := Path(import_module(QT_LIB).__path__[0], "Qt5", "plugins")).is_dir():
        return bundled
    library = QtCore.QLibraryInfo
    locate = getattr(library, "path", None) or library.location
    kinds = getattr(library, "LibraryPath", None) or library.LibraryLocation
    return Path(locate(kinds.PluginsPath))


def qt_platforms() -> list[str] | None:
    """List the Qt platforms to try, in order. None on Windows and macOS, where Qt's own works."""
    if sys.platform in ("win32", "darwin"):
        return None
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return [platform.partition(":")[0].lower() for platform in chosen.split(";")]
    variables = {"xcb": "DISPLAY", "wayland": "WAYLAND_DISPLAY"}
    return [platform for platform, name in variables.items() if os.environ.get(name)]


def _platform_problem(folder: Path, platform: str) -> str | None:
    plugins = sorted(folder.glob(f"libq{platform}*.so"), key=lambda path: "egl" in path.name)
    if not plugins:
        return f"Qt has no platform {platform!r}; unset QT_QPA_PLATFORM, or reinstall sleep-monitor"
    try:
        ctypes.CDLL(str(plugins[0]))
    except OSError as error:
        return _cannot_load(error)
    if platform == "xcb" and not _x_server_answers():
        display = os.environ.get("DISPLAY", "")
        return f"the display {display!r} does not answer; run it on a desktop, or over `ssh -X`"
    if platform == "wayland" and not os.environ.get("WAYLAND_DISPLAY"):
        return "there is no Wayland display; unset QT_QPA_PLATFORM"
    return None


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed


def _cannot_load(error: Exception) -> str:
    cause = str(error).partition(": cannot open")[0].partition("\n")[0]
    if sys.platform in ("win32", "darwin"):
        return f"Qt cannot load ({cause}); reinstall sleep-monitor with `--force-reinstall`"
    return (
        f"Qt's system libraries are missing ({cause}); on Debian or Ubuntu, install them with "
        f"`sudo apt install {DEBIAN_PACKAGES}`"
    )
