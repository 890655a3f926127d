"""The checks that the fields of every imported record go through, and its coordinates on their way into the frame."""

import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import median
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from fovtui.errors import InputError
from fovtui.formats.sources import Source
from fovtui.search.conditions import parse_condition
from fovtui.search.frame import CENTER, HEIGHT, PIXELS_PER_DEGREE, WIDTH, Box, Point
from fovtui.stimuli.images import place_in_frame
from fovtui.stimuli.trial import Trial, image_name, target_name
from fovtui.text import storable

T = TypeVar("T")

MAX_SCANPATH = 1000
MAX_PIXELS = 100_000
MAX_TIME = 1e12

Pixels = Annotated[float, Meta(ge=-MAX_PIXELS, le=MAX_PIXELS)]
Duration = Annotated[float, Meta(ge=0, le=MAX_TIME)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Text = Annotated[str, Meta(min_length=1, max_length=4096)]
Label = Text | int | float  # see `label`
Extent = Annotated[float, Meta(ge=0, le=MAX_PIXELS)]
Sides = tuple[Pixels, Pixels, Extent, Extent]
Factors = dict[Text, str | int | float]


def label(value: str | float) -> str:
    """
    >>> label(7), label(7.0), label(" p7")
    ('7', '7', 'p7')
    """
    text = value.strip() if isinstance(value, str) else str(value).removesuffix(".0")
    if not text:
        raise InputError("an ID is empty.")
    return text


@lru_cache(maxsize=256)
def condition_name(text: str) -> str:
    """Imported scanpaths may come from viewing conditions that fovtui cannot show.

    >>> condition_name("Gist_16"), condition_name("Dim  light")
    ('gist-16', 'dim light')
    """
    try:
        return parse_condition(text)
    except InputError:
        name = " ".join(text.lower().split())
    if not (0 < len(name) <= 200 and name.isprintable()):
        raise InputError(f"the condition {text!r:.40} needs a name of 1 to 200 printable characters.")
    return name


def decoded(schema: type[T], text: str | bytes) -> T:
    """A JSON text as `schema`, with every field checked."""
    try:
        return msgspec.json.decode(text, type=schema, strict=False)
    except msgspec.ValidationError as error:
        fault, _, place = re.sub(r"[`$]", "", str(error)).partition(" - at ")
        raise InputError(f"{place.lstrip('.') or 'the record'}: {fault[0].lower()}{fault[1:]}.") from error


def checked(schema: type[T], value: object) -> T:
    """The same for a value that `json` has read, which may hold NaN (taken as null) and half of a character."""
    try:
        return decoded(schema, msgspec.json.encode(value))
    except UnicodeEncodeError:
        return checked(schema, json.loads(storable(json.dumps(value, ensure_ascii=False))))


@lru_cache(maxsize=16384)
def imported_trial(image: str, target: str, present: bool | None, box: Box | None = None) -> Trial:
    """One object for each trial, so that its key is worked out once and not for every episode."""
    if not (name := image_name(image)):
        raise InputError("the picture's name is empty.")
    return Trial(name, target_name(target), present, (box,) if box else ())


_USUAL = (
    *((512, 320), (512, 384), (640, 480), (800, 600), (1024, 768), (1280, 720), (1280, 800), (1280, 1024), (1366, 768)),
    *((1440, 900), (1600, 900), (1600, 1200), (1920, 1080), (1920, 1200), (2560, 1440), (3840, 2160)),
)
# The corner of the frame that a 512×320 copy fills, with room for fixations that stray off the screen.
_CORNER = 600, 380
_GATHERED_PX = 130  # starts that are typically nearer than this to their middle were made on a fixation cross
_MOST_OUTSIDE_GIVEN = 0.2  # of a frame that the user named
_MOST_OUTSIDE = 0.02  # in COCO-Search18, 0.03% of fixations lie right of the frame or below it


class Screen:
    """The pixels that one file's coordinates are in. Pass it every scanpath, and then call `check`."""

    def __init__(self, source: Source, stretch: bool | None) -> None:
        self._path, self._frame, self._notes = source.path, source.frame, source.notes
        self._size = width, height = source.frame or (WIDTH, HEIGHT)
        self.reshaped = not math.isclose(width / height, WIDTH / HEIGHT, rel_tol=0.01)
        self._unsettled = self.reshaped and stretch is None
        self._place = Box(0, 0, WIDTH, HEIGHT) if stretch else place_in_frame(self._size)
        self._scale = self._place.width / width, self._place.height / height
        self._starts: list[tuple[float, float]] = []
        self._cornered = self._outside = self._negative = self._fixations = 0
        self._most = 0.0  # of all coordinates

    def scanpath(self, xs: Sequence[float], ys: Sequence[float]) -> tuple[Point, ...]:
        if self._unsettled:
            raise InputError(
                "{}×{} has another shape than the frame.".format(*self._size)
                + f" Pass ⟨stretch⟩ if the {WIDTH}×{HEIGHT} pictures were stretched to it, or ⟨fit⟩ if the pictures"
                " have that shape themselves."
            )
        self._starts.append((xs[0], ys[0]))
        self._fixations += len(xs)
        right, bottom = max(xs), max(ys)
        self._cornered += right <= _CORNER[0] and bottom <= _CORNER[1]
        self._most = max(self._most, right, bottom)
        if min(xs) < 0 or min(ys) < 0:
            self._negative += sum(x < 0 or y < 0 for x, y in zip(xs, ys, strict=True))
        most_x, most_y = self._size[0] + PIXELS_PER_DEGREE, self._size[1] + PIXELS_PER_DEGREE
        if right > most_x or bottom > most_y:
            self._outside += sum(x > most_x or y > most_y for x, y in zip(xs, ys, strict=True))
        return tuple(map(self.point if self._frame else Point, xs, ys))

    def point(self, x: float, y: float) -> Point:
        return Point(self._place.x + x * self._scale[0], self._place.y + y * self._scale[1])

    def box(self, box: Box) -> Box:
        if self._frame and (box.x + box.width > self._size[0] * 1.02 or box.y + box.height > self._size[1] * 1.02):
            raise InputError(
                "bbox lies outside the {}×{} frame. Is it in other pixels than X and Y?".format(*self._size)
            )
        return Box(*self.point(box.x, box.y), box.width * self._scale[0], box.height * self._scale[1])

    def check(self) -> None:
        """Searches start at the centre of the screen, so the starts show whether the file has the expected size."""
        if not self._starts:
            return
        middle = median(x for x, _ in self._starts), median(y for _, y in self._starts)
        spread = median(math.dist(start, middle) for start in self._starts)
        allowed = 40 + 2 * max(spread, PIXELS_PER_DEGREE) / math.sqrt(len(self._starts))
        width, height = self._size
        elsewhere = spread <= _GATHERED_PX and math.dist(middle, (width / 2, height / 2)) > allowed
        # No other frame would make these two right.
        if self._negative > self._fixations / 4 and math.hypot(*middle) < min(width, height) / 4:
            raise InputError(
                f"{self._path}: the positions seem to be measured from the centre of the screen. Give them in pixels"
                " from its top left: add half its width to x and, if y points up, take y from half its height."
            )
        if 0 < self._most < 2 < width:
            raise InputError(
                f"{self._path}: the positions seem to be fractions of the screen. Give them in pixels: multiply x by"
                " its width and y by its height."
            )
        if self._frame:
            if not (0 <= middle[0] <= width and 0 <= middle[1] <= height):
                raise InputError(f"{self._path}: the scanpaths start outside a {width}×{height} frame. Check ⟨frame⟩.")
            if elsewhere and math.dist(middle, CENTER) <= PIXELS_PER_DEGREE:
                raise InputError(
                    f"{self._path}: the scanpaths start at the centre of {WIDTH}×{HEIGHT}, not of {width}×{height}."
                    " Import this file without ⟨frame⟩."
                )
            if self._outside > max(2, _MOST_OUTSIDE_GIVEN * self._fixations):
                share = self._outside / self._fixations
                raise InputError(
                    f"{self._path}: {share:.0%} of the fixations lie beyond {width}×{height}. Check ⟨frame⟩."
                )
            if elsewhere:
                place = "({:.0f}, {:.0f})".format(*middle)
                self._notes.append(f"{self._path}: the scanpaths start around {place}, off the centre of ⟨frame⟩.")
            return
        if elsewhere:
            sign = "they start around ({:.0f}, {:.0f}), not at its centre".format(*middle)
        elif self._cornered > len(self._starts) / 2:
            sign = "they keep to its top left corner"
        elif self._outside > max(2, _MOST_OUTSIDE * self._fixations):
            sign = f"{self._outside / self._fixations:.0%} of their fixations lie beyond it"
        else:
            return
        likely = min(_USUAL, key=lambda size: math.dist(middle, (size[0] / 2, size[1] / 2)))
        raise InputError(
            f"{self._path}: the scanpaths do not seem to be in pixels of the {WIDTH}×{HEIGHT} frame, since {sign}."
            f" Give the size of their screen or copy, such as ⟨frame⟩ {likely[0]}x{likely[1]},"
            f" or ⟨frame⟩ {WIDTH}x{HEIGHT} if that is right."
        )
