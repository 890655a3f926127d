"""The sequence score and edit distance of scanpaths, spelled by the places that people look at on their trial.

The places are found by mean shift. A string is a column of letters, with its length given apart.
"""

import numpy as np

from fovtui.analysis.arrays import Array

_RADII = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4])  # times the base radius
_MOST_STEPS = 301
_BATCH_DISTANCES = 1 << 18


def cluster_centers(points: Array, ends_saccade: Array) -> Array:
    """Points are complex numbers, scanpath after scanpath. `ends_saccade` is false at the start of each.

    >>> cluster_centers(np.array([0, 50j, 2, 52j]), np.array([False, True, False, True])).tolist()
    [(2+0j), 52j, 50j, 0j]
    """
    rank = max(1, int(0.3 * len(points))) - 1
    nearest = [np.partition(_squares(part, points), rank)[:, rank] for part in _batches(points, len(points))]
    if not (base := np.sqrt(np.concatenate(nearest)).mean()):
        return np.unique(points)[::-1]
    radii = base * _RADII
    ends, gathered = _shift(np.tile(points, len(radii)), np.repeat(radii, len(points)), points)
    candidates = _strongest(ends.reshape(len(radii), -1), gathered.reshape(len(radii), -1), radii)

    def separation(centers: Array) -> float:
        letters = _squares(points, centers).argmin(axis=1)
        crosses = (letters[1:] != letters[:-1])[ends_saccade[1:]]
        return float((2 * crosses.sum() - len(crosses)) / len(centers))

    return max(candidates, key=separation)


def _squares(a: Array, b: Array) -> Array:
    """The squared distance of every point of `a` from every point of `b`."""
    return np.asarray((a.real[:, None] - b.real) ** 2 + (a.imag[:, None] - b.imag) ** 2)


def _batches(rows: Array, columns: int) -> list[Array]:
    size = 1 + _BATCH_DISTANCES // columns
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _shift(seeds: Array, radii: Array, points: Array) -> tuple[Array, Array]:
    """Where each seed comes to rest, and how many points it gathered there."""
    gathered, terms = np.zeros(len(seeds)), np.column_stack([points.real, points.imag, np.ones(len(points))])
    for moving in _batches(np.arange(len(seeds)), len(points)):
        for _ in range(_MOST_STEPS):
            before, radius = seeds[moving], radii[moving]
            x, y, number = ((_squares(before, points) <= radius[:, None] ** 2) @ terms).T
            # Rounded, so that seeds which gather the same points tie whatever the order of the sum.
            seeds[moving], gathered[moving] = (x / number + 1j * (y / number)).round(9), number
            if not len(moving := moving[np.abs(seeds[moving] - before) > radius / 1000]):
                break
    return seeds, gathered


def _strongest(ends: Array, gathered: Array, radii: Array) -> list[Array]:
    """For each radius (a row), the end points that are not within it of a stronger one."""
    ends = np.take_along_axis(ends, np.lexsort((-ends.imag, -ends.real, -gathered)), axis=1)
    rows, left, kept = np.arange(len(radii)), np.ones(ends.shape, bool), np.zeros(ends.shape, bool)
    while left.any():
        first = left.argmax(axis=1)
        kept[rows, first] |= left[rows, first]
        left &= np.abs(ends - ends[rows, first][:, None]) > radii[:, None]
    return [row[chosen] for row, chosen in zip(ends, kept, strict=True)]


def sequence_scores(a: Array, a_lengths: Array, b: Array, b_lengths: Array) -> Array:
    """The longest common subsequence, over the longer length.

    >>> sequence_scores(np.array([[0], [1], [2], [3]]), np.array([4]), np.array([[0], [2], [1], [3]]), np.array([4]))
    array([0.75])
    """
    table = np.zeros((len(a) + 1, len(b) + 1, len(a_lengths)), np.int8)
    for i, j in np.ndindex(len(a), len(b)):
        table[i + 1, j + 1] = np.maximum(np.maximum(table[i, j + 1], table[i + 1, j]), table[i, j] + (a[i] == b[j]))
    return np.asarray(table[a_lengths, b_lengths, np.arange(len(a_lengths))] / np.maximum(a_lengths, b_lengths))


def edit_distances(a: Array, a_lengths: Array, b: Array, b_lengths: Array) -> Array:
    """Levenshtein's distance.

    >>> edit_distances(np.array([[0], [1], [2]]), np.array([3]), np.array([[0], [2], [9]]), np.array([2]))
    array([1.])
    """
    table = np.zeros((len(a) + 1, len(b) + 1, len(a_lengths)), np.int8)
    table[:, 0], table[0, :] = np.arange(len(a) + 1)[:, None], np.arange(len(b) + 1)[:, None]
    for i, j in np.ndindex(len(a), len(b)):
        table[i + 1, j + 1] = np.minimum(np.minimum(table[i, j + 1], table[i + 1, j]) + 1, table[i, j] + (a[i] != b[j]))
    return np.asarray(table[a_lengths, b_lengths, np.arange(len(a_lengths))], float)
