"""The people in a study. Only an ID identifies anyone."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import key_of
from fovtui.search.frame import Point
from fovtui.study.filters import BY_PARTICIPANTS
from fovtui.study.records import ERASED, Participant
from fovtui.study.store import Study
from fovtui.study.trials import scored_trials
from fovtui.text import storable


@dataclass(frozen=True)
class ParticipantSummary:
    id: str
    number: int | None  # the row of the Latin square
    excluded: bool
    reason: str | None
    finished: int  # pilot trials
    lost: int  # pilot trials that were begun and never answered
    right: int  # the decision, and for FOUND the place too
    duels: int


def read_participants(study: Study) -> list[Participant]:
    rows = study.query("SELECT id, number, consented, excluded, reason FROM participants ORDER BY id")
    return [Participant(name, number, consented, bool(out), reason) for name, number, consented, out, reason in rows]


def is_enrolled(study: Study, participant: str) -> bool:
    return bool(study.query("SELECT 1 FROM participants WHERE id = ?", [participant]))


def has_joined(study: Study, participant: str) -> bool:
    """Whether this person has begun the pilot."""
    return bool(study.query("SELECT 1 FROM participants WHERE id = ? AND number IS NOT NULL", [participant]))


def participant_id(study: Study, text: str) -> str:
    """The ID as the study spells it, since `P01` and `p01` are one person."""
    typed = text.strip()
    if not re.fullmatch(r"\w[\w.-]{0,31}", typed):
        raise InputError(f"{text!r} cannot be a participant's ID. Use up to 32 letters, digits, . _ or -, such as P01.")
    return next(
        (known for (known,) in study.query("SELECT id FROM participants") if known.lower() == typed.lower()), typed
    )


def enrol(study: Study, participant: str) -> str:
    """Returns the ID as the study spells it, which another terminal may have settled meanwhile."""
    with study.transaction() as db:
        participant = participant_id(study, participant)
        db.execute("INSERT OR IGNORE INTO participants (id) VALUES (?)", [participant])
    return participant


def take_row(study: Study, participant: str, consented: str | None) -> int:
    """A person's row of the Latin square. A newcomer takes the first free one, or that of someone excluded."""
    with study.transaction() as db:
        taken = {number for (number,) in db.execute("SELECT number FROM participants WHERE NOT excluded")}
        db.execute(
            "UPDATE participants SET number = ?, consented = ? WHERE id = ? AND number IS NULL",
            (next(number for number in count() if number not in taken), consented, participant),
        )
        return int(db.execute("SELECT number FROM participants WHERE id = ?", [participant]).fetchone()[0])


def list_participants(study: Study) -> list[ParticipantSummary]:
    trials = scored_trials(study)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for rater, kind, outcome, row, x, y in study.query(
        f"""SELECT rater, kind, outcome, trial_id, found_x, found_y FROM episodes
        JOIN searchers ON searchers.id = searcher_id WHERE {BY_PARTICIPANTS} AND role != 'practice'"""
    ):
        tally, trial = tallies[rater], trials[row]
        if kind == "duel":
            tally["duels"] += outcome != "interrupted"
        else:
            tally["lost" if outcome == "interrupted" else "finished"] += 1
            tally["right"] += trial.judge(outcome, None if x is None else Point(x, y)) == "right"
    rows = study.query("SELECT id, number, excluded, reason FROM participants ORDER BY rowid")
    return [
        ParticipantSummary(
            id=name,
            number=number,
            excluded=bool(excluded),
            reason=reason,
            finished=tallies[name]["finished"],
            lost=tallies[name]["lost"],
            right=tallies[name]["right"],
            duels=tallies[name]["duels"],
        )
        for name, number, excluded, reason in rows
    ]


def enrolled_id(study: Study, text: str) -> str:
    participant = participant_id(study, text)
    if not is_enrolled(study, participant):
        raise InputError(
            f"This study has no participant {text} in its pilot or duels. `fovtui participants` lists them. To drop an"
            " eye tracker's subject, remove that group and import its file without their rows."
        )
    return participant


def set_excluded(study: Study, text: str, excluded: bool, reason: str = "") -> None:
    """Excluding someone again without a reason keeps the one given before."""
    reason = storable(" ".join(reason.split()))
    with study.transaction() as db:
        db.execute(
            "UPDATE participants SET excluded = ?1, reason = iif(?1, coalesce(nullif(?2, ''), reason), NULL)"
            " WHERE id = ?3",
            (excluded, reason, enrolled_id(study, text)),
        )


Moments = dict[str, set[str | None]]  # by ID, when someone consented and began each episode; None is an undated episode


def stored_moments(study: Study) -> Moments:
    """They are recorded to the millisecond, and so tell two people with one ID apart."""
    moments: Moments = defaultdict(set)
    for name, consented in study.query("SELECT id, consented FROM participants WHERE consented IS NOT NULL"):
        moments[name].add(consented)
    for name, started in study.query(f"SELECT rater, started FROM episodes WHERE {BY_PARTICIPANTS}"):
        moments[name].add(started)
    return moments


def erasure_mark(participant: str, moment: str | None) -> str:
    """A hash of a person and one of their moments, whatever prefix the ID has been given."""
    return key_of(participant.lower().rpartition("-")[2], moment)


def marked(people: Moments, marks: set[str]) -> list[str]:
    """Those of these people who were erased."""
    return sorted(name for name, moments in people.items() if any(erasure_mark(name, at) in marks for at in moments))


def erasure_marks(study: Study) -> set[str]:
    notes = study.query("SELECT value FROM notes WHERE name GLOB ?", [f"{ERASED}*"])
    return {mark for (marks,) in notes for mark in json.loads(marks)}


def erase(study: Study, text: str) -> int:
    """Remove all data of someone who withdraws, but for the marks that keep it out. Returns how many episodes went."""
    with study.transaction() as db:
        participant = enrolled_id(study, text)
        marks = sorted(erasure_mark(participant, moment) for moment in {None, *stored_moments(study)[participant]})
        study.set_note(ERASED + key_of(marks), marks)
        erased = db.execute(f"DELETE FROM episodes WHERE {BY_PARTICIPANTS} AND rater = ?", [participant]).rowcount
        db.execute("DELETE FROM provenances WHERE id NOT IN (SELECT provenance_id FROM episodes)")
        db.execute("DELETE FROM sightings WHERE participant = ?", [participant])
        db.execute("DELETE FROM participants WHERE id = ?", [participant])
    # Until the log is emptied it still holds the old pages.
    study.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return erased


def note_sighting(study: Study, participant: str, picture: str) -> None:
    # A read-only study can still be browsed. It needs no sightings, since nobody can add a search to it.
    with suppress(FovtuiError), study.transaction() as db:
        db.execute("INSERT OR IGNORE INTO sightings VALUES (?, nullif(?, ''))", (participant, picture))


def seen_pictures(study: Study, participant: str) -> set[str]:
    """Every picture that this person has searched, begun to search, or watched someone else search."""
    searched = (
        f"SELECT picture FROM episodes JOIN trials ON trials.id = trial_id WHERE {BY_PARTICIPANTS} AND rater = ?1"
    )
    rows = study.query(f"{searched} UNION SELECT picture FROM sightings WHERE participant = ?1", [participant])
    return {picture for (picture,) in rows}
