"""Finds the weather in an xarray Dataset or DataArray, be it an open file or held in memory."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from rasterio.windows import Window

from floodxai.io import units
from floodxai.runtime.errors import InputError
from floodxai.series.grids import axes, stamps
from floodxai.series.grids.source import (
    NAMES,
    Accumulation,
    Convention,
    GridSettings,
    GridSource,
    Timing,
    kind_of_temperature,
    time_method,
    variable_of,
)
from floodxai.series.variables import VARIABLES

# ECMWF's own units tell its accumulations where a file has lost its GRIB attributes.
_ECMWF_UNITS = ("m", "J/m²")
_ECMWF_AMOUNTS = ("tp", "ssrd", "total_precipitation", "surface_solar_radiation_downwards")
_ECMWF_OTHERS = ("t2m", "2t", "mx2t", "mn2t", "mtpr", "avg_tprate", "msdwswrf", "avg_sdswrf")
_COLDEST_KELVIN = 180


def dataset_sources(dataset: Any, name: str, settings: GridSettings) -> Iterator[GridSource]:
    """A source for each wanted quantity. ``name`` stands for the dataset in messages."""
    if not hasattr(dataset, "data_vars"):
        dataset = dataset.to_dataset(name=dataset.name or settings.variables[0])
    for quantity, key in _quantities(dataset, name, settings).items():
        data, source = dataset[key], f"{key} of {name}"
        dimensions = axes.horizontal_dimensions(dataset, data, source)
        cells = axes.cells_of(dataset, data, dimensions, source, settings.crs)
        convention = _convention(dataset, data, variable_of(quantity), source, settings)
        for part, times, bounds in _along_time(dataset, data, name, source):
            part = _one_member(part, dimensions, source, settings)
            timing = Timing(source, quantity, cells, convention, times, bounds)
            yield _source(timing, part.variable)


def _quantities(dataset: Any, source: str, settings: GridSettings) -> dict[str, Any]:
    held = {str(key).lower(): key for key, data in dataset.data_vars.items() if data.ndim > 1}
    standard = [(dataset[key].attrs.get("standard_name"), key) for key in held.values()]
    found: dict[str, Any] = {}
    for usual_quantity, usual in NAMES.items():
        variable = variable_of(usual_quantity)
        if variable not in settings.variables:
            continue
        chosen = settings.names.get(variable)
        keys = [held[n] for n in ([chosen.lower()] if chosen else usual.split()) if n in held]
        if not (keys or chosen):
            # A dew point or a convective part may carry the standard name beside the real thing.
            keys = [key for name, key in standard if name in usual.split()]
            keys = keys if len(keys) == 1 and len(held) <= 3 else []
        for key in keys:
            quantity = variable
            if variable == "temperature":
                quantity = kind_of_temperature(str(key), dataset[key].attrs, source)
            found.setdefault(quantity, key)
    return found


def _along_time(
    dataset: Any, data: Any, file: str, source: str
) -> Iterator[tuple[Any, np.ndarray, np.ndarray | None]]:
    """The data with time as its first dimension, its stamps and their bounds."""
    dated = [name for name, coordinate in data.coords.items() if stamps.holds_dates(coordinate)]
    if "valid_time" in dataset.data_vars and set(dataset["valid_time"].dims) <= set(data.dims):
        data, dated = data.assign_coords(valid_time=dataset["valid_time"]), ["valid_time"]
    if not dated:
        has_steps = sum(size > 1 for size in data.shape) > 2
        if has_steps or (named := stamps.time_in_name(file)) is None:
            raise InputError(f"{source} has no dates: its time needs units such as 'days since'.")
        yield data.expand_dims("step_of_file"), np.array([named]), None
        return
    # In GRIB, time is when the forecast began.
    time = data[
        max(dated, key=lambda name: (data[name].ndim, name == "valid_time", name == "time"))
    ]
    times = stamps.real_dates(time, source)
    if time.ndim == 2:
        for lead in range(time.shape[1]):
            part = data.isel({time.dims[1]: lead}).transpose(time.dims[0], ...)
            yield part, times[:, lead], None
        return
    names = (time.attrs.get("bounds"), time.encoding.get("bounds"), "time_bnds", "time_bounds")
    edges = next((dataset[name] for name in names if name in dataset.variables), None)
    bounds = None
    if edges is not None and edges.size == 2 * time.size and stamps.holds_dates(edges):
        bounds = np.sort(stamps.real_dates(edges.transpose(*time.dims, ...), source).reshape(-1, 2))
        bounds = bounds if (bounds[:, 1] > bounds[:, 0]).any() else None
    data = data.transpose(*time.dims, ...) if time.ndim else data.expand_dims("step_of_file")
    yield data, times.ravel(), bounds


def _one_member(data: Any, dimensions: tuple[str, str], source: str, settings: GridSettings) -> Any:
    """As (time, row, column), with ``expver`` before them if it is a dimension."""
    time = data.dims[0]
    for name in (name for name in data.dims[1:] if name not in (*dimensions, "expver")):
        labels = [f"{v:g}" if isinstance(v, float) else str(v) for v in data[name].values.tolist()]
        chosen = settings.selection.get(name, labels[0] if len(labels) == 1 else None)
        if chosen not in labels:
            raise InputError(
                f"{source} also varies along {name}, from {labels[0]} to {labels[-1]}. Choose one "
                f"with grid_select, such as {name}={labels[0]}."
            )
        data = data.isel({name: labels.index(chosen)})
    return (data.sortby("expver") if "expver" in data.dims else data).transpose(
        ..., time, *dimensions
    )


def _source(timing: Timing, data: Any) -> GridSource:
    def read(steps: slice, window: Window) -> np.ndarray:
        try:
            values = data[(..., steps, *window.toslices())].to_numpy()
        except (OSError, RuntimeError) as error:
            raise InputError(f"{timing.name} is damaged: {error}") from None
        if values.ndim == 3:
            return values
        # Final ERA5 comes first, and the preliminary version fills the latest months.
        merged = values[0]
        for later in values[1:]:
            merged = np.where(np.isnan(merged), later, merged)
        return merged

    return GridSource(timing, read)


def _convention(
    dataset: Any, data: Any, variable: str, source: str, settings: GridSettings
) -> Convention:
    attributes, key = data.attrs, str(data.name).lower()
    if "daylight" in str(attributes.get("long_name")):
        raise InputError(
            f"{source} is a mean over daylight alone. Multiply it by the day's length."
        )
    conversion = _conversion(data, variable, source, settings)
    unit = units.parse(str(attributes.get("units")))
    in_ecmwf_unit = key in _ECMWF_AMOUNTS and unit in map(units.parse, _ECMWF_UNITS)
    is_from_grib = "GRIB_stepType" in attributes or in_ecmwf_unit or key in _ECMWF_OTHERS
    accumulation = settings.accumulation
    if accumulation == "auto":
        is_amount = VARIABLES[variable].is_amount and not conversion.step_power
        accumulation = _stated_accumulation(
            time_method(attributes), source, is_amount, is_from_grib
        )
    product = " ".join(map(str, (source, *(dataset.attrs.get(k) for k in ("title", "FileHeader")))))
    return Convention(
        conversion,
        accumulation=accumulation,
        stamp=stamps.stamp_of_product(product) if settings.stamp == "auto" else settings.stamp,
        is_from_grib=is_from_grib,
        is_moment=time_method(attributes) == "point" or _is_as_downloaded(dataset, data),
    )


def _is_as_downloaded(dataset: Any, data: Any) -> bool:
    """The marks of the new and the old CDS, which do not survive the making of daily means."""
    if "expver" in data.coords and "expver" not in data.dims:
        return data["expver"].ndim > 0
    history = str(dataset.attrs.get("history", ""))
    time_units = str(data["time"].encoding.get("units")) if "time" in data.coords else ""
    return "grib_to_netcdf" in history and "cdo" not in history and "since 1900" in time_units


def _stated_accumulation(
    method: str, source: str, is_amount: bool, is_from_grib: bool
) -> Accumulation:
    """By the cell method, or by the name that the CDS gives a file of daily statistics."""
    statistic = re.search(r"_daily-(sum|mean|max|min)", source)
    if not is_amount:
        return "step" if statistic or method not in ("", "point") else "auto"
    if is_from_grib and statistic and statistic[1] == "mean":
        return "hourly_mean"
    return "step" if method == "sum" or (statistic and statistic[1] == "sum") else "auto"


def _conversion(data: Any, variable: str, source: str, settings: GridSettings) -> units.Conversion:
    target, option = VARIABLES[variable].unit, settings.option(variable, "unit")
    stated = str(data.attrs.get("units", data.attrs.get("Units", data.attrs.get("unit", ""))))
    if settings.units.get(variable):
        return settings.given_conversion(variable, stated, source)
    if conversion := units.find_conversion(stated, target, stepped=True):
        return conversion
    # Only kelvin shows in the values: a mild day in °C is a cold one in °F.
    if variable == "temperature" and not stated and _COLDEST_KELVIN < data[:1].median() < 340:
        return units.conversion("K", target, source)
    found = f"has the unit {stated!r}, which cannot become {target}" if stated else "states no unit"
    raise InputError(f"{source} {found}. Give the unit in {option}.")
