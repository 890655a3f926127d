"""The gaze measures. Each gives one value per scanpath, and NaN where it has none."""

from collections.abc import Callable

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.episodes import COLUMNS, ROWS, Scanpaths
from fovtui.search.frame import CENTER, PIXELS_PER_DEGREE

DIRECTION_BINS, TURN_BINS = 16, 18


def entropy_bits(paths: Scanpaths) -> Array:
    """
    >>> entropy_bits(Scanpaths.of([[(0, 0), (900, 0)], [(0, 0), (5, 5)]])).tolist()
    [1.0, 0.0]
    """
    owner, visits = _visits(paths)
    share = visits / paths.lengths[owner]
    return np.bincount(owner, share * np.log2(1 / share), len(paths))


def amplitude_deg(paths: Scanpaths) -> Array:
    """
    >>> amplitude_deg(Scanpaths.of([[(0, 0), (90, 120), (90, 150)], [(0, 0)]])).tolist()
    [3.0, nan]
    """
    owner, right, down = _saccades(paths)
    return _medians(owner, np.hypot(right, down) / PIXELS_PER_DEGREE, len(paths))


def length_deg(paths: Scanpaths) -> Array:
    """
    >>> length_deg(Scanpaths.of([[(0, 0), (90, 120), (90, 150)], [(0, 0)]])).tolist()
    [6.0, 0.0]
    """
    owner, right, down = _saccades(paths)
    return np.bincount(owner, np.hypot(right, down), len(paths)) / PIXELS_PER_DEGREE


def refixation_rate(paths: Scanpaths) -> Array:
    """
    >>> refixation_rate(Scanpaths.of([[(0, 0), (900, 0), (5, 5)], [(0, 0)]])).tolist()
    [0.5, 0.0]
    """
    distinct = np.bincount(_visits(paths)[0], minlength=len(paths))
    return np.asarray((paths.lengths - distinct) / np.maximum(paths.lengths - 1, 1))


def center_bias_deg(paths: Scanpaths) -> Array:
    """
    >>> center_bias_deg(Scanpaths.of([[(840, 525), (900, 525)]])).tolist()
    [1.0]
    """
    distances = np.hypot(paths.x - CENTER.x, paths.y - CENTER.y) / PIXELS_PER_DEGREE
    return np.asarray(np.bincount(paths.owner, distances, len(paths)) / paths.lengths)


def turn_angle_deg(paths: Scanpaths) -> Array:
    """
    >>> turn_angle_deg(Scanpaths.of([[(0, 0), (90, 0), (90, 50)], [(0, 0), (90, 0)]])).tolist()
    [90.0, nan]
    """
    owner, turns = _turns_deg(paths)
    return _medians(owner, np.abs(turns), len(paths))


def hull_area_deg2(paths: Scanpaths) -> Array:
    """
    >>> hull_area_deg2(Scanpaths.of([[(0, 0), (60, 60), (30, 20), (60, 0), (0, 60)], [(0, 0), (9, 9)]])).tolist()
    [4.0, 0.0]
    """
    order = np.lexsort((paths.y, paths.x, paths.owner))
    points = np.stack([paths.owner, paths.x, paths.y])[:, order]
    points = points[:, np.diff(points, prepend=-1).any(axis=0)]
    area = _under_chain(points, 1, len(paths)) - _under_chain(points, -1, len(paths))
    # Points on one line leave a rounding error, not an area.
    return np.where(area > 1e-6, area / PIXELS_PER_DEGREE**2, 0.0)


GAZE: dict[str, Callable[[Scanpaths], Array]] = {
    measure.__name__: measure
    for measure in (
        entropy_bits,
        amplitude_deg,
        length_deg,
        refixation_rate,
        center_bias_deg,
        turn_angle_deg,
        hull_area_deg2,
    )
}


def direction_counts(paths: Scanpaths) -> Array:
    """Saccades in bins centred on 0° (right), 22.5°, ... 90° (up), ..."""
    bins = np.rint(_headings_deg(paths)[1] * DIRECTION_BINS / 360).astype(int) % DIRECTION_BINS
    return np.bincount(bins, minlength=DIRECTION_BINS)


def turn_counts(paths: Scanpaths) -> Array:
    """Changes of heading in bins from −180° to 180°. Anticlockwise is positive."""
    return np.histogram(_turns_deg(paths)[1], TURN_BINS, (-180, 180))[0]


def _visits(paths: Scanpaths) -> tuple[Array, Array]:
    """For each cell that a scanpath visits: the scanpath, and its number of fixations there."""
    places, visits = np.unique(paths.owner * (COLUMNS * ROWS) + paths.cells, return_counts=True)
    return places // (COLUMNS * ROWS), visits


def _saccades(paths: Scanpaths) -> tuple[Array, Array, Array]:
    ends = np.flatnonzero(paths.number)
    return paths.owner[ends], paths.x[ends] - paths.x[ends - 1], paths.y[ends] - paths.y[ends - 1]


def _headings_deg(paths: Scanpaths) -> tuple[Array, Array]:
    owner, right, down = _saccades(paths)
    return owner, -np.degrees(np.arctan2(down, right))


def _turns_deg(paths: Scanpaths) -> tuple[Array, Array]:
    owner, headings = _headings_deg(paths)
    follows = owner[1:] == owner[:-1]
    return owner[1:][follows], (np.diff(headings)[follows] + 180) % 360 - 180


def _medians(owner: Array, values: Array, size: int) -> Array:
    counts = np.bincount(owner, minlength=size)
    ordered, some = values[np.lexsort((values, owner))], counts > 0
    starts, counts = (np.cumsum(counts) - counts)[some], counts[some]
    medians = np.full(size, np.nan)
    medians[some] = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return medians


def _under_chain(points: Array, side: int, size: int) -> Array:
    """The area under one side of each hull, from distinct points sorted by scanpath, x and y.

    A point that does not bulge out from between its neighbours is not on that side, so all such go at once.
    """
    while True:
        owner, x, y = points
        bulge = (x[2:] - x[:-2]) * (y[1:-1] - y[:-2]) - (y[2:] - y[:-2]) * (x[1:-1] - x[:-2])
        inside = np.flatnonzero((owner[2:] == owner[:-2]) & (side * bulge <= 0))
        if not len(inside):
            strips = np.diff(x) * (y[1:] + y[:-1]) / 2 * (owner[1:] == owner[:-1])
            return np.bincount(owner[1:].astype(int), strips, size)
        points = np.delete(points, inside + 1, axis=1)
