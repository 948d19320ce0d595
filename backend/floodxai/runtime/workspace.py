"""Folders of unfinished work, from which a cancelled or killed run continues.

A folder is named by a hash of all that its content depends on, the backend's own code included,
so stale work is never found. It is removed when the run ends, unless the run was interrupted.
"""

import atexit
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

from floodxai.runtime.errors import InputError

Outcome = TypeVar("Outcome")

KEPT_DAYS = 7
_REMEMBERED_BYTES = 2**30
_NAME_PATTERN = "[0-9a-f]" * 32


class Workspace:
    def __init__(self, parent: str | None, locks: ExitStack) -> None:
        self._parent, self._locks = parent, locks
        self.claimed: dict[str, Path] = {}

    @property
    def root(self) -> Path:
        from platformdirs import user_cache_path

        parent = Path(self._parent).expanduser() if self._parent else user_cache_path("floodxai")
        return parent.absolute() / "floodxai-work"

    def has(self, name: str) -> bool:
        return (self.root / name).is_dir()

    def claim(self, name: str) -> Path:
        """The folder, for this run alone. If another run holds it, a new one."""
        if name not in self.claimed:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = self.root / name
            while not _lock(folder, self._locks):
                folder = self.root / uuid.uuid4().hex
            folder.mkdir(exist_ok=True)
            folder.touch()
            self.claimed[name] = folder
            self._remove_abandoned()
        return self.claimed[name]

    def _remove_abandoned(self) -> None:
        for folder in self.root.glob(_NAME_PATTERN):
            with suppress(FileNotFoundError), ExitStack() as lock:
                old = time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400
                if old and _lock(folder, lock):
                    _remove(folder)


_current: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def opened(parent: str | None = None) -> Iterator[Workspace]:
    """The workspace of a run, under ``parent`` or else in the user's cache."""
    with _removed_at_end(parent) as space:
        token = _current.set(space)
        try:
            yield space
        finally:
            _current.reset(token)


@contextmanager
def _removed_at_end(parent: str | None) -> Iterator[Workspace]:
    with ExitStack() as locks:
        space, interrupted = Workspace(parent, locks), True
        try:
            yield space
            interrupted = False
        except InputError:
            interrupted = False
            raise
        finally:
            for folder in () if interrupted else space.claimed.values():
                _remove(folder)


def current() -> Workspace:
    """The workspace of this run, or outside any, one that lasts until Python ends."""
    return _current.get() or _until_exit()


@cache
def _until_exit() -> Workspace:
    ending = ExitStack()
    atexit.register(ending.close)
    return ending.enter_context(_removed_at_end(None))


def name_for(*contents: object) -> str:
    """A folder name that changes with any of the arrays, frames and settings given."""
    import joblib

    return joblib.hash((_code_stamp(), contents))


def remembered(work: Callable[[], Outcome], depends_on: object) -> Outcome:
    """``work()``, or what it gave in an earlier run. The least recently used results make room."""
    import joblib

    try:
        root = Workspace(None, ExitStack()).root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        memory = joblib.Memory(root / "prepared", verbose=0)
        cached = memory.cache(_outcome_of, ignore=["work"])
    except OSError:
        return work()
    outcome = cached(work, name_for(depends_on))
    memory.reduce_size(bytes_limit=_REMEMBERED_BYTES)
    return outcome


def _outcome_of(work: Callable[[], Outcome], name: str) -> Outcome:
    return work()


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """What changes whenever a file does."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _code_stamp() -> list[object]:
    import numpy

    package = Path(__file__).parents[1]
    return [numpy.__version__, *map(file_stamp, sorted(package.rglob("*.py")))]


def _lock(folder: Path, locks: ExitStack) -> bool:
    """The system frees the lock when its process dies."""
    from filelock import FileLock, Timeout

    try:
        locks.enter_context(FileLock(folder.with_suffix(".lock"), blocking=False))
    except Timeout:
        return False
    return True


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()
