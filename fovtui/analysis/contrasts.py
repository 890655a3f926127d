"""Within one searcher: cells, contrasts between a factor's levels, slopes and the learning curve.

The unit is the participant for people. For a model it is the trial, with its seeds averaged.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array, Row, distinct, mean
from fovtui.analysis.episodes import Group, Trials
from fovtui.analysis.stats.intervals import Interval, mean_interval, share_bounds, slope_interval, welch_interval
from fovtui.errors import InputError

MEASURED = ("accuracy", "response_ms", "fixations")
MOST_LEVELS = 30  # to contrast in pairs; a numeric factor with more has only its slope
_BLOCKS = 5
_CELL_COLUMNS = ("searcher", "rater", "present", "n", *MEASURED)


CONDITION, SET_SIZE = "condition", "set_size"


class Factor(NamedTuple):
    levels: list[Any]  # in order
    codes: Array  # each episode's index in `levels`, or −1 if it has none

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(level, str) for level in self.levels)


def factor_levels(groups: Sequence[Group], trials: Trials) -> dict[str, set[Any]]:
    """The factors that these groups' episodes have, besides the condition, in order of name."""
    used = {number for group in groups for number in group.attempted["trial"].tolist()}
    own = (each for group in groups for each in group.attempted["factors"] if each)
    levels: dict[str, set[Any]] = {}
    for factors in (*(trials.listed[number].factors for number in used), *own):
        for name, level in factors.items():
            levels.setdefault(name, set()).add(level)
    return {name: levels[name] for name in sorted(levels) if name != CONDITION}


def find_factors(typed: Sequence[str], known: Sequence[str]) -> list[str]:
    """The factors that a user means. The condition is always one, and is left out."""

    def plain(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    spellings = {plain(name): name for name in (*known, CONDITION)}
    if unknown := [text for text in typed if plain(text) not in spellings]:
        raise InputError(
            f"The study has no factor {unknown[0]!r}. ⟨by⟩ can be: {', '.join(spellings.values())}. Factors are the"
            " further columns of a scene list or a fixation table."
        )
    found = dict.fromkeys(text if text in known else spellings[plain(text)] for text in typed)
    return [name for name in found if name != CONDITION]


def read_factor(name: str, groups: Sequence[Group], trials: Trials) -> Factor:
    """Over the groups' attempted episodes, one group after another. An episode's own level comes before its trial's."""
    if name == CONDITION:
        sizes = [len(group.attempted) for group in groups]
        return Factor([group.condition for group in groups], np.repeat(np.arange(len(groups)), sizes))
    values = [
        own.get(name, trials.listed[number].factors.get(name))
        for group in groups
        for own, number in zip(group.attempted["factors"], group.attempted["trial"].tolist(), strict=True)
    ]
    codes = {level: code for code, level in enumerate(ordered(values))}
    return Factor(list(codes), np.array([codes.get(value, -1) for value in values], int))


def ordered(values: Iterable[Any]) -> list[Any]:
    """A factor's levels.

    >>> ordered(["b", 12.0, None, 3.5, 12])
    [3.5, 12, 'b']
    """
    found = sorted(set(values) - {None}, key=lambda level: (isinstance(level, str), level))
    return [int(level) if isinstance(level, float) and level.is_integer() else level for level in found]


class CellMean(NamedTuple):
    levels: tuple[Any, ...]
    present: bool
    measure: str
    interval: Interval
    points: dict[int, float]  # each unit's own mean

    @property
    def row(self) -> Row:
        n, value, low, high, _ = self.interval
        return {"present": self.present, "measure": self.measure, "n": n, "mean": value, "ci_low": low, "ci_high": high}


class WithinSearcher:
    def __init__(self, groups: Sequence[Group], trials: Trials, by: Sequence[str]) -> None:
        """`groups` are one searcher's, from the clearest condition to the poorest."""

        def column(name: str) -> Array:
            return np.concatenate([group.attempted[name] for group in groups])

        self.searcher, self.is_people = groups[0].searcher, groups[0].is_people
        self.by = (CONDITION, *by)
        self.factors = {name: read_factor(name, groups, trials) for name in (*self.by, SET_SIZE)}
        for name in by:
            if len(self.factors[name].levels) > MOST_LEVELS and not self.factors[name].is_numeric:
                raise InputError(
                    f"{name} has {len(self.factors[name].levels):,} levels, and ⟨by⟩ compares at most {MOST_LEVELS}."
                )
        self._raters, self._rater = np.unique(column("rater"), return_inverse=True)
        self._trial = column("trial")
        self._unit = self._rater if self.is_people else self._trial
        self._sides = {True: column("present"), False: column("absent")}
        self._scored = self._sides[True] | self._sides[False]
        self._measured, self._number = column("measured"), column("number")
        right = self._measured & (column("right") != 0)  # a scanpath without a decision is not a wrong one
        self._values = {"accuracy": np.where(self._measured, column("right"), np.nan)}
        self._values |= {name: np.where(right, column(name), np.nan) for name in MEASURED[1:]}

    @property
    def contrasted(self) -> list[str]:
        return [name for name in self.by if name == CONDITION or len(self.factors[name].levels) <= MOST_LEVELS]

    @property
    def sloped(self) -> list[str]:
        """Set size has its slope unasked, since that is what such an experiment is for."""
        return [name for name, factor in self.factors.items() if factor.is_numeric and len(factor.levels) > 1]

    def cells(self) -> Iterator[Row]:
        factors = [self.factors[name] for name in self.by]
        names = [f"factor_{name}" if name in _CELL_COLUMNS else name for name in self.by]
        codes = [self._rater, *(factor.codes for factor in factors), self._sides[False]]
        for (rater, *levels, absent), chosen in _split(codes, self._measured & self._scored):
            row: Row = {"searcher": self.searcher, "rater": str(self._raters[rater])}
            for name, factor, code in zip(names, factors, levels, strict=True):
                row[name] = None if code < 0 else factor.levels[code]
            values = {name: mean(values[chosen]) for name, values in self._values.items()}
            yield row | {"present": not absent, "n": len(chosen)} | values

    def means(self, *names: str) -> Iterator[CellMean]:
        """For every combination of these factors' levels."""
        return self._means([self.factors[name] for name in names])

    def _means(self, factors: Sequence[Factor]) -> Iterator[CellMean]:
        known = np.all([factor.codes >= 0 for factor in factors], axis=0) & self._scored
        for (*codes, absent), chosen in _split([*(factor.codes for factor in factors), self._sides[False]], known):
            levels = tuple(factor.levels[code] for factor, code in zip(factors, codes, strict=True))
            for measure, values in self._values.items():
                units, own = _unit_means(self._unit[chosen], values[chosen])
                if len(units):
                    points = dict(zip(units.tolist(), own.tolist(), strict=True))
                    yield CellMean(levels, not absent, measure, self._mean(own, measure, chosen), points)

    def _mean(self, own: Array, measure: str, chosen: Array) -> Interval:
        """With an interval that keeps to the values that the measure can have."""
        found = mean_interval(own)
        if found.ci_low is None or found.ci_high is None:
            return found
        low, high = max(found.ci_low, 0.0), found.ci_high
        if measure == "accuracy":
            low, high = share_bounds(found.value, high - found.value, distinct(self._trial[chosen]))
        return Interval(found.n, found.value, low, high)

    def mean_rows(self) -> Iterator[Row]:
        for name in self.contrasted:
            for cell in self.means(name):
                yield {"searcher": self.searcher, "factor": name, "level": cell.levels[0]} | cell.row

    def contrasts(self) -> Iterator[Row]:
        """Each level against every earlier one, so that a poorer view or a larger set is `a`."""
        for name in self.contrasted:
            factor = self.factors[name]
            for present, side in self._sides.items():
                parts = {code: chosen for (code,), chosen in _split([factor.codes], side & (factor.codes >= 0))}
                tried = {code: np.unique(self._unit[chosen]) for code, chosen in parts.items()}
                for measure, values in self._values.items():
                    own = {code: _unit_means(self._unit[chosen], values[chosen]) for code, chosen in parts.items()}
                    for b, a in combinations(parts, 2):
                        paired = self._is_paired(tried[a], tried[b])
                        if found := _contrast(own[a], own[b], paired):
                            row = {"searcher": self.searcher, "factor": name, "a": factor.levels[a]}
                            row |= {"b": factor.levels[b], "present": present, "measure": measure}
                            yield row | _named(found, "difference") | {"p": found.p, "paired": paired}

    def _is_paired(self, a: Array, b: Array) -> bool:
        """Given the units at two levels. People are compared with themselves, unless nobody had both levels."""
        return bool(np.isin(a, b).any()) if self.is_people else np.array_equal(a, b)

    def slopes(self) -> Iterator[Row]:
        condition = self.factors[CONDITION]
        for name in self.sloped:
            factor = self.factors[name]
            x = np.array(factor.levels, float)[factor.codes]
            known = (factor.codes >= 0) & self._scored
            for (code, absent), chosen in _split([condition.codes, self._sides[False]], known):
                for measure, values in self._values.items():
                    at = chosen[~np.isnan(values[chosen])]
                    if found := self._slope(self._unit[at], x[at], values[at]):
                        row = {"searcher": self.searcher, "condition": condition.levels[code], "factor": name}
                        yield row | {"present": not absent, "measure": measure} | _named(found, "slope")

    def _slope(self, unit: Array, x: Array, y: Array) -> Interval | None:
        if self.is_people:
            own = [slope_interval(x[at], y[at]).value for _, at in _split([unit], unit >= 0) if np.ptp(x[at])]
            return mean_interval(np.array(own)) if own else None
        x, y = _unit_means(unit, x)[1], _unit_means(unit, y)[1]
        return slope_interval(x, y) if len(x) and np.ptp(x) else None

    def learning(self) -> Iterator[CellMean]:
        """In up to five blocks of the session. A level is a block's first and last trial."""
        numbered = self._measured & ~np.isnan(self._number)
        if not self.is_people or not numbered.any():
            return iter(())
        first, last = int(self._number[numbered].min()), int(self._number[numbered].max())
        size = (last - first) // _BLOCKS + 1
        blocks = [(start, min(start + size - 1, last)) for start in range(first, last + 1, size)]
        return self._means([Factor(blocks, np.where(numbered, (self._number - first) // size, -1).astype(int))])

    def learning_rows(self) -> Iterator[Row]:
        for cell in self.learning():
            first, last = cell.levels[0]
            yield {"searcher": self.searcher, "first_trial": first, "last_trial": last} | cell.row


def _split(codes: Sequence[Array], kept: Array) -> Iterator[tuple[list[int], Array]]:
    """Each combination of the codes among the kept episodes, in order, with the episodes that have it."""
    table = np.array(codes, int)
    order = np.flatnonzero(kept)[np.lexsort(table[::-1, kept])]
    for chosen in np.split(order, np.flatnonzero(np.diff(table[:, order]).any(axis=0)) + 1) if len(order) else ():
        yield table[:, chosen[0]].tolist(), chosen


def _unit_means(unit: Array, values: Array) -> tuple[Array, Array]:
    """The units that have a value, and the mean of each."""
    known = ~np.isnan(values)
    units, which, sizes = np.unique(unit[known], return_inverse=True, return_counts=True)
    return units, np.bincount(which, values[known]) / sizes


def _contrast(a: tuple[Array, Array], b: tuple[Array, Array], paired: bool) -> Interval | None:
    if not paired:
        return welch_interval(a[1], b[1]) if len(a[1]) and len(b[1]) else None
    both, in_a, in_b = np.intersect1d(a[0], b[0], assume_unique=True, return_indices=True)
    return mean_interval(a[1][in_a] - b[1][in_b]) if len(both) else None


def _named(interval: Interval, name: str) -> Row:
    return {"n": interval.n, name: interval.value, "ci_low": interval.ci_low, "ci_high": interval.ci_high}
