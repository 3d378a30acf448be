"""The `list` command."""

import sys
import time
from typing import TYPE_CHECKING

from monitor.cli import options
from monitor.cli.messages import printable, say

if TYPE_CHECKING:
    from monitor.lsl.discovery import FoundStream

_FIELDS = ("name", "type", "host", "channels", "rate", "format", "source_id", "local", "selector")


def list_streams(json: options.Json = False) -> None:
    """List the LSL streams on this computer and its network."""
    import msgspec

    from monitor.lsl.discovery import SETTLE_S, Discovery

    discovery = Discovery(results=True)
    time.sleep(1.5 * SETTLE_S)
    streams = discovery.streams()
    discovery.close()
    if json:
        rows = [
            {name: getattr(stream, name) for name in _FIELDS} | {"result": stream.is_result}
            for stream in streams
        ]
        sys.stdout.buffer.write(msgspec.json.encode(rows) + b"\n")
    elif streams:
        _print_table(streams)
    else:
        remedy = "Start the device's LSL sender, or connect a headset with `live --device`."
        say(f"No LSL stream was found. {remedy}")


def _print_table(streams: "list[FoundStream]") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    headers = ("Name", "Type", "Channels", "Rate", "Computer", "For --stream")
    table = Table(*(Column(header, overflow="fold") for header in headers), box=None)
    for stream in streams:
        cells = (
            stream.name,
            stream.type,
            str(stream.channels),
            f"{stream.rate:g} Hz" if stream.rate else "irregular",
            "this one" if stream.local else stream.host,
            "(a monitor's output)" if stream.is_result else stream.selector,
        )
        table.add_row(*map(printable, cells))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 400).print(table)
