"""Where a person points before they look, the keys that aim, and the marks of the aim and the gaze.

A mark over a glimpse is a hairline, and the middle of the aim and of the gaze is left open, so none hides a target.
"""

import math
from dataclasses import dataclass, replace

from PIL import Image

from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH, Box, Point
from fovtui.search.marks import FRAME, GOLD, GREEN, WHITE, Color, Line, Mark, Spot, corners
from fovtui.ui.graphics.raster import Layers

DEPTH = 3


def ninth(box: Box, index: int) -> Box:
    """Numbered from 0 in reading order."""
    row, column = divmod(index, 3)
    return Box(box.x + column * box.width / 3, box.y + row * box.height / 3, box.width / 3, box.height / 3)


@dataclass(frozen=True)
class Aim:
    """Each choice of a ninth narrows a 3×3 grid, so three choices come within about 1° of any point."""

    point: Point
    chosen: tuple[Box, ...] = ()
    before: "Aim | None" = None

    @property
    def grid(self) -> Box:
        """What the next choice divides. After the last one, or a nudge, it starts again from the whole frame."""
        return self.chosen[-1] if 0 < len(self.chosen) < DEPTH else FRAME

    def narrow(self, index: int) -> "Aim":
        box = ninth(self.grid, index)
        return Aim(box.center, (*self.chosen, box) if self.grid != FRAME else (box,), self)

    def nudge(self, right: int, down: int) -> "Aim":
        """By whole degrees."""
        x, y = self.point.x + right * PIXELS_PER_DEGREE, self.point.y + down * PIXELS_PER_DEGREE
        return Aim(Point(min(max(x, 0), WIDTH), min(max(y, 0), HEIGHT)), (), self)

    def undo(self) -> "Aim":
        return self.before or self


_GRID = "qweasdzxc"
# The second row is for keyboards that swap y and z.
_NINTHS = {key: index for row in (_GRID, "qweasdyxc", "789456123") for index, key in enumerate(row)}
_NUDGES = dict(zip(["left", "down", "up", "right", *"hjkl"], [(-1, 0), (0, 1), (0, -1), (1, 0)] * 2, strict=True))
AIMING_KEYS = {*_NINTHS, *_NUDGES, "backspace"}

_GAZE_DEG, _ARM_DEG = 2.2, (1.2, 2.4)
# Where the first grid's lines would cross. They are part of the picture, so a new glimpse needs no patch.
THIRDS = [
    Line((Point(x - dx, y - dy), Point(x + dx, y + dy)), WHITE, 1)
    for x in (WIDTH / 3, WIDTH * 2 / 3)
    for y in (HEIGHT / 3, HEIGHT * 2 / 3)
    for dx, dy in ((7, 0), (0, 7))
]
LESSON_GOAL = ninth(ninth(FRAME, _NINTHS["e"]), _NINTHS["z"]).center


def moved(aim: Aim, key: str) -> Aim:
    if key in _NINTHS:
        return aim.narrow(_NINTHS[key])
    return aim.nudge(*_NUDGES[key]) if key in _NUDGES else aim.undo()


def _away(point: Point, degrees: float, turns: float) -> Point:
    reach = degrees * PIXELS_PER_DEGREE
    return Point(point.x + reach * math.cos(turns * math.tau), point.y + reach * math.sin(turns * math.tau))


def gaze_mark(gaze: Point, color: Color = WHITE) -> Line:
    return Line(tuple(_away(gaze, _GAZE_DEG, step / 32) for step in range(33)), color, 1)


def _grid(box: Box) -> list[Line]:
    top_left, _, bottom_right, *_ = corners(box)
    upright = [(Point(x, top_left.y), Point(x, bottom_right.y)) for x, _ in corners(ninth(box, 4))[:2]]
    level = [(Point(top_left.x, y), Point(bottom_right.x, y)) for _, y in corners(ninth(box, 4))[1:3]]
    return [Line(ends, WHITE, 1) for ends in (*upright, *level)]


def aim_marks(aim: Aim, half_cells: bool) -> list[Mark]:
    """The aim, and the grid that the next key divides."""
    arms = [Line(tuple(_away(aim.point, end, arm / 4) for end in _ARM_DEG), GOLD, 1) for arm in range(4)]
    # The last grid is too fine to draw without hiding what is being aimed at. In half cells, so is its outline.
    last = len(aim.chosen) > 1
    if aim.grid == FRAME or (last and half_cells):
        return [*arms]
    return [*([] if last or half_cells else _grid(aim.grid)), Line(corners(aim.grid), GOLD, 1), *arms]


def lesson(aim: Aim, half_cells: bool) -> Layers:
    """An empty scene on which each key is written where it would aim, with a ring to aim at."""
    goal = replace(gaze_mark(LESSON_GOAL, GREEN), weight=1 if half_cells else 3)
    marks: list[Mark] = [*_grid(FRAME), goal, *aim_marks(aim, half_cells)]
    if len(aim.chosen) != 2:
        marks += [Spot(ninth(aim.grid, index).center, GOLD, key, "text") for index, key in enumerate(_GRID)]
    return Layers(lambda: Image.new("RGB", (WIDTH, HEIGHT), (68, 68, 68)), marks)
