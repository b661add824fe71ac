"""One monitor at a time on a session.

The lock is an open transaction on an empty database beside the session. That works wherever
SQLite does, between threads as between processes, and ends when its process dies.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from painmon.session.store import beside
from painmon_devices.errors import InputError


class InUseError(InputError):
    """Another monitor is recording into the session."""


@contextmanager
def locked(path: Path, wait_s: float = 0.0) -> Iterator[None]:
    """Hold the session's lock, or raise `InUseError`."""
    lock = beside(path, "-lock")
    with closing(sqlite3.connect(lock, timeout=wait_s, check_same_thread=False)) as connection:
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise InUseError(
                f"{path} is in use: another monitor has it open. Close that one first, or "
                "record into another file."
            ) from error
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file. Left behind, it is harmless.
                lock.unlink()
