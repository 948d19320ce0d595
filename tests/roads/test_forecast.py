"""forecast-roads on small towns whose answers are known, and on the simulated sample."""

import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import floodxai
from floodxai.roads import factors
from floodxai.roads.reports.forecast import status
from floodxai.roads.tools import forecast_roads as tool
from floodxai.roads.town import Town

pytestmark = pytest.mark.filterwarnings("ignore::floodxai.FloodXAIWarning")
PEAK = pd.Timestamp("2030-03-01 22:00")


def line(*points):
    return shapely.LineString(points)


def forecast(town, **weather):
    return floodxai.forecast_roads(**town, peak_time=str(PEAK), **weather)


@pytest.fixture
def causeway(bench):
    """A street runs east at 3 m, but for a dip to 1 m that is open to the sea in the south."""
    ground = np.full((12, 60), 3.0)
    ground[:, 36:39] = 1
    ground[0] = 4
    ground[9:] = -1
    street = bench.layer("roads.gpkg", [line((0, 55), (500, 55))], street=["Shore Road"])
    return {"roads": street, "dem": bench.raster("dem.tif", ground)}


@pytest.fixture
def yard(bench):
    """A flat yard at 0.5 m inside a wall, with the sea beyond it in the south."""
    ground = np.pad(np.full((18, 18), 0.5), 1, constant_values=3)
    ground = np.vstack([ground, np.full((3, 20), -1)])
    street = bench.layer("roads.gpkg", [line((50, 105), (150, 105))], street=["Yard Lane"])
    return {"roads": street, "dem": bench.raster("dem.tif", ground)}


def test_a_road_that_may_close_is_shown_so_even_where_it_is_cut_off():
    rows = pd.DataFrame({"flooded": 0, "driver": None, "cut_off": 1, "chance": ["possible", None]})
    assert status(rows).tolist() == ["may close", "cut off"]


def test_a_tide_closes_the_dip_on_time_and_cuts_off_what_lies_beyond(causeway, tmp_path):
    result = forecast(causeway, tide_peak=2, depth_output=tmp_path / "depth.tif")
    rows = result.table
    assert rows["status"].tolist() == ["open"] * 7 + ["tide"] + ["cut off"] * 2
    dip = rows.iloc[7]
    assert (dip["depth"], dip["chance"]) == (pytest.approx(1, abs=0.02), "likely")
    # The tide is 1 + cos(pi t / 6.25 h), and closes the road from 1.3 m.
    closed_for = pd.Timedelta(hours=6.25 * np.arccos(0.3) / np.pi)
    assert abs(dip["closes"] - (PEAK - closed_for)) <= pd.Timedelta(minutes=10)
    assert abs(dip["reopens"] - (PEAK + closed_for)) <= pd.Timedelta(minutes=10)
    assert (result.closed_km, result.cut_off_km) == pytest.approx((0.05, 0.1), rel=0.01)
    with rasterio.open(tmp_path / "depth.tif") as depth:
        assert depth.read(1)[5, [10, 37]] == pytest.approx([0, 1], abs=0.02)


@pytest.mark.parametrize(
    ("tide", "flooded", "chance"), [(1.1, 0, "-"), (1.25, 0, "possible"), (1.35, 1, "possible")]
)
def test_a_depth_within_the_error_of_the_dem_is_possible(causeway, tide, flooded, chance):
    dip = forecast(causeway, tide_peak=tide).table.fillna({"chance": "-"}).iloc[7]
    assert (dip["flooded"], dip["chance"]) == (flooded, chance)


def test_rain_from_a_file_ponds_and_drains_at_the_given_rate(yard, bench):
    rain = bench.series("rain.csv", PEAK, rain=[0, 200, 200, 0])
    lane = floodxai.forecast_roads(**yard, rain=rain, drainage=20).table.iloc[0]
    # The wall's top may shed either way.
    assert 0.36 <= lane["depth"] <= 0.36 * 400 / 324 + 0.001
    assert lane["driver"] == "rain"
    draining_h = (lane["reopens"] - PEAK) / pd.Timedelta(hours=1) - 2
    assert draining_h == pytest.approx((lane["depth"] - 0.3) / 0.02, abs=0.2)


def test_rain_that_cannot_drain_against_the_tide_is_a_compound_flood(yard):
    storm = {"rain_total": 350, "rain_hours": 4, "drainage": 60}
    assert not forecast(yard, **storm).table["flooded"].any()
    assert not forecast(yard, tide_peak=2).table["flooded"].any()
    assert set(forecast(yard, **storm, tide_peak=2).table["driver"]) == {"compound"}


def osm_layer(bench, ways):
    shapes, highway, tags = zip(*ways, strict=True)
    return bench.layer("osm.gpkg", list(shapes), highway=highway, other_tags=tags)


def test_an_osm_layer_gives_its_roads_and_their_bridges(bench):
    kinds = [("residential", None), ("primary", '"layer"=>"1","bridge"=>"yes"')]
    kinds += [(None, '"bridge"=>"yes"'), ("footway", None)]
    ways = [(line((0, 20 * n + 5), (100, 20 * n + 5)), *kind) for n, kind in enumerate(kinds)]
    town = {"roads": osm_layer(bench, ways), "dem": bench.raster("dem.tif", np.ones((12, 12)))}
    rows = forecast(town, rain_total=10).table
    assert rows["road_class"].tolist() == ["residential"] * 2 + ["primary"] * 2
    assert rows["status"].tolist() == ["open"] * 2 + ["not assessed"] * 2
    assert floodxai.segment_roads(**town).table["off_ground"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("way", ["bridge", "tunnel", None])
def test_the_sea_passes_an_embankment_only_under_a_bridge_or_by_an_underpass(bench, way):
    ground = np.pad(np.full((28, 28), 0.5), 1, constant_values=5)
    ground[25:], ground[15] = -1, 5
    ways = [(line((50, 55), (100, 55)), "residential", None)]
    if way == "bridge":
        ways += [(line((125, 155), (175, 155)), "primary", '"bridge"=>"yes"')]
    elif way == "tunnel":
        ways += [(line((155, 135), (155, 175)), "primary", '"tunnel"=>"yes"')]
    town = {"roads": osm_layer(bench, ways), "dem": bench.raster("dem.tif", ground)}
    result = forecast(town, tide_peak=1.5, streets_output=bench.folder / "streets.csv")
    assert result.table["depth"][0] == pytest.approx(1 if way else 0, abs=0.05)
    if way == "tunnel":
        first = pd.read_csv(bench.folder / "streets.csv").iloc[0]
        assert (first["road_class"], first["underpass"]) == ("primary", True)


@pytest.mark.parametrize("trained", [False, True])
def test_flooded_length_keeps_growing_with_sea_and_rain(sample, trained):
    folder = sample("roads")
    town = {"roads": folder / "roads.gpkg", "dem": folder / "dem.tif"}
    if trained:
        past = folder / "road_events.csv"
        town["trained_model"] = floodxai.train_road_model(table=past, folds=2, max_rows=3000).model
    tide = folder / "forecast_tide.csv"
    by_sea = [forecast(town, tide=tide, sea_level_rise=rise).closed_km for rise in (0.5, 1, 2)]
    by_rain = [forecast(town, rain_total=total).closed_km for total in (100, 300, 900)]
    assert (np.diff([by_sea, by_rain]) > 0).all()


def test_a_model_sees_the_roads_as_they_were_cut_for_it(town, trained, bench):
    inputs = {"roads": town / "roads.gpkg", "dem": town / "dem.tif"}
    with rasterio.open(inputs["dem"]) as dem:
        west, south, east, _ = dem.bounds
        sea = geopandas.GeoSeries([shapely.box(west, south, east, south + 30)], crs=dem.crs)
    inputs["water"] = sea.to_frame("geometry")
    cut = floodxai.segment_roads(**inputs).table
    with pytest.warns(floodxai.FloodXAIWarning, match="recognises none"):
        forecast(inputs, tide_peak=0.75, trained_model=trained.model, width=20)
    rows = forecast(inputs, tide_peak=0.75, trained_model=trained.model).table
    night = dict.fromkeys(factors.RAIN_NAMES, 0) | {"Max_1TD": 0.75, "TD_Count": 0}
    expected = trained.model.predict(cut.assign(**night))["probability"]
    np.testing.assert_allclose(rows["probability"], expected)
    assert rows["probability"][rows["off_ground"]].isna().all()


def test_a_model_of_shallower_floods_closes_no_road(town, trained):
    inputs = {"roads": town / "roads.gpkg", "dem": town / "dem.tif"}
    rows = forecast(inputs, tide_peak=1.3, flood_depth=0.8, trained_model=trained.model).table
    assert rows["depth"][rows["flooded"] == 1].min() >= 0.8
    assert rows["chance"][rows["probability"] > 0.9].notna().all()


def test_a_large_town_is_prepared_once_until_its_dem_changes(causeway, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(tool, "_KEPT_FROM_CELLS", 0)
    prepared, prepare = [], Town.of
    monkeypatch.setattr(Town, "of", lambda *inputs: prepared.append(1) or prepare(*inputs))
    assert [forecast(causeway, tide_peak=tide).closed_km > 0 for tide in (1, 2)] == [False, True]
    assert len(prepared) == 1
    with rasterio.open(causeway["dem"], "r+") as dem:
        dem.write(np.where(dem.read() == 1, 3, dem.read()))
    assert forecast(causeway, tide_peak=2).closed_km == 0


def test_frames_give_what_files_do_and_the_brief_tells_it(causeway, bench):
    tide = bench.series("tide.csv", PEAK, tide=[0.5, 1.5, 2, 1.8])
    written = floodxai.forecast_roads(**causeway, tide=tide, output=bench.folder / "out.gpkg")
    frames = {"roads": geopandas.read_file(causeway["roads"]), "tide": pd.read_csv(tide)}
    pd.testing.assert_frame_equal(floodxai.forecast_roads(**causeway | frames).table, written.table)
    assert written.table["reopens"].isna().all()
    brief = (bench.folder / "out_report.html").read_text(encoding="utf-8")
    assert all(words in brief for words in ("2030-03-01", "2.00 m", "Shore Road", "later"))


def test_the_methods_tell_what_this_run_did(causeway):
    methods = forecast(causeway, tide_peak=2, sea_level_rise=0.25, drainage=7).methods
    assert all(words in methods for words in ("peaks at 2.25 m", "7 mm/h", "moved by +0.25 m"))
    assert "mm of rain" not in methods


def test_a_road_that_is_under_water_from_the_start_gets_no_closing_time(causeway, bench):
    tide = bench.series("tide.csv", PEAK, tide=[2, 2, 3.3, 3.6])
    result = floodxai.forecast_roads(**causeway, tide=tide, output=bench.folder / "out.gpkg")
    assert "0.05 km is under water from the start, and the next closes at" in result.finding
    assert "22:00" not in result.finding
    assert "already" in (bench.folder / "out_report.html").read_text(encoding="utf-8")


def test_a_typed_time_is_not_taken_for_utc_beside_a_file_in_utc(causeway, bench):
    tide = bench.series("tide.csv", PEAK.tz_localize("UTC"), tide=[0.5, 1.5, 2, 1.8])
    assert "(UTC)" in floodxai.forecast_roads(**causeway, tide=tide).finding
    with pytest.raises(floodxai.InputError, match="Set the time zone"):
        forecast(causeway, tide=tide, rain_total=10)
    local = forecast(causeway, tide=tide, rain_total=10, time_zone="Europe/Paris")
    assert "(Europe/Paris)" in local.finding
    assert local.table["closes"].min().hour == 23


def test_a_forecast_without_a_time_is_told_in_hours_from_its_peak(causeway, tmp_path):
    result = floodxai.forecast_roads(**causeway, tide_peak=2, output=tmp_path / "out.gpkg")
    closed_for = 6.25 * np.arccos(0.3) / np.pi
    for table in (result.table.iloc[7], result.tables["streets"].iloc[0]):
        hours = table[["closes_h", "reopens_h"]].tolist()
        assert hours == pytest.approx([-closed_for, closed_for], abs=0.17)
    assert re.match(
        r"With a tide of 2.00 m, .* the first 2.[4-6] h before the peak", result.finding
    )
    brief = (tmp_path / "out_report.html").read_text(encoding="utf-8")
    assert "hours from the peak" in brief and "Brief for" not in brief
    assert "closes_h" not in forecast(causeway, tide_peak=2).table


def test_buildings_in_the_dem_are_pointed_out(causeway, bench):
    ground = np.full((12, 60), 3.0)
    ground[:3, ::4] = 40
    town = causeway | {"dem": bench.raster("roofs.tif", ground)}
    for given, is_told in ((town, True), (town | {"highest_ground": 10}, False), (causeway, False)):
        assert any("Buildings" in w for w in forecast(given, rain_total=20).warnings) == is_told


def test_weather_that_cannot_be_run_is_refused(causeway, bench):
    gap = bench.series("rain.csv", PEAK, rain=[1, 2, None, 3, 4])
    inland = causeway | {"dem": bench.raster("hill.tif", np.full((12, 60), 50))}
    for town, weather, cause in (
        (causeway, {}, "Give rain, a tide or both"),
        (causeway, {"rain": gap}, "gap at 2030-03-01 23:00"),
        (causeway, {"rain_total": 3.5, "rain_unit": "inch"}, "total rain in mm"),
        (causeway, {"tide_peak": 5, "tide_unit": "foot"}, "high water in metres"),
        (causeway, {"tide_peak": 2, "tide_offset": [-0.491]}, "in the DEM's datum"),
        (inland, {"tide_peak": 1}, "No sea meets"),
    ):
        with pytest.raises(floodxai.InputError, match=cause):
            forecast(town, **weather)
    with pytest.raises(floodxai.InputError, match="write it as 2027-01-04 22:00"):
        floodxai.forecast_roads(**causeway, tide_peak=1, peak_time="1/4/2027 10pm")
