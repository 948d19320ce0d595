"""Agencies' layouts, with invented values."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import floodxai
from floodxai import InputError

CFS = 0.3048**3


@pytest.fixture
def run(tmp_path):
    def run(files, encoding="utf-8", **options):
        for name, text in files.items():
            if text is not None:
                (tmp_path / name).write_text(text, encoding)
        run.result = floodxai.import_series(
            files=[tmp_path / name for name in files],
            output=tmp_path / "out/series.parquet",
            sites_output=tmp_path / "out/sites.parquet",
            no_report=True,
            **options,
        )
        run.sites = pd.read_parquet(tmp_path / "out/sites.parquet").set_index("site")
        return pd.read_parquet(tmp_path / "out/series.parquet")

    return run


def holds(table, **columns):
    for name, expected in columns.items():
        found = table[name].astype("str") if name == "date" else table[name]
        assert found.tolist() == pytest.approx(expected, nan_ok=True), name


def api(rows, kind):
    usual = {"monitoring_location_id": "USGS-01000001", "parameter_code": "00060"}
    rows = [{**usual, "unit_of_measure": "ft^3/s", "qualifier": None, **row} for row in rows]
    if kind == "csv":
        return {"api.csv": pd.DataFrame(rows).assign(x=-89.5, y=43.0).to_csv(index=False)}
    point = {"type": "Point", "coordinates": [-89.5, 43.0]}
    features = [{"type": "Feature", "geometry": point, "properties": row} for row in rows]
    return {"api.json": json.dumps({"type": "FeatureCollection", "features": features})}


def daily(day, value, **others):
    return {"time": f"2025-01-0{day}", "value": value, "statistic_id": "00003", **others}


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_the_usgs_api_gives_daily_means_in_their_stated_units(run, kind):
    rows = [
        daily(2, "200", qualifier=["ESTIMATED", "ICE"]),
        daily(1, "100"),
        daily(1, "900", statistic_id="00001"),
        daily(1, "2.5", parameter_code="00065", unit_of_measure="ft"),
        daily(1, "4", parameter_code="00010", unit_of_measure="degC"),
    ]
    place = "x,y,monitoring_location_number,monitoring_location_name,drainage_area\n"
    series = run(api(rows, kind) | {"places.csv": place + "-89.5,43,01000001,A CREEK,10\n"})
    holds(series, site=["01000001"] * 2, discharge=[100 * CFS, 200 * CFS], level=[76.2, np.nan])
    holds(series, ice_code=[np.nan, "stable_ice"])
    assert "temperature" not in series
    holds(run.sites, name=["A CREEK"], latitude=[43], area_km2=[25.89988])


def test_continuous_values_make_days_in_the_zone_that_is_set(run):
    times = pd.date_range("2025-01-01 06:00", periods=48, freq="h", tz="UTC")
    rows = [
        {"time": time.isoformat(), "value": str(100 + 100 * (hour // 24)), "statistic_id": "00011"}
        for hour, time in enumerate(times)
    ]
    holds(run(api(rows, "json"), time_zone="America/Chicago"), discharge=[100 * CFS, 200 * CFS])
    run(api(rows, "csv"))
    assert "time_zone" in run.result.warnings[0]


def test_of_two_sensors_that_disagree_the_user_names_one(run):
    files = api([daily(1, "1", time_series_id="a"), daily(1, "2", time_series_id="b")], "csv")
    with pytest.raises(InputError, match=r"a, b\. Name one in discharge_column"):
        run(files)
    holds(run(files, discharge_column="b"), discharge=[2 * CFS])


PEAKS = "agency_cd\tsite_no\tpeak_dt\tpeak_va\tpeak_cd\n5s\t15s\t10d\t8s\t33s\n" + "".join(
    f"USGS\t01000001\t{row}\n"
    for row in (
        "1889-00-00\t9000\t7",
        "1935-11-00\t500\t",
        "2001-06-08\t999\t2,5",
        "2002-01-01\t\t",
    )
)


@pytest.mark.parametrize("kind", ["rdb", "csv", "json"])
def test_annual_peaks_say_how_much_of_their_date_is_known(run, kind):
    rows = [
        {"year": 1889, "month": None, "day": None, "value": "9000", "qualifier": ["HISTORIC"]},
        {"year": 1935, "month": 11, "day": None, "value": "500"},
        {"year": 2001, "month": 6, "day": 8, "value": "999"},
        {"year": 2001, "month": 6, "day": 8, "value": "12", "parameter_code": "00065"},
    ]
    rows = [{**row, "water_year": row["year"] + (row["month"] == 11)} for row in rows]
    peaks = run({"peaks.rdb": PEAKS} if kind == "rdb" else api(rows, kind))
    holds(peaks, date=["1889-01-01", "1935-11-01", "2001-06-08"], water_year=[1889, 1936, 2001])
    holds(peaks, peak=[9000 * CFS, 500 * CFS, 999 * CFS], systematic=[False, True, True])
    holds(peaks, date_precision=["year", "month", "day"])
    assert "discharge" not in peaks


def test_peaks_stay_out_of_a_series(run, tmp_path):
    files = {"peaks.rdb": PEAKS} | api([daily(1, "100")], "csv")
    holds(run(files, peaks_output=tmp_path / "peaks.csv"), discharge=[100 * CFS])
    holds(pd.read_csv(tmp_path / "peaks.csv"), codes=["7", np.nan, "2,5"])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff ID,Date,Parameter/Paramètre,Value/Valeur,Symbol/Symbole\n"
        "05AA001,2023-01-01,water level/niveau,1.25,\n05AA001,2023-01-01,discharge/débit,4.5,B\n",
        " ID,Date,Parameter/Paramètre,Value/Valeur,Symbol/Symbole\n"
        + "".join(
            f"05AA001,2023-01-01T{hour:02}:00:00Z,{rest}\n"
            for hour in range(24)
            for rest in ("46,1.25,", "47,4.5,ICE", "5,0.1,")
        ),
        " ID,Date,Water Level / Niveau d'eau (m),Grade,Symbol / Symbole,QA/QC,"
        "Discharge / Débit (cms),Grade,Symbol / Symbole,QA/QC\n"
        + "".join(f"05AA001,2023-01-01T{h:02}:00:00-07:00,1.25,,,1,4.5,,B,1\n" for h in range(24)),
        "x,y,IDENTIFIER,STATION_NUMBER,DATE,LEVEL,DISCHARGE,DISCHARGE_SYMBOL_EN\n"
        "-114,49,05AA001.2023-01-01,05AA001,2023-01-01,1.25,4.5,Ice Conditions\n",
    ],
    ids=["daily", "real time", "Datamart", "GeoMet"],
)
def test_canadas_services_agree(run, text):
    series = run({"canada.csv": text})
    holds(series, site=["05AA001"], date=["2023-01-01"], discharge=[4.5], level=[125])
    holds(series, ice_symbols=["B"], ice_code=["stable_ice"])


def test_grdc_netcdf_gives_each_station_its_own_record(run, tmp_path):
    flow = (("time", "id"), [[np.nan, 1], [5, np.nan], [6, 3]], {"units": "m3/s"})
    details = {"area": ("id", [120.0, -999]), "geo_y": ("id", [45.0, 46]), "geo_x": ("id", [4, 5])}
    axes = {"time": pd.date_range("2001-01-01", periods=3), "id": [41, 42]}
    xr.Dataset({"runoff_mean": flow, **details}, axes).to_netcdf(tmp_path / "GRDC-Daily.nc")
    series = run({"GRDC-Daily.nc": None})
    holds(series, site=["41"] * 2 + ["42"] * 3, discharge=[5, 6, 1, np.nan, 3])
    holds(run.sites, area_km2=[120, np.nan], latitude=[45, 46])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "CAMELS_DE_hydromet_timeseries_DE110000.csv",
            "date,discharge_vol_obs,discharge_spec_obs,water_level_obs,precipitation_mean,"
            "precipitation_max,radiation_global_mean,temperature_mean\n2001-01-01,8,2,52,3,9,100,4\n",
            {"site": ["DE110000"], "level": [52], "radiation": [8.64]},
        ),
        (
            "camels_gb_v2_hydromet_daily_timeseries_12007_19701001-20220930.csv",
            "date,precipitation_cehgear,precipitation_haduk,temperature_chess,temperature_haduk,"
            "discharge_spec,discharge_vol\n2001-01-01,NaN,3,NaN,4,2,8\n",
            {"site": ["12007"]},
        ),
        (
            "CAMELS_CH_obs_based_2004.csv",
            "date;discharge_vol(m3/s);discharge_spec(mm/d);waterlevel(m);precipitation(mm/d);"
            "temperature_mean(°C)\n2001-01-01;8;2;429.1;3;4\n",
            {"site": ["2004"], "level": [42910]},
        ),
        (
            "CAMELS_FR_tsd_A105003001.csv",
            "# Station code : A105003001\ntsd_date;tsd_q_l;tsd_q_mm;tsd_prec;tsd_temp\n"
            "20010101;8000;2;3;4\n",
            {"site": ["A105003001"]},
        ),
    ],
    ids=["DE", "GB", "CH", "FR"],
)
def test_members_of_the_camels_family(run, name, text, expected):
    sites = (
        f"gauge_id,water_body_name,gauge_lat,gauge_lon,area\n{expected['site'][0]},Ach,48,8,346\n"
    )
    series = run({name: text, "topographic_attributes.csv": sites})
    holds(series, discharge=[8], runoff=[2], precipitation=[3], temperature=[4], **expected)
    holds(run.sites, area_km2=[346], river=["Ach"])


def test_hourly_camels_gb_is_in_millimetres_an_hour_and_metres(run):
    text = "date,precipitation_cehgear,precipitation_gradgb,discharge_spec,discharge_vol,level\n"
    times = pd.date_range("2001-01-01", periods=25, freq="h")
    text += "".join(f"{time},NaN,0.5,0.1,8,0.52\n" for time in times)
    series = run({"camels_gb_v2_hydromet_hourly_timeseries_12007_1-2.csv": text}).dropna()
    holds(series, date=["2001-01-01"], precipitation=[12], runoff=[2.4], level=[52])


PLACE = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"


def test_open_meteo_serves_each_gauge_from_its_nearest_location(run):
    text = f"location_id,{PLACE}0,45,4,9,3600,CET,CET\n1,50,9,9,3600,CET,CET\n\n"
    text += "location_id,time,rain_sum (inch),precipitation_sum (inch),temperature_2m_max (°F),"
    text += "temperature_2m_min (°F)\n0,2001-01-01,0,1,50,32\n0,2001-01-02,0,0,50,32\n"
    text += "1,2001-01-01,0,2,68,50\n1,2001-01-02,0,0,68,50\n"
    gauge = {"g.csv": "date,discharge\n2001-01-01,7\n", "s.csv": "site,lat,lon\ng,50.1,9\n"}
    series = run({"meteo.csv": text, **gauge}).drop_duplicates("site")
    holds(series, site=["g", "meteo_0"], precipitation=[50.8, 25.4], temperature=[15, 5])


def test_open_meteos_hours_keep_their_zone_and_their_showers(run):
    def hourly(columns, values):
        times = pd.date_range("2001-01-01 01:00", periods=24, freq="h")
        rows = "".join(f"{time:%Y-%m-%dT%H:%M},{values}\n" for time in times)
        return {"meteo.csv": f"{PLACE}45,4,9,-18000,EST,EST\n\ntime,{columns}\n{rows}"}

    files = hourly("rain (mm),showers (mm),snowfall (cm)", "1,2,0.7")
    holds(run(files).dropna(), date=["2001-01-01"], precipitation=[96])
    assert run(files, keep_times=True)["date"][0] == pd.Timestamp("2001-01-01 06:00")
    with pytest.raises(InputError, match="leaves out showers"):
        run(hourly("rain (mm)", "1"))


def test_noaas_levels_are_verified_or_else_preliminary(run):
    text = '"Date","Time (GMT)","Predicted (ft)","Preliminary (ft)","Verified (ft)"\n'
    text += '"2015/10/03","01:00","9","-","1"\n"2015/10/03","02:00","9","2","-"\n'
    series = run({"CO-OPS_8638610_wl.csv": text}, keep_times=True)
    holds(series, site=["8638610"] * 2, level=[30.48, 60.96])


def test_weather_flow_and_extremes_may_each_have_a_file(run):
    files = {
        "meteo.csv": "date,precip(mm/day)\n13/01/1981,8\n",
        "flow.csv": "Date,Discharge (m3/s),Discharge (mm/d)\n13/01/1981,0.3,0.6\n",
        "low.csv": "date,Tmin\n1981-01-13,-4\n",
        "high.csv": "date,TX\n1981-01-13,10\n",
    }
    named = {"discharge_column": "Discharge (m3/s)", "maximum_temperature_column": "TX"}
    holds(run(files, site="g", **named), precipitation=[8], discharge=[0.3], temperature=[3])
    run(files, **named)
    assert "set site" in run.result.warnings[0]
    with pytest.raises(InputError, match="no column called Regen"):
        run(files, site="g", precipitation_column="Regen", **named)


def test_megalitres_are_converted_and_refused_as_cumecs(run):
    rows = "".join(f"2011-01-{day:02},864,10\n" for day in range(1, 31))
    sites = {"sites.csv": "site,latitude,longitude,area (mi2)\ng,-15,145,100\n"}
    holds(run({"g.csv": "Date,Flow_ML,Precip_mm\n" + rows, **sites})[:1], discharge=[10])
    holds(run.sites, area_km2=[258.9988])
    with pytest.raises(InputError, match=r"impossible.*discharge_unit"):
        run({"g.csv": "Date,discharge,Precip_mm\n" + rows, **sites})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("site;date;discharge\nMüglitz;25.03.2021;1,5\n", "cp1252"),
        ("site\tdate\tdischarge\nMüglitz\t25.03.2021\t1,5\n", "utf-16"),
        ("site,date,Discharge (ML/d)\nMüglitz,2021-03-25,129.6\n", "utf-8"),
        ("site,date,discharge\nMu\u0308glitz\0,2021-03-25,1.5\n", "utf-8"),
        ("site,date,discharge\n,,-\nMüglitz,2021-03-25,1.5\n", "utf-8"),
        ("site,date,discharge\n,,l/s\nMüglitz,2021-03-25,1500\n", "utf-8"),
        ("site,date,discharge\nMüglitz,2021-03-25T00:00:00+10:00,1.5\n", "utf-8"),
    ],
)
def test_ordinary_tables(run, text, encoding):
    holds(run({"a.csv": text}, encoding), site=["Müglitz"], date=["2021-03-25"], discharge=[1.5])


def test_rain_stamped_at_midnight_fell_the_day_before(run):
    times = pd.date_range("2020-06-02 06:00", periods=8, freq="6h")
    rows = "".join(f"{time},{40 * (index == 3)}\n" for index, time in enumerate(times))
    series = run({"a.csv": "date,precipitation\n" + rows}).dropna()
    holds(series, date=["2020-06-02", "2020-06-03"], precipitation=[40, 0])


def test_kept_times_with_and_without_a_zone_are_not_mixed(run):
    files = {
        "a.csv": "date,discharge\n2020-01-01 01:00Z,1\n2020-01-01 02:00Z,2\n",
        "b.csv": "date,level\n2020-01-01 02:00,10\n2020-01-01 03:00,20\n",
    }
    with pytest.raises(InputError, match="Set the time zone"):
        run(files, site="g", keep_times=True)
    holds(
        run(files, site="g", keep_times=True, time_zone="UTC+1"), discharge=[1, 2], level=[10, 20]
    )


def test_a_record_shorter_than_a_day_keeps_its_times(run):
    text = "date,discharge\n2020-01-01 01:00-07:00,1\n2020-01-01 01:05-07:00,2\n"
    holds(
        run({"a.csv": text}), date=["2020-01-01 08:00:00", "2020-01-01 08:05:00"], discharge=[1, 2]
    )
    assert "times were kept" in run.result.warnings[0]
