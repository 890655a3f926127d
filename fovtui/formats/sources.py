"""A file to import: enough of it to tell its format, and what the user said about it."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePath
from typing import Any, TypeVar

from fovtui.errors import InputError
from fovtui.files import open_json
from fovtui.stimuli.trial import SUFFIXES, Trial
from fovtui.study.contents import Incoming, contents_of_file
from fovtui.study.store import is_database

T = TypeVar("T")

MAX_LINE_CHARACTERS = 50_000_000


class Labels:
    """A set of scenes, which gives imported trials their truth, boxes, factors and pictures."""

    def __init__(self, trials: Sequence[Trial] = ()) -> None:
        self.trials = trials
        self.missing: dict[str, Trial] = {}  # imported trials that are not in the set, by key
        self._named: dict[str, list[Trial]] = defaultdict(list)
        for trial in trials:
            for name in {trial.image.lower(), PurePath(trial.image).stem.lower()}:
                self._named[name].append(trial)

    def _called(self, image: str) -> list[Trial]:
        """A tracker's software may name a picture without its ending, or a copy with another."""
        name = PurePath(image.lower())
        return self._named.get(image.lower()) or self._named.get(name.stem if name.suffix in SUFFIXES else "", [])

    def only_target(self, image: str) -> str:
        targets = {trial.target for trial in self._called(image)}
        if len(targets) != 1:
            raise InputError(f"⟨scenes⟩ has {len(targets)} targets for {image}. Add a column `target`.")
        return targets.pop()

    def of(self, trial: Trial) -> Trial:
        """The trial as the set has it, or else as it came."""
        listed = [
            other
            for other in self._called(trial.image)
            if other.target == trial.target
            and (trial.picture in (None, other.picture) or (trial.pixels and trial.pixels == other.pixels))
        ]
        if len(listed) > 1:
            listed = [other for other in listed if other.image == trial.image] or listed
        if not listed:
            self.missing[trial.key] = trial
            return trial
        if len(listed) > 1:
            raise InputError(f"⟨scenes⟩ has {len(listed)} pictures called {trial.image}. Give each its own name.")
        if listed[0].present is None and trial.present is not None:
            return trial
        if not trial.picture and trial.present not in (None, listed[0].present):
            there, here = ("present", "absent") if listed[0].present else ("absent", "present")
            raise InputError(f"The {trial.target} in {trial.image} is {here} in the file and {there} in ⟨scenes⟩.")
        return replace(listed[0], picture=trial.picture or listed[0].picture)  # the merge matches tagged copies


@dataclass(frozen=True)
class Source:
    path: Path
    searcher: str  # the name for scanpaths that come without one
    frame: tuple[int, int] | None = None  # the size that coordinates refer to, if it is not the frame's
    stretch: bool | None = None  # whether a frame of another shape was stretched or fitted, if the user said
    columns: Mapping[str, str] = field(default_factory=dict)  # a table's headers, by our name for the column
    labels: Labels = field(default_factory=Labels)
    notes: list[str] = field(default_factory=list)  # for the user: a reader adds what it left out or assumed
    cancel: threading.Event | None = None  # for a reader that takes long over its first item

    @property
    def is_database(self) -> bool:
        return is_database(self.path)

    @cached_property
    def opening(self) -> str:
        """The first character that is not white space: `[` opens a JSON list, and `{` a line of JSON Lines."""
        with open_json(self.path, errors="replace") as file:
            return file.read(4096).lstrip()[:1]

    def has(self, *fields: str) -> bool:
        """Whether the file is JSON Lines, and its first record has all of these fields."""
        return self._first.keys() >= {*fields}

    @cached_property
    def _first(self) -> dict[str, Any]:
        return next(self.lines(json.loads)) if self.opening == "{" else {}

    def lines(self, function: Callable[[str], T]) -> Iterator[T]:
        """What `function` makes of each line of JSON Lines. An error is given the line's number."""
        with open_json(self.path) as file:
            for number in count(1):
                try:
                    if not (line := file.readline(MAX_LINE_CHARACTERS)):
                        return
                    if len(line) == MAX_LINE_CHARACTERS:
                        raise InputError(f"it is past the limit of {MAX_LINE_CHARACTERS:,} characters.")
                    if line.strip() == "{":
                        raise InputError("this is one JSON object, not scanpaths. For a set of scenes, use ⟨scenes⟩.")
                    if not line.isspace():
                        yield function(line)
                except InputError as error:
                    raise InputError(f"{self.path}, line {number}: {error}") from error
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", error)
                    raise InputError(
                        f"{self.path}, line {number} is not JSON ({cause}). The file may be cut short."
                    ) from error


def read_study(source: Source) -> Iterator[Incoming]:
    return contents_of_file(source.path)
