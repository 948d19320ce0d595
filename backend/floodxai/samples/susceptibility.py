"""A simulated river valley whose floods have planted causes."""

from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from affine import Affine
from rasterio import features
from rasterio.crs import CRS
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster
from floodxai.io.styles import Categories
from floodxai.io.tables import write_table

FILES = {
    "dem.tif": "a valley of 12 by 12 km, in metres",
    "floods.gpkg": "flood polygons with a type; low ground floods, more so under rain and on clay",
    "water.gpkg": "the river's permanent channel",
    "rainfall.tif": "yearly rain in mm on a coarser grid; a planted cause",
    "soil.tif": "soil groups 1 to 3; group 3 is a planted cause",
    "noise.tif": "a factor that has nothing to do with the floods",
    "districts.gpkg": "100 zones for hot spots",
    "buildings.gpkg": "1,500 footprints, most of them near the river",
    "population.tif": "the people in those buildings, on a coarser grid",
    "green_before.tif, nir_before.tif, green_after.tif, nir_after.tif": "reflectance",
}
SIDE = 400
GRID = Grid(CRS.from_epsg(32631), Affine(30, 0, 494_000, 0, -30, 112_000), SIDE, SIDE)
_COARSE_STEP = 10
_FLOODS = Categories([("mixed", "#56b4e9", "Mixed"), ("warming", "#e69f00", "Warming")], "type")
_WATER = Categories([(None, "#08306b", "Permanent water")], "source")


def smooth_noise(generator: np.random.Generator, scale: float, side: int = SIDE) -> np.ndarray:
    field = ndimage.gaussian_filter(generator.normal(size=(side, side)), scale)
    return (field - field.mean()) / field.std()


def write(folder: Path, seed: int) -> None:
    generator = np.random.default_rng(seed)
    rows, cols = np.indices(GRID.shape)
    river = np.abs(cols - 200 - 90 * np.sin(rows / 55) - 18 * np.sin(rows / 17)) < 2.5
    for start in (70, 190, 310):
        river |= np.abs(rows - start + 0.25 * np.abs(cols - 200) - 8 * np.sin(cols / 19)) < 0.9
    away = ndimage.distance_transform_edt(~river)
    hills = 1 + 0.3 * smooth_noise(generator, 14) + 0.05 * smooth_noise(generator, 3)
    height = (0.1 * away + 0.012 * away**2) * hills.clip(0.2)
    bed = 300 - 0.04 * rows + 0.03 * np.abs(cols - 200)
    rain = smooth_noise(generator, 2.5, SIDE // _COARSE_STEP)
    local_rain = ndimage.zoom(rain, _COARSE_STEP, order=1, grid_mode=True, mode="nearest")
    soil = np.digitize(smooth_noise(generator, 10), [-0.4, 0.4]) + 1
    level = 1.5 * np.exp(0.6 * local_rain + 0.9 * (soil == 3) + 0.15 * smooth_noise(generator, 4))
    flooded = height < level

    coarse = Grid(GRID.crs, GRID.transform @ Affine.scale(_COARSE_STEP), *rain.shape)
    _raster(folder / "dem.tif", bed + height - river, "m")
    _raster(folder / "rainfall.tif", 900 + 120 * rain, "mm", coarse)
    _raster(folder / "soil.tif", soil, classes=True)
    _raster(folder / "noise.tif", smooth_noise(generator, 1))
    for moment, wet in (("before", river), ("after", flooded)):
        for band, land, water in (("green", 0.08, 0.07), ("nir", 0.3, 0.03)):
            reflectance = np.where(wet, water, land) * generator.lognormal(0, 0.1, GRID.shape)
            _raster(folder / f"{band}_{moment}.tif", reflectance)
    kinds = {"mixed": flooded & (local_rain > 0), "warming": flooded & (local_rain <= 0)}
    floods = [(kind, shape) for kind, cells in kinds.items() for shape in _polygons(cells)]
    _layer(
        folder / "floods.gpkg", [s for _, s in floods], _FLOODS, type=[kind for kind, _ in floods]
    )
    _layer(folder / "water.gpkg", _polygons(river), _WATER)
    districts = _polygons(1 + rows // 40 * 10 + cols // 40)
    _layer(
        folder / "districts.gpkg", districts, None, name=[f"District {n}" for n in range(1, 101)]
    )
    _settlements(folder, away, coarse, generator)


def _settlements(
    folder: Path, away: np.ndarray, coarse: Grid, generator: np.random.Generator
) -> None:
    appeal = ((away > 1) * np.exp(smooth_noise(generator, 12) - away / 20)).ravel()
    cells = generator.choice(GRID.cells, 1500, replace=False, p=appeal / appeal.sum())
    rows, cols = np.divmod(cells, SIDE)
    x, y = GRID.centres(rows, cols)
    width, depth = generator.uniform(8, 28, (2, len(cells)))
    _layer(folder / "buildings.gpkg", list(shapely.box(x, y, x + width, y + depth)), None)
    people = np.zeros(coarse.shape)
    np.add.at(people, (rows // _COARSE_STEP, cols // _COARSE_STEP), 3)
    _raster(folder / "population.tif", people, "people", coarse)


def _raster(
    path: Path, values: np.ndarray, unit: str = "", grid: Grid = GRID, classes: bool = False
) -> None:
    tags = {"SOURCE": "simulated"}
    with create_raster(path, grid, {path.stem: unit}, classes=classes, tags=tags) as raster:
        raster.write(values)


def _polygons(codes: np.ndarray) -> list[Any]:
    shapes = features.shapes(codes.astype(np.uint8), codes > 0, transform=GRID.transform)
    return [shapely.geometry.shape(shape) for shape, _ in shapes]


def _layer(path: Path, geometry: list[Any], style: Categories | None, **columns: list[str]) -> None:
    layer = geopandas.GeoDataFrame(columns, geometry=geometry, crs=GRID.crs)
    write_table(layer.assign(source="simulated"), path, style)
