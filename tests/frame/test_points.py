import numpy as np
import pandas as pd
import pytest

from floodxai.io.points import as_points
from floodxai.runtime.errors import InputError
from floodxai.series.sites import read_sites

PAIRS = [
    ("lon", "lat"),
    ("Longitude (deg)", "Latitude (deg)"),
    ("x", "y"),
    ("dec_long_va", "dec_lat_va"),
    ("gauge_lon", "gauge_lat"),
    ("LNG_GAGE", "LAT_GAGE"),
    ("decimalLongitude", "decimalLatitude"),
    ("POINT_X", "POINT_Y"),
    ("lon_e", "lat_n"),
    ("geoLaenge", "geoBreite"),
]


@pytest.mark.parametrize(("x", "y"), PAIRS)
def test_every_usual_pair_gives_the_same_points(tmp_path, x, y):
    table = pd.DataFrame({"site": ["a", "b", "c"], y: [31.5, 32, -999], x: [-99.0, 262, -999]})
    table.to_csv(tmp_path / "s.csv", index=False)
    for layer in (as_points(table, "s.csv"), read_sites(tmp_path / "s.csv")):
        np.testing.assert_array_equal(layer.geometry.x, [-99, -98, np.nan])
        np.testing.assert_array_equal(layer.geometry.y, [31.5, 32, np.nan])


def test_degrees_west_are_negative():
    table = pd.DataFrame({"Longitude (°W)": [76.3], "Latitude (°N)": [36.8]})
    assert as_points(table, "t").geometry.x[0] == -76.3


def test_the_gauge_is_preferred_and_other_rivals_are_refused():
    table = pd.DataFrame({"dam_lon": [1.0], "dam_lat": 2.0, "town_lon": 3.0, "town_lat": 4.0})
    assert as_points(table.assign(gauge_lon=5.0, gauge_lat=6.0), "t").geometry.x[0] == 5
    with pytest.raises(InputError, match="dam_lat or town_lat"):
        as_points(table, "t")


def test_projected_coordinates_need_a_reference_system():
    table = pd.DataFrame({"easting": [500_000.0], "northing": [4_000_000.0]})
    assert as_points(table, "t", crs="EPSG:32618").crs == "EPSG:32618"
    with pytest.raises(InputError, match="in degrees"):
        as_points(table, "t")


def test_swapped_degrees_are_refused():
    with pytest.raises(InputError, match="swapped"):
        as_points(pd.DataFrame({"lat": [145.0], "lon": [-15.0]}), "t")


def test_a_latitude_alone_is_kept(tmp_path):
    (tmp_path / "s.csv").write_text("site,Lat\na,61.5\n")
    assert read_sites(tmp_path / "s.csv")["latitude"][0] == 61.5
