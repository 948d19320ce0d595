"""Opens grids one at a time: xarray objects, NetCDF, GeoTIFFs, and folders and archives."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from floodxai.io import archives
from floodxai.io.frames import is_array
from floodxai.io.netcdf import open_netcdf
from floodxai.io.paths import expand
from floodxai.io.staging import scratch_folder
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.runtime.words import some_of
from floodxai.series.grids.datasets import dataset_sources
from floodxai.series.grids.geotiffs import geotiff_sources
from floodxai.series.grids.settings import GridSettings
from floodxai.series.grids.source import GridSource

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
