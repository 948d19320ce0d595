"""Locks that the system releases when their process dies, so that none is ever stale."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
def shared(folder: Path) -> Iterator[None]:
    """Mark a folder as in use. Any number may, and it need not be writable.

    Windows needs no mark, since it locks a program for as long as that runs.
    """
    with ExitStack() as held:
        if sys.platform != "win32":
            # Some network drives have no locks, which must not stop a tool.
            with suppress(OSError):
                fcntl.flock(_opened(folder, held), fcntl.LOCK_SH)
        yield


def is_in_use(folder: Path, program: Path) -> bool:
    with ExitStack() as held:
        try:
            if sys.platform == "win32":
                program.open("r+b").close()
            else:
                fcntl.flock(_opened(folder, held), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, (BlockingIOError, PermissionError))
    return False


def _opened(folder: Path, held: ExitStack) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)
    return descriptor
