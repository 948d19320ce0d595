from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import floodxai
from floodxai import InputError
from floodxai.mechanisms import regimes, trends
from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT, UNFAMILIAR
from floodxai.mechanisms.trends import moving_share


def record(site, mechanisms, first_year=1961, day="05-01", longitude=10.0):
    dates = pd.to_datetime([f"{first_year + n}-{day}" for n in range(len(mechanisms))])
    columns = {"site": site, "date": dates, "year": dates.year, "mechanism": mechanisms}
    return pd.DataFrame(columns).assign(latitude=50.0, longitude=longitude)


@pytest.fixture
def run_trends(tmp_path):
    def run(events, **settings):
        events.to_csv(tmp_path / "events.csv", index=False)
        settings = {"events": tmp_path / "events.csv", "no_report": True} | settings
        result = floodxai.mechanism_trends(output=tmp_path / "out.csv", **settings)
        return result, pd.read_csv(tmp_path / "out.csv", dtype={"site": str}).set_index("site")

    return run


@pytest.fixture
def thawing():
    """One catchment whose May melt gives way to April rain, a steady one and a short one."""
    return pd.concat(
        [
            record("007", [SNOWMELT] * 30),
            record("007", [RECENT] * 30, 1991, "04-11"),
            record("steady", [RECENT] * 60, longitude=20),
            record("short", [RECENT] * 12, longitude=21),
        ]
    )


@given(st.integers(0, 999), st.integers(2, 25))
def test_moving_shares_match_pandas(seed, window):
    values = pd.Series(np.random.default_rng(seed).choice([0, 1, np.nan], 40))
    ours = moving_share(values.eq(1).to_numpy(), values.notna().to_numpy(), window, window // 2)
    theirs = values.rolling(window, window // 2).mean()[window - 1 :]
    np.testing.assert_allclose(ours[window // 2 :][: len(theirs)], theirs)


def test_the_default_test_holds_its_level_and_the_papers_does_not():
    random = np.random.default_rng(0)
    drawn = random.choice(MECHANISMS, (20, 55), p=[0.5, 0.3, 0.2])
    grids = trends.yearly_grids(pd.concat(record(n, row) for n, row in enumerate(drawn)))
    default = trends.false_alarms(grids, trends.TrendSettings(), 2000, 1000)
    assert all(0.02 < rate < 0.06 for rate in default.values())
    assert trends.false_alarms(grids, trends.TrendSettings(paper=True))["catchment"] > 0.3


def test_a_shuffle_keeps_each_record_and_does_not_spread_a_shared_flood_over_years():
    first_years = np.arange(20)[:, None]
    values = np.where(np.arange(60) >= first_years, np.arange(60.0), np.nan)[:, 4:]
    mixed = trends.shuffled(values, np.random.default_rng(0))
    assert (np.isnan(mixed) == np.isnan(values)).all()
    np.testing.assert_array_equal(np.sort(mixed), np.sort(values))
    is_everywhere = mixed[0, 15:] >= 19
    assert (mixed[:, 15:] == mixed[0, 15:])[:, is_everywhere].all()


def test_neighbours_share_their_floods_however_their_water_years_are_named():
    causes = np.random.default_rng(3).choice([RECENT, SNOWMELT], 20)
    events = pd.concat([record(site, causes) for site in "abcd"])
    renamed = events.assign(year=events["year"] + events["site"].isin(["a", "c"]))
    same, other = (trends.pool("", own, trends.TrendSettings()) for own in (events, renamed))
    assert other.trends[SNOWMELT] == same.trends[SNOWMELT]


def test_gauges_that_open_late_make_no_pooled_trend():
    old = [record(f"rainy{n}", [RECENT] * 60) for n in range(4)]
    new = [record(f"alpine{n}", [SNOWMELT] * (50 - 8 * n), 1971 + 8 * n) for n in range(4)]
    events = pd.concat(old + new)
    assert trends.pool("", events, trends.TrendSettings()).trends[SNOWMELT].p == 1
    assert trends.pool("", events, trends.TrendSettings(paper=True)).trends[SNOWMELT].p < 0.01


def test_one_odd_flood_at_a_late_gauge_makes_no_pooled_trend():
    alpine = [SNOWMELT] * 20 + [RECENT] + [SNOWMELT] * 19
    events = pd.concat([record("lowland", [RECENT] * 69, 1952), record("alpine", alpine, 1981)])
    trend = trends.pool("", events, trends.TrendSettings()).trends[SNOWMELT]
    assert trend.p > 0.5
    assert abs(trends.per_decade(SNOWMELT, trend.slope)) < 0.1


def test_short_staggered_records_give_the_whole_slope():
    """Ten floods a year, of which one fewer is snowmelt every year, in records of five years."""
    parts = [
        record(f"site{first}", [SNOWMELT if flood > year else RECENT], 1990 + first + year, day)
        for first in range(0, 30, 2)
        for year in range(5)
        for flood, day in enumerate(f"{month:02}-01" for month in range(1, 11))
    ]
    region = trends.pool("", pd.concat(parts), trends.TrendSettings())
    assert trends.per_decade(SNOWMELT, region.trends[SNOWMELT].slope) == pytest.approx(-100)
    assert region.floods[1990] == 10


def test_unfamiliar_floods_count_among_all_floods():
    events = pd.concat(
        [record("a", [RECENT] * 20 + [UNFAMILIAR] * 25), record("b", [UNFAMILIAR] * 45)]
    )
    summary = regimes.summarise(events)
    assert summary["regime"].tolist() == [UNFAMILIAR] * 2
    assert summary.loc["a", ["floods", f"share_{RECENT}"]].tolist() == [45, 20 / 45]
    changes = trends.catchment_trends(trends.yearly_grids(events), trends.TrendSettings())
    assert changes["change"].tolist() == [f"less_{RECENT}", "none"]


@pytest.mark.parametrize(
    ("kinds", "tests"),
    [([RECENT, SNOWMELT], 1), (MECHANISMS, 3), ([RECENT, ANTECEDENT, UNFAMILIAR], 2)],
)
def test_the_level_is_shared_among_the_tests(kinds, tests):
    region = trends.pool("", record("a", list(kinds) * 6), trends.TrendSettings())
    assert region.level == 0.05 / tests


def growing(site, first_peak):
    """Floods that grow by 10% a decade and come a day later each year, across the New Year."""
    age = np.arange(30)
    dates = [pd.Timestamp(1980 + n, 12, 15) + pd.Timedelta(days=n) for n in age]
    columns = {"date": dates, "year": 1981 + age, "observed_peak": first_peak * 1.1 ** (age / 10)}
    return record(site, [RECENT] * 30).assign(**columns)


def test_size_and_date_come_from_each_years_largest_flood():
    largest = pd.concat([growing("small", 1), growing("large", 500)])
    lesser = largest[largest["year"] > 2000].assign(observed_peak=0.5)
    lesser["date"] += pd.Timedelta(days=100)
    for events in (largest, pd.concat([lesser, largest])):
        own = trends.catchment_trends(trends.yearly_grids(events), trends.TrendSettings())
        assert own["slope_flood_size"].tolist() == pytest.approx([10, 10])
        assert own["slope_flood_date"].tolist() == pytest.approx([10, 10], abs=0.1)
        size = trends.pool("", events, trends.TrendSettings()).trends[trends.SIZE]
        assert trends.per_decade(trends.SIZE, size.slope) == pytest.approx(10)
        assert size.p < 0.001


def test_floods_without_a_season_get_no_trend_in_date():
    events = record("a", [RECENT] * 36)
    events["date"] += pd.to_timedelta(np.arange(36) % 12 * 30 - 120, "D")
    assert trends.DATE not in trends.yearly_grids(events)


def test_mechanisms_are_set_against_attributes(run_trends, tmp_path):
    ids = [f"0{n}" for n in range(8)]
    events = [record(s, [SNOWMELT] * 2 * n + [RECENT] * (14 - 2 * n)) for n, s in enumerate(ids)]
    heights = [100, 300, 200, 900, -9999, 1500, 1400, 2500]
    sites = pd.DataFrame({"site": ids, "Mean elevation": heights, "river_km": range(8)})
    sites = sites.assign(latitude=50.5, longitude=np.arange(8) / 2)
    sites.to_csv(tmp_path / "sites.csv", sep=";", decimal=",", index=False)
    run_trends(
        pd.concat(events), sites=tmp_path / "sites.csv", report=tmp_path / "r.html", no_report=False
    )
    page = (tmp_path / "r.html").read_text()
    expected = stats.spearmanr(np.delete(heights, 4), np.delete(range(8), 4)).statistic
    assert f"{expected:.3f}" in page.split(">Mean elevation</td>")[1][:200]
    assert "river_km" not in page
    with pytest.raises(InputError, match="no column of numbers called slope"):
        run_trends(pd.concat(events), sites=tmp_path / "sites.csv", attributes=["slope"])


def test_seasons_match_scipy_across_the_new_year():
    dates = pd.to_datetime(["2001-12-20", "2002-12-31", "2005-01-09", "2006-01-30"])
    found = regimes.seasons(pd.DataFrame({"site": "a", "date": dates})).loc["a"]
    assert found["mean_flood_day"] == pytest.approx(
        stats.circmean(dates.day_of_year, 365), abs=0.01
    )
    assert found["concentration"] == pytest.approx(1 - stats.circvar(dates.day_of_year, 365))
    assert regimes.days_later(364.25, 2) == 3


def test_a_planted_shift_is_found(run_trends, thawing):
    result, sites = run_trends(thawing, split_year=1991, no_report=False)
    assert sites["change"].fillna("").to_dict() == {
        "007": "less_snowmelt",
        "short": "",
        "steady": "none",
    }
    shifted = sites.loc["007"]
    assert (shifted["regime_early"], shifted["regime_late"]) == (SNOWMELT, RECENT)
    assert shifted["season_shift_days"] == pytest.approx(-20, abs=0.1)
    assert shifted["slope_snowmelt"] < -25
    assert result["slope_snowmelt"] < 0 < result["slope_recent_precipitation"]
    assert "snowmelt fell" in result.finding
    assert [d["count"] for d in result["dropped"]] == [1, 1]


def test_the_tool_takes_several_floods_a_year_of_any_class_and_short_records(run_trends):
    lesser = record("a", [UNFAMILIAR] * 30, 1981, "03-01").assign(observed_peak=0.5)
    short = record("b", [SNOWMELT] * 5, 1990).assign(observed_peak=7)
    result, sites = run_trends(pd.concat([growing("a", 1), lesser, short]), no_report=False)
    assert sites["floods"].to_dict() == {"a": 60, "b": 5}
    assert sites["p_flood_size"].isna().tolist() == [False, True]
    assert "Floods grew by 10.0% each decade" in result.finding
    assert "days later each decade" in result.finding
    assert "65 floods of 2 catchments" in result.methods


def test_a_short_single_record_still_gets_a_report(run_trends):
    result, _ = run_trends(record("a", [RECENT, SNOWMELT] * 6), no_report=False)
    assert result["catchments_tested"] == 0
    assert "no mechanism's share" in result.finding
    assert "were compared" not in result.methods


def test_the_report_owns_up_to_the_years_that_its_charts_leave_out(run_trends):
    late = [record(f"late{n}", [RECENT, SNOWMELT] * 6, 1991) for n in range(5)]
    result, _ = run_trends(pd.concat([record("a", [RECENT] * 42), *late]), no_report=False)
    assert "charts: 30 years with few" in Path(result["report"]).read_text(encoding="utf-8")


def test_regions_come_from_polygons_or_a_table(run_trends, thawing, tmp_path):
    boxes = [shapely.box(5, 45, 15, 55), shapely.box(15, 45, 25, 55)]
    polygons = geopandas.GeoDataFrame({"Region": ["west", "east"]}, geometry=boxes, crs=4326)
    polygons.to_crs(3035).to_file(tmp_path / "regions.gpkg")
    (tmp_path / "regions.csv").write_text("site,region\n7,west\nsteady,east\nshort,east\n")
    tables = []
    for name in ("regions.gpkg", "regions.csv"):
        run_trends(thawing, regions=tmp_path / name, yearly_output=tmp_path / "yearly.csv")
        tables.append(pd.read_csv(tmp_path / "yearly.csv").set_index(["region", "year"]))
    pd.testing.assert_frame_equal(*tables)
    assert tables[0].loc["west", "share_snowmelt"].tolist() == [1] * 30 + [0] * 30
    assert tables[0].loc[("west", 1991), "smoothed_share_snowmelt"] == 0.5
    assert tables[0].loc[("east", 1961), "floods"] == 2


def test_a_table_saved_by_a_spreadsheet_gives_the_same_result(run_trends, thawing, tmp_path):
    _, clean = run_trends(thawing)
    messy = thawing.sample(frac=1, random_state=0).drop(columns="year").rename(columns=str.upper)
    messy["MECHANISM"] = messy["MECHANISM"].str.replace("_", " ").str.title()
    text = messy.to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    (tmp_path / "messy.csv").write_text("Annual floods\n\n" + text, encoding="utf-8-sig")
    floodxai.mechanism_trends(
        events=tmp_path / "messy.csv", output=tmp_path / "messy_out.csv", no_report=True
    )
    found = pd.read_csv(tmp_path / "messy_out.csv", dtype={"site": str}).set_index("site")
    pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (record("a", ["ice jam"] * 30), {}, "'ice jam' is not a mechanism"),
        (record("a", MECHANISMS), {}, "needs 10 years; the floods cover 3"),
        (record("a", [RECENT] * 30), {"split_year": 2020}, "run from 1961 to 1990"),
        (record("a", [RECENT] * 30), {"window_years": 5}, "5 years cannot hold 10"),
    ],
)
def test_bad_input_is_named(run_trends, events, settings, message):
    with pytest.raises(InputError, match=message):
        run_trends(events, **settings)
