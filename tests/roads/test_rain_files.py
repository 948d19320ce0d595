"""Rain as gauges, loggers and forecast services write it. All values are made up."""

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.roads.inputs.rain import RainFormat, read_rain
from floodxai.series.time import Clock, parse_zone

RAIN = np.array([0, 1, 2, 6, 14, 27, 13, 5, 2, 1, 0, 0.0])
EVENING = "2024-09-14 18:00"
NEW_YORK = "America/New_York"
LENGTHS_M = {
    **dict.fromkeys(["mm", "MM", "millimetres", "millimeters"], 0.001),
    **dict.fromkeys(["cm", "centimeters"], 0.01),
    **dict.fromkeys(["m", "metres", "Meters"], 1.0),
    **dict.fromkeys(["in", "inch", "Inches"], 0.0254),
    **dict.fromkeys(["ft", "feet", "Foot"], 0.3048),
}
TIMES_H = {
    "/h": 1,
    "/hr": 1,
    " per hour": 1,
    " h-1": 1,
    "/day": 24,
    "/min": 1 / 60,
    " s-1": 1 / 3600,
}
SPELLINGS = ["{} ({})", "{} [{}]", "{}_{}", "{} in {}", "{}, {}", "a row of units", "the option"]


def hourly(file, first=EVENING, hours=12, zone=None, weights=None, **form):
    """The rain of the hours that end at ``first`` and after it, as (gauge, hour)."""
    clock = Clock(parse_zone(zone))
    rain = read_rain([file], clock, RainFormat(**form), weights)
    start = pd.Timestamp(first, tz=clock.local) - pd.Timedelta(hours=1)
    return rain.at_gauges(pd.date_range(start, periods=hours + 1, freq="h")).squeeze()


def spelled(bench, name, start, step, values, unit, spelling):
    """A series with its unit in one of the usual places, and the options that it needs."""
    file = bench.series(f"{name}.csv", start, step, **{name: values})
    _, *lines = file.read_text().splitlines()
    top = {"a row of units": [f"time,{name}", f",{unit}"], "the option": [f"time,{name}"]}
    top = top.get(spelling) or [f'time,"{spelling.format(name, unit)}"']
    option = {f"{name}_unit": unit} if spelling == "the option" else {}
    return {name: bench.text(file.name, "\n".join([*top, *lines])), **option}


@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    units=st.tuples(*[st.sampled_from(list(LENGTHS_M))] * 3),
    per=st.sampled_from(["", *TIMES_H]),
    spellings=st.tuples(*[st.sampled_from(SPELLINGS)] * 2),
)
def test_any_unit_in_any_spelling_gives_the_same_road_events(bench, units, per, spellings):
    rain_unit, tide_unit, other_unit = units
    quarters = RAIN.repeat(4) * (TIMES_H[per] if per else 1 / 4) / 1000 / LENGTHS_M[rain_unit]
    tide = np.sin(np.arange(12) / 11 * np.pi).round(2) / LENGTHS_M[tide_unit]
    size = LENGTHS_M[other_unit]
    segments = f"segment,EV ({other_unit}),DTW_{other_unit},TWI,width [{other_unit}]\n"
    segments += f"a,{2 / size},{1.5 / size},8,{7 / size}\n"
    depths = f"segment,event,Depth ({other_unit})\na,forecast,{0.4 / size}\n"
    _, rows = bench.events(
        **spelled(
            bench, "rain", "2024-09-14 17:15", "15min", quarters, rain_unit + per, spellings[0]
        ),
        **spelled(bench, "tide", EVENING, "h", tide, tide_unit, spellings[1]),
        segments=bench.text("segments.csv", segments),
        depth_table=bench.text("depths.csv", depths),
    )
    expected = {"Max_1HR": 27, "Max_1HR_2": 20, "Max_1HR_72": 23, "RH_Count": 9, "Max_1TD": 0.99}
    expected |= {"TD_Count": 4, "EV": 2, "DTW": 150, "width_m": 7, "depth": 0.4}
    assert rows.loc[0, list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"PrecipInches": RAIN / 25.4},
        {"inches": RAIN / 25.4},
        {"precipitation_probability (%)": 90, "qpf": RAIN},
        {"precipProbability": 0.9, "precipIntensity": RAIN},
        {"rain_flag": 1, "Rain Quality": 2, "value": RAIN},
        {"rain_1h": RAIN, "temperature": 20},
        {"rain": RAIN, "rain_24h": RAIN.cumsum()},
        {"Rain (in)": (RAIN / 25.4).round(2), "Rain (mm)": RAIN},
        {"Total Rain (mm)": RAIN, "Total Snow (cm)": 1, "Total Precip (mm)": RAIN + 1},
        {"rain (mm)": RAIN / 4, "showers (mm)": RAIN * 0.75},
        {"rain": RAIN / 25.4, "unit": "in"},
    ],
    ids=" ".join,
)
def test_the_rain_column_and_its_unit_are_found(bench, columns):
    np.testing.assert_allclose(hourly(bench.series("r.csv", EVENING, **columns)), RAIN)


@pytest.mark.parametrize(
    ("columns", "form", "message"),
    [
        ({"precipitation_probability": RAIN}, {}, "rain_column"),
        ({"rain_flag": RAIN > 0, "temperature": RAIN}, {}, "rain_column"),
        ({"pop": RAIN}, {"column": "pop"}, "probability"),
        ({"rain": RAIN / 2, "precipitation": RAIN}, {}, "rain_column"),
        ({"rain (points)": RAIN}, {}, "'points'.*rain_unit"),
        ({"rain": RAIN}, {"unit": "m3/s"}, "rain_unit"),
        ({"rain_rate": RAIN}, {}, "called a rate.*rain_unit"),
        ({"rain_24h": RAIN}, {}, "sums up 1440 minutes"),
        ({"rain_mm": RAIN.cumsum()}, {}, "running total.*rain_totals"),
        ({"tips": RAIN}, {}, "rain_per_tip"),
    ],
)
def test_what_a_file_leaves_open_is_asked_for(bench, columns, form, message):
    with pytest.raises(InputError, match=message):
        hourly(bench.series("r.csv", EVENING, "30min", **columns), **form)


def test_running_totals_also_with_a_reset_at_midnight(bench):
    file = bench.series("r.csv", EVENING, rain_mm=RAIN.cumsum())
    np.testing.assert_allclose(hourly(file, totals="running")[1:], RAIN[1:])
    daily = np.append(RAIN[:7].cumsum(), RAIN[7:].cumsum())
    file = bench.series("r.csv", EVENING, **{"Precip. Accum. (mm)": daily})
    np.testing.assert_allclose(hourly(file, stamp="start")[1:], RAIN[1:])


@pytest.mark.parametrize(
    ("columns", "form"),
    [({"rain_mm": 0.2}, {}), ({"tips": 1}, {"tip_mm": 0.2}), ({}, {"tip_mm": 0.2})],
)
def test_the_tips_of_a_bucket(bench, columns, form):
    random, counts = np.random.default_rng(0), (RAIN * 5).astype(int)
    ends = pd.date_range(EVENING, periods=12, freq="h").repeat(counts)
    tips = (ends - pd.to_timedelta(random.integers(0, 3600, len(ends)), "s")).sort_values()
    file = bench.text("r.csv", pd.DataFrame({"time": tips, **columns}).to_csv(index=False))
    np.testing.assert_allclose(hourly(file, **form), RAIN)


@pytest.mark.parametrize("day", ["2024-09-14", "2024-03-10", "2024-11-03"])
def test_daily_rain_covers_the_day_of_its_date(bench, day):
    dates = pd.date_range(pd.Timestamp(day) - pd.Timedelta(days=1), periods=3)
    file = bench.series("r.csv", dates[0], "D", rain=[5, 48, 7])
    rain = read_rain([file], Clock(parse_zone(NEW_YORK)), RainFormat())
    midnights = pd.date_range(dates[0], periods=4, tz=NEW_YORK)
    np.testing.assert_allclose(rain.at_gauges(midnights)[0], [5, 48, 7])


@pytest.mark.parametrize("first", ["2024-03-09 20:00", "2024-11-02 20:00"])
@pytest.mark.parametrize("order", ["gauge", "instant"])
def test_two_gauges_across_a_change_of_the_clock(bench, first, order):
    times = pd.date_range(first, periods=12, freq="h", tz=NEW_YORK)
    table = pd.concat(
        pd.DataFrame({"instant": times, "time": times.tz_localize(None), "gauge": g, "rain": mm})
        for g, mm in (("A", RAIN), ("B", 2 * RAIN))
    )
    table = table.sort_values(order, kind="stable").drop(columns="instant")
    file, weights = bench.text("r.csv", table.to_csv(index=False)), pd.DataFrame({"A": [1], "B": 1})
    found = hourly(file, first, zone=NEW_YORK, weights=weights)
    np.testing.assert_allclose(found, [RAIN, 2 * RAIN])


def test_each_gauges_column_has_its_own_unit(bench):
    gauges = bench.layer("gauges.gpkg", shapely.points([(100, 55), (500, 55)]), id=["G1", "G2"])
    rain = bench.series("r.csv", EVENING, rain_G1_in=RAIN / 25.4, G2_cm=RAIN / 5, G2_flag=1)
    tide = bench.series("t.csv", EVENING, tide=np.zeros(12))
    _, rows = bench.events(rain=rain, tide=tide, gauges=gauges)
    np.testing.assert_allclose(rows["Max_1HR"], [27, 40.5, 54], atol=0.01)


@pytest.mark.parametrize("kept", [["precipitation", "rain", "showers"], ["precipitation", "rain"]])
def test_open_meteo_counts_showers_on_the_clock_that_it_states(bench, kept):
    parts = {"precipitation": RAIN, "rain": RAIN / 4, "showers": RAIN * 0.75}
    table = bench.series("r.csv", "2024-09-14 22:00", **{f"{n} (mm)": parts[n] for n in kept})
    top = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
    file = bench.text("r.csv", f"{top}36.85,-76.29,3.0,0,GMT,GMT\n\n{table.read_text()}")
    np.testing.assert_allclose(hourly(file, zone=NEW_YORK), RAIN)


@pytest.mark.parametrize("column", ["rain_unit", "UOM", "unit_of_measure"])
def test_a_column_of_units_is_obeyed_under_its_usual_names(bench, column):
    file = bench.series("rain.csv", EVENING, rain=RAIN / 25.4, **{column: ["in"] * len(RAIN)})
    np.testing.assert_allclose(hourly(file), RAIN)


def test_a_time_that_says_it_is_the_start_starts_its_step(bench):
    text = bench.series("rain.csv", EVENING, rain=RAIN).read_text()
    file = bench.text("rain.csv", text.replace("time", "Time (start)"))
    np.testing.assert_allclose(hourly(file, first="2024-09-14 19:00"), RAIN)


def test_two_stations_in_turn_are_never_added_up(bench):
    columns = {"rain": RAIN, "Station Name": ["Pier", "Park"] * 6}
    with pytest.raises(InputError, match="from 2 gauges"):
        hourly(bench.series("rain.csv", EVENING, **columns))
