"""A reader for each scoring program's own layout, and the choice among them."""

import json
import math
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from monitor.clock import DAY_S
from monitor.errors import InputError
from monitor.files.decoding import decode
from monitor.files.edf.annotations import read_annotations
from monitor.files.edf.format import NO_DATE, read_digital, read_header
from monitor.files.scoring.listing import RK_NUMBERS, Listing
from monitor.files.scoring.rows import Table, as_number, split_table
from monitor.files.scoring.sidecars import with_sidecar
from monitor.files.scoring.tables import read_table
from monitor.files.scoring.times import clock_column, is_clock, time_of_day
from monitor.files.text.cells import is_number, to_number
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S, N2, REM
from monitor.sleep.vocabulary import MODEL_STAGES, legend_key, stage_code

MAX_BYTES = 1 << 25
"""A day with a dated row for each second takes a sixth of this."""
_POLYMAN_NAMES = ("Date", "Time", "Recording onset", "Duration", "Annotation", "Linked channel")
_MODEL_SCORERS = ("YASA", "model", "corrected")  # as YASA's stager and `to_yasa` name themselves


def read_listing(path: Path, legend: dict[str, int]) -> Listing:
    """Read a scoring file of any layout. The words in `legend` are stages."""
    with path.open("rb") as file:
        start = file.read(256)
    if re.match(rb"0[ \0\xa0]{7}.{160}\d\d.\d\d|\xffBIOSEMI", start, re.S):
        return _edf(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 20} MB, too large for a scoring file")
    whole = decode(path.read_bytes()).rstrip("\0").rstrip()
    text = whole.lstrip()
    if "\0" in text:
        raise InputError("it is not text; save the scoring as text, CSV, XML or EDF+")
    if text.startswith("<"):
        return _xml(text)
    if text.startswith("{"):
        return _yasa(text)
    if text.startswith("Signal ID"):
        return _domino(text)
    if text.startswith("time_base"):
        return _elan(text)
    if path.suffix.lower() == ".annot" or re.search(r"(?m)^class\s+(instance|start)\s", text):
        return _luna(text)
    if re.search(r"(?m)^\*(Duration|Datafile)", text):
        return _visbrain(text)
    table = split_table(text, legend)
    if not any(table.names):
        if _is_sleeptrip(table):
            return _sleeptrip(table)
        if len(table.names) > 1 and _begins_with_stages(table):
            raise InputError(
                "what follows its stages is unclear; add a first line such as 'stage,duration'"
            )
        if len(table.names) in (5, 6) and is_clock(table.rows[0][1]):
            table = replace(table, names=list(_POLYMAN_NAMES[: len(table.names)]))
    blank_lines = sum(not line.strip() for line in whole.splitlines())
    return with_sidecar(replace(read_table(table, legend), blank_lines=blank_lines), path)


def _edf(path: Path) -> Listing:
    """EDF+ annotations, as Polyman writes them, or the first Sleep-EDF's signal of stages."""
    header = read_header(path)
    zero_s, markers = read_annotations(header)
    known = {"start_time": header.start_time, "simulated": header.simulated}
    if len(header.signals) == 1 and "hypno" in (signal := header.signals[0]).label.lower():
        values = read_digital(header, 0, header.records)[:, signal.first :][:, : signal.count]
        texts = map(str, values.ravel().tolist())
        epoch_s = header.record_s / signal.count
        return Listing.of_epochs(texts, epoch_s=epoch_s, usual_legend=RK_NUMBERS, **known)
    markers = [replace(marker, time_s=marker.time_s + zero_s) for marker in markers]
    by_model = any(marker.text == MODEL_STAGES for marker in markers)
    return Listing.of_markers(markers, by_model=by_model, **known)


def _xml(text: str) -> Listing:
    """Profusion's list of stages with its events, NSRR's events, or RemLogic's."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"its XML is damaged ({error}); export it again") from None
    if events := root.findall("Events/Event"):
        fields = ["StartTime", "StopTime", "Type"]
        rows = [[(event.findtext(field) or "").strip() for field in fields] for event in events]
        return read_table(Table("", fields, rows))
    if root.tag not in ("CMPStudyConfig", "PSGAnnotation"):
        raise InputError(f"its XML, <{root.tag}>, is not Profusion's, NSRR's or RemLogic's")
    epoch_s = as_number(root.findtext("EpochLength", str(EPOCH_S)), "the epoch's length")
    markers = [
        Marker(index * epoch_s, (stage.text or "?").strip(), epoch_s)
        for index, stage in enumerate(root.iter("SleepStage"))
    ]
    for event in root.iter("ScoredEvent"):
        name = (event.findtext("EventConcept") or event.findtext("Name") or "").strip()
        if name != "Recording Start Time":
            onset_s = as_number(event.findtext("Start"), f"the start of {name!r}")
            duration_s = as_number(event.findtext("Duration") or "0", f"the length of {name!r}")
            markers.append(Marker(onset_s, name, duration_s))
    return Listing.of_markers(markers, legend=RK_NUMBERS)


def _yasa(text: str) -> Listing:
    """What `yasa.Hypnogram.to_json` writes. One with probabilities came from a stager."""
    try:
        saved = json.loads(text)
        count, unit = re.findall(r"^([\d.]*)(s|min)$", saved["freq"].lower())[0]
        start = saved.get("start") and datetime.fromisoformat(saved["start"]).replace(tzinfo=None)
        return Listing.of_epochs(
            map(str, saved["values"]),
            epoch_s=float(count or 1) * (60 if unit == "min" else 1),
            start_time=start,
            by_model=saved.get("proba") is not None or saved.get("scorer") in _MODEL_SCORERS,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("its JSON is not a hypnogram that YASA saved") from None


def _domino(text: str) -> Listing:
    """Fields such as `Rate: 30 s`, then `time; stage` or `start-end; length; event`."""
    lines = [line.strip() for line in text.splitlines()]
    rows = [[cell.strip() for cell in line.split(";")] for line in lines if line[:1].isdigit()]
    rate = re.search(r"(?m)^Rate:\s*([\d.,]+)\s*s", text)
    is_profile = re.match(r"Signal ID:\s*(\w*profile?)(\\+profile?)?\s*$", lines[0], re.I)
    is_staged = any(stage_code(row[-1]) in (N2, REM) for row in rows)
    is_other_series = rate and not is_profile and not is_staged  # such as the body's position
    if not rows or is_other_series:
        return Listing.of_markers([])
    spans = [re.split(r"(?<=,\d{3})\s*-\s*", row[0]) for row in rows]
    onsets, midnight = clock_column([span[0] for span in spans])
    durations = np.array([time_of_day(span[-1]) - time_of_day(span[0]) for span in spans]) % DAY_S
    if rate:
        durations[:] = as_number(rate[1], "the rate")
    texts = [row[2] if len(row) > 2 and is_number(row[1]) else row[:2][-1] for row in rows]
    return Listing(
        texts, onsets, durations, start_time=midnight, on_wall_clock=True, stage_column=bool(rate)
    )


def _elan(text: str) -> Listing:
    """Visbrain's `.hyp`: four lines of header, then a number for each `time_base` seconds."""
    header, _, stages = text.partition("epoch_list")
    epoch_s = as_number("".join(header.split()[1:2]), "the time base")
    return Listing.of_epochs(stages.split(), epoch_s=epoch_s, legend=RK_NUMBERS)


def _visbrain(text: str) -> Listing:
    """Under lines that begin with a star, each stage with the time at which it ends."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("*")]
    rows = [re.split(r"[\s,;]+(?=[\d.]+$)", line.strip(), maxsplit=1) for line in lines]
    ends = np.array([as_number(row[-1], "the end of a stage") for row in rows])
    durations = np.diff(ends, prepend=0)
    return Listing([row[0] for row in rows], ends - durations, durations, stage_column=True)


def _luna(text: str) -> Listing:
    """Luna's `.annot`: a class, perhaps an instance and a channel, then a start and a stop."""
    texts, starts, stops = [], [], []
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("\t")] if "\t" in line else line.split()
        if not any(cells) or line.startswith("#") or cells[0] == "class":
            continue
        if len(cells) < 3 or len(cells) == 5:
            raise InputError(f"its row {line[:60]!r} needs 3, 4 or 6 columns, as Luna's have")
        first = min(len(cells) - 2, 3)
        if cells[0] not in ("start_hms", "duration_hms", "duration_sec", "epoch_sec"):
            texts.append(cells[1] if cells[0] == "SleepStage" and first > 1 else cells[0])
            starts.append(cells[first])
            stops.append(cells[first + 1])
    on_clock = {is_clock(start) and not start.startswith(("0+", "e:")) for start in starts}
    if len(on_clock) > 1:
        raise InputError("it mixes clock times with elapsed ones; rewrite it with WRITE-ANNOTS")
    spans = np.array([_luna_span(start) for start in starts]).reshape(-1, 2)
    onsets = clock_column(starts)[0] if True in on_clock else spans[:, 0]
    durations = []
    for index, stop in enumerate(stops):
        if stop == "...":
            durations.append(np.append(onsets[index + 1 : index + 2], math.inf)[0] - onsets[index])
        elif stop.startswith("+"):
            durations.append(as_number(stop, "a duration"))
        else:
            end_s = spans[index, 1] if stop == "." else _luna_span(stop)[1]
            durations.append((end_s - spans[index, 0]) % DAY_S)
    start_time = NO_DATE if True in on_clock else None
    return Listing(
        texts, onsets, np.array(durations), start_time=start_time, on_wall_clock=True in on_clock
    )


def _luna_span(cell: str) -> tuple[float, float]:
    """Return where a time begins and ends, which differ for an epoch such as `e:2:20`."""
    if cell.startswith("e:"):
        number, *lengths = (as_number(part, "an epoch") for part in cell.split(":")[1:])
        lengths = lengths or [EPOCH_S]
        return (number - 1) * lengths[-1], (number - 1) * lengths[-1] + lengths[0]
    time_s = time_of_day(cell.removeprefix("0+")) if is_clock(cell) else as_number(cell, "a time")
    return time_s, time_s


def _begins_with_stages(table: Table) -> bool:
    """Whether a column of the stages' codes comes before one of numbers too small for times."""
    return (
        len({legend_key(row[0]) for row in table.rows}) < len(table.rows) / 2
        and all(legend_key(row[0]) in RK_NUMBERS and is_number(row[1]) for row in table.rows)
        and max(to_number(row[1]) for row in table.rows) < EPOCH_S
    )


def _is_sleeptrip(table: Table) -> bool:
    """Two or three columns of numbers: the stages' codes, then a flag that is no copy of them."""
    return (
        len(table.names) in (2, 3)
        and _begins_with_stages(table)
        and {to_number(row[1]) for row in table.rows} <= {0, 1, 2, 3}
        and 2 * sum(row[0] == row[1] != "0" for row in table.rows) < len(table.rows)
    )


def _sleeptrip(table: Table) -> Listing:
    """SleepTrip, SpiSOP and SchlafAus: each epoch's stage, and whether it is excluded."""
    stages = [legend_key(row[0]) for row in table.rows]
    excluded = [index for index, row in enumerate(table.rows) if to_number(row[1])]
    listing = Listing.of_epochs(stages)
    return replace(
        listing,
        texts=stages + ["Artefact (excluded epoch)"] * len(excluded),
        onsets=np.append(listing.onsets, excluded),
        durations=np.ones(len(stages) + len(excluded)),
        # Without a 5, a 4 could be another program's REM.
        usual_legend=RK_NUMBERS if "5" in stages or "4" not in stages else {},
    )
