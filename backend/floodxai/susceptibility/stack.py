"""The factors of an area on one grid, whether derived, ready-made or aligned from other rasters."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from floodxai.io import units
from floodxai.io.bands import plain_unit, same_unit
from floodxai.io.grid import Grid, overlap
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.spool import DiskGrid, spool
from floodxai.learn.model_file import Feature
from floodxai.runtime import feedback, workspace
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.parameters import FactorParameters
from floodxai.terrain import options
from floodxai.terrain.factors import FACTORS, compute_factors, in_fastest_order
from floodxai.terrain.reading import open_dem, read_dem

MAX_FACTORS = 200


@dataclass(frozen=True)
class Band:
    raster: Raster
    number: int


@dataclass(frozen=True)
class Stack:
    """A feature whose ``classes`` is not None holds class codes.

    ``terrain`` is a hash of what the derived factors were made from.
    """

    grid: Grid
    features: Sequence[Feature]
    sources: Sequence[np.ndarray | DiskGrid | Band]
    terrain: str = ""

    def read(self, window: Window) -> np.ndarray:
        """Values as (factor, row, column). The window may reach past the grid, where all is NaN."""
        values = np.empty((len(self.sources), int(window.height), int(window.width)), np.float32)
        on_grid, in_window = overlap(window, self.grid.shape)
        part = Window.from_slices(*on_grid)
        if part != window:
            values[:] = np.nan
        files: dict[tuple[Path, bool], list[tuple[int, Band]]] = {}
        for index, source in enumerate(self.sources):
            if isinstance(source, Band):
                categorical = self.features[index].classes is not None
                files.setdefault((source.raster.path, categorical), []).append((index, source))
            else:
                values[index][in_window] = source[on_grid]
        for (_, categorical), bands in files.items():
            numbers = [band.number for _, band in bands]
            read = bands[0][1].raster.read_onto(self.grid, part, numbers, categorical)
            if read.shape == values.shape:
                return read
            values[([index for index, _ in bands], *in_window)] = read
        return values

    def windows(self) -> list[Window]:
        return self.grid.windows(8 * len(self.sources))

    def only(self, indices: Sequence[int]) -> "Stack":
        features, sources = [self.features[i] for i in indices], [self.sources[i] for i in indices]
        return replace(self, features=features, sources=sources)

    def stamp(self) -> object:
        """What changes whenever the factors do."""
        bands = [source for source in self.sources if isinstance(source, Band)]
        rasters = {band.raster.path: band.raster for band in bands}
        return (
            self.terrain,
            self.grid.definition(),
            [feature.model_dump_json() for feature in self.features],
            [(str(band.raster.path), band.number) for band in bands],
            [raster.stamp() for raster in rasters.values()],
        )


def reference_grid(p: FactorParameters) -> Grid:
    if bool(p.dem) == bool(p.factor_stack):
        raise InputError("Give either a DEM or a factor stack.")
    return (
        open_dem(p.dem) if p.dem else open_raster(Path(p.factor_stack or ""), "factor stack")
    ).grid


def open_stack(
    p: FactorParameters,
    choose: Callable[[list[Feature]], list[Feature]],
    river_area_km2: float,
    progress: tuple[float, float],
) -> Stack:
    """The factors that ``choose`` picks from those on offer. Only they are computed."""
    grid = reference_grid(p)
    offered: list[tuple[Feature, Band | None]] = [(_feature(n), None) for n in FACTORS if p.dem]
    for path in [*filter(None, [p.factor_stack]), *p.extra_factors, *p.class_factors]:
        offered += _bands(path, path == p.factor_stack, path in p.class_factors)
    band_of = {feature.name: band for feature, band in offered}
    if len(band_of) < len(offered):
        names = [feature.name for feature, _ in offered]
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two factors are called {twice}. Rename the file of one.")
    features = choose([feature for feature, _ in offered])
    if len(features) > MAX_FACTORS:
        raise InputError(f"There are {len(features)} factors; the limit is {MAX_FACTORS}.")
    used = {band.raster.path for feature in features if (band := band_of[feature.name])}
    for path in [*p.extra_factors, *p.class_factors]:
        if path not in used:
            feedback.warn(f"{path.name} is not among the model's factors, and was not used.")
    band_of = _in_units_of(features, band_of)
    derived = in_fastest_order([f.name for f in features if band_of[f.name] is None])
    grids, terrain = [], ""
    if p.dem and derived:
        with feedback.step("Deriving terrain factors", *progress):
            dem = read_dem(p.dem, p.elevation_unit)
            rivers = options.read_rivers(p, dem, river_area_km2)
            terrain = workspace.name_for(dem.elevation, grid.definition(), rivers)
            grids = spool(partial(compute_factors, dem, rivers=rivers), derived, grid, terrain)
    sources = [band_of[f.name] or grids[derived.index(f.name)] for f in features]
    return Stack(grid, features, sources, terrain)


def factor_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip().lower()).strip("_")


def _feature(name: str, label: str = "", unit: str = "") -> Feature:
    """A band named as a terrain factor is that factor, in its unit if it can be converted."""
    if known := FACTORS.get(name):
        fits = not unit or _conversion_exists(unit, known.unit)
        return Feature(name=name, label=known.label, unit=known.unit if fits else unit)
    return Feature(name=name, label=label or name, unit=unit)


def _bands(path: Path, is_stack: bool, categorical: bool) -> list[tuple[Feature, Band | None]]:
    raster = open_raster(path, "factor stack" if is_stack else "factor")
    bands: list[tuple[Feature, Band | None]] = []
    for number, band in enumerate(raster.bands, 1):
        if is_stack:
            label = band.name or f"band {number}"
        else:
            label = path.stem + (f" {band.name or number}" if len(raster.bands) > 1 else "")
        name = factor_name(label)
        feature = _feature(
            name, label, band.unit or ("" if name in FACTORS else band.vertical_unit)
        )
        feature = feature.model_copy(update={"classes": [] if categorical else None})
        bands.append((feature, Band(raster, number)))
    return bands


def _in_units_of(
    features: Sequence[Feature], band_of: Mapping[str, Band | None]
) -> dict[str, Band | None]:
    """The bands, each read in the unit that its feature has in the model."""
    rasters = {band.raster.path: band.raster for band in band_of.values() if band}
    for feature in features:
        band = band_of[feature.name]
        if band is None:
            _check_unit(feature, FACTORS[feature.name].unit, "the DEM")
        elif feature.classes is None:
            path = band.raster.path
            rasters[path] = _in_unit_of(feature, rasters[path], band.number)
    return {
        name: Band(rasters[band.raster.path], band.number) if band else None
        for name, band in band_of.items()
    }


def _in_unit_of(feature: Feature, raster: Raster, number: int) -> Raster:
    band = raster.bands[number - 1]
    # A vertical CRS speaks of heights alone, though other rasters inherit it from a DEM.
    is_height = any(same_unit(feature.unit, unit) for unit in ("m", "ft"))
    is_height &= "distance" not in feature.name
    stated = band.unit or (band.vertical_unit if is_height else "")
    if not stated or not feature.unit or same_unit(stated, feature.unit):
        return raster
    _check_unit(feature, stated, raster.path.name)
    return raster.in_unit(plain_unit(feature.unit, "m"), number, given=plain_unit(stated, "m"))


def _check_unit(feature: Feature, stated: str, source: str) -> None:
    if stated and feature.unit and not _conversion_exists(stated, feature.unit):
        raise InputError(
            f"The model takes {feature.name} in {feature.unit}, and {source} gives it in {stated}. "
            f"Give a raster in {feature.unit}."
        )


def _conversion_exists(stated: str, target: str) -> bool:
    stated, target = plain_unit(stated, "m"), plain_unit(target, "m")
    is_known = units.parse(target) is not None
    return same_unit(stated, target) or (is_known and bool(units.find_conversion(stated, target)))
