"""Read annotation tables, however they were separated, headed or saved.

Every fault in a table is a ValueError that names the file and, where there is one, the line.
"""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_BYTES = 64 * 2**20
MAX_VALUE = 1e9

_ABSENT = {"", "none", "nan", "-nan", "null", "na", "n/a", "#n/a"}
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SEPARATING_TAB = re.compile(r"[^,\s] *\t\s*[^,\s]")
# A spreadsheet's #N/A or #DIV/0! is a value, not a comment.
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)|```")
_SYNONYMS = {
    "frame": "frameid frameno framenumber frameindex",
    "id": "track trackid target targetid object objectid",
    "x": "left bbleft xmin x1",
    "y": "top bbtop ymin y1",
    "w": "width bbwidth",
    "h": "height bbheight",
    "right": "xmax x2",
    "bottom": "ymax y2",
    "cx": "xc xcenter xcentre centerx centrex",
    "cy": "yc ycenter ycentre centery centrey",
}
_COLUMN = {word: name for name, words in _SYNONYMS.items() for word in words.split()}
# Each way to name a box: how much of x, y to add to the size, then how much of that to x, y.
_BOX_FORMS = {
    ("x", "y", "w", "h"): (0.0, 0.0),
    ("x", "y", "right", "bottom"): (-1.0, 0.0),
    ("cx", "cy", "w", "h"): (0.0, -0.5),
}
_CORNERS = ("x", "y", "right", "bottom", "x3", "y3", "x4", "y4")


class Row(NamedTuple):
    line: int
    """Counted from 1, as an editor shows it."""
    fields: list[str]


def read_rows(path: str | Path) -> list[Row]:
    """The rows of a text table that are not blank; see `split_rows`."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path}: a table may be at most {MAX_BYTES >> 20} MB")
    return split_rows(data.decode(json.detect_encoding(data), errors="replace"), str(path))


def split_rows(text: str, source: str = "table") -> list[Row]:
    """Split at semicolons, bars, tabs, commas or spaces. Decimal commas become points."""
    rows = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            fields = _split(line.replace("\ufeff", "").replace("\u2212", "-"))
        except csv.Error as error:
            raise ValueError(f"{source}, line {number}: {error}") from None
        if any(fields):
            rows.append(Row(number, fields))
    # A spreadsheet's table need not start in the first column.
    margin = min((row.fields.index(next(filter(None, row.fields))) for row in rows), default=0)
    for row in rows:
        del row.fields[:margin]
        while not row.fields[-1]:
            row.fields.pop()
    _replace_decimal_commas(rows, source)
    return rows


def _split(line: str) -> list[str]:
    if ";" in line or "|" in line:
        separator = ";" if ";" in line else "|"
    elif "," in line:
        separator = "\t" if "\t" in line and _SEPARATING_TAB.search(line) else ","
    elif "\t" in line and not re.search(r"\d +[-\d]", line):
        separator = "\t"
    else:
        line, separator = " ".join(line.split()), " "
    if '"' in line:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return list(map(str.strip, fields))


def _replace_decimal_commas(rows: list[Row], source: str) -> None:
    found = [
        (row, index)
        for row in rows
        for index, field in enumerate(row.fields)
        if "," in field and _COMMA_NUMBER.fullmatch(field)
    ]
    if not found:
        return
    has_points = any("." in f and _NUMBER.fullmatch(f) for row in rows for f in row.fields)
    if has_points or all(_THOUSANDS.fullmatch(row.fields[index]) for row, index in found):
        row, index = found[0]
        raise ValueError(
            f"{source}, line {row.line}: the comma in {row.fields[index]!r} may mark decimals or "
            "thousands; save the numbers with decimal points and no thousands separator"
        )
    for row, index in found:
        row.fields[index] = row.fields[index].replace(",", ".")


def read_regions(path: str | Path) -> Floats:
    """One row a frame: ``x, y, w, h``, or the eight numbers of four corners. NaN where absent."""
    lines, frames, regions = _read(path, ())
    if frames.size and (skips := np.diff(frames[:, 0]) != 1).any():
        _refuse(path, lines[1:], skips, "expected one row for each frame, in order")
    return regions


def read_boxes(path: str | Path) -> Floats:
    """One upright ``x, y, w, h`` a frame, NaN where the target is absent."""
    return enclosing_boxes(read_regions(path))


def read_start_boxes(path: str | Path) -> Floats:
    """One ``x, y, w, h`` a target, all on the same frame."""
    lines, frames, regions = _read(path, ())
    _refuse(path, lines, np.isnan(regions[:, 0]), "the box is empty")
    _refuse(path, lines, (frames != frames[0]).any(axis=1), "all boxes must be on one frame")
    return enclosing_boxes(regions)


def read_tracks(path: str | Path) -> dict[int, tuple[Integers, Floats]]:
    """``frame,id,x,y,w,h`` rows as ``{id: (frames from 1 in order, boxes)}``, less absent ones."""
    lines, keys, regions = _read(path, ("frame", "id"))
    _refuse(path, lines, (keys != np.round(keys)).any(axis=1), "frame and id must be whole numbers")
    _refuse(path, lines, keys[:, 0] < 1, "frames count from 1")
    order = np.lexsort(keys.T)
    repeats = (np.diff(keys[order], axis=0) == 0).all(axis=1)
    _refuse(path, lines[order[1:]], repeats, "this id already has a box on this frame")
    order = order[~np.isnan(regions[order, 0])]
    frames, ids = keys[order].astype(np.int64).T
    names, starts = np.unique(ids, return_index=True)
    boxes = np.split(enclosing_boxes(regions[order]), starts[1:])
    tracks = zip(np.split(frames, starts[1:]), boxes, strict=True)
    return dict(zip(names.tolist(), tracks, strict=False))


def read_flags(path: str | Path, names: tuple[str, ...]) -> list[str]:
    """The names whose flag is set, in a table of one 0 or 1 for each name."""
    rows = _split_header(read_rows(path))[1]
    flags = [n for row in rows for n in _numbers(path, row, range(len(row.fields)), len(names))]
    if len(flags) != len(names):
        raise ValueError(f"{path}: expected {len(names)} flags, found {len(flags)}")
    return [name for name, flag in zip(names, flags, strict=True) if flag > 0]


def names_targets(path: str | Path) -> bool:
    """Whether a table is for `read_tracks`, rather than one target's for `read_boxes`."""
    header, rows = _split_header(read_rows(path))
    if _named_form(header):
        return {"frame", "id"} <= set(header)
    width = max((len(row.fields) for row in rows), default=0)
    return width >= 6 and width != len(_CORNERS)


def enclosing_boxes(regions: Floats) -> Floats:
    """Upright boxes round rows of four corners; rows of ``x, y, w, h`` pass through."""
    if regions.shape[-1] == 4:
        return regions
    corners = regions.reshape(*regions.shape[:-1], 4, 2)
    return np.concatenate([corners.min(axis=-2), np.ptp(corners, axis=-2)], axis=-1)


def _read(path: str | Path, keys: tuple[str, ...]) -> tuple[Integers, Floats, Floats]:
    """Line numbers, the key columns (or a named frame column, if any), and the regions."""
    header, rows = _split_header(read_rows(path))
    if not rows:
        raise ValueError(f"{path}: found no rows of {','.join((*keys, 'x,y,w,h'))}")
    if form := _named_form(header):
        if missing := [key for key in keys if key not in header]:
            raise ValueError(f"{path}: no column is headed {missing[0]}")
        keys = keys or (("frame",) if "frame" in header else ())
        columns = [header.index(name) for name in (*keys, *form)]
        if repeated := [name for name in (*keys, *form) if header.count(name) > 1]:
            raise ValueError(f"{path}: two columns are headed {repeated[0]}")
        limit = len(header)
    else:
        # Some rows of VISO start with a stray comma.
        rows = [Row(n, f[1:] if len(f) == 5 and not f[0] else f) for n, f in rows]
        width = max(len(row.fields) for row in rows)
        form = _CORNERS if not keys and width == len(_CORNERS) else ("x", "y", "w", "h")
        columns = list(range(len(keys) + len(form)))
        # MOTChallenge rows carry further columns.
        limit = width if keys else len(form)
    lines = np.array([row.line for row in rows])
    values = np.array([_numbers(path, row, columns, limit) for row in rows])
    _refuse(path, lines, (np.abs(values) > MAX_VALUE).any(axis=1), "a number is too large")

    regions = values[:, len(keys) :]
    blank = np.isnan(regions)
    _refuse(path, lines, blank.any(axis=1) & ~blank.all(axis=1), "part of the box is missing")
    regions[(regions == -1).all(axis=1)] = np.nan
    if form in _BOX_FORMS:
        from_corner, from_size = _BOX_FORMS[form]
        regions[:, 2:] += from_corner * regions[:, :2]
        regions[:, :2] += from_size * regions[:, 2:]
    sizes = enclosing_boxes(regions)[:, 2:]
    _refuse(path, lines, (sizes < 0).any(axis=1), "the box has a negative width or height")
    regions[(sizes == 0).any(axis=1)] = np.nan
    return lines, values[:, : len(keys)], regions


def _named_form(header: list[str]) -> tuple[str, ...] | None:
    return next((form for form in (_CORNERS, *_BOX_FORMS) if set(form) <= set(header)), None)


def _split_header(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The column names, if a row above the numbers names a box, and the numbers."""
    first = next((i for i, row in enumerate(rows) if _holds_data(row.fields)), len(rows))
    header: list[str] = []
    for _, fields in rows[:first]:
        words = [re.sub(r"\(.*|\[.*|[^a-z0-9]", "", f.lower()) for f in fields if f != "#"]
        if _named_form(names := [_COLUMN.get(word, word) for word in words]):
            header = names
    # Tables joined end to end repeat their heading.
    above = {tuple(row.fields) for row in rows[:first]}
    data = [row for row in rows[first:] if tuple(row.fields) not in above]
    return header, [row for row in data if not _COMMENT.match(row.fields[0])]


def _holds_data(fields: list[str]) -> bool:
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    absent = sum(field.lower() in _ABSENT for field in fields)
    return not _COMMENT.match(fields[0]) and (numbers >= 3 or numbers + absent == len(fields))


def _numbers(path: str | Path, row: Row, columns: Iterable[int], limit: int) -> list[float]:
    if len(row.fields) > limit:
        raise ValueError(
            f"{path}, line {row.line}: expected {limit} columns, found {len(row.fields)}; "
            "a header such as frame,id,x,y,w,h says which is which"
        )
    numbers = []
    for column in columns:
        field = row.fields[column] if column < len(row.fields) else ""
        try:
            numbers.append(np.nan if field.lower() in _ABSENT else float(field))
        except ValueError:
            raise ValueError(f"{path}, line {row.line}: {field[:40]!r} is not a number") from None
    return numbers


def _refuse(path: str | Path, lines: Integers, faulty: ArrayLike, reason: str) -> None:
    if np.any(faulty):
        raise ValueError(f"{path}, line {lines[np.argmax(faulty)]}: {reason}")
