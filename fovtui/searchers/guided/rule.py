"""The rule that moves a guided model's eye, and decides when to stop. It knows nothing but what the model perceived."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fovtui.search.conditions import blur_factor, crop_radius
from fovtui.search.episode import Directive
from fovtui.search.foveation import blur_level
from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH, Box, Point

# Part of a guided group's identity. Raise it with any change to the rule, the question or the calibration.
EDITION = 1

FOVEA_PX = 440
_ROWS, _COLUMNS = 15, 24
_SHARPNESS = 2.0  # how much a z-score of 1 raises the log odds of a place
_PRIOR_WEIGHT = 0.3  # in glimpses: how far a place that was seen badly is drawn to the average
_LEGIBLE_LEVEL = 4.5  # the most blur through which an object can be made out
_LEAST_REACH_PX = 105
_MARGIN_PX = 50  # what lies this near the fovea's edge is cut in two
_GIVE_UP = 0.04  # the chance left, below which the answer is ABSENT
_ARRIVED_PX, _ENOUGH_SIGHTINGS = 75, 3
_OBJECT_PX = 55  # the σ of the smoothing that finds an object in the fovea's map

Array = NDArray[np.float64]
_Y, _X = (np.mgrid[:_ROWS, :_COLUMNS].reshape(2, -1) + 0.5) * (WIDTH / _COLUMNS)  # the cells' centres
_INNER = np.pad(np.ones((_ROWS - 2, _COLUMNS - 2)), 1).ravel()  # a look at the frame's very edge wastes the fovea


@dataclass(frozen=True)
class Look:
    """What the model perceived from one fixation."""

    gaze: Point
    sees_target: bool
    scores: Sequence[Sequence[float]]  # over the fovea if it sees the target there, else over the whole glimpse


def fovea(gaze: Point) -> Box:
    """The square around the gaze, moved inside the frame."""
    x, y = (
        min(max(round(at - FOVEA_PX / 2), 0), side - FOVEA_PX) for at, side in zip(gaze, (WIDTH, HEIGHT), strict=True)
    )
    return Box(x, y, FOVEA_PX, FOVEA_PX)


def decide(looks: Sequence[Look], condition: str, temperature: float, seed: int) -> tuple[Directive, Array]:
    """The directive after the last look, and the priority map behind it."""
    if looks[-1].sees_target:
        return _close_in(looks[-1], sightings=sum(look.sees_target for look in looks))
    unseen = _chance_unseen(looks, condition)
    # A place is worth a look for itself, and for what would be seen around it.
    priority = _INNER * unseen * (_seen_from_each_cell(condition) @ unseen)
    shown = priority.reshape(_ROWS, _COLUMNS)
    if unseen.sum() < _GIVE_UP:
        return Directive("ABSENT"), np.zeros_like(shown)
    # Gumbel noise makes the argmax a draw in proportion to priority ** (2 / temperature), also at temperature 0.
    noise = np.random.default_rng(seed).gumbel(size=priority.size)
    cell = np.argmax(np.log(priority + 1e-300) + temperature / 2 * noise)
    return Directive("LOOK", Point(float(_X[cell]), float(_Y[cell]))), shown


def _close_in(look: Look, sightings: int) -> tuple[Directive, Array]:
    """Look at the target before naming it, and ask again from there."""
    box, scores = fovea(look.gaze), np.array(look.scores)
    excess = np.maximum(scores - scores.mean(), 0)
    # Tokens on the border answer for the whole picture as much as for their own place.
    excess[[0, -1], :] /= 2
    excess[:, [0, -1]] /= 2

    def smoothed(x: Array, y: Array) -> Array:
        rows, columns = ((np.arange(count) + 0.5) * FOVEA_PX / count for count in scores.shape)
        down = np.exp(-((y[:, None] - box.y - rows) ** 2) / (2 * _OBJECT_PX**2))
        across = np.exp(-((x[:, None] - box.x - columns) ** 2) / (2 * _OBJECT_PX**2))
        return np.asarray(down @ excess @ across.T)

    offsets = np.arange(5.0, FOVEA_PX, 10)
    row, column = divmod(int(smoothed(box.x + offsets, box.y + offsets).argmax()), len(offsets))
    place = Point(float(box.x + offsets[column]), float(box.y + offsets[row]))
    # A large object has no one best place, and would be chased for ever.
    arrived = math.dist(place, look.gaze) <= _ARRIVED_PX or sightings >= _ENOUGH_SIGHTINGS
    return Directive("FOUND" if arrived else "LOOK", place), smoothed(_X[:_COLUMNS], _Y[::_COLUMNS]) ** 2


def _chance_unseen(looks: Sequence[Look], condition: str) -> Array:
    """For each cell, the chance that a present target lies there and that no look has shown it."""
    total, weight, unseen = np.zeros(_X.size), np.full(_X.size, _PRIOR_WEIGHT), np.ones(_X.size)
    for look in looks:
        if not look.sees_target:
            unseen *= 1 - _seen(look.gaze, condition)
            scores = np.array(look.scores, np.float32)
            cells = Image.fromarray(scores - scores.mean()).resize((_COLUMNS, _ROWS), Image.Resampling.BILINEAR)
            trust = _legible(look.gaze, condition)
            total += trust * np.asarray(cells).ravel()
            weight += trust
    odds = np.exp(_SHARPNESS * total / weight)
    return np.asarray(odds * unseen / odds.sum())


@cache
def _reach(condition: str) -> float:
    """How far from the gaze objects can be made out, in pixels."""
    if radius := crop_radius(condition):
        return max(radius * PIXELS_PER_DEGREE, _LEAST_REACH_PX)
    if not (factor := blur_factor(condition)):
        return math.inf
    radii = np.arange(2000)  # as far as the frame's diagonal
    blurred = radii[blur_level(radii, factor) > _LEGIBLE_LEVEL]
    return max(float(blurred[0]), _LEAST_REACH_PX) if blurred.size else math.inf


def _legible(gaze: Point, condition: str) -> Array:
    """Nearly 1 at the gaze, and a half at the eye's reach."""
    return np.asarray(1 / (1 + np.exp(4 * (np.hypot(_X - gaze.x, _Y - gaze.y) / _reach(condition) - 1))))


def _seen(gaze: Point, condition: str) -> Array:
    """How surely the question about the fovea covers each cell. This is the inhibition of return."""
    box = fovea(gaze)

    def within(at: Array, start: float, side: int) -> NDArray[np.bool_]:
        low = start + _MARGIN_PX if start > 0 else 0
        high = start + FOVEA_PX - _MARGIN_PX if start + FOVEA_PX < side else side
        return (low <= at) & (at <= high)

    return within(_X, box.x, WIDTH) * within(_Y, box.y, HEIGHT) * _legible(gaze, condition)


@cache
def _seen_from_each_cell(condition: str) -> Array:
    return np.array([_seen(Point(x, y), condition) for x, y in zip(_X, _Y, strict=True)])
