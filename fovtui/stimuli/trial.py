"""A trial: a picture and a target name."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from fovtui.hashing import key_of
from fovtui.search.frame import CENTER, HIT_MARGIN_DEG, Box, Point

Judgement = Literal["right", "wrong place", "miss", "false alarm", "no decision"]


@dataclass(frozen=True)
class Trial:
    image: str  # the picture's file name, without its folder
    target: str
    present: bool | None = None  # None: unknown, so searchable but not scored
    boxes: tuple[Box, ...] = ()
    picture: str | None = None  # a file's checksum or a recipe's key; None for imported scanpaths, which have neither
    source: str | None = None  # where the pixels are: an absolute path, or the recipe of a generated scene
    eccentricity: Literal["near", "far"] | None = None  # the set's own label, where it has one
    factors: dict[str, str | float] = field(default_factory=dict, hash=False)  # such as the set size
    pixels: str | None = field(default=None, compare=False)  # a digest that outlasts new tags: see study/trials.py

    @cached_property
    def key(self) -> str:
        """Stays the same when a picture moves or its boxes are corrected. Imported trials keep their own boxes."""
        if self.picture:
            return key_of(self.image, self.target, self.picture)
        return key_of(self.image, self.target, self.present, [[float(side) for side in box] for box in self.boxes])

    @property
    def largest_box(self) -> Box | None:
        return max(self.boxes, key=lambda box: box.area, default=None)

    @property
    def eccentricity_deg(self) -> float | None:
        return self.degrees_to_target(CENTER)

    def degrees_to_target(self, point: Point) -> float | None:
        """To the centre of the nearest box."""
        return min((point.degrees_to(box.center) for box in self.boxes), default=None)

    def hit(self, point: Point) -> bool:
        return any(box.contains(point, HIT_MARGIN_DEG) for box in self.boxes)

    def judge(self, outcome: str | None, found: Point | None) -> Judgement | None:
        """The one rule for a right answer: the decision, and for FOUND the place too, as far as that is known.

        None for a trial without labels, and for an episode that has no answer to score.
        """
        if self.present is None or outcome not in ("found", "absent", "cap"):
            return None
        if outcome == "cap":
            return "no decision"
        if outcome == "absent":
            return "miss" if self.present else "right"
        if not self.present:
            return "false alarm"
        return "wrong place" if found and self.boxes and not self.hit(found) else "right"


def is_right(judgement: Judgement | None) -> bool | None:
    return judgement and judgement == "right"


def is_correct(judgement: Judgement | None) -> bool | None:
    """By the decision alone."""
    return judgement and judgement in ("right", "wrong place")
