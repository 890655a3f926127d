"""How alike two scanpaths are: ScanMatch, MultiMatch, and the sequence score and edit distance."""

import math
from collections.abc import Sequence

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.episodes import COLUMNS, ROWS, Scanpaths

_THRESHOLD = 3.5
_ROW, _COLUMN = np.divmod(np.arange(ROWS * COLUMNS), COLUMNS)
_SCORES = (_THRESHOLD - np.hypot(_ROW[:, None] - _ROW, _COLUMN[:, None] - _COLUMN)).ravel()
_BATCH_FIXATIONS = 1 << 15  # keeps a batch in the processor's cache


def scanmatch(a: Sequence[Sequence[float]], b: Sequence[Sequence[float]]) -> float:
    """The similarity of two sequences of points in frame pixels.

    >>> scanmatch([(840, 525), (100, 100)], [(840, 525), (100, 100)])
    1.0
    >>> scanmatch([(840, 525), (100, 100)], [(840, 525)])
    0.5
    """
    first = np.zeros(1, int)
    return float(scanmatch_pairs(Scanpaths.of([a]), first, Scanpaths.of([b]), first)[0])


def scanmatch_pairs(a: Scanpaths, in_a: Array, b: Scanpaths, in_b: Array) -> Array:
    """The similarity of scanpath in_a[i] of `a` to scanpath in_b[i] of `b`, for every i."""
    cells = np.concatenate([a.cells, b.cells])
    starts = a.starts[in_a], b.starts[in_b] + len(a.cells)
    lengths = a.lengths[in_a], b.lengths[in_b]
    swap = lengths[0] > lengths[1]
    short, short_start = np.minimum(*lengths), np.where(swap, starts[1], starts[0])
    long, long_start = np.maximum(*lengths), np.where(swap, starts[0], starts[1])
    order = np.lexsort((-short, long))
    scores = np.zeros(len(order))
    for alike in np.split(order, np.flatnonzero(np.diff(long[order])) + 1) if len(order) else ():
        length = max(long[alike[0]], 1)
        for batch in np.array_split(alike, min(1 + len(alike) * length // _BATCH_FIXATIONS, len(alike))):
            if long[batch[0]]:
                scores[batch] = _align(cells, short_start[batch], short[batch], long_start[batch], length)
    return np.asarray(scores / (_THRESHOLD * np.maximum(long, 1)))


def _align(cells: Array, short_start: Array, short: Array, long_start: Array, length: int) -> Array:
    """Needleman-Wunsch with free gaps, for pairs whose longer scanpaths have one length. `short` is descending."""
    long_cells = cells[long_start + np.arange(length)[:, None]] * (ROWS * COLUMNS)
    best = np.zeros((length + 1, len(short)))
    for step, active in enumerate(np.searchsorted(-short, -np.arange(short[0]))):
        row = _SCORES.take(long_cells[:, :active] + cells[short_start[:active] + step])
        row += best[:-1, :active]
        np.maximum(row, best[1:, :active], out=row)
        np.maximum.accumulate(row, axis=0, out=best[1:, :active])
    return np.asarray(best[-1])


FRAME = 512, 320
DIMENSIONS = ("vector", "direction", "length", "position")
_DIAGONAL = math.hypot(*FRAME)
_SCALES = np.array([2 * _DIAGONAL, math.pi, _DIAGONAL, _DIAGONAL])
_FEWEST, _PADDING = 3, 1 + 1j
_BATCH_PAIRS = 4096


def multimatch_pairs(a: Scanpaths, in_a: Array, b: Scanpaths, in_b: Array) -> Array:
    """MultiMatch without simplification or durations, as scanpath-prediction papers use it.

    A row for each dimension, and a column for each pair of scanpaths in_a[i] and in_b[i], in pixels of FRAME.
    """
    a_lengths, b_lengths = np.maximum(a.lengths[in_a], _FEWEST), np.maximum(b.lengths[in_b], _FEWEST)
    order = np.lexsort((a_lengths, b_lengths))
    shape_changes = (np.diff(a_lengths[order]) != 0) | (np.diff(b_lengths[order]) != 0)
    differences = np.zeros((len(DIMENSIONS), len(order)))
    for alike in np.split(order, np.flatnonzero(shape_changes) + 1) if len(order) else ():
        for batch in np.array_split(alike, 1 + len(alike) // _BATCH_PAIRS):
            differences[:, batch] = _median_differences(_padded(a, in_a[batch]), _padded(b, in_b[batch]))
    return np.asarray(1 - differences / _SCALES[:, None])


def _padded(paths: Scanpaths, chosen: Array) -> Array:
    """The fixations as complex numbers, with a column for each scanpath."""
    lengths = paths.lengths[chosen]
    number = np.arange(max(lengths.max(), _FEWEST))[:, None]
    at = paths.starts[chosen] + np.minimum(number, lengths - 1)
    return np.where(number < lengths, paths.x[at] + 1j * paths.y[at], _PADDING)


def _median_differences(a: Array, b: Array) -> Array:
    u, v = np.diff(a, axis=0), np.diff(b, axis=0)
    i, j, steps = _cheapest_way(np.abs(u[:, None] - v))
    pair = np.arange(len(steps))
    u, v = u[i, pair], v[j, pair]
    turn = np.abs(np.angle(u) - np.angle(v))
    gaps = np.abs([u - v, np.minimum(turn, 2 * math.pi - turn), np.abs(u) - np.abs(v), a[i, pair] - b[j, pair]])
    ordered = np.sort(np.where(np.arange(len(i))[:, None] < steps, gaps, np.inf), axis=1)
    return np.asarray((ordered[:, (steps - 1) // 2, pair] + ordered[:, steps // 2, pair]) / 2)


def _cheapest_way(cost: Array) -> tuple[Array, Array, Array]:
    """For each pair, the saccades of both on the cheapest way from the first two to the last two, and how many."""
    rows, columns, pairs = cost.shape
    to_go = np.full((rows + 1, columns + 1, pairs), np.inf)
    to_go[rows, columns] = 0
    for row in reversed(range(rows)):
        ahead = np.minimum(to_go[row + 1, 1:], to_go[row + 1, :-1])
        for column in reversed(range(columns)):
            to_go[row, column] = cost[row, column] + np.minimum(ahead[column], to_go[row, column + 1])
    to_go, pair = to_go.round(9), np.arange(pairs)
    i, j = np.zeros((2, rows + columns - 1, pairs), int)
    for step in range(1, len(i)):
        at_i, at_j = i[step - 1], j[step - 1]
        # On a tie both advance, else the first. A pair that has arrived stays where it is.
        move = np.argmin([to_go[at_i + 1, at_j + 1, pair], to_go[at_i + 1, at_j, pair], to_go[at_i, at_j + 1, pair]], 0)
        i[step], j[step] = np.minimum(at_i + (move != 2), rows - 1), np.minimum(at_j + (move != 1), columns - 1)
    return i, j, 1 + ((i < rows - 1) | (j < columns - 1)).sum(axis=0)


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
