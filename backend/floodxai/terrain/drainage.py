"""The drainage of a DEM: its flow, the area behind each cell, and its rivers.

A river that enters across the edge of a clipped DEM would pass for a headwater, and is sought.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from rasterio import warp
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.words import listed
from floodxai.terrain import surface
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import Flow, route

# What a river is taken to bring across the edge when its real catchment is not given.
ASSUMED_INFLOW_KM2 = 10.0
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)

VALLEY_RADIUS_M = 1000.0
MIN_VALLEY_DEPTH_M = 1.0
# Over one radius, a river's floor falls by less than this share of its valley's depth.
MAX_FALL_SHARE = 0.5
# A dam or a bridge may stand this share of the valley's depth above the floor.
MAX_BARRIER_SHARE = 0.5
MIN_RUN_RADII = 3
_SEARCH_RADII = 8
_MAX_CANDIDATES = 500
_EIGHT_WAYS = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Rivers:
    """What is known about the rivers. Cells are flat numbers on the DEM's grid.

    Attributes:
        area_km2: The catchment at which a stream counts as a river.
        mapped_cells: The cells of mapped rivers, which then stand in place of those streams.
        inflows_km2: The catchment that enters the DEM at each of some cells. It is 0 where the user
            knows that no river enters.
    """

    area_km2: float = 1.0
    mapped_cells: np.ndarray | None = None
    inflows_km2: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Drainage:
    flow: Flow
    area_km2: np.ndarray
    river_area_km2: float
    mapped_cells: np.ndarray | None

    def streams(self, area_km2: float) -> np.ndarray:
        """Cells that drain this area. If none does, the DEM's largest stream stands in."""
        return self.area_km2 >= min(area_km2, np.fmax.reduce(self.area_km2, axis=None) / 2)

    def rivers(self) -> np.ndarray:
        if self.mapped_cells is None:
            return self.streams(self.river_area_km2)
        rivers = np.zeros(self.area_km2.shape, bool)
        rivers.flat[self.mapped_cells] = True
        return rivers

    def channels(self) -> np.ndarray:
        """Rivers and routed streams together: water can run beside a mapped line and miss it."""
        channels = self.streams(self.river_area_km2)
        if self.mapped_cells is not None:
            channels.flat[self.mapped_cells] = True
        return channels


def find_drainage(dem: Dem, rivers: Rivers) -> Drainage:
    """Route the flow, and add the catchments of rivers that enter: given, mapped or suspected."""
    with dem.bridged() as whole:
        exits = whole.exits()
        edge, reach = np.flatnonzero(exits), valley_radius_cells(dem.grid)
        entering, found = dict(rivers.inflows_km2), list[int]()
        if rivers.mapped_cells is not None:
            mapped = _mapped_entries(whole, rivers.mapped_cells, edge)
            found = _away_from(mapped, entering, dem.grid, reach)
            entering |= dict.fromkeys(found, ASSUMED_INFLOW_KM2)
            _warn_of_entries(found, dem.grid, "Mapped rivers enter")
        # A river that is known to come in here must not drain straight back out.
        for cell in filter(entering.get, entering):
            exits[_around(cell, reach // 2, dem.grid.width)] = False
        lowest_exit = edge[whole.elevation.ravel()[edge].argmin()]
        exits.flat[lowest_exit] = True
        flow = route(whole, exits)
        del exits
        suspects = _suspected_entries(whole, flow, edge)
    new = _away_from(list(suspects), entering, dem.grid, 2 * reach)
    entering |= {suspects[cell]: ASSUMED_INFLOW_KM2 for cell in new}
    _warn_of_entries(new, dem.grid, "Rivers seem to enter")
    if found := [*found, *new]:
        _mark_entries(dict.fromkeys(found) | dict(rivers.inflows_km2), dem.grid)
    return Drainage(flow, flow.upstream_area_km2(entering), rivers.area_km2, rivers.mapped_cells)


def _away_from(cells: list[int], known: dict[int, float], grid: Grid, reach: int) -> list[int]:
    others = np.array(list(known), int)
    return [cell for cell in cells if (cells_apart(cell, others, grid.width) > reach).all()]


def cells_apart(first: int | np.ndarray, second: int | np.ndarray, width: int) -> np.ndarray:
    return np.hypot(first // width - second // width, first % width - second % width)


def _warn_of_entries(cells: list[int], grid: Grid, opening: str) -> None:
    if not cells:
        return
    sides = listed(list(dict.fromkeys(_side(cell, grid) for cell in cells)))
    feedback.warn(
        f"{opening} across the edge of the DEM, in the {sides}. Their catchments beyond it are "
        "unknown, and were guessed. Type the real areas into the layer of entering rivers, and "
        "give it as inflow points."
    )


def _side(cell: int, grid: Grid) -> str:
    row, col = divmod(cell, grid.width)
    east = (col / grid.width - 0.5) * np.sign(grid.transform.a)
    north = (row / grid.height - 0.5) * np.sign(grid.transform.e)
    return _COMPASS[round(np.arctan2(east, north) / (np.pi / 4)) % len(_COMPASS)]


def _mark_entries(areas_km2: Mapping[int, float | None], grid: Grid) -> None:
    """Given areas are among them, so that the layer is whole when it is handed back.

    A guessed area is left empty: handed back, it would count as known.
    """
    x, y = grid.centres(*np.divmod(np.array(list(areas_km2)), grid.width))
    positions = zip(*warp.transform(grid.crs, "EPSG:4326", x, y), strict=True)
    rows = [
        {"longitude": lon, "latitude": lat, "place": _side(cell, grid), "area_km2": area}
        for (cell, area), (lon, lat) in zip(areas_km2.items(), positions, strict=True)
    ]
    feedback.mark(feedback.Places("inflows", "Entering rivers", rows))


def valley_radius_cells(grid: Grid) -> int:
    """Wide enough to span a valley, and small beside the DEM."""
    spanning = max(VALLEY_RADIUS_M / grid.cell_size_m, 20)
    small_beside_dem = min(grid.shape) / 15
    return int(max(2, min(spanning, small_beside_dem)))


def _suspected_entries(dem: Dem, flow: Flow, edge: np.ndarray) -> dict[int, int]:
    """Where the floor of a gentle valley crosses the edge and drains far inwards.

    Maps the flat cell of each crossing to the first cell whose water does run inwards. The crossing
    itself may drain back over the edge, on a flat reach or behind a dam.
    """
    reach = valley_radius_cells(dem.grid)
    depth = -surface.above_mean(dem, reach * dem.grid.cell_size_m).ravel()[edge]
    above_floor = surface.above_lowest(dem, reach * dem.grid.cell_size_m).ravel()[edge]
    on_floor = (depth >= MIN_VALLEY_DEPTH_M) & (above_floor <= MAX_FALL_SHARE * depth)
    cells, depth = edge[on_floor], depth[on_floor]
    starts = {
        int(cells[i]): _inward_start(dem, flow, cells[i], MAX_BARRIER_SHARE * depth[i], reach)
        for i in spread_out(cells, -depth, dem.grid.width, 2 * reach)
    }
    return {cell: start for cell, start in starts.items() if start is not None}


def _mapped_entries(dem: Dem, river_cells: np.ndarray, edge: np.ndarray) -> list[int]:
    """The flat cells at which mapped rivers come in.

    A connected network leaves by its lowest crossing of the edge, and enters by higher ones.
    """
    rivers = np.zeros(dem.grid.shape, bool)
    rivers.flat[river_cells] = True
    network = ndimage.label(rivers, _EIGHT_WAYS)[0]
    crossings = edge[rivers.ravel()[edge]]
    heights, owners = dem.elevation.ravel()[crossings], network.ravel()[crossings]
    del network, rivers
    reach = valley_radius_cells(dem.grid)
    entries = []
    for i in spread_out(crossings, heights, dem.grid.width, reach):
        same_network = np.flatnonzero(owners == owners[i])
        lowest = same_network[heights[same_network].argmin()]
        apart = cells_apart(crossings[i], crossings[lowest], dem.grid.width)
        if heights[i] > heights[lowest] and apart > MIN_RUN_RADII * reach:
            entries.append(int(crossings[i]))
    return entries


def _around(cell: int, reach: int, width: int) -> tuple[slice, slice]:
    row, col = divmod(int(cell), width)
    return np.s_[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1]


def spread_out(cells: np.ndarray, rank: np.ndarray, width: int, gap: int) -> list[int]:
    """Positions of cells more than ``gap`` apart, taking the lowest ranks first."""
    left = np.argsort(rank, kind="stable")
    kept: list[int] = []
    while len(left) and len(kept) < _MAX_CANDIDATES:
        kept.append(left[0])
        left = left[cells_apart(cells[left], cells[left[0]], width) > gap]
    return kept


def _inward_start(dem: Dem, flow: Flow, cell: int, barrier_m: float, reach: int) -> int | None:
    """The closest low cell behind a crossing whose water runs far inwards and downhill."""
    width, level = dem.grid.width, dem.elevation.flat[cell]
    row, col = divmod(cell, width)
    window = _around(cell, _SEARCH_RADII * reach, width)
    top, left = window[0].start, window[1].start
    # On fine grids every few cells will do; the lattice passes through the crossing itself.
    step = max(1, reach // 30)
    top, left = top + (row - top) % step, left + (col - left) % step
    near = dem.elevation[top : window[0].stop : step, left : window[1].stop : step]
    pools = ndimage.label(near <= level + barrier_m, _EIGHT_WAYS)[0]
    own_pool = pools == pools[(row - top) // step, (col - left) // step]
    rows, cols = np.nonzero(own_pool & (near <= level))
    rows, cols = rows * step + top, cols * step + left
    nearest_first = np.argsort(np.hypot(rows - row, cols - col), kind="stable")
    # Every close cell is tried, and ever fewer of the far ones.
    tried = np.unique(np.geomspace(1, len(rows), 40).astype(int) - 1)
    for index in nearest_first[tried]:
        start = int(rows[index] * width + cols[index])
        outlet = int(flow.path(start)[-1])
        run = cells_apart(np.array([cell, start]), outlet, width).min()
        if run > MIN_RUN_RADII * reach and dem.elevation.flat[outlet] < level - barrier_m:
            return start
    return None
