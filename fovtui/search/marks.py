"""What is drawn over a scene for people to see: scanpaths, boxes, the aim and priority maps. Models see none of it."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from fovtui.search.episode import Step
from fovtui.search.frame import HEIGHT, PIXELS_PER_DEGREE, WIDTH, Box, Point

Color = tuple[int, int, int]

# All of these are in the 256-colour terminal palette, so they survive it unchanged.
BLACK, WHITE, GOLD, GREEN = (0, 0, 0), (255, 255, 255), (255, 215, 0), (0, 255, 135)
# None of these is near GREEN, which is the target's.
SERIES: tuple[Color, ...] = (
    *(GOLD, (95, 175, 255), (255, 135, 215), (255, 135, 0), (175, 135, 255)),
    *(WHITE, (255, 95, 95), (95, 95, 255), (215, 175, 135), (215, 0, 175)),
)
FRAME = Box(0, 0, WIDTH, HEIGHT)
# Over a target that is smaller than this, marks are faint, or they would hide it.
_SMALL_PX, FAINT = 3 * PIXELS_PER_DEGREE, 0.3


@dataclass(frozen=True)
class Line:
    points: tuple[Point, ...]
    color: Color
    weight: int = 2  # a line of weight 1 never hides what is under it
    target: Box | None = None  # the one that it outlines


@dataclass(frozen=True)
class Spot:
    """A place. As a `ring` it leaves the place itself visible, with its text beside it."""

    point: Point
    color: Color
    text: str = ""
    shape: str = "ring"  # or "cross", or "text"


Mark = Line | Spot


def corners(box: Box) -> tuple[Point, ...]:
    left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
    return tuple(map(Point._make, [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]))


def outline(target: Box, color: Color = GREEN, weight: int = 2) -> Line:
    return Line(corners(target), color, weight, target)


def small_targets(marks: Iterable[Mark], window: Box, size: tuple[int, int]) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of the pixels of each small target that these marks outline."""
    found = []
    for mark in marks:
        if isinstance(mark, Line) and mark.target and max(mark.target.width, mark.target.height) <= _SMALL_PX:
            (left, top), _, (right, bottom), *_ = (place(point, window, size) for point in mark.points)
            found.append((int(left), int(top), int(right) + 1, int(bottom) + 1))
    return found


def scanpath(fixations: Sequence[Point], found: Point | None = None, color: Color = GOLD) -> list[Mark]:
    """Numbered fixations joined by their saccades, and a cross at the FOUND point."""
    rings = [Spot(fixation, color, str(number)) for number, fixation in enumerate(fixations)]
    return [Line(tuple(fixations), color), *rings, *([Spot(found, color, shape="cross")] if found else [])]


def place(point: Point, window: Box, size: tuple[int, int]) -> tuple[float, float]:
    """Where a point of the frame falls in an image that shows `window`."""
    return (point.x - window.x) * size[0] / window.width, (point.y - window.y) * size[1] / window.height


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw(image: Image.Image, marks: Sequence[Mark], window: Box = FRAME, unit: float = 1) -> None:
    """Draw in place, each mark on a dark edge so that it shows on any scene. `unit` scales strokes and text."""
    pen = ImageDraw.Draw(image)
    unmarked = {box: image.crop(box) for box in small_targets(marks, window, image.size)}
    for mark in marks:
        if isinstance(mark, Line):
            points = [place(point, window, image.size) for point in mark.points]
            pen.line(points, BLACK, round((mark.weight + 1.5) * unit), joint="curve")
            pen.line(points, mark.color, round(mark.weight * unit), joint="curve")
            continue
        x, y = place(mark.point, window, image.size)
        for color, width in (BLACK, 4 * unit), (mark.color, 2 * unit):
            if mark.shape == "ring":
                pen.circle((x, y), 8 * unit + width / 2, outline=color, width=round(width))
            elif mark.shape == "cross":
                for dx, dy in (1, 0), (-1, 0), (0, 1), (0, -1):
                    arm = [(x + dx * reach * unit, y + dy * reach * unit) for reach in (4, 14)]
                    pen.line(arm, color, round(width))
        if mark.text:
            if mark.shape == "ring":
                x, y = min(x + 18 * unit, image.width - 11 * unit), max(y - 16 * unit, 11 * unit)
            pen.circle((x, y), 10 * unit, BLACK)
            pen.text((x, y), mark.text, mark.color, font(round(14 * unit)), "mm", stroke_width=0.3 * unit)
    for box, target in unmarked.items():
        image.paste(Image.blend(target, image.crop(box), FAINT), box)


def draw_smooth(image: Image.Image, marks: Sequence[Mark], window: Box = FRAME, unit: float = 1) -> None:
    """`draw`, with smooth edges, for RGB images."""
    if marks:
        layer = Image.new("RGBA", (image.width * 2, image.height * 2))
        draw(layer, marks, window, unit * 2)
        layer = layer.reduce(2)
        image.paste(layer, mask=layer)


_SIZE = 24, 15
_TINT, _OPACITY = (255, 0, 200), 0.55


def priority_detail(values: ArrayLike) -> dict[str, str]:
    """A step's detail for a map over the whole frame, by rows, in which nothing is below zero."""
    values = np.asarray(values, np.float32)
    small = np.asarray(Image.fromarray(values).resize(_SIZE, Image.Resampling.BOX))
    levels = (small / (small.max() or 1) * 255).round().astype(np.uint8)
    return {"priority": base64.b64encode(levels.tobytes()).decode()}


def priority_of(step: Step) -> Image.Image | None:
    """None also for an imported step whose detail holds something else under that name."""
    try:
        return Image.frombytes("L", _SIZE, base64.b64decode(step.detail["priority"]))
    except (KeyError, TypeError, ValueError):
        return None


def tinted(image: Image.Image, priority: Image.Image | None) -> Image.Image:
    """A copy of a glimpse that glows where the priority is high."""
    if not priority:
        return image
    mask = priority.point(lambda level: round(level * _OPACITY)).resize(image.size, Image.Resampling.BICUBIC)
    return Image.composite(Image.new("RGB", image.size, _TINT), image, mask)
