"""A study's trials, scanpaths and episodes, as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from fovtui.analysis.arrays import Array, equal_pairs, spans
from fovtui.search.frame import HEIGHT, HIT_MARGIN_DEG, PIXELS_PER_DEGREE, WIDTH, inside
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.trials import TrialsByName, completed_trials

COLUMNS, ROWS = 14, 9


@dataclass(frozen=True, eq=False)
class Scanpaths:
    x: Array  # of every fixation, in frame pixels
    y: Array
    lengths: Array  # fixations in each scanpath

    @classmethod
    def of(cls, scanpaths: Iterable[Sequence[Sequence[float]]]) -> Self:
        listed = list(scanpaths)
        x, y = np.array([point for scanpath in listed for point in scanpath], float).reshape(-1, 2).T
        return cls(x, y, np.array([len(scanpath) for scanpath in listed], int))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def owner(self) -> Array:
        """The scanpath of each fixation."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def number(self) -> Array:
        """Each fixation's place in its scanpath, from 0."""
        return spans(np.zeros_like(self.lengths), self.lengths)

    @cached_property
    def cells(self) -> Array:
        """The grid cell of each fixation, numbered row by row."""
        column = np.clip(self.x * COLUMNS / WIDTH, 0, COLUMNS - 1).astype(int)
        return np.asarray(np.clip(self.y * ROWS / HEIGHT, 0, ROWS - 1).astype(int) * COLUMNS + column)

    def take(self, chosen: Array) -> "Scanpaths":
        fixations = spans(self.starts[chosen], self.lengths[chosen])
        return Scanpaths(self.x[fixations], self.y[fixations], self.lengths[chosen])

    def keeping(self, fixations: Array) -> "Scanpaths":
        """With only the fixations for which this is true."""
        return Scanpaths(self.x[fixations], self.y[fixations], np.bincount(self.owner[fixations], minlength=len(self)))

    def first(self, fixations: Array) -> Array:
        """In each scanpath, the number of the first fixation for which this is true; NaN where it is for none."""
        first = np.full(len(self), np.nan)
        np.fmin.at(first, self.owner[fixations], self.number[fixations].astype(float))
        return first

    def extended(self, chosen: Array, x: Array, y: Array) -> "Scanpaths":
        """With one more fixation, taken from x and y, at the end of each scanpath where `chosen` is true."""
        ends = (self.starts + self.lengths)[chosen]
        return Scanpaths(np.insert(self.x, ends, x[chosen]), np.insert(self.y, ends, y[chosen]), self.lengths + chosen)


STRATA = ("near-small", "near-large", "far-small", "far-large")


class Strata(NamedTuple):
    of_trial: Array  # each trial's index in STRATA, or −1
    large_from_deg2: float
    near_up_to_deg: float | None  # None if the set labels every trial as near or far


class Trials:
    """Trials are numbered in order of file name, target and key, so nothing depends on when they were stored.

    With `scenes`, only the trials that match one of them are `reported`, and they are scored as the set has them.
    """

    def __init__(self, stored: Mapping[int, Trial], scenes: Sequence[Trial] | None = None) -> None:
        in_scenes = TrialsByName(scenes or ())
        current = {row: _as_in_set(trial, in_scenes) for row, trial in stored.items()}
        completed = completed_trials(current, scenes or ())
        self.corrected = np.array([_scoring(current[row]) != _scoring(stored[row]) for row in completed], bool)
        self.listed = list(completed.values())
        self.number_of_row = np.zeros(max(completed, default=0) + 1, int)
        self.number_of_row[list(completed)] = np.arange(len(completed))
        self.reported = np.array([scenes is None or bool(in_scenes.matching(trial)) for trial in self.listed], bool)
        self.present = np.array([trial.present is True for trial in self.listed], bool)
        self.absent = np.array([trial.present is False for trial in self.listed], bool)
        self.boxed = self.present & np.array([bool(trial.boxes) for trial in self.listed], bool)
        self._imported = np.array([trial.picture is None for trial in self.listed], bool)
        firsts: dict[tuple[str, str], int] = {}
        self._first_namesake = np.array([firsts.setdefault((t.image, t.target), n) for n, t in enumerate(self.listed)])
        self._box_owner = np.array([n for n, trial in enumerate(self.listed) for _ in trial.boxes], int)
        self._boxes = np.array([box for trial in self.listed for box in trial.boxes], float).reshape(-1, 4)

    def units(self, *used: Array) -> Array:
        """For every trial, a number that is equal for those that count as one when the `used` trials are compared.

        If an imported trial is among them, all trials with its file name and target count as one. Order is preserved.
        """
        joined = np.zeros(len(self.listed), bool)
        for numbers in used:
            joined[self._first_namesake[numbers[self._imported[numbers]]]] = True
        return np.where(joined[self._first_namesake], self._first_namesake, np.arange(len(self.listed)))

    def hits(self, trial: Array, x: Array, y: Array, margin_deg: float) -> Array:
        """Whether each point is in one of its trial's boxes, grown by the margin."""
        point, box = equal_pairs(trial, self._box_owner)
        hit = inside(self._boxes[box].T, x[point], y[point], margin_deg)
        return np.bincount(point[hit], minlength=len(trial)) > 0

    def strata(self, used: Array) -> Strata:
        """The `used` trials, split at their own medians. At least one must have a box."""
        used = np.unique(used[self.boxed[used]])
        trials = [self.listed[number] for number in used]
        area = np.array([max(box.area for box in trial.boxes) for trial in trials]) / PIXELS_PER_DEGREE**2
        distance = np.array([trial.eccentricity_deg for trial in trials], float)
        once = np.unique(self.units(used)[used], return_index=True)[1]
        large_from, near_up_to = float(np.median(area[once])), float(np.median(distance[once]))
        labels = np.array([trial.eccentricity or "" for trial in trials])
        index = np.full(len(self.listed), -1)
        index[used] = 2 * np.where(labels == "", distance > near_up_to, labels == "far") + (area >= large_from)
        return Strata(index, large_from, near_up_to if "" in labels else None)


def _scoring(trial: Trial) -> dict[str, Any]:
    return {"present": trial.present, "boxes": trial.boxes, "eccentricity": trial.eccentricity}


def _as_in_set(trial: Trial, in_scenes: TrialsByName) -> Trial:
    """With the truth, boxes and factors that a labelled set now gives its picture. Imported trials keep their own."""
    for listed in in_scenes.matching(trial) if trial.picture else ():
        if listed.picture and listed.present is not None:
            return replace(trial, factors=trial.factors | listed.factors, **_scoring(listed))
    return trial


PEOPLE = ("eye-tracker", "pilot", "duel")  # the best reference first
KINDS = (*PEOPLE, "model", "program")
TOLERANCES_DEG = (0.5, HIT_MARGIN_DEG, 1.5)


@dataclass(frozen=True, eq=False)
class Episodes:
    """Episodes in order of trial, then rater. The column `unit` numbers the trials as `Trials.units` does."""

    columns: dict[str, Array]
    scanpaths: Scanpaths

    def __len__(self) -> int:
        return len(self.scanpaths)

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def take(self, chosen: Array) -> "Episodes":
        return Episodes({name: column[chosen] for name, column in self.columns.items()}, self.scanpaths.take(chosen))

    def where(self, column: str) -> "Episodes":
        return self.take(self[column])

    def having(self, **columns: Array) -> "Episodes":
        return Episodes(self.columns | columns, self.scanpaths)


@dataclass(frozen=True, eq=False)
class Group:
    """One searcher, with one set of settings, under one condition."""

    searcher_id: int
    searcher: str  # the label
    identity: Identity
    condition: str
    attempted: Episodes = field(repr=False)  # those that are not `measured` included
    n_interrupted: int = 0

    @property
    def is_people(self) -> bool:
        return self.identity.kind in PEOPLE

    @property
    def eye_tracked(self) -> bool:
        return self.identity.kind == "eye-tracker"

    @property
    def decides(self) -> bool:
        """False for imported scanpaths that come without an answer, such as a scanpath model's predictions."""
        return bool((self.attempted["outcome"] != "undecided").any())

    @property
    def is_watched(self) -> bool:
        """Its episodes were picked by hand, so they say nothing of the searcher in general."""
        return self.identity.watched

    @property
    def names(self) -> dict[str, str]:
        """The columns that begin the group's rows in a table."""
        return {"searcher": self.searcher, "condition": self.condition}

    @property
    def n_lost(self) -> int:
        """Episodes that failed or filled the context."""
        return int(((self.attempted["outcome"] == "failed") | self.attempted["context_full"]).sum())

    @property
    def lost_too_many(self) -> bool:
        """What is left of it is not a fair sample, since the hard trials are the ones that get lost."""
        return self.n_lost > len(self.attempted) / 10

    @property
    def measured(self) -> Episodes:
        return self.attempted.where("measured")

    @property
    def present(self) -> Episodes:
        return self.attempted.take(self.attempted["measured"] & self.attempted["present"])


def first_hit(margin_deg: float = HIT_MARGIN_DEG) -> str:
    """The column with the number of the first fixation on the target, NaN where none is."""
    return f"first_hit_{margin_deg:g}deg"
