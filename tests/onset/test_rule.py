import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floodxai
from floodxai import InputError, OnsetRule
from floodxai.onset.hindcast_predictors import weather_predictors
from floodxai.onset.rule import find_onsets
from floodxai.onset.station_years import station_years
from floodxai.series.snow import banded_pack


def flood(start=120, year=2021, variable="level"):
    """Flat at 100, then up by 11 a day for 30 days. 15% of the 330 is passed on the fifth day."""
    dates = pd.date_range(f"{year}-01-01", f"{year}-12-31")
    level = np.interp(dates.day_of_year, start + np.array([0, 30, 40, 70]), [100, 430, 430, 100])
    return pd.DataFrame({"site": "a", "date": dates, variable: level}, dates.day_of_year)


def onset(series, **constants):
    found = find_onsets(station_years(series), OnsetRule(**constants))
    return found.day[0], found.basis[0]


def with_breakup(series, day):
    return series.assign(ice_code=pd.Series({day - 1: "I", day: "Л"}, dtype="str"))


def test_the_onset_of_a_known_flood():
    assert onset(flood()) == (125, "rise")
    assert onset(flood(), rise_fraction=0.45) == (134, "rise")
    assert onset(flood(), min_gain=60)[1] == "no rise"


def test_the_array_function_takes_values_or_dated_readings():
    level = flood().set_index("date")["level"]
    from_autumn = pd.concat([flood(year=2020).set_index("date")["level"]["2020-09":], level])
    for river in (
        level,
        level.tolist(),
        level["2021-03":],
        from_autumn,
        level["2021-03":].to_xarray(),
    ):
        assert floodxai.onset_day(river) == 125
    assert floodxai.onset_day(level, rule=OnsetRule(rise_fraction=0.45)) == 134
    assert floodxai.onset_day(level / 1e4, variable="discharge") == 125
    assert floodxai.onset_day(level, ice_code=with_breakup(flood(), 140)["ice_code"]) == 137
    assert np.isnan(floodxai.onset_day(level.mask(level.index.month == 5)))
    with pytest.raises(InputError, match="one spring"):
        floodxai.onset_day(np.tile(level, 2))


def test_breakup_holds_the_onset_back_or_stands_in_for_it():
    assert onset(with_breakup(flood(), 140)) == (137, "rise and breakup")
    assert onset(with_breakup(flood(), 140), breakup_lead_days=0)[0] == 140
    assert onset(with_breakup(flood(), 110)) == (125, "rise and breakup")
    assert onset(with_breakup(flood().assign(level=100.0), 131)) == (131, "breakup")


@given(st.floats(-4, 3))
def test_the_unit_of_discharge_does_not_matter(exponent):
    series = flood(variable="discharge")
    series["discharge"] *= 10**exponent
    assert onset(series)[0] == 125


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        ((123, 127), (125, "rise")),
        ((70, 110), (125, "rise")),
        ((115, 140), (np.nan, "rise hidden in a gap")),
        ((100, 200), (np.nan, "spring mostly missing")),
        ((1, 100), (125, "rise")),
        ((1, 126), (np.nan, "record starts after the rise")),
    ],
)
def test_gaps_invent_no_onset(gap, expected):
    series = flood()
    series.loc[slice(*gap), "level"] = np.nan
    np.testing.assert_equal(onset(series), expected)


@pytest.mark.parametrize("whole_years", [0, 1])
def test_a_creep_before_a_gap_that_hides_the_freshet_is_no_onset(whole_years):
    broken = flood()
    broken["level"] += np.interp(broken.index, [85, 105], [0, 15])
    broken.loc[111:190, "level"] = np.nan
    series = pd.concat([broken, *[flood(year=2022)] * whole_years])
    np.testing.assert_equal(onset(series, min_coverage=0.3), (np.nan, "rise hidden in a gap"))


def test_a_gap_after_the_freshet_was_seen_hides_nothing():
    broken = flood()
    broken.loc[152:175, "level"] = np.nan
    assert onset(pd.concat([broken, flood(year=2022)])) == (125, "rise")


def test_a_seasonal_gauge_has_an_onset_where_its_record_opens_low():
    def season(year, opens):
        rows = flood(145, year, "discharge").loc[opens:290]
        return rows.assign(discharge=rows["discharge"] - 99)

    table = floodxai.onset_table(series=pd.concat([season(2020, 140), season(2021, 155)])).table
    assert table["onset_day"][0] == 150
    assert table["basis"].tolist() == ["rise", "record starts after the rise"]


def in_the_south(coldest):
    """Two springs that start 120 days after 1 July, under a year's wave of temperature."""
    dates = pd.date_range("2020-07-01", "2022-06-30")
    wave = 8 - 8 * np.cos(2 * np.pi * np.arange(730) / 365)
    levels = np.tile(flood()["level"], 2)
    return pd.DataFrame(
        {"site": "a", "date": dates, "level": levels, "temperature": coldest + wave}
    )


def test_the_south_is_known_by_latitude_or_temperature_or_the_option():
    series, sites = (
        in_the_south(-6),
        pd.DataFrame({"site": ["a"], "latitude": -33, "longitude": -70}),
    )
    bare = series.drop(columns="temperature")
    for inputs in (
        {"series": series},
        {"series": bare, "sites": sites},
        {"series": bare, "hemisphere": "south"},
    ):
        table = floodxai.onset_table(**inputs).table
        assert table["onset_date"].tolist() == ["2020-11-02", "2021-11-02"]
        assert table["onset_day"].tolist() == [125, 125]
    assert floodxai.onset_day(flood()["level"].to_numpy(), hemisphere="south") == 125


def test_a_river_with_no_snow_season_has_no_onset():
    result = floodxai.onset_table(series=in_the_south(8))
    assert result.onsets == 0 and set(result.table["basis"]) == {"no snow season"}
    assert "no spring rise at a." in result.warnings[0]
    assert floodxai.onset_table(series=in_the_south(8), warmest_winter=12).onsets == 2
    with pytest.raises(InputError, match="No gauge has a spring rise"):
        floodxai.train_onset_model(series=in_the_south(8))
    rain_fed = flood()
    rain_fed.loc[20:30, "level"] = 900
    assert onset(rain_fed)[1] == "no snow season"


def test_the_trend_of_onsets_that_come_a_day_earlier_each_year(tmp_path):
    series = pd.concat(flood(150 - k, 2000 + k) for k in range(20))
    result = floodxai.onset_table(series=series, output=tmp_path / "t.csv")
    gauge = result.tables["sites"].iloc[0]
    assert result.trend_days_per_decade == gauge["trend_days_per_decade"] == -10
    assert result.trend_p < 0.01 and gauge["trend_p"] < 0.01
    assert "10.0 days earlier a decade" in result.finding
    assert "The range of all years" in (tmp_path / "t_report.html").read_text(encoding="utf-8")


def test_a_river_frozen_to_its_bed_has_no_gap():
    series = flood()
    series.loc[:120, "level"] = np.nan
    series.loc[:120, "ice_code"] = "прмз"
    assert onset(series) == (125, "rise")


def test_discharge_stands_in_for_a_missing_level():
    assert onset(flood(variable="discharge").assign(level=np.nan)) == (125, "rise")


def by_the_book(level):
    smooth = level.interpolate(limit_direction="both").rolling(5, center=True, min_periods=1).mean()
    winter = smooth.loc[:90].median()
    high = smooth > winter + 0.15 * max(smooth.max() - winter, 1)
    rising = (smooth.diff().rolling(5).mean() > 0.02) & (smooth.shift(-5) - smooth > 1)
    return (high & rising).loc[90:220].idxmax()


@given(st.integers(80, 190), st.integers(0, 10_000))
def test_noisy_gappy_floods_match_the_rule_written_in_pandas(start, seed):
    random, series = np.random.default_rng(seed), flood(start, 2020)
    series["level"] += random.normal(0, 25, 366)
    series["level"] = series["level"].mask(random.random(366) < 0.1)
    assert onset(series)[0] == by_the_book(series["level"])


@pytest.mark.parametrize("year", [2019, 2020])
def test_months_are_months_in_leap_years_too(year):
    series = flood(year=year)
    month = series["date"].dt.month
    series = series.assign(temperature=month - 3.0, precipitation=1.0 * month, radiation=2.0)
    found = {k: v[0] for k, v in weather_predictors(station_years(series)).items()}
    assert found == pytest.approx(
        {
            "march_temperature": 0,
            "april_temperature": 1,
            "april_precipitation": 120,
            "may_precipitation": 155,
            "degree_days": 30,
            "radiation": 122,
            "first_thaw_day": 91 + (year == 2020),
        }
    )


def test_the_table_is_traceable_to_its_days(tmp_path):
    series = pd.concat([flood(year=2020), flood(70, 2021), with_breakup(flood(year=2023), 140)])
    series.to_csv(tmp_path / "series.csv", index=False)
    result = floodxai.onset_table(
        series=tmp_path / "series.csv", output=tmp_path / "t.csv", daily_output=tmp_path / "d.csv"
    )
    table, daily = pd.read_csv(result.output), pd.read_csv(result.daily_output)
    dates = ["2020-05-04", "2021-03-31", "2023-05-17"]
    assert (
        table["onset_date"].dropna().tolist() == daily["date"][daily["is_onset"]].tolist() == dates
    )
    assert table["early_rise"].tolist() == [False, True, False, False]
    assert table.loc[0, ["amplitude", "largest_rise_7d", "peak_day"]].tolist() == [330, 77, 150]
    assert table.loc[3, ["last_ice_day", "breakup_day", "ice_days"]].tolist() == [139, 140, 1]
    assert len(daily) == 366 + 3 * 365


def test_constants_that_cannot_work_are_refused(tmp_path):
    with pytest.raises(InputError, match="start before they end"):
        floodxai.onset_table(series="x.csv", output=tmp_path / "t.csv", search_start=230)


@given(st.integers(0, 1000))
def test_the_snowpack_conserves_water(seed):
    random = np.random.default_rng(seed)
    temperature, precipitation = random.normal(0, 8, (3, 60)), random.exponential(3, (3, 60))
    released, snow = banded_pack(temperature, precipitation)
    np.testing.assert_allclose(released.sum(1) + snow[:, -1], precipitation.sum(1), rtol=1e-4)


def test_a_slip_of_the_pen_is_no_onset_but_a_one_day_flood_is_kept():
    level = np.interp(np.arange(1, 366), [120, 150, 160, 190], [100, 430, 430, 100])
    slip, flood = level.copy(), level.copy()
    slip[99], flood[98:102] = 4000, [150, 4000, 300, 150]
    with pytest.warns(UserWarning, match="left out at river on 2000-04-09"):
        assert floodxai.onset_day(slip) == floodxai.onset_day(level) == 125
    assert floodxai.onset_day(flood) > 125  # It sets the amplitude.


def test_a_year_without_an_onset_is_no_early_rise():
    dates = pd.date_range("2001-01-01", "2001-12-31")
    level = pd.Series(np.interp(dates.day_of_year, [60, 110, 170], [100, 120, 100]), dates)
    level["2001-04-20":"2001-06-20"] = np.nan
    series = level.to_frame("level").assign(temperature=-10 * np.cos(dates.day_of_year / 58))
    table = floodxai.onset_table(series=series).table
    assert table["onset_day"].isna().all() and not table["early_rise"].any()
