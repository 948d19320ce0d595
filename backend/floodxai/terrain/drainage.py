"""The drainage of a DEM: its flow, the area behind each cell, and its rivers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floodxai.io.burning import burn
from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.terrain import inflows
from floodxai.terrain.dem import Dem
from floodxai.terrain.depressions import edge_cells
from floodxai.terrain.flow import Flow, route

# What a river is taken to bring across the edge when its real catchment is not given.
ASSUMED_INFLOW_KM2 = 10.0
_PLACES_NAMED = 5


@dataclass(frozen=True)
class DrainageInputs:
    """What the user knows about the rivers. ``inflows`` are points with an area in km²."""

    rivers: Path | None = None
    river_area_km2: float = 1.0
    inflows: Path | None = None
    inflow_area_column: str = "area_km2"

    def contents(self) -> list[object]:
        """All that the drainage depends on here, wherever the layers are stored."""
        found: list[object] = [self.river_area_km2, self.inflow_area_column]
        for role, path in (("rivers", self.rivers), ("inflows", self.inflows)):
            if path:
                from floodxai.io.tables import read_table

                layer = read_table(path, {})
                found += [role, str(getattr(layer, "crs", "")), layer.to_csv()]
        return found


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


def find_drainage(dem: Dem, inputs: DrainageInputs) -> Drainage:
    exits = edge_cells(dem.elevation)
    edge = np.flatnonzero(exits)
    reach = inflows.valley_radius_cells(dem.grid)
    entering = _given_inflows(dem, inputs) if inputs.inflows else {}
    mapped = None
    if inputs.rivers:
        rivers = _mapped_rivers(dem, inputs.rivers)
        mapped = np.flatnonzero(rivers)
        new = _away_from(inflows.mapped_entries(dem, rivers, edge), entering, dem.grid, reach)
        entering |= dict.fromkeys(new, ASSUMED_INFLOW_KM2)
        _tell(new, dem.grid, "Mapped rivers enter")
        del rivers
    # A river that is known to come in here must not drain straight back out.
    for cell in entering:
        exits[inflows.around(cell, reach // 2, dem.grid.width)] = False
    exits.flat[edge[dem.elevation.ravel()[edge].argmin()]] = True
    flow = route(dem, exits)
    del exits
    suspects = inflows.suspected_entries(dem, flow, edge)
    new = _away_from(list(suspects), entering, dem.grid, 2 * reach)
    entering |= {suspects[cell]: ASSUMED_INFLOW_KM2 for cell in new}
    _tell(new, dem.grid, "Rivers seem to enter")
    return Drainage(flow, flow.upstream_area_km2(entering), inputs.river_area_km2, mapped)


def _away_from(cells: list[int], known: dict[int, float], grid: Grid, reach: int) -> list[int]:
    rows, cols = np.divmod(np.array(list(known), int), grid.width)
    return [
        c for c in cells if (np.hypot(rows - c // grid.width, cols - c % grid.width) > reach).all()
    ]


def _tell(cells: list[int], grid: Grid, opening: str) -> None:
    if not cells:
        return
    x, y = grid.centres(*np.divmod(np.array(cells[:_PLACES_NAMED]), grid.width))
    digits = 4 if grid.crs.is_geographic else 0
    places = "; ".join(
        f"{east:.{digits}f}, {north:.{digits}f}" for east, north in zip(x, y, strict=True)
    )
    more = f" and {len(cells) - _PLACES_NAMED} more" if len(cells) > _PLACES_NAMED else ""
    feedback.warn(
        f"{opening} across the edge of the DEM, near {places}{more}. Each was taken to bring "
        f"{ASSUMED_INFLOW_KM2:g} km² of catchment. Give their real areas as inflow points."
    )


def _mapped_rivers(dem: Dem, path: Path) -> np.ndarray:
    from floodxai.io.vectors import read_vector

    layer = read_vector(path, "river layer", ["line", "polygon"], dem.grid.crs)
    rivers = burn(layer.geometry.to_numpy(), dem.grid) & ~np.isnan(dem.elevation)
    if not rivers.any():
        raise InputError(f"No river of {path.name} lies on the DEM. Check both layers' CRS.")
    return rivers


def _given_inflows(dem: Dem, inputs: DrainageInputs) -> dict[int, float]:
    """Each point's area, at the lowest ground close to it."""
    from floodxai.io.points import as_points
    from floodxai.io.tables import Column, read_table
    from floodxai.io.vectors import clean_geometry

    path = Path(inputs.inflows or "")
    table = read_table(path, {"area_km2": Column("number", inputs.inflow_area_column, unit="km²")})
    points = clean_geometry(
        as_points(table, path.name), f"inflow layer ({path.name})", ["point"], dem.grid.crs
    )
    places = points.geometry.representative_point()
    cols, rows = np.floor(~dem.grid.transform @ (places.x.to_numpy(), places.y.to_numpy()))
    snap = max(2, inflows.valley_radius_cells(dem.grid) // 5)
    entering: dict[int, float] = {}
    for number, (row, col, area) in enumerate(zip(rows, cols, points["area_km2"], strict=True), 1):
        if not area > 0:
            raise InputError(f"Inflow point {number} of {path.name} needs an area above 0 km².")
        top, left = max(int(row) - snap, 0), max(int(col) - snap, 0)
        near = dem.elevation[top : max(int(row) + snap + 1, 0), left : max(int(col) + snap + 1, 0)]
        if np.isnan(near).all():
            raise InputError(f"Inflow point {number} of {path.name} is not on the DEM.")
        down, across = np.unravel_index(np.nanargmin(near), near.shape)
        cell = int((top + down) * dem.grid.width + left + across)
        entering[cell] = entering.get(cell, 0) + area
    return entering
