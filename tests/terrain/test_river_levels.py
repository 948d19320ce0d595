"""Rivers that cross a DEM, and their levels over the land, on simulated plains."""

import numpy as np
import pytest

from floodxai.terrain.drainage import Rivers
from floodxai.terrain.factors import compute_factors, conditioning_factors
from floodxai.terrain.river_levels import HEAD_LOSS
from floodxai.terrain.through_rivers import catchments_km2
from tests.rasters import dem_of, utm_grid

ROWS, COLS = np.mgrid[:120, :121]
GRID = utm_grid(ROWS.shape, 100)


def plain(fall_per_row):
    """A river down the middle, 8 m below its plain."""
    return 200 - fall_per_row * ROWS + 0.002 * np.abs(COLS - 60) - 8.0 * (COLS == 60)


def test_a_tilted_plain_has_one_height_above_its_river():
    found = conditioning_factors(plain(0.03), 100, ["above_river_level", "main_river_rise"])
    # The plain falls by 1.8 m over these rows.
    assert found["above_river_level"][20:80, 45:55] == pytest.approx(8, abs=0.3)
    extra = found["main_river_rise"] - found["above_river_level"]
    assert extra[60] == pytest.approx(HEAD_LOSS * 100 * np.abs(COLS[60] - 60), abs=1e-3)


def test_a_river_that_drains_out_at_both_ends_is_one_large_river():
    ground = plain(0) - 0.01 * np.abs(ROWS - 60) * (COLS == 60)
    area = catchments_km2(dem_of(ground, GRID), {})
    assert area[:, 60].min() > 3 * 120 * 121 * 0.01
    assert np.delete(area, 60, axis=1).max() < 50


def test_a_catchments_own_outlet_brings_no_river():
    ground = 200 - 0.5 * ROWS + 0.004 * np.abs(COLS - 60) * ROWS
    assert catchments_km2(dem_of(ground, GRID), {}).max() <= 120 * 121 * 0.0101


def test_a_known_inflow_sets_the_flood_stage():
    def on_the_river(area_km2):
        rivers = Rivers(inflows_km2={60: area_km2})
        return next(compute_factors(dem_of(plain(0.1), GRID), ["flood_index"], rivers))[60, 60]

    assert on_the_river(50_000) - on_the_river(5000) == pytest.approx(0.3 * np.log(10), abs=0.05)


def test_a_mapped_river_leaves_a_reservoir_by_its_dam_and_not_over_a_thin_dike():
    rows, cols = np.mgrid[:600, :600]
    ground = np.full(rows.shape, 130.0)
    ground[(rows < 400) & (np.abs(cols - 300) < 21)] = 100
    valley = (rows >= 400) & (np.abs(cols - 300) < 5)
    ground[valley] = 90 - 0.02 * rows[valley]
    behind_dike = (np.abs(rows - 100) < 5) & (cols > 321)
    ground[behind_dike] = 90 - 0.02 * cols[behind_dike]
    dem, line = dem_of(ground, utm_grid(rows.shape, 20)), np.flatnonzero(cols == 300)
    rivers = Rivers(inflows_km2={300: 5000}, mapped_cells=line)
    distance = next(compute_factors(dem, ["main_river_distance"], rivers))
    assert distance[550, 300] < 100 < 3000 < distance[100, 550]


def test_there_is_no_step_where_one_river_gives_way_to_another():
    ground = 200 - 0.02 * ROWS - 8.0 * (COLS == 20) - 14.0 * (COLS == 100)
    inflows = Rivers(inflows_km2={20: 900, 100: 900})
    smooth, nearest = compute_factors(
        dem_of(ground, GRID), ["above_river_level", "above_main_river"], inflows
    )
    assert np.abs(np.diff(nearest[60, 25:95])).max() > 5
    assert np.abs(np.diff(smooth[60, 25:95])).max() < 0.5


def test_a_hollow_is_as_deep_as_its_lowest_rim():
    ground = np.array([[5, 5, 5], [5, 1, 3], [5, 5, 5]])
    assert conditioning_factors(ground, 10, ["pond_depth"])["pond_depth"][1].tolist() == [0, 2, 0]


@pytest.mark.parametrize("seed", range(12))
def test_every_cell_of_any_ground_gets_a_value(seed):
    random = np.random.default_rng(seed)
    ground = random.integers(0, 1 + seed % 4, random.integers(3, 25, 2)).astype(float)
    ground[random.random(ground.shape) < 0.1 * (seed % 3)] = np.nan
    names = ["flood_index", "main_river_rise", "main_river_distance", "incision_300m", "pond_depth"]
    for values in conditioning_factors(ground, 10.0 ** (seed % 4), names).values():
        assert np.array_equal(np.isfinite(values), np.isfinite(ground))
