import numpy as np
import pandas as pd

from floodxai.series.years import annual_maxima, quietest_month, year_of

DATES = pd.date_range("2000-01-01", "2009-12-31")


def winter_river():
    """Its flow is highest at New Year, and lowest on 1 July."""
    return 2 + np.cos(2 * np.pi * DATES.day_of_year.to_numpy() / 365.25)


def test_a_water_year_is_named_for_its_end():
    dates = pd.DatetimeIndex(["2000-09-30", "2000-10-01"])
    assert year_of(dates, 10).tolist() == [2000, 2001]
    assert year_of(dates, 1).tolist() == [2000, 2000]


def test_a_flood_at_new_year_counts_once():
    flow = winter_river()
    flow[DATES.get_indexer(["2003-12-31", "2004-01-01"])] = 50, 40
    assert quietest_month(DATES, flow) == 7
    found = annual_maxima(DATES, flow, 7)
    assert (flow[found.positions] > 10).sum() == 1


def test_only_gaps_in_the_flood_season_spoil_a_year():
    flow = pd.Series(winter_river(), DATES)
    flow["2003-12-10":"2004-01-20"] = flow["2006-04-01":"2006-06-15"] = np.nan
    found = annual_maxima(DATES, flow.to_numpy(), 7)
    assert found.years[found.faults != ""].tolist() == [2000, 2004, 2010]


def test_a_site_without_flow_has_no_years():
    assert not annual_maxima(DATES, np.full(len(DATES), np.nan), 10).years.size
