import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import floodxai
from floodxai.roads.factors import find_sea
from floodxai.terrain.dem import edge_cells
from floodxai.terrain.factors import FACTORS, conditioning_factors
from floodxai.terrain.flow import OUTLET, route
from floodxai.terrain.reading import read_dem
from tests.rasters import NORTH, WEST, dem_of, load, save, utm_grid

ROWS, COLS = np.indices((120, 81))
VALLEY = (200 - 0.1 * ROWS + 0.5 * np.abs(COLS - 40)).astype("float32")
VOIDS = {
    "cell": (ROWS == 60) & (COLS == 40),
    "line": ROWS == 60,
    "stripe": np.abs(ROWS - 60) < 6,
    "half stripe": (np.abs(ROWS - 60) < 3) & (COLS < 55),
    "diagonal": np.abs(ROWS - COLS - 20) < 3,
    "lake": np.hypot(ROWS - 60, COLS - 40) < 20,
    "river": np.abs(COLS - 40) < 3,
}


def without(elevation, void):
    return np.where(void, np.float32(np.nan), elevation)


@pytest.mark.parametrize("void", VOIDS)
def test_a_river_keeps_its_catchment_below_a_void(void):
    dem = dem_of(without(VALLEY, VOIDS[void]))
    area = route(dem).upstream_area_km2()
    assert np.nanmax(area[110]) == pytest.approx(111 * 81 * 1e-4, rel=0.03)
    assert np.array_equal(np.isnan(dem.elevation), VOIDS[void])


def test_speckles_swallow_nothing():
    """They turn water on the hillsides downstream, so it joins the river a few rows later."""
    speckles = np.random.default_rng(0).random(ROWS.shape) < 0.15
    flow = route(dem_of(without(VALLEY, speckles)))
    area, is_outlet = flow.upstream_area_km2(), flow.direction == OUTLET
    # Speckles on the border are outside the DEM, and have no area.
    routed_km2 = np.count_nonzero(~np.isnan(area)) * 1e-4
    assert area[is_outlet & (ROWS >= 118)].sum() == pytest.approx(routed_km2, rel=0.01)
    assert np.nanmax(area[110]) > 0.9 * 111 * 81 * 1e-4


@pytest.mark.parametrize("void", ["stripe", "river"])
def test_factors_keep_their_values_and_invent_none(void):
    whole = conditioning_factors(VALLEY, 10, river_area_km2=0.05)
    holed = conditioning_factors(without(VALLEY, VOIDS[void]), 10, river_area_km2=0.05)
    for name in FACTORS:
        assert np.array_equal(np.isnan(holed[name]), VOIDS[void]), name
    # A masked river lies at the level of its banks, which stand 1.5 m above its bed.
    assert np.nanmax(np.abs(holed["hand"] - whole["hand"])[80:]) <= 1.51


@pytest.mark.parametrize(
    ("elevation", "outside"),
    [
        (VALLEY, np.hypot(ROWS - 60, COLS - 40) > 38),
        (VALLEY, 90 + np.abs(COLS - 40) < ROWS),
        (0.2 * np.abs(COLS - 40), (ROWS > 100) | ((ROWS > 20) & (np.abs(COLS - 40) < 6))),
        (200 - np.abs(COLS - 40), (ROWS > 20) & (np.abs(COLS - 40) < 6)),
    ],
    ids=["clip", "notch", "estuary", "beyond a divide"],
)
def test_the_sea_and_the_outside_of_a_clip_stay_outlets(elevation, outside):
    dem = dem_of(without(elevation, outside))
    assert np.array_equal(dem.exits(), edge_cells(dem.elevation))


def test_a_speckle_does_not_open_a_polder_to_the_sea():
    polder = np.where(VOIDS["lake"], -2, 3)
    assert not find_sea(dem_of(without(polder, VOIDS["cell"])), sea_level_m=0).any()


def test_a_real_river_keeps_its_catchment_below_voids(shared):
    dem = read_dem(shared / "terrain_fixtures/texas_3arcsec.tif")
    flow = route(dem)
    area = flow.upstream_area_km2()
    large = np.flatnonzero(area > 0.3 * area.max())
    river = flow.path(int(large[area.flat[large].argmin()]))
    row, col = divmod(river[len(river) // 2], dem.grid.width)
    rows, cols = np.indices(area.shape)
    for void in (
        (rows == row) & (cols == col),
        np.abs(rows - row) < 3,
        np.hypot(rows - row, cols - col) < 12,
        ndimage.binary_dilation(area > 0.1 * area.max()),
        np.random.default_rng(0).random(area.shape) < 0.2,
    ):
        holed = route(dem_of(without(dem.elevation, void), dem.grid)).upstream_area_km2()
        assert np.nanmax(holed) == pytest.approx(area.max(), rel=0.02)


def describe(tmp_path, **options):
    outlet = {"site": ["a"], "x": [WEST + 4050], "y": [NORTH - 11050]}
    pd.DataFrame(outlet).to_csv(tmp_path / "outlets.csv", index=False)
    result = floodxai.basin_descriptors(
        outlets=tmp_path / "outlets.csv", output=tmp_path / "b.csv", no_report=True, **options
    )
    return pd.read_csv(result.output).iloc[0]


def test_a_basin_is_whole_despite_a_void_on_its_river(tmp_path):
    dem = save(tmp_path / "dem.tif", without(VALLEY, VOIDS["cell"]), utm_grid(ROWS.shape, 100))
    basin = describe(tmp_path, dem=dem, flow_distance_output=tmp_path / "d.tif")
    assert basin["area_km2"] == pytest.approx(111 * 81 * 0.01, rel=0.01)
    distance_km = load(tmp_path / "d.tif")
    assert np.isfinite(distance_km).sum() == basin["cells"]
    assert np.nanmean(distance_km) == pytest.approx(basin["flow_distance_mean_km"], rel=1e-4)


def test_a_void_that_swallows_a_river_in_a_d8_grid_is_refused(tmp_path):
    codes = np.select([COLS < 40, COLS > 40], [1, 16], default=4)
    d8 = save(tmp_path / "d8.tif", without(codes, VOIDS["cell"]), utm_grid(ROWS.shape, 100))
    with pytest.raises(floodxai.InputError, match="ends in nodata inside"):
        describe(tmp_path, d8=d8, d8_coding="esri")
