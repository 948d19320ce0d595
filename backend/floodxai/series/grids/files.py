"""Opens grids one at a time: xarray objects, NetCDF, GeoTIFFs, and folders and archives."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.io import archives, units
from floodxai.io.frames import is_array
from floodxai.io.netcdf import open_netcdf
from floodxai.io.paths import expand
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.staging import scratch_folder
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.runtime.words import some_of
from floodxai.series.grids.datasets import dataset_sources
from floodxai.series.grids.source import (
    Convention,
    GridSettings,
    GridSource,
    Timing,
    quantity_in_name,
    variable_of,
)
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
    stated = first.units[0]
    if not (given or stated):
        _require_plain_millimetres(first, variable, option)
    target, stamp = VARIABLES[variable].unit, settings.stamp
    if stamp == "auto":
        stamp = stamp_of_product(name)
    if stamp == "auto" and len(np.unique(stamps.astype("datetime64[D]"))) < len(stamps):
        stamp = "end"
    convention = Convention(
        settings.given_conversion(variable, stated, name)
        if given
        else units.conversion(stated, target, name, option=option, stepped=True),
        accumulation=settings.accumulation,
        stamp=stamp,
        unit_to_ask="" if given or stated else option,
    )
    return Timing(name, quantity, first.grid, convention, stamps)


def _require_plain_millimetres(raster: Raster, variable: str, option: str) -> None:
    if variable != "precipitation":
        raise InputError(f"{raster.path.name} states no unit. Give it in {option}.")
    if raster.bands[0].is_integer and raster.bands[0].packing.factor == 1:
        raise InputError(
            "The rain grids hold whole numbers and state no unit; such grids are often in "
            f"tenths of a millimetre. Give {option}: mm, 0.1mm or another."
        )


_GRIDS = (".nc", ".nc4", ".cdf", ".netcdf", ".hdf5", ".tif", ".tiff", ".grib", ".grb", ".grib2")
_ENDINGS = (*_GRIDS, *(f"{ending}.gz" for ending in _GRIDS), *archives.ARCHIVE_ENDINGS)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DEEPEST_ARCHIVE = 2


@contextmanager
def open_grids(given: Sequence[Input], settings: GridSettings) -> Iterator[Iterator[GridSource]]:
    """Each source can be read until the next is asked for, so that few files are ever open."""
    with closing(_sources(given, settings)) as sources:
        yield sources


def _sources(given: Sequence[Input], settings: GridSettings) -> Generator[GridSource, None, None]:
    paths = [source for source in given if isinstance(source, Path)]
    for source in (source for source in given if isinstance(source, InMemory)):
        if not is_array(source.data):
            kind = type(source.data).__name__
            raise InputError(f"{source} must be a path, a Dataset or a DataArray, not {kind}.")
        yield from _variables(source.data, source.name, settings)
    with ExitStack() as stack:
        tiffs, netcdfs = dict[Path, bool](), list[Path]()
        for path, was_found in expand(paths, endings=_ENDINGS).items():
            for file, start in _unpacked(path, stack, _DEEPEST_ARCHIVE):
                if start.startswith(_TIFF):
                    tiffs[file] = was_found or file != path
                elif not start.startswith(b"GRIB"):
                    netcdfs.append(file)
                elif not was_found:
                    raise InputError(f"{file.name} is GRIB. Download or convert it as NetCDF.")
                else:
                    feedback.warn(f"{file.name} is GRIB, and was not used. Convert it to NetCDF.")
        count = max(len(tiffs) + len(netcdfs), 1)
        for index, file in enumerate(netcdfs):
            with (
                feedback.step("", index / count, (index + 1) / count),
                open_netcdf(file) as dataset,
            ):
                yield from _variables(dataset, file.name, settings)
        with feedback.step("", len(netcdfs) / count, 1):
            yield from geotiff_sources(tiffs, settings)


def _unpacked(path: Path, stack: ExitStack, depth: int) -> Iterator[tuple[Path, bytes]]:
    start = archives.first_bytes(path)
    if not (depth and archives.is_archive(start)):
        yield path, start
        return
    for member in archives.unpack(path, stack.enter_context(scratch_folder()), _ENDINGS):
        yield from _unpacked(member, stack, depth - 1)


def _variables(dataset: Any, name: str, settings: GridSettings) -> list[GridSource]:
    sources = list(dataset_sources(dataset, name, settings))
    if not sources:
        variables = dataset.data_vars if hasattr(dataset, "data_vars") else [dataset.name]
        held = some_of(list(map(str, variables)), 10)
        feedback.warn(f"{name} was not used. Name a variable of it to use it: {held}.")
    return sources
