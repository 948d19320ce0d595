"""Turns the arguments of a model's methods into an area, a table or chosen cells."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from floodxai.io.frames import as_input, is_array, raster_file
from floodxai.io.paths import all_matches
from floodxai.io.rasters import is_raster, open_raster
from floodxai.learn.model_file import Feature
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.susceptibility.sampling import Cells, draw_area
from floodxai.susceptibility.stack import (
    FactorSources,
    Stack,
    factor_name,
)
from floodxai.terrain.factors import FACTORS

AREA_INPUTS = tuple(field.name for field in fields(FactorSources))
SEVERAL_RASTERS = ("dem", "extra_factors", "class_factors")


def as_source(
    data: Any, area: Mapping[str, Any], features: Sequence[Feature], folder: Path
) -> FactorSources | Input:
    """A method's arguments as the rasters of an area, or as a table. Arrays go into ``folder``."""

    def raster(value: Any, name: str) -> Path:
        return raster_file(as_input(value, name), folder)

    given = {name: value for name, value in area.items() if value is not None}
    if "stack" in given:
        given["factor_stack"] = given.pop("stack")
    if unknown := given.keys() - set(AREA_INPUTS):
        raise InputError(f"The model takes no argument called {min(unknown)}.")
    if (data is not None) + ("dem" in given) + ("factor_stack" in given) != 1:
        raise InputError("Give one of a table of factors, a DEM and a factor stack.")
    if data is not None:
        source = as_input(data, "data")
        if not (is_array(data) or (isinstance(source, Path) and is_raster(source))):
            if given:
                raise InputError(f"{min(given)} goes with a raster. A table has every factor.")
            return source
        path = raster(source, "data")
        bands = [factor_name(band.name) for band in open_raster(path, "raster").bands]
        factors = (FACTORS.keys() | {feature.name for feature in features}) - {"elevation"}
        given["factor_stack" if len(bands) > 1 or bands[0] in factors else "dem"] = path
    if "dem" not in given and given.keys() & {"rivers", "inflows"}:
        raise InputError("Rivers and inflows are used only together with a DEM.")
    for name, value in given.items():
        if name == "factor_stack":
            given[name] = raster(value, name)
        elif name in SEVERAL_RASTERS:
            given[name] = [raster_file(each, folder) for each in _as_inputs(value, name)]
        elif name == "vector_factors":
            given[name] = _as_inputs(value, name)
        elif name == "class_columns" and isinstance(value, str):
            given[name] = [value]
        elif name in ("rivers", "inflows", "study_area"):
            given[name] = as_input(value, name)
    return FactorSources(**given)


def _as_inputs(value: Any, name: str) -> list[Input]:
    """One value or several, with wildcards expanded."""
    listed = value if isinstance(value, list | tuple) else [value]
    inputs: list[Input] = []
    for number, each in enumerate(listed, 1):
        if isinstance(each, str | PathLike):
            inputs += all_matches(Path(each), name)
        else:
            inputs.append(as_input(each, f"{name}_{number}" if len(listed) > 1 else name))
    return inputs


def choose_cells(stack: Stack, complete: np.ndarray, cells: Any, seed: int) -> tuple[Cells, str]:
    """A number of cells or those under points, and words that say how they were drawn."""
    if isinstance(cells, int | np.integer):
        if cells < 1:
            raise InputError("cells must be at least 1.")
        chosen = cast(Cells, draw_area(stack, complete, seed, int(cells)).cells)
        return chosen, f" of {len(chosen.rows):,} cells drawn evenly with seed {seed}"
    from floodxai.io.points import as_points
    from floodxai.io.tables import read_table
    from floodxai.io.vectors import clean_geometry

    source, grid = as_input(cells, "cells"), stack.grid
    layer = as_points(read_table(source, {}), source.name, crs=grid.crs)
    points = clean_geometry(
        layer, f"layer {source.name}", ["point"], grid.crs
    ).representative_point()
    rows, cols, scored = grid.locate(points.x.to_numpy(), points.y.to_numpy())
    scored[scored] = complete[rows[scored], cols[scored]]
    if unscored := len(layer) - scored.sum():
        raise InputError(f"{unscored:,} points of {source.name} lie where the map has no score.")
    return Cells(stack, complete, rows, cols), ""
