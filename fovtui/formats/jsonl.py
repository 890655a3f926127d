"""fovtui's JSON Lines: everything in a study, one item a line."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Annotated, Any, Literal, cast

from msgspec import DecodeError, Meta, Raw, Struct
from msgspec.json import Decoder

from fovtui.errors import InputError
from fovtui.formats.fields import (
    MAX_SCANPATH,
    Count,
    Duration,
    Factors,
    Label,
    Pixels,
    Sides,
    Text,
    checked,
    condition_name,
    decoded,
    label,
)
from fovtui.formats.outputs import Export, Written, text_output
from fovtui.formats.sources import Source
from fovtui.hashing import canonical
from fovtui.search.episode import Outcome, Step
from fovtui.search.frame import HEIGHT, WIDTH, Box, Point
from fovtui.searchers.identity import Identity, Kind
from fovtui.stimuli.drawn.recipe import is_recipe
from fovtui.stimuli.trial import Trial
from fovtui.study.contents import Hidden, Incoming, Packed, contents, exported_searcher
from fovtui.study.records import (
    ERASED,
    PILOT,
    SHARD,
    Answer,
    Item,
    Note,
    Participant,
    Record,
    Role,
    Sighting,
    pack_durations,
    pack_fixations,
)
from fovtui.study.store import Study

VERSION = 1  # a field that older files lack has a default, and needs no new version
MAX_SHARDS = 100_000

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_Pair = tuple[Pixels, Pixels]
_NOTHING = Raw(b"{}")


class _Searcher(Struct):
    name: Text
    kind: Kind
    settings: dict[str, Any]
    label: Text | None = None


class _Trial(Struct):
    image: Text
    target: Text
    present: bool | None
    boxes: tuple[Sides, ...]
    picture: Text | None
    eccentricity: Literal["near", "far"] | None
    source: Text | None = None
    factors: Factors = {}
    pixels: Text | None = None


class _Step(Struct, gc=False):
    directive: Literal["LOOK", "FOUND", "ABSENT"] | None
    point: tuple[Annotated[float, Meta(ge=0, le=WIDTH)], Annotated[float, Meta(ge=0, le=HEIGHT)]] | None
    seconds: Duration
    reasoning: str
    answer: str
    needed_grammar: bool
    detail: Raw


class Scanpath(Struct, gc=False):
    """What is `Raw` is shared by many episodes, and read only once."""

    searcher: Raw
    trial: Raw
    condition: Text
    rater: Label
    role: Role
    started: Text | None
    outcome: Outcome
    reason: str | None
    fixations: Annotated[list[_Pair], Meta(min_length=1, max_length=MAX_SCANPATH)]
    found: _Pair | None
    durations_ms: list[Duration]
    response_ms: Duration | None
    factors: Factors = {}
    number: Count | None = None
    steps: list[_Step] = []
    provenance: Raw = _NOTHING


class _Episode(Scanpath, kw_only=True):
    fovtui: Literal[1]
    type: Literal["episode"]


class _About(Struct):
    searcher: Raw


class _Answer(_About):
    trial: Raw
    question: Literal["existence", "localization"]
    yes: bool | None
    point: _Pair | None
    detail: dict[str, Any]


class _Participant(Struct):
    id: Label
    number: Count | None
    consented: Text | None
    excluded: bool
    reason: str | None = None


class _Sighting(Struct):
    participant: Label
    picture: Text


class _Note(Struct):
    name: Text
    value: Any


class _Shard(Struct):
    design: Text
    index: Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
    count: Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
    complete: bool
    options: dict[str, str] = {}
    searchers: list[str] = []


_EPISODE = Decoder(_Episode)


# These hand out one object for each searcher and trial, so that its key is worked out once.
@lru_cache(maxsize=256)
def _searcher(text: bytes) -> Identity:
    searcher = decoded(_Searcher, text)
    return Identity(searcher.name, searcher.kind, searcher.settings, searcher.label)


@lru_cache(maxsize=16384)
def _trial(text: bytes) -> Trial:
    trial = decoded(_Trial, text)
    return Trial(
        image=trial.image,
        target=trial.target,
        present=trial.present,
        boxes=tuple(map(Box._make, trial.boxes)),
        picture=trial.picture,
        source=trial.source,
        eccentricity=trial.eccentricity,
        factors=trial.factors,
        pixels=trial.pixels,
    )


@lru_cache(maxsize=256)
def _provenance(text: bytes) -> str:
    return canonical(decoded(dict[str, Any], text))


def packed(line: Scanpath) -> Packed:
    steps, needed_grammar = [], 0
    for number, step in enumerate(line.steps):
        kind, detail = step.directive, str(step.detail, "utf-8")
        if (step.point is None) != (kind is None or kind == "ABSENT"):
            raise InputError("steps: LOOK and FOUND take a point, and nothing else does.")
        if detail[0] != "{":
            raise InputError("steps: detail should be an object.")
        x, y = step.point or (None, None)
        grammar = int(step.needed_grammar)  # SQLite's module binds an int much faster than a bool
        steps.append((number, kind, x, y, step.seconds, step.reasoning, step.answer, grammar, detail))
        needed_grammar += grammar
    own = (
        condition_name(line.condition),
        line.role,
        json.dumps(line.factors) if line.factors else "{}",
        line.number,
        line.outcome,
        line.reason,
        pack_fixations(line.fixations),
        *(line.found or (None, None)),
        pack_durations(line.durations_ms),
        line.response_ms,
        needed_grammar,
    )
    searcher, trial = _searcher(bytes(line.searcher)), _trial(bytes(line.trial))
    return Packed(searcher, trial, _provenance(bytes(line.provenance)), label(line.rater), line.started, own, steps)


def _item(text: str) -> Incoming:
    try:
        return packed(_EPISODE.decode(text))
    except DecodeError:  # one of the few other lines, or one whose fault is named below
        value = json.loads(text)
    if not isinstance(value, dict) or "fovtui" not in value:
        raise InputError("this is no record of fovtui's, unlike the first.")
    if value["fovtui"] not in (VERSION, str(VERSION)):
        raise InputError(f"this is export format {value['fovtui']!r:.20}, and {VERSION} is known. Upgrade fovtui.")
    match value.get("type"):
        case "episode":
            return packed(checked(Scanpath, value))
        case "answer":
            answer = checked(_Answer, value)
            searcher, trial = _searcher(bytes(answer.searcher)), _trial(bytes(answer.trial))
            point = Point(*answer.point) if answer.point else None
            return Answer(searcher, trial, answer.question, answer.yes, point, answer.detail)
        case "participant":
            person = checked(_Participant, value)
            return Participant(label(person.id), person.number, person.consented, person.excluded, person.reason)
        case "trial":
            return _trial(bytes(checked(Raw, value)))
        case "sighting":
            sighting = checked(_Sighting, value)
            return Sighting(label(sighting.participant), sighting.picture)
        case "hidden":
            return Hidden(_searcher(bytes(checked(_About, value).searcher)))
        case "note":
            return _note(checked(_Note, value))
    raise InputError("type: it should be episode, answer, trial, participant, sighting, hidden or note.")


def _note(note: _Note) -> Note:
    if note.name == PILOT:
        from fovtui.protocols.pilot.design import PilotDesign  # slow to import, and seldom needed

        design = asdict(checked(PilotDesign, note.value))
        return Note(PILOT, json.loads(encode({name: design[name] for name in design if name in note.value})))
    if note.name.lower().startswith(SHARD):
        shard = checked(_Shard, note.value)
        return Note(note.name, {name: getattr(shard, name) for name in shard.__struct_fields__ if name in note.value})
    return Note(note.name, checked(list[str], note.value) if note.name.startswith(ERASED) else note.value)


def read(source: Source) -> Iterator[Incoming]:
    return source.lines(_item)


_FIELDS = {Identity: _Searcher.__struct_fields__, Trial: _Trial.__struct_fields__}


class Lines:
    """The fields of one export's lines. They leave out a picture's path and a server's address."""

    def __init__(self) -> None:
        self._shared: dict[int, tuple[object, Any]] = {}

    def _of(self, part: Identity | Trial) -> dict[str, Any]:
        """A study hands out one object for each searcher and trial, so each is worked out once."""
        if id(part) not in self._shared:
            # A drawn scene keeps its recipe. A picture is found again by its checksum, in a set that holds it.
            shown = (
                exported_searcher(part)
                if isinstance(part, Identity)
                else part
                if is_recipe(part.source or "")
                else replace(part, source=None)
            )
            self._shared[id(part)] = part, {name: getattr(shown, name) for name in _FIELDS[type(part)]}
        return cast(dict[str, Any], self._shared[id(part)][1])

    def scanpath(self, record: Record) -> dict[str, Any]:
        """An episode's line, without its provenance and steps."""
        episode = record.episode
        return {
            "searcher": self._of(record.searcher),
            "trial": self._of(record.trial),
            "condition": record.condition,
            "rater": record.rater,
            "role": record.role,
            "started": record.started,
            "outcome": episode.outcome,
            "reason": episode.reason,
            "fixations": episode.fixations,
            "found": episode.found,
            "durations_ms": record.durations_ms,
            "response_ms": record.response_ms,
            "factors": record.factors,
            "number": record.number,
        }

    def line(self, item: Item | Hidden) -> dict[str, Any]:
        match item:
            case Record():
                steps = [_step_fields(step) for step in item.episode.steps]
                provenance = item.provenance | ({"server": "[address]"} if "server" in item.provenance else {})
                return {"type": "episode", **self.scanpath(item), "provenance": provenance, "steps": steps}
            case Answer():
                asked = {"searcher": self._of(item.searcher), "trial": self._of(item.trial), "question": item.question}
                return {
                    "type": "answer",
                    **asked,
                    "yes": item.yes,
                    "point": item.point,
                    "detail": item.detail,
                }
            case Trial():
                return {"type": "trial", **self._of(item)}
            case Hidden():
                return {"type": "hidden", "searcher": self._of(item.searcher)}
            case Note():
                return {"type": "note", **asdict(item)}
        return {"type": type(item).__name__.lower(), **asdict(item)}


def _step_fields(step: Step) -> dict[str, Any]:
    return {
        "directive": step.directive and step.directive.kind,
        "point": step.directive and step.directive.point,
        "seconds": step.seconds,
        "reasoning": step.reasoning,
        "answer": step.answer,
        "needed_grammar": step.needed_grammar,
        "detail": step.detail,
    }


def write(study: Study, export: Export) -> Written:
    episodes, lines = 0, Lines()
    with text_output(export.path) as file:
        for item in contents(study, export.selection):
            file.write(encode({"fovtui": VERSION} | lines.line(item)) + "\n")
            episodes += isinstance(item, Record)
    return Written(export.path, episodes)
