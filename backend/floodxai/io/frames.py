"""Tables and rasters that a Python caller holds, on their way to the readers of files and back."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import xarray as xr

Rows = TypeVar("Rows", "pd.DataFrame", "pd.Series")

_AXES = {"x": ("x", "lon", "longitude", "easting"), "y": ("y", "lat", "latitude", "northing")}
# How far a coordinate may lie from its place on an even grid, in cells.
_ROUNDING = 0.1


def as_input(value: object, name: str) -> Input:
    """An argument of a model's method, as the readers take it. ``name`` is the argument's."""
    if isinstance(value, InMemory):
        return value
    if not isinstance(value, str | os.PathLike):
        return InMemory(value, name)
    from floodxai.io.paths import only_match

    return only_match(Path(value), name)


def frame_of(source: InMemory) -> pd.DataFrame:
    """The caller's table as a file would hold it: a named index, or one of dates, is a column."""
    import pandas as pd

    frame = source.data.to_frame() if isinstance(source.data, pd.Series) else source.data
    if is_array(frame):
        frame = frame.to_dataframe() if hasattr(frame, "data_vars") or frame.name else frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{source.name} must be a path or a DataFrame, not {type(source.data).__name__}."
        )
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{source.name} has two columns called {twice}. Rename one.")
    if getattr(frame, "active_geometry_name", "geometry") is None:
        frame = pd.DataFrame(frame)
    elif getattr(frame, "active_geometry_name", "geometry") != "geometry":
        frame = frame.drop(columns="geometry", errors="ignore").rename_geometry("geometry")
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype):
            frame[name] = frame[name].astype(object).infer_objects()
        elif isinstance(kind, pd.PeriodDtype):
            frame[name] = frame[name].dt.to_timestamp()
    return frame


def with_index_of(source: Input, rows: Rows) -> Rows:
    """A result with a row for each of the input's, in the order and with the index of the input.

    ``rows`` has the row numbers that ``read_table`` gave, so that it can be assigned to the
    caller's frame. Rows of a file are numbered from 0.
    """
    return with_index(index_of(source), rows.sort_index(kind="stable"))


def index_of(source: Input) -> pd.Index | None:
    """The labels of the caller's rows. A file has none."""
    if not isinstance(source, InMemory):
        return None
    return source.data.to_dataframe().index if is_array(source.data) else source.data.index


def with_index(index: pd.Index | None, rows: Rows) -> Rows:
    """As ``with_index_of``, given the index. Without one, the rows stay in their order."""
    if index is None:
        return rows.reset_index(drop=True)
    rows = rows.sort_index(kind="stable")
    # pandas will not group or merge by a name that is both a column and a level of the index.
    names = [None if rows.ndim == 2 and name in rows else name for name in index.names]
    return rows.set_axis(index[rows.index - 1].set_names(names))


def is_array(value: object) -> bool:
    """Whether it is a DataArray or a Dataset, without loading xarray to find out."""
    return hasattr(value, "dims") and hasattr(value, "coords")


def raster_file(source: Input, folder: Path) -> Path:
    """A DataArray as a GeoTIFF in ``folder``, which workers can read a window at a time.

    The file is named after the array, as a factor is named after its file. The variables of a
    Dataset become bands. A path is returned as it is.
    """
    if isinstance(source, Path):
        return source
    if not is_array(source.data):
        raise InputError(
            f"{source.name} must be a path or an xarray.DataArray with coordinates and a CRS, not "
            f"{type(source.data).__name__}."
        )
    import rasterio

    bands = _bands(source)
    name = str(getattr(source.data, "name", None) or source.name)
    plain_name = re.sub(r'[\\/:*?"<>|]', "_", name)
    path = folder / source.name / f"{plain_name}.tif"
    path.parent.mkdir(exist_ok=True)
    first = next(iter(bands))[1]
    profile = {"height": first.shape[0], "width": first.shape[1], "count": len(bands)}
    place = {"crs": first.rio.crs, "transform": first.rio.transform(recalc=True)}
    layout = {"tiled": True, "interleave": "band", "bigtiff": "if_safer", "nodata": float("nan")}
    with rasterio.open(path, "w", "GTiff", dtype="float32", **profile, **place, **layout) as file:
        for number, (_, band) in enumerate(bands, 1):
            # A mask such as ``depth > 0`` inherits a nodata value that its own type cannot hold.
            missing = (band if band.dtype.kind == "f" else band.astype(float)).rio.nodata
            values = band if missing is None else band.where(band != missing)
            file.write(values.to_numpy().astype("float32"), number)
        file.descriptions = [label for label, _ in bands]
        file.units = [_unit_of(band) for _, band in bands]
        file.scales = [band.attrs.get("scale_factor", 1) for _, band in bands]
        file.offsets = [band.attrs.get("add_offset", 0) for _, band in bands]
        tags = {key: value for key, value in source.data.attrs.items() if isinstance(value, str)}
        file.update_tags(**{key: tags[key] for key in tags.keys() - {"units", "long_name"}})
    return path


def axes_of(values: Iterable[Any]) -> list[tuple[str, np.ndarray]]:
    """Each ``x`` and ``y`` of the arrays among the values, for ``read_array``."""
    arrays = filter(is_array, (v.data if isinstance(v, InMemory) else v for v in values))
    return [
        (axis, array[name].to_numpy())
        for array in arrays
        for axis in _AXES
        for name in _dimensions(array, axis)
    ]


def read_array(path: Path, axes: Sequence[tuple[str, np.ndarray]] = ()) -> xr.DataArray:
    """A GeoTIFF in memory, with NaN for nodata. Several bands lie along ``band``, by name.

    It takes the first of the caller's ``axes`` that mean its cells. Its own differ from them in the
    last digit, and xarray's arithmetic would drop each row and column where they do.
    """
    import numpy as np
    import rasterio
    import rioxarray

    with rasterio.open(path) as file:
        names, units = list(file.descriptions), [unit or "" for unit in file.units]
    with rioxarray.open_rasterio(path, masked=True, cache=False) as opened:  # type: ignore[union-attr]
        array = opened.load()
    array.encoding.pop("source", None)
    for axis, given in reversed(axes):
        own = array[axis]
        ordered = given[_ascending(given, bool(own[-1] >= own[0]))]
        if len(ordered) == len(own) and _lies_at(ordered, np.asarray(own, float)):
            array = array.assign_coords({axis: (axis, ordered, own.attrs)})
    for key in ("long_name", "units", "scale_factor", "add_offset"):
        array.attrs.pop(key, None)
    if len(names) == 1:
        return array.squeeze("band", drop=True).rename(names[0]).assign_attrs(units=units[0])
    return array.assign_coords(band=names, units=("band", units))


def _bands(source: InMemory) -> list[tuple[str, Any]]:
    """Each band's name, and its values as (y, x) from north to south."""
    import rioxarray  # noqa: F401  It gives arrays their rio.

    data = source.data
    bands = []
    for variable, array in data.data_vars.items() if hasattr(data, "data_vars") else [("", data)]:
        if variable and array.ndim == 0:
            continue
        array = _on_the_map(array, source.name)
        across = [name for name in array.dims if name not in ("y", "x") and array.sizes[name] > 1]
        if len(across) > 1 or "time" in across:
            raise InputError(f"{source.name} also varies along {across[0]}. Select one value.")
        layers = (
            [array.isel({across[0]: i}) for i in range(array.sizes[across[0]])] if across else []
        )
        described = array.attrs.get("long_name")
        for index, layer in enumerate(layers or [array]):
            label = layer[across[0]].item() if across else variable
            if not isinstance(label, str):
                label = described[index] if isinstance(described, list | tuple) else ""
            bands.append((label, layer.squeeze([d for d in layer.dims if d not in ("y", "x")])))
    return [(label, band.transpose("y", "x")) for label, band in bands]


def _on_the_map(array: Any, source: str) -> Any:
    import numpy as np

    own = {axis: _dimensions(array, axis) for axis in _AXES}
    if not all(own.values()):
        raise InputError(f"{source} needs x and y, or longitude and latitude, as coordinates.")
    if not array.size:
        raise InputError(f"{source} has no cells. A slice of y must run the way that y does.")
    is_in_degrees = str(own["y"][0]).lower().startswith("lat")
    array = array.rename({dims[0]: axis for axis, dims in own.items() if dims[0] != axis})
    for axis in _AXES:
        given = array[axis].to_numpy()
        if not _lies_at(given, np.linspace(float(given[0]), float(given[-1]), len(given))):
            raise InputError(f"The cells of {source} are not evenly spaced along {own[axis][0]}.")
    with warnings.catch_warnings(action="ignore"):
        crs = array.rio.crs or ("EPSG:4326" if is_in_degrees else None)
    if crs is None:
        raise InputError(
            f"{source} has no coordinate reference system. Give it one with rio.write_crs."
        )
    north_up = {"x": _ascending(array["x"], True), "y": _ascending(array["y"], False)}
    return array.isel(north_up).rio.set_spatial_dims("x", "y").rio.write_crs(crs)


def _dimensions(array: Any, axis: str) -> list[Any]:
    return [d for d in array.dims if str(d).lower() in _AXES[axis] and d in array.coords]


def _lies_at(given: np.ndarray, even: np.ndarray) -> bool:
    """Whether coordinates are those of an even axis, but for rounding or single precision."""
    import numpy as np

    cell = np.ptp(even) / max(len(even) - 1, 1)
    precision = np.spacing(np.abs(given).max())
    return bool(np.abs(given - even).max() <= max(_ROUNDING * cell, precision))


def _ascending(coordinate: Any, wanted: bool) -> slice:
    return slice(None, None, 1 if bool(coordinate[-1] >= coordinate[0]) == wanted else -1)


def _unit_of(band: Any) -> str:
    unit = band["units"].item() if "units" in band.coords else band.attrs.get("units", "")
    return unit if isinstance(unit, str) else ""
