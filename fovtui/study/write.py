"""Putting episodes and answers into a study. An episode that is already there is never doubled."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fovtui.hashing import canonical
from fovtui.search.episode import Step
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import ON_TRIAL
from fovtui.study.records import Answer, Record, pack_durations, pack_fixations
from fovtui.study.searchers import HAS_EPISODES, give_labels, read_searchers
from fovtui.study.store import Study
from fovtui.text import count, storable

_PROGRESS = "outcome, reason, fixations, found_x, found_y, durations_ms, response_ms, grammar_steps"
_SAME_PLACE = "searcher_id = ? AND condition = ? AND trial_id = ? AND rater = ? AND role = ?"


def _marks(number: int) -> str:
    return ", ".join(["?"] * number)


class RowIds:
    """Row ids for searchers, trials and provenances, which are added when first met. Valid for one transaction."""

    def __init__(self, db: sqlite3.Connection, revise: bool) -> None:
        self._db, self._revise = db, revise
        self._known: dict[tuple[str, str], int] = {}
        self.searchers: dict[str, Identity] = {}  # those met, by key

    def _row(self, table: str, values: Sequence[object], on_conflict: str) -> int:
        insert = f"INSERT INTO {table} VALUES (NULL, {_marks(len(values))})"
        sql = f"{insert} ON CONFLICT DO UPDATE SET {on_conflict} RETURNING id"
        self._known[table, str(values[0])] = row = int(self._db.execute(sql, values).fetchall()[0][0])
        return row

    def searcher(self, who: Identity) -> int:
        self.searchers.setdefault(who.key, who)
        # An insert would use up an id even when the row is there.
        stored = self._db.execute("SELECT id FROM searchers WHERE key = ?", [who.key]).fetchone()
        return (
            int(stored[0])
            if stored
            else self._row("searchers", (who.key, who.name, who.kind, canonical(who.settings), None, False), "id = id")
        )

    def trial(self, trial: Trial) -> int:
        if known := self._known.get(("trials", trial.key)):
            return known
        # A scene set overwrites the stored boxes and path (`revise`). An import only fills in what is missing.
        wins = "excluded.present IS NOT NULL" if self._revise else "present IS NULL"
        source = "excluded.source, source" if self._revise else "source, excluded.source"
        factors = "factors, excluded.factors" if self._revise else "excluded.factors, factors"
        boxes = json.dumps(trial.boxes)
        return self._row(
            "trials",
            (
                trial.key,
                trial.image,
                trial.target,
                trial.present,
                boxes,
                trial.picture,
                trial.source,
                trial.eccentricity,
                json.dumps(trial.factors),
                trial.pixels,
            ),
            f"present = iif({wins}, excluded.present, present), boxes = iif({wins}, excluded.boxes, boxes),"
            f" source = coalesce({source}), eccentricity = coalesce(excluded.eccentricity, eccentricity),"
            f" factors = json_patch({factors}), pixels = coalesce(excluded.pixels, pixels)",
        )

    def provenance(self, record: Record) -> int:
        return self.facts(canonical(record.provenance) if record.provenance else "{}")

    def facts(self, facts: str) -> int:
        return self._known.get(("provenances", facts)) or self._row("provenances", (facts,), "id = id")

    def place(self, record: Record) -> tuple[object, ...]:
        return self.searcher(record.searcher), record.condition, self.trial(record.trial), record.rater, record.role


def progress_row(record: Record) -> tuple[object, ...]:
    episode = record.episode
    return (
        episode.outcome or "interrupted",
        episode.reason and storable(episode.reason),
        pack_fixations(episode.fixations),
        *(episode.found or (None, None)),
        pack_durations(record.durations_ms),
        record.response_ms,
        sum(step.needed_grammar for step in episode.steps),
    )


def _add_steps(db: sqlite3.Connection, episode_id: int | None, steps: Sequence[Step], first: int = 0) -> None:
    rows = []
    for number, step in enumerate(steps[first:], first):
        kind, point = (step.directive.kind, step.directive.point) if step.directive else (None, None)
        x, y = point or (None, None)
        reasoning, answer, detail = storable(step.reasoning), storable(step.answer), json.dumps(step.detail)
        rows.append((episode_id, number, kind, x, y, step.seconds, reasoning, answer, step.needed_grammar, detail))
    db.executemany("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _insert(db: sqlite3.Connection, ids: RowIds, record: Record) -> int | None:
    factors = json.dumps(record.factors) if record.factors else "{}"
    cursor = db.execute(
        "INSERT INTO episodes (searcher_id, condition, trial_id, rater, role, provenance_id, started, factors, number,"
        f" {_PROGRESS}) VALUES ({_marks(17)}) ON CONFLICT DO NOTHING",
        (*ids.place(record), ids.provenance(record), record.started, factors, record.number, *progress_row(record)),
    )
    if not cursor.rowcount:
        return None
    _add_steps(db, cursor.lastrowid, record.episode.steps)
    return cursor.lastrowid


def add_trials(study: Study, trials: Sequence[Trial]) -> str | None:
    """Store a set's trials. Those already there take its boxes, and the place where its pictures now are.

    If that corrects any, it returns a message that the user must be shown.
    """
    with study.transaction() as db:
        ids, message = RowIds(db, revise=True), note_corrections(study, trials)
        for trial in trials:
            ids.trial(trial)
    return message


def add_searchers(study: Study, searchers: Iterable[Identity]) -> dict[str, int]:
    """Label these together before their first episodes, so that each label of a sweep names its value.

    Returns their row ids, by key.
    """
    with study.transaction() as db:
        ids = RowIds(db, revise=False)
        for searcher in searchers:
            db.execute(
                f"UPDATE searchers SET label = NULL WHERE id = ? AND NOT {HAS_EPISODES}", [ids.searcher(searcher)]
            )
        give_labels(db, ids.searchers.values())
        return {key: ids.searcher(searcher) for key, searcher in ids.searchers.items()}


def add_records(study: Study, records: Iterable[Record]) -> int:
    """Add whole episodes, all or none, and return how many were new."""
    added = 0
    with study.transaction() as db:
        ids = RowIds(db, revise=False)
        for record in records:
            # The file's unique index covers only episodes that count.
            if record.role != "measured" or record.episode.outcome in (None, "interrupted"):
                sql = f"SELECT 1 FROM episodes WHERE {_SAME_PLACE} AND started IS ?"
                if db.execute(sql, (*ids.place(record), record.started)).fetchone():
                    continue
            added += _insert(db, ids, record) is not None
        give_labels(db, ids.searchers.values())
    return added


def add_answers(study: Study, answers: Iterable[Answer]) -> int:
    """Add one-shot answers, all or none, and return how many were new."""
    added = 0
    with study.transaction() as db:
        ids = RowIds(db, revise=False)
        for answer in answers:
            asked = ids.searcher(answer.searcher), ids.trial(answer.trial), answer.question
            values = *asked, answer.yes, *(answer.point or (None, None)), json.dumps(answer.detail)
            added += db.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)", values).rowcount
    return added


def save_progress(study: Study, record: Record, saved_steps: int = 0) -> Record:
    """Commit an episode in progress, and return it with its id.

    The id is None for an episode that the study has already finished: that one stands, and this one is not kept.
    A finished episode replaces the interrupted attempts at it.
    """
    with study.transaction() as db:
        ids = RowIds(db, revise=False)
        place = ids.place(record)
        give_labels(db, [record.searcher])
        if record.role == "measured":
            finished = f"SELECT 1 FROM episodes WHERE {_SAME_PLACE} AND outcome != 'interrupted'"
            if db.execute(finished, place).fetchone():
                db.execute("DELETE FROM episodes WHERE id = ? AND outcome = 'interrupted'", [record.id])
                return replace(record, id=None)
            if record.episode.outcome:
                db.execute(f"DELETE FROM episodes WHERE {_SAME_PLACE} AND id IS NOT ?", (*place, record.id))
        if record.id is None:
            return replace(record, id=_insert(db, ids, record))
        update = f"UPDATE episodes SET ({_PROGRESS}) = ({_marks(8)}) WHERE id = ?"
        # No row: the participant was erased meanwhile, so nothing is written.
        if db.execute(update, (*progress_row(record), record.id)).rowcount:
            _add_steps(db, record.id, record.episode.steps, saved_steps)
    return record


CORRECTED = "corrected:"  # with a trial's key, names the note of its earlier labels, oldest first


def correction_of(study: Study, trial: Trial) -> dict[str, object] | None:
    """The stored labels that this trial would replace, if they are others."""
    sql = "SELECT present, boxes FROM trials WHERE key = ? AND present IS NOT NULL"
    for present, text in study.query(sql, [trial.key]) if trial.present is not None else ():
        boxes = json.loads(text)
        if (bool(present), sorted(map(tuple, boxes))) != (trial.present, sorted(trial.boxes)):
            return {"present": bool(present), "boxes": boxes}
    return None


def note_corrections(study: Study, trials: Iterable[Trial]) -> str | None:
    """Keep the stored labels that these trials are about to replace, and say what changes.

    A searcher that was told the old boxes has its episodes on those trials made unfinished again.
    """
    changed, reopened = [], 0
    informed = [row for row, searcher in read_searchers(study).items() if searcher.follows_labels]
    reopen = f"""UPDATE episodes SET outcome = 'interrupted'
        WHERE searcher_id = ? AND {ON_TRIAL} AND outcome != 'interrupted' RETURNING id"""
    for trial in trials:
        if before := correction_of(study, trial):
            name = CORRECTED + trial.key
            study.set_note(name, [*(study.note(name) or ()), before])
            changed.append(f"{trial.image}:{trial.target}")
            reopened += sum(len(study.query(reopen, (row, trial.key))) for row in informed)
    if not changed:
        return None
    named = ", ".join(changed[:3]) + (", …" if len(changed) > 3 else "")
    message = (
        f"These scenes change the boxes or the presence of {count(len(changed), 'trial')} ({named})."
        " All episodes on them are now scored by the new labels. The study keeps a note of the earlier ones."
    )
    if reopened:
        message += f" ideal searched by the old ones: its next run makes {count(reopened, 'episode')} again."
    return message
