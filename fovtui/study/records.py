"""What a study holds, as plain values, and how fixations are packed into its rows."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fovtui.search.episode import Episode, repeats_a_look
from fovtui.search.frame import Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Judgement, Trial, is_right

# Only `measured` episodes enter the measures. A `repeat` is a person's search of a picture that they had seen before.
Role = Literal["measured", "practice", "repeat"]
PILOT, SHARD = "pilot", "shard:"  # the name of the pilot's note, and how the name of a shard's begins
ERASED = "erased:"  # how the name of an erased participant's note begins
# How the name of a note begins that is never exported or imported, since it may name paths and servers.
LOCAL = "local:"
UNFINISHED = f"{LOCAL}unfinished"  # whether the last run began and did not reach its end


@dataclass(frozen=True)
class Record:
    """One episode and all that produced it. In the file, an episode without an outcome is `interrupted`."""

    searcher: Identity
    condition: str
    trial: Trial
    rater: str  # the seed, participant or subject
    episode: Episode = field(default_factory=Episode)
    role: Role = "measured"
    durations_ms: tuple[float, ...] = ()  # of each fixation, where known
    response_ms: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    started: str | None = None  # ISO 8601, in UTC
    id: int | None = None
    factors: dict[str, str | float] = field(default_factory=dict)  # those of this episode; its trial has its own
    number: int | None = None  # of the trial in a person's session

    @property
    def judgement(self) -> Judgement | None:
        return self.trial.judge(self.episode.outcome, self.episode.found)

    @property
    def right(self) -> bool | None:
        return is_right(self.judgement)

    @property
    def stuck(self) -> bool:
        return self.searcher.is_prompted and repeats_a_look(self.episode.fixations)


@dataclass(frozen=True)
class Answer:
    """A model's answer to a one-shot question. With neither `yes` nor `point`, the reply could not be read."""

    searcher: Identity  # as `Identity.for_questions` gives it
    trial: Trial
    question: Literal["existence", "localization"]
    yes: bool | None = None
    point: Point | None = None
    detail: dict[str, Any] = field(default_factory=dict)  # the raw replies, with their timing


@dataclass(frozen=True)
class Participant:
    id: str
    number: int | None  # the row of the Latin square; None for someone who has not joined the pilot
    consented: str | None
    excluded: bool
    reason: str | None = None  # for the exclusion


@dataclass(frozen=True)
class Sighting:
    """A picture that someone has been shown."""

    participant: str
    picture: str


@dataclass(frozen=True)
class Note:
    """A study-wide fact."""

    name: str
    value: Any


# What passes from one study to another. A trial stands alone only if it has no episode yet, as in a new pilot.
Item = Record | Answer | Trial | Participant | Sighting | Note


@dataclass(frozen=True)
class Selection:
    """Which episodes: those that pass every filter. None lets all pass."""

    searcher_ids: Sequence[int] | None = None
    conditions: Sequence[str] | None = None
    trial_ids: Sequence[int] | None = None
    episode_ids: Sequence[int] | None = None
    words: str = ""  # as typed in the Episodes screen: see `word_clauses`
    measured: bool = False  # only those that enter the measures
    hidden: bool = False  # those of hidden searchers too


EVERYTHING = Selection()


_DOUBLE = np.dtype("<f8")


def pack_durations(durations: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(durations)}d", *durations)


def pack_fixations(fixations: Sequence[tuple[float, float]]) -> bytes:
    return struct.pack(f"<{2 * len(fixations)}d", *chain.from_iterable(fixations))


def unpack_durations(blob: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(blob) // _DOUBLE.itemsize}d", blob)


def unpack_fixations(blob: bytes) -> tuple[Point, ...]:
    return tuple(map(Point._make, struct.iter_unpack("<2d", blob)))


def fixation_arrays(blobs: Sequence[bytes]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The x and the y of many episodes' fixations, end to end, and how many each episode has.

    >>> blobs = [pack_fixations([Point(1, 2), Point(3, 4)]), pack_fixations([Point(5, 6)])]
    >>> [array.tolist() for array in fixation_arrays(blobs)]
    [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0], [2, 1]]
    """
    x, y = np.frombuffer(b"".join(blobs), _DOUBLE).reshape(-1, 2).T
    return x, y, np.fromiter(map(len, blobs), int) // (2 * _DOUBLE.itemsize)


def duration_array(blobs: Iterable[bytes], lengths: NDArray[Any]) -> NDArray[Any]:
    """One duration for each fixation of `fixation_arrays`, NaN where it is not known.

    >>> duration_array([pack_durations([200]), pack_durations([300, 400])], np.array([2, 1])).tolist()
    [200.0, nan, 300.0]
    """
    unknown = pack_durations([np.nan])
    padded = ((blob + unknown * n)[: n * _DOUBLE.itemsize] for blob, n in zip(blobs, lengths.tolist(), strict=True))
    return np.frombuffer(b"".join(padded), _DOUBLE)


def mean_durations(blobs: Sequence[bytes]) -> NDArray[Any]:
    """Of each episode's fixations, NaN where none is known. Zero stands for an unknown one.

    >>> mean_durations([pack_durations([200, 0, 300]), b""]).tolist()
    [250.0, nan]
    """
    every = np.frombuffer(b"".join(blobs), _DOUBLE)
    owner = np.repeat(np.arange(len(blobs)), np.fromiter(map(len, blobs), int) // _DOUBLE.itemsize)[every > 0]
    known = np.bincount(owner, minlength=len(blobs))
    return np.asarray(np.bincount(owner, every[every > 0], len(blobs)) / np.where(known, known, np.nan))


# The columns of `episodes` that refer to no other table, and those of `steps` after its episode's id.
OWN_COLUMNS = (
    "condition, role, factors, number, outcome, reason, fixations, found_x, found_y, durations_ms, response_ms,"
    " grammar_steps"
)


STEP_COLUMNS = "number, directive, x, y, seconds, reasoning, answer, needed_grammar, detail"
