"""Reads rasters onto one reference grid, and writes GeoTIFFs. In memory, nodata is always NaN."""

import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from floodxai.io import missing, units
from floodxai.io.bands import Band, describe_bands, horizontal_crs, plain_unit, to_metres
from floodxai.io.grid import TILE, Grid
from floodxai.io.styles import Categories, Ramp, Ranges, save_raster_style
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError
from floodxai.runtime.workspace import file_stamp

_CACHE_MB = 128
# No band holds a code this low as a reading, though resampling may have smeared it into company.
_ALWAYS_FILL = -9999
_LARGEST_VALUE = 1e30


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_MB), rasterio.open(path) as dataset:
            yield dataset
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

    def _with_band(self, number: int, **changes: Any) -> "Raster":
        bands = list(self.bands)
        bands[number - 1] = replace(bands[number - 1], **changes)
        return replace(self, bands=tuple(bands))

    def read(self, window: Window | None = None, bands: Sequence[int] = (1,)) -> np.ndarray:
        """Float32 values as (band, row, column), with the file's scale and offset applied."""
        with _opened(self.path) as dataset:
            values = dataset.read(list(bands), window=window, out_dtype="float32")
            masks, scales, offsets = dataset.mask_flag_enums, dataset.scales, dataset.offsets
            for layer, number in zip(values, bands, strict=True):
                if not {MaskFlags.all_valid, MaskFlags.nodata} & set(masks[number - 1]):
                    layer[dataset.read_masks(number, window=window) == 0] = np.nan
                self._blank_nodata(layer, dataset, number)
                scale, offset = scales[number - 1], offsets[number - 1]
                conversion = self.bands[number - 1].conversion
                if (scale, offset) != (1, 0):
                    layer *= scale
                    layer += offset
                if conversion != units.Conversion():
                    layer *= conversion.factor
                    layer += conversion.offset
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
        """Judge a code against its whole band, so that every window gets the same answer.

        The window in hand comes first: one reading of the code's own size settles the matter.
        """
        if (number, code) not in self._fill_verdicts:
            strips = (layer[top : top + TILE] for top in range(0, len(layer), TILE))
            windows = self.grid.windows(64)
            rest = (dataset.read(number, window=w, out_dtype="float32") for w in windows)
            declared = self.bands[number - 1].nodata
            self._fill_verdicts[number, code] = code <= _ALWAYS_FILL or all(
                missing.is_fill(np.append(part[~np.isin(part, declared)], np.float32(code)))[-1]
                for part in chain(strips, rest)
            )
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
        """The values on a window of another grid; the answer does not depend on the window.

        Each cell takes the value at its centre: the nearest for classes, else bilinear. A
        continuous raster with much finer cells is first averaged in blocks.
        """
        if grid == self.grid:
            return self.read(window, bands)
        values = np.full((len(bands), int(window.height), int(window.width)), np.nan, np.float32)
        block = 1 if categorical else max(1, int(grid.cell_size_m / self.grid.cell_size_m))
        rows, cols = self._positions(grid, window)
        inside = (rows >= 0) & (rows < self.grid.height) & (cols >= 0) & (cols < self.grid.width)
        if not inside.any():
            return values
        rows, cols = rows[inside] / block, cols[inside] / block
        top, left = max(int(rows.min()) - 1, 0), max(int(cols.min()) - 1, 0)
        size = int(rows.max()) + 2 - top, int(cols.max()) + 2 - left
        source = self._read_blocks(Window(left, top, size[1], size[0]), bands, block)
        rows, cols = rows - top, cols - left
        nearest = source[:, rows.astype(int), cols.astype(int)]
        values[:, inside] = nearest if categorical else _bilinear(source, rows, cols, nearest)
        return values

    def _positions(self, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """This raster's fractional rows and columns under the centres of the window's cells."""
        rows, cols = (np.arange(part.start, part.stop) for part in window.toslices())
        if grid.crs == self.grid.crs:
            x, y = grid.centres(*np.meshgrid(rows, cols, indexing="ij"))
        else:
            x, y = _reprojected_centres(grid, rows, cols, self.grid)
        source_cols, source_rows = ~self.grid.transform @ (x, y)
        return source_rows, source_cols

    def _read_blocks(self, blocks: Window, bands: Sequence[int], block: int) -> np.ndarray:
        height, width = int(blocks.height), int(blocks.width)
        means = np.empty((len(bands), height, width), np.float32)
        strip = max(1, 2**22 // (width * block * block))
        for row in range(0, height, strip):
            count = min(strip, height - row)
            top, left = (blocks.row_off + row) * block, blocks.col_off * block
            fine = np.full((len(bands), count * block, width * block), np.nan, np.float32)
            if top < self.grid.height:
                wanted = Window(left, top, width * block, count * block)
                part = self.read(wanted.intersection(self.grid.whole), bands)
                fine[:, : part.shape[1], : part.shape[2]] = part
            if block > 1:
                fine = fine.reshape(len(bands), count, block, width, block)
                with np.errstate(invalid="ignore"):
                    fine = np.nansum(fine, (2, 4), float) / np.isfinite(fine).sum((2, 4))
            means[:, row : row + count] = fine
        return means


def _reprojected_centres(
    grid: Grid, rows: np.ndarray, cols: np.ndarray, target: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Exact on a lattice fixed to the grid, about 500 m apart, and linear in between."""
    from pyproj import Transformer

    gap = int(np.clip(500 / grid.cell_size_m, 1, 32))
    node_rows, node_cols = (np.arange(a[0] // gap, a[-1] // gap + 2) * gap for a in (rows, cols))
    nodes = grid.centres(*np.meshgrid(node_rows, node_cols, indexing="ij"))
    transformer = Transformer.from_crs(grid.crs.to_wkt(), target.crs.to_wkt(), always_xy=True)
    exact = np.array(transformer.transform(*nodes))
    exact[~np.isfinite(exact)] = np.nan
    if target.crs.is_geographic and target.bounds[2] > 181:
        exact[0] %= 360
    row, down = np.divmod(rows - node_rows[0], gap)
    col, right = np.divmod(cols - node_cols[0], gap)
    along = exact[:, :, col] + (exact[:, :, col + 1] - exact[:, :, col]) * (right / gap)
    x, y = along[:, row] + (along[:, row + 1] - along[:, row]) * (down / gap)[:, None]
    return x, y


def _bilinear(
    source: np.ndarray, rows: np.ndarray, cols: np.ndarray, nearest: np.ndarray
) -> np.ndarray:
    """Blend the four cells around each position, leaving out those without data."""
    total, weights = np.zeros(nearest.shape), np.zeros(nearest.shape)
    (top, down), (left, right) = np.divmod(rows - 0.5, 1), np.divmod(cols - 0.5, 1)
    for row, row_weight in ((top, 1 - down), (top + 1, down)):
        for col, col_weight in ((left, 1 - right), (left + 1, right)):
            corner = source[:, row.clip(0).astype(int), col.clip(0).astype(int)]
            weight = np.where(np.isnan(corner), 0, row_weight * col_weight)
            total += weight * np.nan_to_num(corner)
            weights += weight
    return np.divide(total, weights, out=np.full(total.shape, np.nan), where=~np.isnan(nearest))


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
        return Raster(path, grid, describe_bands(dataset), dataset.tags())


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
    tags: Mapping[str, str] | None = None,
) -> Iterator[RasterWriter]:
    """Write a tiled, compressed GeoTIFF. ``bands`` maps names to units; classes are bytes."""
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
        "compress": "zstd",
        "zstd_level": 1,
        "bigtiff": "if_safer",
        "num_threads": executor.threads(),
    }
    settings = {"GDAL_CACHEMAX": _CACHE_MB, "ZSTD_LEVEL_OVERVIEW": 1}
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
