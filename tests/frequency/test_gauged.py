import json

import geopandas
import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai import InputError

YEARS = np.arange(1981, 2011)
PEAKS = np.random.default_rng(0).gumbel(100, 25, len(YEARS)).round(1)
CLEAN = pd.DataFrame({"site": "0123", "date": [f"{y}-01-20" for y in YEARS], "peak": PEAKS})
SITE = pd.DataFrame({"site": ["0123"], "name": "Mill", "area_km2": 432.0, "lat": 48.0, "lon": 2.0})
USGS = CLEAN.rename(columns={"peak": "peak_va"})


def flood(**given):
    return floodxai.flood_frequency(**given).design_discharge


def series():
    """Whole years from July. Each has its flood on New Year's Eve, and a day of recession."""
    dates = pd.date_range("1980-07-01", "2010-06-30")
    flow = pd.Series(3 + np.cos(2 * np.pi * dates.day_of_year / 365.25), dates)
    flow[[f"{year - 1}-12-31" for year in YEARS]] = PEAKS
    flow[[f"{year}-01-01" for year in YEARS]] = 0.9 * PEAKS
    return pd.DataFrame({"site": "0123", "date": dates, "discharge": flow.to_numpy()})


def test_a_series_gives_the_curve_of_its_annual_peaks():
    result = floodxai.flood_frequency(series=series())
    assert result.tables["floods"]["peak"].tolist() == PEAKS.tolist()
    assert result.design_discharge == pytest.approx(flood(peaks=CLEAN))
    assert "daily means" in result.finding


def test_runoff_becomes_discharge_only_with_an_area():
    runoff = series().assign(runoff=lambda rows: rows.pop("discharge") / 5)
    assert flood(series=runoff, sites=SITE) == pytest.approx(flood(peaks=CLEAN))
    alone = floodxai.flood_frequency(series=runoff)
    assert set(alone.table["unit"]) == {"mm/day"}
    assert alone.design_discharge == pytest.approx(flood(peaks=CLEAN) / 5)


def test_hourly_values_give_their_crest():
    daily = series()[: 6 * 365 + 1]
    hours = daily.loc[daily.index.repeat(24)].reset_index(drop=True)
    hours["date"] += pd.to_timedelta(hours.index % 24, "h")
    hours.loc[hours.index % 24 == 5, "discharge"] *= 2
    result = floodxai.flood_frequency(series=hours)
    assert result.tables["floods"]["peak"].tolist() == (2 * PEAKS[:6]).tolist()
    assert "Peaks are instantaneous" in result.finding


def test_a_gap_in_the_flood_season_loses_its_year_unless_it_follows_the_record_flood():
    rows, record = series(), YEARS[PEAKS.argmax()]
    other = record + 1 if record < 2000 else record - 1
    lost = rows["date"].between(f"{record}-01-01", f"{record}-03-01")
    lost |= rows["date"].between(f"{other - 1}-12-01", f"{other}-02-01")
    years = floodxai.flood_frequency(series=rows[~lost]).tables["floods"]["year"]
    assert set(YEARS) - set(years) == {other}


def test_a_dry_river_counts_its_dry_years():
    rows = series()
    rows.loc[rows["date"] < "1998-07-01", "discharge"] = 0
    summary = floodxai.flood_frequency(series=rows).tables["summary"].iloc[0]
    assert (summary["years"], summary["dry_years"], summary["q2"]) == (30, 18, 0)


WATER_YEARS = [f"{y - 1}-11-05" if y % 2 else f"{y}-02-10" for y in YEARS]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"Year": YEARS, "Peak (cfs)": PEAKS / 0.028316846592}),
        pd.DataFrame({"date": YEARS, "peak": PEAKS}),
        pd.DataFrame({"Water year": [f"{y}/{(y + 1) % 100:02}" for y in YEARS], "AMAX": PEAKS}),
        CLEAN.assign(date=WATER_YEARS),
        CLEAN.assign(date=WATER_YEARS, year=[day[:4] for day in WATER_YEARS]),
        CLEAN.assign(date=["1981-10-01", *CLEAN["date"][1:]]),
        pd.concat([CLEAN[::-1], CLEAN[:3], CLEAN[:1].assign(date="2015-01-01", peak=-9999)]),
        pd.concat([CLEAN, CLEAN.assign(date=[f"{y}-02-20" for y in YEARS], peak=PEAKS / 2)]),
        pd.concat(
            [
                CLEAN.assign(systematic=True),
                CLEAN[:1].assign(date="1900-01-01", peak=900, systematic=False),
            ]
        ),
    ],
    ids=[
        "cfs",
        "years",
        "spans",
        "water years",
        "calendar column",
        "9 am",
        "untidy",
        "two a year",
        "historic",
    ],
)
def test_peaks_as_people_save_them_give_the_same_flood(tmp_path, table):
    table.to_csv(tmp_path / "peaks.csv", sep=";", decimal=",", index=False)
    assert flood(peaks=tmp_path / "peaks.csv") == pytest.approx(flood(peaks=CLEAN))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either a series or"),
        ({"peaks": CLEAN, "series": CLEAN}, "either a series or"),
        ({"series": CLEAN}, "neither discharge nor runoff"),
        ({"series": series()[::30]}, "a value for each day"),
        ({"peaks": CLEAN[:4]}, "gives 4 annual floods"),
        ({"peaks": CLEAN.assign(peak=5)}, "floods are equal"),
        ({"peaks": CLEAN.assign(peak=-PEAKS)}, "Row 1 .* below zero"),
        ({"peaks": CLEAN.drop(columns="date")}, "neither a date nor a year"),
        ({"peaks": CLEAN.assign(peak=PEAKS * 1000), "sites": SITE}, "world's record"),
        ({"peaks": CLEAN, "return_periods": [0.01]}, "chance of 1%"),
        ({"peaks": USGS}, "which is in cfs"),
        ({"peaks": USGS, "peak_column": "peak_va"}, "which is in cfs"),
        ({"peaks": CLEAN, "only": ["9"]}, "no site 9"),
    ],
)
def test_bad_input_gets_its_reason(given, message):
    with pytest.raises(InputError, match=message):
        floodxai.flood_frequency(**given)


def test_checks_name_their_sites_and_no_site_changes_another():
    rising = CLEAN.assign(site="rising", peak=PEAKS + 4 * np.arange(30))
    others = [rising, CLEAN[:12].assign(site="short"), CLEAN[:3].assign(site="new")]
    result = floodxai.flood_frequency(peaks=pd.concat([CLEAN, *others]))
    told = " ".join(result.warnings)
    assert all(words in told for words in ("years at rising", "20 years at short", "curve for new"))
    assert result.left_out == {"new": "under 5 years of record"}
    alone = floodxai.flood_frequency(peaks=CLEAN).table
    pd.testing.assert_frame_equal(result.table[:7], alone, check_dtype=False)


@pytest.mark.parametrize(
    ("peaks", "words"),
    [
        ([1000 * PEAKS[0], *PEAKS[1:]], "over 5 times the next at 0123"),
        ([0, *PEAKS[1:]], "dry year at 0123"),
        (
            [20, 30, 40, *np.linspace(90, 110, 26), 135],
            "largest flood at 0123. The skew was raised",
        ),
    ],
)
def test_a_suspect_record_is_named(peaks, words):
    assert words in " ".join(floodxai.flood_frequency(peaks=CLEAN.assign(peak=peaks)).warnings)
    assert not floodxai.flood_frequency(peaks=CLEAN).warnings


def test_the_layer_has_its_floods_beside_it(tmp_path):
    output = tmp_path / "curves.gpkg"
    lost_zero = CLEAN.assign(site=123)
    result = floodxai.flood_frequency(
        peaks=lost_zero, sites=SITE, return_periods=[30, 75], output=output
    )
    layer = geopandas.read_file(output, layer="curves")
    assert layer[["site", "return_period", "design_period"]].to_numpy().tolist() == [
        ["0123", 30, 75],
        ["0123", 75, 75],
    ]
    assert layer.geometry.x.tolist() == [2, 2]
    assert "75-year flood of Mill (0123)" in result.finding
    related = json.loads((tmp_path / "curves.why.json").read_text())["related"]
    floods = pd.read_csv(tmp_path / related["annual_floods"]).sort_values("peak")
    assert floods["empirical_return_period"].iloc[-1] == pytest.approx(30.12 / 0.56)
    assert floods["return_period"].is_monotonic_increasing
