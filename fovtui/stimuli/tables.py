"""Tables as people type them or save them from a spreadsheet: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fovtui.errors import InputError
from fovtui.files import read_text

MAX_CSV_BYTES = 20_000_000
OVERFLOW = "there are more cells than columns. Put quotes around a cell that holds the separator."
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "1,0", "present", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "0,0", "absent", "falsch", "faux", "falso"), False),
}
_BLANKS = ("", ".", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none")
_HEADER_WITHIN = 50
# What a report or an export means by these is not the scene's to say.
_TAKEN = ("condition", "searcher", "rater", "participant", "subject", "seed", "trial", "n", "correct", "right")


class NoHeader(InputError):
    """No row has all the columns that are required."""


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def plain(header: str) -> str:
    """A header without its letter case, punctuation and unit.

    >>> plain(" Width (px)"), plain("x_px"), plain("File name"), plain("X1")
    ('width', 'x', 'filename', 'x1')
    """
    return re.sub(r"(px|pixels)\W*$|[\W_]", "", header.lower())


def factor_name(header: str, prefix: str) -> str:
    """
    >>> factor_name("Set size", "scene"), factor_name("Seed", "scene")
    ('set_size', 'scene_seed')
    """
    name = "_".join(re.findall(r"[^\W_]+", header.lower()))
    return f"{prefix}_{name}" if name in _TAKEN else name


class Row(NamedTuple):
    line: int  # as a spreadsheet numbers it
    cells: dict[str, str]  # by column, for those that the table has
    others: dict[str, str]  # by header as written, for the further columns
    overflow: bool  # it has more cells than there are headers


@dataclass(frozen=True)
class Table:
    path: Path
    text: str
    separator: str
    header_line: int
    headers: list[str]  # as written
    columns: dict[str, int]  # the known columns that are there, and where

    @property
    def others(self) -> dict[str, int]:
        """The further columns, by header as written."""
        others: dict[str, int] = {}
        for at, header in enumerate(self.headers):
            if header and at not in self.columns.values():
                others[f"{header} {at + 1}" if header in others else header] = at
        return others

    def unnamed(self) -> list[int]:
        """The columns, counted from 1, that hold something but have no header."""
        blank = [at for at, header in enumerate(self.headers) if not header]
        lines = islice(_lines(self.path, self.text, self.separator), self.header_line, None) if blank else ()
        return sorted({at + 1 for _, cells in lines for at in blank if any(cells[at : at + 1])})

    def rows(self) -> Iterator[Row]:
        """Without empty rows, remarks that begin with # and repeats of the header."""
        others, width = self.others, len(self.headers)
        for line, cells in islice(_lines(self.path, self.text, self.separator), self.header_line, None):
            cells += [""] * (width - len(cells))
            known = {name: cells[at] for name, at in self.columns.items()}
            remark = cells[0].startswith("#") and not any(cells[1:])
            if any(known.values()) and not remark and cells[:width] != self.headers:
                yield Row(line, known, {header: cells[at] for header, at in others.items()}, any(cells[width:]))

    @cached_property
    def _points_may_group(self) -> bool:
        """Whether a point may separate thousands: beside semicolons, or where numbers have decimal commas."""
        cell = r'(?m)(^|[\t|"])-?[\d.]+,\d+([\t|"]|\r?$)' if self.separator != "," else r'"-?[\d.]+,\d+"'
        return self.separator == ";" or bool(re.search(cell, self.text[:1_000_000]))

    def number(self, name: str, cell: str) -> float:
        """A cell's number, with a decimal point or comma. `name` is for the message."""
        text = re.sub(r"[\s'’]|(px|ms)$", "", cell.lower()).replace("−", "-")
        if re.fullmatch(r"[1-9]\d?[.,]\d{3}" if self._points_may_group else r"[1-9]\d?,\d{3}", text):
            raise InputError(
                f"{name} is {cell}, which may be thousands or decimals. Drop the separator, or add a decimal place."
            )
        if "," in text and "." in text:
            text = text.replace(min(",.", key=text.index), "")
        if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?", text):
            raise InputError(f"{name} is {cell!r}, which is not a number.")
        return float(text.replace(",", "."))

    def levels(self, cells: Mapping[str, str]) -> Mapping[str, str | float]:
        """The cells of one further column: numbers, without the blanks, if all of them are, and else text."""
        try:
            numbers = {key: self.number("", cell) for key, cell in cells.items() if not is_blank(cell)}
        except InputError:
            return cells
        return {key: int(number) if number.is_integer() else number for key, number in numbers.items()}


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for line, cells in enumerate(reader, 1):
            yield line, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}. Look for a quote that is never closed.") from error


def read_table(
    path: Path, spellings: Mapping[str, Sequence[str]], required: Sequence[str], limit: int = MAX_CSV_BYTES
) -> Table:
    """`spellings` gives each known column's headers, the best first. The header row is the first with all `required`.

    Where a table has two spellings of one column, the better is used and the other is a further column.
    """
    text = read_text(path, limit)
    for separator in ",;\t|":
        for line, headers in islice(_lines(path, text, separator), _HEADER_WITHIN):
            found = [plain(header) for header in headers]
            columns = {
                name: found.index(best)
                for name, accepted in spellings.items()
                if (best := next((spelling for spelling in map(plain, accepted) if spelling in found), None))
            }
            if all(name in columns for name in required):
                if twice := [name for name, at in columns.items() if found.count(found[at]) > 1]:
                    raise InputError(f"{path}, row {line}: two columns mean {twice[0]}. Remove or rename one.")
                return Table(path, text, separator, line, headers, columns)
    raise NoHeader(f"{path} has no header row with the columns {', '.join(required)}.")
