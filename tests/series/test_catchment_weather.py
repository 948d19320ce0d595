import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
import xarray as xr

import floodxai
from floodxai import InputError

DAYS = pd.date_range("2001-01-01", periods=2)


def grid(values, name="pr", lat=(-0.5, 0.5), lon=(0.5, 1.5), time=DAYS, **attributes):
    """``values`` is spread over (time, lat, lon)."""
    data = np.broadcast_to(np.asarray(values, float), (len(time), len(lat), len(lon)))
    coordinates = {"time": time, "lat": list(lat), "lon": list(lon)}
    return xr.Dataset({name: (list(coordinates), data, {"units": "mm"} | attributes)}, coordinates)


def run(folder, datasets, boxes, crs=4326, **options):
    for index, dataset in enumerate(datasets):
        dataset.to_netcdf(folder / f"{index}.nc")
    shapes = [shapely.box(*bounds) for bounds in boxes.values()]
    layer = geopandas.GeoDataFrame({"gauge_id": list(boxes)}, geometry=shapes, crs=crs)
    layer.to_file(folder / "catchments.gpkg")
    result = floodxai.catchment_weather(
        grids=sorted(folder.glob("*.nc")),
        catchments=folder / "catchments.gpkg",
        output=folder / "series.parquet",
        no_report=True,
        **options,
    )
    return pd.read_parquet(result.output), result


@pytest.mark.parametrize(
    "flip", [{}, {"lat": slice(None, None, -1)}, {"lon": slice(None, None, -1)}]
)
def test_cells_count_by_their_covered_fraction(tmp_path, flip):
    dataset = grid([[1, 2], [30, 40]]).isel(flip).transpose("lon", "time", "lat")
    series, _ = run(tmp_path, [dataset], {"a": (0.5, -0.25, 2, 1), "b": (1.2, 0.2, 1.3, 0.3)})
    mean = (0.125 * 1 + 0.25 * 2 + 0.5 * 30 + 40) / 1.875
    np.testing.assert_allclose(series["precipitation"], [mean, mean, 40, 40], rtol=1e-6)


def test_cells_nearer_the_pole_count_less(tmp_path):
    series, _ = run(tmp_path, [grid([[0], [10]], lat=(55, 65))], {"a": (0, 50, 2, 70)})
    south, north = np.diff(np.sin(np.radians([50, 60, 70])))
    np.testing.assert_allclose(series["precipitation"], 10 * north / (south + north))


def test_a_catchment_across_the_seam_of_a_global_grid(tmp_path):
    lon = np.arange(0.5, 360)
    series, _ = run(tmp_path, [grid(lon, lon=lon)], {"a": (-1, -1, 1, 1), "b": (-10, 0, -9, 1)})
    np.testing.assert_allclose(series["precipitation"], [180, 180, 350.5, 350.5])


def test_a_projected_grid_in_kilometres(tmp_path):
    dataset = grid([1, 3], lat=(5000.5, 5001.5), lon=(500.5, 501.5), grid_mapping="crs")
    dataset = dataset.rename(lat="y", lon="x").assign(crs=((), 0, pyproj.CRS(32633).to_cf()))
    dataset.x.attrs["units"] = dataset.y.attrs["units"] = "km"
    series, _ = run(tmp_path, [dataset], {"a": (500_500, 5e6, 502_000, 5_001_000)}, crs=32633)
    np.testing.assert_allclose(series["precipitation"], 7 / 3, rtol=1e-6)


@pytest.mark.parametrize("running", [False, True])
def test_ecmwf_hours_add_up_to_days(tmp_path, running):
    metres = np.random.default_rng(0).uniform(0, 1e-3, (2, 24))
    stored = (metres.cumsum(axis=1) if running else metres).reshape(-1, 1, 1)
    ends = pd.date_range("2001-01-01 01:00", periods=48, freq="h")
    dataset = grid(stored, "tp", time=ends, units="m", GRIB_stepType="accum")
    series, _ = run(tmp_path, [dataset], {"a": (0, 0, 1, 1)})
    np.testing.assert_allclose(series["precipitation"], 1000 * metres.sum(axis=1))


def test_units_extremes_and_discharge_are_joined(tmp_path):
    (tmp_path / "q.csv").write_text("site,date,discharge\n17,2001-01-02,4.5\n")
    datasets = [
        grid(1e-4, units="kg m-2 s-1"),
        grid(283.15, "tasmax", units="K"),
        grid(-4, "tasmin", units="degC"),
    ]
    series, _ = run(tmp_path, datasets, {"017": (0, 0, 1, 1)}, series=tmp_path / "q.csv")
    expected = [[8.64, 3, np.nan], [8.64, 3, 4.5]]
    np.testing.assert_allclose(series[["precipitation", "temperature", "discharge"]], expected)


def test_too_little_cover_gives_gaps_and_none_a_refusal(tmp_path):
    dataset = grid([[5, np.nan], [5, 5]])
    series, result = run(tmp_path, [dataset], {"in": (0, -0.1, 2, 1), "out": (1, 0, 3, 1)})
    np.testing.assert_allclose(series["precipitation"], [5, 5, np.nan, np.nan])
    assert result.cover == pytest.approx({"in": 2.1 / 2.2, "out": 0.5})
    with pytest.raises(InputError, match="at most 0%"):
        run(tmp_path, [dataset], {"far": (50, 50, 51, 51)})


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (grid(1, time=pd.date_range("2001", periods=3, freq="MS")), "a day or less"),
        (grid(1, lon=(0, 3, 1)), "not in order"),
        (grid(1, "tas", units="mm d-1"), "temperature_unit"),
        (grid(283, "tas", units="degC"), "unit makes impossible"),
        (grid(1, units="furlongs"), "Give the unit"),
        (grid(1, "wind"), "under a usual name"),
        (grid(1).expand_dims(member=[1, 2]), "also varies along member"),
    ],
)
def test_grids_that_cannot_be_used_are_refused(tmp_path, dataset, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, [dataset], {"a": (0, 0, 1, 1)})


def test_real_catchments_equal_a_polygon_overlay(shared, tmp_path):
    folder = shared / "gridded/vermont_era5land"
    result = floodxai.catchment_weather(
        grids=folder,
        catchments=folder / "catchments.geojson",
        output=tmp_path / "s.parquet",
        temperature_unit="degC",
    )
    totals = pd.read_parquet(result.output).groupby("site")["precipitation"].sum()
    cells = (
        xr.load_dataset(next(folder.glob("*.nc")))["tp"].sum("time").to_dataframe().reset_index()
    )
    x, y = cells["longitude"], cells["latitude"]
    boxes = shapely.box(x - 0.05, y - 0.05, x + 0.05, y + 0.05)
    parts = geopandas.GeoDataFrame(cells, geometry=boxes, crs=4326).overlay(
        geopandas.read_file(folder / "catchments.geojson")
    )
    area = parts.to_crs(6933).area
    expected = (parts["tp"] * area).groupby(parts["gauge_id"]).sum() / area.groupby(
        parts["gauge_id"]
    ).sum()
    np.testing.assert_allclose(totals, expected, rtol=1e-4)


@pytest.mark.parametrize(("unit", "rain", "warnings"), [("in", 50.8, 1), ("millimetre", 2, 0)])
def test_a_unit_option_that_contradicts_the_grids_is_noted(tmp_path, unit, rain, warnings):
    series, result = run(tmp_path, [grid(2)], {"a": (0, 0, 1, 1)}, precipitation_unit=unit)
    np.testing.assert_allclose(series["precipitation"], rain, rtol=1e-6)
    assert sum("grids state mm" in text for text in result.warnings) == warnings
