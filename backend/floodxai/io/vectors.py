"""Reads vector layers."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from floodxai.io.frames import frame_of
from floodxai.io.paths import split_layer
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Geometry, InMemory, Input

DIMENSIONS = {"point": 0, "line": 1, "polygon": 2}


def read_layer(path: Input) -> pd.DataFrame:
    """A layer as it is stored; a GeoDataFrame if it has geometry."""
    if isinstance(path, InMemory):
        return _flattened(_with_usual_types(frame_of(path)))
    file, layer = split_layer(path)
    if file.suffix.lower() == ".parquet":
        return _with_usual_types(_read_parquet(file))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Measured")
            return pyogrio.read_dataframe(
                file, layer=layer or _only_layer(file), force_2d=True, mixed_offsets_as_utc=False
            )
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} cannot be read as a layer: {error}") from None


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame, geopandas.GeoDataFrame) and frame.has_z.any():
        return frame.set_geometry(frame.force_2d())
    return frame


def _with_usual_types(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas can do only part of its arithmetic on Arrow's numbers and times."""
    import pyarrow

    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.ArrowDtype):
            # Whole numbers with gaps may be ids, too long for a float.
            usual = {pyarrow.int64(): pd.Int64Dtype()}.get
            column = pyarrow.array(frame[name]).to_pandas(date_as_object=False, types_mapper=usual)
            frame[name] = column.array
    return frame


def _read_parquet(file: Path) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        has_geometry = b"geo" in (pyarrow.parquet.read_schema(file).metadata or {})
        read = geopandas.read_parquet if has_geometry else pd.read_parquet
        return read(file, to_pandas_kwargs={"date_as_object": False})
    except pyarrow.ArrowException as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}") from None


def _only_layer(file: Path) -> str:
    names = [name for name, _ in pyogrio.list_layers(file) if name != "layer_styles"]
    if len(names) == 1:
        return names[0]
    if file.stem in names:
        return file.stem
    raise InputError(
        f"{file.name} holds {len(names)} layers ({', '.join(names)}). "
        f"Name one, as in '{file.name}|layername=NAME'."
    )


def read_vector(
    path: Input, what: str, geometry: Sequence[Geometry], crs: Any = None, *, numbered: bool = False
) -> geopandas.GeoDataFrame:
    """A layer with valid geometries of the given kinds, reprojected to ``crs`` if one is given.

    If it is ``numbered``, its index has each feature's number in the input, from 1.
    """
    layer = read_layer(path)
    layer = layer.set_axis(pd.RangeIndex(1, len(layer) + 1))
    clean = _clean_rows(layer, f"{what} ({path.name})", geometry, crs)
    return clean if numbered else clean.reset_index(drop=True)


def clean_geometry(
    layer: pd.DataFrame, what: str, geometry: Sequence[Geometry], crs: Any = None
) -> geopandas.GeoDataFrame:
    """As ``read_vector``, for a layer that has been read."""
    return _clean_rows(layer, what, geometry, crs).reset_index(drop=True)


def _clean_rows(
    layer: pd.DataFrame, what: str, geometry: Sequence[Geometry], crs: Any
) -> geopandas.GeoDataFrame:
    if not isinstance(layer, geopandas.GeoDataFrame):
        raise InputError(f"The {what} has no geometry.")
    empty = shapely.is_missing(layer.geometry.values) | layer.geometry.is_empty
    feedback.drop(f"features of the {what}", empty.sum(), "no geometry")
    layer = layer[~empty]
    if layer.empty:
        raise InputError(f"The {what} has no features.")
    if layer.crs is None:
        raise InputError(f"The {what} has no coordinate reference system. Assign one in QGIS.")
    wrong = ~np.isin(
        shapely.get_dimensions(layer.geometry.values), [DIMENSIONS[g] for g in geometry]
    )
    if wrong.any():
        raise InputError(
            f"The {what} must hold {' or '.join(g + 's' for g in geometry)}, "
            f"but it has a {layer.geom_type[wrong].iloc[0]}."
        )
    if layer.crs.is_geographic and np.abs(layer.total_bounds[[1, 3]]).max() > 90.001:
        raise InputError(
            f"The {what} claims to be in degrees, but its latitudes pass 90. Assign its real "
            "coordinate reference system in QGIS."
        )
    if crs is not None:
        layer = layer.to_crs(crs)
        lost = ~np.isfinite(shapely.bounds(layer.geometry.values)).all(axis=1)
        feedback.drop(f"features of the {what}", lost.sum(), "too far away to reproject")
        layer = layer[~lost]
    if not (valid := layer.geometry.is_valid).all():
        feedback.say(f"Repaired {(~valid).sum():,} invalid geometries of the {what}.")
        repaired = shapely.make_valid(layer.geometry.values, method="structure")
        layer = layer.set_geometry(geopandas.GeoSeries(repaired, layer.index, layer.crs).values)
    return layer
