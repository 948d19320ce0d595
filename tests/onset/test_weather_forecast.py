"""Weather forecasts as they are downloaded give what the plain table gives."""

import pandas as pd
import pytest

from floodxai import InputError
from floodxai.io.frames import as_input
from floodxai.onset.weather_forecast import read_weather_forecast

GAUGES = pd.DataFrame(
    {"latitude": [60.0, 62.0], "longitude": [100.0, 100.0]}, pd.Index(["a", "b"], name="site")
)
PLACE = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
ONE_PLACE = PLACE + "60.0,100.0,200.0,0,GMT,GMT\n\n"
TWO_PLACES = f"location_id,{PLACE}0,62.1,100.0,200.0,0,GMT,GMT\n1,60.1,100.0,200.0,0,GMT,GMT\n\n"


def read(tmp_path, text, gauges=GAUGES, columns=None):
    """Each member's temperature and precipitation by gauge, on its only day."""
    (tmp_path / "weather.csv").write_text(text, encoding="utf-8")
    source = as_input(tmp_path / "weather.csv", "weather_forecast")
    members = read_weather_forecast(source, gauges, columns)
    return [
        {
            row.site: (row.temperature, pytest.approx(row.precipitation))
            for row in own.dropna().itertuples()
        }
        for own in members
    ]


def test_open_meteos_days_hold_for_every_gauge(tmp_path):
    days = (
        "time,temperature_2m_max (°F),temperature_2m_min (°F),precipitation_sum (inch)\n"
        "2024-04-16,50,32,0.5\n"
    )
    assert read(tmp_path, ONE_PLACE + days) == [{"a": (5, 12.7), "b": (5, 12.7)}]


def test_open_meteos_hourly_ensemble_keeps_every_member(tmp_path):
    header = (
        "time,temperature_2m (°C),temperature_2m_member01 (°C),temperature_2m_member02 (°C),"
        "precipitation (mm),precipitation_member01 (mm),precipitation_member02 (mm)\n"
    )
    # Each stamp ends its hour of precipitation.
    stamps = pd.date_range("2024-04-16 01:00", periods=24, freq="h")
    hours = "".join(f"{stamp:%Y-%m-%dT%H:%M},8,-5,15,0,0.5,1\n" for stamp in stamps)
    members = read(tmp_path, ONE_PLACE + header + hours)
    assert [member["a"] for member in members] == [(8, 0), (-5, 12), (15, 24)]


def test_members_side_by_side_in_a_plain_table_are_an_ensemble(tmp_path):
    table = (
        "date,temperature_2m_member0,temperature_2m_member1,precipitation_member0,"
        "precipitation_member1\n2024-04-16,3,7,1,2\n"
    )
    assert [member["b"] for member in read(tmp_path, table)] == [(3, 1), (7, 2)]


def test_each_gauge_takes_the_nearest_of_several_locations(tmp_path):
    days = (
        "location_id,time,temperature_2m_mean (°C),precipitation_sum (mm)\n"
        "0,2024-04-16,-2,1\n1,2024-04-16,6,3\n"
    )
    assert read(tmp_path, TWO_PLACES + days) == [{"a": (6, 3), "b": (-2, 1)}]
    with pytest.raises(InputError, match="Give the sites"):
        read(tmp_path, TWO_PLACES + days, GAUGES[[]])


@pytest.mark.parametrize(
    "text",
    [
        "date,t2m,precipitation\n2024-04-16,3,1\n",
        ONE_PLACE + "time,precipitation_sum (mm)\n2024-04-16,1\n",
    ],
)
def test_a_forecast_whose_temperature_is_not_found_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"no (column called )?temperature"):
        read(tmp_path, text)


def test_the_series_names_of_columns_hold_where_the_forecast_has_them(tmp_path):
    table = "date,Ensemble,T2M,precipitation\n2024-04-16,1,3,1\n2024-04-16,2,7,2\n"
    members = read(tmp_path, table, columns={"temperature": "t2m", "precipitation": "prcp"})
    assert [member["a"] for member in members] == [(3, 1), (7, 2)]
