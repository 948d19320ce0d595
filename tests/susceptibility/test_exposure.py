"""A map of 10 m cells in upright stripes 100 m wide: water, classes 1 to 5, and nodata."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window, subdivide

import floodxai
from floodxai.io.cell_shares import covered_areas
from floodxai.io.grid import Grid
from floodxai.io.overlay import Overlay
from tests.rasters import NORTH, WEST, save, utm_grid

UTM_SCALE = 0.9996


def placed(shapes, **columns):
    moved = shapely.transform(np.array(shapes), lambda xy: xy * (1, -1) + (WEST, NORTH))
    return geopandas.GeoDataFrame(columns, geometry=moved, crs=32631)


@pytest.fixture
def stripes(tmp_path):
    classes = np.tile(np.repeat([0, 1, 2, 3, 4, 5, np.nan], 10), (40, 1))
    return save(tmp_path / "map.tif", np.stack([np.where(classes, classes / 5, np.nan), classes]))


def totals(result, column):
    return result.tables["summary"].groupby("class_name", sort=False)[column].sum().to_numpy()


@pytest.mark.parametrize("crs", [32631, 4326])
def test_an_asset_takes_the_highest_class_and_is_never_safe_off_the_map(stripes, crs):
    cases = [
        (shapely.Point(155, 55), "Very low"),
        (shapely.Point(55, 55), "Permanent water"),
        (shapely.Point(655, 55), "Not assessed"),
        (shapely.Point(-5, 55), "Not assessed"),
        (None, "Not assessed"),
        (shapely.box(310, 10, 401, 20), "High"),
        (shapely.box(110, -90, 120, 10), "Not assessed"),
        (shapely.box(510, -90, 520, 10), "Very high"),
        (shapely.LineString([(5, 5), (105, 5)]), "Very low"),
        (shapely.MultiPoint([(155, 5), (255, 5)]), "Low"),
    ]
    shapes, expected = zip(*cases, strict=True)
    assets = placed(shapes, Class=list("abcdefghij")).to_crs(crs)
    result = floodxai.flood_exposure(susceptibility=stripes, assets=assets)
    assert tuple(result.table["class_name"]) == expected
    assert result.table["score"][[0, 5]].tolist() == pytest.approx([0.2, 0.8])
    assert result.table[["class", "score"]].loc[[2, 3, 4, 6]].isna().all(axis=None)
    assert result.table["asset_Class"].tolist() == list("abcdefghij")
    assert (result.exposed_assets, result.assets_not_assessed) == (2, 4)
    assert result.table.crs == assets.crs


def test_a_road_on_a_border_is_split_by_class_and_counted_once(stripes, tmp_path):
    road = placed([shapely.LineString([(-50, 200), (750, 200)])])
    boxes = [shapely.box(0, 0, 450, 200), shapely.box(0, 200, 700, 400)]
    result = floodxai.flood_exposure(
        susceptibility=stripes,
        assets=road,
        zones=placed(boxes, name=["North", "South"]),
        output=tmp_path / "out.gpkg",
    )
    assert totals(result, "km") * UTM_SCALE == pytest.approx([0.1] * 6 + [0.2], rel=1e-5)
    km = pd.read_csv(tmp_path / "out_summary.csv").set_index(["zone", "class_name"])["km"]
    high = km[:, "High"].to_dict()
    assert high == pytest.approx({"North": 0.05, "South": 0.05, "Outside the zones": 0}, rel=1e-3)
    assert result.table["km_high"][0] == pytest.approx(0.1 / UTM_SCALE)


def test_people_are_spread_over_land_and_their_total_is_kept(stripes, tmp_path):
    site = {"susceptibility": stripes, "assets": placed([shapely.Point(155, 55)])}
    tracts = placed([shapely.box(0, 0, 300, 100), shapely.box(550, 0, 750, 50)], pop=[60, 40])
    result = floodxai.flood_exposure(**site, population=tracts)
    assert totals(result, "people") == pytest.approx([0, 30, 30, 0, 0, 10, 30])
    grid = Grid(CRS.from_epsg(4326), Affine(0.0007, 0, 2.99, 0, -0.0007, 45.16), 30, 40)
    raster = save(tmp_path / "people.tif", np.full(grid.shape, 7.0), grid)
    zones = placed([shapely.box(150, -500, 900, 130)])
    people = totals(floodxai.flood_exposure(**site, population=raster, zones=zones), "people")
    assert people.sum() == pytest.approx(7 * grid.cells)
    cell_m2 = grid.cell_size_m**2 * UTM_SCALE**2
    assert people[2:6] == pytest.approx([7 * 100 * 400 / cell_m2] * 4, rel=1e-3)


def test_scores_alone_are_not_taken_for_classes(tmp_path):
    scores = save(tmp_path / "scores.tif", np.full((9, 9), 0.4))
    with pytest.raises(floodxai.InputError, match="no classes from 0 to 5"):
        floodxai.flood_exposure(susceptibility=scores, assets=placed([shapely.Point(5, 5)]))


def cut_up(shapes, dimension, grid):
    overlay, sizes = Overlay(shapes, dimension, grid), np.zeros((len(shapes), *grid.shape))
    for window in subdivide(Window(0, 0, *grid.shape[::-1]), 7, 5):
        for shape, rows, cols, size in overlay.cut(window):
            np.add.at(sizes, (shape, rows + window.row_off, cols + window.col_off), size)
    return sizes.reshape(len(shapes), -1), overlay.size


@pytest.mark.parametrize("seed", range(3))
def test_pieces_agree_with_exactextract_and_geos(seed):
    grid, random = utm_grid((12, 16)), np.random.default_rng(seed)
    corners = random.uniform(-40, 190, (30, 4, 2))
    lines = placed(shapely.linestrings(corners)).geometry.to_numpy()
    on_cell_edges = placed([shapely.box(20, 30, 50, 70)]).geometry.to_numpy()
    polygons = np.append(shapely.buffer(lines, 6), on_cell_edges)
    areas, whole = cut_up(polygons, 2, grid)
    assert 100 * areas == pytest.approx(covered_areas(polygons, grid)[0].toarray(), abs=1e-3)
    assert 100 * whole == pytest.approx(shapely.area(polygons))
    assert np.count_nonzero(areas[-1]) == 12
    x, y = grid.centres(*np.indices(grid.shape).reshape(2, -1))
    inside = shapely.intersection(lines[:, None], shapely.box(x - 5, y - 5, x + 5, y + 5))
    km, _ = cut_up(lines, 1, grid)
    assert 1000 * UTM_SCALE * km == pytest.approx(shapely.length(inside), abs=1e-3)
