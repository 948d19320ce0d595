"""Grids that are too many to hold in memory wait on disk, and are read back a window at a time."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floodxai.io.grid import Grid
from floodxai.runtime import cluster, feedback, workspace
from floodxai.runtime.errors import InputError

MEMORY_BYTES = 2**29
_ADVICE = "Choose another work folder."


@dataclass(frozen=True)
class DiskGrid:
    path: Path

    def __getitem__(self, part: tuple[slice, slice]) -> np.ndarray:
        # Mapped only for the copy, so that pages once read do not count against the process.
        return np.array(np.load(self.path, mmap_mode="r")[part])


def spool(
    compute: Callable[[Sequence[str]], Iterator[np.ndarray]],
    names: Sequence[str],
    grid: Grid,
    folder_name: str,
) -> list[np.ndarray | DiskGrid]:
    """The named float32 grids: in memory if they are small, else in the workspace.

    Those that an interrupted run left there are not computed again.
    """
    if 4 * len(names) * grid.cells <= MEMORY_BYTES and not cluster.in_use():
        return list(compute(names))
    try:
        folder = workspace.current().claim(folder_name)
    except OSError as error:
        raise InputError(f"Cannot write to {error.filename}: {error.strerror}. {_ADVICE}") from None
    paths = {name: folder / f"{name}.npy" for name in names}
    wanted = [name for name in names if not paths[name].exists()]
    if (size := 4 * len(wanted) * grid.cells) > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The factors need {size / 1e9:,.1f} GB of working space in {folder.parent}, and "
            f"{free / 1e9:,.1f} GB is free. {_ADVICE}"
        )
    notes, earlier = folder / "notes.json", feedback.notes()
    if len(wanted) < len(names):
        done = f"{len(names) - len(wanted)} of {len(names)}"
        feedback.say(f"Continuing an earlier run, which did {done} factors.")
        feedback.repeat(json.loads(notes.read_bytes()))
    else:
        feedback.say(f"The factors wait in {folder}. If this run is stopped, the next uses them.")
    grids = compute(wanted)
    for name in wanted:
        values = next(grids)
        notes.with_suffix(".part").write_text(
            json.dumps([note for note in feedback.notes() if note not in earlier])
        )
        notes.with_suffix(".part").replace(notes)
        np.save(folder / "part.npy", values)
        (folder / "part.npy").replace(paths[name])
        del values
    return [DiskGrid(path) for path in paths.values()]
