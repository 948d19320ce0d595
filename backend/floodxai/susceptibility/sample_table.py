"""Samples from a ready table with coordinates, in place of rasters and an inventory."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.io.missing import is_fill
from floodxai.io.points import Coordinates, has_geometry, read_coordinates
from floodxai.io.tables import Column, read_table
from floodxai.learn.model_file import Feature
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.choice import chosen_factors
from floodxai.susceptibility.label_column import read_labels
from floodxai.susceptibility.labels import UNKNOWN
from floodxai.susceptibility.parameters import SampleSource
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.stack import factor_name

_METRES_PER_DEGREE = 111_195
_IDENTIFIER = re.compile(r"(.*_)?(f?id|objectid|oid|pointid|index)_?|unnamed.*")
# Keys that no column of a user's table has.
_LABEL, _X, _Y = "the label", "the x", "the y"


def read_samples(path: Path, p: SampleSource) -> Samples:
    named = {
        _LABEL: ("text", p.label_column),
        _X: ("number", p.x_column),
        _Y: ("number", p.y_column),
    }
    table = read_table(path, {key: Column(*how) for key, how in named.items() if how[1]})  # type: ignore[arg-type]
    found = read_coordinates(
        table, path.name, x=_X if p.x_column else None, y=_Y if p.y_column else None
    )
    positions = _positions_m(table, found, path.name)
    pair = found.columns if found else ()
    attributes = table.drop(columns=[*pair, "geometry"], errors="ignore")
    chosen = _LABEL if p.label_column else None
    label, y = read_labels(attributes, p, path.name, chosen=chosen, needed=True)
    columns = _factor_columns(attributes.drop(columns=label), path.name)
    # By name, so that the order of the columns does not change the model.
    features = chosen_factors([Feature(name=n, label=columns[n]) for n in sorted(columns)], p)
    x = table[[columns[feature.name] for feature in features]].to_numpy(np.float32, copy=True)
    filled = np.apply_along_axis(is_fill, 0, x)
    feedback.drop(f"cells of {path.name}", filled.sum(), "a fill value such as -9999")
    x[filled] = np.nan
    usable = (y != UNKNOWN) & np.isfinite(positions).all(axis=1)
    feedback.drop(f"rows of {path.name}", (~usable).sum(), "no label or no coordinates")
    if len(np.unique(y[usable])) < 2:
        raise InputError(f"{path.name} needs both flooded and dry rows.")
    # Ordered by place first, so that the table's own order does not matter.
    rows = np.flatnonzero(usable)[np.lexsort(positions[usable].T)]
    rows = np.random.default_rng(p.seed).permutation(rows)
    return Samples(features, x[rows], y[rows].astype(int), np.ones(len(rows)), positions[rows])


def _positions_m(table: Any, found: Coordinates | None, source: str) -> np.ndarray:
    metres = 1.0
    if has_geometry(table) and not (found and found.columns == (_X, _Y)):
        places = table.geometry.representative_point()
        x, y = places.x.to_numpy(), places.y.to_numpy()
        in_degrees = table.crs.is_geographic if table.crs else np.nanmax(np.abs(y)) <= 90
        metres = table.crs.axis_info[0].unit_conversion_factor if table.crs else 1.0
    elif found:
        x, y, in_degrees, _ = found
    else:
        raise InputError(
            f"{source} has no coordinates for spatial folds. Name its x and y columns."
        )
    if in_degrees:
        x, metres = x * np.cos(np.radians(np.nanmean(y))), _METRES_PER_DEGREE
    return np.column_stack([x, y]) * metres


def _factor_columns(table: Any, source: str) -> dict[str, str]:
    columns: dict[str, str] = {}
    for column in table.columns:
        name = factor_name(column)
        if _IDENTIFIER.fullmatch(name):
            feedback.drop(f"column {column}", 1, "a row number is no factor")
        elif table[column].dtype.kind not in "biuf" or table[column].isna().all():
            feedback.drop(f"column {column}", 1, "not all numbers")
        elif columns.setdefault(name, column) != column:
            raise InputError(f"{source} has both {columns[name]} and {column}. Rename one.")
    if not columns:
        raise InputError(f"{source} has no numeric column to use as a factor.")
    return columns
