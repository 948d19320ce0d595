"""Turns an inventory of points, polygons or a raster into a label for every cell."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.io.grid import Grid
from floodxai.io.rasters import is_raster, open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.labels import DRY, FLOODED, UNKNOWN, from_codes, raster_codes
from floodxai.susceptibility.parameters import InventoryParameters

MAX_TYPES = 10
# Keys that no column of a user's table has.
_LABEL, _TYPE = "the label", "the flood type"


@dataclass(frozen=True)
class Inventory:
    """``types`` holds the flat cells of each type of flood. ``caveats`` are for the report."""

    labels: np.ndarray
    types: dict[str, np.ndarray] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)

    def labels_of(self, flood_type: str | None) -> np.ndarray:
        """The labels for one type, where floods of other types are unknown; None is all."""
        if flood_type is None:
            return self.labels
        labels = np.where(self.labels == FLOODED, np.uint8(UNKNOWN), self.labels)
        cells = self.types.get(flood_type, np.empty(0, int))
        labels.flat[cells[self.labels.flat[cells] == FLOODED]] = FLOODED
        return labels


def read_inventory(p: InventoryParameters, grid: Grid, type_column: str | None = None) -> Inventory:
    if p.inventory is None:
        raise InputError("Give a flood inventory.")
    if not is_raster(p.inventory):
        inventory = _from_features(p.inventory, p, grid, type_column)
    elif type_column:
        raise InputError("Flood types need an inventory of points or polygons, not a raster.")
    else:
        inventory = Inventory(_from_raster(p.inventory, p, grid))
    labels = inventory.labels
    if not (labels == FLOODED).any():
        reason = (
            "does not overlap the DEM" if (labels == UNKNOWN).all() else "has no flood on the DEM"
        )
        raise InputError(
            f"The inventory ({p.inventory.name}) {reason}. Check its CRS and its codes."
        )
    if p.surveyed_area:
        outside = ~_covered(p.surveyed_area, "surveyed area", grid)
        lost = np.count_nonzero(outside & (labels == FLOODED))
        feedback.drop("flooded cells", lost, "outside the surveyed area")
        labels[outside] = UNKNOWN
    if p.permanent_water:
        water = _covered(p.permanent_water, "permanent water", grid) & (labels != UNKNOWN)
        feedback.drop("labelled cells", np.count_nonzero(water), "permanent water")
        labels[water] = UNKNOWN
    else:
        inventory.caveats.append(
            "No permanent water was given. Any river channels and lakes that the inventory marks "
            "count as floods; they are easy to find, and flatter the scores."
        )
    if not (labels == FLOODED).any():
        raise InputError("Every flood lies outside the surveyed area or on permanent water.")
    if not (labels == DRY).any():
        raise InputError(
            f"The inventory ({p.inventory.name}) has floods but no dry cells, and a model needs "
            "both. List its code for dry in dry_values, even if that is its nodata value."
        )
    return inventory


def _from_raster(path: Path, p: InventoryParameters, grid: Grid) -> np.ndarray:
    listed = raster_codes([*p.flood_values, *p.dry_values]).tolist()
    raster = open_raster(path, "inventory").keeping(listed)
    labels = np.empty(grid.shape, np.uint8)
    for window in grid.windows(64):
        codes = raster.read_onto(grid, window, categorical=True)[0]
        labels[window.toslices()] = from_codes(codes, p.flood_values, p.dry_values, path.name)
    return labels


def _from_features(
    path: Path, p: InventoryParameters, grid: Grid, type_column: str | None
) -> Inventory:
    from floodxai.io.points import as_points, coordinate_columns, has_geometry
    from floodxai.io.tables import Column, read_table
    from floodxai.io.vectors import clean_geometry
    from floodxai.susceptibility.label_column import names_dry_rows, read_labels

    wanted = {_LABEL: p.label_column, _TYPE: type_column}
    table = read_table(path, {key: Column("text", name) for key, name in wanted.items() if name})
    what = f"inventory ({path.name})"
    layer = clean_geometry(as_points(table, path.name), what, ["point", "polygon"], grid.crs)
    position = () if has_geometry(table) else coordinate_columns(table.columns, path.name) or ()
    attributes = layer.drop(columns=[layer.geometry.name, *position])
    if type_column and not names_dry_rows(attributes[_TYPE]):
        attributes = attributes.drop(columns=_TYPE)
    _, own = read_labels(attributes, p, path.name, chosen=_LABEL if p.label_column else None)
    feedback.drop("inventory features", (own == UNKNOWN).sum(), "neither flooded nor dry")
    off_grid = ~layer.intersects(grid.outline())
    feedback.drop("inventory features", off_grid.sum(), "outside the DEM")
    inventory = Inventory(np.full(grid.shape, UNKNOWN, np.uint8))
    if off_grid.all():
        return inventory
    if (own == DRY).any():
        inventory.labels[_cells(layer[own == DRY], grid)] = DRY
    else:
        inventory.labels[:] = DRY
        where = "of the surveyed area" if p.surveyed_area else "of the DEM"
        inventory.caveats.append(
            f"The inventory lists only floods, so every other cell {where} counts as dry. Floods "
            "that nobody recorded lower the scores, and the map leans towards where people looked."
        )
    floods = layer[own == FLOODED]
    inventory.labels[_cells(floods, grid)] = FLOODED
    if type_column:
        types = floods.groupby(floods[_TYPE].str.lower())
        if types.ngroups > MAX_TYPES:
            raise InputError(f"{type_column} has {types.ngroups} types; the limit is {MAX_TYPES}.")
        inventory.types.update({name: np.flatnonzero(_cells(part, grid)) for name, part in types})
    return inventory


def _cells(layer: Any, grid: Grid) -> np.ndarray:
    """The covered cells. A polygon smaller than a cell still marks one."""
    from floodxai.io.burning import burn

    parts = layer.geometry.explode()
    return burn(np.concatenate([parts.to_numpy(), parts.representative_point().to_numpy()]), grid)


def _covered(path: Path, what: str, grid: Grid) -> np.ndarray:
    if is_raster(path):
        raster, covered = open_raster(path, what), np.empty(grid.shape, bool)
        for window in grid.windows(64):
            covered[window.toslices()] = (
                np.abs(raster.read_onto(grid, window, categorical=True)[0]) > 0
            )
    else:
        from floodxai.io.burning import burn
        from floodxai.io.vectors import read_vector

        covered = burn(
            read_vector(path, what, ["polygon", "line"], grid.crs).geometry.to_numpy(), grid
        )
    if not covered.any():
        raise InputError(f"The {what} ({path.name}) does not touch the DEM. Check its CRS.")
    return covered
