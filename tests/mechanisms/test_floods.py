import numpy as np
import pandas as pd
import pytest

from floodxai.mechanisms import contributions
from floodxai.mechanisms.catchment import (
    annual_maxima,
    day_length,
    describe_floods,
    from_rows,
    windows,
)


@pytest.fixture
def rows():
    """Twelve years with a peak on each 10 November, and 1 mm of rain a day."""
    dates = pd.date_range("2000-01-01", "2011-12-31")
    runoff = np.where((dates.month == 11) & (dates.day == 10), 9.0, 1.0)
    table = {"precipitation": 1.0, "temperature": dates.month - 3.0, "runoff": runoff}
    return pd.DataFrame(table, pd.Index(dates, name="date"))


def maxima(rows, first_month=1, latitude=50):
    catchment = from_rows("a", rows.reset_index(), latitude)
    days, skipped = annual_maxima(catchment, first_month, 7)
    return describe_floods(catchment, days, first_month), dict(skipped)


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
