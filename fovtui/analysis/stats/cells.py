"""Means and differences that are taken within each stratum and then averaged, so that unequal cells cannot bias them.

A unit is a participant or a trial. A stratum is a combination of the other factors' levels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.stats.intervals import Interval, t_interval

_STRATA = 2**32  # more than any study has, so that a unit and a stratum make one number


class Cells(NamedTuple):
    """Each unit's own mean in each stratum."""

    unit: Array
    stratum: Array
    value: Array
    episodes: Array

    @classmethod
    def of(cls, unit: Array, stratum: Array, values: Array) -> "Cells":
        """From episodes. Those whose value is NaN are left out."""
        known = ~np.isnan(values)
        keys, cell, sizes = np.unique(cell_keys(unit, stratum)[known], return_inverse=True, return_counts=True)
        return cls(keys // _STRATA, keys % _STRATA, np.bincount(cell, values[known]) / sizes, sizes)

    @property
    def keys(self) -> Array:
        return cell_keys(self.unit, self.stratum)

    @property
    def weights(self) -> Array:
        """Every stratum counts alike, and so does every unit in it."""
        sizes = np.bincount(self.stratum)
        return np.asarray(1 / sizes[self.stratum] / np.count_nonzero(sizes))

    def take(self, chosen: Array) -> "Cells":
        return Cells(*(column[chosen] for column in self))

    def among(self, others: "Cells") -> "Cells":
        return self.take(np.isin(self.keys, others.keys, assume_unique=True))

    def without(self, others: "Cells") -> "Cells":
        return self.take(~np.isin(self.keys, others.keys, assume_unique=True))


def cell_keys(unit: Array, stratum: Array) -> Array:
    return np.asarray(unit.astype(np.int64) * _STRATA + stratum)


def comparable(a: Cells, b: Cells, paired: bool) -> tuple[Cells, Cells]:
    """The cells that have a partner: the same unit's in the same stratum or, if not `paired`, any in that stratum."""
    if paired:
        return a.among(b), b.among(a)
    return a.take(np.isin(a.stratum, b.stratum)), b.take(np.isin(b.stratum, a.stratum))


def difference(a: Cells, b: Cells, paired: bool) -> Interval:
    """Of `comparable` cells. With one stratum it is the paired t interval, or Welch's."""
    return average([a._replace(value=a.value - b.value)] if paired else [a, b._replace(value=-b.value)])


def average(sides: Sequence[Cells]) -> Interval:
    """The sum of the sides' means, averaged over their strata, with a t interval from leaving out each unit."""
    units, strata = np.unique(np.concatenate([side.unit for side in sides])), np.unique(sides[0].stratum)
    sides = [
        side._replace(unit=np.searchsorted(units, side.unit), stratum=np.searchsorted(strata, side.stratum))
        for side in sides
    ]
    means = [np.bincount(side.stratum, side.value) / np.bincount(side.stratum) for side in sides]
    each_stratum = np.sum(means, axis=0)
    value = float(each_stratum.mean())

    # Without a unit its strata's means move, and a stratum in which it was alone goes.
    sums, kept, weight = np.full(len(units), each_stratum.sum()), np.full(len(units), len(strata)), np.zeros(len(units))
    for side, mean in zip(sides, means, strict=True):
        others = np.bincount(side.stratum)[side.stratum] - 1
        moved = (mean[side.stratum] - side.value) / others.clip(min=1)
        sums += np.bincount(side.unit, np.where(others, moved, -each_stratum[side.stratum]), len(units))
        kept -= np.bincount(side.unit[others == 0], minlength=len(units))
        weight += np.bincount(side.unit, side.weights, len(units))
    if not kept.all():
        return Interval(len(units), value)

    groups = [np.unique(side.unit) for side in sides]
    if sum(map(len, groups)) > len(units):  # the sides share units, and so are no independent samples
        groups = [np.arange(len(units))]
    variances = np.array([(len(group) - 1) * (sums / kept)[group].var() for group in groups])
    # Units that weigh more than others leave fewer degrees of freedom.
    freedoms = np.array([max((weight[group] ** 2).sum() ** 2 / (weight[group] ** 4).sum() - 1, 1) for group in groups])
    return t_interval(len(units), value, variances.sum(), _freedom(variances, freedoms))


def _freedom(variances: Array, freedoms: Array) -> float:
    """Satterthwaite's. With two units on a side that is too generous whenever they happen to agree."""
    if freedoms.min() < 1.5 or not variances.any():
        return float(freedoms.min())
    return round(float(variances.sum() ** 2 / (variances**2 / freedoms).sum()), 9)
