"""How alike two scanpaths are: ScanMatch, MultiMatch, and the sequence score with its edit distance."""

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
