from datetime import timedelta

import numpy as np
import pytest

from floodxai import InputError
from floodxai.io import units
from floodxai.io.missing import fill_values_in, is_fill
from floodxai.io.tables import Column, read_table

CUBIC_FOOT = 0.028316846592


@pytest.mark.parametrize(
    ("unit", "target", "value", "expected"),
    [
        ("kg m**-2 s**-1", "mm", 1e-4, 8.64),
        ("mm d-1", "mm", 3, 3),
        ("inches", "mm", 2, 50.8),
        ("m of water equivalent", "mm", 0.002, 2),
        ("tenths of a millimetre", "mm", 25, 2.5),
        ("1/10 mm", "mm", 25, 2.5),
        ("mm/3h", "mm", 1, 8),
        ("degF", "°C", 212, 100),
        ("K", "°C", 273.15, 0),
        ("0.1 °C", "°C", 45, 4.5),
        ("degrees_Celsius", "°C", 4, 4),
        ("W m-2", "MJ/m²", 100, 8.64),
        ("kW-hr/m^2/day", "MJ/m²", 1, 3.6),
        ("ft³/s", "m³/s", 1, CUBIC_FOOT),
        ("cubic feet per second", "m³/s", 1, CUBIC_FOOT),
        ("m³·s⁻¹", "m³/s", 2, 2),
        ("ML/d", "m³/s", 86.4, 1),
        ("ML", "m³/s", 86.4, 1),
        ("acre-ft/day", "m³/s", 1.98347107, CUBIC_FOOT),
        ("l/s/km2", "mm/day", 1, 0.0864),
        ("US survey foot", "m", 3937, 1200),
        ("sq. miles", "km²", 1, 2.589988),
    ],
)
def test_known_answers(unit, target, value, expected):
    conversion = units.conversion(unit, target, "It", stepped=True)
    assert conversion.apply(value) == pytest.approx(expected)


def test_rates_and_amounts_differ():
    quarter = timedelta(minutes=15)
    assert units.conversion("mm/h", "mm", "It", stepped=True).apply(8, quarter) == 2
    assert units.conversion("mm", "mm/day", "It", stepped=True).apply(1, quarter) == 96
    with pytest.raises(InputError, match="cannot become m"):
        units.conversion("m/s", "m", "It")


@pytest.mark.parametrize(
    ("header", "target", "name", "unit"),
    [
        ("Rain in mm/h", "mm", "Rain", "mm/h"),
        ("rain_mm_h", "mm", "rain", "mm_h"),
        ("rain_in_mm", "mm", "rain", "mm"),
        ("rain_in", "mm", "rain", "in"),
        ("PrecipInches", "mm", "Precip", "Inches"),
        ("Rain (mm, gauge 3)", "mm", "Rain", "mm"),
        ("rain_10m", "mm", "rain_10m", None),
        ("precip_ind", "mm", "precip_ind", None),
        ("Flow_ML", "m³/s", "Flow", "ML"),
        ("flow_in", "m³/s", "flow_in", None),
        ("Discharge (daily mean)", "m³/s", "Discharge", None),
        ("Discharge, cubic feet per second (Mean)", "m³/s", "Discharge", "cubic feet per second"),
        ("temperature_2m", "°C", "temperature_2m", None),
        ("t_min", "°C", "t_min", None),
        ("Tmax °F", "°C", "Tmax", "°F"),
        ("Level (ft MLLW)", "m", "Level", "ft"),
        ("AreaSqKm", "km²", "Area", "Sq Km"),
    ],
)
def test_the_unit_in_a_header(header, target, name, unit):
    assert units.split_header(header, target, stepped=True) == (name, unit)


@pytest.mark.parametrize(
    "header", ["Q (furlongs)", "Q (m3/s x1000)", '"Q (m3/s, x1000)"', "Q_m3s_per_km2", "Q_mm"]
)
def test_an_unknown_stated_unit_is_refused(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"id,{header}\na,1\n")
    with pytest.raises(InputError, match="cannot become m³/s"):
        read_table(tmp_path / "t.csv", {"q": Column("number", unit="m³/s")})


def test_the_file_is_obeyed_and_a_setting_fills_what_it_leaves_open():
    assert units.conversion(None, "m", "It", given="ft").factor == 0.3048
    assert units.conversion("Airport", "m", "It", given="ft").factor == 0.3048
    with pytest.raises(InputError, match="says its unit is m, and level_unit says ft"):
        units.conversion("m", "m", "It", given="ft", option="level_unit")


@pytest.mark.parametrize("text", ["id,Area (mi²)\na,2\n", "id,area\n,sq mi\na,2\nb,3\n"])
def test_a_named_column_is_found_and_converted_by_its_unit(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    table = read_table(tmp_path / "t.csv", {"area_km2": Column("number", unit="km²")})
    assert table["area_km2"].iloc[0] == pytest.approx(5.179976)


def test_a_fill_value_is_judged_by_its_company():
    values = np.array([-95, -99, -104, 5, -99, 99.99], np.float32)
    groups = np.array([0, 0, 0, 1, 1, 1])
    assert np.flatnonzero(is_fill(values, groups=groups)).tolist() == [4]
    assert is_fill(values, groups=groups, impossible=values > 20)[5]
    assert fill_values_in(np.array([800, -999, 999, 65535.0])) == [-999, 65535]
