"""The classic search displays, after Wolfe, Palmer and Horowitz (2010): items jittered in a 5×5 grid."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from fovtui.hashing import seed_of
from fovtui.search.frame import HEIGHT, WIDTH, Box
from fovtui.stimuli.drawn.recipe import Recipe
from fovtui.stimuli.trial import Trial, shuffled

SET_SIZES, USUAL_SET_SIZES = range(1, 25), (3, 6, 12, 18)

BACKGROUND, RED, GREEN, WHITE = (32, 32, 32), (255, 0, 0), (0, 200, 0), (255, 255, 255)
_CELL_PX, _JITTER_PX = 135, 11
_CELLS = [(column, row) for row in range(-2, 3) for column in range(-2, 3) if column or row]


class Shape(NamedTuple):
    color: tuple[int, int, int]
    size: tuple[int, int]
    strokes: tuple[tuple[int, int, int, int], ...]  # left, top, right, bottom
    turns: bool = False

    def mask(self, quarter_turns: int) -> Image.Image:
        mask = Image.new("L", self.size)
        for stroke in self.strokes:
            mask.paste(255, stroke)
        return mask.rotate(90 * quarter_turns, expand=True) if self.turns else mask


class Display(NamedTuple):
    about: str
    target_name: str
    target: Shape
    distractors: tuple[Shape, ...]


def _bar(color: tuple[int, int, int], width: int, height: int) -> Shape:
    return Shape(color, (width, height), ((0, 0, width, height),))


_RED_VERTICAL, _GREEN_VERTICAL, _RED_HORIZONTAL = _bar(RED, 30, 105), _bar(GREEN, 30, 105), _bar(RED, 105, 30)
# The two letters have the same ink and the same outer size.
_T = Shape(WHITE, (75, 75), ((0, 0, 75, 15), (30, 0, 45, 75)), turns=True)
_L = Shape(WHITE, (75, 75), ((0, 60, 75, 75), (0, 0, 15, 75)), turns=True)
DISPLAYS = {
    "feature": Display("A red bar among green ones.", "red vertical bar", _RED_VERTICAL, (_GREEN_VERTICAL,)),
    "conjunction": Display(
        "A red vertical bar among green vertical and red horizontal ones.",
        "red vertical bar",
        _RED_VERTICAL,
        (_GREEN_VERTICAL, _RED_HORIZONTAL),
    ),
    "t-among-l": Display("A T among Ls, in any rotation.", "capital t (any rotation)", _T, (_L,)),
}


class Item(NamedTuple):
    shape: Shape
    mask: Image.Image
    x: int
    y: int


@dataclass(frozen=True)
class ClassicRecipe(Recipe):
    display: str
    seed: int | str
    number: int
    present: bool
    set_size: int

    def drawable(self) -> bool:
        return self.display in DISPLAYS and self.set_size in SET_SIZES

    def items(self) -> list[Item]:
        """The first is the target, or the distractor in its place. Nothing else depends on `present`."""
        display, seed = DISPLAYS[self.display], (self.display, self.seed, self.number)
        stream = random.Random(seed_of(*seed))
        kinds = shuffled(display.distractors, "kinds", *seed)
        items = []
        for number, (column, row) in enumerate(shuffled(_CELLS, *seed)[: self.set_size]):
            shape = display.target if self.present and number == 0 else kinds[number % len(kinds)]
            mask = shape.mask(int(stream.random() * 4))
            x = WIDTH / 2 + column * _CELL_PX + stream.uniform(-_JITTER_PX, _JITTER_PX)
            y = HEIGHT / 2 + row * _CELL_PX + stream.uniform(-_JITTER_PX, _JITTER_PX)
            items.append(Item(shape, mask, round(x - mask.width / 2), round(y - mask.height / 2)))
        return items

    def paint(self) -> Image.Image:
        frame = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
        for item in self.items():
            frame.paste(item.shape.color, (item.x, item.y), item.mask)
        return frame

    def trial(self) -> Trial:
        first = self.items()[0]
        return Trial(
            image=self.image,
            target=DISPLAYS[self.display].target_name,
            present=self.present,
            boxes=(Box(*map(float, (first.x, first.y, *first.mask.size))),) if self.present else (),
            picture=self.picture,
            source=self.source,
            factors={"display": self.display, "set_size": self.set_size},
        )


def design(display: str, count: int, set_sizes: Sequence[int], seed: int | str) -> list[ClassicRecipe]:
    """Pairs of a present and an absent display, which take the set sizes in turn."""
    return [
        ClassicRecipe(display, seed, number, number % 2 == 0, set_sizes[number // 2 % len(set_sizes)])
        for number in range(count)
    ]
