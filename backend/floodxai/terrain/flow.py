"""Depression filling and D8 flow routing, within 20 bytes a cell."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit

from floodxai.io.grid import Grid
from floodxai.terrain.dem import COL_STEP, ROW_STEP, Dem, over_rows

# A direction is 0 to 7, clockwise from east (see ROW_STEP and COL_STEP), or one of these.
OUTLET = 8
NO_GROUND = 9
_FLAT = 10
_CELL_BITS = 0xFFFFFFFF


@dataclass(frozen=True)
class Flow:
    """Each cell's direction, and the cells' flat numbers ordered from upstream to downstream."""

    grid: Grid
    direction: np.ndarray
    order: np.ndarray

    @classmethod
    def from_directions(cls, grid: Grid, direction: np.ndarray) -> "Flow":
        """Directions must stay on the ground. Cells on a loop are missing from the order."""
        return cls(grid, direction, _upstream_first(direction.ravel(), offsets(grid.width)))

    def accumulate(self, values: np.ndarray) -> np.ndarray:
        """Add to each cell, in place, the values of all the cells that drain through it."""
        _accumulate(values.ravel(), self.direction.ravel(), self.order, offsets(self.grid.width))
        return values

    def upstream_area_km2(self, inflows_km2: Mapping[int, float] | None = None) -> np.ndarray:
        """The area that drains through each cell, with what enters at the given flat cells."""
        width, height = self.grid.spacing_m
        area = np.empty(self.grid.shape, np.float32)
        area[:] = (width * height / 1e6)[:, None]
        area[self.direction == NO_GROUND] = np.nan
        for cell, extra in (inflows_km2 or {}).items():
            area.flat[cell] += extra
        return self.accumulate(area)

    def first_downstream(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each cell, the value at the first target on its way down, or else at its outlet."""
        found = values.copy()
        steps = offsets(self.grid.width)
        _copy_upstream(found.ravel(), targets.ravel(), self.direction.ravel(), self.order, steps)
        return found

    def path(self, cell: int) -> np.ndarray:
        """The flat cells from this one to its outlet."""
        return _path(cell, self.direction.ravel(), offsets(self.grid.width))


def offsets(width: int) -> np.ndarray:
    """The step in flat cell numbers for each direction; an outlet stays where it is."""
    return np.append(ROW_STEP * width + COL_STEP, [0, 0])


def route(dem: Dem, exits: np.ndarray | None = None) -> Flow:
    """D8 flow: steepest descent on the filled DEM (O'Callaghan and Mark 1984,
    doi:10.1016/S0734-189X(84)80011-0).

    Across a filled depression it follows the real valley bottom, so that a river keeps its course
    behind a bridge or a dam. Across a true flat it takes the shortest way out. It crosses voids,
    whose cells count towards the area below them.

    Args:
        dem: The ground.
        exits: True where water may leave. By default ``dem.exits()``.
    """
    with dem.bridged() as whole:
        ground = whole.elevation
        exits = whole.exits() if exits is None else exits
        filled = fill_depressions(ground, exits)
        direction = np.empty(dem.grid.shape, np.uint8)
        over_rows(_steepest, dem.grid, filled, exits, *dem.grid.spacing_m, direction)
        del exits
        _cross_flats(ground.ravel(), filled.ravel(), direction.ravel(), dem.grid.width)
        del filled
    return Flow.from_directions(dem.grid, direction)


def fill_depressions(elevation: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """The lowest surface at or above the ground from which every cell drains to an exit.

    This is Priority-Flood in which slopes bypass the priority queue (Zhou et al. 2016,
    doi:10.1016/j.cageo.2016.02.021).

    Args:
        elevation: Float32 heights, with NaN where there is no ground.
        exits: True where water can leave.

    Example:
        >>> pit = np.array([[5, 5, 5], [5, 1, 3], [5, 5, 5]], np.float32)
        >>> print(fill_depressions(pit, exits=pit == 3)[1])
        [5. 3. 3.]
    """
    # A finished rim spares the kernel any test for the border.
    filled, done = np.pad(elevation, 1), np.pad(exits, 1)
    starts = np.flatnonzero(done)
    done |= np.pad(np.isnan(elevation), 1, constant_values=True)
    _flood(filled.ravel(), done.ravel(), starts, filled.shape[1])
    del done
    return filled[1:-1, 1:-1].copy()


@njit(cache=True, nogil=True, inline="always")
def _heap_entry(float_bits: int, cell: int) -> np.int64:
    """An entry of a binary min-heap: a float32, given as its bits, above a cell number."""
    key = np.int64(float_bits)
    # Among negative floats, larger bits mean a smaller number, so those are inverted.
    inverted_if_negative = key ^ ((key >> 31) & 0x7FFFFFFF)
    return inverted_if_negative << 32 | cell


@njit(cache=True, nogil=True, inline="always")
def _heap_push(heap: np.ndarray, size: int, item: int) -> int:
    """Return the new size. The caller makes sure that there is room."""
    child = size
    while child and heap[(child - 1) >> 1] > item:
        heap[child] = heap[(child - 1) >> 1]
        child = (child - 1) >> 1
    heap[child] = item
    return size + 1


@njit(cache=True, nogil=True, inline="always")
def _heap_pop(heap: np.ndarray, size: int) -> int:
    """Remove and return the smallest entry; the caller then lowers its size by one."""
    top, last = heap[0], heap[size - 1]
    parent, child = 0, 1
    while child < size - 1:
        child += heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = last
    return top


@njit(cache=True, nogil=True)
def _flood(z: np.ndarray, done: np.ndarray, exits: np.ndarray, width: int) -> None:
    # Untouched pages of these buffers take no memory, and the fronts are short.
    spills = np.empty(len(z), np.int64)
    queue = np.empty(len(z), np.int32)
    bits, offsets = z.view(np.int32), ROW_STEP * width + COL_STEP
    waiting = 0
    for cell in exits:
        waiting = _heap_push(spills, waiting, _heap_entry(bits[cell], cell))
    while waiting:
        queue[0] = _heap_pop(spills, waiting) & _CELL_BITS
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
                    waiting = _heap_push(spills, waiting, _heap_entry(bits[cell], cell))
                    break


@njit(cache=True, nogil=True)
def _steepest(
    top: int,
    bottom: int,
    z: np.ndarray,
    exits: np.ndarray,
    dx: np.ndarray,
    dy: np.ndarray,
    direction: np.ndarray,
) -> None:
    height, width = z.shape
    steepest = np.empty(width, np.float32)
    for row in range(top, bottom):
        steepest[:] = 0
        for col in range(width):
            is_ground = z[row, col] == z[row, col]
            direction[row, col] = OUTLET if exits[row, col] else _FLAT if is_ground else NO_GROUND
        for k in range(8):
            if 0 <= row + ROW_STEP[k] < height:
                first, last = max(0, -COL_STEP[k]), width - max(0, COL_STEP[k])
                per_metre = np.float32(1 / np.hypot(COL_STEP[k] * dx[row], ROW_STEP[k] * dy[row]))
                here, there = z[row, first:last], z[row + ROW_STEP[k], first + COL_STEP[k] :]
                best, chosen = steepest[first:last], direction[row, first:last]
                for i in range(last - first):
                    drop = (here[i] - there[i]) * per_metre
                    chosen[i] = np.uint8(k) if drop > best[i] else chosen[i]
                    best[i] = drop if drop > best[i] else best[i]


@njit(cache=True, nogil=True)
def _cross_flats(ground: np.ndarray, z: np.ndarray, direction: np.ndarray, width: int) -> None:
    """Grow upstream from each flat's ways out, taking submerged cells first, the lowest first."""
    # Untouched pages of these buffers take no memory.
    queue = np.empty(2 * len(z), np.int32)
    submerged = np.empty(len(z), np.int64)
    bits, steps = ground.view(np.int32), ROW_STEP * width + COL_STEP
    head = tail = waiting = 0
    for cell in range(len(z)):
        if direction[cell] == _FLAT:
            for k in range(8):
                other = cell + steps[k]
                on_grid = 0 <= other < len(z) and 0 <= cell % width + COL_STEP[k] < width
                if on_grid and z[other] == z[cell] and direction[other] <= OUTLET:
                    queue[tail] = other
                    tail += 1
                    break
    while head < tail or waiting:
        if waiting:
            cell = _heap_pop(submerged, waiting) & _CELL_BITS
            waiting -= 1
        else:
            cell = queue[head]
            head += 1
        col = cell % width
        # Straight steps come first, which keeps paths over flats from favouring the diagonals.
        for k in (0, 2, 4, 6, 1, 3, 5, 7):
            other = cell + steps[k]
            on_grid = 0 <= other < len(z) and 0 <= col + COL_STEP[k] < width
            if on_grid and direction[other] == _FLAT and z[other] == z[cell]:
                direction[other] = (k + 4) % 8
                if ground[other] < z[other] and ground[other] != ground[cell]:
                    waiting = _heap_push(submerged, waiting, _heap_entry(bits[other], other))
                else:
                    queue[tail] = other
                    tail += 1
    for cell in range(len(z)):
        if direction[cell] == _FLAT:
            direction[cell] = OUTLET


@njit(cache=True, nogil=True)
def _upstream_first(direction: np.ndarray, steps: np.ndarray) -> np.ndarray:
    donors = np.zeros(len(direction), np.uint8)
    for source in range(len(direction)):
        donors[np.uint32(source + steps[direction[source]])] += direction[source] < OUTLET
    order = np.empty(len(direction), np.int32)
    count = 0
    for start in range(len(direction)):
        cell = np.uint32(start)
        while donors[cell] == 0 and direction[cell] != NO_GROUND:
            order[count] = cell
            count += 1
            donors[cell] = 255
            cell = np.uint32(cell + steps[direction[cell]])
            donors[cell] -= 1
            if cell > start:
                break
    return order[:count]


@njit(cache=True, nogil=True)
def _accumulate(
    values: np.ndarray, direction: np.ndarray, order: np.ndarray, steps: np.ndarray
) -> None:
    for cell in order.view(np.uint32):
        if direction[cell] < OUTLET:
            values[np.uint32(cell + steps[direction[cell]])] += values[cell]


@njit(cache=True, nogil=True)
def _copy_upstream(
    values: np.ndarray,
    targets: np.ndarray,
    direction: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
) -> None:
    for cell in order.view(np.uint32)[::-1]:
        if not targets[cell]:
            values[cell] = values[np.uint32(cell + steps[direction[cell]])]


@njit(cache=True, nogil=True)
def _path(cell: int, direction: np.ndarray, steps: np.ndarray) -> np.ndarray:
    cells = [cell]
    while direction[cells[-1]] < OUTLET:
        cells.append(cells[-1] + steps[direction[cells[-1]]])
    return np.array(cells)
