"""Grids that are too many to hold in memory wait on disk, and are read back a window at a time."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floodxai.io.grid import Grid
from floodxai.runtime.errors import InputError

MEMORY_BYTES = 2**29


@dataclass(frozen=True)
class DiskGrid:
    path: Path

    def __getitem__(self, part: tuple[slice, slice]) -> np.ndarray:
        # Mapped only for the copy, so that pages once read do not count against the process.
        return np.array(np.load(self.path, mmap_mode="r")[part])


def spool(
    grids: Iterator[np.ndarray], count: int, grid: Grid, folder: Path
) -> list[np.ndarray | DiskGrid]:
    """Keep ``count`` float32 grids, in memory if they are small."""
    size = 4 * count * grid.cells
    if size <= MEMORY_BYTES:
        return list(grids)
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The factors need {size / 1e9:,.1f} GB of working space beside the output, and "
            f"{free / 1e9:,.1f} GB is free. Write the output to a larger disk."
        )
    paths = [folder / f"{index}.npy" for index in range(count)]
    for path in paths:
        np.save(path, next(grids))
    return [DiskGrid(path) for path in paths]
