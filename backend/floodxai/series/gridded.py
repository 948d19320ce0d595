"""Reads gridded weather from NetCDF, in the units of the series table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from floodxai.io import units
from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import DAY, usual_step
from floodxai.series.variables import VARIABLES

# The names that ERA5, CMIP, E-OBS, Daymet, CHIRPS and others give each quantity.
NAMES = {
    "precipitation": "precipitation pr tp rr prcp precip rainfall rain precipitation_amount",
    "temperature": "temperature tas t2m 2t tg tmean tavg air_temperature",
    "maximum_temperature": "tasmax tmax tx mx2t",
    "minimum_temperature": "tasmin tmin tn mn2t",
    "radiation": "radiation rsds ssrd qq swdown",
}
_AXES = {
    "x": "x lon longitude rlon easting projection_x_coordinate grid_longitude",
    "y": "y lat latitude rlat northing projection_y_coordinate grid_latitude",
    "time": "t time valid_time date day",
}


@dataclass(frozen=True)
class WeatherGrid:
    """One quantity of one file. Nothing is read until ``read`` is called.

    ``times`` are the starts of the steps. ``read`` gives amounts per step, and temperature in °C.
    """

    quantity: str
    source: str
    times: pd.DatetimeIndex
    step: pd.Timedelta
    cells: Grid
    data: Any
    factor: float
    offset: float
    is_running_total: bool

    def read(self, steps: slice, window: Window) -> np.ndarray:
        """A (time, row, column) window of ``cells``, with NaN for gaps."""
        start, stop, _ = steps.indices(len(self.times))
        before = int(self.is_running_total and start > 0)
        rows, columns = window.toslices()
        values = self.data[start - before : stop, rows, columns].to_numpy()
        if self.is_running_total:
            times = self.times[start - before : stop]
            amounts = np.diff(values, axis=0, prepend=np.float32(np.nan)).clip(0)
            amounts[1:][np.diff(times) != self.step] = np.nan
            values = np.where((times == times.floor("D"))[:, None, None], values, amounts)[before:]
        return values * self.factor + self.offset


@contextmanager
def open_netcdf(path: Path) -> Iterator[Any]:
    import xarray

    try:
        dataset = xarray.open_dataset(path, engine="netcdf4", decode_timedelta=False, cache=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as NetCDF: {error}") from None
    with dataset:
        yield dataset


def weather_grids(
    dataset: Any,
    source: str,
    names: Mapping[str, str | None] | None = None,
    given_units: Mapping[str, str | None] | None = None,
) -> list[WeatherGrid]:
    """The quantities of ``NAMES`` in an open file. ``names`` and ``given_units`` override."""
    held = {str(name).lower(): name for name in dataset.data_vars}
    grids = []
    for quantity, usual in NAMES.items():
        variable = quantity.rpartition("_")[2]
        chosen = (names or {}).get(variable)
        wanted = usual.split() if not chosen else [chosen.lower()] if quantity == variable else []
        if name := next((held[n] for n in wanted if n in held), None):
            unit = (given_units or {}).get(variable)
            grids.append(_grid(dataset, dataset[name], quantity, f"{name} of {source}", unit))
    return grids


def _grid(dataset: Any, data: Any, quantity: str, source: str, unit: str | None) -> WeatherGrid:
    axes = [_axis(data, axis, source) for axis in ("time", "y", "x")]
    data = data.squeeze([d for d in data.dims if d not in axes and data.sizes[d] == 1])
    if extra := [str(d) for d in data.dims if d not in axes]:
        raise InputError(f"{source} also varies along {extra[0]}. Select one value of it first.")
    data = data.transpose(*axes)
    times, step = _steps(dataset, data, source)
    variable = quantity.rpartition("_")[2]
    stated = unit or _unit(data, variable, source)
    conversion = units.conversion(stated, VARIABLES[variable].unit, source, stepped=True)
    offset = conversion.offset
    factor = conversion.apply(1, step) - offset
    y, x = (_centres(data[axis], source) for axis in axes[1:])
    width, height = abs(x[1] - x[0]), abs(y[1] - y[0])
    corner = Affine(width, 0, x.min() - width / 2, 0, -height, y.max() + height / 2)
    cells = Grid(CRS.from_wkt(_crs(dataset, data, source).to_wkt()), corner, len(y), len(x))
    data = data[:, :: 1 if y[0] > y[1] else -1, :: 1 if x[0] < x[1] else -1]
    running = variable != "temperature" and step < DAY and _is_running_total(data, times)
    if running:
        feedback.say(f"{source} is a running total of each day; taking its differences.")
    return WeatherGrid(quantity, source, times, step, cells, data, factor, offset, running)


def _axis(data: Any, axis: str, source: str) -> str:
    for dimension in data.dims:
        attributes = data[dimension].attrs
        clues = (dimension, attributes.get("axis"), attributes.get("standard_name"))
        if dimension in data.coords and {str(c).lower() for c in clues} & set(_AXES[axis].split()):
            return dimension
    raise InputError(
        f"{source} has no {axis} axis with coordinates; its dimensions are "
        f"{', '.join(map(str, data.dims))}. It must be a regular grid through time."
    )


def _centres(coordinate: Any, source: str) -> np.ndarray:
    centres = coordinate.to_numpy().astype(float)
    if str(coordinate.attrs.get("units", "")).startswith("degree"):
        centres = np.unwrap(centres, period=360)
    even = np.linspace(centres[0], centres[-1], len(centres))
    if len(centres) < 2 or not np.abs(centres - even).max() < 0.05 * abs(even[1] - even[0]):
        raise InputError(f"{source} needs two or more evenly spaced cells along {coordinate.name}.")
    return even * (1000 if coordinate.attrs.get("units") == "km" else 1)


def _steps(dataset: Any, data: Any, source: str) -> tuple[pd.DatetimeIndex, pd.Timedelta]:
    time = data[data.dims[0]]
    bounds = time.attrs.get("bounds")
    stamps = dataset[bounds][:, 0] if bounds in dataset else time
    if stamps.dtype.kind not in "MO" or not stamps.size:
        raise InputError(f"{source} has no dates: its time axis needs units such as 'days since'.")
    if stamps.dtype.kind == "O" and stamps.dt.calendar in ("360_day", "all_leap"):
        raise InputError(f"{source} has a {stamps.dt.calendar} calendar, which has no real dates.")
    plain = stamps.to_numpy() if stamps.dtype.kind == "M" else list(map(str, stamps.to_numpy()))
    times = pd.DatetimeIndex(plain).round("s").as_unit("us")
    step = usual_step(times) or DAY
    if not pd.Timedelta(0) < step <= DAY:
        raise InputError(f"{source} has a step of {step}. Its times must rise by a day or less.")
    if step < DAY and bounds not in dataset and data.attrs.get("GRIB_stepType") == "accum":
        # ECMWF stamps an accumulation with the end of its step.
        times -= step
    return times, step


def _unit(data: Any, variable: str, source: str) -> str:
    unit = str(data.attrs.get("units", ""))
    if units.find_conversion(unit, VARIABLES[variable].unit, stepped=True):
        return unit
    if variable != "temperature":
        raise InputError(f"{source} has the unit {unit!r}. Give the unit of {variable} yourself.")
    unit = "K" if data[0].max() > 180 else "°C"
    feedback.warn(f"{source} has no unit of temperature. Judging by its values, it is in {unit}.")
    return unit


def _crs(dataset: Any, data: Any, source: str) -> pyproj.CRS:
    mapping = data.attrs.get("grid_mapping")
    if mapping in dataset:
        try:
            return pyproj.CRS.from_cf(dataset[mapping].attrs)
        except (pyproj.exceptions.CRSError, KeyError) as error:
            raise InputError(f"The projection of {source} cannot be read: {error}") from None
    north = data[data.dims[1]]
    if str(north.name).lower().startswith("lat") or north.attrs.get("units") == "degrees_north":
        return pyproj.CRS(4326)
    raise InputError(f"{source} is not in latitude and longitude, and has no grid_mapping.")


def _is_running_total(data: Any, times: pd.DatetimeIndex) -> bool:
    """ERA5-Land adds up from midnight and ERA5 does not; only the values tell them apart."""
    if data.attrs.get("GRIB_stepType") != "accum":
        return False
    rows, columns = data.shape[1:]
    values = data[: 24 * 30, :: max(rows // 8, 1), :: max(columns // 8, 1)].to_numpy()
    within_day = (times != times.floor("D"))[1 : len(values)]
    change = np.diff(values, axis=0)[within_day]
    return bool(-np.nansum(change.clip(None, 0)) < 0.01 * np.nansum(change.clip(0)))
