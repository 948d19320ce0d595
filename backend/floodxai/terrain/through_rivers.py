"""Finds the rivers that pass through a DEM, and how large they are.

Flow accumulation sees only the catchment inside the DEM, and on a plain a river may even drain out
at both ends. Its valley tells more: the deeper and gentler it is, the further the river has come.
"""

from collections.abc import Mapping

import numpy as np

from floodxai.terrain import surface
from floodxai.terrain.dem import Dem
from floodxai.terrain.drainage import MAX_BARRIER_SHARE, cells_apart, spread_out
from floodxai.terrain.flow import Flow, route

VALLEY_RADIUS_M = 3000.0
MIN_VALLEY_DEPTH_M = 0.3
# A gentler fall than this is lost in a DEM's error.
MIN_GRADIENT = 1e-4
MAX_CATCHMENT_KM2 = 10_000.0
_CROSSINGS_TRIED = 12


def catchments_km2(dem: Dem, inflows_km2: Mapping[int, float]) -> np.ndarray:
    """The area behind each cell, with that of the rivers which enter across the edge.

    Args:
        dem: Ground without voids. It is routed a dozen times, so it should be coarse.
        inflows_km2: The known catchments that enter, by flat cell. They replace any estimate.
    """
    flow = route(dem)
    area = np.nan_to_num(flow.upstream_area_km2())
    reach = _valley_radius_cells(dem)
    known = np.array(list(inflows_km2), int)
    for cell, depth_m in _valley_crossings(dem, reach).items():
        if (cells_apart(cell, known, dem.grid.width) > reach).all():
            course = _course_inwards(dem, flow, cell, 2 * reach)
            area.flat[course] = np.maximum(area.flat[course], _catchment_km2(dem, course, depth_m))
    for cell, inflow_km2 in inflows_km2.items():
        course = _course_inwards(dem, flow, cell, 2 * reach)
        area.flat[course] = np.maximum(area.flat[course], inflow_km2)
    return area


def _valley_radius_cells(dem: Dem) -> int:
    side = np.sqrt(np.count_nonzero(~np.isnan(dem.elevation)))
    spanning = max(VALLEY_RADIUS_M / dem.grid.cell_size_m, 10)
    return max(3, int(min(spanning, side / 6)))


def _valley_crossings(dem: Dem, reach: int) -> dict[int, float]:
    """The lowest cell of each of the deepest valleys at the edge, with the valley's depth."""
    edge, width = np.flatnonzero(dem.exits()), dem.grid.width
    depth = -surface.above_mean(dem, reach * dem.grid.cell_size_m).ravel()[edge]
    cells, depth = edge[depth > MIN_VALLEY_DEPTH_M], depth[depth > MIN_VALLEY_DEPTH_M]
    crossings: dict[int, float] = {}
    for deepest in spread_out(cells, -depth, width, reach)[:_CROSSINGS_TRIED]:
        near = edge[cells_apart(edge, cells[deepest], width) <= reach / 2]
        crossings.setdefault(int(near[dem.elevation.flat[near].argmin()]), float(depth[deepest]))
    return crossings


def _course_inwards(dem: Dem, flow: Flow, cell: int, closed_cells: int) -> np.ndarray:
    """The way that water takes from a cell when it cannot leave by the edge nearby."""
    course = flow.path(cell)
    if cells_apart(cell, course[-1], dem.grid.width) >= closed_cells:
        return course
    exits = dem.exits()
    edge = np.flatnonzero(exits)
    exits.flat[edge[cells_apart(edge, cell, dem.grid.width) < closed_cells]] = False
    return route(dem, exits).path(cell) if exits.any() else course


def _catchment_km2(dem: Dem, course: np.ndarray, depth_m: float) -> float:
    """A river is at least as long as it needs to climb out of its valley, at its own gradient.

    Hack's law, L = 1.4 A^0.6, turns that length into an area. A course that has to cross a divide
    is no river.
    """
    bed = dem.elevation.flat[course]
    length_m = len(course) * dem.grid.cell_size_m
    is_short = len(course) <= _valley_radius_cells(dem)
    if is_short or bed.max() - bed[0] >= MAX_BARRIER_SHARE * depth_m:
        return 0.0
    gradient = max(float(np.ptp(bed)) / length_m, MIN_GRADIENT)
    upstream_km = depth_m / gradient / 1000
    return min((upstream_km / 1.4) ** (1 / 0.6), MAX_CATCHMENT_KM2)
