"""Where on Earth the cells of a dataset's variable are."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
from affine import Affine
from rasterio.crs import CRS

from floodxai.io import units
from floodxai.io.grid import Grid
from floodxai.io.mesh import Mesh
from floodxai.runtime.errors import InputError

_LONGITUDE = {"lon", "long", "longitude", "lons", "xlong", "nav_lon", "degrees_east", "degree_east"}
_LATITUDE = {"lat", "latitude", "lats", "xlat", "nav_lat", "degrees_north", "degree_north"}
_X = {"x", "e", "xc", "chx", "rlon", "easting", "projection_x_coordinate", "grid_longitude"}
_Y = {"y", "n", "yc", "chy", "rlat", "northing", "projection_y_coordinate", "grid_latitude"}
_CRS_ATTRIBUTES = ("crs_wkt", "spatial_ref", "crs", "proj4", "proj4_params", "esri_pe_string")
_WGS84 = "EPSG:4326"


def horizontal_dimensions(dataset: Any, data: Any, source: str) -> tuple[str, str]:
    """The dimensions of the rows and of the columns."""
    rows, columns = (
        [name for name in data.dims if _clues(data[name]) & clues]
        for clues in (_Y | _LATITUDE, _X | _LONGITUDE)
    )
    if rows and columns:
        return rows[0], columns[0]
    for name, variable in dataset.variables.items():
        on_data = variable.ndim == 2 and set(variable.dims) <= set(data.dims)
        if on_data and _clues(dataset[name]) & _LATITUDE:
            return variable.dims
    raise InputError(
        f"{source} has neither x and y axes nor latitudes and longitudes; its dimensions are "
        f"{', '.join(map(str, data.dims))}. It must be a grid through time."
    )


def cells_of(
    dataset: Any, data: Any, dimensions: tuple[str, str], source: str, given_crs: str | None
) -> Grid | Mesh:
    """An even grid where the axes and their reference system are known, and else a mesh."""
    if min(data.sizes[name] for name in dimensions) < 2:
        raise InputError(f"{source} needs two or more cells each way. Cut out a larger area.")
    mesh = _stated_mesh(dataset, dimensions)
    has_axes = all(name in data.coords for name in dimensions)
    crs = _crs(dataset, data, dimensions, is_meshed=mesh is not None) if has_axes else None
    if crs is None and mesh:
        return mesh
    if crs is None and not (has_axes and given_crs):
        raise InputError(
            f"{source} has no latitudes and longitudes, and no grid_mapping that can be read. "
            + ("Give its reference system in grid_crs." if has_axes else "It has no axes either.")
        )
    crs = crs or _parse_crs(given_crs)
    if crs is None:
        raise InputError(f"grid_crs is {given_crs!r}. Write one such as EPSG:3035.")
    y, x = (_centres(data[name], crs) for name in dimensions)
    if crs.is_geographic and np.abs(y).max() > 90.01:
        raise InputError(f"{source} claims to be in degrees, but its latitudes pass 90.")
    if not (_is_monotonic(x) and _is_monotonic(y)):
        raise InputError(f"The cells of {source} are not in order. Sort them along each axis.")
    if mesh and not _agrees(mesh, crs, x, y):
        return mesh
    is_rotated = crs.is_geographic and crs.is_derived
    if is_rotated or not (_is_even(x) and _is_even(y)):
        to_degrees = pyproj.Transformer.from_crs(crs, _WGS84, always_xy=True)
        return mesh or Mesh(*to_degrees.transform(*np.meshgrid(x, y)))
    width, height = ((axis[-1] - axis[0]) / (len(axis) - 1) for axis in (x, y))
    corner = Affine(width, 0, x[0] - width / 2, 0, height, y[0] - height / 2)
    return Grid(_as_raster_crs(crs.to_wkt()), corner, len(y), len(x))


def _clues(coordinate: Any) -> set[str]:
    stated = (coordinate.attrs.get(key) for key in ("axis", "standard_name", "units"))
    return {str(clue).lower().replace(" ", "_") for clue in (coordinate.name, *stated)}


def _stated_mesh(dataset: Any, dimensions: tuple[str, str]) -> Mesh | None:
    planes = [dataset[n] for n, v in dataset.variables.items() if set(v.dims) == set(dimensions)]
    found = [
        plane.transpose(*dimensions).to_numpy().astype(float)
        for clues in (_LONGITUDE, _LATITUDE)
        for plane in [plane for plane in planes if _clues(plane) & clues][:1]
    ]
    is_whole = len(found) == 2 and (np.abs(found) <= 720).all()
    return Mesh(*found) if is_whole else None


def _crs(
    dataset: Any, data: Any, dimensions: tuple[str, str], is_meshed: bool
) -> pyproj.CRS | None:
    clues = _clues(data[dimensions[0]])
    mapping = str(data.attrs.get("grid_mapping", data.encoding.get("grid_mapping", "")))
    names = (mapping.partition(":")[0], "spatial_ref", "crs", "rotated_pole")
    attributes: dict[str, Any] = next(
        (dataset[name].attrs for name in names if name in dataset.variables), {}
    )
    is_rotated = "rotated" in str(attributes.get("grid_mapping_name")) or "rlat" in clues
    in_degrees = clues & _LATITUDE and np.abs(data[dimensions[0]].to_numpy()).max() <= 90.01
    if in_degrees and not (is_rotated or is_meshed):
        return _parse_crs(_WGS84)
    try:
        return pyproj.CRS.from_cf(attributes)
    except (pyproj.exceptions.CRSError, KeyError, ValueError):
        holders = (attributes, data.attrs, dataset.attrs)
        texts = (str(held[key]) for held in holders for key in _CRS_ATTRIBUTES if key in held)
        return next(filter(None, map(_parse_crs, texts)), None)


@lru_cache(maxsize=16)
def _parse_crs(text: str) -> pyproj.CRS | None:
    try:
        return pyproj.CRS(text)
    except pyproj.exceptions.CRSError:
        return None


@lru_cache(maxsize=16)
def _as_raster_crs(wkt: str) -> CRS:
    return CRS.from_wkt(wkt)


def _centres(coordinate: Any, crs: pyproj.CRS) -> np.ndarray:
    centres = coordinate.to_numpy().astype(float)
    if crs.is_geographic:
        return np.unwrap(centres, period=360)
    to_metres = units.find_conversion(str(coordinate.attrs.get("units", "")), "m")
    if to_metres is None:
        return centres
    return centres * to_metres.factor / crs.axis_info[0].unit_conversion_factor


def _is_monotonic(centres: np.ndarray) -> bool:
    return bool((np.diff(centres) > 0).all() or (np.diff(centres) < 0).all())


def _is_even(centres: np.ndarray) -> bool:
    even = np.linspace(centres[0], centres[-1], len(centres))
    return bool(np.abs(centres - even).max() < 0.05 * abs(even[1] - even[0]))


def _agrees(mesh: Mesh, crs: pyproj.CRS, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the projection puts two corner cells where their latitude and longitude do."""
    ends = [0, -1]
    to_plane = pyproj.Transformer.from_crs(_WGS84, crs, always_xy=True)
    east, north = to_plane.transform(mesh.longitude[ends, ends], mesh.latitude[ends, ends])
    return bool((np.hypot(east - x[ends], north - y[ends]) < abs(x[1] - x[0]) / 2).all())
