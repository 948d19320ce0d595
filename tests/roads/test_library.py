"""The road tools and the model, with frames and arrays in place of files."""

import pickle

import geopandas
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import rioxarray
import shap
from pandas.testing import assert_frame_equal

import floodxai
from floodxai import FloodXAIWarning, InputError
from floodxai.roads import factors

HOURS = pd.date_range("2024-09-14 18:00", periods=4, freq="h")
RAIN, TIDE = [0.0, 12, 30, 4], [0.5, 0.9, 1.1, 0.7]


@pytest.fixture(scope="module")
def tonight(town):
    files = {"rain": town / "forecast_rain.csv", "tide": town / "forecast_tide.csv"}
    return floodxai.road_events(segments=town / "segments.gpkg", earlier_rain=0, **files).table


def array(file):
    with rioxarray.open_rasterio(file, masked=True) as opened:
        return opened.squeeze("band", drop=True).rename(file.stem).load()


def test_from_frames_to_a_beeswarm_leaves_only_the_saved_model(
    history, tonight, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = floodxai.train_road_model(table=history, folds=2, max_rows=3000, jobs=1).model
    model.save("roads.fxai")
    predicted = model.predict(tonight)
    axes = shap.plots.beeswarm(model.explain(tonight).to_shap(), show=False)
    dots = np.vstack([dots.get_offsets() for dots in axes.collections])
    plt.close("all")
    assert np.isfinite(dots).sum() == 2 * 10 * predicted.probability.count()
    mapped = floodxai.attribute_roads(trained_model=model, table=tonight, jobs=1).table
    assert mapped.geometry.equals(tonight.geometry)
    for copy in (floodxai.load_model("roads.fxai"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(copy.predict(tonight), predicted)
    assert [file.name for file in tmp_path.iterdir()] == ["roads.fxai"]


@pytest.mark.parametrize("explainer", ["shap", "lime"])
def test_the_model_gives_what_the_tool_gives(trained, history, explainer):
    rows = pd.concat([history.dropna().nlargest(60, "depth"), history[7::997]]).drop_duplicates()
    rows = pd.concat([rows, history[history["EV"].isna()][:2]]).drop_duplicates()
    mapped = floodxai.attribute_roads(
        trained_model=trained.model_output, table=rows, explainer=explainer, jobs=1
    ).table.set_axis(rows.index)
    predicted = trained.model.predict(rows, explainer=explainer)
    assert {"dry", "not assessed"} < set(predicted["status"])
    assert_frame_equal(predicted, mapped[predicted.columns])
    why = trained.model.explain(rows, explainer=explainer).to_frame()
    assert_frame_equal(why, mapped[why.columns].dropna())


def test_shap_adds_up_to_the_prediction_on_the_callers_index(trained, tonight):
    rows = tonight.set_index("segment").sample(frac=1, random_state=0)
    why, predicted = trained.model.explain(rows), trained.model.predict(rows)
    assert predicted.index.equals(rows.index)
    assert why.index.equals(rows.dropna(subset="EV").index)
    np.testing.assert_allclose(
        1 / (1 + np.exp(-why.total())), predicted.probability[why.index], 1e-5
    )


def test_the_nine_factors_will_do_and_rows_may_repeat(trained, tonight):
    once = tonight[factors.NAMES][::20]
    twice = trained.model.predict(pd.concat([once, once]))
    assert_frame_equal(twice, pd.concat([trained.model.predict(once)] * 2))
    calm = once.assign(**dict.fromkeys(factors.RAIN_NAMES, 0), Max_1TD=0.4, TD_Count=0).dropna()
    assert set(trained.model.predict(calm)["status"]) == {"dry"}


def test_the_model_checks_and_warns_as_the_tool_does(trained, tonight):
    model, rows = trained.model, tonight[:20]
    with pytest.warns(FloodXAIWarning, match="Peak tide is above .* may be worse"):
        model.predict(rows.assign(Max_1TD=4.0))
    with pytest.raises(InputError, match="cannot be negative"):
        model.predict(rows.assign(Max_1HR=-1))
    with pytest.raises(InputError, match="has all nine factors"):
        model.explain(rows.assign(EV=np.nan))
    with pytest.raises(InputError, match="explainer is shap or lime"):
        model.explain(rows, explainer="sharp")


def test_a_threshold_leaves_the_callers_model_alone(trained, tonight):
    before = trained.model.details.threshold
    found = floodxai.attribute_roads(trained_model=trained.model, table=tonight, threshold=0.99)
    assert found.flooded < trained.model.predict(tonight)["flooded"].sum()
    assert trained.model.details.threshold == before


def test_segments_from_a_frame_and_an_array(town):
    roads, dem = town / "roads.gpkg", town / "dem.tif"
    ours = floodxai.segment_roads(roads=geopandas.read_file(roads), dem=array(dem), jobs=1).table
    assert_frame_equal(ours, floodxai.segment_roads(roads=roads, dem=dem, jobs=1).table)
    assert ours.index.equals(pd.RangeIndex(len(ours)))


@pytest.mark.parametrize("labels", ["depth_rasters", "depth_table", "flood_reports"])
def test_events_from_frames_equal_those_from_files(town, history, tmp_path, labels):
    events = pd.read_csv(town / "events.csv")[:3]
    events.to_csv(tmp_path / "events.csv", index=False)
    rasters = [town / "depths" / f"depth_{name}.tif" for name in events["event"]]
    depths = history[history["event"].isin(events["event"])][["segment", "event", "depth"]]
    depths.to_csv(tmp_path / "depths.csv", index=False)
    reports = geopandas.read_file(town / "flood_reports.gpkg")
    file, frame = {
        "depth_rasters": (rasters, map(array, rasters)),
        "depth_table": (tmp_path / "depths.csv", depths),
        "flood_reports": (
            town / "flood_reports.gpkg",
            reports.set_index(pd.DatetimeIndex(reports.pop("time"))),
        ),
    }[labels]
    from_files = floodxai.road_events(
        segments=town / "segments.gpkg",
        events=tmp_path / "events.csv",
        **{name: town / f"{name}.csv" for name in ("rain", "tide", "gauges")},
        **{labels: file},
    )
    from_frames = floodxai.road_events(
        segments=geopandas.read_file(town / "segments.gpkg", layer="segments"),
        events=events.assign(**{n: pd.to_datetime(events[n]) for n in ("start", "end")}),
        rain=pd.read_csv(town / "rain.csv", index_col="time", parse_dates=True),
        tide=pd.read_csv(town / "tide.csv", index_col="time", parse_dates=True)["tide_m"],
        gauges=pd.read_csv(town / "gauges.csv", index_col="gauge"),
        **{labels: frame},
    )
    assert from_files.flooded > 0
    for name in ("output", "events"):
        assert_frame_equal(from_frames.tables[name], from_files.tables[name])


@pytest.mark.parametrize("name", [None, "time", "when"])
@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_a_datetime_index_is_the_time(bench, name, zone):
    hours = HOURS.tz_localize(zone).rename(name)
    tide = pd.Series(TIDE, hours.tz_convert("UTC") if zone else hours)
    rows = floodxai.road_events(
        segments=bench.segments(), rain=pd.Series(RAIN, hours), tide=tide, earlier_rain=0
    ).table
    assert rows.loc[0, factors.WEATHER_NAMES].tolist() == [30, 12, 12, 3, 1.1, 2]


def test_events_and_depths_are_timed_by_an_index_of_any_name(bench):
    day = pd.date_range("2024-09-14", periods=25, freq="h", name="when")
    rows = floodxai.road_events(
        segments=bench.segments(),
        rain=pd.Series(1.0, day),
        tide=pd.Series(0.5, day),
        events=pd.DataFrame({"event": "storm"}, day[:1]),
        depth_table=pd.DataFrame({"segment": list("aab"), "depth": [0.1, 0.4, 0.2]}, day[5:8]),
    ).table
    assert rows.loc[:1, ["event", "depth"]].to_numpy().tolist() == [["storm", 0.4], ["storm", 0.2]]


@pytest.mark.parametrize("trace", ["T", "Tr", " trace", "TRACE"])
def test_a_trace_of_rain_counts_as_none(bench, trace):
    rain = [trace, 12.5, 30, trace]
    for given in (pd.Series(rain, HOURS), bench.series("rain.csv", HOURS[0], rain=rain)):
        rows = floodxai.road_events(
            segments=bench.segments(), rain=given, tide=pd.Series(TIDE, HOURS), earlier_rain=0
        ).table
        assert rows.loc[0, factors.RAIN_NAMES].tolist() == [30, 12.5, 12.5, 2]


def test_arrays_of_levels_need_a_name_each(bench):
    dem = array(bench.raster("dem.tif", np.ones((10, 60))))
    levels = [(dem + 0.5).rename("low"), (dem + 2).rename("high")]
    given = {"segments": bench.segments(), "dem": dem}
    rows = floodxai.road_events(level_rasters=levels, **given).table
    assert rows.groupby("event")["depth"].mean().to_dict() == {"low": 0.5, "high": 2}
    with pytest.raises(InputError, match="Two rasters are called low"):
        floodxai.road_events(level_rasters=[level.rename("low") for level in levels], **given)
