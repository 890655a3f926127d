"""The study file: one SQLite database that several processes and threads may use at once."""

import copy
import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import canonical
from fovtui.study.migration import FORMAT_VERSION, migrate

APPLICATION_ID = int.from_bytes(b"fovt")


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _connect(address: Path | str, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(address, uri=uri, timeout=60, isolation_level=None, check_same_thread=False)


def _copy_of(db: sqlite3.Connection) -> sqlite3.Connection:
    """In a temporary file, which goes when it is closed."""
    db.backup(temporary := _connect(""))
    return temporary


class Study:
    """An open study. Without `create`, a file that does not exist yet is an error.

    Reading never changes the file. One of an older format is read through an upgraded copy, until something is written.
    """

    def __init__(self, path: Path | str, *, create: bool = True) -> None:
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
            self._file = self._db = _connect(address, uri=immutable)
            try:
                self._prepare()
            except BaseException as error:
                self.close()
                # SQLite's message about a damaged schema quotes the damage.
                if isinstance(error, UnicodeDecodeError):
                    raise self._damaged() from error
                raise

    def _damaged(self) -> InputError:
        advice = "Restore a copy, or salvage it with the sqlite3 shell's .recover command."
        return InputError(f"The study {self.path} is damaged. {advice}")

    def _prepare(self, *, upgrade: bool = False) -> None:
        """Choose what `_db` is: the file, or its copy as of `_copied`."""
        self._copied = self._file.execute("PRAGMA data_version").fetchone()
        application, version, tables = self._file.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables and not application:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            self._file.executescript(f"BEGIN IMMEDIATE; {schema} {stamp} COMMIT; PRAGMA journal_mode = WAL;")
        elif application != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database, not a study. Pass another ⟨study⟩ FILE.")
        elif version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has study format {version}, and this fovtui reads up to {FORMAT_VERSION}. Upgrade fovtui."
            )
        # secure_delete: an erased participant must not linger in free pages.
        self._file.execute("PRAGMA secure_delete = ON")
        db = _copy_of(self._file) if 0 < version < FORMAT_VERSION and not upgrade else self._file
        if 0 < version < FORMAT_VERSION:
            migrate(db)
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000;")
        if self._db is not self._file:
            self._db.close()
        self._db = db

    def _catch_up(self, write: bool) -> None:
        """An older format's copy serves until this or another connection writes to the file."""
        if self._db is self._file or self._db.in_transaction:
            return
        if write or self._file.execute("PRAGMA data_version").fetchone() != self._copied:
            self._prepare(upgrade=write)

    def _checkpoint(self) -> None:
        """Move what the log holds into the file, so that a copy of the file alone is whole, however this process ends.

        A reader holds back what came after its start, and so it does this too when it is done.
        """
        with suppress(sqlite3.Error):  # a read-only file or a full disk: the log keeps it
            self._file.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def scratch_copy(self) -> "Study":
        """A copy that may be written to, and that is discarded when it is closed."""
        with self._lock, self._explained():
            scratch = copy.copy(self)
            scratch._file = scratch._db = _copy_of(self._db)
            return scratch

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
    def transaction(self, *, write: bool = True, checkpoint: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one consistent view of the file. Transactions nest: the outermost commits.

        Without `checkpoint` it is quicker and as safe, but only the next one brings it into a copy of the file.
        """
        with self._lock, self._explained():
            self._catch_up(write)
            if self._db.in_transaction:
                yield self._db
                return
            try:
                self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()
                if checkpoint:
                    self._checkpoint()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, self._explained():
            self._catch_up(write=False)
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
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
