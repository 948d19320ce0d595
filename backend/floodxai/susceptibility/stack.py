"""The factors of an area on one grid, whether derived, ready-made or aligned from other rasters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import Grid, overlap
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.spool import DiskGrid, spool
from floodxai.learn.model_file import Feature
from floodxai.runtime import feedback, workspace
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.parameters import FactorParameters
from floodxai.terrain import options
from floodxai.terrain.dem import open_dem, read_dem
from floodxai.terrain.factors import FACTORS, compute_factors, in_fastest_order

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
    derived = in_fastest_order([f.name for f in features if band_of[f.name] is None])
    grids, terrain = [], ""
    if p.dem and derived:
        with feedback.step("Deriving terrain factors", *progress):
            dem = read_dem(p.dem, p.elevation_unit)
            inputs = options.drainage_inputs(p, river_area_km2)
            terrain = workspace.name_for(dem.elevation, grid.definition(), inputs.contents())
            grids = spool(partial(compute_factors, dem, inputs=inputs), derived, grid, terrain)
    sources = [band_of[f.name] or grids[derived.index(f.name)] for f in features]
    return Stack(grid, features, sources, terrain)


def factor_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip().lower()).strip("_")


def _feature(name: str, label: str = "", unit: str = "") -> Feature:
    if known := FACTORS.get(name):
        return Feature(name=name, label=known.label, unit=known.unit)
    return Feature(name=name, label=label or name, unit=unit)


def _bands(path: Path, is_stack: bool, categorical: bool) -> list[tuple[Feature, Band | None]]:
    raster = open_raster(path, "factor stack" if is_stack else "factor")
    bands: list[tuple[Feature, Band | None]] = []
    for number, (title, unit) in enumerate(zip(raster.band_names, raster.units, strict=True), 1):
        if is_stack:
            label = title or f"band {number}"
        else:
            label = path.stem + (f" {title or number}" if len(raster.units) > 1 else "")
        feature = _feature(factor_name(label), label, unit)
        feature = feature.model_copy(update={"classes": [] if categorical else None})
        bands.append((feature, Band(raster, number)))
    return bands
