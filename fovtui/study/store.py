"""The study file: one SQLite database that several processes and threads may use at once."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import canonical
from fovtui.searchers.identity import Identity, labels
from fovtui.study.searchers import HAS_EPISODES, searchers_where

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"fovt")


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


class Study:
    """An open study. Without `create`, a file that does not exist yet is an error.

    A file of an older format is upgraded. If it is read-only, or without `upgrade`, a passing copy is read instead.
    """

    def __init__(self, path: Path | str, *, create: bool = True, upgrade: bool = True) -> None:
        self.path = Path(path)
        if not create and not self.path.exists():
            raise InputError(
                f"There is no study at {self.path}. Record or import episodes first, or pass ⟨study⟩ FILE."
            )
        self._lock = threading.RLock()
        with self._explained():
            read_only = self.path.is_file() and not all(os.access(p, os.W_OK) for p in (self.path, self.path.parent))
            # Otherwise SQLite leaves read-only companion files, which lock the study. A writer at work has a log.
            immutable = read_only and not Path(f"{self.path}-wal").exists()
            # A URI only where it is needed: SQLite takes none that names a Windows network share.
            address = f"{self.path.resolve().as_uri()}?immutable=1" if immutable else self.path.absolute()
            self._db = sqlite3.connect(
                address, uri=immutable, timeout=60, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(upgrade and not read_only)
            except BaseException as error:
                self._db.close()
                # SQLite's message about a damaged schema quotes the damage.
                if isinstance(error, UnicodeDecodeError):
                    raise self._damaged() from error
                raise

    def _damaged(self) -> InputError:
        advice = "Restore a copy, or salvage it with the sqlite3 shell's .recover command."
        return InputError(f"The study {self.path} is damaged. {advice}")

    def _prepare(self, in_place: bool) -> None:
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables and not application:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            self._db.executescript(f"BEGIN IMMEDIATE; {schema} {stamp} COMMIT; PRAGMA journal_mode = WAL;")
        elif application != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database, not a study. Pass another ⟨study⟩ FILE.")
        elif version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has study format {version}, and this fovtui reads up to {FORMAT_VERSION}. Upgrade fovtui."
            )
        elif (outdated := version < FORMAT_VERSION or _labelled_by_path(self._db)) and in_place:
            migrate(self._db)
        elif outdated:
            with closing(self._db) as original:
                self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)  # a temporary file
                original.backup(self._db)
            migrate(self._db)
            self._db.execute("PRAGMA query_only = ON")
        # secure_delete: an erased participant must not linger in free pages.
        self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_NOTADB:
                    raise InputError(f"{self.path} is not a study file. Pass another ⟨study⟩ FILE.") from error
                case sqlite3.SQLITE_CORRUPT:
                    raise self._damaged() from error
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    cause = f"the disk is full or failing ({error}). What was saved is safe: free space and start again"
                case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                    cause = "it is a folder, or it or its folder is missing or read-only. Pass another ⟨study⟩ FILE"
                case sqlite3.SQLITE_BUSY:
                    cause = "another program has kept it locked for a minute. Close that program and start again"
                case _:
                    raise
            raise FovtuiError(f"Cannot use the study {self.path}: {cause}.") from error

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one consistent view of the file. Transactions nest: the outermost commits."""
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield self._db
                return
            try:
                self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, parameters).fetchall()

    def note(self, name: str) -> Any:
        """A study-wide fact, or None."""
        return next(
            (json.loads(value) for (value,) in self.query("SELECT value FROM notes WHERE name = ?", [name])), None
        )

    def set_note(self, name: str, value: object) -> None:
        with self.transaction() as db:
            db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, canonical(value)))

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_FORMAT_2 = (
    "ALTER TABLE searchers ADD COLUMN label TEXT",
    "ALTER TABLE searchers ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0",
    "CREATE UNIQUE INDEX searchers_by_label ON searchers (label)",
    "ALTER TABLE trials ADD COLUMN factors TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE trials ADD COLUMN pixels TEXT",
    "ALTER TABLE episodes ADD COLUMN factors TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE episodes ADD COLUMN number INTEGER",
    "ALTER TABLE participants ADD COLUMN reason TEXT",
    "PRAGMA user_version = 2",
)


def migrate(db: sqlite3.Connection) -> None:
    """In one transaction, so that a crash leaves the study as it was."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() == (1,):  # unless another process came first
            for statement in _FORMAT_2:
                db.execute(statement)
            _keep_labels(db)
        for searcher in _labelled_by_path(db):
            label = str(searcher.label).replace(searcher.name, searcher.short_name)
            if db.execute("SELECT 1 FROM searchers WHERE label = ?", [label]).fetchone():
                label += f" #{searcher.key[:6]}"
            db.execute("UPDATE searchers SET label = ? WHERE key = ?", (label, searcher.key))


def _labelled_by_path(db: sqlite3.Connection) -> list[Identity]:
    """0.2.0 put a served model's whole path into its label, and cut it short in each export."""
    named = searchers_where(db, "kind = 'model' AND instr(label, name)").values()
    return [searcher for searcher in named if searcher.short_name != searcher.name]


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
