"""Merging files into a study, without doubling or silently dropping anything.

The files are first set aside in a temporary database, so that the study is locked only for one short transaction.
"""

import itertools
import re
import sqlite3
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fovtui.errors import InputError
from fovtui.jobs import check_cancel
from fovtui.searchers.identity import PARTICIPANT_KINDS, Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.contents import Hidden, Incoming, Packed, exported_searcher, pack
from fovtui.study.participants import Moments, erasure_marks, marked, read_participants, stored_moments
from fovtui.study.records import (
    ERASED,
    LOCAL,
    OWN_COLUMNS,
    PILOT,
    SHARD,
    STEP_COLUMNS,
    Answer,
    Note,
    Participant,
    Record,
    Sighting,
)
from fovtui.study.searchers import give_labels, read_searchers
from fovtui.study.store import Study
from fovtui.study.trials import TrialsByName, each_as_stored, read_trials
from fovtui.study.write import RowIds, add_answers, add_trials
from fovtui.text import count

PREDICTED = {"origin": "predicted"}  # the settings of a scanpath model whose predictions were imported

_BATCH = 200
# An episode names its searcher, trial and provenance by a ticket, for which the merge puts a row's id into `ids`.
_TABLES = (
    f"episodes (n INTEGER PRIMARY KEY, searcher, trial, provenance, rater, started, {OWN_COLUMNS})",
    f"steps (n INTEGER, {STEP_COLUMNS})",
    "ids (ticket INTEGER PRIMARY KEY, id INTEGER)",
    "twins (trial INTEGER, twin INTEGER, agree INTEGER, PRIMARY KEY (trial, twin)) WITHOUT ROWID",
)
_ADD_EPISODE = f"INSERT INTO staged.episodes VALUES ({', '.join('?' * (7 + OWN_COLUMNS.count(',')))})"
_ADD_STEP = f"INSERT INTO staged.steps VALUES ({', '.join('?' * (2 + STEP_COLUMNS.count(',')))})"


@dataclass
class StagedFile:
    path: Path
    numbers: range = range(0)  # of its episodes in the table
    searchers: dict[int, Identity] = field(default_factory=dict)  # by ticket, like the next two
    trials: dict[int, Trial] = field(default_factory=dict)
    provenances: dict[int, str] = field(default_factory=dict)
    episodes_of: Counter[int] = field(default_factory=Counter)  # by the searcher's ticket
    moments: Moments = field(default_factory=lambda: defaultdict(set))
    others: list[Answer | Trial | Participant | Sighting | Note | Hidden] = field(default_factory=list)

    @property
    def by_participants(self) -> str:
        """An SQL condition on the staged episodes."""
        tickets = (ticket for ticket, who in self.searchers.items() if who.kind in PARTICIPANT_KINDS)
        return f"searcher IN ({', '.join(map(str, tickets))})"


class Stage:
    """`study` must have been opened for this alone: closing it discards what was set aside.

    `name` replaces that of every searcher, and `prefix` goes before participants' IDs.
    """

    def __init__(self, study: Study, name: str | None, prefix: str | None) -> None:
        self.study, self.files = study, list[StagedFile]()
        self._name = name
        self._prefix = re.sub(r"\W+", "-", f"{prefix or name or ''}-").lstrip("-")  # only what an ID may hold
        self._tickets, self._episodes = itertools.count(1), 0
        with study.transaction():  # upgrades an older format now, since that would discard what is attached
            pass
        study.query("ATTACH '' AS staged")
        study.query("PRAGMA staged.page_size = 32768")
        study.query("PRAGMA staged.secure_delete = OFF")
        for table in _TABLES:
            study.query(f"CREATE TABLE staged.{table}")

    def add(self, path: Path, items: Iterable[Incoming], cancel: threading.Event | None) -> None:
        file, first = StagedFile(path), self._episodes + 1
        rows = self._rows(file, items)
        with self.study.transaction(write=False) as db:  # it writes, but not to the study
            while batch := list(itertools.islice(rows, _BATCH)):
                check_cancel(cancel)
                db.executemany(_ADD_EPISODE, [row for row, _ in batch])
                db.executemany(_ADD_STEP, [row[:1] + step for row, episode in batch for step in episode.steps])
        file.numbers = range(first, self._episodes + 1)
        self.files.append(file)

    def drop_person(self, file: StagedFile, name: str) -> None:
        """Take a participant, and all that is theirs, out of a staged file."""
        theirs = f"FROM staged.episodes WHERE {file.by_participants} AND rater = ?"
        self.study.query(f"DELETE FROM staged.steps WHERE n IN (SELECT n {theirs})", [name])
        file.episodes_of -= Counter(
            ticket for (ticket,) in self.study.query(f"DELETE {theirs} RETURNING searcher", [name])
        )
        used = {ticket for (ticket,) in self.study.query("SELECT DISTINCT provenance FROM staged.episodes")}
        file.provenances = {ticket: facts for ticket, facts in file.provenances.items() if ticket in used}
        file.others = [item for item in file.others if _whose(item) != name.lower()]
        del file.moments[name]

    def _rows(self, file: StagedFile, items: Iterable[Incoming]) -> Iterator[tuple[tuple[object, ...], Packed]]:
        tickets: dict[object, int] = {}
        for item in items:
            episode = pack(item) if isinstance(item, Record) else item
            if not isinstance(episode, Packed):
                self._keep(file, episode)
                continue
            searcher, trial, provenance, rater, started, own, _ = episode
            if not (by := tickets.get(searcher.key)):
                by = tickets[searcher.key] = next(self._tickets)
                file.searchers[by] = self._renamed(searcher)
            if not (on := tickets.get(labelled := (trial.key, trial.present, trial.boxes))):
                on = tickets[labelled] = next(self._tickets)
                file.trials[on] = trial
            if not (under := tickets.get(provenance)):
                under = tickets[provenance] = next(self._tickets)
                file.provenances[under] = provenance
            if searcher.kind in PARTICIPANT_KINDS:
                rater = self._prefix + rater
                file.moments[rater].add(started)
            file.episodes_of[by] += 1
            self._episodes += 1
            yield (self._episodes, by, on, under, rater, started, *own), episode

    def _keep(self, file: StagedFile, item: Answer | Trial | Participant | Sighting | Note | Hidden) -> None:
        match item:
            case Answer() | Hidden():
                item = replace(item, searcher=self._renamed(item.searcher))
            case Participant():
                item = replace(item, id=self._prefix + item.id, number=None if self._name else item.number)
                file.moments[item.id] |= {item.consented} - {None}
            case Sighting():
                item = replace(item, participant=self._prefix + item.participant)
            case Note() if item.name.startswith(LOCAL) or (item.name == PILOT and self._name):
                return
        file.others.append(item)

    def _renamed(self, searcher: Identity) -> Identity:
        if not self._name or (searcher.name == self._name and searcher.settings in ({}, PREDICTED)):
            return searcher
        # In the settings too: a model's name is no part of its identity, and a file may hold several searchers.
        origin = {"imported_as": self._name, "imported_from": searcher.short_name}
        return Identity(self._name, searcher.kind, searcher.settings | origin)


def _whose(item: object) -> str | None:
    if isinstance(item, Participant):
        return item.id.lower()
    return item.participant.lower() if isinstance(item, Sighting) else None


# In all of these, :last is the highest id that an episode has ever had, and a staged episode gets the id :last + n.
_ARRIVING = f"""SELECT :last + n AS id, s.id AS searcher_id, t.id AS trial_id, p.id AS provenance_id, rater, started,
    {OWN_COLUMNS} FROM staged.episodes CROSS JOIN staged.ids s ON s.ticket = searcher
    CROSS JOIN staged.ids t ON t.ticket = trial CROSS JOIN staged.ids p ON p.ticket = provenance
    WHERE n >= :start AND n < :stop"""
_ADD_EPISODES = f"""INSERT OR IGNORE INTO main.episodes
    (id, searcher_id, trial_id, provenance_id, rater, started, {OWN_COLUMNS}) {_ARRIVING}"""
# The finished episodes whose place was already taken, and whether by the same scanpath.
_TAKEN = f"""SELECT new.id, agree AND (old.outcome, old.fixations, old.found_x, old.found_y)
        IS (new.outcome, new.fixations, new.found_x, new.found_y)
    FROM ({_ARRIVING}) AS new CROSS JOIN staged.twins ON twins.trial = new.trial_id
    CROSS JOIN main.episodes AS old INDEXED BY episodes_once
        ON (old.searcher_id, old.condition, old.trial_id, old.rater) = (new.searcher_id, new.condition, twin, new.rater)
    WHERE old.role = 'measured' AND old.outcome != 'interrupted' AND old.id < new.id
        AND new.role = 'measured' AND new.outcome != 'interrupted'"""
_SAME_PLACE = """SELECT 1 FROM main.episodes AS other INDEXED BY episodes_by_trial
    WHERE (other.trial_id, other.searcher_id, other.condition, other.rater, other.role)
        = (this.trial_id, this.searcher_id, this.condition, this.rater, this.role)"""
_SAME_ATTEMPT = "other.started IS this.started AND other.number IS this.number"
_DROP_SUPERSEDED = f"""DELETE FROM main.episodes AS this WHERE outcome = 'interrupted' AND EXISTS ({_SAME_PLACE}
    AND other.outcome != 'interrupted' AND max(other.id, this.id) > :last
    AND (this.role = 'measured' OR {_SAME_ATTEMPT}))"""
# The file's unique index covers only episodes that count.
_DROP_DOUBLED = f"""DELETE FROM main.episodes AS this WHERE id > :last
    AND (role != 'measured' OR outcome = 'interrupted')
    AND EXISTS ({_SAME_PLACE} AND other.id < this.id AND {_SAME_ATTEMPT})"""
_ADD_STEPS = f"INSERT INTO main.steps SELECT :last + n, {STEP_COLUMNS} FROM staged.steps"
_OF_ADDED = " WHERE EXISTS (SELECT 1 FROM main.episodes WHERE id = :last + n)"


@dataclass
class Imported:
    """What an import did."""

    added: int = 0  # episodes
    known: int = 0  # episodes that the study already had
    answers: int = 0  # one-shot answers added
    searchers: Counter[str] = field(default_factory=Counter)  # episodes read, by searcher's name
    notes: list[str] = field(default_factory=list)  # for the user

    def summary(self, study: Path | str) -> str:
        answers = f" and {count(self.answers, 'one-shot answer')}" if self.answers else ""
        whose = f" of {', '.join(self.searchers)}" if 0 < len(self.searchers) <= 6 else ""
        known = f" It already had {self.known:,}." if self.known else ""
        return f"Added {count(self.added, 'episode')}{answers}{whose} to {study}.{known}"


def _procedure(design: dict[str, Any]) -> dict[str, Any]:
    """A pilot's design without the scene's width, which each machine's first participant settles."""
    return {name: value for name, value in design.items() if name != "scene_width"}


def _agree(one: Trial, other: Trial) -> bool:
    """Whether two copies of a trial have the same truth and boxes, as far as both have them."""
    same_truth = one.present == other.present or None in (one.present, other.present)
    return same_truth and (sorted(one.boxes) == sorted(other.boxes) or not (one.boxes and other.boxes))


def merge(stage: Stage, scenes: Sequence[Trial], skip_conflicts: bool) -> Imported:
    """All of the staged files, or none. The study's trials that are in `scenes` take the set's labels and pictures."""
    study, result = stage.study, Imported()
    with study.transaction() as db:
        stored = {trial.key for trial in read_trials(study).values()} if scenes else set()
        if corrected := add_trials(study, [trial for trial in scenes if trial.key in stored]):
            result.notes.append(corrected)
        result.notes += _keep_erased_out(stage)
        [(last,)] = study.query("SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = 'episodes'")
        merges = [_Merge(stage, db, file, last, result) for file in stage.files]
        conflicts = sum(each.run(skip_conflicts) for each in merges)
        for statement in _DROP_SUPERSEDED, _DROP_DOUBLED:
            db.execute(statement, {"last": last})
        [(result.added,)] = study.query("SELECT count(*) FROM main.episodes WHERE id > ?", [last])
        result.known = result.searchers.total() - result.added - conflicts
        if result.added:
            db.execute(
                _ADD_STEPS if result.added == result.searchers.total() else _ADD_STEPS + _OF_ADDED, {"last": last}
            )
        give_labels(db, {searcher.key: searcher for each in merges for searcher in each.searchers}.values())
        for key in dict.fromkeys(key for each in merges for key in each.hidden):
            hidden = study.query("UPDATE searchers SET hidden = 1 WHERE key = ? AND NOT hidden RETURNING label", [key])
            result.notes += [f"{label} is hidden, as it was where it came from." for (label,) in hidden]
    return result


def _keep_erased_out(stage: Stage) -> Iterator[str]:
    """Drop whoever was erased, in the study or in one of the files, and say so."""
    notes = (item for file in stage.files for item in file.others if isinstance(item, Note))
    marks = erasure_marks(stage.study).union(*(note.value for note in notes if note.name.startswith(ERASED)))
    for file in stage.files if marks else ():
        for name in marked(file.moments, marks):
            stage.drop_person(file, name)
            yield f"Skipped {name} in {file.path}: that participant was erased."
    dated = {name: moments - {None} for name, moments in stored_moments(stage.study).items()} if marks else {}
    for name in marked(dated, marks):
        yield f"{name} was erased from another copy of this study. `fovtui participants erase {name}` does so here."


class _Merge:
    """One file's way into the study, except for its steps."""

    def __init__(self, stage: Stage, db: sqlite3.Connection, file: StagedFile, last: int, result: Imported) -> None:
        self._study, self._db, self._file, self._result = stage.study, db, file, result
        self._range = {"last": last, "start": file.numbers.start, "stop": file.numbers.stop}
        self._ids = RowIds(db, revise=False)
        self._conflicts: dict[str, list[str]] = {"episode": [], "one-shot answer": [], "trial": []}
        self.searchers: list[Identity] = []  # those with episodes
        self.hidden: list[str] = []  # keys
        self._known: dict[str, Identity] = {}  # the study's searchers, by the key that an export gives them
        self._has_twins = False

    def run(self, skip_conflicts: bool) -> int:
        """Returns how many episodes were skipped because they contradict the study."""
        self._known = {exported_searcher(each).key: each for each in read_searchers(self._study).values()}
        self._match_pictures()
        for note in self._file.others:
            if isinstance(note, Note):
                self._add_note(note)
        self._add_trials()
        self._add_people()
        self._add_episodes()
        for item in self._file.others:
            if isinstance(item, Answer):
                self._add_answer(replace(item, searcher=self._as_known(item.searcher)))
            elif isinstance(item, Hidden):
                self.hidden.append(self._as_known(item.searcher).key)
        self._settle(skip_conflicts)
        return len(self._conflicts["episode"])

    def _as_known(self, searcher: Identity) -> Identity:
        known = self._known.get(exported_searcher(searcher).key)
        return replace(known, label=known.label or searcher.label) if known else searcher

    def _trials(self) -> Iterator[Trial]:
        yield from self._file.trials.values()
        for item in self._file.others:
            if isinstance(item, Answer | Trial):
                yield item.trial if isinstance(item, Answer) else item

    def _match_pictures(self) -> None:
        """Where the file's pictures are the study's with other tags, make all that names them use the study's keys."""
        file, theirs = self._file, list(self._trials())
        ours = each_as_stored(self._study, theirs, to_store=False)
        changed = [(old, new) for old, new in zip(theirs, ours, strict=True) if old.picture != new.picture]
        if not changed:
            return
        keys = {old.key: new.key for old, new in changed}
        pictures = {old.picture: new.picture for old, new in changed}

        def matched(trial: Trial) -> Trial:
            return replace(trial, picture=pictures[trial.picture]) if trial.key in keys else trial

        file.trials = {ticket: matched(trial) for ticket, trial in file.trials.items()}
        for at, item in enumerate(file.others):
            match item:
                case Trial():
                    file.others[at] = matched(item)
                case Answer():
                    file.others[at] = replace(item, trial=matched(item.trial))
                case Sighting():
                    file.others[at] = replace(item, picture=pictures.get(item.picture) or item.picture)
                case Note() if item.name == PILOT:
                    lists = item.value.keys() & {"present", "absent", "spare"}
                    renamed = {name: [keys.get(key, key) for key in item.value[name]] for name in lists}
                    file.others[at] = Note(PILOT, item.value | renamed)

    def _add_trials(self) -> None:
        """Store them, and list the twins of each: the rows on which the same episode may be, with other boxes."""
        labelled = {trial.key: trial for trial in read_trials(self._study).values() if trial.present is not None}
        rows, contradicted = set(), {}
        for trial in self._trials():
            rows.add(self._ids.trial(trial))
            if trial.present is not None and not _agree(trial, labelled.setdefault(trial.key, trial)):
                contradicted[trial.key] = f"{trial.image}, {trial.target}"
        self._conflicts["trial"] += contradicted.values()
        stored = read_trials(self._study)
        namesakes, row_of = TrialsByName(stored.values()), {trial.key: row for row, trial in stored.items()}
        twins = [
            (row, row_of[twin.key], _agree(stored[row], twin))
            for row in rows
            for twin in namesakes.matching(stored[row])
        ]
        self._db.executemany("INSERT OR REPLACE INTO staged.twins VALUES (?, ?, ?)", twins)
        self._has_twins = any(row != twin for row, twin, _ in twins)

    def _add_people(self) -> None:
        file, people = self._file, IncomingPeople(self._study)
        for item in file.others:
            if isinstance(item, Participant):
                people.add(replace(item, id=people.spelling(item.id)))
            elif isinstance(item, Sighting):
                seen = people.spelling(item.participant), item.picture
                self._db.execute("INSERT OR IGNORE INTO sightings VALUES (?, ?)", seen)
        for rater, moments in sorted(file.moments.items()):
            if (spelled := people.spelling(rater)) != rater:
                respell = f"UPDATE staged.episodes SET rater = ? WHERE rater = ? AND {file.by_participants}"
                self._db.execute(respell, (spelled, rater))
            people.add_moments(spelled, moments)
        if excluded := people.store(file.path):
            self._result.notes.append(f"Now excluded, as in {file.path}: {', '.join(excluded)}.")

    def _add_episodes(self) -> None:
        file, db, ids = self._file, self._db, self._ids
        searchers = {ticket: self._as_known(searcher) for ticket, searcher in file.searchers.items()}
        self.searchers += searchers.values()
        for ticket, number in file.episodes_of.items():
            self._result.searchers[searchers[ticket].name] += number
        rows = [
            *((ticket, ids.searcher(searcher)) for ticket, searcher in searchers.items()),
            *((ticket, ids.trial(trial)) for ticket, trial in file.trials.items()),
            *((ticket, ids.facts(facts)) for ticket, facts in file.provenances.items()),
        ]
        db.executemany("INSERT INTO staged.ids VALUES (?, ?)", rows)
        added = db.execute(_ADD_EPISODES, self._range).rowcount
        if added == len(file.numbers) and not self._has_twins:
            return
        taken = db.execute(_TAKEN, self._range).fetchall()
        db.executemany("DELETE FROM main.episodes WHERE id = ?", [(number,) for number, _ in taken])
        for number in sorted({number for number, _ in taken} - {number for number, same in taken if same}):
            sql = "SELECT searcher, condition, trial, rater FROM staged.episodes WHERE n = ?"
            by, condition, on, rater = db.execute(sql, [number - self._range["last"]]).fetchone()
            place = searchers[by].name, condition, file.trials[on].image, file.trials[on].target, f"rater {rater}"
            self._conflicts["episode"].append(", ".join(place))

    def _add_answer(self, answer: Answer) -> None:
        stored = self._study.query(
            "SELECT yes, x, y FROM answers WHERE searcher_id = ? AND question = ?"
            " AND trial_id IN (SELECT twin FROM staged.twins WHERE trial = ?)",
            (self._ids.searcher(answer.searcher), answer.question, self._ids.trial(answer.trial)),
        )
        if not stored:
            self._result.answers += add_answers(self._study, [answer])
        elif (answer.yes, *(answer.point or (None, None))) not in stored:
            place = answer.searcher.name, answer.trial.image, answer.trial.target
            self._conflicts["one-shot answer"].append(", ".join(place))

    def _add_note(self, note: Note) -> None:
        stored = self._study.note(note.name)
        if note.name == PILOT and stored is not None and _procedure(stored) != _procedure(note.value):
            raise InputError(
                f"{self._file.path} holds a pilot of another design than this study's, and the two must not be pooled."
                " Pass ⟨as⟩ NAME to import it as a searcher of its own."
            )
        if note.name == PILOT and stored is not None and stored.get("scene_width") != note.value.get("scene_width"):
            self._result.notes.append(f"The people in {self._file.path} may have seen the scenes at another size.")
        if stored is None or (note.name.startswith(SHARD) and note.value["complete"]):
            self._study.set_note(note.name, note.value)

    def _settle(self, skip_conflicts: bool) -> None:
        if not (conflicts := {noun: places for noun, places in self._conflicts.items() if places}):
            return
        differing = " and ".join(count(len(places), noun) for noun, places in conflicts.items())
        first = next(iter(conflicts.values()))[0]
        clash = f"{self._file.path} contradicts the study or another file, in {differing} (first: {first})."
        if skip_conflicts:
            self._result.notes.append(f"{clash} The earlier were kept.")
            return
        remedy = "⟨as⟩ NAME to keep both, as separate searchers"
        if "trial" in conflicts:
            remedy = "⟨scenes⟩ SET to say which labels and boxes are right"
        raise InputError(f"{clash} Pass {remedy}, or ⟨skip_conflicts⟩ to keep the earlier.")


_LONGEST_ID = 32  # `fovtui participants` takes no longer one


class IncomingPeople:
    """The participants of one file being imported.

    An ID that the study already has is the same person only if both sides hold the same consent or the start of the
    same episode, which are recorded to the millisecond.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self._stored: Moments = defaultdict(set)
        self._incoming: Moments = defaultdict(set)
        self._rows: list[Participant] = []
        self._spellings: dict[str, str] = {}
        for participant in read_participants(study):
            self.spelling(participant.id)
        for name, moments in stored_moments(study).items():
            self._stored[self.spelling(name)] |= moments

    def spelling(self, name: str) -> str:
        """An ID as it was first written. Episodes under another letter case would escape exclusion and erasure."""
        return self._spellings.setdefault(name.lower(), name)

    def add(self, participant: Participant) -> None:
        self._rows.append(participant)

    def add_moments(self, name: str, moments: set[str | None]) -> None:
        self._incoming[name] |= moments

    def store(self, path: Path) -> list[str]:
        """Add the participants, and return those whom the file newly excludes."""
        if long := [name for name in self._incoming if len(name) > _LONGEST_ID]:
            raise InputError(f"The ID {long[0]} has more than {_LONGEST_ID} characters. Pass a short ⟨prefix⟩.")
        both = ((name, self._stored[name], there) for name, there in self._incoming.items())
        if clashes := [name for name, here, there in both if here and there and not here & there]:
            raise InputError(
                f"{path} and this study use the same ID for what seem to be different people:"
                f" {', '.join(sorted(clashes))}. Pass ⟨prefix⟩ TEXT to put TEXT before this file's IDs."
            )
        before = {participant.id.lower(): participant.excluded for participant in read_participants(self._study)}
        with self._study.transaction() as db:
            db.executemany(
                "INSERT INTO participants VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " number = coalesce(number, excluded.number), consented = coalesce(consented, excluded.consented),"
                " excluded = max(participants.excluded, excluded.excluded), reason = coalesce(reason, excluded.reason)",
                [(row.id, row.number, row.consented, row.excluded, row.reason) for row in self._rows],
            )
        return [row.id for row in self._rows if row.excluded and before.get(row.id.lower()) is False]
