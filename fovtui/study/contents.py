"""Everything that a study holds, as the items that pass from one study to another."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from fovtui.errors import InputError
from fovtui.hashing import canonical, key_of
from fovtui.searchers.identity import PARTICIPANT_KINDS, Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import selection_sql
from fovtui.study.participants import read_participants
from fovtui.study.read import read_answers, read_records, selected_trials
from fovtui.study.records import (
    EVERYTHING,
    LOCAL,
    OWN_COLUMNS,
    PILOT,
    STEP_COLUMNS,
    Item,
    Note,
    Record,
    Selection,
    Sighting,
)
from fovtui.study.searchers import read_searchers, searchers_where
from fovtui.study.store import Study
from fovtui.study.trials import read_trials
from fovtui.study.write import progress_row


class Packed(NamedTuple):
    """An episode that is already in the form of its rows. Making a `Record` of each would take far longer."""

    searcher: Identity
    trial: Trial
    provenance: str  # JSON
    rater: str
    started: str | None
    own: tuple[Any, ...]  # OWN_COLUMNS
    steps: Sequence[tuple[Any, ...]] = ()  # STEP_COLUMNS

    @property
    def unfinished(self) -> "Packed":
        at = OWN_COLUMNS.split(", ").index("outcome")
        return self._replace(own=(*self.own[:at], "interrupted", *self.own[at + 1 :]))


def pack(record: Record) -> Packed:
    """A scanpath that comes without steps."""
    factors = json.dumps(record.factors) if record.factors else "{}"
    own = record.condition, record.role, factors, record.number, *progress_row(record)
    provenance = canonical(record.provenance) if record.provenance else "{}"
    return Packed(record.searcher, record.trial, provenance, record.rater, record.started, own)


def read_packed(study: Study) -> Iterator[Packed]:
    """All of a study's episodes. Rows that could not be read back raise a ValueError."""
    with study.transaction(write=False) as db:
        searchers, trials = read_searchers(study), read_trials(study)
        provenances = {row: canonical(json.loads(facts)) for row, facts in db.execute("SELECT * FROM provenances")}
        for table, column in ("steps", "detail"), ("episodes", "factors"):
            for (text,) in db.execute(f"SELECT {column} FROM {table} WHERE NOT json_valid({column})"):
                json.loads(text)  # which also takes NaN
        if study.query("SELECT 1 FROM episodes WHERE length(fixations) % 16 OR length(durations_ms) % 8 LIMIT 1"):
            raise ValueError("an episode's fixations are cut short")
        every_step = db.execute(
            f"SELECT episode_id, {STEP_COLUMNS} FROM steps WHERE episode_id IN (SELECT id FROM episodes) ORDER BY 1, 2"
        )
        by_episode = groupby(every_step, itemgetter(0))
        waiting = next(by_episode, None)
        for row in db.execute(
            f"SELECT id, searcher_id, trial_id, provenance_id, rater, started, {OWN_COLUMNS} FROM episodes ORDER BY id"
        ):
            steps = []
            if waiting and waiting[0] == row[0]:
                steps = [step[1:] for step in waiting[1]]
                waiting = next(by_episode, None)
            yield Packed(searchers[row[1]], trials[row[2]], provenances[row[3]], row[4], row[5], row[6:], steps)


@dataclass(frozen=True)
class Hidden:
    """A searcher whose groups are hidden."""

    searcher: Identity


Incoming = Item | Packed | Hidden  # what a format's reader may yield


def exported_searcher(searcher: Identity) -> Identity:
    """A model that its server calls by a path goes by the file's name, with a hash that keeps it from its namesakes.

    >>> one, other = (exported_searcher(Identity(path, "model")) for path in ("/a/m.gguf", "/b/m.gguf"))
    >>> one.name, one.key == other.key, exported_searcher(one) == one
    ('m.gguf', False, True)
    """
    if searcher.short_name == searcher.name:
        return searcher
    settings = searcher.settings | {"location": key_of(searcher.name, {})}
    return replace(searcher, name=searcher.short_name, settings=settings)


def contents(study: Study, selection: Selection = EVERYTHING, *, episodes: bool = True) -> Iterator[Item | Hidden]:
    """The selected episodes and what belongs to them, as of one moment, even while a run is writing."""
    whole = selection == EVERYTHING
    selection = replace(selection, hidden=True) if whole else selection
    with study.transaction(write=False) as db:
        where, values = selection_sql(study, selection)
        searchers = read_searchers(study)
        chosen = study.query(f"SELECT DISTINCT searcher_id, rater FROM episodes WHERE {where}", values)
        people = {rater.lower() for row, rater in chosen if searchers[row].kind in PARTICIPANT_KINDS}
        piloted = any(searchers[row].kind == "pilot" for row, _ in chosen)
        for name, value in study.query("SELECT name, value FROM notes ORDER BY name"):
            # A part of a study must not claim to hold its shards, but a pilot's episodes need their design.
            if (whole and not name.startswith(LOCAL)) or (name == PILOT and piloted):
                yield Note(name, json.loads(value))
        yield from (person for person in read_participants(study) if whole or person.id.lower() in people)
        sightings = study.query("SELECT participant, picture FROM sightings ORDER BY 1, 2")
        yield from (Sighting(name, picture) for name, picture in sightings if whole or name.lower() in people)
        if episodes:
            yield from read_records(study, selection, scored=False)
        if whole:
            yield from map(Hidden, searchers_where(db, "hidden").values())

        asked = {searchers[row].for_questions().key for row in {row for row, _ in chosen}}
        searched = {trial.key for trial in selected_trials(study, selection).values()}
        for answer in read_answers(study, hidden=whole):
            if whole or (answer.searcher.key in asked and answer.trial.key in searched):
                yield answer
        if whole or piloted:
            yield from (trial for trial in read_trials(study).values() if trial.picture and trial.key not in searched)


def contents_of_file(path: Path) -> Iterator[Incoming]:
    """All that another study holds. A damaged one is refused, so that its damage does not spread."""
    try:
        with Study(path, create=False) as other:
            if (findings := other.query("PRAGMA quick_check(1)")) != [("ok",)]:
                raise ValueError(findings[0][0].splitlines()[-1])
            with other.transaction(write=False):
                yield from contents(other, episodes=False)
                yield from read_packed(other)
    except (ValueError, LookupError, TypeError, sqlite3.Error) as error:
        raise InputError(f"The study {path} is damaged ({error!s:.200}). Import an intact copy.") from error
