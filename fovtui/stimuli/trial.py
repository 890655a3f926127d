"""A trial, which is a picture and a target's name, and the orders that trials come in."""

import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice, zip_longest
from typing import Literal, TypeVar

from fovtui.errors import InputError
from fovtui.hashing import key_of
from fovtui.search.frame import CENTER, HIT_MARGIN_DEG, Box, Point
from fovtui.text import storable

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


MAX_TARGET_LENGTH = 200
_SUFFIXES = "jpg jpeg jfif png webp tif tiff bmp gif avif heic heif ppm pgm"
SUFFIXES = tuple(f".{suffix}" for suffix in _SUFFIXES.split())  # of picture files


@lru_cache(maxsize=1024)
def target_name(text: str) -> str:
    """
    >>> target_name("  Stop_Sign "), target_name("potted\xa0 plant.")
    ('stop sign', 'potted plant')
    """
    name = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").lower().split()).rstrip(". ")
    if not name:
        raise InputError("the target's name is empty. Name what to search for, such as cup.")
    if len(name) > MAX_TARGET_LENGTH:
        raise InputError(f"the target's name has {len(name):,} characters. Use at most {MAX_TARGET_LENGTH}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the target's name {name!r} holds a control character or broken text. Retype it.")
    return name


def image_name(path: str) -> str:
    r"""A file's name without its folders, whichever system wrote the path.

    >>> image_name("photos\\kitchen.jpg"), image_name("a/b/c.png")
    ('kitchen.jpg', 'c.png')
    """
    name = path.replace("\\", "/").rpartition("/")[2].strip()
    return storable(unicodedata.normalize("NFC", name))


T = TypeVar("T")


def shuffled(items: Iterable[T], *seed: object) -> list[T]:
    """Unlike `random.shuffle`, this order does not depend on the version of Python."""
    return [item for _, item in sorted(enumerate(items), key=lambda entry: key_of(*seed, entry[0]))]


def mixed(trials: Iterable[Trial]) -> tuple[Trial, ...]:
    """An order that says nothing about the answers, whatever order the trials came in.

    Generated displays also go through their set sizes in rounds, so that the first so many are balanced.
    """
    order = sorted(trials, key=lambda trial: key_of("order", trial.image, trial.target))
    if not all({"display", "set_size"} <= trial.factors.keys() for trial in order):
        return tuple(order)
    met: Counter[object] = Counter()
    rounds = {}
    for trial in order:
        cell = trial.present, trial.factors["set_size"]
        met[cell] += 1
        rounds[trial.key] = met[cell]
    by_round = sorted(order, key=lambda trial: rounds[trial.key])
    queues = {kind: deque(trial for trial in by_round if trial.present is kind) for kind in (True, False, None)}
    return tuple(queues[trial.present].popleft() for trial in order)


def balanced(trials: Sequence[Trial], limit: int | None) -> tuple[Trial, ...]:
    """At most `limit` trials, in the order given, with present and absent as even as they allow.

    A higher limit keeps all that a lower one chose, so a run can be extended.
    """
    kinds: dict[bool | None, list[int]] = defaultdict(list)
    for index, trial in enumerate(trials):
        kinds[trial.present].append(index)
    in_turn = (index for index in chain(*zip_longest(kinds[True], kinds[False]), kinds[None]) if index is not None)
    return tuple(trials[index] for index in sorted(islice(in_turn, limit)))
