"""What a plain table states elsewhere than in its usual headers. All values are made up."""

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai import InputError
from floodxai.series.table import read_series

CFS = 0.3048**3
DAYS = pd.date_range("2020-06-01", periods=4).strftime("%F")
HOURS = pd.date_range("2020-06-01", periods=48, freq="h")


def table(folder, name="gauge.csv", above="", date=DAYS, **columns):
    rows = pd.DataFrame({"date": date, **columns}).to_csv(index=False)
    (folder / name).write_text(above + rows, encoding="utf-8")
    return folder / name


def imported(folder, *files, **options):
    output = folder / "series.parquet"
    result = floodxai.import_series(files=list(files), output=output, no_report=True, **options)
    return pd.read_parquet(output), result.warnings


@pytest.mark.parametrize("name", ["discharge", "flow"])
@pytest.mark.parametrize(
    ("above", "column", "unit"),
    [
        ("", "unit", "cfs"),
        ("", "UOM", ["ft3/s", "ft³/s", "ft^3/s", None]),
        ("", "{}_unit", "cubic feet per second"),
        ("", "Units", "english"),
        ("# Units: cubic feet per second\n", "note", "x"),
        ("# Units: rain (mm), {} (cfs)\n", "note", "x"),
        ("Daily {} in cfs\n\n", "note", "x"),
        ("# Units: inches, degF, cfs\n", "note", "x"),
        ("# {} in cfs and rain in mm\n", "note", "x"),
        ("#Unit Name,customary\n#Unit Symbol,ft3/s\n", "note", "x"),
        ("#ts_unitsymbol,ft3/s,\n", "note", "x"),
    ],
)
def test_a_unit_in_a_column_or_a_remark_is_obeyed(tmp_path, name, above, column, unit):
    file = table(tmp_path, above=above.format(name), **{name: 100.0, column.format(name): unit})
    np.testing.assert_allclose(imported(tmp_path, file)[0]["discharge"], 100 * CFS)
    np.testing.assert_allclose(read_series(file, ["discharge"])["discharge"], 100 * CFS)


@pytest.mark.parametrize(
    ("above", "unit"),
    [
        ("", ["North", "North", "South", "South"]),
        ("", 1080),
        ("Level: 102 m at zero\n", None),
        ("Level in 24 hours\n", None),
        ("Level, in 24 hours\n", None),
        ("Elevation unit: ft\n", None),
    ],
)
def test_other_words_are_no_unit(tmp_path, above, unit):
    file = table(tmp_path, above=above, level=50.0, unit=unit)
    assert read_series(file, ["level"])["level"].tolist() == [50] * 4


def test_one_unit_goes_to_the_variable_that_it_fits(tmp_path):
    file = table(tmp_path, precipitation=2.0, discharge=100.0, unit="l/s")
    series, _ = imported(tmp_path, file)
    assert series[["precipitation", "discharge"]].iloc[0].tolist() == pytest.approx([2, 0.1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"discharge": 1.0, "unit": ["cfs", "cfs", "m3/s", "m3/s"]}, "mixes cfs and m3/s"),
        ({"discharge": 1.0, "unit": "buckets"}, "discharge_unit"),
        ({"level": 1.0, "precipitation": 1.0, "unit": "m"}, "level_unit and precipitation_unit"),
    ],
)
def test_a_unit_that_stays_open_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, table(tmp_path, **columns))


def test_the_options_settle_a_unit_that_fits_two_variables(tmp_path):
    file = table(tmp_path, level=1.0, precipitation=3.0, unit="m")
    series, _ = imported(tmp_path, file, level_unit="m", precipitation_unit="mm")
    assert series[["precipitation", "level"]].iloc[0].tolist() == [3, 100]


def test_a_runoff_in_cubic_metres_is_a_discharge(tmp_path):
    series, _ = imported(tmp_path, table(tmp_path, **{"Runoff (m3/s)": 7.0}))
    assert series.iloc[0, 2:].to_dict() == {"discharge": 7}
    series, _ = imported(tmp_path, table(tmp_path, runoff=7.0), discharge_unit="cfs")
    assert series.iloc[0, 2:].to_dict() == {"runoff": 7}


def test_a_short_name_without_a_unit_is_not_left_out_in_silence(tmp_path):
    series, warnings = imported(tmp_path, table(tmp_path, precipitation=1.0, Streamflow=5.0))
    assert "discharge" not in series
    assert ["Streamflow" in text and "discharge_column" in text for text in warnings] == [True]


def test_a_trace_of_rain_is_no_gap(tmp_path):
    series, _ = imported(tmp_path, table(tmp_path, precipitation=["2", "T", "Trace", "M"]))
    np.testing.assert_array_equal(series["precipitation"], [2, 0, 0, np.nan])


@pytest.mark.parametrize("header", ["Station Name", "Gauge No.", "location", "Climate ID", "gauge"])
def test_stations_of_one_file_are_kept_apart(tmp_path, header):
    columns = {header: list("AABB"), "discharge": [1.0, 1, 50, 50]}
    several = table(tmp_path, "a.csv", **columns)
    single = table(tmp_path, "b.csv", **columns | {header: "C", "discharge": 7.0})
    series, _ = imported(tmp_path, several, single)
    assert series.groupby("site")["discharge"].mean().to_dict() == {"A": 1, "B": 50, "b": 7}
    assert read_series(several, ["discharge"])["site"].tolist() == list("AABB")


def test_a_gauge_reading_is_no_station(tmp_path):
    series, _ = imported(tmp_path, table(tmp_path, gauge=[1.5, 1.5, 2, 2], discharge=1.0))
    assert set(series["site"]) == {"gauge"}


@pytest.mark.parametrize(("header", "named"), [("Time (start)", None), ("start_time",) * 2])
def test_a_time_that_says_it_is_the_start_starts_its_step(tmp_path, header, named):
    pd.DataFrame({header: HOURS, "precipitation": HOURS.day}).to_csv(
        tmp_path / "r.csv", index=False
    )
    series, _ = imported(tmp_path, tmp_path / "r.csv", date_column=named)
    assert series["precipitation"].dropna().tolist() == [24, 48]


@pytest.mark.parametrize(
    ("header", "hours"),
    [("Hour Ending", HOURS.hour + 1), ("Hour Beginning", HOURS.hour), ("Time (start)", HOURS.time)],
)
def test_a_column_of_hours_says_which_end_it_marks(tmp_path, header, hours):
    file = table(tmp_path, date=HOURS.date, precipitation=HOURS.day, **{header: hours})
    assert imported(tmp_path, file)[0]["precipitation"].dropna().tolist() == [24, 48]


@pytest.mark.parametrize(
    ("above", "levels"), [("# No data: -1\n", [np.nan, 0]), ("Missing values: 0\n", [-1, 0])]
)
def test_a_remark_may_give_the_code_for_a_gap(tmp_path, above, levels):
    series = read_series(table(tmp_path, above=above, level=[5, -1, 0, 5]), ["level"])
    np.testing.assert_array_equal(series["level"][1:3], levels)


def test_days_made_in_utc_say_so(tmp_path):
    file = table(tmp_path, date=HOURS.strftime("%FT%TZ"), discharge=1.0)
    assert "midnight UTC" in imported(tmp_path, file)[1][0]
    assert not imported(tmp_path, file, time_zone="UTC")[1]


def workbook(folder, **sheets):
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
    return folder / "book.xlsx"


def test_a_sheet_for_each_year_is_never_cut_to_the_first(tmp_path):
    early, late = ({"date": days, "discharge": 1.0} for days in (DAYS[:2], DAYS[2:]))
    file = workbook(tmp_path, early=early, late=late)
    with pytest.raises(InputError, match=r"early and late.*book.xlsx\|layername=early"):
        imported(tmp_path, file)
    series, _ = imported(tmp_path, f"{file}|layername=early", f"{file}|layername=late")
    assert series["date"].dt.strftime("%F").tolist() == list(DAYS)


def test_a_sheet_with_other_variables_is_named(tmp_path):
    weather = {"date": DAYS, "precipitation": 1.0, "temperature": 9.0}
    file = workbook(tmp_path, weather=weather, river={"date": DAYS, "discharge": 1.0})
    assert "layername=river" in imported(tmp_path, file)[1][0]


def test_a_cover_sheet_with_a_date_is_not_the_table(tmp_path):
    cover, data = {"Date": ["today"]}, {"Date": DAYS, "Flow (l/s)": 500.0}
    series, warnings = imported(tmp_path, workbook(tmp_path, cover=cover, empty={}, data=data))
    assert (series["discharge"].tolist(), list(warnings)) == ([0.5] * 4, [])
