"""The monitor's reading of `lsl_api.cfg`, against liblsl's own. Nothing here opens a socket."""

import os
import subprocess
import sys

import pytest

from monitor.errors import InputError
from monitor.lsl.config import config_reaches_network, read_config
from monitor.lsl.library import load_lsl

LOCAL = "[multicast]\nResolveScope = machine\n"
PARSE = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).lsl_protocol_version()"


@pytest.mark.parametrize(
    "text",
    [
        LOCAL,
        LOCAL.replace("\n", "\r\n"),
        LOCAL.replace("machine", "machine ; this computer"),
        LOCAL.replace("machine", "Machine"),
        LOCAL.replace("]", "] ; discovery"),
        LOCAL.replace("]", ""),
        f" {LOCAL}",
        f"\ufeff{LOCAL}",
        f"{LOCAL} ; indented",
        f"{LOCAL}# a = comment",
        f"{LOCAL}[ports]\nIPv6 = off",
        f"{LOCAL}[ports]\nIPv6 = disabled",
        f"{LOCAL}[log]\nlevel = 10",
        f"{LOCAL}[log]\nlevel = 1 ; more",
        f"{LOCAL}MachineAddresses = {{localhost}}",
        f"{LOCAL}LinkAddresses = {{unused}}",
        f"{LOCAL}AddressesOverride = {{127.0.0.1.1}}",
        pytest.param(
            f"{LOCAL}AddressesOverride = {{127.1}}",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows takes this form"),
        ),
        f"{LOCAL}Interfaces = {{eth0}}",
        f"{LOCAL}IPv6MulticastGroup = x",
        "[multicast]\nIPv6MulticastGroup = x",
    ],
)
def test_a_file_is_refused_exactly_if_liblsl_drops_it(tmp_path, text):
    path = tmp_path / "lsl_api.cfg"
    path.write_bytes(text.encode())
    log = subprocess.run(
        [sys.executable, "-IS", "-c", PARSE, load_lsl().lib.lib._name],
        env=os.environ | {"LSLAPICFG": str(path)},
        capture_output=True,
        check=True,
    ).stderr
    if b"rolling back to defaults" in log:
        with pytest.raises(InputError, match=r"line \d.*broadcast"):
            read_config(path)
    else:
        assert b"Configuration loaded from" in log and read_config(path)


@pytest.mark.parametrize(
    ("text", "reaches"),
    [
        (LOCAL, False),
        (f"{LOCAL}[lab]\nKnownPeers = {{localhost, 127.0.0.1, ::1}}", False),
        ("[multicast]\nAddressesOverride = {127.0.0.1}", False),
        ("[multicast]\nAddressesOverride = {127.0.0.1} ; no longer a list", True),
        (f"{LOCAL}[lab]\nKnownPeers = {{bed-2}}", True),
        (f"{LOCAL}AddressesOverride = {{224.0.0.183}}", True),
        (f"{LOCAL}MachineAddresses = {{192.0.2.1}}", True),
        (LOCAL.replace("multicast", "Multicast"), True),
        (LOCAL.replace("\n", "\r"), True),
    ],
)
def test_local_means_that_every_address_searched_is_loopback(tmp_path, monkeypatch, text, reaches):
    (tmp_path / "lsl_api.cfg").write_bytes(text.encode())
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl_api.cfg"))
    assert config_reaches_network() == reaches
