"""Reads rain grids through time: NetCDF, or a GeoTIFF per step with the time in its name."""

import re
import shutil
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from floodxai.io import units
from floodxai.io.grid import Grid
from floodxai.io.rasters import open_raster
from floodxai.io.staging import scratch_folder
from floodxai.peaks.records import step_middles, to_seconds, usual_step
from floodxai.runtime.errors import InputError
from floodxai.series.gridded import open_netcdf, weather_grids

_TIFF, _NETCDF, _ARCHIVE = (".tif", ".tiff"), (".nc", ".nc4"), (".tar", ".tar.gz", ".tgz")
_TIME_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-._]?(\d\d)[-._]?(\d\d)"
    r"(?:[-_T ]?(\d\d)(?:[-_:h]?(\d\d)(?:[-_:]?\d\d)?)?)?(?!\d)"
)


@dataclass(frozen=True)
class RainSource:
    """``read(steps, window)`` gives (step, row, column) in mm; ``middles`` are their times."""

    grid: Grid
    middles: np.ndarray
    step: int
    read: Callable[[slice, Window], np.ndarray]


@contextmanager
def open_rain(paths: Sequence[Path], unit: str | None) -> Iterator[list[RainSource]]:
    """Files, folders and tar archives of them, which must share one grid and one step."""
    with ExitStack() as stack:
        files = [file for path in paths for file in _files(path, stack)]
        tiffs = [file for file in files if file.suffix.lower() in _TIFF]
        sources = [_tiff_source(tiffs, unit)] if tiffs else []
        for file in (file for file in files if file.suffix.lower() in _NETCDF):
            dataset = stack.enter_context(open_netcdf(file))
            for found in weather_grids(dataset, file.name, None, {"precipitation": unit}):
                if found.quantity == "precipitation":
                    step = int(found.step.total_seconds())
                    starts = to_seconds(found.times.to_series())
                    middles = step_middles(starts + step * (step < 86400), step)
                    sources.append(RainSource(found.cells, middles, step, found.read))
        if not sources:
            raise InputError("The rain grids hold no GeoTIFF, and no NetCDF with precipitation.")
        if any((s.grid, s.step) != (sources[0].grid, sources[0].step) for s in sources):
            raise InputError("The rain files differ in their grid or their time step.")
        yield sources


def _files(path: Path, stack: ExitStack) -> list[Path]:
    if path.name.lower().endswith(_ARCHIVE):
        path = _unpack(path, stack.enter_context(scratch_folder()))
    return sorted(path.rglob("[!.]*")) if path.is_dir() else [path]


def _unpack(archive: Path, folder: Path) -> Path:
    """Files get plain names of our choosing, so nothing can land outside the folder."""
    room = shutil.disk_usage(folder).free // 2
    try:
        with tarfile.open(archive, "r|*") as members:
            for number, member in enumerate(members):
                name = Path(member.name).name
                wanted = member.isfile() and name.lower().endswith(_TIFF + _NETCDF)
                if wanted and name[0] != "." and (content := members.extractfile(member)):
                    if (room := room - member.size) < 0:
                        raise InputError(f"{archive.name} unpacks to over half of the free disk.")
                    plain = re.sub(r"[^\w.-]", "_", name)
                    with (folder / f"part{number:x}x_{plain}").open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{archive.name} cannot be unpacked: {error}") from None
    return folder


def time_in_name(name: str) -> np.datetime64:
    """Of two times in a name, the second ends the step; of two dates, the first is the day."""
    found = _TIME_IN_NAME.findall(name)
    try:
        year, month, day, hour, minute = found[-1] if found[-1][3] else found[0]
        return np.datetime64(f"{year}-{month}-{day}T{hour or '00'}:{minute or '00'}", "s")
    except (IndexError, ValueError):
        raise InputError(
            f"The rain grid {name} has no time in its name, such as rain_202401311500.tif."
        ) from None


def _tiff_source(files: list[Path], unit: str | None) -> RainSource:
    times = np.array([time_in_name(file.name) for file in files]).astype(np.int64)
    files, times = [files[index] for index in np.argsort(times)], np.sort(times)
    step = usual_step(np.unique(times), "stack of rain grids")
    first = open_raster(files[0], "rain grid")
    unit = unit or first.units[0] or _unit_of_unlabelled(files[0])
    conversion = units.conversion(unit, "mm", "The stack of rain grids", stepped=True)
    to_mm = conversion.apply(1, pd.Timedelta(seconds=step))

    def read(steps: slice, window: Window) -> np.ndarray:
        # Listing the folder and looking up the CRS, for each small file, would take most time.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE", GTIFF_SRS_SOURCE="GEOKEYS"):
            return to_mm * np.array([_read_tiff(f, first.grid, window) for f in files[steps]])

    return RainSource(first.grid, step_middles(times, step), step, read)


def _unit_of_unlabelled(file: Path) -> str:
    with rasterio.open(file) as dataset:
        if "int" in dataset.dtypes[0] and dataset.scales[0] == 1:
            raise InputError(
                "The rain grids hold whole numbers and state no unit; such grids are often in "
                "tenths of a millimetre. Give the rain unit: mm, 0.1mm or another."
            )
    return "mm"


def _read_tiff(file: Path, grid: Grid, window: Window) -> np.ndarray:
    try:
        with rasterio.open(file) as dataset:
            if (dataset.count, dataset.shape, dataset.transform) != (1, grid.shape, grid.transform):
                raise InputError(f"{file.name} must be one band, on the grid of the other files.")
            values = dataset.read(1, window=window, out_dtype="float32")
            values[values == np.float32(dataset.nodata)] = np.nan
            return values * dataset.scales[0] + dataset.offsets[0]
    except RasterioError as error:
        raise InputError(f"{file.name} cannot be read as a raster: {error}") from None
