"""Keeps the results of a long list of tasks as they come, so that none is done twice."""

import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from floodxai.runtime import feedback, workspace

Item = TypeVar("Item")
Arrays = Sequence[np.ndarray]
Task = Callable[[Item], Arrays]
Mapper = Callable[[Task[Item], Sequence[Item]], Iterator[Arrays]]

# What is done sooner than this is not worth writing down.
FIRST_SAVE_SECONDS = 3.0
_SHARE_OF_FREE_DISK = 0.25


def resumable(
    mapper: Mapper[Item], task: Task[Item], items: Sequence[Item], depends_on: object, what: str
) -> Iterator[Arrays]:
    """Yield as ``mapper(task, items)`` does, but for reading what an interrupted run finished.

    ``depends_on`` holds all but the items that the results depend on. ``what`` names the items.
    """
    space, name = workspace.current(), workspace.name_for(what, depends_on, items)
    saved = space.claim(name).glob("*.npz") if space.has(name) else ()
    files = {int(file.stem): file for file in saved}
    if files:
        feedback.say(
            f"Continuing an earlier run, which did {len(files):,} of {len(items):,} {what}."
        )
    fresh = mapper(task, [item for index, item in enumerate(items) if index not in files])
    saver, start = _Saver(space, name), time.monotonic()
    for index, item in enumerate(items):
        if index in files:
            yield _load(files[index]) or task(item)
            continue
        arrays = next(fresh)
        if time.monotonic() - start >= FIRST_SAVE_SECONDS:
            saver.save(index, arrays)
        yield arrays
    next(fresh, None)


class _Saver:
    """A run goes on without saving when the disk is short or cannot be written."""

    def __init__(self, space: workspace.Workspace, name: str) -> None:
        self._space, self._name = space, name
        self._room: float | None = None

    def save(self, index: int, arrays: Arrays) -> None:
        if self._room is not None and self._room <= 0:
            return
        try:
            folder = self._space.claim(self._name)
            if self._room is None:
                self._room = _SHARE_OF_FREE_DISK * shutil.disk_usage(folder).free
            with (folder / "part").open("wb") as file:
                np.savez(file, *arrays)
                self._room -= file.tell()
            (folder / "part").replace(folder / f"{index}.npz")
        except OSError:
            self._room = 0
        if self._room <= 0:
            feedback.say(f"No more can be kept in {self._space.root}, should this run be stopped.")


def _load(file: Path) -> Arrays | None:
    """None if the file is damaged, as after a power cut."""
    try:
        with np.load(file) as arrays:
            return [arrays[f"arr_{index}"] for index in range(len(arrays))]
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
