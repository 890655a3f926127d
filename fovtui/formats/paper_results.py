"""Reading the results that the paper's authors released."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fovtui.errors import InputError
from fovtui.formats.fields import MAX_SCANPATH, Label, Text, checked, imported_trial, label
from fovtui.formats.sources import Source
from fovtui.search.conditions import parse_condition
from fovtui.search.episode import Episode, Outcome
from fovtui.search.frame import Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.records import Answer, Record

FILES = ("scanpaths.jsonl", "existence.jsonl", "localization.jsonl", "fixations_tp.json", "fixations_ta.json")

_OUTCOMES: dict[str, Outcome] = {"found": "found", "not_present": "absent", "max_fixations": "cap"}
_ORIGIN = {"origin": "released"}
_Fraction = Annotated[float, Meta(ge=-1, le=2)]


class _Fixation(Struct):
    x: _Fraction
    y: _Fraction


class _Scanpath(Struct):
    image_id: Label
    target_category: Text
    condition: Literal["TP", "TA"]
    seed: Label
    fixations: Annotated[list[_Fixation], Meta(min_length=1, max_length=MAX_SCANPATH)]
    stop_reason: Text


class _Existence(Struct):
    image_id: Label
    target: Text
    condition: Literal["TP", "TA"]
    correct: bool | None
    answer: Any = None


class _Localization(Struct):
    """Asked only where the target is present. Without a point, the reply could not be read."""

    image_id: Label
    target: Text
    x: _Fraction | None
    y: _Fraction | None


def _trial(image_id: str | float, target: str, present: bool) -> Trial:
    """
    >>> _trial(403385, "cup", True).image, _trial("000000403385.jpg", "cup", True).image
    ('000000403385.jpg', '000000403385.jpg')
    """
    name = label(image_id)
    return imported_trial(f"{name:0>12}.jpg" if name.isdigit() else name, target, present)


def read(source: Source) -> Iterator[Record | Answer]:
    return source.lines(_Reader(source.path).item_from)


class _Reader:
    """Reads the lines of one file, whose folders name the model, the condition and any temperature."""

    def __init__(self, path: Path) -> None:
        folder = path.absolute().parent
        named = re.fullmatch(r"fov-(.+?)(?:-t([0-9]+(?:\.[0-9]+)?))?", folder.name)
        self._condition = named and named[1].replace("gaussian-k", "gist-")
        # The main run has no temperature here, which keeps it apart from the sweep's run at the same one.
        sweep = {"temperature": float(named[2])} if named and named[2] else {}
        self._searcher = Identity((folder.parent if named else folder).name, "model", _ORIGIN | sweep)

    def item_from(self, text: str) -> Record | Answer:
        match json.loads(text):
            case {"target_category": _} | {"fixations": _} as value:
                return self._episode(checked(_Scanpath, value))
            case {"x": _} as value:
                return self._localization(checked(_Localization, value))
            case value:
                return self._existence(checked(_Existence, value))

    def _episode(self, line: _Scanpath) -> Record:
        if not self._condition:
            raise InputError("its folders name the model and condition, so keep it in <model>/fov-<condition>/.")
        points = tuple(Point.from_fractions(fixation.x, fixation.y) for fixation in line.fixations)
        if (outcome := _OUTCOMES.get(line.stop_reason)) == "found":
            # These files list the FOUND point as a last fixation.
            episode = Episode(points[:-1] or points, (), outcome, points[-1])
        else:
            episode = Episode(points, (), outcome or "failed", None, None if outcome else line.stop_reason)
        trial = _trial(line.image_id, line.target_category, line.condition == "TP")
        return Record(self._searcher, parse_condition(self._condition), trial, label(line.seed), episode)

    def _existence(self, line: _Existence) -> Answer:
        present = line.condition == "TP"
        said = {"yes": True, "true": True, "no": False, "false": False}.get(str(line.answer).strip(" .").lower())
        trial, yes = _trial(line.image_id, line.target, present), present if line.correct else said
        return Answer(self._searcher, trial, "existence", yes, detail={"answer": line.answer})

    def _localization(self, line: _Localization) -> Answer:
        point = None if line.x is None or line.y is None else Point.from_fractions(line.x, line.y)
        return Answer(self._searcher, _trial(line.image_id, line.target, True), "localization", point=point)
