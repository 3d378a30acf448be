"""The report's sections on the closed loop: the time allowed, the cues, and what followed them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup, escape

from monitor.history.events import events_between
from monitor.history.night import History
from monitor.insights.cues import achieved_phases, followed_by
from monitor.insights.response import CUES, SHAM_CUES, Response, Responses
from monitor.insights.roles import eeg_label
from monitor.report.charts import INK, SERIES_COLOURS, WIDTH, Chart, Figure, Section, range_of
from monitor.sleep.events.event import AROUSAL
from monitor.sleep.events.phase import TOLERANCE_DEG
from monitor.sleep.stages import EPOCH_S, STAGES, UNKNOWN
from monitor.triggers.arousal import is_arousal
from monitor.triggers.cues import RESPONSE_S
from monitor.triggers.event import TriggerEvent, allowed_spans

_COLOURS = {False: SERIES_COLOURS[0], True: "#8a94a3"}  # by whether the cues are sham
_KINDS = {False: "Cues", True: "Sham cues"}
_CODES, _NAMES = (*range(len(STAGES)), UNKNOWN), (*STAGES, "?")
_SECTORS, _RADIUS, _ROSE_WIDTH, _ROSE_HEIGHT = 24, 70, 320, 226
_ROSES_IN_A_ROW = WIDTH // _ROSE_WIDTH


def cue_sections(history: History, stages: np.ndarray) -> dict[str, Section]:
    """Return the sections by their titles, for a night with these stages in its epochs."""
    events, sections = list(history.triggers), {}
    by_second = np.append(stages.repeat(EPOCH_S), UNKNOWN)
    if spans := allowed_spans(events, history.duration_s):
        sections["Time allowed for cueing"] = _allowed(events, spans, by_second)
    if any(event.action in ("cue", "drop") for event in events):
        sections["Cues"] = _counts(events, by_second)
    if cues := [event for event in events if event.action == "cue"]:
        figures = [*_roses(history, cues), *_evoked(history)]
        sections["What followed the cues"] = _arousals(history, cues, figures)
    return sections


def _allowed(
    events: Sequence[TriggerEvent], spans: dict[str, list[tuple[float, float]]], stages: np.ndarray
) -> Section:
    table = [["Rule", "Starts", "Minutes", *_NAMES]]
    for rule, own in spans.items():
        edges = np.ravel(own)
        allowed = np.searchsorted(edges, np.arange(len(stages)) + 0.5) % 2 == 1
        cells = []
        for code in _CODES:
            used = allowed[stages == code]
            share = f" ({used.mean():.0%})" if used.any() and code != UNKNOWN else ""
            cells.append(f"{used.sum() / 60:.1f}{share}" if used.any() else "")
        table.append([rule, str(len(own)), f"{np.diff(own).sum() / 60:.1f}", *cells])
    reasons = Counter(event.reason for event in events if event.action == "stop")
    sentences = [
        "The minutes in each of the statistics' stages, with the share of that stage.",
        f"Stops: {_listed(reasons)}." * bool(reasons),
        "This is a dry run: none of it happened on the night." * any(e.dry_run for e in events),
    ]
    return Section(list(filter(None, sentences)), table=table)


def _counts(events: Sequence[TriggerEvent], stages: np.ndarray) -> Section:
    groups: dict[tuple[str, str, str], list[TriggerEvent]] = defaultdict(list)
    for cue in (event for event in events if event.action == "cue"):
        how = "sham" if cue.sham else "played" if cue.played else "not played"
        groups[cue.rule, cue.sound or "–", how].append(cue)
    table = [["Rule", "Sound", "How", "Cues", *_NAMES, "Volume, dB"]]
    for key, cues in sorted(groups.items()):
        counts = Counter(int(stages[min(int(cue.time_s), len(stages) - 1)]) for cue in cues)
        volumes = [cue.volume_db for cue in cues if cue.volume_db is not None and not cue.sham]
        ends = dict.fromkeys(f"{pick(volumes):.1f}" for pick in (min, max) if volumes)
        by_stage = (str(counts[code] or "") for code in _CODES)
        table.append([*key, str(len(cues)), *by_stage, " to ".join(ends)])
    drops = Counter(event.reason for event in events if event.action == "drop")
    return Section([f"Dropped: {_listed(drops) or 'none'}."], table=table if groups else ())


def _listed(reasons: Counter[str]) -> str:
    return ", ".join(f"{count} × {reason}" for reason, count in reasons.most_common())


def _arousals(history: History, cues: list[TriggerEvent], figures: list[Figure]) -> Section:
    stops_s = [e.time_s for e in history.triggers if e.action == "stop" and is_arousal(e.reason)]
    onsets_s = [event.onset_s for event in events_between(history) if event.type == AROUSAL]
    followed = [followed_by(cues, stops_s), followed_by(cues, onsets_s)]
    table = [["", "Count", "Then a stop for an arousal", "Then an arousal of 3 s or more"]]
    for sham, kind in _KINDS.items():
        if (own := np.array([cue.sham == sham for cue in cues])).any():
            shares = (f"{each[own].sum()} ({each[own].mean():.1%})" for each in followed)
            table.append([kind, str(own.sum()), *shares])
    sentence = f"An arousal counts for the last cue in the {RESPONSE_S:g} s before it."
    return Section([sentence], figures, table)


def _roses(history: History, cues: list[TriggerEvent]) -> list[Figure]:
    groups: dict[tuple[str, bool, str, float | None], list[float]] = defaultdict(list)
    for cue in cues:
        groups[cue.rule, cue.sham, cue.channel, cue.phase_deg].append(cue.time_s)
    roses = []
    for (rule, sham, channel, target), time_s in groups.items():
        phases = achieved_phases(history, channel, time_s)
        if len(phases := phases[np.isfinite(phases)]):
            title = f"{rule[:24]}: {len(phases)} {_KINDS[sham].lower()}, {channel[:12]}"
            roses.append(_rose(phases, target, title, _COLOURS[sham]))
    if not roses:
        return []
    placed = (
        f'<g transform="translate({(index % _ROSES_IN_A_ROW + 0.5) * _ROSE_WIDTH} '
        f'{index // _ROSES_IN_A_ROW * _ROSE_HEIGHT + _RADIUS + 22})">{rose}</g>'
        for index, rose in enumerate(roses)
    )
    height = -(-len(roses) // _ROSES_IN_A_ROW) * _ROSE_HEIGHT
    svg = Markup(f'<svg viewBox="0 0 {WIDTH} {height}" role="img">{"".join(placed)}</svg>')
    note = "Of the slow wave, found in hindsight. A sector's area is its count; a line is the aim."
    return [Figure("Phase at the ear", svg, note)]


def _rose(phases: np.ndarray, target: float | None, title: str, colour: str) -> str:
    """Draw about the origin, with the positive peak at the top and time running clockwise."""

    def point(degrees: float, radius: float) -> str:
        angle = np.radians(degrees)
        return f"{radius * np.sin(angle):.1f} {-radius * np.cos(angle):.1f}"

    def text(x: float, y: float, words: str) -> str:
        return f'<text x="{x}" y="{y}" class="x">{escape(words)}</text>'

    counts, edges = np.histogram(phases % 360, _SECTORS, (0, 360))
    radii = _RADIUS * np.sqrt(counts / counts.max())
    sectors = "".join(
        f"M0 0L{point(start, radius)}A{radius:.1f} {radius:.1f} 0 0 1 {point(end, radius)}z"
        for start, end, radius in zip(edges, edges[1:], radii, strict=False)
    )
    summary = f"mean {round(np.angle(np.exp(1j * np.radians(phases)).mean(), deg=True))}°"
    parts = [
        f'<circle r="{_RADIUS}" class="frame"/>',
        f'<path d="M0 -{_RADIUS}V{_RADIUS}M-{_RADIUS} 0H{_RADIUS}" class="grid"/>',
        f'<path d="{sectors}" fill="{colour}" stroke="#fff" stroke-width=".5"/>',
    ]
    if target is not None:
        within = abs((phases - target + 180) % 360 - 180) <= TOLERANCE_DEG
        summary += f", {within.mean():.0%} within {TOLERANCE_DEG:g}° of {target:g}°"
        parts.append(f'<path d="M0 0L{point(target, _RADIUS + 4)}" stroke="{INK}"/>')
    parts += [text(0, -_RADIUS - 8, "0°, peak"), text(0, _RADIUS + 15, "180°, trough")]
    parts += [text(_RADIUS + 16, 4, "90°"), text(-_RADIUS - 20, 4, "−90°")]
    return "".join([*parts, text(0, _RADIUS + 36, title), text(0, _RADIUS + 52, summary)])


def _evoked(history: History) -> list[Figure]:
    if not (label := eeg_label(history, "")):
        return []
    found = {
        sham: Responses(history, name, label).update()
        for sham, name in enumerate((CUES, SHAM_CUES))
    }
    responses = {bool(sham): each for sham, each in found.items() if isinstance(each, Response)}
    if not responses:
        return []
    first = next(iter(responses.values()))
    limits = [edge[0] for each in responses.values() for edge in (each.low, each.high)]
    chart = Chart((first.time_s[0], first.time_s[-1]), range_of(*limits, trim=0), height=140)
    for sham, each in reversed(responses.items()):
        chart.band(each.time_s, each.low[0], each.high[0], _COLOURS[sham])
        chart.line(each.time_s, each.mean[0], _COLOURS[sham], 1.6)
    legend = [(f"{r.trials} {_KINDS[s].lower()}", _COLOURS[s]) for s, r in responses.items()]
    title = f"Response on {label} ({first.unit}, by seconds from the ear)"
    return [Figure(title, chart.svg(), "The mean, in its 95% band.", legend)]
