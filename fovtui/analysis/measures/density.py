"""Fixation density maps, at full resolution, and how well two of them agree."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.episodes import Scanpaths
from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH

_SIGMA = PIXELS_PER_DEGREE
_REACH = 4 * _SIGMA
_FLOOR = 1e-12
_MEAN = 1 / (WIDTH * HEIGHT)  # of any map, as each sums to 1
_BAND_ROWS = 42


def fixated_pixels(paths: Scanpaths) -> Array:
    """Where each fixation but the first of its scanpath lies in a flattened map."""
    later = paths.number > 0
    row, column = np.clip(np.rint(paths.y[later]), 0, HEIGHT - 1), np.clip(np.rint(paths.x[later]), 0, WIDTH - 1)
    return np.asarray(row * WIDTH + column, int)


def density_map(pixels: Array) -> Array:
    """The share of fixations at each pixel, blurred as scipy's `gaussian_filter` does with σ = 1°."""
    return np.concatenate([strip for _, strip in _strips(pixels)]).reshape(HEIGHT, WIDTH)


def coarse_map(pixels: Array, step: int = 5) -> Array:
    """In blocks of `step` pixels and to no scale, which is enough to look at."""
    counts = np.zeros((HEIGHT // step, WIDTH // step))
    np.add.at(counts, (pixels // WIDTH // step, pixels % WIDTH // step), 1)
    down, along = (_blur_matrix(size)[step // 2 :: step, step // 2 :: step] for size in (HEIGHT, WIDTH))
    return np.asarray(down @ counts @ along.T)


def _strips(pixels: Array) -> Iterator[tuple[slice, Array]]:
    """The flattened map in parts that fit the processor's cache, each with its place."""
    places, counts = np.unique(pixels, return_counts=True)
    rows, row = np.unique(places // WIDTH, return_inverse=True)
    column = places % WIDTH
    # Few pixels are fixated, so the pass along their rows adds one short kernel for each.
    starts, kernels = _kernels(WIDTH)
    along = np.zeros((len(rows), WIDTH))
    for part in np.array_split(np.arange(len(places)), 1 + len(places) // 512):
        reached = (row[part] * WIDTH + starts[column[part]])[:, None] + np.arange(2 * _REACH + 1)
        np.add.at(along.ravel(), reached.ravel(), (kernels[column[part]] * (counts[part, None] / len(pixels))).ravel())
    # The pass down the columns is a product with a band matrix, a strip at a time to skip its zeros.
    for top in range(0, HEIGHT, _BAND_ROWS):
        strip = slice(top, top + _BAND_ROWS)
        band = slice(*np.searchsorted(rows, [top - _REACH, strip.stop + _REACH]))
        yield slice(top * WIDTH, strip.stop * WIDTH), (_blur_matrix(HEIGHT)[strip, rows[band]] @ along[band]).ravel()


class ReferenceDensity:
    """A reference's map, prepared once for all the groups that are compared with it."""

    def __init__(self, paths: Scanpaths) -> None:
        pixels = fixated_pixels(paths)
        self._moved = bool(len(pixels))
        self._map = density_map(pixels).ravel()
        self._spread = _spread(float(self._map @ self._map))
        self._own_term = (self._map + _FLOOR) @ np.log(self._map + _FLOOR)

    def agreement(self, paths: Scanpaths) -> dict[str, float]:
        """CC, NSS and KL; nothing if either side never moved its gaze."""
        pixels = fixated_pixels(paths)
        if not len(pixels) or not self._moved:
            return {}
        squares, products, kl = 0.0, 0.0, self._own_term
        for place, strip in _strips(pixels):
            squares += strip @ strip
            products += strip @ self._map[place]
            logs = np.log(np.add(strip, _FLOOR, out=strip), out=strip)
            kl -= logs @ self._map[place] + _FLOOR * logs.sum()
        cc = (products * _MEAN - _MEAN**2) / (_spread(squares) * self._spread)
        # The blur is symmetric: the group's map at the reference's fixations averages what the reverse does.
        nss = (self._map[pixels].mean() - _MEAN) / _spread(squares)
        return {"density_cc": min(float(cc), 1.0), "density_nss": float(nss), "density_kl": max(float(kl), 0.0)}


def _spread(sum_of_squares: float) -> float:
    """The standard deviation of a map."""
    return float(np.sqrt(abs(sum_of_squares * _MEAN - _MEAN**2)))


@cache
def _kernels(size: int) -> tuple[Array, Array]:
    """For each pixel of a line, the first pixel that its blur reaches and the weights from there on."""
    offsets, pixel = np.arange(-_REACH, _REACH + 1), np.arange(size)[:, None]
    weights = np.exp(-0.5 * (offsets / _SIGMA) ** 2)
    reflected = np.pad(np.arange(size), _REACH, "symmetric")[pixel + offsets + _REACH]
    starts = np.clip(pixel - _REACH, 0, size - len(offsets))
    places = pixel * len(offsets) + reflected - starts
    kernels = np.bincount(places.ravel(), np.tile(weights / weights.sum(), size), places.size)
    return starts.ravel(), kernels.reshape(size, -1)


@cache
def _blur_matrix(size: int) -> Array:
    starts, kernels = _kernels(size)
    matrix = np.zeros((size, size))
    np.put_along_axis(matrix, starts[:, None] + np.arange(kernels.shape[1]), kernels, axis=1)
    return matrix
