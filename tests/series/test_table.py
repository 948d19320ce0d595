from datetime import date

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.runtime import feedback
from floodxai.series import ice
from floodxai.series.sites import read_sites, sites_in_order
from floodxai.series.table import read_series


def saved(folder, text, name="series.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def one_site(folder, **columns):
    count = len(next(iter(columns.values())))
    table = pd.DataFrame({"site": "a", "date": pd.date_range("2001", periods=count), **columns})
    table.to_parquet(folder / "series.parquet")
    return folder / "series.parquet"


def test_a_messy_file_gives_sorted_complete_days(tmp_path):
    text = "Flows\n\nSITE;Date;Q\n02;31.01.2020;1,5\n01;02.02.2020;Ice\n01;30.01.2020;2,25\n"
    series = read_series(saved(tmp_path, text), ["discharge"], ["level"], {"discharge": "Q"})
    assert list(series) == ["site", "date", "discharge"]
    assert series["site"].tolist() == ["01"] * 4 + ["02"]
    assert series["date"].dt.day.tolist() == [30, 31, 1, 2, 31]
    np.testing.assert_array_equal(series["discharge"], [2.25, np.nan, np.nan, np.nan, 1.5])


@given(st.permutations(range(12)), st.sets(st.integers(1, 10)))
def test_order_and_absent_rows_move_no_value(tmp_path_factory, order, absent):
    table = pd.DataFrame({"date": pd.date_range("2020-02-24", periods=12), "runoff": range(12)})
    path = tmp_path_factory.mktemp("series") / "gauge.csv"
    table.iloc[[row for row in order if row not in absent]].to_csv(path, index=False)
    series = read_series(path, ["runoff"])
    assert set(series["site"]) == {"gauge"}
    np.testing.assert_array_equal(
        series["runoff"], [np.nan if r in absent else r for r in range(12)]
    )


def test_sentinels_and_impossible_values_become_counted_gaps(tmp_path):
    path = one_site(tmp_path, temperature=[5, 148, -99, 7], precipitation=[-1e-7, 999.9, -3, 2])
    with feedback.recording() as journal:
        series = read_series(path, ["temperature", "precipitation"])
    np.testing.assert_array_equal(series["temperature"], [5, np.nan, np.nan, 7])
    np.testing.assert_array_equal(series["precipitation"], [0, np.nan, np.nan, 2])
    assert [entry.count for entry in journal.dropped] == [1, 1, 1, 1]


def test_a_fill_value_among_its_like_is_a_reading(tmp_path):
    path = one_site(tmp_path, level=[-95, -99, -104, -9999], discharge=[980, 999, 1010, 99999])
    series = read_series(path, ["level", "discharge"])
    assert series.loc[1, ["level", "discharge"]].tolist() == [-99, 999]
    assert series.loc[3, ["level", "discharge"]].isna().all()


@pytest.mark.parametrize(
    ("variable", "low", "high", "unit"),
    [
        ("temperature", 260, 295, "kelvin"),
        ("temperature", 20, 85, "°F"),
        ("precipitation", 0, 0.03, "metres"),
        ("radiation", 20, 300, "W/m²"),
        ("level", 1, 6, "metres"),
    ],
)
def test_another_unit_is_refused(tmp_path, variable, low, high, unit):
    path = one_site(tmp_path, **{variable: np.linspace(low, high, 400)})
    with pytest.raises(InputError, match=f"looks like {unit}"):
        read_series(path, [variable])


def test_hours_become_days_and_a_partial_day_has_no_total(tmp_path):
    hours = pd.date_range("2001", periods=60, freq="h")
    path = one_site(tmp_path, date=hours, precipitation=np.ones(60), discharge=np.arange(60))
    daily = read_series(path, ["precipitation", "discharge"])
    np.testing.assert_array_equal(daily["precipitation"], [24, 24, np.nan])
    np.testing.assert_array_equal(daily["discharge"], [11.5, 35.5, 53.5])
    assert len(read_series(path, ["discharge"], daily=False)) == 60


def test_conflicting_rows_are_refused_unless_they_come_after_the_cut(tmp_path):
    path = saved(tmp_path, "date,level\n2020-01-01,5\n2020-01-02,6\n2020-01-02,7\n")
    with pytest.raises(InputError, match="disagree"):
        read_series(path, ["level"])
    assert read_series(path, ["level"], until=date(2020, 1, 1))["level"].tolist() == [5]


def test_sites_match_without_their_leading_zeros(tmp_path):
    path = saved(tmp_path, "Site,Latitude,Longitude\n1013500,47,291.5\n7,1,2\n")
    sites = sites_in_order(read_sites(path), ["01013500", "other"])
    assert sites["site"].tolist() == ["01013500", "other"]
    assert sites.geometry.tolist() == [shapely.Point(-68.5, 47), None]
    with pytest.raises(InputError, match="No site of the series"):
        sites_in_order(read_sites(path), ["x"])


def test_a_projected_layer_gives_degrees_and_swapped_columns_are_refused(tmp_path):
    point = [shapely.Point(500_000, 0)]
    geopandas.GeoDataFrame({"site": ["a"]}, geometry=point, crs=32633).to_file(tmp_path / "s.gpkg")
    position = read_sites(tmp_path / "s.gpkg").loc[0, ["latitude", "longitude"]]
    assert position.tolist() == pytest.approx([0, 15])
    with pytest.raises(InputError, match="swapped"):
        read_sites(saved(tmp_path, "site,latitude,longitude\na,150,60\n"))


def test_ice_symbols_and_states_become_states():
    codes = {
        "ZI": "stable_ice",
        "<Л": "breakup jam",
        "прмз": "stable_ice frozen",
        "прсх": "dry",
        "B": "stable_ice",
        "Stable Ice": "stable_ice",
        "BREAKUP": "breakup",
        "jam, breakup": "breakup jam",
        "Ш": "",
        "?": "",
    }
    with feedback.recording() as journal:
        states = ice.to_states(pd.Series(list(codes)))
    assert states.fillna("").tolist() == list(codes.values())
    assert "ignored: ?." in journal.warnings[0]
    assert ice.to_states(states).equals(states)
