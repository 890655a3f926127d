"""The escape sequences that put half cells or Sixel at a place on the screen.

Sixel is encoded here, on whole arrays at once. textual-image's encoder is too slow for an aim that follows the keys,
and defines each colour where it is first used, which xterm draws in the colour before it.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from textual.geometry import Offset

from fovtui.search.marks import BLACK, GOLD, GREEN, WHITE, Color

Letters = Mapping[tuple[int, int], tuple[str, Color]]

_LONGEST_SIXEL = 1_000_000  # tmux drops a sequence of over 1 MiB
_CUBE = (0, 95, 135, 175, 215, 255)
# Colours 16 to 255. The first 16 differ with the user's theme.
_XTERM = [(r, g, b) for r in _CUBE for g in _CUBE for b in _CUBE] + [(grey,) * 3 for grey in range(8, 239, 10)]


def move(x: int, y: int) -> str:
    return f"\x1b[{y + 1};{x + 1}H"


def xterm_colors(image: Image.Image) -> Image.Image:
    """Dithered, or a photograph turns to blotches."""
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for color in _XTERM for channel in color])
    return image.quantize(palette=palette)


def half_cells(image: Image.Image, at: Offset, letters: Letters) -> str:
    """Two pixels a cell, from an RGB image or the result of `xterm_colors`. Letters replace the cells they are in."""
    indexed = image.mode == "P"
    color = "5;%d" if indexed else "2;%d;%d;%d"
    pixels = np.asarray(image)[..., None] + 16 if indexed else np.asarray(image)
    # The lower half block: where a font leaves a gap above it, the gap has the upper pixel's colour.
    row = f"\x1b[48;{color};38;{color}m▄" * image.width
    cells = np.concatenate([pixels[0::2], pixels[1::2]], axis=2).reshape(image.height // 2, -1).tolist()
    parts = [move(at.x, at.y + y) + row % tuple(values) for y, values in enumerate(cells)]
    for (x, y), (letter, ink) in letters.items():
        if 0 <= x < image.width and 0 <= y < image.height // 2:
            parts.append(f"{move(at.x + x, at.y + y)}\x1b[1;48;5;16;38;5;{16 + _XTERM.index(ink)}m{letter}")
    return "".join(parts) + "\x1b[0m"


def _tile(image: Image.Image, at: Offset, cell_height: int) -> str:
    """One sequence, or one for each half if it would be too long."""
    sequence, rows = encode_sixel(image), image.height // cell_height // 2
    if len(sequence) <= _LONGEST_SIXEL or not rows:
        return move(at.x, at.y) + sequence
    upper = image.crop((0, 0, image.width, rows * cell_height))
    lower = image.crop((0, upper.height, image.width, image.height))
    return _tile(upper, at, cell_height) + _tile(lower, at + Offset(0, rows), cell_height)


def sixel(image: Image.Image, at: Offset, cell: tuple[int, int]) -> str:
    width, height = (MAX_SIDE // side * side for side in cell)
    return "".join(
        _tile(
            image.crop((x, y, min(x + width, image.width), min(y + height, image.height))),
            at + Offset(x // cell[0], y // cell[1]),
            cell[1],
        )
        for y in range(0, image.height, height)
        for x in range(0, image.width, width)
    )


# Unless told otherwise, xterm cuts off a picture beyond this many pixels each way.
MAX_SIDE = 1000


def _words(texts: list[str]) -> NDArray[np.uint64]:
    """Short texts as numbers, padded with zero bytes, so that a whole picture's can be looked up at once."""
    return np.array(texts, dtype="S8").view("<u8")


_SELECT = _words([f"{move}#{color}" for move in ("", "$", "-") for color in range(256)])
_SKIP = _words(["?" * length if length < 4 else f"!{length}?" for length in range(MAX_SIDE + 1)])
_REPEAT = _words(["" if length < 2 else f"!{length}" for length in range(MAX_SIDE + 1)])


def reduce_colors(image: Image.Image) -> Image.Image:
    """The picture's own best colours, with a few places left for marks. Undithered, blur would gain false edges."""
    sample = image.resize((max(image.width // 6, 1), max(image.height // 6, 1)), Image.Resampling.NEAREST)
    for x, color in zip(range(sample.width), (BLACK, WHITE, GOLD, GREEN), strict=False):
        sample.putpixel((x, 0), color)  # The sample would miss thin marks.
    # Maximum coverage keeps rare colours, and the fovea is small: median cut would spend them all on the blur.
    return image.quantize(palette=sample.quantize(248, Image.Quantize.MAXCOVERAGE))


def encode_sixel(image: Image.Image) -> str:
    """A palette image of at most MAX_SIDE pixels each way."""
    y, x = np.arange(image.height, dtype=np.uint32)[:, None], np.arange(image.width, dtype=np.uint32)
    # A band of six rows is drawn one colour at a time, left to right. Sorting puts the pixels in that order.
    pixels = np.sort((np.asarray(image).astype(np.uint32) << 13 | (y // 6 << 21 | y % 6) | x << 3).ravel())
    starts = np.flatnonzero(np.diff(pixels >> 3, prepend=np.uint32(2**31)))
    places, dots = pixels[starts] >> 3, np.add.reduceat(1 << (pixels & 7), starts)

    runs = np.flatnonzero(np.r_[True, (np.diff(places) != 1) | (np.diff(dots) != 0)])
    lengths, places = np.diff(runs, append=len(places)), places[runs].astype(np.int64)
    columns, passes = places & 1023, places >> 10
    new_pass = np.r_[True, np.diff(passes) != 0]
    moves = np.r_[0, 1 + (np.diff(passes >> 8) != 0)]

    words = np.empty((len(runs), 3), "<u8")
    words[:, 0] = _SELECT[moves * 256 + (passes & 255)] * new_pass
    words[:, 1] = _SKIP[columns - np.roll(columns + lengths, 1) * ~new_pass]
    words[:, 2] = _REPEAT[lengths] | (dots[runs].astype(np.uint64) + 63) << 56
    percents = (np.reshape(image.getpalette() or [], (-1, 3)) / 2.55).round().astype(int).tolist()
    palette = "".join("#{};2;{};{};{}".format(index, *color) for index, color in enumerate(percents))
    data = words.tobytes().translate(None, b"\0").decode()
    return f'\x1bP0;1;0q"1;1;{image.width};{image.height}{palette}{data}\x1b\\'
