"""Locks that the system releases when their process dies, so that none is ever stale."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .process import BackendError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


@contextmanager
def exclusive(file: Path, refusal: str) -> Iterator[None]:
    """Hold the lock, or stop at once with ``refusal`` if another has it."""
    with file.open("ab") as held:
        try:
            if sys.platform == "win32":
                msvcrt.locking(held.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise BackendError(refusal) from None
        yield


@contextmanager
def shared(file: Path) -> Iterator[None]:
    """Any number may hold this at once. On Windows, having the file open is the lock."""
    with file.open("ab") as held:
        if sys.platform != "win32":
            fcntl.flock(held, fcntl.LOCK_SH)
        yield


def is_shared(file: Path) -> bool:
    try:
        if sys.platform == "win32":
            file.unlink(missing_ok=True)
        else:
            with file.open("ab") as held:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False
