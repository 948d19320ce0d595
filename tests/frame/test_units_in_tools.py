"""Any known unit, in any usual spelling, gives the same values in every tool. Data is simulated."""

import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai.mechanisms.inputs import read_classified
from floodxai.onset import inputs as onset
from floodxai.peaks.inputs import read_storms, read_training_events
from floodxai.runtime.errors import InputError
from floodxai.series.sites import read_sites
from floodxai.series.table import read_series

# Each unit's size in the first of its kind.
FLOW = {"m3/s": 1, "cfs": 0.028316846592, "ML/d": 1 / 86.4, "l/s": 0.001, "ft3/s": 0.028316846592}
DEPTH = {"mm": 1, "inches": 25.4, "cm": 10}
LEVEL = {"cm": 1, "m": 100, "ft": 30.48}
AREA = {"km2": 1, "mi2": 2.589988110336, "ha": 0.01, "acres": 0.0040468564224, "m2": 1e-6}
LENGTH = {"km": 1, "miles": 1.609344, "m": 0.001}
SPELLINGS = ["{} ({})", "{} [{}]", "{}_{}", "{} in {}", "row of units"]
DAYS = pd.date_range("2020-01-01", periods=200)

pytestmark = pytest.mark.parametrize("seed", range(10))


@pytest.fixture
def respelled(seed, tmp_path):
    """Writes a table with the named columns in other units, all in one of the spellings."""
    random, spelling = np.random.default_rng(seed), SPELLINGS[seed % len(SPELLINGS)]

    def write(file, table, **kinds):
        table, units = table.copy(), dict.fromkeys(table, "")
        for name, sizes in kinds.items():
            units[name] = random.choice(list(sizes))
            table[name] /= sizes[units[name]]
        if spelling == "row of units":
            table = pd.concat([pd.DataFrame([units]), table])
        else:
            table = table.rename(columns={n: spelling.format(n, units[n]) for n in kinds})
        table.to_csv(tmp_path / file, index=False)
        return tmp_path / file

    return write


def weather():
    day = np.arange(len(DAYS))
    flow = np.interp(day, [150, 152, 156], [2, 40, 2])
    return pd.DataFrame(
        {"site": "a", "date": DAYS.astype(str), "precipitation": 3.0 + 60 * (day == 151)}
    ).assign(discharge=flow, level=100 + 5 * flow, temperature=10.0)


def test_series(respelled, tmp_path):
    clean = weather()
    path = respelled("s.csv", clean, precipitation=DEPTH, discharge=FLOW, level=LEVEL)
    names = ["precipitation", "discharge", "level"]
    floodxai.import_series(files=[path], output=tmp_path / "i.csv", no_report=True)
    for table in (pd.read_csv(tmp_path / "i.csv"), read_series(path, names)):
        np.testing.assert_allclose(table[names], clean[names], rtol=1e-5)
    clean.to_csv(tmp_path / "clean.csv", index=False)
    read, expected = (onset.read_record(own)[0] for own in (path, tmp_path / "clean.csv"))
    for name in ("river", "precipitation", "temperature"):
        np.testing.assert_allclose(read.daily[name], expected.daily[name], rtol=1e-5)


@pytest.mark.parametrize("limit", [("threshold", 20, FLOW), ("action_stage", 200, LEVEL)])
def test_flood_events(respelled, tmp_path, limit):
    name, value, sizes = limit
    table = pd.DataFrame({"site": ["a"], "area": 120.0, "river_length": 25.0, name: float(value)})
    sites = respelled("g.csv", table, area=AREA, river_length=LENGTH, **{name: sizes})
    series = respelled("s.csv", weather(), precipitation=DEPTH, discharge=FLOW, level=LEVEL)
    floodxai.flood_events(series=series, sites=sites, output=tmp_path / "e.csv", no_report=True)
    (row,) = pd.read_csv(tmp_path / "e.csv").to_dict("records")
    assert [row[n] for n in ("peak", "area_km2", "river_length_km")] == pytest.approx([40, 120, 25])
    assert (row["start"][:10], row["rain_24h_mm"]) == ("2020-05-31", pytest.approx(63))
    assert read_sites(sites)["area_km2"][0] == pytest.approx(120)


def test_event_tables(respelled, tmp_path):
    step = np.arange(40.0)
    clean = pd.DataFrame({"site": "a", "area": 90.0, "peak": 20 + step, "rain": 30 + step})
    path = respelled("e.csv", clean, area=AREA, peak=FLOW, rain=DEPTH)
    names = ["area_km2", "peak", "rain_mm"]
    for table in (read_training_events(path, {}), read_storms(path, names[::2], {})):
        np.testing.assert_allclose(table[names], clean[["area", "peak", "rain"]])


def test_mechanism_tables(respelled):
    clean = pd.DataFrame({"site": ["a", "b"], "date": "2020-05-01", "mechanism": "snowmelt"})
    drivers = {"max_7day_precipitation": 80.0, "prior_30day_precipitation": 120.0}
    path = respelled("m.csv", clean.assign(**drivers), **dict.fromkeys(drivers, DEPTH))
    read = read_classified(path)
    assert read.loc[0, list(drivers)].to_dict() == pytest.approx(drivers)


def test_an_impossible_balance_is_refused_in_any_unit(respelled, tmp_path, seed):
    table = weather().assign(discharge=60.0)
    if seed % 2:
        hours = pd.date_range("2020-01-01", periods=24 * 60, freq="h", tz="UTC").astype(str)
        table = pd.DataFrame({"site": "a", "date": hours, "precipitation": 0.2, "discharge": 60.0})
    files = {
        "series": respelled("s.csv", table.assign(temperature=9), discharge=FLOW),
        "sites": respelled(
            "g.csv", pd.DataFrame({"site": ["a"], "lat": 50, "area": 100.0}), area=AREA
        ),
    }
    for tool in (floodxai.flood_events, floodxai.flood_mechanisms, floodxai.onset_table):
        with pytest.raises(InputError, match="which is impossible"):
            tool(**files, output=tmp_path / "o.gpkg")
