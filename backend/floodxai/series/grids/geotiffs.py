"""GeoTIFFs through time: a file for each step, or a band for each, with the time in its name."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import rasterio

from floodxai.io import units
from floodxai.io.rasters import Raster, open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.grids.quantities import quantity_in_name, variable_of
from floodxai.series.grids.settings import GridSettings
from floodxai.series.grids.source import Convention, GridSource, Timing
from floodxai.series.grids.stamps import stamp_of_product, time_in_name
from floodxai.series.variables import VARIABLES


def geotiff_sources(files: Mapping[Path, bool], settings: GridSettings) -> Iterator[GridSource]:
    """``files`` says of each whether it was only found, and so may be passed over."""
    stacks: dict[str, list[Path]] = {}
    unused = []
    for file, was_found in files.items():
        quantity = _quantity(file.name, settings)
        if quantity and variable_of(quantity) not in settings.variables:
            continue
        if quantity and time_in_name(file.name) is not None:
            stacks.setdefault(quantity, []).append(file)
        elif quantity and (source := _of_bands(file, quantity, settings)):
            yield source
        elif was_found:
            unused.append(file.name)
        else:
            raise InputError(
                f"The name of the grid {file.name} must give its quantity and time, as in "
                "rain_202401311500.tif."
            )
    if unused:
        feedback.warn(
            f"These grids were not used: {some_of(unused)}. A name must give the quantity and the "
            "time, as in rain_202401311500.tif."
        )
    for quantity, stack in stacks.items():
        if len(open_raster(stack[0], "weather grid").bands) == 1:
            yield _of_files(stack, quantity, settings)
            continue
        for file in stack:
            if (source := _of_bands(file, quantity, settings)) is None:
                raise InputError(f"{file.name} must be one band, or name each band by its time.")
            yield source


def _quantity(name: str, settings: GridSettings) -> str | None:
    chosen = (v for v, word in settings.names.items() if word and word.lower() in name.lower())
    only = settings.variables[0] if len(settings.variables) == 1 else None
    return next(chosen, None) or quantity_in_name(name) or only


def _of_files(files: list[Path], quantity: str, settings: GridSettings) -> GridSource:
    first = open_raster(files[0], "weather grid")
    stamps = np.array([time_in_name(file.name) for file in files])
    timing = _timing(first, quantity, stamps, settings)
    return GridSource(timing, lambda steps, window: first.read_alike(files[steps], window))


def _of_bands(file: Path, quantity: str, settings: GridSettings) -> GridSource | None:
    raster = open_raster(file, "weather grid")
    stamps = [time_in_name(name) for name in raster.band_names]
    if any(stamp is None for stamp in stamps):
        return None
    bands = range(1, len(stamps) + 1)
    timing = _timing(raster, quantity, np.array(stamps), settings)
    return GridSource(timing, lambda steps, window: raster.read(window, bands[steps]))


def _timing(first: Raster, quantity: str, stamps: np.ndarray, settings: GridSettings) -> Timing:
    variable, name = variable_of(quantity), f"The stack of {first.path.name}"
    option, given = settings.option(variable, "unit"), settings.units.get(variable)
    stated = None if given else first.units[0]
    if not (given or stated):
        _require_plain_millimetres(first.path, variable, option)
    target, stamp = VARIABLES[variable].unit, settings.stamp
    if stamp == "auto":
        stamp = stamp_of_product(name)
    if stamp == "auto" and len(np.unique(stamps.astype("datetime64[D]"))) < len(stamps):
        stamp = "end"
    convention = Convention(
        units.conversion(stated, target, name, given=given, option=option, stepped=True),
        accumulation=settings.accumulation,
        stamp=stamp,
        unit_to_ask="" if given or stated else option,
    )
    return Timing(name, quantity, first.grid, convention, stamps)


def _require_plain_millimetres(file: Path, variable: str, option: str) -> None:
    if variable != "precipitation":
        raise InputError(f"{file.name} states no unit. Give it in {option}.")
    with rasterio.open(file) as dataset:
        if "int" in dataset.dtypes[0] and dataset.scales[0] == 1:
            raise InputError(
                "The rain grids hold whole numbers and state no unit; such grids are often in "
                f"tenths of a millimetre. Give {option}: mm, 0.1mm or another."
            )
