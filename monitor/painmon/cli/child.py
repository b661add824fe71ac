"""Running a check in another process, because Qt aborts and liblsl hangs when they are unwell."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

Result = TypeVar("Result")


class ChildError(Exception):
    """Why a child process gave no result."""


def in_child(work: Callable[[], Result], patience_s: float = 90.0) -> Result:
    """Return what a module's function returns in a new process. This works in a frozen build."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_answer, args=(work, theirs))
    with ours:
        with theirs:
            child.start()
        try:
            if not ours.poll(patience_s):
                raise ChildError(f"it did not answer in {patience_s:g} s")
            answer: Result | ChildError = ours.recv()
        except (EOFError, BrokenPipeError):
            raise ChildError("it aborted") from None
        finally:
            child.kill()
            child.join()
    if isinstance(answer, ChildError):
        raise answer
    return answer


def _answer(work: Callable[[], object], pipe: Connection) -> None:
    try:
        pipe.send(work())
    except Exception as error:
        pipe.send(ChildError((str(error) or repr(error)).splitlines()[0].rstrip(".")))
