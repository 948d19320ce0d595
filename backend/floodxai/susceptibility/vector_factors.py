"""Factors from layers: the classes of polygons, and the distance to lines or points."""

from collections.abc import Sequence
from dataclasses import dataclass

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio import features

from floodxai.io.burning import burn, on_grid
from floodxai.io.grid import Grid
from floodxai.io.paths import split_layer
from floodxai.io.vectors import read_vector
from floodxai.learn.model_file import Feature
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.susceptibility.sampling import MAX_CLASSES, class_codes
from floodxai.terrain.proximity import distance_to

OUTSIDE, INSIDE, UNNAMED = "outside", "inside", "unnamed"


@dataclass(frozen=True)
class FactorLayer:
    name: str
    layer: geopandas.GeoDataFrame

    @classmethod
    def read(cls, source: Input, grid: Grid) -> "FactorLayer":
        """It is named after its layer or its file, or a frame's ``attrs["name"]``."""
        file, name = split_layer(source)
        if isinstance(source, InMemory):
            name = getattr(source.data, "attrs", {}).get("name")
        layer = read_vector(source, "factor layer", ["point", "line", "polygon"], grid.crs)
        is_polygon = shapely.get_dimensions(layer.geometry.to_numpy()) == 2
        if is_polygon.any() != is_polygon.all():
            raise InputError(f"{source.name} mixes polygons with lines or points. Split it.")
        if not len(on_grid(layer.geometry.to_numpy(), grid)):
            raise InputError(f"Nothing of {source.name} lies on the DEM. Check its CRS.")
        return cls(str(name or file.stem), layer)

    @property
    def has_classes(self) -> bool:
        return bool(shapely.get_dimensions(self.layer.geometry.iloc[0]) == 2)

    def offer(self, name: str) -> Feature:
        if self.has_classes:
            return Feature(name=name, label=self.name, classes=[], class_names=[])
        return Feature(name=name, label=f"Distance to {self.name}", unit="m")

    def named(self, feature: Feature, columns: Sequence[str]) -> Feature:
        """The feature with its column and its classes' names. A trained one keeps its codes."""
        if not self.has_classes:
            return feature
        column = self._column(feature, columns)
        known = feature.class_names or [OUTSIDE]
        spelt = {name.casefold() for name in known}
        names = self._names(column).sort_values()
        keys = names.str.casefold()
        new = names[~keys.isin(spelt) & ~keys.duplicated()].tolist()
        if len(new) >= MAX_CLASSES:
            raise InputError(
                f"The column {column} of {self.name} has {len(new):,} classes; the limit is "
                f"{MAX_CLASSES - 1}. Merge classes, or name another column."
            )
        return feature.model_copy(update={"class_column": column, "class_names": [*known, *new]})

    def values(self, feature: Feature, grid: Grid) -> np.ndarray:
        """Class codes, with a later polygon over an earlier one; or metres."""
        shapes = self.layer.geometry.to_numpy()
        if not feature.class_names:
            return _distance_m(shapes, grid)
        codes = class_codes(self._names(feature.class_column), feature.class_names)
        placed = [
            (shape, code)
            for own, code in _runs(shapes, codes)
            for shape in on_grid(own, grid)
            if not shape.is_empty
        ]
        burnt = np.zeros(grid.shape, np.float32)
        return features.rasterize(placed, out=burnt, transform=grid.transform) if placed else burnt

    def contents(self, feature: Feature) -> object:
        """All that its values depend on."""
        names = self._names(feature.class_column).tolist()
        return self.layer.geometry.to_wkb().tolist(), names, feature.model_dump_json()

    def _column(self, feature: Feature, columns: Sequence[str]) -> str | None:
        own = {name.casefold(): name for name in self.layer if name != "geometry"}
        if feature.class_names and feature.class_column is None:
            return None
        for wanted in [*columns, *filter(None, [feature.class_column])]:
            if wanted.casefold() in own:
                return own[wanted.casefold()]
        if feature.class_column:
            raise InputError(
                f"The model takes its classes of {self.name} from the column "
                f"{feature.class_column}, which this layer lacks. Name its own in class_columns."
            )
        if "none" in map(str.casefold, columns):
            return None
        varied = [name for name in own.values() if self.layer[name].astype(str).nunique() > 1]
        if len(varied) > 1:
            raise InputError(
                f"Which column of {self.name} holds its classes? Give one of {', '.join(varied)} "
                "in class_columns, or none for inside and outside."
            )
        return varied[0] if varied else None

    def _names(self, column: str | None) -> pd.Series:
        if column is None:
            return pd.Series(INSIDE, self.layer.index)
        # Codes read as 3.0 wherever their column has a gap.
        text = self.layer[column].convert_dtypes().astype("string").str.strip()
        return text.mask(text == "").fillna(UNNAMED)


def _runs(shapes: np.ndarray, codes: np.ndarray) -> list[tuple[np.ndarray, float]]:
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    return list(zip(np.split(shapes, starts[1:]), codes[starts], strict=True))


def _distance_m(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """To the nearest cell of a shape, or to a shape beyond the grid's edge if that is nearer."""
    from scipy.spatial import KDTree

    distance = np.nan_to_num(distance_to(burn(shapes, grid), grid), copy=False, nan=np.inf)
    cell_m = np.array([size.mean() for size in grid.spacing_m])
    sides_m = cell_m * (grid.width, grid.height)

    def metres(xy: np.ndarray) -> np.ndarray:
        x, y = xy.T
        return np.column_stack(~grid.transform @ (grid.own_longitudes(x), y)) * cell_m

    in_metres = shapely.transform(shapes, metres)
    gap_m = np.nanmin(shapely.distance(in_metres, shapely.box(0, 0, *sides_m)))
    reach_m = min(distance.max(), gap_m + np.hypot(*sides_m))
    around = shapely.box(-reach_m, -reach_m, *sides_m + reach_m) - shapely.box(0, 0, *sides_m)
    beyond = shapely.get_parts(shapely.intersection(in_metres, around))
    places = shapely.get_coordinates(shapely.segmentize(beyond, cell_m.min()))
    if not len(places):
        return distance
    tree = KDTree(places)
    for window in grid.windows(64):
        own = distance[window.toslices()]
        rows, cols = np.mgrid[window.toslices()]
        centres = np.stack([cols + 0.5, rows + 0.5], axis=-1) * cell_m
        unsure = own > np.minimum(centres, sides_m - centres).min(axis=-1)
        own[unsure] = np.minimum(own[unsure], tree.query(centres[unsure])[0])
    return distance
