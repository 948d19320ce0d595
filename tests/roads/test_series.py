"""Rain and tide files into the six weather factors."""

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.roads.weather import Gauge
from floodxai.series.time import in_hours

WEATHER = ["Max_1HR", "Max_1HR_2", "Max_1HR_72", "RH_Count", "Max_1TD", "TD_Count"]
RAIN = np.array([1, 0, 2, 3, 10, 4, 0, 0.0])
TIDE = np.array([0.1, 0.5, 0.8, 0.9, 1.2, 0.85, 0.4, 0.0])
EXPECTED = [10, 5, 6, 5, 1.2, 3]
EVENING = "2024-03-20 18:00"


def tonight(bench, **more):
    usual = {
        "rain": bench.series("usual_rain.csv", EVENING, rain=RAIN),
        "tide": bench.series("usual_tide.csv", EVENING, tide=TIDE),
    }
    result, rows = bench.events(**usual | more)
    return result, rows[WEATHER].to_numpy()


def days(bench, rain, tide=None, listed="date\n2024-01-05\n", **more):
    """Hourly series from the start of 2024, and a list of events."""
    tide = np.zeros(len(rain)) if tide is None else tide
    return bench.events(
        rain=bench.series("rain.csv", "2024-01-01", rain=rain),
        tide=bench.series("tide.csv", "2024-01-01", tide=tide),
        events=listed and bench.text("events.csv", listed),
        **more,
    )


@given(st.integers(0, 9999), st.sampled_from([1, 5, 15, 45, 180]))
def test_hourly_totals_conserve_rain_and_show_gaps(seed, minutes):
    random = np.random.default_rng(seed)
    ends = pd.Series(
        pd.date_range("2024", periods=1 + 720 // minutes, freq=f"{minutes}min", tz="UTC")
    )
    edges = in_hours(pd.date_range("2024", periods=13, freq="h", tz="UTC"))
    amounts, steps = pd.Series(random.random(len(ends))), ends.diff()
    assert Gauge.of(ends[1:], steps[1:], amounts[1:]).totals(edges).sum() == pytest.approx(
        amounts[1:].sum(), abs=1e-4
    )
    lost = random.integers(1, len(ends))
    totals = Gauge.of(*(s[1:].drop(lost) for s in (ends, steps, amounts))).totals(edges)
    touched = {((lost - 1) * minutes + minute) // 60 for minute in range(minutes)}
    assert set(np.flatnonzero(np.isnan(totals))) == touched


def test_a_forecast_needs_only_two_series(bench):
    result, found = tonight(bench)
    np.testing.assert_allclose(found, [EXPECTED] * 3)
    assert "taken as dry" in result.warnings[0]


def test_what_ifs_change_the_series_and_so_the_counts(bench):
    result, found = tonight(bench, rain_scale=1.5, sea_level_rise=0.35, earlier_rain=20)
    np.testing.assert_allclose(found[0], [15, 7.5, 39, 5, 1.55, 5])
    assert not result.warnings


def test_other_steps_and_units(bench):
    rain = bench.series(
        "r.csv", "2024-03-20 17:15", "15min", **{"Rain (in)": RAIN.repeat(4) / 101.6}
    )
    fine = np.interp(np.arange(71) / 10, range(8), TIDE + 2) / 0.3048
    tide = bench.series("t.csv", EVENING, "6min", level=fine)
    _, found = tonight(bench, rain=rain, tide=tide, tide_unit="foot", tide_offset=-2)
    np.testing.assert_allclose(found[0], EXPECTED)
    rate = bench.series("rate.csv", "2024-03-20 17:00", "30min", **{"mm/h": RAIN.repeat(2)})
    _, found = tonight(bench, rain=rate, rain_unit="mm/h", rain_stamp="start")
    np.testing.assert_allclose(found[0], EXPECTED)


def test_high_and_low_waters_give_a_tide_curve(bench):
    tide = bench.series("t.csv", "2024-03-20 09:36", "372min", tide=[1.2, 0, 1.2, 0, 1.2])
    _, found = tonight(bench, tide=tide)
    cosine = 0.6 + 0.6 * np.cos(np.pi * np.arange(-5, 4) / 6.2)
    np.testing.assert_allclose(found[0, 4:], [1.2, (cosine > 0.8).sum()])


def test_a_file_as_people_save_it(bench):
    times = pd.date_range(EVENING, periods=8, freq="h")
    rows = [
        f"{t:%d.%m.%Y};{t.hour}:00;{str(v).replace('.', ',')}"
        for t, v in zip(times, TIDE, strict=True)
    ]
    lines = ["\ufeffHarbour gauge", "", "DATE;Time;Water level", *rows[::-1], rows[0], ";;"]
    _, found = tonight(bench, tide=bench.text("t.csv", "\r\n".join(lines)))
    np.testing.assert_allclose(found[0], EXPECTED)


def test_time_zones(bench):
    tide = bench.series("t.csv", "2024-03-20 22:00", tide=TIDE)
    _, found = tonight(bench, tide=tide, time_zone="America/New_York", tide_time_zone="UTC")
    np.testing.assert_allclose(found[0], EXPECTED)
    bench.text("t.csv", tide.read_text().replace("time", "Time (GMT)"))
    np.testing.assert_allclose(tonight(bench, tide=tide, time_zone="UTC-4")[1][0], EXPECTED)
    with pytest.raises(InputError, match="Set the time zone"):
        tonight(bench, tide=tide)


@pytest.mark.parametrize(
    ("name", "columns", "more", "message"),
    [
        ("rain", {"rain": [1, 2, np.nan, 1, 0, 0, 0, 0]}, {}, "no gauge has rain.*19:00"),
        ("rain", {"rain": [1, 2, -9999, 1, 0, 0, 0, 0]}, {}, "no gauge has rain"),
        ("rain", {"rain": [*RAIN[:7], "heavy"]}, {}, "'heavy' in row 9"),
        ("rain", {"rain": RAIN.cumsum()}, {}, "running total"),
        ("rain", {"rain_in": RAIN}, {"rain_unit": "mm"}, "its unit is in,"),
        ("rain", {"x": RAIN, "y": RAIN}, {}, "Name the rain column"),
        ("rain", {"rain_north": RAIN, "rain_south": RAIN}, {}, "Name the rain column"),
        ("tide", {"tide": TIDE * 100}, {}, "Check its unit"),
        ("tide", {"tide": [0, 0, 0, -999, -999, -999, 0, 0]}, {}, "no tide for.*21:00"),
        ("tide", {"tide": TIDE}, {"time_zone": "Mars/Olympus"}, "not a time zone"),
        ("tide", {"tide": TIDE}, {"tide_offset": [1, 2]}, "1 tide files and 2 offsets"),
    ],
)
def test_refusals_name_the_cause(bench, name, columns, more, message):
    with pytest.raises(InputError, match=message):
        tonight(bench, **{name: bench.series("bad.csv", EVENING, **columns)}, **more)


def test_series_that_do_not_overlap(bench):
    with pytest.raises(InputError, match="do not overlap"):
        tonight(bench, tide=bench.series("t.csv", "2023-03-20", tide=TIDE))


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
def test_gauges_are_interpolated_and_a_gap_is_not_zero(bench, layout):
    gauges = bench.layer("gauges.gpkg", shapely.points([(100, 55), (700, 55)]), code=["01", "G2"])
    series = {"01": np.where(RAIN == 3, np.nan, RAIN), "G2": 2 * RAIN}
    if layout == "wide":
        rain = [bench.series("wide.csv", EVENING, **series)]
    else:
        rain = [bench.series(f"at_{g}_2024.csv", EVENING, rain=v) for g, v in series.items()]
    if layout == "long":
        parts = [pd.read_csv(f).assign(Gauge=g).dropna() for f, g in zip(rain, series, strict=True)]
        rain = [bench.text("long.csv", pd.concat(parts).to_csv(index=False))]
    _, found = tonight(bench, rain=rain, gauges=gauges)
    # 200 and 400 m from the gauges, their weights are 4 to 1.
    np.testing.assert_allclose(found[:, 0], [10, 12, 18], atol=1e-3)
    np.testing.assert_allclose(found[:, 1], [2 + 6, 2.4 + 6, 3.6 + 6], atol=1e-3)


def test_totals_reach_back_before_the_event(bench):
    rain = np.zeros(200)
    peak = 4 * 24 + 2
    rain[[peak - 73, peak - 72, peak - 3, peak - 2, peak, peak + 22, peak + 23]] = (
        100,
        1,
        2,
        4,
        8,
        3,
        50,
    )
    _, rows = days(bench, rain)
    assert rows[WEATHER[:4]].iloc[0].tolist() == [8, 4, 7, 2]


def test_an_end_without_a_time_is_a_whole_day(bench):
    ends = {
        "day": "2024-01-06",
        "midnight": "2024-01-06 00:00",
        "noon": "2024-01-05 12:00",
        "x": "",
    }
    listed = "event,start,end\n" + "".join(f"{n},2024-01-05,{end}\n" for n, end in ends.items())
    hours = days(bench, np.ones(200), listed=listed)[1].groupby("event")["RH_Count"].first()
    assert hours.to_dict() == {"day": 48, "midnight": 24, "noon": 12, "x": 24}


def test_an_event_with_a_gap_is_left_out(bench):
    rain = np.ones(200)
    rain[100] = np.nan
    result, rows = days(bench, rain, listed="date\n2024-01-05\n2024-01-07\n")
    assert set(rows["event"]) == {"2024-01-07"}
    assert rows["Max_1HR_72"][0] == 72
    assert "2024-01-05 03:00" in result.dropped[0].why


def test_picked_days_are_the_extremes_and_calm_ones(bench):
    rain, tide = np.zeros(24 * 20), np.linspace(0.1, 0.5, 24 * 20)
    rain[[24 * 5 + 3, 24 * 8 + 3, 24 * 9 + 3]] = 30, 20, 10
    tide[[24 * 5 + 9, 24 * 12 + 9]] = 1.5, 1.0
    picked = bench.folder / "picked.csv"
    counts = {"rain_days": 2, "tide_days": 1, "quiet_days": 1}
    _, rows = days(bench, rain, tide, None, **counts, events_output=picked)
    assert pd.read_csv(picked).set_index("event")["kind"].to_dict() == {
        "2024-01-01": "quiet",
        "2024-01-06": "rain",
        "2024-01-09": "rain",
        "2024-01-13": "tide",
    }
    pd.testing.assert_frame_equal(days(bench, rain, tide, picked.read_text())[1], rows)
