import numpy as np
import pyflwdir
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

import floodxai
from floodxai.runtime import feedback
from floodxai.terrain import proximity, reading
from floodxai.terrain.dem import edge_cells
from floodxai.terrain.drainage import Rivers, find_drainage
from floodxai.terrain.factors import FACTORS, compute_factors
from floodxai.terrain.flow import OUTLET, fill_depressions, offsets, route
from floodxai.terrain.reading import read_dem
from tests.rasters import NORTH, WEST, dem_of, load, save, save_layer, utm_grid


@st.composite
def rough_ground(draw):
    """Whole metres on both sides of zero, so with flats and pits, and with holes."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape = draw(st.integers(3, 30)), draw(st.integers(3, 30))
    z = random.integers(-2, draw(st.integers(-1, 9)), shape).astype("float32")
    z[random.random(shape) < draw(st.sampled_from([0, 0.1]))] = np.nan
    z[0, 0] = 0
    return z


@given(rough_ground())
def test_filling_equals_morphological_reconstruction(z):
    exits = edge_cells(z)
    level, floor = np.where(exits, z, np.inf), np.nan_to_num(z, nan=np.inf)
    for _ in range(z.size):
        level = np.maximum(ndimage.minimum_filter(level, 3), floor)
    assert np.array_equal(np.nan_to_num(fill_depressions(z, exits), nan=np.inf), level)


@given(rough_ground())
def test_all_water_reaches_an_edge_and_never_climbs(z):
    dem = dem_of(z)
    flow, exits = route(dem), dem.exits()
    with dem.bridged() as whole:
        z = whole.elevation.copy()
    ground, outlets = np.flatnonzero(~np.isnan(z)), flow.direction == OUTLET
    assert sorted(flow.order) == list(ground)
    assert exits[outlets].all()
    assert flow.upstream_area_km2()[outlets].sum() == pytest.approx(len(ground) * 1e-4)
    filled = fill_depressions(z, exits).ravel()
    below = ground + offsets(z.shape[1])[flow.direction.ravel()[ground]]
    assert (filled[below] <= filled[ground]).all()


def test_accumulation_equals_pyflwdir(sample):
    flow = route(read_dem(sample("susceptibility") / "dem.tif"))
    codes = np.array([1, 2, 4, 8, 16, 32, 64, 128, 0], np.uint8)[flow.direction]
    theirs = pyflwdir.from_array(codes, ftype="d8").upstream_area()
    assert np.array_equal(flow.accumulate(np.ones(codes.shape)), theirs)


@given(st.integers(0, 1000))
def test_distances_equal_scipy(seed):
    targets = np.random.default_rng(seed).random((25, 40)) < 0.01
    targets[seed % 25, seed % 40] = True
    ours = proximity.distance_to(targets, utm_grid(targets.shape))
    assert ours == pytest.approx(10 * ndimage.distance_transform_edt(~targets), rel=1e-5)


def test_depth_to_water_equals_dijkstra():
    random = np.random.default_rng(0)
    slope = (random.random((90, 140)) ** 4).astype("float32")
    slope[20:80, 60] = np.nan
    water = np.zeros(slope.shape, bool)
    water[[5, 70], [3, 10]] = True
    cell = np.arange(slope.size).reshape(slope.shape)
    graph = sparse.lil_array((slope.size, slope.size))
    pairs = [(cell[:, :-1], cell[:, 1:], 1), (cell[:-1], cell[1:], 1)]
    pairs += [(cell[:-1, :-1], cell[1:, 1:], 2**0.5), (cell[:-1, 1:], cell[1:, :-1], 2**0.5)]
    for a, b, length in pairs:
        cost = 10 * length * (slope.flat[a.ravel()] + slope.flat[b.ravel()]) / 2
        graph[a.ravel(), b.ravel()] = np.nan_to_num(cost, nan=1e9)
    exact = sparse.csgraph.dijkstra(graph.tocsr(), False, cell[water], min_only=True)
    ours = proximity.depth_to_water(dem_of(slope), slope, water, np.empty(0, int))
    ground = ~np.isnan(slope)
    assert ours[ground] == pytest.approx(exact[ground.ravel()], abs=0.01)


def valley(dam=False):
    """A river runs south down column 150, and has come from beyond the northern edge."""
    rows, cols = np.indices((600, 301))
    z = 100 - 0.01 * rows + 0.3 * np.abs(cols - 150)
    if dam:
        z[100:103] = np.maximum(z[100:103], 100.5)
    return dem_of(z, utm_grid(z.shape, 30))


def test_height_above_and_distance_to_the_river_of_a_valley():
    dem = valley()
    inputs = Rivers(area_km2=5)
    hand, distance = compute_factors(dem, ["hand", "river_distance"], inputs)
    across = np.abs(np.arange(301) - 150)
    assert hand[300] == pytest.approx(0.3 * across, abs=1e-3)
    assert distance[300] == pytest.approx(30 * across)


def test_an_entering_river_is_suspected_and_is_no_headwater():
    with feedback.recording() as journal:
        drainage = find_drainage(valley(), Rivers())
    assert "Rivers seem to enter" in journal.warnings[0]
    assert drainage.area_km2[40, 150] > 10 + 0.9e-3 * 301 * 40


def test_a_real_headwater_is_not_suspected():
    rows, cols = np.indices((600, 301))
    z = 100 - 0.01 * rows + 0.3 * np.maximum(np.abs(cols - 150), 150 - rows)
    with feedback.recording() as journal:
        find_drainage(dem_of(z, utm_grid(z.shape, 30)), Rivers())
    assert journal.warnings == []


def test_a_given_inflow_passes_a_dam_instead_of_draining_back(tmp_path):
    entry = shapely.Point(WEST + 150.5 * 30 + 40, NORTH + 20)
    points = save_layer(tmp_path / "in.gpkg", [entry], Area_KM2=[7000])
    with feedback.recording() as journal:
        dem = valley(dam=True)
        inflows = reading.read_inflows(points, "area_km2", dem)
        drainage = find_drainage(dem, Rivers(inflows_km2=inflows))
    assert drainage.area_km2[-1, 150] == pytest.approx(7000 + 600 * 301 * 0.9e-3, rel=0.005)
    assert journal.warnings == []


def test_a_mapped_river_is_a_river_from_the_edge_on(tmp_path):
    x = WEST + 150.5 * 30
    line = save_layer(tmp_path / "r.gpkg", [shapely.LineString([(x, NORTH + 900), (x, 4_900_000)])])
    with feedback.recording() as journal:
        names = ["river_distance", "distance_10km2"]
        dem = valley(dam=True)
        rivers = Rivers(mapped_cells=reading.read_rivers(line, dem))
        mapped, large = compute_factors(dem, names, rivers)
    assert "Mapped rivers enter" in journal.warnings[0]
    assert (mapped[:, 150] == 0).all()
    assert large[20:, 150].max() < 100


def test_calgarys_bow_and_elbow_are_suspected(shared):
    dem = read_dem(shared / "calgary_2013/dem.tif")
    with feedback.recording() as journal:
        area = find_drainage(dem, Rivers()).area_km2
    assert "Rivers seem to enter" in journal.warnings[0]
    bow_below_the_edge, elbow_below_the_dam = area[640:700, 150:170], area[1200:1260, 780:860]
    assert np.nanmax(bow_below_the_edge) > 10
    assert np.nanmax(elbow_below_the_dam) > 10


@given(rough_ground())
def test_every_factor_has_a_value_exactly_where_there_is_ground(z):
    for name, values in zip(FACTORS, compute_factors(dem_of(z), list(FACTORS)), strict=True):
        assert np.array_equal(np.isfinite(values), ~np.isnan(z)), name


def test_undeclared_nodata_is_left_out(shared):
    sea = read_dem(shared / "terrain_fixtures/trivandrum_dem.tif").elevation
    assert np.isnan(sea).mean() == pytest.approx(0.48, abs=0.01)
    assert np.nanmax(read_dem(shared / "norfolk/hague/dem.tif").elevation) < 9000


def test_the_tool_writes_named_bands_and_refuses_a_dem_without_a_crs(tmp_path):
    z = valley().elevation[:50, :50]
    result = floodxai.terrain_factors(dem=save(tmp_path / "dem.tif", z), output=tmp_path / "f.tif")
    assert result.factors == list(FACTORS)
    assert np.array_equal(load(result.output, 1), z)
    with pytest.raises(floodxai.InputError, match="no coordinate reference system"):
        floodxai.terrain_factors(dem=save(tmp_path / "x.tif", z, crs=None), output=result.output)
