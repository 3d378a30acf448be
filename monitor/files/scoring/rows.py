"""Cuts a scoring table into its title, its header and its rows."""

import csv
import math
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from monitor.errors import InputError
from monitor.files.scoring.times import is_clock
from monitor.files.text.cells import filled_width, is_number, split_line, to_number
from monitor.sleep.vocabulary import folded, legend_key, stage_code

MAX_TITLE_ROWS = 200  # RemLogic lists every kind of event above its header

# What a column holds, by its folded name. The first that matches counts.
_ROLES = {
    "other": r"stage.?(int|code|num)|conf|prob|^p_|simulated|version|scorer$|sample.?rate",
    "duration": r"dur|length|dauer|lange|duur|lengte",
    "end": r"^(end|stop|fin\b|final|eind|bis$|to$|last.epo)|[ _](end|stop|fin|ende)\b"
    r"|endzeit|finaliz",
    "date": r"^(start.?)?(date|datum|fecha|day|tag|jour)(\W*\[.*)?$",
    "epoch": r"^(?!.*(time|zeit|onset|sec|_s$)).*(epo[cqk]|page|seite)|^(index|n[or]?\.?|n°|#)$",
    "onset": r"onset|start|begin|anfang|debut|inicio|comienzo|aanvang|time|zeit|heure|temps|tijd"
    r"|hora|tiempo|clock|elapsed|^(t|from|von|sec\w*|min\w*|latency)\b|^t_|sample",
    "stage": r"stag(e|ing)|stadi|stade|[ph]+ase|fase|etapa|hypno|hipno|scor|^state"
    r"|^(sleep|schlaf|sommeil|slaap|sueno)$",
    "event": r"event|ereignis|evenement|gebeurtenis|annot|anot|descri|beschr|label|type|typ$|tipo"
    r"|^(name|class|value|code|text|marker|comments?|notes?)$",
}
_SEPARATORS = {
    "\t": "\t",
    ";": ";",
    ",": r",(?!\d+ [^,]*$)",
    "|": r"\|",
    " ": r"^[-\d.,:/T]+ | [-\d.:]+$",
}
_COMMENT = re.compile(r'"?(#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//)')
# In a row with only spaces between its cells, these stay whole.
_CELL = re.compile(
    r"(?:\d+[-/.]\w+[-/.]\d+ )?\d+:\d\d:[\d.,]+(?: [ap]m\b)?|(?:sleep )?stage \S+|lights? o\w+"
    r"|movement time|\S+",
    re.I,
)


@dataclass(frozen=True)
class Table:
    """Every row has a cell for each name."""

    title: str
    """The comments, and the lines above the header."""
    names: list[str]
    """All are empty if there is no header."""
    rows: list[list[str]]
    notices: tuple[str, ...] = ()


def role(name: str) -> str | None:
    """Return what a column of this name holds: a key of `_ROLES`, or None."""
    name = folded(name)
    return next((role for role, words in _ROLES.items() if re.search(words, name)), None)


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a time."""
    return is_number(cell) or is_clock(cell)


def as_number(text: str | None, what: str) -> float:
    """Return the number in a text, or refuse it. `what` says what it is."""
    if not math.isfinite(value := to_number(text or "")):
        raise InputError(f"it gives {what} as {text!r}, which is no number; correct it")
    return value


def split_table(text: str, legend: Container[str] = ()) -> Table:
    """Find the table in a text. The words in `legend` are stages, and so no title."""
    lines = [line for line in text.splitlines() if line.strip(" \t,;|\0\x1a")]
    comments = [line for line in lines if _COMMENT.match(line)]
    lines = [line for line in lines if not _COMMENT.match(line)]
    separator = _separator(lines[len(lines) // 2 :][:MAX_TITLE_ROWS])
    rows = [_split(line, separator) for line in lines]
    widths = Counter(map(filled_width, rows[len(rows) // 2 :]))
    usual = widths.most_common(1)[0][0] if rows else 0

    def is_stage(cell: str) -> bool:
        return stage_code(cell) is not None or legend_key(cell) in legend

    def is_data(row: list[str]) -> bool:
        cells = list(filter(None, row))
        if not cells or cells[0].endswith(":") or (usual == 1 < len(cells) and not row[0]):
            return False
        if usual == 1:
            return is_stage(cells[0]) or is_number(cells[0]) or rows.count(row) > 1
        values, stages = sum(map(is_value, cells)), sum(map(is_stage, cells))
        is_setting = not stages and not is_value(cells[0]) and len(cells) < usual
        return (
            len(cells) > 1
            and not is_setting
            and (values > 0 or (stages > 0 and len(cells) >= usual))
        )

    header = _named_header(rows[:MAX_TITLE_ROWS], usual)
    notices: tuple[str, ...] = ()
    if header is not None:
        names, first = rows[header], header + 1
    else:
        found = (n for n, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_data(row))
        if (first := next(found, -1)) < 0:
            raise InputError(
                "it has no rows of sleep stages (W, N1, N2, N3, REM or ?); "
                "check that it is the right file"
            )
        if rows[first] == ["0"] and rows[1:] and not any(is_number(row[0]) for row in rows[1:]):
            first += 1  # pandas' name for a column that has none
        names = rows[first - 1] if first and filled_width(rows[first - 1]) == usual else []
        if usual == 1 and names and not role(names[0]) and names != ["0"]:
            notices = (f"Its first line, {names[0][:40]!r}, is taken for a title.",)
        if not names and comments:  # as NumPy and MNE write a header
            last = _split(_COMMENT.sub("", comments[-1], count=1).strip(), separator)
            names = last if _named_header([last], usual) == 0 else []
    body = [row for row in rows[first:] if row != names]
    if body and body[0] and all(re.fullmatch(r"\[.*\]|\(.*\)|-?|m?s|sec|min", c) for c in body[0]):
        units = body.pop(0) if names else []
        pairs = zip(names, units + [""] * len(names), strict=False)
        names = [f"{name} {unit.strip('[]()-')}".strip() for name, unit in pairs]
    counted = all(row[0] == str(number) for number, row in enumerate(body, 1))
    if counted and names and len(names) == usual - 1 and role(names[0]) != "epoch":
        names = ["", *names]  # R does not name its row numbers
    width = max(map(len, [names, *body]))
    return Table(
        title="\n".join(comments + lines[: first - bool(names and first)]),
        names=names + [""] * (width - len(names)),
        rows=[row + [""] * (width - len(row)) for row in body],
        notices=notices,
    )


def _named_header(rows: list[list[str]], usual: int) -> int | None:
    """Return the row that names the most kinds of column, if any names two."""

    def kinds(row: list[str]) -> int:
        is_other = any(is_value(cell) or cell.endswith(":") for cell in row)
        is_other |= any(role(cell) and stage_code(cell) is not None for cell in row)
        return 0 if is_other or len(row) < usual - 1 else len(set(map(role, row)) - {None})

    best = max(reversed(rows), key=kinds, default=[])  # a title may name as many, above it
    return rows.index(best) if kinds(best) > 1 else None


def _separator(lines: list[str]) -> str:
    """Choose by rows of data. A comma comes late, as it may be a decimal mark."""
    bare = [re.sub('"[^"]*"', "0", line).strip(" ") for line in lines]
    # `Stage 2 sleep|2` is one cell.
    bare = [
        "" if re.fullmatch(r"[^\W\d][^\t;,]*", line) and _is_one(line) else line for line in bare
    ]
    for separator, sign in _SEPARATORS.items():
        if 2 * sum(bool(re.search(sign, line)) for line in bare) > len(bare):
            return separator
    return "\t"


def _is_one(line: str) -> bool:
    name, bar, rest = line.partition("|")
    return stage_code(name) is not None and (not bar or len(rest) == 1)


def _split(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return _CELL.findall(line)
    try:
        return split_line(line, separator)
    except csv.Error as error:
        raise InputError(f"it is no table of stages ({error})") from None
