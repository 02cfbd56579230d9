"""Opening the history database."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from syncd.data.store.schema import FORMAT, MIGRATIONS
from syncd.data.store.versions import VersionTable
from syncd.errors import NewerFormatError, SyncdError

SUSPECT = ".suspect"

_SELDOM = 3.0  # Seconds.


class LostHistory(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        if path != ":memory:":
            # Closing any handle on the file would drop this process's locks, so one that exists is left shut.
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._next_commit: float | None = None
        self._connection = sqlite3.connect(path, timeout=60)
        try:
            # On macOS a plain sync leaves a commit in the disk's own cache. Elsewhere this does nothing.
            self._connection.execute("PRAGMA fullfsync = ON")
            found = self.value("PRAGMA user_version")
            if found > FORMAT:
                raise NewerFormatError("the history", found, FORMAT, path)
            if not found:
                self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._connection.execute("PRAGMA journal_mode = WAL")
            if found < FORMAT:
                self._migrate()
            # A commit must be on the disk before a note is replaced.
            self._connection.execute("PRAGMA synchronous = FULL")
            self._connection.execute("PRAGMA journal_size_limit = 8388608")
            self._seen = self.value("PRAGMA data_version")
        except UnicodeDecodeError:
            # SQLite's complaint about a damaged schema quotes it.
            self._connection.close()
            raise LostHistory("its schema is garbled") from None
        except BaseException:
            self._connection.close()
            raise

    def _migrate(self) -> None:
        """In one transaction, so that a crash leaves the old format whole. Another process may have been first."""
        self.run("BEGIN IMMEDIATE")
        found = self.value("PRAGMA user_version")
        for statements in MIGRATIONS[found:]:
            for statement in statements:
                self.run(statement)
        if found == 1:
            VersionTable(self).repack()
        self.run(f"PRAGMA user_version = {FORMAT}")
        self.commit()
        if found == 1:
            # The rows have shrunk where they lay. This only saves space, so a full disk must not fail it.
            with suppress(sqlite3.OperationalError):
                self.run("VACUUM")

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def value(self, sql: str, *values: object) -> Any:
        row = self.run(sql, *values).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(sql, *values)]

    def check(self) -> str:
        """The word ok, or the first fault."""
        try:
            found = str(self.value("PRAGMA integrity_check(1)"))
            unread = VersionTable(self).damaged() if found == "ok" else 0
            return f"{unread:,} of its versions cannot be read" if unread else found
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            return str(error)

    def suspect(self) -> None:
        if self.path != ":memory:":
            suspect(self.path)

    def shrink(self) -> None:
        self.commit()
        self.run("PRAGMA incremental_vacuum").fetchall()

    def fact(self, name: str) -> str:
        return self.value("SELECT value FROM facts WHERE name = ?", name) or ""

    def set_fact(self, name: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, str(value))

    def take_fact(self, name: str) -> str:
        value = self.fact(name)
        self.run("DELETE FROM facts WHERE name = ?", name)
        return value

    def changed_elsewhere(self) -> bool:
        """Whether another process has committed since the last call."""
        before, self._seen = self._seen, self.value("PRAGMA data_version")
        return bool(before != self._seen)

    def revision(self) -> tuple[int, int]:
        """It differs after any change, by this process or another, and costs next to nothing."""
        return self._connection.total_changes, self.value("PRAGMA data_version")

    def commit(self) -> None:
        if self._next_commit is None:
            self._connection.commit()
        elif time.monotonic() >= self._next_commit:
            self._connection.commit()
            self._next_commit = time.monotonic() + _SELDOM

    @contextmanager
    def committing_seldom(self) -> Iterator[None]:
        """For work that a crash would only make syncd do again."""
        self._next_commit = time.monotonic() + _SELDOM
        try:
            yield
        finally:
            self._next_commit = None
        self.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(
        "Could not decode"
    )


def suspect(path: str) -> None:
    """Have the history checked when it is next opened alone. A pass may never touch the page that is damaged."""
    with suppress(OSError):
        os.close(os.open(path + SUSPECT, os.O_CREAT | os.O_WRONLY, 0o600))


def damaged(path: str, detail: object, *, renewed: bool) -> SyncdError:
    if not renewed:
        suspect(path)
    return SyncdError(
        f"the history database is damaged ({detail})",
        path=path,
        remedy="Your notes are not affected. "
        + (
            "It was kept aside and a new one started, so run the command again."
            if renewed
            else "Stop the daemon and run `syncd run --once`, which saves all that can be read to a new one."
        ),
    )
