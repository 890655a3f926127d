"""Student's t intervals, and jackknife ones that allow for crossed factors such as trials and people.

Importing SciPy's distribution would take longer than a pilot's whole report.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


class Interval(NamedTuple):
    n: int
    value: float
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    freedom: float = 0


def mean_interval(values: Array) -> Interval:
    """
    >>> [round(number, 3) for number in mean_interval(np.array([1.0, 2, 6]))]
    [3, 3.0, -3.572, 9.572, 0.188, 2]
    """
    n = len(values)
    return t_interval(n, values.mean(), values.var(ddof=1) / n, n - 1) if n > 1 else Interval(n, float(values[0]))


def slope_interval(x: Array, y: Array) -> Interval:
    """For the least-squares slope. `x` must vary. Through fewer than five points, skewed values mislead it."""
    n, x, y = len(x), x - x.mean(), y - y.mean()
    slope = float(x @ y / (x @ x))
    return (
        t_interval(n, slope, ((y - slope * x) ** 2).sum() / (n - 2) / (x @ x), n - 2) if n >= 5 else Interval(n, slope)
    )


def allowing_for_episodes(found: Interval, weights: Array, episodes: Array, share: float | None) -> Interval:
    """Widen the interval of a weighted sum of accuracies, each of which rests on that many episodes.

    A few units may agree by chance, or all be perfect. So it is at least as wide as independent episodes that are right
    with the chance `share` would make it, and then has the variance of four more errors added.
    """
    assert found.ci_high is not None
    total = float((weights**2 / episodes).sum())
    one_error = float((weights**4 / episodes**3).sum()) / total
    binomial = 0 if share is None else share * (1 - share) * total
    squared = max((found.ci_high - found.value) ** 2, Z**2 * binomial) + Z**2 * 4 * one_error
    return t_interval(found.n, found.value, squared / t_quantile(ALPHA, found.freedom) ** 2, found.freedom)


def share_bounds(share: float, reach: float, trials: int, episodes: float) -> list[float]:
    """Agresti and Coull's interval, for the sample size at which a share would be uncertain by `reach`.

    That size is at most `episodes`. A share that does not vary counts each trial once.

    >>> [round(bound, 2) for bound in (*share_bounds(0.5, 0.1, 96, 960), *share_bounds(1, 0, 20, 100))]
    [0.4, 0.6, 0.81, 1.0]
    """
    share = min(max(share, 0.0), 1.0)
    spread = share * (1 - share)
    size = min(Z**2 * spread / reach**2 if min(spread, reach) > 1e-6 else trials, episodes)
    center = (share * size + Z**2 / 2) / (size + Z**2)
    half = Z * math.sqrt(center * (1 - center) / (size + Z**2))
    return [max(center - half, 0.0), min(center + half, 1.0)]


def t_interval(n: int, value: float, variance: float, freedom: float) -> Interval:
    value, error = float(value), math.sqrt(variance)
    reach = t_quantile(ALPHA, freedom) * error
    p = t_tail(abs(value) / error, freedom) if error else 0.0 if value else None
    return Interval(n, value, value - reach, value + reach, p, freedom)


def t_tail(t: float, freedom: float) -> float:
    """The probability that |T| exceeds t."""
    # With t = √freedom / tan φ, the density of φ is proportional to sin(φ) ** (freedom − 1).
    end, (nodes, weights) = math.atan2(math.sqrt(freedom), t), _quadrature()
    start = max(0.0, end - 12 / math.sqrt(freedom))
    area = (end - start) * weights @ np.sin(start + (end - start) * nodes) ** (freedom - 1)
    return min(float(area) * _density_scale(freedom), 1.0)


@lru_cache(maxsize=1024)
def t_quantile(alpha: float, freedom: float) -> float:
    """The |t| that is exceeded with probability alpha, by Newton's method.

    >>> round(t_quantile(0.05, 2), 2), round(t_quantile(0.01, 30), 2)
    (4.3, 2.75)
    """
    t, step = 0.0, 1.0
    while step > 1e-9:
        density = _density_scale(freedom) / math.sqrt(freedom) * (1 + t**2 / freedom) ** (-(freedom + 1) / 2)
        step = (t_tail(t, freedom) - alpha) / density
        t += step
    return t


def _density_scale(freedom: float) -> float:
    return 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)


@cache
def _quadrature() -> tuple[Array, Array]:
    """Nodes and weights from 0 to 1, crowded towards 0, where a fractional power is not smooth."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    return ((nodes + 1) / 2) ** 2, weights * (nodes + 1) / 2


@dataclass(frozen=True, eq=False)
class Mean:
    """A weighted mean. `levels` has, for each factor, the level of every value: two rows, if values belong to pairs."""

    values: Array
    weights: Array
    levels: dict[str, Array]

    @cached_property
    def value(self) -> float:
        return float(self.values @ self.weights / self.weights.sum())

    def without_each(self, factor: str, size: int) -> Array:
        """The mean with each of the factor's levels left out in turn; NaN where that leaves nothing."""
        sums, weights = np.full(size, self.values @ self.weights), np.full(size, self.weights.sum())
        for level in np.atleast_2d(self.levels[factor]) if factor in self.levels else ():
            sums -= np.bincount(level, self.values * self.weights, size)
            weights -= np.bincount(level, self.weights, size)
        return np.asarray(np.divide(sums, weights, out=np.full(size, np.nan), where=weights > 1e-9))


class Variance(NamedTuple):
    value: float  # NaN if one level holds all of a mean
    levels: int


def variances(statistic: Callable[..., Any], means: Sequence[Mean]) -> dict[str, Variance]:
    """The jackknife variance that each factor gives a function of the means."""
    found = {}
    for factor in dict.fromkeys(factor for mean in means for factor in mean.levels):
        counts = np.bincount(np.concatenate([mean.levels[factor].ravel() for mean in means if factor in mean.levels]))
        left_out = np.array([mean.without_each(factor, len(counts))[counts > 0] for mean in means])
        levels = left_out.shape[1]
        variance = math.nan if np.isnan(left_out).any() else float((levels - 1) * statistic(*left_out).var())
        found[factor] = Variance(variance, levels)
    return found


def half_width(parts: Iterable[Variance], alpha: float) -> float:
    """Of an interval of level 1 − alpha. Each factor enters with its own degrees of freedom (Banerjee's interval).

    Satterthwaite's would be narrower, and too narrow when a few people happen to agree.
    """
    return math.sqrt(sum(t_quantile(alpha, part.levels - 1) ** 2 * part.value for part in parts))
