import tarfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import floodxai
from floodxai.peaks.columns import STATISTICS
from floodxai.peaks.moments import storm_moments
from floodxai.runtime.errors import InputError
from floodxai.series.grids.basin_rain import Footprint
from floodxai.series.grids.stamps import time_in_name


def test_half_a_strip_under_even_rain_has_the_moments_of_a_uniform_distribution():
    distance = (np.arange(10_000) + 0.5) / 500
    footprint = Footprint.of((distance > 10).astype(int), np.ones(10_000), distance)
    found = {name: v[0] for name, v in storm_moments(np.array([[0, 8.0]]), footprint).items()}
    assert found["activated_share"] == 0.5
    assert [found[f"wet_rain_{s}"] for s in STATISTICS] == pytest.approx(
        [8, 0, np.nan, np.nan], nan_ok=True
    )
    for name, scale in (("wet_distance", 1), ("rain_distance", 8)):
        expected = [15 * scale, 10 * scale / 12**0.5, 0, 1.8]
        assert [found[f"{name}_{s}"] for s in STATISTICS] == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 10**6))
def test_moments_equal_scipy_on_the_fine_cells(seed):
    random = np.random.default_rng(seed)
    owner, distance = np.arange(300) % 30, random.uniform(0, 80, 300)
    rain = (1 + random.exponential(20, 30)) * (random.random(30) < 0.8)
    rain[0] = np.nan
    found = storm_moments(rain[None], Footprint.of(owner, np.ones(300), distance))
    wet = rain[owner] > 0
    assert found["activated_share"] == pytest.approx(wet.sum() / 290)
    samples = {"wet_rain": rain[owner], "wet_distance": distance}
    for name, values in (samples | {"rain_distance": rain[owner] * distance}).items():
        v = values[wet]
        expected = [v.mean(), v.std(), stats.skew(v), stats.kurtosis(v, fisher=False)]
        assert [found[f"{name}_{s}"][0] for s in STATISTICS] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("rain_201409150000_201409150100.tif", "2014-09-15T01:00"),
        ("QPE_01H_00.00_20140915-130000.tif", "2014-09-15T13:00"),
        ("chirps-v2.0.2014.09.15.tif", "2014-09-15T00:00"),
        ("3B-HHR.3IMERG.20140915-S133000-E135959.0810.V07B.tif", "2014-09-15T13:30"),
        ("2014-09-15T07.tif", "2014-09-15T07:00"),
    ],
)
def test_times_are_read_from_names(name, time):
    assert time_in_name(name) == np.datetime64(time)


@pytest.fixture
def strip(tmp_path, raster):
    """Four cells in a row. Two hours drop 10 mm in all on the third, and 30 mm on the fourth."""
    for hour in range(12):
        tenths = np.uint16([[0, 0, 50, 150]]) * np.uint16(hour in (6, 7))
        raster(f"rain/r_20200601{hour:02d}00.tif", tenths)
    shape = shapely.box(500_000, -1000, 504_000, 0)
    basin = geopandas.GeoDataFrame({"site": ["a"], "area_km2": [4]}, geometry=[shape], crs=32631)
    basin.to_file(tmp_path / "basin.gpkg")
    return {
        "sites": tmp_path / "basin.gpkg",
        "rain_grids": tmp_path / "rain",
        "flow_distance": raster("distance.tif", np.float32([[5, 6, 7, 8]])),
        "output": tmp_path / "storms.csv",
        "no_report": True,
    }


def test_a_known_storm_goes_through_the_tool_from_an_archive(strip, tmp_path):
    with tarfile.open(tmp_path / "rain.tar.gz", "w:gz") as archive:
        archive.add(strip["rain_grids"], "../outside")
    floodxai.flood_events(**strip | {"rain_grids": tmp_path / "rain.tar.gz"}, rain_unit="0.1mm")
    (row,) = pd.read_csv(strip["output"]).to_dict("records")
    expected = {
        "rain_mm": 10,
        "rain_1h_mm": 5,
        "rain_volume_hm3": 0.04,
        "activated_share": 0.5,
        "wet_rain_mean": 20,
        "wet_rain_std": 10,
        "wet_rain_kurtosis": 1,
        "wet_distance_mean": 2.5,
        "rain_distance_mean": (10 * 2 + 30 * 3) / 2,
        "rain_distance_std": 35,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["window_end"] == "2020-06-01 07:00:00"
    assert not (tmp_path.parent / "outside").exists()


def test_without_flow_distances_the_rain_still_has_moments(strip):
    floodxai.flood_events(**strip | {"flow_distance": None}, rain_unit="0.1mm")
    rows = pd.read_csv(strip["output"])
    assert rows["wet_rain_std"].tolist() == [pytest.approx(10)]
    assert "wet_distance_mean" not in rows


def test_rain_counts_on_a_cell_that_has_no_flow_distance(strip, raster):
    distance = np.tile(np.float32(np.arange(8) // 2), (2, 1))
    distance[0, 7] = np.nan
    fine = raster("fine.tif", distance, transform=Affine(500, 0, 500_000, 0, -500, 0))
    rows = floodxai.flood_events(**strip | {"flow_distance": fine}, rain_unit="0.1mm").table
    found = rows.loc[0, ["rain_mm", "activated_share", "wet_distance_mean"]]
    assert found.tolist() == pytest.approx([10, 0.5, 2.5])


def test_whole_numbers_without_a_unit_are_refused(strip):
    with pytest.raises(InputError, match="tenths of a millimetre"):
        floodxai.flood_events(**strip)


def test_netcdf_grids_give_the_rain_of_the_basin_series(island, tmp_path):
    floodxai.flood_events(
        series=island.given / "series.csv",
        sites=island.made / "basins.gpkg",
        rain_grids=island.given / "rain.nc",
        flow_distance=island.made / "basins.tif",
        output=tmp_path / "events.csv",
        no_report=True,
    )
    gridded, lumped = (
        pd.read_csv(f / "events.csv").dropna(subset="peak") for f in (tmp_path, island.made)
    )
    both = gridded.merge(lumped, on=["site", "date"], suffixes=("", "_series"))
    assert len(both) == len(lumped)
    assert both["rain_mm"].to_numpy() == pytest.approx(both["rain_mm_series"], abs=0.05)
    whole = both[both["activated_share"] > 0.99999]
    assert whole["wet_distance_mean"].to_numpy() == pytest.approx(
        whole["flow_distance_mean_km"], rel=1e-4
    )
