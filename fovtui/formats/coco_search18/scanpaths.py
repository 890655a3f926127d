"""Scanpaths in COCO-Search18's JSON, which the field's evaluation scripts read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from fovtui.errors import InputError
from fovtui.files import read_json_list
from fovtui.formats import jsonl
from fovtui.formats.fields import (
    MAX_SCANPATH,
    Duration,
    Label,
    Pixels,
    Screen,
    Sides,
    Text,
    checked,
    imported_trial,
    label,
)
from fovtui.formats.outputs import Export, Written, text_output
from fovtui.formats.sources import Source
from fovtui.search.conditions import EYE_TRACKER, SHARP
from fovtui.search.episode import Episode, FoundFixation, Outcome
from fovtui.search.frame import Box
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial, is_correct
from fovtui.study.contents import Packed
from fovtui.study.merge import PREDICTED
from fovtui.study.read import read_raters, read_records
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.study.trials import read_trials, scored_trials

T = TypeVar("T")

_Coordinates = Annotated[list[Pixels], Meta(min_length=1, max_length=MAX_SCANPATH)]
_PRESENT = {"present": True, "absent": False}


class _Scanpath(Struct):
    name: Text
    task: Text
    X: _Coordinates
    Y: _Coordinates
    condition: Text | None = None
    subject: Label | None = None
    correct: bool | None = None  # a model's prediction has none
    bbox: Any = None
    T: list[Duration] | None = None
    RT: Duration | None = None
    viewing_condition: Any = EYE_TRACKER


class _Boxed(Struct):
    bbox: Sides


class _Exported(Struct):
    X: _Coordinates
    Y: _Coordinates
    fovtui: jsonl.Scanpath


class _Reader:
    """A file's first record shows whether it holds eye movements or a model's predictions."""

    def __init__(self, source: Source) -> None:
        self._source, self._screen = source, Screen(source, source.stretch)
        self._searcher: Identity | None = None
        self._samples: Counter[str] = Counter()  # predictions so far, by the trial's key

    def each(self, values: Iterable[Any], function: Callable[[Any], T]) -> Iterator[T]:
        for number, value in enumerate(values, 1):
            try:
                yield function(value)
            except InputError as error:
                about = f" ({value['name']!s:.80})" if isinstance(value, dict) and "name" in value else ""
                raise InputError(f"{self._source.path}, record {number}{about}: {error}") from error
        self._screen.check()
        if self._samples:
            self._source.notes.append(
                f"{self._source.path} has no `correct`, so it came in as a model's predictions, which make no decision."
            )

    def item(self, value: object) -> Record | Packed:
        return (
            _exported(checked(_Exported, value))
            if isinstance(value, dict) and "fovtui" in value
            else self.record(value)
        )

    def record(self, value: object) -> Record:
        if isinstance(value, dict) and re.match(r"\s*free.?view", str(value.get("condition")), re.IGNORECASE):
            raise InputError("this is free viewing, which has no target and so is no search.")
        scanpath = checked(_Scanpath, value)
        xs, ys, predicted = scanpath.X, scanpath.Y, scanpath.correct is None
        if scanpath.viewing_condition != EYE_TRACKER:
            raise InputError("this is not eye-tracker data, and its fovtui field was removed. Export it again.")
        if len(xs) != len(ys):
            raise InputError(f"X has {len(xs)} values and Y has {len(ys)}.")
        if not self._searcher:
            name = self._source.searcher
            self._searcher = Identity(name, "program", PREDICTED) if predicted else Identity(name, "eye-tracker")
        if predicted != (self._searcher.kind == "program"):
            raise InputError("only some of the file's records have `correct`. Give it in all, or in none.")
        if not predicted and None in (scanpath.subject, scanpath.condition):
            raise InputError("a record with `correct` needs `subject` and `condition` too.")
        fixations, trial = self._screen.scanpath(xs, ys), self._trial(scanpath)
        outcome: Outcome = "found" if trial.present == scanpath.correct else "absent"
        rater = str(self._samples[trial.key]) if scanpath.subject is None else label(scanpath.subject)
        if predicted:
            self._samples[trial.key] += 1
        return Record(
            searcher=self._searcher,
            condition=SHARP if predicted else EYE_TRACKER,
            trial=trial,
            rater=rater,
            episode=Episode(fixations, (), "undecided" if predicted else outcome),
            durations_ms=tuple((scanpath.T or ())[: len(xs)]),
            response_ms=scanpath.RT or None,
        )

    def _trial(self, scanpath: _Scanpath) -> Trial:
        present = _PRESENT.get((scanpath.condition or "").strip().lower())
        if scanpath.condition and present is None:
            raise InputError(f"condition is {scanpath.condition!r:.40}, and should be present or absent.")
        box = Box(*checked(_Boxed, {"bbox": scanpath.bbox}).bbox) if present and scanpath.bbox else None
        return imported_trial(scanpath.name, scanpath.task, present, box and self._screen.box(box))


def _exported(exported: _Exported) -> Packed:
    looked, listed = exported.fovtui.fixations, list(zip(exported.X, exported.Y, strict=False))
    if listed not in (looked, [*looked, exported.fovtui.found]):
        raise InputError("X and Y were changed after fovtui exported them. Import the file as it was exported.")
    return jsonl.packed(exported.fovtui)


def read_scanpaths(source: Source, values: Iterable[Any]) -> Iterator[Record]:
    """Records that fovtui did not export."""
    reader = _Reader(source)
    return reader.each(values, reader.record)


def read(source: Source) -> Iterator[Record | Packed]:
    reader = _Reader(source)
    return reader.each(read_json_list(source.path), reader.item)


def _fields(record: Record, trial: Trial, subject: int, found_fixation: FoundFixation) -> dict[str, Any]:
    """`trial` is the record's trial as it is scored."""
    episode = record.episode
    points = episode.scanpath(found_fixation)
    box = trial.largest_box
    return {
        "name": trial.image,
        "subject": subject,
        "task": trial.target,
        "condition": "present" if trial.present else "absent",
        **({"bbox": box} if box else {}),
        "X": [point.x for point in points],
        "Y": [point.y for point in points],
        "T": (record.durations_ms + (0,) * len(points))[: len(points)],
        "length": len(points),
        **(
            {}
            if episode.outcome == "undecided"
            else {"correct": int(bool(is_correct(trial.judge(episode.outcome, None))))}
        ),
        **({} if record.response_ms is None else {"RT": record.response_ms}),
        "split": "valid",
        "searcher": record.searcher.label,
        "viewing_condition": record.condition,
    }


def _subject_numbers(raters: list[str]) -> dict[str, int]:
    """Scripts expect a subject to be a number, so other IDs are numbered after those that are one.

    >>> _subject_numbers(["3", "P1"])
    {'3': 3, 'P1': 4}
    """
    subjects = {rater: int(rater) for rater in raters if re.fullmatch("0|[1-9][0-9]{0,14}", rater)}
    named = [rater for rater in raters if rater not in subjects]
    return subjects | {rater: number for number, rater in enumerate(named, max(subjects.values(), default=0) + 1)}


def write(study: Study, export: Export) -> Written:
    """Write the measured episodes of labelled trials. The format has no place for others."""
    written, lines = 0, jsonl.Lines()
    with text_output(export.path) as file, study.transaction(write=False):
        subjects, scored = _subject_numbers(read_raters(study)), scored_trials(study)
        trials = {trial.key: scored[row] for row, trial in read_trials(study).items()}
        file.write("[")
        for record in read_records(
            study, replace(export.selection, measured=True, hidden=False), steps=False, scored=False
        ):
            if (trial := trials[record.trial.key]).present is not None:
                official = _fields(record, trial, subjects[record.rater], export.found_fixation)
                file.write(",\n" if written else "\n")
                file.write(jsonl.encode(official | {"fovtui": lines.scanpath(record)}))
                written += 1
        file.write("\n]\n")
    return Written(export.path, written)
