"""The `info` command."""

import gc
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli import options
from monitor.cli.messages import printable, say

if TYPE_CHECKING:
    from monitor.pipeline.recording import Recording
    from monitor.signals.overrides import Overrides

FORMAT_VERSION = 1
MOST_LISTED = 12


def info(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording in any format.")],
    json: options.Json = False,
    config: options.Config = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
) -> None:
    """Show a recording's channels, length, gaps, markers and hypnogram."""
    gc.disable()  # it would go through a long list of markers many times, and free none
    try:
        _show(file, options.settings_from(context.params).input, json)
    finally:
        gc.enable()


def _show(file: Path, overrides: "Overrides", json: bool) -> None:
    import msgspec

    from monitor.files.readers import open_recording

    recording = open_recording(file, overrides).with_early_signal()
    contents = _contents(file, recording, overrides)
    for notice in contents["notices"]:
        say(notice)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(contents, enc_hook=_as_json) + b"\n")
    else:
        print("\n".join(printable(line).rstrip() for line in _lines(contents)))


def _as_json(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else float(value)


def _contents(file: Path, recording: "Recording", overrides: "Overrides") -> dict[str, Any]:
    from monitor.files.edf.format import NO_DATE
    from monitor.files.scoring.hypnograms import scoring_or_notice
    from monitor.sleep.stages import stage_name

    scoring, epochs = scoring_or_notice(file, recording, overrides), None
    notices = [*recording.notices, *scoring.notices]
    if scoring.hypnogram:
        counts = Counter(scoring.hypnogram.stages.tolist())
        epochs = {stage_name(code): counts[code] for code in sorted(counts)}
    start = recording.start_time
    return {
        "version": FORMAT_VERSION,
        "name": recording.name,
        "participant": recording.participant or None,
        "simulated": recording.simulated,
        "start_time": start and (start.time() if start.date() == NO_DATE.date() else start),
        "duration_s": recording.duration_s,
        "gaps": sorted({(gap.start_s, gap.length_s) for gap in recording.gaps}),
        "channels": [
            {
                "label": channel.label,
                "rate": stream.rate,
                "unit": channel.unit,
                "kind": channel.kind,
                "unit_guessed": channel.unit_guessed,
                "stream": stream.name,
            }
            for stream in recording.streams
            for channel in stream.channels
        ],
        "markers": scoring.with_markers(recording.markers),
        "scored_epochs": epochs,
        "scoring_file": scoring.source or None,
        "notices": notices,
    }


def _lines(contents: dict[str, Any]) -> list[str]:
    from monitor.clock import clock_text

    start, duration_s = contents["start_time"], contents["duration_s"]
    gaps = [f"{length:.6g} s at {start_s:.8g} s" for start_s, length in contents["gaps"]]
    texts = Counter([marker.text for marker in contents["markers"]])
    markers = [f"{text[:60]} ({count})" for text, count in texts.most_common(MOST_LISTED)]
    epochs = [f"{name} {count}" for name, count in (contents["scored_epochs"] or {}).items()]
    width = max(len(channel["label"]) for channel in [{"label": "Channel"}, *contents["channels"]])
    return [
        f"File       {contents['name']}" + " (simulated)" * contents["simulated"],
        *[f"Of         participant {contents['participant']}"] * bool(contents["participant"]),
        f"Start      {start.replace(microsecond=0) if start else 'unknown'}",
        f"Length     {clock_text(None, round(duration_s))} ({duration_s:.8g} s)",
        f"Gaps       {_listed(gaps)}",
        f"Markers    {_listed(markers, len(texts))}",
        f"Hypnogram  {_listed(epochs)}"
        + f" epochs, from {contents['scoring_file']}" * bool(epochs),
        "",
        f"{'Channel':{width}}  {'Kind':7}  {'Hz':>8}  Unit",
        *(
            f"{each['label']:{width}}  {each['kind']:7}  {each['rate']:8.7g}  {each['unit']}"
            + " (guessed)" * each["unit_guessed"]
            for each in contents["channels"]
        ),
    ]


def _listed(items: list[str], total: int = 0) -> str:
    left = max(total, len(items)) - MOST_LISTED
    more = f", and {left} more" if left > 0 else ""
    return ", ".join(items[:MOST_LISTED]) + more or "none"
