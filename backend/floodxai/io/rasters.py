"""Reads rasters onto one reference grid, and writes GeoTIFFs. In memory, nodata is always NaN."""

import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from floodxai.io import missing, units
from floodxai.io.aligning import align
from floodxai.io.bands import Band, describe_bands, horizontal_crs, plain_unit, to_metres
from floodxai.io.grid import TILE, Grid
from floodxai.io.styles import Categories, Ramp, Ranges, save_raster_style
from floodxai.io.units import Conversion
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError
from floodxai.runtime.workspace import file_stamp

_CACHE_MB = 128
# No band holds a code this low as a reading, though resampling may have smeared it into company.
_ALWAYS_FILL = -9999
_LARGEST_VALUE = 1e30


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with _readable(path), rasterio.Env(GDAL_CACHEMAX=_CACHE_MB), rasterio.open(path) as dataset:
        yield dataset


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        reason = error.__cause__ or error
        raise InputError(f"{path.name} cannot be read as a raster: {reason}") from None


def is_raster(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path) as dataset:
            return dataset.count > 0 and dataset.driver != "XYZ"
    except InputError:
        return False


@dataclass(frozen=True)
class Raster:
    """A raster file's description. It holds no handle, so threads and processes can share it.

    Reading blanks each band's declared nodata and its undeclared fill values. ``in_unit`` and
    ``in_metres`` give a raster that also converts as it reads.
    """

    path: Path
    grid: Grid
    bands: tuple[Band, ...]
    tags: Mapping[str, str]
    # The grid keeps only the horizontal part of a CRS with heights in feet.
    stated_crs: Any = None
    _fill_verdicts: dict[tuple[int, float], bool] = field(default_factory=dict, compare=False)

    @property
    def band_names(self) -> tuple[str, ...]:
        return tuple(band.name for band in self.bands)

    @property
    def units(self) -> tuple[str, ...]:
        """What each band states, as its unit or in a tag; "" if nothing."""
        return tuple(band.unit for band in self.bands)

    def in_unit(
        self, target: str, band: int = 1, *, given: str | None = None, option: str = ""
    ) -> "Raster":
        """This raster with a band read in ``target``, by the rules of ``units.conversion``."""
        stated = plain_unit(self.units[band - 1], target)
        conversion = units.conversion(stated, target, self.path.name, given=given, option=option)
        return self._with_band(band, unit=target, conversion=conversion)

    def in_metres(
        self, band: int = 1, *, given: str | None = None, option: str, depths: bool = False
    ) -> "Raster":
        """This raster with a band of heights, or of water ``depths``, read in metres.

        ``given`` is the value of the setting ``option``: any unit of length, or "auto". Heights on
        an axis that points down change their sign.
        """
        stated, given = self.bands[band - 1], None if given == "auto" else given
        conversion = to_metres(stated, self.grid.crs, self.path.name, given=given, option=option)
        if stated.positive_down and not depths:
            conversion = conversion._replace(factor=-conversion.factor)
        return self._with_band(band, unit="m", conversion=conversion)

    def keeping(self, values: Sequence[float], band: int = 1) -> "Raster":
        """This raster with codes that the user gave a meaning read as values, even if nodata."""
        return self._with_band(band, kept=tuple(values))

    def blanking(self, values: Sequence[float], band: int = 1) -> "Raster":
        """This raster with more nodata values in a band, given as the file stores them."""
        return self._with_band(band, nodata=(*self.bands[band - 1].nodata, *values))

    def unpacking(self, packing: Conversion, band: int = 1) -> "Raster":
        """This raster with a band's scale and offset replaced."""
        return self._with_band(band, packing=packing)

    def _with_band(self, number: int, **changes: Any) -> "Raster":
        bands = list(self.bands)
        bands[number - 1] = replace(bands[number - 1], **changes)
        return replace(self, bands=tuple(bands))

    def read(self, window: Window | None = None, bands: Sequence[int] = (1,)) -> np.ndarray:
        """Float32 values as (band, row, column), with the file's scale and offset applied."""
        with _opened(self.path) as dataset:
            return self._read(dataset, window, bands)

    def read_alike(self, paths: Sequence[Path], window: Window) -> np.ndarray:
        """(file, row, column) from many GeoTIFFs of one band, on this grid and in its unit."""
        layers, described = [], dict[object, tuple[Band, ...]]()
        # Listing the folder, looking up the CRS and describing the band would take most time.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GTIFF_SRS_SOURCE="GEOKEYS"):
            for path in paths:
                with _readable(path), rasterio.DatasetReader(str(path), driver="GTiff") as dataset:
                    kind = dataset.nodatavals, dataset.scales, dataset.offsets, dataset.units
                    if kind not in described:
                        described[kind] = describe_bands(dataset)
                    grid = Grid(self.grid.crs, dataset.transform, *dataset.shape)
                    other = Raster(path, grid, described[kind], {})
                    if grid != self.grid or other.units not in (self.units, ("",)):
                        raise InputError(
                            f"{path.name} must be one band, with the grid and unit of "
                            f"{self.path.name}."
                        )
                    layers.append(other._read(dataset, window, [1]))
        return np.concatenate(layers)

    def _read(self, dataset: Any, window: Window | None, bands: Sequence[int]) -> np.ndarray:
        values = dataset.read(list(bands), window=window, out_dtype="float32")
        masks = dataset.mask_flag_enums
        for layer, number in zip(values, bands, strict=True):
            if not {MaskFlags.all_valid, MaskFlags.nodata} & set(masks[number - 1]):
                layer[dataset.read_masks(number, window=window) == 0] = np.nan
            self._blank_nodata(layer, dataset, number)
            band = self.bands[number - 1]
            for linear in (band.packing, band.conversion):
                if linear != Conversion():
                    layer *= linear.factor
                    layer += linear.offset
        return values

    def _blank_nodata(self, layer: np.ndarray, dataset: Any, number: int) -> None:
        band = self.bands[number - 1]
        for code in band.nodata:
            if abs(code) < _LARGEST_VALUE and code not in band.kept:
                layer[layer == np.float32(code)] = np.nan
        lowest, highest = np.fmin.reduce(layer, axis=None), np.fmax.reduce(layer, axis=None)
        # Infinities and the largest floats are fill values, declared or not.
        if lowest < -_LARGEST_VALUE or highest > _LARGEST_VALUE:
            layer[np.abs(layer) > _LARGEST_VALUE] = np.nan
        for code in missing.FILL_VALUES:
            in_range = lowest <= np.float32(code) <= highest
            if in_range and code not in band.kept and self._fill_verdicts.get((number, code), True):
                coded = layer == np.float32(code)
                if coded.any() and self._is_fill(code, layer, dataset, number):
                    layer[coded] = np.nan

    def _is_fill(self, code: float, layer: np.ndarray, dataset: Any, number: int) -> bool:
        """Judge a code against its whole band, so that every window gets the same answer."""

        def whole() -> Iterator[np.ndarray]:
            for window in self.grid.windows(64):
                part = dataset.read(number, window=window, out_dtype="float32")
                yield part[~np.isin(part, self.bands[number - 1].nodata)]

        if (number, code) not in self._fill_verdicts:
            is_fill = code <= _ALWAYS_FILL or _judge_fill(np.float32(code), layer, whole())
            self._fill_verdicts[number, code] = is_fill
        return self._fill_verdicts[number, code]

    def stamp(self) -> object:
        """What changes whenever the values do, also through the sources of a virtual raster."""
        with _opened(self.path) as dataset:
            files = [Path(name) for name in dataset.files]
        # A source that is no plain file, such as a NetCDF variable, cannot be shown unchanged.
        stamps = [file_stamp(file) if file.is_file() else uuid.uuid4().hex for file in files]
        return stamps, self.grid.definition(), repr(self.bands)

    def read_onto(
        self, grid: Grid, window: Window, bands: Sequence[int] = (1,), categorical: bool = False
    ) -> np.ndarray:
        """The values on a window of another grid: the nearest for classes, else bilinear."""
        read = partial(self.read, bands=bands)
        return align(read, self.grid, grid, window, bands=len(bands), nearest=categorical)


def _judge_fill(code: np.float32, in_hand: np.ndarray, whole: Iterable[np.ndarray]) -> bool:
    """Whether a code is a fill value of a band that comes in parts, of which one is ``in_hand``.

    Readings just beyond the code settle the matter, so a clean band is seldom read again. With
    none, lesser company may be a smear left by resampling, and counts only if it is the majority.
    """

    def stands_alone(values: np.ndarray) -> bool:
        return bool(missing.is_fill(np.append(values, code))[-1])

    strips = (in_hand[top : top + TILE] for top in range(0, len(in_hand), TILE))
    if not all(stands_alone(strip[strip / code > 1]) for strip in strips):
        return False
    alone, coded, lesser = True, 0, 0
    for part in whole:
        share = part / code
        if not stands_alone(part[share > 1]):
            return False
        close = part[(share > 0.5) & (share < 1)]
        alone &= stands_alone(close)
        coded, lesser = coded + int(np.count_nonzero(part == code)), lesser + len(close)
    return alone or bool(coded > lesser)


def open_raster(path: Path, what: str) -> Raster:
    """Describe a raster, which must know where on Earth it is."""
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        _opened(path) as dataset,
    ):
        if not dataset.count:
            raise InputError(f"The {what} ({path.name}) has no bands of its own. Export one.")
        crs = dataset.crs
        if not crs or not (crs.is_geographic or crs.is_projected):
            raise InputError(
                f"The {what} ({path.name}) has no coordinate reference system. Assign one in QGIS."
            )
        if dataset.transform == Affine.identity():
            raise InputError(f"The {what} ({path.name}) has no position on the map.")
        grid = Grid(horizontal_crs(crs), dataset.transform, dataset.height, dataset.width)
        if crs.is_geographic and max(abs(grid.bounds[1]), abs(grid.bounds[3])) > 92:
            raise InputError(
                f"The {what} ({path.name}) claims to be in degrees, but its latitudes pass 90. "
                "Assign its real coordinate reference system in QGIS."
            )
        if not dataset.transform.is_rectilinear or dataset.transform.a == 0:
            raise InputError(f"The {what} ({path.name}) is rotated. Warp it to a north-up grid.")
        return Raster(path, grid, describe_bands(dataset), dataset.tags(), crs)


class RasterWriter:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def write(self, values: np.ndarray, window: Window | None = None) -> None:
        """Write (band, row, column) or (row, column) values, with NaN for nodata."""
        if self._dataset.dtypes[0] == "uint8":
            values = np.nan_to_num(values, nan=255)
        values = values.astype(self._dataset.dtypes[0], copy=False)
        self._dataset.write(values.reshape(-1, *values.shape[-2:]), window=window)

    def write_band(self, band: int, values: np.ndarray) -> None:
        """Write a whole band, in strips so that no copy of it is made."""
        for top in range(0, len(values), TILE):
            strip = values[top : top + TILE]
            self._dataset.write(strip, band, window=Window(0, top, *strip.shape[::-1]))


@contextmanager
def create_raster(
    path: Path,
    grid: Grid,
    bands: Mapping[str, str],
    *,
    classes: bool = False,
    style: Categories | Ranges | Ramp | None = None,
    overviews: bool = True,
    rounded: bool = False,
    tags: Mapping[str, str] | None = None,
) -> Iterator[RasterWriter]:
    """Write a tiled, compressed GeoTIFF. ``bands`` maps names to units; classes are bytes.

    Say if the values will come ``rounded`` in binary, since those can be packed tighter.
    """
    profile = {
        "driver": "GTiff",
        "crs": grid.crs,
        "transform": grid.transform,
        "height": grid.height,
        "width": grid.width,
        "count": len(bands),
        "dtype": "uint8" if classes else "float32",
        "nodata": 255 if classes else np.nan,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "interleave": "band",
        "photometric": "minisblack",
        # Every GIS reads DEFLATE. Higher levels save little space for their time.
        "compress": "deflate",
        "zlevel": 1,
        "predictor": 3 if rounded else 1,
        "bigtiff": "if_safer",
        "num_threads": executor.threads(),
    }
    settings = {"GDAL_CACHEMAX": _CACHE_MB, "ZLEVEL_OVERVIEW": 1}
    with rasterio.Env(**settings), rasterio.open(path, "w", **profile) as dataset:
        dataset.descriptions = tuple(bands)
        dataset.units = tuple(bands.values())
        dataset.update_tags(**(tags or {}))
        yield RasterWriter(dataset)
        levels = [2**n for n in range(1, 16) if max(grid.shape) / 2**n >= TILE / 2] or [2]
        if overviews:
            dataset.build_overviews(levels, Resampling.nearest)
    _check_complete(path)
    if style:
        save_raster_style(path, style)


def _check_complete(path: Path) -> None:
    """GDAL only logs a write that fails while the file is closed, as on a full disk."""
    size = path.stat().st_size
    with rasterio.open(path) as dataset:
        last_tile = f"{(dataset.width - 1) // TILE}_{(dataset.height - 1) // TILE}"
        offset, length = (
            int(dataset.get_tag_item(f"BLOCK_{item}_{last_tile}", "TIFF", dataset.count) or 0)
            for item in ("OFFSET", "SIZE")
        )
    if not length or offset + length > size:
        raise OSError(f"{path.name} is incomplete; the disk may be full")
