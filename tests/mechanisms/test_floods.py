from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floodxai.mechanisms import contributions, floods
from floodxai.mechanisms.catchment import day_length, from_rows, windows
from floodxai.mechanisms.screening import screen


@pytest.fixture
def rows():
    """Twelve years with a peak on each 10 November, and 1 mm of rain a day."""
    dates = pd.date_range("2000-01-01", "2011-12-31")
    runoff = np.where((dates.month == 11) & (dates.day == 10), 9.0, 1.0)
    table = {"precipitation": 1.0, "temperature": dates.month - 3.0, "runoff": runoff}
    return pd.DataFrame(table, pd.Index(dates, name="date"))


def maxima(rows, first_month=1, latitude=50):
    catchment = from_rows("a", rows.reset_index(), latitude)
    year = floods.water_year(catchment, first_month)
    days, skipped = floods.explainable(catchment, year, 7)
    found = floods.describe(catchment, days, 7)
    return found.assign(**floods.yearly_weather(catchment, days, year)), dict(skipped)


def test_day_length_at_known_places():
    assert day_length(np.array([173]), 50)[0] == pytest.approx(16.15, abs=0.01)
    assert day_length(np.array([173, 356]), -80).tolist() == [0, 24]
    np.testing.assert_allclose(day_length(np.arange(1, 366), 0), 12)


def test_a_window_ends_on_its_day():
    assert windows(np.arange(10), np.array([2, 9]), 3).tolist() == [[0, 1, 2], [7, 8, 9]]


def test_calendar_and_water_years(rows):
    assert maxima(rows)[0]["year"].tolist() == list(range(2000, 2012))
    water, skipped = maxima(rows, first_month=10)
    assert (water["year"] - water["date"].dt.year == 1).all()
    assert water["year"].tolist() == list(range(2001, 2012))
    assert sum(skipped.values()) == 2


def test_a_year_needs_its_flood_season_and_no_other(rows):
    rows.loc["2003-10-20":"2003-11-30", "runoff"] = np.nan
    rows.loc["2005-02-01":"2005-06-30", "runoff"] = np.nan
    found, skipped = maxima(rows)
    assert set(range(2000, 2012)) - set(found["year"]) == {2003}
    assert skipped == {"discharge is missing in the flood season": 1}


def test_a_dry_year_has_no_flood(rows):
    rows.loc["2004", "runoff"] = 0
    assert maxima(rows)[1] == {"the river was dry": 1}


@pytest.mark.parametrize(
    ("gap", "kept"),
    [
        (("2004-08-01", "2004-08-03"), True),
        (("2004-08-01", "2004-08-04"), False),
        (("2004-11-08", "2004-11-08"), False),
    ],
)
def test_short_gaps_are_filled_but_never_the_floods_own_rain(rows, gap, kept):
    rows.loc[slice(*gap), "precipitation"] = np.nan
    assert (2004 in maxima(rows)[0]["year"].tolist()) == kept


def test_the_drivers_of_a_year(rows):
    rows.loc["2005-10-04":"2005-11-04", "precipitation"] = 2
    north = maxima(rows)[0].set_index("year").loc[2005]
    assert (north["max_7day_precipitation"], north["prior_30day_precipitation"]) == (14, 60)
    assert north["spring_temperature"] == pytest.approx((-2 * 31 - 28 + 30) / 120)
    assert maxima(rows, latitude=-40)[0]["spring_temperature"].between(5, 6).all()


def test_contributions_split_at_the_recent_period():
    daily = np.ones((180, 3)) * [1, -2, 0]
    assert contributions.summed(daily, 7).tolist() == [7, 173, -14, -346, 0, 0]
    assert contributions.scaled(np.array([3.0, -1])).tolist() == [0.75, -0.25]


@pytest.mark.parametrize("first_month", [None, 1])
def test_a_flood_at_new_year_counts_once(rows, first_month):
    rows.loc["2004-12-30":"2005-01-02", "runoff"] = [20, 30, 25, 15]
    dates = maxima(rows, first_month)[0]["date"]
    assert dates[dates.between("2004-12-01", "2005-01-31")].tolist() == [pd.Timestamp("2004-12-31")]
    assert pd.Timestamp("2005-11-10") in dates.tolist()


@pytest.mark.parametrize(("wettest", "starts"), [(1, (7, 8)), (9, (3, 4))])
def test_a_water_year_starts_at_low_flow_and_has_the_number_of_most_of_it(rows, wettest, starts):
    peak = pd.Timestamp(2001, wettest, 15).day_of_year
    rows["runoff"] = 2 + np.cos(2 * np.pi * (rows.index.day_of_year - peak) / 365.25)
    assert floods.water_year(from_rows("a", rows.reset_index(), 50)).first_month in starts
    found = maxima(rows, None)[0]
    assert len(found) >= 11 and (found["year"] == found["date"].dt.year).all()


def test_peaks_over_a_threshold_are_the_largest_independent_ones(rows):
    rows.loc["2003-03-01":"2003-03-12", "runoff"] = [12, *[11] * 10, 13]
    rows.loc[["2003-06-01", "2003-06-04", "2003-06-20"], "runoff"] = [14, 15, 10]
    catchment = from_rows("a", rows.reset_index(), 50)
    days, _ = floods.explainable(catchment, floods.WaterYear(), 7, per_year=0.25)
    assert catchment.discharge[days].tolist() == [13, 15, 10]


@given(st.lists(st.sampled_from([0, 1, 2, 3, 3.5, 9, np.nan]), min_size=1, max_size=80))
def test_independent_peaks_are_measured_apart_and_parted_by_a_trough(values):
    flow = np.array(values, float)
    peaks = floods.independent_peaks(flow)
    assert (flow[peaks] > 0).all() and (np.diff(peaks) >= floods.APART_DAYS).all()
    for first, second in pairwise(peaks):
        assert np.nanmin(flow[first:second]) <= 0.75 * min(flow[first], flow[second])
    if np.nansum(flow):
        assert flow[peaks].max() == np.nanmax(flow)


def test_years_with_gaps_outside_the_flood_season_count(rows):
    rows.loc[rows.index.month.isin([3, 4]), "runoff"] = np.nan
    series = rows.reset_index().assign(site="a")
    fit, sites = screen(series, pd.Series({"a": 50.0}), min_years=12)
    assert len(fit) == 1 and sites.at["a", "years"] == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize(
    ("winter", "rain", "flagged"), [(-5, 20, True), (-5, 0, False), (5, 20, False)]
)
def test_rain_on_snow_needs_both(rows, winter, rain, flagged):
    rows["temperature"] = 8.0
    rows.loc["2004-09-01":"2004-11-07", "temperature"] = winter
    rows.loc["2004-11-09", "precipitation"] = rain
    found = maxima(rows)[0].set_index("year")["rain_on_snow"]
    assert found[2004] == flagged and not found.drop(2004).any()


@pytest.mark.parametrize(("shift", "baseline"), [(0, 0), (24, 22)])
def test_the_baseline_is_freezing_or_the_coldest_month(rows, shift, baseline):
    rows["temperature"] += shift
    assert from_rows("a", rows.reset_index(), 5).baseline == pytest.approx(
        [0, baseline, 0], abs=0.1
    )


def test_the_normal_year_stands_in_before_a_record(rows):
    weather = from_rows("a", rows.reset_index(), 50).weather(np.array([199, 564]), 365)
    np.testing.assert_allclose(weather[0, 30:140], weather[1, 30:140], atol=0.55)
    assert weather[0, -200:, 1].tolist() == rows["temperature"][:200].tolist()
