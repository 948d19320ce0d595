"""Made-up tides in the layouts of NOAA's downloads and others."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from floodxai import InputError
from floodxai.roads.factors import tide_factors
from floodxai.roads.inputs.tide import TideFormat, read_tide
from floodxai.roads.weather import Event
from floodxai.series.time import Clock, parse_zone

HOURS = pd.date_range("2015-10-03", periods=49, freq="h")
PREDICTED = (0.5 + 0.4 * np.cos(np.arange(49) * np.pi / 6.2)).round(3)
OBSERVED = PREDICTED + 1
TURNS = pd.date_range("2015-10-02 22:00", periods=10, freq="372min")
NEW_YORK = "America/New_York"


def tide_of(file, zone="UTC", **form):
    return read_tide([file], Clock(parse_zone(zone)), TideFormat(**form))


def levels(file, **form):
    return tide_of(file, **form).levels(HOURS.tz_localize("UTC"))


def run(bench, tide, **more):
    rain = bench.series("rain.csv", HOURS[1], rain=np.zeros(48))
    return bench.events(rain=rain, tide=tide, **{"time_zone": "UTC", "earlier_rain": 0} | more)


def web_csv(bench, verified, preliminary, zone="GMT"):
    hour = np.arange(49)
    columns = {
        "Date": HOURS.strftime("%Y/%m/%d"),
        f"Time ({zone})": HOURS.strftime("%H:%M"),
        "Predicted (m)": PREDICTED,
        "Preliminary (m)": np.where(np.isin(hour, preliminary), OBSERVED, np.nan),
        "Verified (m)": np.where(np.isin(hour, verified), OBSERVED, np.nan),
    }
    return bench.text("t.csv", pd.DataFrame(columns).to_csv(index=False, na_rep="-", quoting=1))


@pytest.mark.parametrize("verified", [0, 24, 49])
def test_preliminary_levels_are_observations(bench, verified):
    file = web_csv(bench, range(verified), range(verified, 49))
    np.testing.assert_allclose(levels(file), OBSERVED)
    np.testing.assert_allclose(levels(file, column="predicted"), PREDICTED)


def test_predictions_never_fill_a_gap_in_observations(bench):
    assert np.isnan(levels(web_csv(bench, range(10), range(20, 49)))[10:20]).all()
    result, rows = run(bench, web_csv(bench, [], range(24)), tide_offset=0)
    assert rows["TD_Count"][0] == 24
    assert "predictions were not used" in result.warnings[0]
    result, rows = run(bench, web_csv(bench, [], []), tide_offset=0)
    assert rows["Max_1TD"][0] == 0.9
    assert "no observed level" in result.warnings[0]


@pytest.mark.parametrize(("stated", "utc_hour"), [("LST", 5), ("LST/LDT", 4), ("GMT", 0)])
def test_the_zone_of_the_header(bench, stated, utc_hour):
    file = web_csv(bench, range(49), [], stated)
    assert tide_of(file, NEW_YORK).start == pd.Timestamp(2015, 10, 3, utc_hour, tz="UTC")
    if utc_hour:
        with pytest.raises(InputError, match="tide_time_zone"):
            tide_of(file, "UTC")


@pytest.mark.parametrize(
    ("header", "rest"),
    [
        ("Water Level, Sigma, O or I (for verified), F, R, L, Quality ", ",0.02,0,0,0,0,v"),
        ("Water Level, Sigma, I, L", ",0.02,0,0"),
        ("Prediction", ""),
    ],
)
def test_the_api_does_not_state_its_unit(bench, header, rest):
    rows = [f"{t:%Y-%m-%d %H:%M},{m / 0.3048}{rest}" for t, m in zip(HOURS, OBSERVED, strict=True)]
    file = bench.text("t.csv", "\n".join([f"Date Time, {header}", *rows]))
    np.testing.assert_allclose(levels(file, unit="feet"), OBSERVED)
    with pytest.raises(InputError, match="tide_unit"):
        levels(file)


@pytest.mark.parametrize("clock", ["%H:%M", "%I:%M %p"])
@pytest.mark.parametrize(("zone", "utc_hour"), [("LST", 5), ("LST_LDT", 4), ("LST/LDT", 4)])
@pytest.mark.parametrize(
    ("units", "header", "high", "low"),
    [
        ("Feet and Centimeters", "Pred(Ft)\tPred(cm)", "3.35\t\t102\t\t", "0.72\t\t22\t\t"),
        ("Feet", "Pred", "3.3465", "0.7218"),
        ("Metric", "Pred", "1.02", "0.22"),
    ],
)
@pytest.mark.parametrize("ending", ["txt", "csv"])
def test_tide_tables(bench, clock, zone, utc_hour, units, header, high, low, ending):
    top = ["NOAA/NOS/CO-OPS", "StationName: TEST", "From: 20151002 22:00 - 20151005 05:48"]
    top += [f"Units: {units}", f"Time Zone: {zone}", "Datum: MLLW", "Interval Type: High/Low", ""]
    rows = [
        f"{time:%Y/%m/%d\t%a\t{clock}}\t" + (f"{low}\tL" if n % 2 else f"{high}\tH")
        for n, time in enumerate(TURNS)
    ]
    lines = [*top, f"Date \t\tDay\tTime\t{header}\tHigh/Low", *rows]
    if ending == "csv":
        lines = [",".join(filter(None, line.split("\t"))) for line in lines]
    file = bench.text(f"t.{ending}", "\n".join(lines) + "\n")
    tide = tide_of(file, NEW_YORK, offsets_m=[-0.5])
    found = tide.levels((TURNS + pd.Timedelta(hours=utc_hour)).tz_localize("UTC"))
    np.testing.assert_allclose(found, [0.52, -0.28] * 5, atol=1e-4)
    with pytest.raises(InputError, match=r"MLLW.*tide_offset"):
        tide_of(file, NEW_YORK)


@pytest.mark.parametrize(
    ("remark", "columns"),
    [
        ("", {"Level (m MLLW)": OBSERVED}),
        ("", {"tide_m_mllw": OBSERVED}),
        ("", {"Height (mCD)": OBSERVED}),
        ("", {"level": OBSERVED, "Datum": "Harbour zero"}),
        ("# Heights in metres above Chart Datum\n", {"height": OBSERVED}),
        ("Vertical datum: NGVD 29\n", {"level": OBSERVED}),
    ],
)
def test_a_stated_datum_needs_its_offset(bench, remark, columns):
    file = bench.text("t.csv", remark + bench.series("t.csv", HOURS[0], **columns).read_text())
    np.testing.assert_allclose(levels(file, offsets_m=[0]), OBSERVED)
    with pytest.raises(InputError, match="tide_offset"):
        levels(file, ground_datum=lambda: "NAVD88")


def test_segments_remember_the_datum_of_their_dem(bench):
    dem = bench.raster("dem.tif", np.tile(np.arange(-1, 29), (20, 1)))
    with rasterio.open(dem, "r+") as raster:
        raster.crs = "EPSG:32618+5703"
    roads = bench.layer("roads.gpkg", [shapely.LineString([(100, 55), (200, 55)])])
    cut, _ = bench.run("segment_roads", roads=roads, dem=dem)
    tide = bench.series("t.csv", HOURS[0], **{"Level (m NAVD 88)": OBSERVED})
    assert run(bench, tide, segments=cut.output)[1]["Max_1TD"][0] == 1.9
    with pytest.raises(InputError, match="tide_offset"):
        run(bench, tide)


def test_high_waters_alone_give_the_peak_and_no_duration(bench):
    file = bench.series("t.csv", TURNS[0], "744min", tide=[0.6, 1.2, 0.9, 0.7, 0.6])
    days = bench.text("e.csv", "date\n2015-10-03\n2015-10-04\n")
    result, rows = run(bench, file, events=days, high_tide=0.95)
    events = rows.groupby("event")[["Max_1TD", "TD_Count"]].first()
    np.testing.assert_allclose(events, [[1.2, np.nan], [0.7, 0]])
    assert "low_water" in result.warnings[0]
    day = Event("", *pd.date_range("2015-10-03", periods=2, tz="UTC"))
    full = bench.series("f.csv", TURNS[0], "372min", tide=[0.6, 0, 1.2, 0, 0.9, 0, 0.7, 0, 0.6])
    drawn = tide_factors(tide_of(file, low_water_m=0), day, 0.8)
    assert drawn == tide_factors(tide_of(full), day, 0.8)
    assert drawn["TD_Count"] > 0


def test_one_tide_a_day_has_a_curve_and_readings_twice_a_day_have_none(bench):
    file = bench.series("t.csv", HOURS[0], "744min", tide=[1, 0, 1, 0, 1], type=list("HLHLH"))
    assert levels(file)[19] == pytest.approx(0.55, abs=0.01)
    with pytest.raises(InputError, match="hides its peaks"):
        levels(bench.series("t.csv", HOURS[0], "12h", tide=[1, 0, 1, 0, 1]))


def test_the_tides_of_two_stations_are_never_mixed(bench):
    file = bench.series("t.csv", HOURS[0], tide=OBSERVED[:48], station=["Pier", "Creek"] * 24)
    with pytest.raises(InputError, match="several stations"):
        tide_of(file)
