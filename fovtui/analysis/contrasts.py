"""Within one searcher: cells, contrasts between a factor's levels, slopes and the learning curve.

The unit is the participant for people. For a model it is the trial, with its seeds averaged.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fovtui.analysis.answers import TRIAL
from fovtui.analysis.arrays import Array, Row, distinct, mean
from fovtui.analysis.episodes import Group, Trials
from fovtui.analysis.estimates import share_interval
from fovtui.analysis.factors import CONDITION, DISPLAY, SET_SIZE, Factor, read_factor
from fovtui.analysis.stats.cells import Cells, average, cell_keys, comparable, difference
from fovtui.analysis.stats.intervals import Interval, Mean, allowing_for_episodes, mean_interval, slope_interval
from fovtui.errors import InputError

MEASURED = ("accuracy", "response_ms", "fixations")
MOST_LEVELS = 30  # to contrast in pairs; a numeric factor with more has only its slope
_BLOCKS = 5
_FEWEST_TIED = 6  # with fewer, even a sign test cannot reach 5%
_CELL_COLUMNS = ("searcher", "rater", "present", "n", *MEASURED)
_SLOPE_COLUMNS = ("searcher", CONDITION, "factor", "present", "measure", "n", "slope", "ci_low", "ci_high")


class CellMean(NamedTuple):
    levels: tuple[Any, ...]
    present: bool
    measure: str
    interval: Interval
    points: dict[int, float]  # each unit's own mean

    @property
    def row(self) -> Row:
        return {"present": self.present, "measure": self.measure} | _named(self.interval, "mean")


class _Pairing(NamedTuple):
    """Which of the cells that were attempted at two levels are compared, and how."""

    paired: bool
    a: Cells
    b: Cells
    units: int  # at either level, compared or not
    share: float  # of the episodes at either level


def slope_levels(row: Row) -> dict[str, Any]:
    """The levels of the other factors, within which a row's slope was fitted."""
    names = {_column(name, _SLOPE_COLUMNS): name for name in _SLOPE_COLUMNS}
    levels = {column: level for column, level in row.items() if column not in _SLOPE_COLUMNS and level is not None}
    return {names.get(column, column): level for column, level in levels.items()}


class WithinSearcher:
    def __init__(self, groups: Sequence[Group], trials: Trials, by: Sequence[str]) -> None:
        """`groups` are one searcher's, from the clearest condition to the poorest."""

        def column(name: str) -> Array:
            return np.concatenate([group.attempted[name] for group in groups])

        self.searcher, self.is_people = groups[0].searcher, groups[0].is_people
        self.by, self.groups = (CONDITION, *by), groups
        self.factors = {
            name: read_factor(name, groups, trials) for name in dict.fromkeys((*self.by, SET_SIZE, DISPLAY))
        }
        for name in by:
            if len(self.factors[name].levels) > MOST_LEVELS and not self.factors[name].is_numeric:
                raise InputError(
                    f"{name} has {len(self.factors[name].levels):,} levels, and ⟨by⟩ compares at most {MOST_LEVELS}."
                )
        self._raters, self._rater = np.unique(column("rater"), return_inverse=True)
        self._trial = column("trial")
        self._unit = self._rater if self.is_people else self._trial
        self._sides = {True: column("present"), False: column("absent")}
        self._labelled = self._sides[True] | self._sides[False]
        self._counted, self._number = column("measured") | column("scored"), column("number")
        right = column("measured") & (column("right") != 0)  # a scanpath without a decision is not a wrong one
        self._values = {"accuracy": np.where(column("scored"), column("right"), np.nan)}
        self._values |= {name: np.where(right, column(name), np.nan) for name in MEASURED[1:]}

    @property
    def contrasted(self) -> list[str]:
        return [name for name in self.by if name == CONDITION or len(self.factors[name].levels) <= MOST_LEVELS]

    @property
    def sloped(self) -> list[str]:
        """Set size has its slope unasked, since that is what such an experiment is for."""
        asked = ((name, self.factors[name]) for name in dict.fromkeys((*self.by, SET_SIZE)))
        return [name for name, factor in asked if factor.is_numeric and len(factor.levels) > 1]

    def others(self, *names: str) -> list[str]:
        """The factors that are held constant while these vary."""
        held = (
            name for name, factor in self.factors.items() if name == CONDITION or 0 < len(factor.levels) <= MOST_LEVELS
        )
        return [name for name in held if name not in names]

    def varying(self, name: str) -> list[str]:
        """Those of the `others` that have several levels."""
        return [other for other in self.others(name) if len(self.factors[other].levels) > 1]

    def _strata(self, names: Sequence[str]) -> Array:
        """For each episode, the number of its combination of these factors' levels."""
        strata = np.zeros(len(self._unit), int)
        for name in names:
            strata = np.unique(cell_keys(strata, self.factors[name].codes + 1), return_inverse=True)[1]
        return strata

    def _levels(self, names: Sequence[str], codes: Sequence[int], taken: Sequence[str]) -> Row:
        """As columns of a table, whose own columns are `taken`."""
        return {_column(name, taken): self.factors[name].level(code) for name, code in zip(names, codes, strict=True)}

    def cells(self) -> Iterator[Row]:
        codes = [self._rater, *(self.factors[name].codes for name in self.by), self._sides[False]]
        for (rater, *levels, absent), chosen in _split(codes, self._counted & self._labelled):
            row = {"searcher": self.searcher, "rater": str(self._raters[rater])}
            values = {name: mean(values[chosen]) for name, values in self._values.items()}
            counted = {"present": not absent, "n": len(chosen)}
            yield row | self._levels(self.by, levels, _CELL_COLUMNS) | counted | values

    def means(self, *names: str) -> Iterator[CellMean]:
        """For every combination of these factors' levels, averaged over those of the others."""
        return self._means([self.factors[name] for name in names], self._strata(self.others(*names)))

    def _means(self, factors: Sequence[Factor], strata: Array) -> Iterator[CellMean]:
        known = (factors[0].codes >= 0) & self._labelled
        for (*codes, absent), chosen in _split([*(factor.codes for factor in factors), self._sides[False]], known):
            levels = tuple(factor.level(code) for factor, code in zip(factors, codes, strict=True))
            for measure, values in self._values.items():
                if len(at := chosen[~np.isnan(values[chosen])]):
                    cells = Cells.of(self._unit[at], strata[at], values[at])
                    found = self._accuracy(cells, at, strata) if measure == "accuracy" else average([cells])
                    found = found._replace(ci_low=found.ci_low and max(found.ci_low, 0.0))
                    own = Cells.of(cells.unit, 0 * cells.unit, cells.value)
                    points = dict(zip(own.unit.tolist(), own.value.tolist(), strict=True))
                    yield CellMean(levels, not absent, measure, found, points)

    def _accuracy(self, cells: Cells, at: Array, strata: Array) -> Interval:
        """With the interval that a group's accuracy has: over the trials and the people."""
        cell = np.searchsorted(cells.keys, cell_keys(self._unit[at], strata[at]))
        levels = {TRIAL: self._trial[at]} | ({"people": self._rater[at]} if self.is_people else {})
        share = Mean(self._values["accuracy"][at], (cells.weights / cells.episodes)[cell], levels)
        return Interval(distinct(cells.unit), min(share.value, 1.0), *(share_interval(share) or ()))

    def mean_rows(self) -> Iterator[Row]:
        for name in self.contrasted:
            for cell in self.means(name):
                yield {"searcher": self.searcher, "factor": name, "level": cell.levels[0]} | cell.row

    def contrasts(self, *names: str) -> Iterator[Row]:
        """Each level against every earlier one, so that a poorer view or a larger set is `a`."""
        for name in names or self.contrasted:
            yield from self._contrasts(name, self._strata(self.others(name)), self._labelled)

    def contrasts_at_each(self, name: str, other: str) -> Iterator[Row]:
        """At each `level` of one of the `others`, in place of their average."""
        strata, held = self._strata(self.others(name)), self.factors[other]
        for code, level in enumerate(held.levels):
            yield from (row | {"level": level} for row in self._contrasts(name, strata, held.codes == code))

    def _contrasts(self, name: str, strata: Array, kept: Array) -> Iterator[Row]:
        factor = self.factors[name]
        for present, side in self._sides.items():
            parts = {code: at for (code,), at in _split([factor.codes], kept & side & (factor.codes >= 0))}
            tried = {code: Cells.of(self._unit[at], strata[at], np.ones(len(at))) for code, at in parts.items()}
            pairs = {(a, b): self._pairing(tried[a], tried[b]) for b, a in combinations(parts, 2)}
            for measure, values in self._values.items():
                own = {code: Cells.of(self._unit[at], strata[at], values[at]) for code, at in parts.items()}
                for (a, b), pairing in pairs.items():
                    if found := self._contrast(own[a], own[b], pairing, measure):
                        row = {"searcher": self.searcher, "factor": name, "a": factor.levels[a]}
                        yield row | {"b": factor.levels[b], "present": present, "measure": measure} | found

    def is_confounded(self, name: str) -> bool:
        """Whether the factor varies, but never while the others stay the same."""
        codes = self.factors[name].codes
        codes, strata = codes[codes >= 0], self._strata(self.others(name))[codes >= 0]
        return distinct(codes) > 1 and len(np.unique(cell_keys(strata, codes))) == len(np.unique(strata))

    def _pairing(self, a: Cells, b: Cells) -> _Pairing:
        """Given the cells that were attempted at two levels.

        People's cells are paired or not, and the contrast takes the larger part that is enough for an interval.
        """
        if self.is_people:
            parts = {True: comparable(a, b, True), False: comparable(a.without(b), b.without(a), False)}
            paired = max(
                parts, key=lambda key: (all(distinct(side.unit) > 1 for side in parts[key]), _episodes(*parts[key]))
            )
            used = parts[paired]
        else:
            paired = np.array_equal(a.keys, b.keys)
            used = comparable(a, b, paired)
        return _Pairing(paired, *used, len(np.union1d(a.unit, b.unit)), _episodes(*used) / _episodes(a, b))

    def _contrast(self, a: Cells, b: Cells, pairing: _Pairing, measure: str) -> Row | None:
        paired = pairing.paired
        a, b = comparable(a.among(pairing.a), b.among(pairing.b), paired)
        if not len(a.unit):
            return None
        if not paired and not self.is_people:
            b = b._replace(unit=b.unit + a.unit.max() + 1)  # Welch's: a trial at both levels counts as two
        both = Cells(*map(np.concatenate, zip(a, b, strict=True)))
        found = self._allowing_for_ties(difference(a, b, paired), measure, np.concatenate([a.weights, b.weights]), both)
        if measure == "accuracy" and found.ci_low is not None and found.ci_high is not None:
            found = found._replace(ci_low=max(found.ci_low, -1.0), ci_high=min(found.ci_high, 1.0))
        counted = {"n_a": distinct(a.unit), "n_b": distinct(b.unit), "n_left_out": max(pairing.units - found.n, 0)}
        return (
            _named(found, "difference") | {"p": found.p, "paired": paired} | counted | {"share_compared": pairing.share}
        )

    def _allowing_for_ties(self, found: Interval, measure: str, weights: Array, cells: Cells) -> Interval:
        """On errors and fixations, a few units may agree by chance. `found` is the sum of the weighted cells."""
        if found.ci_low is None or found.ci_high is None or measure == "response_ms":
            return found
        if measure == "fixations":
            is_tied = found.ci_high - found.ci_low < 1e-9 and found.n < _FEWEST_TIED
            return Interval(found.n, found.value) if is_tied else found
        if self.is_people:
            return allowing_for_episodes(
                found, weights, cells.episodes, np.average(cells.value, weights=cells.episodes)
            )
        return allowing_for_episodes(found, weights, np.ones(len(weights)), None)  # its seeds may all be alike

    def slopes(self) -> Iterator[Row]:
        for name in self.sloped:
            factor, others = self.factors[name], self.others(name)
            codes = [*(self.factors[other].codes for other in others), self._sides[False]]
            for (*levels, absent), chosen in _split(codes, (factor.codes >= 0) & self._labelled):
                for measure, values in self._values.items():
                    cells = Cells.of(self._unit[chosen], factor.codes[chosen], values[chosen])
                    if found := self._slope(cells, np.array(factor.levels, float)[cells.stratum], measure):
                        row = {"searcher": self.searcher} | self._levels(others, levels, _SLOPE_COLUMNS)
                        yield row | {"factor": name, "present": not absent, "measure": measure} | _named(found, "slope")

    def levels_in(self, slope: Row) -> tuple[Any, ...]:
        """Those of the `others`, within which this row's slope was fitted."""
        return tuple(slope[_column(name, _SLOPE_COLUMNS)] for name in self.others(slope["factor"]))

    def _slope(self, cells: Cells, x: Array, measure: str) -> Interval | None:
        """`x` is each cell's level. People have a line each, unless most had only one level."""
        _, unit, levels = np.unique(cells.unit, return_inverse=True, return_counts=True)
        if not len(x) or not np.ptp(x):
            return None
        if self.is_people and (levels > 1).mean() >= 0.5:
            cells, x = cells.take(levels[unit] > 1), x[levels[unit] > 1]
            unit = np.unique(cells.unit, return_inverse=True)[1]
            x = x - (np.bincount(unit, cells.episodes * x) / np.bincount(unit, cells.episodes))[unit]
            weights = cells.episodes * x / np.bincount(unit, cells.episodes * x**2)[unit]
            found = mean_interval(np.bincount(unit, weights * cells.value))
            return self._allowing_for_ties(found, measure, weights / found.n, cells)
        own_x, own_y = (np.bincount(unit, each) / levels for each in (x, cells.value))
        if not np.ptp(own_x := own_x - own_x.mean()):
            return None
        weights = (own_x / (own_x @ own_x) / levels)[unit]
        return self._allowing_for_ties(slope_interval(own_x, own_y), measure, weights, cells)

    def learning(self) -> Iterator[CellMean]:
        """In up to five blocks of the session. A level is a block's first and last trial."""
        numbered = self._counted & ~np.isnan(self._number)
        if not self.is_people or not numbered.any():
            return iter(())
        first, last = int(self._number[numbered].min()), int(self._number[numbered].max())
        size = (last - first) // _BLOCKS + 1
        blocks = [(start, min(start + size - 1, last)) for start in range(first, last + 1, size)]
        codes = np.where(numbered, (self._number - first) // size, -1).astype(int)
        return self._means([Factor(blocks, codes)], self._strata([]))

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


def _column(factor: str, taken: Sequence[str]) -> str:
    return f"factor_{factor}" if factor in taken and factor != CONDITION else factor


def _episodes(*sides: Cells) -> int:
    return sum(int(side.episodes.sum()) for side in sides)


def _named(interval: Interval, name: str) -> Row:
    return {"n": interval.n, name: interval.value, "ci_low": interval.ci_low, "ci_high": interval.ci_high}
