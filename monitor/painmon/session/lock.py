"""One monitor at a time on a session.

The lock is an open transaction on an empty database beside the session. That works wherever
SQLite does, between threads as between processes, and ends when its process dies.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from painmon.session.store import beside
from painmon_devices.errors import InputError


class InUseError(InputError):
    """Another monitor is recording into the session."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is in use: another monitor has it open. Close that one first, or record "
            "into another file."
        )


@contextmanager
def locked(path: Path, wait_s: float = 0.0) -> Iterator[None]:
    """Hold the session's lock, or raise `InUseError`."""
    lock = beside(path, "-lock")
    deadline_s = time.monotonic() + wait_s
    while True:
        # Opened afresh at each try, because the last holder deletes it.
        with closing(sqlite3.connect(lock, timeout=0, check_same_thread=False)) as connection:
            if _take(connection) and lock.exists():
                with suppress(OSError):  # Some file systems have no modes.
                    lock.chmod(0o600)
                try:
                    yield
                finally:
                    with suppress(OSError):  # Windows keeps an open file, which does no harm.
                        lock.unlink()
                return
        if time.monotonic() >= deadline_s:
            raise InUseError(path)
        time.sleep(0.02)


def _take(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
