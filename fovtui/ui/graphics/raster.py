"""A picture fitted to a rectangle of cells and encoded for one terminal."""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw
from textual.geometry import Offset, Region

from fovtui.search import marks as drawing
from fovtui.search.foveation import lanczos
from fovtui.search.frame import PIXELS_PER_DEGREE, WIDTH, Box, Point
from fovtui.search.marks import FRAME, Color, Line, Mark, Spot, place
from fovtui.ui.graphics import escapes, kitty
from fovtui.ui.graphics.escapes import reduce_colors
from fovtui.ui.graphics.terminal import Terminal

FOVEA_DEG = 8
_SEE_THROUGH = 128  # of 255
_kitty_numbers = itertools.count(random.randrange(1, 2**30), 2)


@dataclass(frozen=True, eq=False)
class Layers:
    """What a picture shows: a window on an image of the frame, and marks. `source` is called off the event loop."""

    source: Callable[[], Image.Image]
    marks: Sequence[Mark] = ()
    window: Box = FRAME
    smooth: bool = True


def fovea(fixation: Point) -> Box:
    side = FOVEA_DEG * PIXELS_PER_DEGREE
    x, y = fixation.gaze_pixel
    return Box(x - side // 2, y - side // 2, side, side)


def fit(window: Box, room: Region, cell: tuple[int, int]) -> Region:
    """The largest whole cells with the window's shape, centred in the room."""
    columns_per_row = window.width / window.height * cell[1] / cell[0]
    rows = max(min(room.height, int((room.width + 0.501) / columns_per_row)), 1)
    columns = max(min(room.width, round(rows * columns_per_row)), 1)
    return Region(room.x + (room.width - columns) // 2, room.y + (room.height - rows) // 2, columns, rows)


class Raster:
    def __init__(self, content: Layers, room: Region, terminal: Terminal) -> None:
        self.content, self.room, self.terminal = content, room, terminal
        self.region = fit(content.window, room, terminal.cell)
        self._number = next(_kitty_numbers)
        self._cells = terminal.renderer == "half-cells"
        self._letters: dict[tuple[int, int], tuple[str, Color]] = {}
        self._patched = Region()

        image, window = content.source(), content.window
        if window != FRAME:
            image = image.crop(
                (int(window.x), int(window.y), int(window.x + window.width), int(window.y + window.height))
            )
        self._dots = terminal.dots
        if terminal.renderer == "kitty":
            # Kitty stretches a picture over its cells, so a dense screen need not be sent more pixels than there are.
            scale = min(WIDTH / (self.region.width * terminal.cell[0]), 1)
            self._dots = math.ceil(terminal.cell[0] * scale), math.ceil(terminal.cell[1] * scale)
        size = self.region.width * self._dots[0], self.region.height * self._dots[1]
        image = lanczos(image.copy() if size == image.size else image, size)  # marks are drawn on it in place
        if content.smooth and not self._cells:
            drawing.draw_smooth(image, content.marks, window)
        else:
            self._draw(image, content.marks, self._letters)
        if terminal.color_depth == 8:
            image = escapes.xterm_colors(image) if self._cells else reduce_colors(image)
        self.image = image
        self._sequence: str | None = None
        # A file that is handed to the terminal serves once, so it is written only when it is sent.
        if not terminal.reads_files:
            self._sequence = self.sequence()

    def sequence(self) -> str:
        return self._sequence or self._encode(self.image, self._letters, self.region.reset_offset)

    @property
    def removal(self) -> str:
        """Kitty's pictures float above the text, so writing over them does not remove them."""
        numbers = (self._number, self._number + 1) if self.terminal.renderer == "kitty" else ()
        return "".join(map(kitty.delete, numbers))

    def patch(self, marks: Sequence[Mark]) -> str:
        """Replace the marks of the last patch with these, sending only the cells around them."""
        image, letters = self.image.convert("RGB" if self._cells else self.image.mode), dict(self._letters)
        self._draw(image, marks, letters)
        if image.mode != self.image.mode:
            image = escapes.xterm_colors(image)
        old, self._patched = self._patched, self._bounds(marks)
        new = self._patched
        if self.terminal.renderer == "kitty":
            return self._encode(image, letters, new, layer=1) if new else kitty.delete(self._number + 1)
        parts = [old.union(new)] if old and new and old.overlaps(new) else [old, new]
        return "".join(self._encode(image, letters, part) for part in parts if part)

    def point_at(self, cell: Offset) -> Point | None:
        """The point of the frame in the middle of a screen cell."""
        if not self.region.contains_point(cell):
            return None
        window, (x, y) = self.content.window, cell - self.region.offset
        x_share, y_share = (x + 0.5) / self.region.width, (y + 0.5) / self.region.height
        return Point(window.x + x_share * window.width, window.y + y_share * window.height)

    def _draw(
        self, image: Image.Image, marks: Sequence[Mark], letters: dict[tuple[int, int], tuple[str, Color]]
    ) -> None:
        window = self.content.window
        if not self._cells:
            drawing.draw(image, marks, window)
            return
        # A pixel is as large as a small target here, so hairlines are see-through, and other marks keep off the target.
        layer = Image.new("RGBA", image.size)
        pen, targets = ImageDraw.Draw(layer), drawing.small_targets(marks, window, image.size)
        for mark in marks:
            if isinstance(mark, Spot):
                x, y = self._inside(mark.point, self.region.size)
                text = mark.text or ("+" if mark.shape == "cross" else "o")
                x = min(x, self.region.width - len(text))
                for left, top, right, bottom in targets:
                    if left - len(text) < x < right and top // 2 <= y <= (bottom - 1) // 2:
                        y = top // 2 - 1 if top > 1 else (bottom + 1) // 2
                letters.update({(x + offset, y): (letter, mark.color) for offset, letter in enumerate(text)})
            elif small := drawing.small_targets([mark], window, image.size):
                left, top, right, bottom = small[0]
                pen.rectangle((left - 1, top - 1, right, bottom), outline=mark.color)
            else:
                ink = (*mark.color, _SEE_THROUGH if mark.weight == 1 else 255)
                pen.line([self._inside(point, image.size) for point in mark.points], ink)
        for box in targets:
            layer.paste(0, box)
        image.paste(layer, mask=layer)

    def _inside(self, point: Point, size: tuple[int, int]) -> tuple[int, int]:
        x, y = place(point, self.content.window, size)
        return min(max(int(x), 0), size[0] - 1), min(max(int(y), 0), size[1] - 1)

    def _bounds(self, marks: Sequence[Mark]) -> Region:
        points = [point for mark in marks for point in (mark.points if isinstance(mark, Line) else [mark.point])]
        if not points:
            return Region()
        around = Region.from_union([Region(*self._inside(point, self.region.size), 1, 1) for point in points])
        x, y = (0, 0) if self._cells else (math.ceil(16 / side) for side in self._dots)
        return around.grow((y, x, y, x)).intersection(self.region.reset_offset)

    def _encode(self, image: Image.Image, letters: escapes.Letters, part: Region, layer: int = 0) -> str:
        (width, height), at = self._dots, self.region.offset + part.offset
        if part.size != self.region.size:
            image = image.crop((part.x * width, part.y * height, part.right * width, part.bottom * height))
        if self.terminal.renderer == "kitty":
            return kitty.show(image, Region(*at, *part.size), self._number + layer, layer, self.terminal.reads_files)
        if self.terminal.renderer == "sixel":
            return escapes.sixel(image, at, self.terminal.cell)
        return escapes.half_cells(image, at, {(x - part.x, y - part.y): letter for (x, y), letter in letters.items()})
