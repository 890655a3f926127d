"""The scale and axis order in which a model is asked to point."""

import threading
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from fovtui.errors import FovtuiError
from fovtui.options import SCALES
from fovtui.search.frame import GLIMPSE_SIZE, Point, glimpse_shape

# Some models begin every answer with a space or a new line, and forbidding that would force unlikely tokens on them.
GRAMMAR_START = r"root ::= [ \n]?"


class Pair(NamedTuple):
    """Two numbers as a model wrote them. With `labelled`, it named the axes, and the first is what it called x."""

    first: float
    second: float
    labelled: bool = False
    decimals: bool = False

    @property
    def largest(self) -> float:
        return max(self.first, self.second)


@dataclass(frozen=True)
class Coordinates:
    scale: int = 1  # x at the right edge
    y_first: bool = False
    pixels: bool = False  # then the scale is the glimpse's width, and y ends at its height
    glimpse_size: int = field(default=GLIMPSE_SIZE, compare=False)

    @classmethod
    def named(cls, name: str, glimpse_size: int = GLIMPSE_SIZE) -> Self:
        scale = name.removesuffix("-yx")
        pixels = scale == "pixels"
        return cls(glimpse_size if pixels else int(scale.removeprefix("0-")), scale != name, pixels, glimpse_size)

    def __str__(self) -> str:
        return ("pixels" if self.pixels else f"0-{self.scale}") + ("-yx" if self.y_first else "")

    @property
    def in_words(self) -> str:
        return "in pixels" if self.pixels else f"on a 0–{self.scale} scale"

    @property
    def height(self) -> int:
        return glimpse_shape(self.scale)[1] if self.pixels else self.scale

    @property
    def scales(self) -> list["Coordinates"]:
        """Every scale, in this axis order."""
        return [self.named(scale + ("-yx" if self.y_first else ""), self.glimpse_size) for scale in SCALES]

    def xy(self, pair: Pair) -> tuple[float, float]:
        return (pair.second, pair.first) if self.y_first and not pair.labelled else (pair.first, pair.second)

    def point(self, pair: Pair) -> Point | None:
        """The place meant, or None unless both numbers are on this scale. Nothing is clamped or rescaled.

        >>> Coordinates(1000, y_first=True).point(Pair(500, 250)), Coordinates(1000).point(Pair(0.5, 250))
        (Point(x=420.0, y=525.0), None)
        """
        x, y = self.xy(pair)
        # Decimals in the top left corner are fractions or percentages, where whole numbers were asked for.
        corner = 100 if self.scale > 100 else 2
        smaller_scale = (pair.decimals or x % 1 or y % 1) and pair.largest <= corner
        mixed = self.scale > 100 and (0 < x < 1 or 0 < y < 1)
        if (self.scale > 1 and smaller_scale) or mixed or not (0 <= x <= self.scale and 0 <= y <= self.height):
            return None
        return Point.from_fractions(x / self.scale, y / self.height)

    def fitting(self, pairs: Collection[Pair]) -> list["Coordinates"]:
        """The scales that hold all these pairs, the likeliest first.

        >>> [[str(fit) for fit in Coordinates().fitting([pair])] for pair in (Pair(20.5, 30.5), Pair(512, 300))]
        [['0-100'], ['0-1000', 'pixels']]
        """
        return [scale for scale in self.scales if all(map(scale.point, pairs))]

    def other_scale(self, pair: Pair) -> "Coordinates | None":
        """The setting that fits a pair written on a scale that was not asked for."""
        return None if self.point(pair) else next(iter(self.fitting([pair])), None)

    def spell(self, x: str, y: str) -> str:
        return f"y={y}, x={x}" if self.y_first else f"x={x}, y={y}"

    @property
    def explained(self) -> str:
        numbers = f"{'decimal fractions' if self.scale == 1 else 'whole numbers'} from 0 to {self.scale}"
        return (
            f"Positions are {'whole pixels of the picture' if self.pixels else numbers}: x runs from 0 at the left edge"
            f" to {self.scale} at the right edge, and y from 0 at the top to {self.height} at the bottom."
        )

    def _point_rules(self, x: str, y: str) -> str:
        first, second = "yx" if self.y_first else "xy"
        return f'point ::= "{first}=" {first} ", {second}=" {second}\nx ::= {x}\ny ::= {y}\n'

    @property
    def directive_grammar(self) -> str:
        """GBNF for one directive on this scale, and nothing else."""
        rules = self._point_rules(_up_to(self.scale), _up_to(self.height))
        return f'{GRAMMAR_START} (("LOOK" | "FOUND") ": " point | "ABSENT")\n{rules}'

    @property
    def point_grammar(self) -> str:
        """GBNF for a point on any scale, so that the answer still shows which one the model uses."""
        number = f'"0." [0-9] [0-9] [0-9]? | {_up_to(max(999, self.scale) if self.pixels else 999)}'
        return f"{GRAMMAR_START} point\n{self._point_rules(number, number)}"


def _up_to(limit: int) -> str:
    """GBNF for the numbers of a scale: fractions up to 1, and otherwise whole numbers.

    >>> _up_to(640)
    '"0" | [1-9] | [1-9] [0-9] | [1-5] [0-9] [0-9] | "6" [0-3] [0-9] | "640"'
    """
    if limit == 1:
        return '"0." [0-9] [0-9] [0-9]? | "1.00"'
    digits = str(limit)
    choices = ['"0"', *("[1-9]" + " [0-9]" * more for more in range(len(digits) - 1))]
    for place, digit in enumerate(map(int, digits)):
        lowest, same = (0, f'"{digits[:place]}" ') if place else (1, "")
        if digit > lowest:
            choices.append(f"{same}[{lowest}-{digit - 1}]" + " [0-9]" * (len(digits) - place - 1))
    return " | ".join([*choices, f'"{limit}"'])


# A model is stopped after this many points on another scale, if they are also most of its points.
_HABIT = 3


class WrongScale(FovtuiError):
    """The model keeps pointing on a scale that was not asked for."""


def advice(asked: Coordinates, pairs: Collection[Pair]) -> str:
    """
    >>> advice(Coordinates(), [Pair(20, 30), Pair(80, 60)])
    'on a 0–100 scale. Pass ⟨coordinates⟩ 0-100'
    """
    best, *others = asked.fitting(pairs) or asked.fitting([*pairs][-1:])
    words = f"{best.in_words}. Pass ⟨coordinates⟩ {best}"
    if best.scale == 1000 and others and not asked.pixels:
        return f"{words}. If those are pixels, pass {others[0]} instead: `fovtui check` tells which"
    return words


class ScaleWatch:
    """Stops a model whose points are mostly off the scale. Threads may share one."""

    def __init__(self, name: str, asked: Coordinates) -> None:
        self._name, self._asked, self._lock = name, asked, threading.Lock()
        self._astray: deque[Pair] = deque(maxlen=20)
        self._lead = 0  # of the points on another scale over those on this one

    def note(self, pair: Pair) -> None:
        asked = self._asked
        with self._lock:
            if asked.other_scale(pair):
                self._astray.append(pair)
                self._lead += 1
                if len(self._astray) >= _HABIT and self._lead > 0:
                    instead = advice(asked, self._astray)
                    raise WrongScale(f"{self._name} is asked to point {asked.in_words}, but keeps pointing {instead}.")
            elif asked.point(pair):
                self._lead -= 1
