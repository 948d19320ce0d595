"""The ground and the streets of a simulated coastal town."""

import geopandas
import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.terrain.dem import Dem

CELL_M = 10.0
BLOCK_M = 140.0
# In the open Atlantic, so that nobody takes it for a real place.
_CRS, _WEST, _NORTH = CRS.from_epsg(32620), 400_000.0, 4_080_000.0
_LOWEST_STREET_M = 0.35


def _noise(generator: np.random.Generator, shape: tuple[int, ...], length_m: float) -> np.ndarray:
    field = ndimage.gaussian_filter(generator.normal(size=shape), length_m / CELL_M, mode="wrap")
    return field / field.std()


def ground(generator: np.random.Generator, size: float) -> Dem:
    """A low plain with hollows, the sea to its south, and tidal creeks. ``size`` scales it."""
    height, width = round(220 * size), round(300 * size)
    inland = CELL_M * (height - 25 - np.arange(height))[:, None] + 70 * _noise(
        generator, (width,), 250
    )
    for mouth in np.arange(generator.uniform(50, 90), width - 30, 150):
        course = mouth + 9 * _noise(generator, (height,), 200)
        off_creek = CELL_M * np.abs(np.arange(width) - course[:, None]) - 25
        beyond_its_head = np.maximum(inland - generator.uniform(0.5, 0.75) * CELL_M * height, 0)
        inland = np.minimum(inland, np.hypot(off_creek + 25, beyond_its_head) - 25)
    plain = 0.45 + 2.6 * (1 - np.exp(-inland.clip(0) / 650))
    hollows = 0.3 * _noise(generator, inland.shape, 120) + 0.13 * _noise(
        generator, inland.shape, 40
    )
    land = np.maximum(plain + hollows * (0.5 + np.minimum(inland, 300) / 400), 0.25)
    elevation = np.where(inland > 0, land, np.maximum(inland / 20, -3) - 0.3)
    grid = Grid(_CRS, Affine(CELL_M, 0, _WEST, 0, -CELL_M, _NORTH), height, width)
    return Dem(grid, elevation.round(2).astype(np.float32))


def streets(dem: Dem) -> geopandas.GeoDataFrame:
    """A gently bent grid that stops at the shore. Every fourth street bridges the creeks."""
    west, south, east, north = dem.grid.bounds
    xs, ys = np.arange(west + 63, east - 30, BLOCK_M), np.arange(north - 63, south, -BLOCK_M)
    x, y = np.meshgrid(xs, ys)
    corners = np.stack([x + 25 * np.sin((y - north) / 450), y + 25 * np.sin((x - west) / 600)], -1)
    rows = []
    for kind, lines in (("Street", corners), ("Avenue", corners.swapaxes(0, 1))):
        for number, line in enumerate(lines, 1):
            along = np.linspace(line[:-1], line[1:], 29, axis=1)
            cells = dem.grid.locate(along[..., 0], along[..., 1])
            wet = (dem.elevation[cells[:2]] < _LOWEST_STREET_M) | ~cells[2]
            dry = ~wet.any(axis=1)
            between_dry = (dry.cumsum() > 0) & (dry[::-1].cumsum()[::-1] > 0)
            may_bridge = between_dry & (kind == "Street" and number % 4 == 0)
            for block in np.flatnonzero(dry | may_bridge):
                bridge = "yes" if wet[block].any() else "no"
                rows.append(
                    (f"{kind} {number}", bridge, shapely.LineString(line[block : block + 2]))
                )
    return geopandas.GeoDataFrame(rows, columns=["name", "bridge", "geometry"], crs=_CRS.to_wkt())
