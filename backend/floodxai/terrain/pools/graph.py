"""Cuts a DEM into pools, each with a volume curve and saddles to its neighbours.

A pool is the part of a hollow's catchment that lies in one square block. It has one water level.
The blocks are what lets friction tilt the surface of a long pond or of a surge on its way inland.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import coo_array, csgraph

# What ``Pools.label`` holds where there is no pool.
OUTSIDE, SEA = -1, -2

BLOCK_M = 28.0
SHALLOWEST_HOLLOW_M = 0.05
# A night's run takes time in proportion to the pools, so a large DEM gets larger ones.
MOST_BLOCKS, MOST_POOLS = 8_000, 30_000
_FEWEST_CELLS_ACROSS, _DEEPEST_MERGED_M = 3, 0.25
_VOLUME_KNOTS, MEDIAN_KNOT, _SECTION_KNOTS = 24, 15, 8
# A pool below this share of a block is a scrap.
_SCRAP_SHARE = 0.2
_SIDES = ((0, -1), (-1, 0), (0, 1), (1, 0))


class Saddles(NamedTuple):
    """The boundaries between pools. ``other`` is a pool, ``SEA`` or ``OUTSIDE``.

    ``section`` is a curve of the area of flow by level, and ``length_m`` the way between centres.
    """

    pool: np.ndarray
    other: np.ndarray
    crest: np.ndarray
    length_m: np.ndarray
    section: np.ndarray


class Pools(NamedTuple):
    """A DEM as pools. A curve is (knot, 3): a level, the amount below it, and its rate above.

    Attributes:
        label: Each cell's pool, or ``SEA`` or ``OUTSIDE``.
        volume: For each pool, a curve of cubic metres by level.
        shores: The saddles to the sea and to the outside.
        saddles: The saddles between pools, as forests in which ``other`` is the parent of
            ``pool`` and children come first. The first forest holds the lowest ways.
        forest_starts: Where each forest starts among the saddles, and where the last one ends.
        sea_reach: The lowest tide that has a way into each pool; infinite if none has.
    """

    label: np.ndarray
    volume: np.ndarray
    shores: Saddles
    saddles: Saddles
    forest_starts: np.ndarray
    sea_reach: np.ndarray

    def depth(
        self, levels: np.ndarray, ground: np.ndarray, label: np.ndarray, sea_m: float = np.nan
    ) -> np.ndarray:
        """The depth over ground in the pools ``label``, given their levels and the sea's."""
        surface = np.append(levels, [sea_m, np.nan]).astype(np.float32)[label]
        return np.maximum(surface - ground, 0)


def find_pools(
    elevation: np.ndarray,
    cell_m: tuple[float, float],
    sea: np.ndarray | None = None,
    block_m: float = BLOCK_M,
) -> Pools:
    """Cut the ground into pools.

    Cells meet along their sides only, so a diagonal dike of one cell holds. A hollow that is too
    shallow to count joins its neighbour, but keeps its rim as a barrier.

    Args:
        elevation: Float32 heights in metres. Water leaves at NaN and at the border, so bridge the
            voids first, with ``Dem.bridged``.
        cell_m: The width and the height of a cell.
        sea: True where the tide sets the level.
        block_m: The side of the blocks, unless the DEM is so large that they must be larger.

    Example:
        >>> two_pits = np.array([[9, 9, 9, 9, 9], [9, 1, 4, 2, 9], [9, 9, 9, 9, 9]], np.float32)
        >>> pools = find_pools(two_pits, cell_m=(1, 1))
        >>> print(pools.label[1], pools.saddles.crest)
        [0 0 0 1 1] [4.]
    """
    cell_area = cell_m[0] * cell_m[1]
    sea = np.zeros(elevation.shape, bool) if sea is None else sea
    land = ~np.isnan(elevation) & ~sea
    block = max(
        round(block_m / math.sqrt(cell_area)),
        math.ceil(math.sqrt(np.count_nonzero(land) / MOST_BLOCKS)),
        _FEWEST_CELLS_ACROSS,
    )
    shallowest = SHALLOWEST_HOLLOW_M
    while True:
        label, barrier, count = _label_hollows(elevation, land, block, shallowest)
        count = _join_scraps(label, barrier, count, _SCRAP_SHARE * block**2, shallowest)
        if count <= MOST_POOLS or shallowest > _DEEPEST_MERGED_M:
            break
        block, shallowest = math.ceil(1.25 * block), 1.5 * shallowest
    label[sea] = SEA
    volume = _curves(label.ravel(), elevation.ravel(), count, _VOLUME_KNOTS)
    volume[:, :, 1:] *= cell_area
    barrier[sea] = elevation[sea]
    every = _find_saddles(label, barrier, count, cell_m)
    shores = _chosen(every, every.other < 0)
    saddles, starts = _as_forests(_chosen(every, every.other >= 0), count)
    reach = _sea_reach(shores, _chosen(saddles, slice(*starts[:2])), count)
    return Pools(label, volume, shores, saddles, starts, reach)


def _chosen(saddles: Saddles, which: np.ndarray | slice) -> Saddles:
    return Saddles(*(values[which] for values in saddles))


@njit(cache=True, nogil=True)
def _label_hollows(
    z: np.ndarray, land: np.ndarray, block: int, shallowest: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each cell's pool, the level at which the pool's water gets to it, and the count of pools."""
    label = np.full(z.shape, OUTSIDE, np.int32)
    barrier = np.full(z.shape, np.nan, np.float32)
    count = 0
    for top in range(0, z.shape[0], block):
        for left in range(0, z.shape[1], block):
            rows, cols = slice(top, top + block), slice(left, left + block)
            ground = np.where(land[rows, cols], z[rows, cols], np.float32(np.inf))
            count = _label_block(ground, shallowest, count, label[rows, cols], barrier[rows, cols])
    return label, barrier, count


@njit(cache=True, nogil=True)
def _label_block(
    ground: np.ndarray, shallowest: float, count: int, label: np.ndarray, barrier: np.ndarray
) -> int:
    """Raise a level through the block. A hollow is known by its pit."""
    height, width = ground.shape
    z = ground.ravel()
    order = np.argsort(z, kind="mergesort")[: np.isfinite(z).sum()]
    pit = np.full(len(z), -1)
    merged_into, merged_at = np.arange(len(z)), z.copy()
    met = np.empty(4, np.int64)
    for cell in order:
        row, col = divmod(cell, width)
        lowest, meeting = cell, 0
        for down, right in _SIDES:
            other = cell + down * width + right
            if 0 <= row + down < height and 0 <= col + right < width and pit[other] >= 0:
                if meeting == 0 or z[other] < z[lowest]:
                    lowest = other
                met[meeting] = pit[other]
                meeting += 1
        own = _last_merged(merged_into, pit[lowest]) if meeting else cell
        for neighbour in met[:meeting]:
            deeper, shallower = own, _last_merged(merged_into, neighbour)
            if z[shallower] < z[deeper]:
                deeper, shallower = shallower, deeper
            if shallower != deeper and z[cell] - z[shallower] < shallowest:
                merged_into[shallower], merged_at[shallower], own = deeper, z[cell], deeper
        pit[cell] = own
    number = np.full(len(z), -1)
    for cell in order:
        own, level = pit[cell], z[cell]
        while merged_into[own] != own:
            own, level = merged_into[own], max(level, merged_at[own])
        if number[own] < 0:
            number[own] = count
            count += 1
        row, col = divmod(cell, width)
        label[row, col], barrier[row, col] = number[own], level
    return count


@njit(cache=True, nogil=True, inline="always")
def _last_merged(merged_into: np.ndarray, pit: int) -> int:
    while merged_into[pit] != pit:
        pit = merged_into[pit]
    return pit


@njit(cache=True, nogil=True)
def _join_scraps(
    label: np.ndarray, barrier: np.ndarray, count: int, fewest_cells: float, shallowest: float
) -> int:
    """Give each scrap of a slope that a block has cut off to the pool below. Returns the count."""
    cells, floor = np.zeros(count), np.full(count, np.inf)
    spill, below = np.full(count, np.inf), np.arange(count)
    for (row, col), pool in np.ndenumerate(label):
        if pool < 0:
            continue
        cells[pool] += 1
        floor[pool] = min(floor[pool], barrier[row, col])
        for down, right in _SIDES:
            inside = 0 <= row + down < label.shape[0] and 0 <= col + right < label.shape[1]
            other = label[row + down, col + right] if inside else OUTSIDE
            if other != pool:
                crest = barrier[row, col]
                if other >= 0:
                    crest = max(crest, barrier[row + down, col + right])
                if crest < spill[pool]:
                    spill[pool], below[pool] = crest, other
    number, kept = np.full(count, -1), np.ones(count, np.bool_)
    for pool in np.argsort(floor, kind="mergesort"):
        number[pool] = pool
        is_scrap = cells[pool] < fewest_cells and spill[pool] - floor[pool] < shallowest
        if is_scrap and below[pool] >= 0 and number[below[pool]] >= 0:
            number[pool], kept[pool] = number[below[pool]], False
    number = (np.cumsum(kept) - 1)[number]
    for (row, col), pool in np.ndenumerate(label):
        if pool >= 0:
            label[row, col] = number[pool]
    return kept.sum()


@njit(cache=True, nogil=True)
def _curves(group: np.ndarray, heights: np.ndarray, count: int, knots: int) -> np.ndarray:
    """For each group, the summed depth over its heights by level. Negative groups are skipped.

    The knots are quantiles, closer together at the bottom, so they follow the ground's own steps.
    """
    ends = np.zeros(count + 1, np.int64)
    for member in group:
        if member >= 0:
            ends[member + 1] += 1
    ends = np.cumsum(ends)
    grouped, filled = np.empty(ends[-1], heights.dtype), ends.copy()
    for at, member in enumerate(group):
        if member >= 0:
            grouped[filled[member]] = heights[at]
            filled[member] += 1
    curves = np.empty((count, knots, 3))
    quantiles = np.linspace(0, 1, knots) ** 1.5
    for member in range(count):
        z = np.sort(grouped[ends[member] : ends[member + 1]]).astype(np.float64)
        below = np.append(0, np.cumsum(np.diff(z) * np.arange(1, len(z))))
        ranks = (quantiles * (len(z) - 1) + 0.5).astype(np.int64)
        curve = curves[member]
        curve[:, 0], curve[:, 1], curve[-1, 2] = z[ranks], below[ranks], len(z)
        for k in range(knots - 2, -1, -1):
            rise = curve[k + 1, 0] - curve[k, 0]
            curve[k, 2] = (curve[k + 1, 1] - curve[k, 1]) / rise if rise else curve[k + 1, 2]
    return curves


def _find_saddles(
    label: np.ndarray, barrier: np.ndarray, count: int, cell_m: tuple[float, float]
) -> Saddles:
    label = np.pad(label, 1, constant_values=OUTSIDE)
    barrier = np.pad(barrier, 1, constant_values=np.nan)
    sides = []
    for near, far, side_m in (
        (np.s_[:, :-1], np.s_[:, 1:], cell_m[1]),
        (np.s_[:-1], np.s_[1:], cell_m[0]),
    ):
        crossing = (label[near] != label[far]) & ((label[near] >= 0) | (label[far] >= 0))
        pair = np.sort([label[near][crossing], label[far][crossing]], axis=0).astype(np.int64)
        crest = np.fmax(barrier[near][crossing], barrier[far][crossing])
        sides.append((pair[1] * (count - SEA) + pair[0] - SEA, crest, np.full(len(crest), side_m)))
    pairs, crests, sides_m = map(np.concatenate, zip(*sides, strict=True))
    pairs, saddle = np.unique(pairs, return_inverse=True)
    pool, other = pairs // (count - SEA), pairs % (count - SEA) + SEA
    section = _curves(saddle, crests, len(pairs), _SECTION_KNOTS)
    section[:, :, 1:] *= (np.bincount(saddle, sides_m) / np.bincount(saddle))[:, None, None]
    centre, cells = _centres(label, count)
    between = np.hypot(*((centre[pool] - centre[np.maximum(other, 0)]) * cell_m).T)
    to_shore = np.sqrt(cells[pool] * cell_m[0] * cell_m[1]) / 2
    length_m = np.maximum(np.where(other < 0, to_shore, between), min(cell_m))
    return Saddles(pool, other, section[:, 0, 0].copy(), length_m, section)


@njit(cache=True, nogil=True)
def _centres(label: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pool's mean column and row, and its cells."""
    sums, cells = np.zeros((count, 2)), np.zeros(count)
    for (row, col), pool in np.ndenumerate(label):
        if pool >= 0:
            sums[pool, 0] += col
            sums[pool, 1] += row
            cells[pool] += 1
    return sums / cells.reshape(-1, 1), cells


def _as_forests(saddles: Saddles, count: int) -> tuple[Saddles, np.ndarray]:
    """Peel off minimum spanning forests until no saddle is left, which takes about three."""
    saddles = _chosen(saddles, np.argsort(saddles.crest, kind="stable"))
    left = np.arange(len(saddles.crest))
    forests, children = [left[:0]], [left[:0]]
    while len(left):
        # As its weight, a saddle's number both ranks and names it. Zero would mean no saddle.
        ends = saddles.pool[left].astype(np.int32), saddles.other[left].astype(np.int32)
        forest = csgraph.minimum_spanning_tree(coo_array((left + 1.0, ends), (count, count)))
        chosen = forest.data.astype(int) - 1
        order, child = _leaves_first(saddles.pool[chosen], saddles.other[chosen], count)
        forests.append(chosen[order])
        children.append(child)
        left = np.setdiff1d(left, chosen)
    ordered, child = _chosen(saddles, np.concatenate(forests)), np.concatenate(children)
    starts = np.cumsum([len(forest) for forest in forests] + [0] * (len(forests) == 1))
    return ordered._replace(pool=child, other=ordered.pool + ordered.other - child), starts


@njit(cache=True, nogil=True)
def _leaves_first(first: np.ndarray, second: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """A forest's edges in an order in which each cuts off a leaf, and those leaves."""
    degree, edge_sum = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for edge in range(len(first)):
        for end in (first[edge], second[edge]):
            degree[end] += 1
            edge_sum[end] += edge
    order, leaves, done = np.empty_like(first), np.empty_like(first), 0
    for start in range(count):
        leaf = start
        while degree[leaf] == 1:
            edge = edge_sum[leaf]
            order[done], leaves[done], degree[leaf] = edge, leaf, 0
            done += 1
            leaf = first[edge] + second[edge] - leaf
            degree[leaf] -= 1
            edge_sum[leaf] -= edge
    return order, leaves


@njit(cache=True, nogil=True)
def _sea_reach(shores: Saddles, lowest_ways: Saddles, count: int) -> np.ndarray:
    reach = np.full(count, np.inf)
    from_sea = shores.other == SEA
    reach[shores.pool[from_sea]] = shores.crest[from_sea]
    child, parent, crest = lowest_ways.pool, lowest_ways.other, lowest_ways.crest
    for way in range(len(crest)):
        reach[parent[way]] = min(reach[parent[way]], max(reach[child[way]], crest[way]))
    for way in range(len(crest) - 1, -1, -1):
        reach[child[way]] = min(reach[child[way]], max(reach[parent[way]], crest[way]))
    return reach
