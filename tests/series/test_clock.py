"""Days, zones and rain logs, through the tools' one reader of series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floodxai
from floodxai import InputError
from floodxai.series.screening import check_water_balance
from floodxai.series.table import read_series


def saved(folder, content, **columns):
    path = folder / "gauge.csv"
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        pd.DataFrame({"date": content, **columns}).to_csv(path, index=False)
    return path


def by_day(table, variable):
    return dict(
        zip(pd.to_datetime(table["date"]).dt.strftime("%m-%d"), table[variable], strict=True)
    )


def imported(path, **options):
    output = path.with_suffix(".parquet")
    floodxai.import_series(files=path, output=output, no_report=True, **options)
    return pd.read_parquet(output)


CLEAN = "site,date,discharge\nMü 1,2021-03-25,1.5\nMü 1,2021-03-26,3\n"
SAVED_AS = {
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "no-break space": CLEAN.replace("ü 1", "ü\u00a01\u200b", 1),
    "row of units": CLEAN.replace("ge\n", "ge\n,,l/s\n")
    .replace("1.5", "1500")
    .replace("3\n", "3e3\n"),
    "serial dates": CLEAN.replace("2021-03-25", "44280").replace("2021-03-26", "44281"),
    "date in parts": CLEAN.replace("date", "year,month,day").replace("-", ","),
    "local midnight": CLEAN.replace("5,1", "5T00:00+10:00,1").replace("6,3", "6T00:00+10:00,3"),
    "morning reading": CLEAN.replace("5,1", "5 09:00 AEST,1").replace("6,3", "6 09:00 AEST,3"),
    "another name": CLEAN.replace("discharge", "Flow (cumecs)"),
    "repeated flags": CLEAN.replace("ge\n", "ge,Grade,Grade\n"),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_an_ordinary_file_reads_as_the_clean_one(tmp_path, variant):
    clean = read_series(saved(tmp_path, CLEAN), ["discharge"])
    pd.testing.assert_frame_equal(
        read_series(saved(tmp_path, SAVED_AS[variant]), ["discharge"]), clean
    )
    pd.testing.assert_frame_equal(imported(tmp_path / "gauge.csv"), clean)


def test_daily_dates_keep_their_day_across_summer_time(tmp_path):
    days = pd.date_range("2021-03-26", periods=5, tz="Europe/London")
    series = read_series(saved(tmp_path, days, discharge=[1, 1, 1, 90, 1]), ["discharge"])
    assert by_day(series, "discharge") == {
        "03-26": 1,
        "03-27": 1,
        "03-28": 1,
        "03-29": 90,
        "03-30": 1,
    }


def test_local_midnights_written_in_utc_need_the_zone(tmp_path):
    days = pd.date_range("2021-03-26", periods=3, tz="Australia/Brisbane").tz_convert("UTC")
    path = saved(tmp_path, days, discharge=[1, 90, 1])
    with pytest.raises(InputError, match="Set time_zone"):
        imported(path)
    assert by_day(imported(path, time_zone="UTC+10"), "discharge")["03-27"] == 90


@pytest.mark.parametrize("midnight", ["2020-06-03 00:00", "2020-06-02 24:00"])
def test_an_amount_belongs_to_the_step_that_ends_at_its_stamp(tmp_path, midnight):
    times = pd.date_range("2020-06-01", "2020-06-04", freq="6h").strftime("%Y-%m-%d %H:%M")
    times = times.where(times != "2020-06-03 00:00", midnight)
    path = saved(tmp_path, times, precipitation=40 * (times == midnight))
    for series in (read_series(path, ["precipitation"]), imported(path)):
        assert by_day(series.dropna(), "precipitation") == {"06-01": 0, "06-02": 40, "06-03": 0}
    assert by_day(imported(path, precipitation_stamp="start"), "precipitation")["06-03"] == 40


@settings(max_examples=12)
@given(
    zone=st.sampled_from(["America/New_York", "Europe/Berlin", "Australia/Sydney"]),
    step=st.sampled_from(["1h", "15min"]),
    told=st.sampled_from(["not", "by option", "by offset"]),
    newest_first=st.booleans(),
)
def test_local_times_are_read_across_both_changes(tmp_path_factory, zone, step, told, newest_first):
    times = pd.date_range("2021-03-10", "2021-11-10", freq=step, tz=zone)[1:]
    per_hour = pd.Timedelta("1h") / pd.Timedelta(step)
    written = times if told == "by offset" else times.tz_localize(None)
    path = saved(
        tmp_path_factory.mktemp("local"),
        written[:: -1 if newest_first else 1],
        **{"precipitation (mm/h)": per_hour},
    )
    daily = imported(path, time_zone=zone if told == "by option" else None).dropna()
    assert len(daily) == 245
    assert sorted(set((daily["precipitation"] / per_hour).round(6))) == [23, 24, 25]
    assert daily["precipitation"].sum() == pytest.approx(len(times))


def test_a_steady_clock_is_not_taken_for_summer_time(tmp_path):
    times = pd.date_range("2021-03-13", "2021-03-16", freq="h")
    path = saved(tmp_path, times, discharge=1.0)
    with pytest.raises(InputError, match="does not follow summer time"):
        imported(path, time_zone="America/New_York")


@pytest.mark.parametrize(
    "top",
    [
        "Date,Time (LST),level",
        "Date,Time (EST),level",
        "Time Zone: UTC-5\nDate,Time,level",
        "utc_offset_seconds,timezone,elevation\n-18000,America/New_York,3\n\nDate,Time,level",
    ],
)
def test_a_zone_that_the_file_states_wins(tmp_path, top):
    path = saved(tmp_path, top + "\n2015/10/04,14:00,5\n2015/10/04,3:00 PM,6\n")
    kept = imported(path, time_zone="America/New_York", keep_times=True)
    assert kept["date"].dt.hour.tolist() == [19, 20]


def test_a_logger_may_change_its_step(tmp_path):
    hours = pd.date_range("2020-06-01 01:00", "2020-06-04", freq="h")
    quarters = pd.date_range("2020-06-04 00:15", "2020-06-07", freq="15min")
    path = saved(tmp_path, hours.append(quarters), **{"Rain in mm/h": 2.0})
    np.testing.assert_allclose(imported(path)["precipitation"].dropna(), [48] * 6)


def test_the_tips_of_a_bucket_add_up_by_day(tmp_path):
    seconds = np.random.default_rng(0).integers(0, 6 * 3600, 100)
    tips = pd.Timestamp("2020-06-01 09:00") + pd.to_timedelta(seconds, "s")
    tips = tips[:60].append(tips[60:] + pd.Timedelta(days=2)).floor("min").sort_values()
    daily = imported(saved(tmp_path, tips, rain_mm=0.2)).dropna()
    assert by_day(daily, "precipitation") == pytest.approx({"06-01": 12, "06-02": 0, "06-03": 8})


@pytest.mark.parametrize("resets", [False, True])
def test_a_running_total_is_taken_apart_or_asked_about(tmp_path, resets):
    times = pd.date_range("2020-06-01", "2020-06-05", freq="h")
    rng = np.random.default_rng(0)
    rain = pd.Series(rng.gamma(1, 2, len(times)).round(1) * (rng.random(len(times)) < 0.3))
    days = (times - pd.Timedelta("1min")).day
    totals = (rain.groupby(days) if resets else rain).cumsum().round(1)
    expected = rain.groupby(days).sum()[[1, 2, 3, 4]]
    stated = imported(
        saved(tmp_path, times, total=totals).rename(tmp_path / "a.csv"),
        precipitation_column="total",
        precipitation_totals="running",
    )
    np.testing.assert_allclose(stated["precipitation"].dropna(), expected)
    path = saved(tmp_path, times, **{"Precip. Accum. (mm)": totals})
    named = imported(path, precipitation_column="Precip. Accum.")
    np.testing.assert_allclose(named["precipitation"].dropna(), expected)
    with pytest.raises(InputError, match="precipitation_totals"):
        imported(saved(tmp_path, times, precipitation=totals))


def test_daily_extremes_give_the_temperature(tmp_path):
    path = saved(tmp_path, "Date,Tmin (F),Tmax (F)\n2020-01-01,32,50\n2020-01-02,-999,50\n")
    np.testing.assert_allclose(read_series(path, ["temperature"])["temperature"], [5, np.nan])


def test_a_named_column_obeys_its_unit(tmp_path):
    path = saved(tmp_path, "date,Q (cfs)\n2020-01-01,1000\n")
    series = read_series(path, ["discharge"], columns={"discharge": "Q (cfs)"})
    assert series["discharge"][0] == pytest.approx(28.316847)


def test_an_impossible_water_balance_is_refused():
    series = pd.DataFrame({"site": "a", "precipitation": np.full(365, 3.0), "discharge": 1.5})
    check_water_balance(series, {"a": 86.4})
    with pytest.raises(InputError, match="discharge_unit"):
        check_water_balance(series.assign(discharge=1.5 * 35.3), {"a": 86.4})
