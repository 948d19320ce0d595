import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from floodxai import InputError
from floodxai.runtime import feedback
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility import sampling
from floodxai.susceptibility.inventory import WATER
from floodxai.susceptibility.labels import DRY, FLOODED, UNKNOWN
from floodxai.susceptibility.stack import Stack
from floodxai.susceptibility.tools._options import InventoryParameters
from tests.rasters import save, save_layer


def labels(**settings):
    return InventoryParameters(**settings).read_inventory(GRID).labels


@pytest.fixture(scope="module")
def flooded(valley):
    return labels(inventory=valley / "floods.gpkg")


def points_in_degrees(rows, cols):
    return geopandas.GeoSeries.from_xy(*GRID.centres(rows, cols), crs=GRID.crs).to_crs(4326)


def test_points_in_another_crs_land_on_their_cells_and_strays_are_counted(tmp_path):
    rows, cols = np.array([5, 200, 399, -50]), np.array([7, 100, 0, 3])
    file = save_layer(tmp_path / "p.geojson", points_in_degrees(rows, cols), crs=4326)
    with feedback.recording() as journal:
        found = labels(inventory=file)
    assert np.argwhere(found == FLOODED).tolist() == [[5, 7], [200, 100], [399, 0]]
    assert journal.dropped == [feedback.Dropped("inventory features", 1, "outside the DEM")]


def test_dry_points_are_never_taken_for_floods(tmp_path):
    points = points_in_degrees(np.arange(4), np.arange(4))
    table = {"Lon": points.x, "Lat": points.y, "Flooded": ["yes", "No", "no", "Yes"]}
    pd.DataFrame(table).to_csv(tmp_path / "p.csv", sep=";", decimal=",", index=False)
    found = labels(inventory=tmp_path / "p.csv")
    assert found.diagonal()[:5].tolist() == [FLOODED, DRY, DRY, FLOODED, UNKNOWN]


def test_only_surveyed_land_off_permanent_water_is_labelled(valley, flooded, tmp_path):
    west, south, _, north = GRID.bounds
    surveyed = save_layer(tmp_path / "s.gpkg", [shapely.box(west, south, west + 6000, north)])
    water = np.zeros(GRID.shape, "uint8")
    water[:10] = 1
    found = labels(
        inventory=valley / "floods.gpkg",
        surveyed_area=surveyed,
        permanent_water=save(tmp_path / "w.tif", water, GRID),
    )
    assert (found[10:, 200:] == UNKNOWN).all() and (found[:10] == WATER).all()
    assert np.array_equal(found[10:, :200], flooded[10:, :200])


def test_an_invalid_polygon_is_repaired(tmp_path):
    x, y = GRID.bounds[:2]
    bow_tie = shapely.Polygon([(x, y), (x + 3000, y + 3000), (x + 3000, y), (x, y + 3000)])
    found = labels(inventory=save_layer(tmp_path / "b.gpkg", [bow_tie]))
    assert (found == FLOODED).sum() == pytest.approx(5000, rel=0.03)


def test_raster_codes_need_a_mapping(flooded, tmp_path):
    codes = flooded * 2
    codes[:5] = 3
    file = save(tmp_path / "i.tif", codes, GRID)
    with pytest.raises(InputError, match=r"codes other than 0 and 1 \(2, 3\)"):
        labels(inventory=file)
    assert np.array_equal(
        labels(inventory=file, flood_values=[2]), np.where(codes == 3, UNKNOWN, flooded)
    )


def test_one_class_is_refused_unless_nodata_is_said_to_be_dry(flooded, tmp_path):
    file = save(tmp_path / "i.tif", flooded, GRID, nodata=0)
    with pytest.raises(InputError, match="no dry cells"):
        labels(inventory=file)
    assert np.array_equal(labels(inventory=file, dry_values=[0]), flooded)


def test_an_inventory_elsewhere_or_too_small_is_refused(quick_map, tmp_path):
    with pytest.raises(InputError, match="does not overlap the DEM"):
        quick_map(inventory=save_layer(tmp_path / "far.gpkg", [shapely.Point(0, 0)]))
    few = points_in_degrees(np.arange(0, 400, 50), np.arange(0, 400, 50))
    with pytest.raises(InputError, match="too few floods to validate a map: 8 flooded cells"):
        quick_map(inventory=save_layer(tmp_path / "few.gpkg", few, crs=4326))


def test_a_copy_of_the_label_is_refused(quick_map, flooded, tmp_path):
    depth = flooded * np.random.default_rng(0).uniform(0.1, 2, GRID.shape)
    with pytest.raises(InputError, match="depth is a copy of the flood label"):
        quick_map(extra_factors=[save(tmp_path / "depth.tif", depth, GRID)], factors=None)


def test_a_point_inventory_gives_a_good_map(quick_map, flooded, tmp_path):
    cells = np.random.default_rng(0).permutation(np.argwhere(flooded == FLOODED))[:200]
    points = save_layer(tmp_path / "p.gpkg", points_in_degrees(*cells.T), crs=4326)
    assert quick_map(inventory=points, samples=2000).auc > 0.8


def test_shuffled_floods_are_reported_as_no_better_than_a_guess(quick_map, tmp_path):
    shuffled = (np.random.default_rng(0).random(GRID.shape) < 0.1).astype("uint8")
    result = quick_map(inventory=save(tmp_path / "i.tif", shuffled, GRID))
    assert result.auc == pytest.approx(0.5, abs=0.05)
    assert any("cannot be told from a guess" in warning for warning in result.warnings)


def test_samples_stand_for_all_labelled_cells_also_beside_floods(flooded):
    beside = np.zeros(GRID.shape, "float32")
    beside[:, 1:] = (flooded[:, :-1] == FLOODED) & (flooded[:, 1:] == DRY)
    stack = Stack(GRID, [sampling.Feature(name="beside")], [beside])
    samples = sampling.draw_samples(stack, np.ones(GRID.shape, bool), flooded, 30_000, 0)
    assert np.average(samples.y, weights=samples.weight) == pytest.approx(flooded.mean())
    assert samples.weight @ samples.x[:, 0] == pytest.approx(beside.sum(), rel=0.15)
