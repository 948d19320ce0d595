"""Fills closed depressions to their spill level."""

import numpy as np
from numba import njit

from floodxai.terrain import heap

# The eight neighbours, clockwise from east; (k + 4) % 8 is the opposite of k.
ROW_STEP = np.array([0, 1, 1, 1, 0, -1, -1, -1])
COL_STEP = np.array([1, 1, 0, -1, -1, -1, 0, 1])


def edge_cells(elevation: np.ndarray) -> np.ndarray:
    """True on ground beside the grid's border or beside nodata, where water can leave."""
    missing = np.pad(np.isnan(elevation), 1, constant_values=True)
    near = missing[:-2] | missing[1:-1] | missing[2:]
    return (near[:, :-2] | near[:, 1:-1] | near[:, 2:]) & ~missing[1:-1, 1:-1]


def fill_depressions(elevation: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """The lowest surface at or above the ground from which every cell drains to an exit.

    This is Priority-Flood in which slopes bypass the priority queue (Zhou et al. 2016,
    doi:10.1016/j.cageo.2016.02.021).
    """
    # A finished rim spares the kernel any test for the border.
    filled, done = np.pad(elevation, 1), np.pad(exits, 1)
    starts = np.flatnonzero(done)
    done |= np.pad(np.isnan(elevation), 1, constant_values=True)
    _flood(filled.ravel(), done.ravel(), starts, filled.shape[1])
    del done
    return filled[1:-1, 1:-1].copy()


@njit(cache=True, nogil=True)
def _flood(z: np.ndarray, done: np.ndarray, exits: np.ndarray, width: int) -> None:
    # Untouched pages of these buffers take no memory, and the fronts are short.
    spills = np.empty(len(z), np.int64)
    queue = np.empty(len(z), np.int32)
    bits, offsets = z.view(np.int32), ROW_STEP * width + COL_STEP
    waiting = 0
    for cell in exits:
        waiting = heap.push(spills, waiting, heap.entry(bits[cell], cell))
    while waiting:
        queue[0] = heap.pop(spills, waiting) & heap.CELL_BITS
        waiting -= 1
        level, head, tail, blocked = z[queue[0]], 0, 1, 0
        while head < tail:
            cell = queue[head]
            head += 1
            height, may_spill = z[cell], False
            for k in range(8):
                other = np.uint32(cell + offsets[k])
                if done[other]:
                    continue
                if z[other] < height and height > level:
                    may_spill = True
                else:
                    z[other], done[other] = max(z[other], height), True
                    queue[tail] = other
                    tail += 1
            if may_spill:
                queue[blocked] = cell
                blocked += 1
        # Most of those lower neighbours have been reached from elsewhere by now.
        for cell in queue[:blocked]:
            for k in range(8):
                if not done[np.uint32(cell + offsets[k])]:
                    waiting = heap.push(spills, waiting, heap.entry(bits[cell], cell))
                    break
