"""Writing results so that none is left half-written and no session is lost under one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from painmon_devices.errors import InputError

_SQLITE_MAGIC = b"SQLite format 3\0"


def is_session(path: Path) -> bool:
    """Tell whether `path` is an SQLite file, which is how a session is known under any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse a file name that a result cannot take. Call it before long work."""
    if path.exists() and any(each and each.exists() and each.samefile(path) for each in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another name.")
    if is_session(path):
        raise InputError(f"{path} is a session, and is never overwritten. Choose another name.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and move it to `path` if the block succeeds."""
    check_output(path)
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def writing_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, and move its files into `path` if the block succeeds.

    Files already in `path` stay, unless a new one has the same name.
    """
    if path.is_file():
        raise InputError(f"{path} is a file. Give a folder name.")
    with _scratch_beside(path) as scratch:
        yield scratch
        moves = {new: path / new.relative_to(scratch) for new in scratch.rglob("*")}
        files = {new: target for new, target in moves.items() if new.is_file()}
        for target in files.values():
            check_output(target)
        for new, target in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            new.replace(target)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    # On the same file system as the result, so that moving it into place is atomic.
    parent = path.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".painmon-{os.getpid()}-", dir=parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
