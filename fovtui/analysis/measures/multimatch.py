"""MultiMatch without simplification or durations, as scanpath-prediction papers use it."""

import math

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.episodes import Scanpaths

FRAME = 512, 320
DIMENSIONS = ("vector", "direction", "length", "position")
_DIAGONAL = math.hypot(*FRAME)
_SCALES = np.array([2 * _DIAGONAL, math.pi, _DIAGONAL, _DIAGONAL])
_FEWEST, _PADDING = 3, 1 + 1j
_BATCH_PAIRS = 4096


def multimatch_pairs(a: Scanpaths, in_a: Array, b: Scanpaths, in_b: Array) -> Array:
    """A row for each dimension, and a column for each pair of scanpaths in_a[i] and in_b[i], in pixels of FRAME."""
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
    i, j, steps = _align(np.abs(u[:, None] - v))
    pair = np.arange(len(steps))
    u, v = u[i, pair], v[j, pair]
    turn = np.abs(np.angle(u) - np.angle(v))
    gaps = np.abs([u - v, np.minimum(turn, 2 * math.pi - turn), np.abs(u) - np.abs(v), a[i, pair] - b[j, pair]])
    ordered = np.sort(np.where(np.arange(len(i))[:, None] < steps, gaps, np.inf), axis=1)
    return np.asarray((ordered[:, (steps - 1) // 2, pair] + ordered[:, steps // 2, pair]) / 2)


def _align(cost: Array) -> tuple[Array, Array, Array]:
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
