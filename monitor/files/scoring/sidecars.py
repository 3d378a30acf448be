"""The files beside a scoring that say what its numbers mean."""

import json
import re
from dataclasses import replace
from pathlib import Path

from monitor.errors import InputError
from monitor.files.decoding import decode
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.rows import as_number
from monitor.files.text.cells import is_number
from monitor.sleep.vocabulary import legend_key, stage_code


def with_sidecar(listing: Listing, path: Path) -> Listing:
    """Add what Visbrain's `_description.txt`, or a BIDS sidecar, says that the numbers mean."""
    meanings: dict[str, str] = {}
    if (description := path.with_name(f"{path.stem}_description.txt")).is_file():
        pairs = re.findall(r"(?m)^(\S+)\s+(\S+)\s*$", decode(description.read_bytes()))
        meanings = {number: name for name, number in pairs if name != "time"}
        if seconds := dict(pairs).get("time"):
            listing = replace(listing, epoch_s=as_number(seconds, "the time of a value"))
    elif path.stem.endswith("_events") and any(map(is_number, set(listing.texts))):
        meanings = _bids_levels(path)
    codes = {legend_key(number): stage_code(name) for number, name in meanings.items()}
    legend = {number: code for number, code in codes.items() if code is not None}
    return replace(listing, legend=legend | dict(listing.legend))


def _bids_levels(path: Path) -> dict[str, str]:
    """Return the levels of the column of stages, from the nearest sidecar that applies."""
    entities = set(path.stem.split("_"))
    for folder in path.resolve().parents[:4]:
        for sidecar in sorted(folder.glob("*events.json")):
            if set(sidecar.stem.split("_")) <= entities:
                try:
                    columns = json.loads(sidecar.read_bytes()).values()
                    levels = [dict(c["Levels"]) for c in columns if "Levels" in c]
                except (ValueError, TypeError, AttributeError):
                    raise InputError(f"its sidecar {sidecar.name} is damaged") from None
                named = [{key: str(name) for key, name in each.items()} for each in levels]
                of_stages = (n for n in named if sum(bool(stage_code(v)) for v in n.values()) > 1)
                return next(of_stages, {})
    return {}
