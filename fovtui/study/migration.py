"""Bringing a study of an older format forward. Each step runs once, and loses nothing."""

import sqlite3

from fovtui.searchers.identity import labels
from fovtui.study.searchers import HAS_EPISODES, searchers_where


def _to_format_2(db: sqlite3.Connection) -> None:
    for statement in (
        "ALTER TABLE searchers ADD COLUMN label TEXT",
        "ALTER TABLE searchers ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE trials ADD COLUMN factors TEXT NOT NULL DEFAULT '{}'",
        "ALTER TABLE trials ADD COLUMN pixels TEXT",
        "ALTER TABLE episodes ADD COLUMN factors TEXT NOT NULL DEFAULT '{}'",
        "ALTER TABLE episodes ADD COLUMN number INTEGER",
        "ALTER TABLE participants ADD COLUMN reason TEXT",
    ):
        db.execute(statement)
    _keep_labels(db)


def _keep_labels(db: sqlite3.Connection) -> None:
    """Format 1 worked labels out on each reading. Searchers that had finished no episode did not lengthen others'.

    It wrote a full memory as `none`.
    """
    finished = "EXISTS (SELECT 1 FROM episodes WHERE searcher_id = searchers.id AND outcome != 'interrupted')"
    short = labels(searchers_where(db, finished).values())
    every = labels(searchers_where(db, HAS_EPISODES).values())
    shown = {key: f"{label} #{key[:6]}" if label in short.values() else label for key, label in every.items()} | short
    for key, label in shown.items():
        db.execute("UPDATE searchers SET label = ? WHERE key = ?", (label.replace("memory=all", "memory=none"), key))


def _to_format_3(db: sqlite3.Connection) -> None:
    """No searcher's id is given out twice, and no label holds the path of a served model."""
    for statement in (
        """CREATE TABLE rebuilt (
            id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL, kind TEXT NOT NULL,
            settings TEXT NOT NULL, label TEXT, hidden INTEGER NOT NULL DEFAULT 0
        )""",
        "INSERT INTO rebuilt SELECT * FROM searchers",
        "DROP TABLE searchers",
        "ALTER TABLE rebuilt RENAME TO searchers",
        "CREATE UNIQUE INDEX searchers_by_label ON searchers (label)",
    ):
        db.execute(statement)
    for row, searcher in searchers_where(db, "kind = 'model' AND instr(label, name)").items():
        label = str(searcher.label).replace(searcher.name, searcher.short_name)
        if db.execute("SELECT 1 FROM searchers WHERE label = ? AND id != ?", (label, row)).fetchone():
            label += f" #{searcher.key[:6]}"
        db.execute("UPDATE searchers SET label = ? WHERE id = ?", (label, row))


_STEPS = {2: _to_format_2, 3: _to_format_3}
FORMAT_VERSION = max(_STEPS)


def migrate(db: sqlite3.Connection) -> None:
    """In one transaction, so that a crash leaves the study as it was. Foreign keys must be off."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        [(version,)] = db.execute("PRAGMA user_version")  # another process may have come first
        for target in range(version + 1, FORMAT_VERSION + 1):
            _STEPS[target](db)
            db.execute(f"PRAGMA user_version = {target}")
