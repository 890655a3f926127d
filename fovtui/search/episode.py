"""The rules of an episode. Models, programs and people all drive this one state machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from fovtui.errors import InputError
from fovtui.search.frame import CENTER, HEIGHT, PIXELS_PER_DEGREE, WIDTH, Point

MAX_FIXATIONS = 50
# A prompted model that looks at one point this many times in a row is stuck.
STUCK_LOOKS = 3

# `undecided` is an imported scanpath that is whole but comes without a decision, such as a model's prediction.
Outcome = Literal["found", "absent", "cap", "undecided", "failed", "interrupted"]
NO_DIRECTIVE = "no directive"  # begins the reason of a failure that is the searcher's own
FoundFixation = Literal["moved", "always", "never"]
# The FOUND point counts as a last fixation when it is farther than this from the gaze. The allowance keeps a step of
# exactly 1°, made in fractions of the frame, from counting by rounding error.
FOUND_BEYOND_PX: dict[FoundFixation, float] = {"moved": PIXELS_PER_DEGREE + 1e-9, "always": -1, "never": math.inf}


def repeats_a_look(fixations: Sequence[tuple[float, float]]) -> bool:
    return any(len(list(run)) >= STUCK_LOOKS for _, run in groupby(fixations[1:]))


@dataclass(frozen=True)
class Directive:
    kind: Literal["LOOK", "FOUND", "ABSENT"]
    point: Point | None = None

    def __post_init__(self) -> None:
        if (self.point is None) != (self.kind == "ABSENT"):
            raise ValueError("LOOK and FOUND take a point, and ABSENT takes none")
        if self.point and not (0 <= self.point.x <= WIDTH and 0 <= self.point.y <= HEIGHT):
            raise ValueError(f"{self.point} is outside the frame")

    def __str__(self) -> str:
        return self.kind + (": x={:.4g}, y={:.4g}".format(*self.point.fractions) if self.point else "")


def _in_frame(x: float, y: float) -> Point:
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise InputError(
            f"Positions are fractions of the frame, from 0 to 1; not ({x:g}, {y:g})."
            " Divide pixels by the picture's width and height."
        )
    return Point.from_fractions(float(x), float(y))


def look(x: float, y: float) -> Directive:
    """Move the gaze to a place given in fractions of the frame."""
    return Directive("LOOK", _in_frame(x, y))


def found(x: float, y: float) -> Directive:
    """End the episode by naming the target's place, in fractions of the frame."""
    return Directive("FOUND", _in_frame(x, y))


def absent() -> Directive:
    """End the episode by saying that the target is not there."""
    return Directive("ABSENT")


@dataclass(frozen=True)
class Step:
    """A searcher's response to one glimpse. Without a directive, it is the last step of an episode that broke off."""

    directive: Directive | None
    seconds: float = 0.0
    reasoning: str = ""
    answer: str = ""
    needed_grammar: bool = False
    # Anything else worth keeping, as JSON: every raw reply with its timing, or a person's key times.
    detail: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Episode:
    """`fixations` are the places looked from, the centre first. The FOUND point is kept apart from them."""

    fixations: tuple[Point, ...] = (CENTER,)
    steps: tuple[Step, ...] = ()
    outcome: Outcome | None = None
    found: Point | None = None
    reason: str | None = None

    def apply(self, step: Step) -> "Episode":
        if self.outcome:
            raise ValueError(f"the episode has already ended as {self.outcome}")
        episode = replace(self, steps=(*self.steps, step))
        match step.directive:
            case Directive("LOOK", Point() as point):
                fixations = (*self.fixations, point)
                return replace(episode, fixations=fixations, outcome="cap" if len(fixations) >= MAX_FIXATIONS else None)
            case Directive("FOUND", point):
                return replace(episode, outcome="found", found=point)
            case Directive("ABSENT"):
                return replace(episode, outcome="absent")
        return episode

    def scanpath(self, found_fixation: FoundFixation = "moved") -> tuple[Point, ...]:
        """The fixations as the measures count them."""
        if self.found and math.dist(self.found, self.fixations[-1]) > FOUND_BEYOND_PX[found_fixation]:
            return (*self.fixations, self.found)
        return self.fixations

    def end(self, outcome: Outcome, reason: str) -> "Episode":
        """End without a decision: the searcher failed, or its context filled."""
        return replace(self, outcome=outcome, reason=reason)
