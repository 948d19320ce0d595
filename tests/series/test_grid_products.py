"""The layouts of the usual products, imitated with simulated values."""

import zipfile

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
import xarray as xr
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.crs import CRS

import floodxai
from floodxai import InputError
from floodxai.io.cell_shares import cell_shares
from floodxai.io.grid import Grid
from floodxai.io.mesh import Mesh
from floodxai.io.netcdf import open_netcdf, write_netcdf
from floodxai.io.rasters import create_raster
from floodxai.series.grids.basin_rain import GriddedRain
from floodxai.series.grids.catchments import catchment_series
from floodxai.series.grids.datasets import dataset_sources
from floodxai.series.grids.source import GridSettings
from floodxai.series.time import parse_zone

BOX = geopandas.GeoSeries([shapely.box(10, 45, 11, 46)], ["a"], crs=4326)
ENDS = pd.date_range("2020-01-01 01:00", periods=96, freq="h")
HOURS_M = np.random.default_rng(0).exponential(1e-3, (4, 24))
DAYS_MM = 1000 * HOURS_M.sum(axis=1)


def field(values, time, name="tp", **attributes):
    data = np.ravel(values)[:, None, None] * np.ones((len(time), 2, 2))
    coordinates = {"time": time, "latitude": [46.0, 45], "longitude": [10.0, 11]}
    return xr.Dataset({name: (list(coordinates), data, {"units": "m"} | attributes)}, coordinates)


def daily(*datasets, name="grid.nc", zone=None, polygons=BOX, **options):
    sources = (s for d in datasets for s in dataset_sources(d, name, GridSettings(**options)))
    series, _ = catchment_series(sources, polygons, min_cover=0.8, zone=parse_zone(zone))
    return series.set_index("date")


def assert_rain(series, expected=DAYS_MM, first="2020-01-01"):
    np.testing.assert_allclose(series["precipitation"], expected, rtol=1e-5)
    assert series.index[0] == pd.Timestamp(first)


def run(folder, grids, polygons=BOX, **options):
    polygons.rename_axis("site").rename("geometry").reset_index().to_file(folder / "c.gpkg")
    floodxai.catchment_weather(
        grids=grids,
        catchments=folder / "c.gpkg",
        output=folder / "w.csv",
        no_report=True,
        **options,
    )
    return pd.read_csv(folder / "w.csv", parse_dates=["date"], index_col="date")


ERA5, LAND = field(HOURS_M, ENDS, GRIB_stepType="accum"), field(HOURS_M.cumsum(axis=1), ENDS)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 95), max_size=4), st.booleans())
def test_hours_give_the_same_days_wherever_files_are_cut(cuts, is_running):
    edges = [0, *sorted(cuts), 96]
    parts = [
        (LAND if is_running else ERA5).isel(time=slice(*edges[i : i + 2]))
        for i in range(len(cuts) + 1)
    ]
    assert_rain(daily(*reversed(parts)))


@pytest.mark.parametrize("hours", [(0, 6, 12, 18), (0, 9, 10, 11, 12)])
def test_sampled_hours_of_a_running_total_give_whole_days(hours):
    assert_rain(daily(LAND.sel(time=ENDS.hour.isin(hours))))


def test_a_running_total_without_its_last_hour_leaves_a_gap():
    assert_rain(daily(LAND.isel(time=slice(0, -1))), DAYS_MM[:3])


@pytest.mark.parametrize(
    ("dataset", "accumulation"),
    [
        (LAND.isel(time=slice(23, None, 24)), "since_midnight"),
        (field(HOURS_M.mean(axis=1), ENDS[::24].floor("D")), "hourly_mean"),
        (field(HOURS_M.sum(axis=1), ENDS[::24].floor("D")), "step"),
        (field(HOURS_M.reshape(-1, 6).sum(axis=1), ENDS[5::6]), "step"),
        (field([0, *HOURS_M.cumsum()], ENDS.insert(0, pd.Timestamp("2020"))), "since_start"),
        (field(1000 * HOURS_M.cumsum(axis=1), ENDS, "rain", units="mm"), "since_midnight"),
    ],
)
def test_amounts_that_are_left_open_are_asked_for(dataset, accumulation):
    with pytest.raises(InputError, match=f"accumulation.*{accumulation}"):
        daily(dataset)
    assert_rain(daily(dataset, accumulation=accumulation))


def test_one_hour_a_day_gives_neither_rain_nor_temperature():
    with pytest.raises(InputError, match="download all 24"):
        daily(ERA5.isel(time=slice(11, None, 24)))
    with pytest.raises(InputError, match="one hour in every 24"):
        daily(field([280] * 4, ENDS[11::24], "t2m", units="K"))


def test_daily_statistics_of_the_cds_are_known_by_their_name():
    means = field(HOURS_M.mean(axis=1), ENDS[::24].floor("D"), GRIB_stepType="accum")
    assert_rain(daily(means, name="total_precipitation_0_daily-mean.nc"))


def test_both_versions_of_era5_are_joined():
    early = ERA5.time < ENDS[50]
    versions = xr.concat([ERA5.where(early), ERA5.where(~early)], pd.Index([1, 5], name="expver"))
    assert_rain(daily(versions.transpose("time", "expver", ...)))


def test_forecast_steps_of_grib_are_put_in_line():
    index = pd.MultiIndex.from_product([ENDS[::24].floor("D"), range(1, 25)], names=["run", "step"])
    coordinates = xr.Coordinates.from_pandas_multiindex(index, "time")
    grib = LAND.assign_coords(coordinates).unstack().rename(run="time")
    valid = (("time", "step"), ENDS.to_numpy().reshape(4, 24))
    assert_rain(daily(grib.assign_coords(valid_time=valid)))


def test_a_member_is_asked_for():
    members = xr.concat([ERA5 * 0, ERA5], pd.Index([0, 1], name="number"), combine_attrs="override")
    members["tp"].attrs = ERA5["tp"].attrs
    with pytest.raises(InputError, match="grid_select"):
        daily(members)
    assert_rain(daily(members, selection={"number": "1"}))


@pytest.mark.parametrize("has_bounds", [True, False])
def test_a_rate_in_a_file_for_each_step(has_bounds):
    files = []
    for start in pd.date_range("2024-05-01", periods=48, freq="30min"):
        step = field([0.5], [start], "precipitation", units="mm/hr")
        bounds = [[start, start + pd.Timedelta(seconds=1799)]]
        files.append(
            step.assign(time_bnds=(("time", "nv"), np.array(bounds, "M8[s]")))
            if has_bounds
            else step
        )
    assert_rain(daily(*files, name="a.nc" if has_bounds else "3IMERG.nc4"), [12], "2024-05-01")


def test_bounds_that_share_their_start_state_a_running_total():
    bounds = (("time", "nv"), np.column_stack([ENDS[::24].floor("D").repeat(24), ENDS]))
    totals = field(1000 * HOURS_M.cumsum(axis=1), ENDS, "rain", units="mm").assign(time_bnds=bounds)
    assert_rain(daily(totals.isel(time=[0]), totals.isel(time=slice(1, None))))


@pytest.mark.parametrize(("zone", "shift"), [(None, 0), ("Europe/Berlin", 1)])
def test_flood_events_read_a_running_total_on_the_clock_of_the_series(zone, shift):
    sources = dataset_sources(LAND, "land.nc", GridSettings())
    basins = geopandas.GeoDataFrame({"site": ["a"]}, geometry=BOX.values)
    rain = GriddedRain(sources, basins, None, parse_zone(zone)).of("a")
    np.testing.assert_allclose(rain.means()[1], 1000 * HOURS_M.ravel(), atol=1e-4)
    assert rain.middles[0] == ENDS[0].timestamp() - 1800 + 3600 * shift


def test_a_day_from_nine_to_nine_has_the_date_of_its_start():
    ends = pd.date_range("2020-01-02 09:00", periods=4)
    bounds = (("time", "nv"), np.column_stack([ends - pd.Timedelta(days=1), ends]))
    assert_rain(daily(field(DAYS_MM, ends, "rainfall", units="mm").assign(time_bnds=bounds)))


def test_days_begin_in_the_time_zone_and_follow_its_summer_time():
    ends = pd.date_range("2020-03-27 23:00", periods=25, freq="3h")
    series = daily(field([3] * 25, ends, "pr", units="mm"), zone="Europe/Berlin")
    assert_rain(series, [24, 23, 24], "2020-03-28")


@pytest.mark.parametrize("key", ["description", "cell_methods"])
def test_extremes_under_the_name_of_a_mean(key):
    high, low = (
        field([kelvin], ENDS[23:24], "air_temperature", units="K", **{key: f"time: {word}"})
        for kelvin, word in ((283.15, "maximum"), (269.15, "minimum"))
    )
    assert daily(high, low)["temperature"].tolist() == [pytest.approx(3)]
    with pytest.raises(InputError, match="only the maximum"):
        daily(high)


@pytest.mark.parametrize("code", [-9999, -1, 9999, 9.96921e36])
def test_an_undeclared_fill_value_stays_out_of_the_mean(code):
    dataset = field([5, 7], ENDS[23:48:24], "pr", units="mm/day")
    dataset["pr"][0, 0, 0] = code
    corner = geopandas.GeoSeries([shapely.box(10.4, 45, 11, 45.6)], ["a"], crs=4326)
    assert_rain(daily(dataset, polygons=corner), [5, 7], "2020-01-02")


def test_other_calendars():
    def of(calendar):
        days = xr.date_range("2020-02-26", periods=5, calendar=calendar, use_cftime=True)
        return field(range(5), days, "pr", units="mm")["pr"]

    assert daily(of("noleap")).loc["2020-03-01", "precipitation"] == pytest.approx(3)
    with pytest.raises(InputError, match="360_day"):
        daily(of("360_day"))


ROTATED = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 39.25,
    "grid_north_pole_longitude": -162,
}


@pytest.mark.parametrize("placed_by", ["coordinates", "option", "rotated pole"])
def test_projected_and_rotated_grids(placed_by):
    is_rotated = placed_by == "rotated pole"
    crs = pyproj.CRS.from_cf(ROTATED) if is_rotated else pyproj.CRS(2056)
    origin, size = ((0, 0), 0.01) if is_rotated else ((2.7e6, 1.2e6), 1000)
    x, y = (start + size * (np.arange(4) + 0.5) for start in origin)
    rain = np.arange(16.0).reshape(1, 4, 4)
    dataset = xr.Dataset(
        {"pr": (("time", "N", "E"), rain, {"units": "mm", "grid_mapping": "crs"})},
        {"time": ENDS[23:24], "N": y, "E": x},
    ).assign(crs=((), 0, ROTATED if is_rotated else {"grid_mapping_name": "Swiss"}))
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    outline = shapely.box(x[0], y[0] - size / 2, x[1] + size / 2, y[1] + size / 2)
    outline = shapely.transform(outline, to_degrees, interleaved=False)
    options = {"polygons": geopandas.GeoSeries([outline], ["a"], crs=4326)}
    if placed_by == "coordinates":
        lon, lat = to_degrees(*np.meshgrid(x, y))
        dataset = dataset.assign_coords(lon=(("N", "E"), lon), lat=(("N", "E"), lat))
    if placed_by == "option":
        with pytest.raises(InputError, match="grid_crs"):
            daily(dataset, **options)
        options["crs"] = "EPSG:2056"
    mean = (0.5 * (0 + 4) + 1 + 5) / 3
    assert daily(dataset, **options)["precipitation"].item() == pytest.approx(mean, rel=1e-3)


def test_a_mesh_across_the_antimeridian_shares_a_polygon_by_area():
    mesh = Mesh(*np.meshgrid([179.85, 179.95, -179.95, -179.85], [-0.05, 0.05]))
    polygon = geopandas.GeoSeries([shapely.box(179.9, 0, -179.95, 0.1)], crs=4326)
    expected = [[0, 0, 0, 0, 0, 2 / 3, 1 / 3, 0]]
    np.testing.assert_allclose(cell_shares(polygon, mesh).toarray(), expected, atol=1e-4)


@pytest.mark.parametrize(("west", "crs"), [(0, 32660), (-180, 32660), (0, 4326)])
def test_a_catchment_across_the_antimeridian(tmp_path, west, crs):
    lon = np.arange(west, west + 360.0)
    rain = np.where(np.abs(np.abs(lon) - 180) < 3, 48.0, 1) * np.ones((1, 3, 1))
    coordinates = {"time": ENDS[23:24], "lat": [52.0, 51, 50], "lon": lon}
    xr.Dataset({"pr": (list(coordinates), rain, {"units": "mm"})}, coordinates).to_netcdf(
        tmp_path / "r.nc"
    )
    box = geopandas.GeoSeries([shapely.box(680e3, 5650e3, 740e3, 5685e3)], ["a"], crs=32660)
    series = run(tmp_path, tmp_path / "r.nc", box.to_crs(crs), sites_output=tmp_path / "s.csv")
    site = pd.read_csv(tmp_path / "s.csv").iloc[0]
    assert series["precipitation"].item() == pytest.approx(48)
    assert site["area_km2"] == pytest.approx(2100, rel=2e-3)
    assert abs(site["longitude"]) == pytest.approx(180, abs=0.05)


def test_a_zip_is_read_whatever_its_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.writestr("../data_0.nc", bytes(ERA5.rename(time="valid_time").to_netcdf()))
    assert_rain(run(tmp_path, tmp_path / "download.nc"))


def test_geotiffs_give_catchment_weather(tmp_path):
    grid = Grid(CRS.from_epsg(4326), Affine(0.5, 0, 10, 0, -1, 46), 1, 2)
    for day in (1, 2):
        with create_raster(tmp_path / f"chirps-v2.0.2020.01.0{day}.tif", grid, {"rain": ""}) as out:
            out.write(np.float32([[day, 3 * day]]))
    assert_rain(run(tmp_path, tmp_path / "*.tif"), [2, 4])


def test_more_discharge_than_rain_is_refused(tmp_path):
    ERA5.to_netcdf(tmp_path / "r.nc")
    (tmp_path / "q.csv").write_text("site,date,discharge\na,2020-01-01,300000\n")
    with pytest.raises(InputError, match="impossible"):
        run(tmp_path, tmp_path / "r.nc", series=tmp_path / "q.csv")


@pytest.mark.parametrize("is_classic", [False, True])
def test_the_netcdf_library_never_sees_an_accented_path(tmp_path, monkeypatch, is_classic):
    import netCDF4

    real = netCDF4.Dataset

    class AsOnWindows(type):
        def __call__(cls, name, *arguments, **options):
            assert str(name).isascii()
            return real(name, *arguments, **options)

        def __instancecheck__(cls, instance):
            return isinstance(instance, real)

    path = tmp_path / "José Паводок.nc"
    monkeypatch.setattr(netCDF4, "Dataset", AsOnWindows("Dataset", (), {}))
    if is_classic:
        path.write_bytes(ERA5.to_netcdf(engine="scipy"))
    else:
        write_netcdf(ERA5, path)
    with open_netcdf(path) as dataset:
        assert_rain(daily(dataset))
