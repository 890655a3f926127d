"""How measures are named and rounded wherever people read them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fovtui.analysis.arrays import Row
from fovtui.analysis.breakdowns import is_notable
from fovtui.analysis.measures.catalog import MEASURES

BLANK = "–"
CLEAR = "*"  # an interval excludes zero
NOTABLE = "†"  # a δ is large, whatever its interval
TIE = "\N{NO-BREAK SPACE}"  # keeps a value with its unit and its interval when a sentence is wrapped


def heading(key: str) -> str:
    """
    >>> heading("amplitude_deg"), heading("delta_amplitude_deg")
    ('amplitude (°)', 'amplitude δ')
    """
    if key.startswith("delta_"):
        return MEASURES[key.removeprefix("delta_")].name + " δ"
    return MEASURES[key].heading


def shown(key: str, value: Any) -> str:
    """
    >>> shown("amplitude_deg", 8.574), shown("d_prime", None)
    ('8.57', '–')
    """
    return BLANK if value is None else format(value, MEASURES[key].format)


class Cell(NamedTuple):
    value: str
    aside: str = ""  # shown smaller, or underneath: an interval, or the words after an answer
    style: str = ""  # notable, alike, differs or unclear


def delta_cell(row: Row, key: str, bounds: Sequence[float] | None) -> Cell:
    """
    >>> delta_cell({"delta": -0.5, "delta_ci": [-0.7, -0.3], "lost_too_many": False}, "delta", None)
    Cell(value='-0.50†', aside='', style='notable')
    """
    if row[key] is None:
        return Cell(BLANK)
    return marked(signed(row[key]), NOTABLE if is_notable(row, key) else "", interval(bounds))


def marked(value: str, mark: str, aside: str) -> Cell:
    return Cell(value + mark, aside, "notable") if mark else Cell(value + " ", aside)


def signed(value: float | None) -> str:
    return BLANK if value is None else f"{value:+z.2f}"


def interval(bounds: Sequence[float] | None, spec: str = "+z.2f", space: str = " ") -> str:
    return f"{space}[{bounds[0]:{spec}},{space}{bounds[1]:{spec}}]" if bounds else ""


def estimate(row: Row, key: str) -> Cell:
    return Cell(shown(key, row[key]), interval(row.get(f"{key}_ci"), MEASURES[key].format))


def decimals_for(value: float, least: int) -> int:
    """Enough for a value that is not zero to show it.

    >>> decimals_for(12.5, 1), decimals_for(-0.004, 1)
    (1, 3)
    """
    return next(decimals for decimals in itertools.count(least) if round(value, decimals))


def span(sizes: Iterable[int]) -> str:
    """
    >>> span([6, 6]), span([6, 5, 6])
    ('6', '5–6')
    """
    least, *others = sorted(set(sizes))
    return f"{least:,}–{others[-1]:,}" if others else f"{least:,}"


def side(present: bool) -> str:
    return "present" if present else "absent"


def is_clear(row: Row) -> bool:
    """Whether the row's interval excludes zero."""
    return row["ci_low"] is not None and row["ci_low"] * row["ci_high"] > 1e-18
