"""Turns an inventory of points, polygons or a raster into a label for every cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.io.burning import burn
from floodxai.io.grid import Grid
from floodxai.io.rasters import is_raster, open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.susceptibility.labels import (
    DRY,
    FLOODED,
    LABEL_KEY,
    TYPE_KEY,
    UNKNOWN,
    Labelling,
    names_dry_rows,
    other_codes,
    read_labels,
)
from floodxai.susceptibility.study_area import StudyArea

WATER = 254
MAX_TYPES = 10


@dataclass(frozen=True)
class Inventory:
    """``types`` holds the flat cells of each type of flood. ``caveats`` are for the report.

    ``presence_only`` means points with no dry ones, so that the dry cells are merely unreported.
    """

    labels: np.ndarray
    types: dict[str, np.ndarray] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    presence_only: bool = False

    def labels_of(self, flood_type: str | None) -> np.ndarray:
        """The labels for one type, where floods of other types are unknown; None is all."""
        if flood_type is None:
            return self.labels
        labels = np.where(self.labels == FLOODED, np.uint8(UNKNOWN), self.labels)
        cells = self.types.get(flood_type, np.empty(0, int))
        labels.flat[cells[self.labels.flat[cells] == FLOODED]] = FLOODED
        return labels


def read_inventory(
    source: Input,
    grid: Grid,
    labelling: Labelling,
    *,
    surveyed_area: Input | None = None,
    permanent_water: Input | None = None,
    type_column: str | None = None,
    study: StudyArea | None = None,
) -> Inventory:
    """A label for each cell. Those outside the surveyed area or the study area are unknown."""
    area = "the study area" if study else "the DEM"
    if isinstance(source, Path) and is_raster(source):
        if type_column:
            raise InputError("Flood types need an inventory of points or polygons, not a raster.")
        inventory = Inventory(_from_raster(source, grid, labelling))
    else:
        where = "the surveyed area" if surveyed_area else area
        inventory = _from_features(source, grid, labelling, type_column, area, where)
    labels = inventory.labels
    if study:
        lost = np.count_nonzero(~study.inside & (labels == FLOODED))
        feedback.drop("flooded cells", lost, "outside the study area")
        labels[~study.inside] = UNKNOWN
    if not (labels == FLOODED).any():
        reason = (
            f"does not overlap {area}" if (labels == UNKNOWN).all() else f"has no flood on {area}"
        )
        raise InputError(f"The inventory ({source.name}) {reason}. Check its CRS and its codes.")
    if surveyed_area:
        outside = ~_covered(surveyed_area, "surveyed area", grid)
        lost = np.count_nonzero(outside & (labels == FLOODED))
        feedback.drop("flooded cells", lost, "outside the surveyed area")
        labels[outside] = UNKNOWN
    if permanent_water:
        water = _water(permanent_water, grid, study)
        for what, label in (("flooded cells", FLOODED), ("dry cells", DRY)):
            feedback.drop(what, np.count_nonzero(water & (labels == label)), "permanent water")
        labels[water] = WATER
    else:
        inventory.caveats.append(
            "No permanent water was given. Any river channels and lakes that the inventory marks "
            "count as floods; they are easy to find, and flatter the scores."
        )
    if not (labels == FLOODED).any():
        raise InputError("Every flood lies outside the surveyed area or on permanent water.")
    if not (labels == DRY).any():
        raise InputError(
            f"The inventory ({source.name}) has floods but no dry cells, and a model needs "
            "both. List its code for dry in dry_values, even if that is its nodata value."
        )
    return inventory


def water_labels(permanent_water: Input, grid: Grid, study: StudyArea | None) -> np.ndarray:
    """The labels of an area that has no inventory."""
    return np.where(_water(permanent_water, grid, study), np.uint8(WATER), np.uint8(UNKNOWN))


def _water(source: Input, grid: Grid, study: StudyArea | None) -> np.ndarray:
    """The layer must touch the DEM, but a study area may have no water."""
    water = _covered(source, "permanent water", study.wide if study else grid)
    return water[study.window.toslices()] & study.inside if study else water


def _from_raster(path: Path, grid: Grid, labelling: Labelling) -> np.ndarray:
    """Codes that are listed as neither are unknown; with no lists, only 0 and 1 may appear."""
    listed = _codes([*labelling.flood_values, *labelling.dry_values])
    raster = open_raster(path, "inventory").keeping(listed)
    flood = np.array(_codes(labelling.flood_values) or [1], np.float32)
    dry = np.array(_codes(labelling.dry_values) or [0], np.float32)
    if (both := np.intersect1d(flood, dry)).size:
        raise InputError(
            f"The code {both[0]:g} cannot mean both flooded and dry. Give both flood_values and "
            "dry_values."
        )
    labels = np.full(grid.shape, UNKNOWN, np.uint8)
    for window in grid.windows(64):
        codes = raster.read_onto(grid, window, categorical=True)[0].astype(np.float32, copy=False)
        own = labels[window.toslices()]
        own[np.isin(codes, flood)] = FLOODED
        own[np.isin(codes, dry)] = DRY
        others = codes[(own == UNKNOWN) & ~np.isnan(codes)]
        if others.size and not labelling.flood_values:
            raise other_codes(path.name, ", ".join(f"{c:g}" for c in np.unique(others)[:6]))
    return labels


def _codes(values: Sequence[str]) -> list[float]:
    try:
        return [float(value) for value in values]
    except ValueError:
        raise InputError(f"A raster's codes are numbers, not {', '.join(values)}.") from None


def _from_features(
    path: Input,
    grid: Grid,
    labelling: Labelling,
    type_column: str | None,
    area: str,
    where: str,
) -> Inventory:
    from floodxai.io.points import as_points, coordinate_columns, has_geometry
    from floodxai.io.tables import Column, read_table
    from floodxai.io.vectors import clean_geometry

    wanted = {LABEL_KEY: labelling.label_column, TYPE_KEY: type_column}
    table = read_table(path, {key: Column("text", name) for key, name in wanted.items() if name})
    what = f"inventory ({path.name})"
    layer = clean_geometry(as_points(table, path.name), what, ["point", "polygon"], grid.crs)
    position = () if has_geometry(table) else coordinate_columns(table.columns, path.name) or ()
    attributes = layer.drop(columns=[layer.geometry.name, *position])
    if type_column and not names_dry_rows(attributes[TYPE_KEY]):
        attributes = attributes.drop(columns=TYPE_KEY)
    _, own = read_labels(attributes, labelling, path.name)
    feedback.drop("inventory features", (own == UNKNOWN).sum(), "neither flooded nor dry")
    off_grid = ~layer.intersects(grid.outline())
    feedback.drop("inventory features", off_grid.sum(), f"outside {area}")
    inventory = Inventory(np.full(grid.shape, UNKNOWN, np.uint8))
    if off_grid.all():
        return inventory
    if (own == DRY).any():
        inventory.labels[_cells(layer[own == DRY], grid)] = DRY
    else:
        inventory.labels[:] = DRY
        are_points = layer.geom_type.isin(["Point", "MultiPoint"]).all()
        inventory = replace(inventory, presence_only=bool(are_points))
        inventory.caveats.append(
            f"The inventory lists only floods, so every other cell of {where} counts as dry. "
            "Floods that nobody recorded lower the scores, and the map leans towards where people "
            "looked."
        )
    floods = layer[own == FLOODED]
    inventory.labels[_cells(floods, grid)] = FLOODED
    if type_column:
        types = floods.groupby(floods[TYPE_KEY].str.lower())
        if types.ngroups > MAX_TYPES:
            raise InputError(f"{type_column} has {types.ngroups} types; the limit is {MAX_TYPES}.")
        inventory.types.update({name: np.flatnonzero(_cells(part, grid)) for name, part in types})
    return inventory


def _cells(layer: Any, grid: Grid) -> np.ndarray:
    """The covered cells. A polygon smaller than a cell still marks one."""
    parts = layer.geometry.explode()
    return burn(np.concatenate([parts.to_numpy(), parts.representative_point().to_numpy()]), grid)


def _covered(path: Input, what: str, grid: Grid) -> np.ndarray:
    if isinstance(path, Path) and is_raster(path):
        raster, covered = open_raster(path, what), np.empty(grid.shape, bool)
        for window in grid.windows(64):
            covered[window.toslices()] = (
                np.abs(raster.read_onto(grid, window, categorical=True)[0]) > 0
            )
    else:
        from floodxai.io.vectors import read_vector

        covered = burn(
            read_vector(path, what, ["polygon", "line"], grid.crs).geometry.to_numpy(), grid
        )
    if not covered.any():
        raise InputError(f"The {what} ({path.name}) does not touch the DEM. Check its CRS.")
    return covered
