"""Grids that are too many to hold in memory wait on disk, and are read back a window at a time."""

import json
import mmap
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.io.grid import TILE, Grid
from floodxai.runtime import cluster, feedback, workspace
from floodxai.runtime.errors import InputError

MEMORY_BYTES = 2**29
_ADVICE = "Choose another work folder."


@dataclass(frozen=True)
class DiskGrid:
    """Bare float32 tiles, so that a window is one stretch of the file with no header to parse."""

    path: Path
    shape: tuple[int, int]

    def write(self, values: np.ndarray) -> None:
        """The file appears only when it is whole."""
        strip = np.zeros((_tiles(self.shape[1]), TILE, TILE), np.float32)
        with self.path.with_suffix(".part").open("wb") as file:
            for top in range(0, len(values), TILE):
                for tile, left in zip(strip, range(0, self.shape[1], TILE), strict=True):
                    own = values[top : top + TILE, left : left + TILE]
                    tile[: own.shape[0], : own.shape[1]] = own
                file.write(strip.data)
        self.path.with_suffix(".part").replace(self.path)

    def __getitem__(self, part: tuple[Any, Any]) -> np.ndarray:
        """A window by two slices, or scattered cells by two arrays."""
        # Mapped anew each time, so that pages once read do not count against the process.
        with self.path.open("rb", buffering=0) as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        tiles = np.ndarray((*map(_tiles, self.shape), TILE, TILE), np.float32, mapped)
        rows, cols = part
        if isinstance(rows, np.ndarray):
            (down, row), (across, col) = np.divmod(rows, TILE), np.divmod(cols, TILE)
            return tiles[down, across, row, col]
        held = tiles[rows.start // TILE : _tiles(rows.stop), cols.start // TILE : _tiles(cols.stop)]
        joined = held.swapaxes(1, 2).reshape(len(held) * TILE, held.shape[1] * TILE)
        from_corner = joined[rows.start % TILE :, cols.start % TILE :]
        return from_corner[: rows.stop - rows.start, : cols.stop - cols.start]


def _tiles(cells: int) -> int:
    return -(-cells // TILE)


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
    on_disk = {name: DiskGrid(folder / f"{name}.f32", grid.shape) for name in names}
    wanted = [name for name in names if not on_disk[name].path.exists()]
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
        on_disk[name].write(values)
        del values
    return list(on_disk.values())
