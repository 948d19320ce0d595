"""The factors of an area on one grid, whether derived, ready-made or aligned from other rasters."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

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
from floodxai.runtime.inputs import Input
from floodxai.susceptibility.study_area import StudyArea, check_reach
from floodxai.terrain.factors import FACTORS, PAPER_FACTORS, compute_factors, in_fastest_order
from floodxai.terrain.reading import open_dem, read_dem, read_river_network

if TYPE_CHECKING:
    from floodxai.susceptibility.vector_factors import FactorLayer

MAX_FACTORS = 200
_SUPERSEDED = {
    # These jump where another stream takes over, which the river levels do not.
    *("above_main_river", "hand_10km2", "hand_100km2", "distance_10km2", "distance_100km2"),
    # These repeat the slope, the TPI and the wetness index.
    *("tri", "curvature", "spi", "sti"),
}


@dataclass(frozen=True)
class Band:
    raster: Raster
    number: int


@dataclass(frozen=True)
class Stack:
    """A feature whose ``classes`` is not None holds class codes.

    ``terrain`` is a hash of what the derived factors were made from. Cells that are not ``inside``
    the study area have no values.
    """

    grid: Grid
    features: Sequence[Feature]
    sources: Sequence[np.ndarray | DiskGrid | Band]
    terrain: str = ""
    inside: np.ndarray | None = None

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
                values = read
            else:
                values[([index for index, _ in bands], *in_window)] = read
        if self.inside is not None:
            values[:, *in_window][:, ~self.inside[on_grid]] = np.nan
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
            self.inside,
            self.grid.definition(),
            [feature.model_dump_json() for feature in self.features],
            [(str(band.raster.path), band.number) for band in bands],
            [raster.stamp() for raster in rasters.values()],
        )


@dataclass(frozen=True)
class FactorSources:
    """Where an area's factors come from: a DEM or a ready stack, and any other layers."""

    dem: Path | Sequence[Path] = ()
    factor_stack: Path | None = None
    extra_factors: Sequence[Path] = ()
    class_factors: Sequence[Path] = ()
    vector_factors: Sequence[Input] = ()
    class_columns: Sequence[str] = ()
    study_area: Input | None = None
    rivers: Input | None = None
    inflows: Input | None = None
    inflow_area_column: str = "area_km2"
    elevation_unit: str = "auto"

    def grid(self) -> Grid:
        """That of the maps: the study area's part of the wide grid."""
        return self.wide_grid.part(self.study.window) if self.study else self.wide_grid

    @cached_property
    def study(self) -> StudyArea | None:
        return StudyArea.read(self.study_area, self.wide_grid) if self.study_area else None

    @cached_property
    def wide_grid(self) -> Grid:
        if self.dem and not self.factor_stack:
            _, grid = open_dem(self.dem)
            return grid
        if self.factor_stack and not self.dem:
            return open_raster(self.factor_stack, "factor stack").grid
        raise InputError("Give either a DEM or a factor stack.")


@dataclass(frozen=True)
class FactorChoice:
    """The factors of a new model: those named, or else the paper's or the usual ones."""

    names: Sequence[str] = ()
    class_names: Sequence[str] = ()
    paper: bool = False

    def pick(self, offered: list[Feature]) -> list[Feature]:
        coded = {feature.name for feature in _named(offered, self.class_names)}
        offered = [f.model_copy(update={"classes": []}) if f.name in coded else f for f in offered]
        if self.names:
            return _named(offered, self.names)
        added = {feature.name for feature in offered} & (FACTORS.keys() - PAPER_FACTORS)
        # Height above sea level says nothing about another valley, and relative heights replace it.
        left_out = added if self.paper else {"elevation"} if added else set()
        if not self.paper and "flood_index" in added:
            left_out |= _SUPERSEDED
        return [feature for feature in offered if feature.name not in left_out]


def open_stack(
    sources: FactorSources, choose: Callable[[list[Feature]], list[Feature]], river_area_km2: float
) -> Stack:
    """The factors that ``choose`` picks from those on offer. Only they are computed."""
    grid, others = sources.grid(), [*sources.extra_factors, *sources.class_factors]
    offered: list[tuple[Feature, Band | None]] = [(_feature(name), None) for name in FACTORS]
    if sources.factor_stack:
        offered = _bands(sources.factor_stack, is_stack=True)
    for path in others:
        offered += _bands(path, categorical=path in sources.class_factors)
    layers = _factor_layers(sources.vector_factors, sources.wide_grid)
    offered += [(layer.offer(factor_name(layer.name)), None) for layer in layers]
    layer_of = {factor_name(layer.name): layer for layer in layers}
    band_of = {feature.name: band for feature, band in offered}
    if len(band_of) < len(offered):
        names = [feature.name for feature, _ in offered]
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two factors are called {twice}. Rename the file of one.")
    features = choose([feature for feature, _ in offered])
    if len(features) > MAX_FACTORS:
        raise InputError(f"There are {len(features)} factors; the limit is {MAX_FACTORS}.")
    used = {band.raster.path for feature in features if (band := band_of[feature.name])}
    for path in others:
        if path not in used:
            feedback.warn(f"{path.name} is not among the model's factors, and was not used.")
    for name in sorted(layer_of.keys() - {feature.name for feature in features}):
        feedback.warn(f"The layer {name} is not among the model's factors, and was not used.")
    _check_kinds(features, [feature for feature, _ in offered])
    features = [
        layer_of[f.name].named(f, sources.class_columns) if f.name in layer_of else f
        for f in features
    ]
    rasters = [feature for feature in features if feature.name not in layer_of]
    band_of = _in_units_of(rasters, band_of)
    derived = in_fastest_order([f.name for f in rasters if band_of[f.name] is None])
    grids, terrain = _derive(sources, derived, river_area_km2) if derived else ({}, "")
    if burnt := {f.name: f for f in features if f.name in layer_of}:
        contents = [layer_of[name].contents(feature) for name, feature in burnt.items()]
        terrain = workspace.name_for(terrain, grid.definition(), contents)

        def burn(names: Sequence[str]) -> Iterator[np.ndarray]:
            return (layer_of[name].values(burnt[name], grid) for name in names)

        grids |= dict(zip(burnt, spool(burn, list(burnt), grid, terrain), strict=True))
    inside = sources.study.inside if sources.study else None
    values = [band_of[feature.name] or grids[feature.name] for feature in features]
    return Stack(grid, features, values, terrain, inside)


def _derive(
    sources: FactorSources, names: Sequence[str], river_area_km2: float
) -> tuple[dict[str, np.ndarray | DiskGrid], str]:
    """Terrain factors from the wide DEM, cut to the study area, and a hash of their origin."""
    feedback.say("Deriving terrain factors")
    dem, grid = read_dem(sources.dem, sources.elevation_unit), sources.grid()
    check_reach(dem.grid, names)
    rivers = read_river_network(
        dem,
        area_km2=river_area_km2,
        rivers=sources.rivers,
        inflows=sources.inflows,
        inflow_area_column=sources.inflow_area_column,
    )

    def compute(wanted: Sequence[str]) -> Iterator[np.ndarray]:
        wide = compute_factors(dem, wanted, rivers)
        return map(sources.study.clip, wide) if sources.study else wide

    origin = workspace.name_for(dem.elevation, dem.grid.definition(), grid.definition(), rivers)
    return dict(zip(names, spool(compute, names, grid, origin), strict=True)), origin


def _factor_layers(sources: Sequence[Input], grid: Grid) -> list["FactorLayer"]:
    if not sources:
        return []
    from floodxai.susceptibility.vector_factors import FactorLayer

    return [FactorLayer.read(source, grid) for source in sources]


def _check_kinds(features: Sequence[Feature], offered: Sequence[Feature]) -> None:
    """A raster's codes and those given to the names of polygons do not mean the same."""
    has_names = {feature.name: feature.class_names is not None for feature in offered}
    for feature in features:
        if has_names[feature.name] != (feature.class_names is not None):
            kind = "did not learn" if has_names[feature.name] else "learnt"
            raise InputError(
                f"The model {kind} {feature.name} from polygons. Give it as it was in training."
            )


def trained_factors(offered: list[Feature], trained: Sequence[Feature]) -> list[Feature]:
    names = {feature.name for feature in offered}
    if missing := [feature.name for feature in trained if feature.name not in names]:
        unused = sorted(names - FACTORS.keys() - {feature.name for feature in trained})
        raise InputError(
            f"The model needs the factors {', '.join(missing)}. Give layers with those names"
            + (f"; it was not trained on {', '.join(unused)}." if unused else ".")
        )
    return list(trained)


def _named(offered: list[Feature], names: Sequence[str]) -> list[Feature]:
    by_name = {feature.name: feature for feature in offered}
    wanted = dict.fromkeys(factor_name(part) for name in names for part in name.split(","))
    if unknown := [name for name in wanted if name and name not in by_name]:
        raise InputError(f"There is no factor {unknown[0]}. There are: {', '.join(by_name)}.")
    return [feature for feature in offered if feature.name in wanted]


def factor_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip().lower()).strip("_")


def _feature(name: str, label: str = "", unit: str = "") -> Feature:
    """A band named as a terrain factor is that factor, in its unit if it can be converted."""
    if known := FACTORS.get(name):
        fits = not unit or _conversion_exists(unit, known.unit)
        return Feature(name=name, label=known.label, unit=known.unit if fits else unit)
    return Feature(name=name, label=label or name, unit=unit)


def _bands(
    path: Path, *, is_stack: bool = False, categorical: bool = False
) -> list[tuple[Feature, Band | None]]:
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
