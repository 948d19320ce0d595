import numpy as np
import pandas as pd
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS

import floodxai
from floodxai.io.grid import Grid
from floodxai.io.vectors import read_layer
from floodxai.runtime.errors import InputError
from floodxai.terrain.basins import delineate
from floodxai.terrain.dem import Dem
from floodxai.terrain.flow import route

# East, south and west in each program's own documentation.
EAST_SOUTH_WEST = {
    "esri": (1, 4, 16),
    "north-clockwise": (3, 5, 7),
    "taudem": (1, 7, 5),
    "grass": (8, 6, 4),
    "saga": (2, 4, 6),
    "whitebox": (2, 8, 32),
    "ldd": (6, 2, 4),
}


def valley(coding="esri"):
    """Ten rows of five cells, whose sides drain to a river that runs south down the middle."""
    east, south, west = EAST_SOUTH_WEST[coding]
    return np.tile(np.int16([east, east, south, west, west]), (10, 1))


def describe(tmp_path, cells, **options):
    outlets = pd.DataFrame(cells, columns=["site", "row", "col", "area_km2"][: len(cells[0])])
    outlets["x"], outlets["y"] = (
        500_500 + 1000 * outlets.pop("col"),
        -500 - 1000 * outlets.pop("row"),
    )
    outlets.to_csv(tmp_path / "outlets.csv", index=False)
    result = floodxai.basin_descriptors(
        outlets=tmp_path / "outlets.csv",
        output=tmp_path / "basins.gpkg",
        no_report=True,
        jobs=1,
        **options,
    )
    return read_layer(tmp_path / "basins.gpkg").set_index("site"), result


def test_nested_valleys_have_their_known_descriptors(tmp_path, raster):
    rows, cols = np.indices((10, 5))
    basins, _ = describe(
        tmp_path,
        [("007", 9, 2), ("upper", 3, 2)],
        d8=raster("d8.tif", valley()),
        d8_coding="esri",
        dem=raster("dem.tif", np.float32(500 - 10 * rows)),
        rasters=raster("Curve Number.tif", np.float32(60 + rows + cols)),
    )
    expected = pd.DataFrame(
        {
            "area_km2": [50, 20],
            "river_length_km": [12, 6],
            "flow_distance_mean_km": [5.7, 2.7],
            "flow_distance_std_km": np.sqrt([8.25 + 0.56, 1.25 + 0.56]),
            "shape_factor": [50 / 144, 20 / 36],
            "drainage_density": [9 / 50, 4 / 20],
            "relief_m": [90, 30],
            "relief_ratio": [90 / 12000, 30 / 6000],
            "ruggedness": [0.09 * 9 / 50, 0.03 * 4 / 20],
            "slope_percent": [1, 1],
            "curve_number": [66.5, 63.5],
        }
    )
    found = basins.loc[["007", "upper"]]
    assert found[expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5)
    assert found.area.tolist() == [50e6, 20e6]
    assert found["may_be_cut_off"].all()


@pytest.mark.parametrize("coding", EAST_SOUTH_WEST)
def test_every_coding_gives_the_same_basin_and_no_relief(tmp_path, raster, coding):
    d8 = raster("d8.tif", valley(coding))
    basins, _ = describe(tmp_path, [("a", 5, 2)], d8=d8, d8_coding=coding)
    assert basins["cells"].tolist() == [30]
    assert not {"relief_ratio", "ruggedness", "slope_percent"} & set(basins.columns)


def test_outlets_snap_by_stated_area_or_else_to_the_nearest_river(tmp_path, raster):
    cells = [("side", 6, 2, 2.0), ("unstated", 6, 0, None), ("wrong", 6, 2, 900), ("far", 90, 2, 5)]
    basins, result = describe(tmp_path, cells, d8=raster("d8.tif", valley()), d8_coding="esri")
    assert basins["cells"].to_dict() == {"unstated": 35, "side": 2}
    assert "wrong: no river within" in result.warnings[0] and "far: off" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "needs its coding"), ({"d8_coding": "taudem"}, "value 16, which is no direction")],
)
def test_a_missing_or_wrong_coding_is_refused(tmp_path, raster, options, message):
    with pytest.raises(InputError, match=message):
        describe(tmp_path, [("a", 5, 2)], d8=raster("d8.tif", valley()), **options)


def test_undeclared_nodata_is_not_averaged(tmp_path, raster):
    soil = np.where(np.eye(10, 5), -9999, 30).astype(np.float32)
    d8, rasters = raster("d8.tif", valley()), raster("soil.tif", soil)
    basins, _ = describe(tmp_path, [("a", 9, 2)], d8=d8, d8_coding="esri", rasters=rasters)
    assert basins["soil"].tolist() == [pytest.approx(30)]


@given(st.integers(0, 10**6))
def test_basins_match_flow_accumulation_on_rough_ground(seed):
    random = np.random.default_rng(seed)
    grid = Grid(CRS.from_epsg(32631), Affine(100, 0, 5e5, 0, -100, 0), 20, 25)
    flow = route(Dem(grid, random.random(grid.shape, np.float32)))
    cells = random.integers(0, grid.cells, 40)
    basins, expected = delineate(flow, cells), flow.upstream_area_km2().ravel()[cells]
    assert basins.area_km2 == pytest.approx(expected, rel=1e-4)
    polygons = basins.polygons()
    assert [p.area / 1e6 for p in polygons] == pytest.approx(expected, rel=1e-4)
    assert all(p.is_valid for p in polygons)


def test_cance_has_its_three_basins_and_a_wrong_coding_shows(shared, tmp_path):
    folder = shared / "cance_radar"
    inputs = {
        "outlets": folder / "gauge_attributes.csv",
        "site_column": "code",
        "area_column": "area",
        "d8": folder / "France_flwdir.tif",
        "output": tmp_path / "basins.gpkg",
    }
    floodxai.basin_descriptors(**inputs, d8_coding="north-clockwise")
    assert read_layer(inputs["output"])["cells"].tolist() == [383, 108, 28]
    with pytest.raises(InputError, match="round in circles"):
        floodxai.basin_descriptors(**inputs, d8_coding="taudem")
