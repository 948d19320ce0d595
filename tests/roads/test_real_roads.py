"""The real files: Chilliwack's roads and flood levels, Norfolk's gauges, tide and reports."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
from sklearn.metrics import average_precision_score, f1_score

import floodxai

LEVELS = ["water_level_0100yr", "water_level_0200yr", "water_level_1000yr"]


def test_chilliwack_depths_agree_with_the_rasters(shared, bench):
    folder = shared / "canflood_roads"
    dem = folder / "dtm.tif"
    cut, segments = bench.run("segment_roads", roads=folder / "roads.gpkg", dem=dem)
    assert cut.length_km == pytest.approx(79, abs=1)
    assert {"SPEED_LIMIT", "xid"} <= set(segments)
    levels = [folder / f"{name}.tif" for name in LEVELS]
    _, rows = bench.run("road_events", segments=cut.output, level_rasters=levels, dem=dem)
    middles = segments.interpolate(0.5, normalized=True).get_coordinates().to_numpy()

    def at_middles(file):
        with rasterio.open(file) as raster:
            return np.ma.concatenate(list(raster.sample(middles, masked=True))).filled(np.nan)

    ground = at_middles(dem)
    assert np.nanmedian(np.abs(segments["EV"] - ground)) < 0.05
    for name, file in zip(LEVELS, levels, strict=True):
        depth, middle = rows["depth"][rows["event"] == name].to_numpy(), at_middles(file) - ground
        assert np.mean(depth[middle >= 0.3] >= 0.3) > 0.99
        assert np.mean((depth >= 0.3) == (middle >= 0.3)) > 0.9


def test_norfolk_tide_peaks_equal_the_papers(shared, bench):
    folder = shared / "norfolk"
    paper = pd.read_csv(folder / "xie2025_table2_events.csv", index_col="date")["max_tide_m"]
    _, rows = bench.events(
        rain=folder / "rain" / "MMPS-177_Jan012016_Jan012017.csv",
        tide=folder / "tide" / "sewells_point_hourly_2016.txt",
        events=folder / "xie2025_table2_events.csv",
        time_zone="UTC-5",
        tide_time_zone="UTC",
        tide_offset=-0.079,
    )
    peaks = rows.groupby("event")["Max_1TD"].first()
    assert peaks.pop("2016-10-08") == pytest.approx(0.846)
    assert (np.abs(peaks - paper[peaks.index]) < 5e-4).sum() >= 6


def test_norfolk_reports_make_a_model_that_says_it_predicts_reports(shared, bench):
    """There are no road lines, so the storm drains, which follow the streets, stand in."""
    folder = shared / "norfolk"
    cut, segments = bench.run(
        "segment_roads",
        roads=folder / "hague" / "storm_drains.gpkg",
        dem=folder / "hague" / "dem.tif",
        highest_ground=10,
    )
    assert segments["EV"].between(-2, 10).sum() > 0.9 * len(segments)
    dates = pd.read_csv(folder / "flood_reports_by_event.csv")["dates"]
    events, rows = bench.run(
        "road_events",
        segments=cut.output,
        rain=sorted((folder / "rain").glob("MMPS*2016*")),
        gauges=folder / "rain" / "gauges.csv",
        tide=folder / "tide",
        tide_offset=[-0.491, -0.079],
        tide_time_zone="UTC",
        time_zone="America/New_York",
        events=bench.text("dates.csv", "date\n" + "\n".join(dates[dates > "2015"].unique())),
        flood_reports=folder / "flood_reports_2010-2016.csv",
    )
    assert isinstance(rows, geopandas.GeoDataFrame)
    assert 50 < rows["Max_1HR_72"].max() < 400
    model = bench.folder / "reports.fxai"
    trained = floodxai.train_road_model(
        table=events.output, model_output=model, jobs=1, no_report=True
    )
    assert any("too few to trust" in warning for warning in trained.warnings)
    result, mapped = bench.run("attribute_roads", trained_model=model, table=events.output)
    assert "be reported as flooded" in result.finding
    assert set(mapped["predicts"]) == {"reports"}


def test_new_yorks_measured_floods_are_ranked_in_a_later_year(shared):
    """Trained on every day of 2023-24 at FloodNet's sensors, whose terrain is a stand-in."""
    folder = shared / "floodnet_nyc"

    def days(rain):
        return floodxai.road_events(
            segments=folder / "stand_in_segments.gpkg",
            rain=pd.read_csv(folder / rain, index_col=0, parse_dates=True).asfreq("h").fillna(0),
            tide=folder / "tide_with_made_up_lows.csv",
            depth_table=folder / "daily_depths.csv.gz",
            time_zone="America/New_York",
            flood_depth=0.1,
        ).table

    past, later = days("rain_reanalysis_2023-2024.csv"), days("rain_laguardia_2025.csv")
    model = floodxai.train_road_model(table=past, jobs=1).model
    found, flooded = model.predict(later), later["depth"] >= 0.1
    assert (later["event"].nunique(), flooded.sum()) == (233, 142)
    assert f1_score(flooded, found["flooded"].fillna(0) == 1) >= 0.45
    assert average_precision_score(flooded, found["probability"]) > 0.25
    at_ordinary_tides = flooded & (later["Max_1TD"] <= 1.3) & later["segment"].isin(past["segment"])
    assert found["flooded"][at_ordinary_tides].fillna(0).mean() > 0.2
