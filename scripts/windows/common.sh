# Shared by the scripts that make and run a Windows Python on Debian. They need uv and micromamba.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
python_version=3.11

# windows_python FOLDER: conda-forge's build, which brings Microsoft's C runtime with it.
windows_python() {
    micromamba create --yes --quiet --prefix "$1" --platform win-64 --always-copy \
        --override-channels --channel conda-forge "python=$python_version" >/dev/null
}

# windows_wheels FOLDER ARGUMENTS...: `uv pip install` into that Python.
windows_wheels() {
    uv pip install --quiet --python-platform x86_64-pc-windows-msvc \
        --python-version $python_version --only-binary :all: --no-compile-bytecode \
        --target "$1/Lib/site-packages" "${@:2}"
}

windows_path() {
    echo "Z:${1//\//\\}"
}

install_wine() {
    local as_root packages=(wine wine64 fonts-wine libfontconfig1 fonts-dejavu-core xvfb xauth
        gcc-mingw-w64-x86-64-win32)
    dpkg --status "${packages[@]}" &>/dev/null && return
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# use_prefix FOLDER: makes a Windows 10 there if there is none, for the `wine` commands that follow.
use_prefix() {
    export WINEPREFIX=$1 WINEDEBUG=-all LC_ALL=C.UTF-8
    # NumPy aborts on Wine's own C runtime. The rest would ask questions, or add to the user's menus.
    export WINEDLLOVERRIDES="ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b"
    WINEDLLOVERRIDES+=";mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
    # Where liblsl cannot open its configuration, it broadcasts.
    LSLAPICFG=$(windows_path "$project/tests/lsl_loopback.cfg")
    export LSLAPICFG
    unset PYTHONPATH SLEEP_MONITOR_HOME
    local library=$1/drive_c/windows/system32/bcryptprimitives.dll
    [ -e "$library" ] && return
    env -u DISPLAY wine winecfg -v win10 2>/dev/null
    wineserver --wait
    cp /usr/share/wine/fonts/tahoma*.ttf "$1/drive_c/windows/Fonts"  # or Qt takes any font
    [ -e "$library" ] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - -ladvapi32 <<'C'
/* Wheels built with Rust import this function, which Wine 8 lacks. */
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
C
}

# in_wine PROGRAM ARGUMENTS...: runs it on a screen of its own, then ends all that it left running.
# Python cannot use a file or a terminal of Linux as a standard stream, so each is a pipe.
in_wine() {
    true | xvfb-run --auto-servernum --server-args "-screen 0 1920x1200x24" bash -c '
        trap "wineserver --kill; wineserver --wait" EXIT
        timeout --kill-after 10 "$0" wine "$@"' "${WINE_TIMEOUT_S:-1200}" "$@" 2>&1 | cat
}
