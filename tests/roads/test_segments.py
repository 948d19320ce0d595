import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.roads.segments import cut_roads

# A plain that rises 1 cm a metre eastward from a sea in its first column.
RAMP = np.tile(np.append(-1, 0.1 * np.arange(1, 60)), (40, 1))
EASTWARD = shapely.LineString([(100, 205), (300, 205)])
SOUTHWARD = shapely.LineString([(405, 100), (405, 220)])


def segment(bench, lines=(EASTWARD, SOUTHWARD), dem=RAMP, crs="EPSG:32618", columns=None, **more):
    roads = bench.layer("roads.gpkg", list(lines), crs, **(columns or {}))
    return bench.run("segment_roads", roads=roads, dem=bench.raster("dem.tif", dem), **more)


@given(st.integers(0, 9999), st.floats(5, 200))
def test_pieces_cover_each_road_and_keep_their_ids(seed, length):
    random = np.random.default_rng(seed)
    lines = shapely.linestrings(
        random.normal(0, 90, (4, 5, 2)).cumsum(axis=1) + np.array([5e5, 4e6])
    )
    roads = geopandas.GeoSeries(lines, crs="EPSG:32618")
    pieces = cut_roads(roads, length)
    np.testing.assert_allclose(pieces.length.groupby(level=0).sum(), roads.length, rtol=1e-6)
    np.testing.assert_allclose(pieces["length_m"], pieces.length / 0.9996, atol=0.005)
    assert (pieces["length_m"] <= 1.5 * length).all()
    assert set(cut_roads(roads[:0:-1].reverse(), length)["segment"]) == set(
        pieces["segment"][pieces.index > 0]
    )


@pytest.mark.parametrize("crs", ["EPSG:32618", "EPSG:4326", "EPSG:3857", "EPSG:2284"])
def test_lengths_and_factors_on_a_ramp_in_any_crs(bench, crs):
    result, found = segment(bench, crs=crs)
    assert result.segments == 6
    np.testing.assert_allclose(found["length_m"], [50] * 4 + [60] * 2, rtol=1e-3)
    np.testing.assert_allclose(found["EV"], [1.2, 1.7, 2.2, 2.7, 4, 4], atol=1e-3)
    # On an even slope, depth to water grows as the elevation does, in centimetres.
    np.testing.assert_allclose(np.diff(found["DTW"]), [50, 50, 50, 130, 0], atol=0.2)
    cells_above = 60 - np.array([12, 17, 22, 27, 40, 40])
    np.testing.assert_allclose(found["TWI"], np.log(cells_above * 10 / 0.01), atol=0.03)
    assert found["segment"].tolist() == segment(bench)[1]["segment"].tolist()


def test_attributes_are_kept_even_where_names_clash(bench):
    columns = {"NAME": ["High St", None], "ev": [7, 8], "road_ev": ["a", "b"], "code": ["01", "02"]}
    _, found = segment(bench, columns=columns)
    first = found.iloc[0]
    assert (first["street"], first["code"], first["road_ev"]) == ("High St", "01", "a")
    assert (first["road_road_ev"], first["EV"]) == (7, pytest.approx(1.2))


@pytest.mark.parametrize(
    ("columns", "more"),
    [
        ({"Bridge": ["viaduct", "no"]}, {}),
        ({"bridge": ["F", "F"], "tunnel": ["T", "F"]}, {}),
        ({"level": [1, np.nan]}, {"bridge_columns": "LEVEL"}),
        ({"kind": ["Bridge", "Local"]}, {"bridge_columns": "kind", "bridge_values": "bridge"}),
    ],
)
def test_bridges_get_no_terrain(bench, columns, more):
    result, found = segment(bench, columns=columns, **more)
    assert found["EV"].isna().tolist() == [True] * 4 + [False] * 2
    assert (result.bridges_and_tunnels, result.off_dem) == (4, 0)


def test_a_class_column_is_not_taken_for_bridges(bench):
    with pytest.raises(InputError, match="100% of the roads bridges"):
        segment(bench, columns={"kind": ["local", "main"]}, bridge_columns="kind")


def test_repeated_lines_count_once_and_parts_are_not_joined(bench):
    apart = shapely.MultiLineString([[(100, 55), (150, 55)], [(300, 55), (350, 55)]])
    result, _ = segment(bench, [EASTWARD, EASTWARD.reverse(), apart])
    assert (result.segments, result.length_km) == (6, pytest.approx(0.3, rel=1e-3))


def test_roads_off_the_dem(bench):
    far = shapely.LineString([(5000, 0), (5050, 0)])
    result, found = segment(bench, [EASTWARD, far])
    assert result.off_dem == 1
    assert np.isnan(found["EV"].iloc[-1])
    with pytest.raises(InputError, match="No road lies on the DEM"):
        segment(bench, [far])


def test_a_water_layer_replaces_the_sea(bench):
    river = bench.layer("river.gpkg", [shapely.LineString([(405, 0), (405, 400)])])
    _, found = segment(bench, water=river)
    np.testing.assert_allclose(found["DTW"], [280, 230, 180, 130, 0, 0], atol=0.2)


def test_a_town_below_the_stated_sea_level_is_refused(bench):
    with pytest.raises(InputError, match="below the sea level of 0 m"):
        segment(bench, dem=RAMP - 8)
    assert segment(bench, dem=RAMP - 8, sea_level=-8.5)[1]["EV"][0] == pytest.approx(-6.8)
