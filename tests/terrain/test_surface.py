import subprocess

import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from floodxai.io.grid import Grid
from floodxai.terrain import surface
from floodxai.terrain.factors import compute_factors
from floodxai.terrain.reading import read_dem
from tests.rasters import dem_of, load, save, utm_grid

ROWS, COLS = np.indices((41, 41))


def factor(dem, name):
    return next(compute_factors(dem, [name]))


@pytest.mark.parametrize("bearing", [0, 30, 90, 200, 315])
def test_a_plane_has_its_slope_and_aspect_up_to_edges_and_holes(bearing):
    east, north = np.sin(np.radians(bearing)), np.cos(np.radians(bearing))
    z = 100 - 0.2 * 10 * (east * COLS - north * ROWS)
    z[10:14, 20:25] = np.nan
    dem, ground = dem_of(z), ~np.isnan(z)
    assert factor(dem, "slope")[ground] == pytest.approx(np.degrees(np.arctan(0.2)), abs=1e-3)
    turn = (factor(dem, "aspect")[ground] - bearing + 180) % 360 - 180
    assert turn == pytest.approx(0, abs=0.01)
    assert factor(dem, "tpi")[ground] == pytest.approx(0, abs=1e-4)
    assert factor(dem, "curvature")[ground] == pytest.approx(0, abs=1e-3)
    assert np.isnan(factor(dem, "slope")[~ground]).all()


def test_a_bowl_is_concave_and_convergent_and_a_dome_the_opposite():
    bowl = 0.001 * ((ROWS - 20) ** 2 + (COLS - 20) ** 2) * 100
    for sign in (1, -1):
        dem = dem_of(sign * bowl)
        assert surface.curvature(dem)[1:-1, 1:-1] == pytest.approx(-sign * 0.4, abs=1e-3)
        assert surface.convergence_index(dem)[20, 20] == pytest.approx(-sign * 100, abs=0.01)


def test_a_flat_has_no_aspect_and_a_finite_wetness():
    dem = dem_of(np.full((20, 20), 7.0))
    assert (factor(dem, "aspect") == -1).all()
    assert np.isfinite(factor(dem, "twi")).all()


def test_a_south_up_grid_gives_the_same_aspect():
    grid = Grid(CRS.from_epsg(32631), Affine(10, 0, 500_000, 0, 10, 5_000_000), 41, 41)
    assert surface.aspect(dem_of(ROWS * 1.0, grid)) == pytest.approx(180)


def test_slope_on_a_geographic_grid_follows_latitude():
    grid = Grid(CRS.from_epsg(4326), Affine(0.5, 0, 10, 0, -0.5, 70), 41, 41)
    latitudes = np.radians(69.75 - 0.5 * np.arange(41))
    gradient = surface.gradient(dem_of(100.0 * COLS, grid))[:, 20]
    assert gradient == pytest.approx(100 / (0.5 * 111_570 * np.cos(latitudes)), rel=2e-3)


def test_web_mercator_cells_are_measured_on_the_ground():
    at_60_north = Grid(CRS.from_epsg(3857), Affine(20, 0, 0, 0, -20, 8_399_738), 41, 41)
    assert at_60_north.cell_size_m == pytest.approx(10, rel=0.01)


def test_a_dem_in_feet_gives_the_factors_of_the_same_ground_in_metres(tmp_path):
    feet = Grid(CRS.from_epsg(2284), Affine(32.8083, 0, 12_130_000, 0, -32.8083, 3_480_000), 41, 41)
    z = (50 + np.abs(COLS - 20) + 0.1 * ROWS).astype("float32")
    in_feet = read_dem(save(tmp_path / "feet.tif", z / np.float32(0.3048), feet), "foot")
    for name in ("elevation", "slope", "tri", "above_lowest_300m"):
        assert factor(in_feet, name) == pytest.approx(factor(dem_of(z), name), abs=1e-3)
    assert read_dem(save(tmp_path / "m.tif", z, feet), "metre").elevation == pytest.approx(z)


def test_flow_indices_on_a_hillside_follow_their_formulas():
    dem = dem_of(100 - 1.0 * ROWS)
    area, sine = 10.0 * (ROWS + 1)[:, 20], np.sin(np.arctan(0.1))
    assert factor(dem, "twi")[:, 20] == pytest.approx(np.log(area / 0.1), rel=1e-4)
    assert factor(dem, "spi")[:, 20] == pytest.approx(area * 0.1, rel=1e-4)
    sti = (area / 22.13) ** 0.6 * (sine / 0.0896) ** 1.3
    assert factor(dem, "sti")[:, 20] == pytest.approx(sti, rel=1e-4)


def test_relative_elevation_at_a_coarse_scale_is_close_to_the_exact_one():
    rows, cols = np.indices((300, 300))
    dem = dem_of(0.1 * np.abs(cols - 150) + 0 * rows)
    assert surface.above_lowest(dem, 500)[150, 120:180] == pytest.approx(
        dem.elevation[150, 120:180]
    )
    assert surface.above_mean(dem, 500)[150, 150] == pytest.approx(-2.5, abs=0.3)
    assert surface.above_mean(dem, 500)[150, 70] == pytest.approx(0, abs=0.01)


def test_neighbourhood_factors_equal_scipy_filters_of_the_cells():
    z = ndimage.gaussian_filter(np.random.default_rng(0).normal(100, 30, (60, 70)), 2)
    names = ["flood_index", "flood_index_mean_30m", "flood_index_highest_30m"]
    index, mean, highest = compute_factors(dem_of(z), names)
    inner = np.s_[3:-3, 3:-3]
    assert mean[inner] == pytest.approx(ndimage.uniform_filter(index, 7)[inner], abs=1e-4)
    disc = {"footprint": np.hypot(*np.ogrid[-3:4, -3:4]) <= 3.5, "mode": "nearest"}
    assert highest == pytest.approx(ndimage.maximum_filter(index, **disc), abs=1e-5)
    crest = ndimage.maximum_filter(z, **disc)
    assert surface.below_highest(dem_of(z), 30) == pytest.approx(crest - z, abs=1e-4)


def test_relief_is_the_mean_ground_above_the_lowest():
    dem = dem_of(np.random.default_rng(0).normal(100, 5, (90, 70)))
    expected = surface.above_lowest(dem, 300) - surface.above_mean(dem, 300)
    assert surface.relief(dem, 300) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["slope", "aspect", "TPI", "TRI"])
def test_factors_equal_gdal(qgis, sample, tmp_path, name):
    z = load(sample("susceptibility") / "dem.tif")
    source = save(tmp_path / "dem.tif", z, utm_grid(z.shape, 30))
    command = ["gdaldem", name, source, tmp_path / "gdal.tif", "-q"]
    subprocess.run(command, check=True, env=qgis.environment)
    theirs, ours = load(tmp_path / "gdal.tif"), factor(read_dem(source), name.lower())
    # GDAL sums heights in single precision, which blurs the aspect of gentle slopes.
    compared = (theirs != -9999) & (factor(read_dem(source), "slope") > 0.5)
    gap = (ours - theirs + 180) % 360 - 180
    assert np.abs(gap[compared]).max() < (0.02 if name == "aspect" else 1e-3)
