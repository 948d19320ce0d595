import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floodxai
from floodxai.peaks import storms
from floodxai.peaks.floods import effective_rain, find_floods
from floodxai.peaks.records import DAY_S, HOUR_S, Hydrograph, Steps, Weather
from floodxai.runtime.errors import InputError


@pytest.fixture
def build(tmp_path):
    def run(series, sites=None, **options):
        sites = pd.DataFrame({"site": ["a"], "area_km2": 36.0, "threshold": 5} | (sites or {}))
        sites.to_csv(tmp_path / "sites.csv", index=False)
        if series is not None:
            series.to_csv(tmp_path / "series.csv", index=False)
            options["series"] = tmp_path / "series.csv"
        run.result = floodxai.flood_events(
            sites=tmp_path / "sites.csv", output=tmp_path / "events.csv", no_report=True, **options
        )
        return pd.read_csv(tmp_path / "events.csv")

    return run


def hourly(start="2020-06-01"):
    """20 mm fall from hour 98 to 100 after some drizzle, and the river peaks at hour 105."""
    hours = np.arange(240)
    rain = np.where((hours == 99) | (hours == 100), 10.0, 0.5 * (hours == 90))
    flow = np.interp(hours, [100, 105, 115], [1, 11, 1])
    dates = pd.date_range(start, periods=240, freq="h")
    return pd.DataFrame({"site": "a", "date": dates, "precipitation": rain, "discharge": flow})


def test_a_known_flood_has_its_times_peak_lag_and_rain(build):
    (row,) = build(hourly()).to_dict("records")
    times = [row[name][-11:-6] for name in ("start", "date", "end", "window_end")]
    assert times == ["05 07", "05 09", "05 14", "05 04"]
    assert (row["peak"], row["lag_h"], row["rain_mm"], row["rain_1h_mm"]) == (11, 6, 20, 10)
    assert (row["rain_24h_mm"], row["rain_volume_hm3"]) == (20.5, pytest.approx(0.72))


def test_the_paper_window_is_one_and_a_half_observed_lags_before_the_peak(build):
    (row,) = build(hourly(), preset="paper").to_dict("records")
    assert row["window_end"] == row["date"]
    assert pd.Timestamp(row["date"]) - pd.Timestamp(row["window_start"]) == pd.Timedelta(hours=9)


@pytest.mark.parametrize(
    ("step", "below", "count"), [(HOUR_S, 23, 1), (HOUR_S, 24, 2), (DAY_S, 1, 2)]
)
def test_a_day_below_the_threshold_splits_floods(step, below, count):
    discharge = np.array([1, 9, *[1] * below, 8, 1.0])
    flow = Hydrograph(np.arange(len(discharge)) * step, discharge, step)
    assert discharge[find_floods(flow, discharge > 5).peak].tolist() == [9, 8][:count]


def test_predictors_are_the_same_with_and_without_discharge(island, tmp_path):
    floodxai.flood_events(
        series=island.given / "series.csv",
        sites=island.made / "basins.gpkg",
        storms_only=True,
        storms_per_year=365,
        output=tmp_path / "storms.parquet",
        no_report=True,
    )
    floods = pd.read_csv(island.made / "events.csv", parse_dates=["window_end"])
    floods = floods.set_index(["site", "window_end"])[island.training.predictors]
    ungauged = pd.read_parquet(tmp_path / "storms.parquet").set_index(["site", "window_end"])
    pd.testing.assert_frame_equal(ungauged.loc[floods.index, floods.columns], floods)


def test_an_action_stage_is_compared_with_the_level(build):
    series = hourly().assign(level=lambda s: 100 + 10 * s["discharge"])
    assert build(series, {"Action Stage": 195})["start"].tolist() == ["2020-06-05 09:00:00"]
    with pytest.raises(InputError, match="no level for it"):
        build(hourly(), {"action_stage": 195})


def test_regulated_gauges_and_snowy_winters_are_screened(build):
    names = ["dam", "north", "south", "mild"]
    series = pd.concat(
        hourly(d).assign(site=s) for s in names for d in ("2020-01-01", "2020-06-01")
    )
    sites = {
        "site": names,
        "regulated": ["Yes", "no", None, "0"],
        "snow_frac": [0, 0.3, 0.3, 0.2],
        "latitude": [45, 45, -45, 45],
        "q_mean": 3,
    }
    events = build(series, sites)
    kept = list(zip(events["site"], events["date"].str[5:7], strict=True))
    assert kept == [("mild", "01"), ("mild", "06"), ("north", "06"), ("south", "01")]
    assert "q_mean" not in events
    assert len(build(series, sites, screens=False)) == 8


@pytest.mark.parametrize(
    ("column", "hours", "reason"),
    [("precipitation", [100], "gap in the rain"), ("discharge", range(105, 112), "beside a gap")],
)
def test_a_gap_never_passes_for_dry_weather_or_a_lower_peak(build, column, hours, reason):
    series = hourly()
    series.loc[hours, column] = np.nan
    with pytest.raises(InputError, match=reason):
        build(series)


def test_quarter_hours_and_time_zones_give_the_hourly_result(build):
    fine = hourly().set_index("date").resample("15min").asfreq()
    fine = fine.assign(site="a", precipitation=fine["precipitation"].bfill() / 4)
    fine["discharge"] = fine["discharge"].interpolate()
    (row,) = build(fine.tz_localize("Etc/GMT-2").reset_index()).to_dict("records")
    assert (row["date"], row["rain_1h_mm"], row["lag_h"]) == ("2020-06-05 07:00:00+00:00", 10, 6)


def test_design_storms_need_only_the_sites(build):
    rows = build(None, design_depth=[60, 90], design_duration=[24, 48], design_shape="uniform")
    assert rows["rain_24h_mm"].tolist() == [60, 45] and rows["rain_72h_mm"].tolist() == [60, 90]
    hourly_rows = build(
        None, design_depth=80, design_duration=4, rain_step=1, design_shape="triangular"
    )
    assert hourly_rows[["rain_1h_mm", "rain_mm"]].to_numpy().tolist() == [[30, 80]]


def test_one_site_needs_no_site_column_and_runoff_becomes_discharge(build):
    series = hourly().drop(columns="site").rename(columns={"discharge": "runoff"})
    events = build(series, {"area_km2": 172.8})
    assert events[["site", "peak"]].to_numpy().tolist() == [["a", pytest.approx(22)]]


def test_monthly_rain_is_refused(build):
    with pytest.raises(InputError, match="daily or finer"):
        build(hourly().assign(date=pd.date_range("2000", periods=240, freq="MS")))


def test_snow_melts_by_degree_days_until_it_is_gone():
    rain, temperature = np.zeros(40), np.where(np.arange(40) < 30, -5.0, 4.0)
    rain[10] = 30
    windows = storms.Windows(np.array([30, 33]), np.array([31, 34]))
    found = storms.antecedents(Weather(Steps(0, DAY_S, 40), rain, temperature), windows)
    assert found["snowmelt_mm"].tolist() == [12, 30]
    assert found["rain_before_30d_mm"].tolist() == [30, 30]


@given(st.lists(st.floats(0, 50), min_size=1, max_size=30), st.floats(0.01, 300))
def test_effective_rain_adds_up_to_the_runoff(rain, runoff):
    assert effective_rain(np.array(rain), runoff).sum() == pytest.approx(min(runoff, sum(rain)))


@given(st.integers(0, 10**6), st.floats(1, 80))
def test_storms_never_overlap_and_include_the_wettest_window(seed, lag_h):
    random = np.random.default_rng(seed)
    rain = random.integers(1, 20, 300) * (random.random(300) < 0.3) * 1.0
    weather = Weather(Steps(0, 6 * HOUR_S, 300), rain)
    found = storms.find_storms(weather, lag_h)
    assert (found.first[1:] >= found.stop[:-1]).all()
    wettest = np.convolve(rain, np.ones(found.stop[0] - found.first[0]), "valid").max()
    assert storms.storm_depths(weather, found, 1)["rain_mm"].max() == wettest
