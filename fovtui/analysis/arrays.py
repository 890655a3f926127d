"""Small operations on arrays, in which NaN stands for a missing value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Row = dict[str, Any]  # plain JSON values; None is what cannot be computed


def mean(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def median(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else None


def distinct(codes: Array) -> int:
    """How many different ones there are, of codes that count from 0."""
    return int(np.count_nonzero(np.bincount(codes)))


def spans(starts: Array, lengths: Array) -> Array:
    """The indices of several ranges, one after another.

    >>> spans(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


def equal_pairs(left: Array, right: Array) -> tuple[Array, Array]:
    """The indices of every pair with the same value in `left` and in the sorted `right`."""
    starts = np.searchsorted(right, left)
    lengths = np.searchsorted(right, left, "right") - starts
    return np.repeat(np.arange(len(left)), lengths), spans(starts, lengths)
