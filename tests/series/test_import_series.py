import contextlib
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floodxai
from floodxai import InputError
from floodxai.series.importing import import_files
from floodxai.series.sources import Choices

CFS = 0.3048**3


def form14(station="09386", year=2008):
    """Every level is 100 times the month plus the day, but for the odd cells of 1 to 4 May."""
    odd = {1: "I  236", 2: '770 <span title="x">^</span><П', 3: "- I", 4: "прмз", 5: "-5 X"}
    rows = "".join(
        f"<tr><td>{day}</td>"
        + "".join(
            f"<td width=50>{odd[day] if month == 5 and day in odd else 100 * month + day}</td>"
            for month in range(1, 13)
        )
        + "</tr>"
        for day in range(1, 32)
    )
    decade = "<tr><th>Декада</th></tr><tr><td>1</td>" + "<td>1</td>" * 12 + "</tr>"
    return (
        f"<table class=table><p id=kod_hpr>{station}</p><p id=year>{year}</p>"
        f"<p id=river_post>Alder - Bridge</p></table><table class=calend>{rows}{decade}</table>"
    )


# All values are invented.
FILES = {
    "grdc.txt": "# GRDC-No.: 42\n# River: RHÔNE\n# Latitude (DD): 45.5\n# Longitude (DD): 4.5\n"
    "# Catchment area (km²): 120.0\n# DATA\nYYYY-MM-DD;hh:mm; Original; Calculated; Flag\n"
    "2001-01-01;--:--; 5.0; -999.000; -999\n2001-01-02;--:--; 6.0; 6.5; 1\n"
    "2001-01-03;--:--; -999.000; -999.000; -999\n",
    "usgs.txt": "# USGS 01000001 A CREEK\nagency_cd\tsite_no\tdatetime\t9_00060_00001"
    "\t9_00060_00003\t9_00060_00003_cd\n5s\t15s\t20d\t14n\t14n\t10s\n"
    "USGS\t01000001\t2001-01-01\t900\t100\tA\n"
    "USGS\t01000001\t2001-01-02\t\tIce\tP\n# next\nagency_cd\tsite_no\tdatetime\t3_00065_00003\n"
    "5s\t15s\t20d\t14n\nUSGS\t01000002\t2001-01-01\t2.5\n",
    "02000001.dly": "2001 1 1    2.0000    0.6000  -99.0000    4.0000   -2.0000\r\n"
    "20011231    0.0000    0.6000    1.5000  -99.0000   -2.0000\r\n",
    "03000001_lump_cida_forcing_leap.txt": " 44.8\n 133\n 5000000\nYear Mnth Day Hr dayl(s) "
    "prcp(mm/day) srad(W/m2) tmax(C) tmin(C)\n2001 01 01 12\t40000\t3.0\t200\t2\t-6\n",
    "03000001_streamflow_qc.txt": "03000001 2001 01 01  999.00 A\n03000001 2001 01 02 -999.00 M\n",
    "hydat.csv": " ID,PARAM,Date,Value,SYM\n05AA001,1,2001/01/01,4.5,B\n05AA001,2,2001/01/01,1.25,"
    "\n\nDISCLAIMER\nNo warranty is given\n",
    "power.csv": "-BEGIN HEADER-\nNASA/POWER Daily Data\nLocation: latitude 45.6 longitude 4.6\n"
    "ALLSKY_SFC_SW_DWN  Irradiance (kW-hr/m^2/day)\n-END HEADER-\nYEAR,DOY,T2M,ALLSKY_SFC_SW_DWN\n"
    "2001,1,-3.5,2\n2001,2,-999,1\n",
    "form14.xls": form14(),
}


def write(folder, name, text=None):
    encoding = "latin-1" if name == "grdc.txt" else "utf-8"
    (folder / name).write_bytes((text or FILES[name]).encode(encoding))
    return folder / name


def run(folder, files, **options):
    outputs = {
        "output": folder / "out/series.parquet",
        "sites_output": folder / "out/sites.parquet",
    }
    result = floodxai.import_series(files=files, no_report=True, **outputs, **options)
    series, sites = (pd.read_parquet(path) for path in outputs.values())
    return series.set_index(["site", "date"]), sites.set_index("site"), result


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agencies")
    for name in FILES:
        write(folder, name)
    write(folder, "readme.txt", "Downloaded on a date, in a year.")
    packed = folder / "usgs.txt"
    packed.with_suffix(".txt.gz").write_bytes(gzip.compress(packed.read_bytes()))
    packed.unlink()
    return run(tmp_path_factory.mktemp("imported"), [folder])


@pytest.mark.parametrize(
    ("site", "day", "column", "expected"),
    [
        ("42", "2001-01-01", "discharge", 5),
        ("42", "2001-01-02", "discharge", 6.5),
        ("42", "2001-01-03", "discharge", np.nan),
        ("42", "2001-01-01", "radiation", 7.2),
        ("42", "2001-01-02", "temperature", np.nan),
        ("01000001", "2001-01-01", "discharge", 100 * CFS),
        ("01000001", "2001-01-02", "ice_code", "stable_ice"),
        ("01000002", "2001-01-01", "level", 76.2),
        ("02000001", "2001-01-01", "temperature", 1),
        ("02000001", "2001-12-31", "temperature", np.nan),
        ("02000001", "2001-12-31", "runoff", 1.5),
        ("03000001", "2001-01-01", "radiation", 8),
        ("03000001", "2001-01-01", "discharge", 999 * CFS),
        ("05AA001", "2001-01-01", "level", 125),
        ("05AA001", "2001-01-01", "ice_code", "stable_ice"),
        ("09386", "2008-01-01", "level", 101),
        ("09386", "2008-02-29", "level", 229),
        ("09386", "2008-05-01", "level", 236),
        ("09386", "2008-05-02", "ice_code", "breakup jam"),
        ("09386", "2008-05-03", "level", np.nan),
        ("09386", "2008-05-04", "ice_code", "stable_ice frozen"),
        ("09386", "2008-05-05", "level", -5),
        ("09386", "2008-05-05", "ice_code", "breakup"),
    ],
)
def test_a_folder_of_every_format(mixed, site, day, column, expected):
    assert mixed[0].loc[(site, pd.Timestamp(day)), column] == pytest.approx(expected, nan_ok=True)


def test_sites_carry_their_headers_and_their_counts_of_gaps(mixed):
    series, sites, result = mixed
    assert sites.loc["42", ["river", "latitude", "area_km2"]].tolist() == ["RHÔNE", 45.5, 120]
    assert sites["words"].to_dict() == dict.fromkeys(sites.index, 0) | {"01000001": 1}
    assert sites.loc[["42", "02000001", "03000001"], "sentinels"].tolist() == [2, 2, 1]
    assert len(series.loc["09386"]) == 366
    assert any("readme.txt" in entry.why for entry in result.dropped)


def test_a_plain_table_with_its_own_names_units_and_codes(tmp_path):
    text = "Gauge 7\nTag;Stage (m);T;Eis\n13.01.2020;1,25;32;3\n14.01.2020;n.g.;-1;12\n"
    text += "15.01.2020;2,5;50;\n"
    codes = write(tmp_path, "codes.csv", "code,state\n3,Stable ice\n12,breakup\n12,jam\n")
    series, sites, _ = run(
        tmp_path,
        [write(tmp_path, "own.csv", text)],
        site="007",
        date_column="Tag",
        level_column="Stage (m)",
        temperature_column="T",
        temperature_unit="F",
        ice_code_column="Eis",
        ice_codes=codes,
        missing_values=[-1],
    )
    np.testing.assert_allclose(
        series[["level", "temperature"]], [[125, 0], [np.nan] * 2, [250, 10]], atol=1e-9
    )
    assert series["ice_code"].dropna().tolist() == ["stable_ice", "breakup jam"]
    assert sites.loc["007", ["words", "sentinels"]].tolist() == [1, 1]


def test_the_output_imports_as_itself(tmp_path):
    floodxai.import_series(files=write(tmp_path, "form14.xls"), output=tmp_path / "once.csv")
    twice, _, _ = run(tmp_path, [tmp_path / "once.csv"])
    once = pd.read_csv(tmp_path / "once.csv")
    np.testing.assert_array_equal(twice["level"], once["level"])
    assert twice["ice_code"].fillna("").tolist() == once["ice_code"].fillna("").tolist()


def test_the_repeated_hour_of_autumn_stays_two_hours(tmp_path):
    rows = [("00:00", "EDT"), ("01:00", "EDT"), ("01:00", "EST"), ("02:00", "EST")]
    text = "agency_cd\tsite_no\tdatetime\ttz_cd\t1_00060\n5s\t15s\t20d\t6s\t14n\n" + "".join(
        f"USGS\t01\t2015-11-01 {time}\t{zone}\t{flow}\n" for flow, (time, zone) in enumerate(rows)
    )
    series, _, _ = run(tmp_path, [write(tmp_path, "iv.txt", text)], keep_times=True)
    assert series.loc["01"].index.hour.tolist() == [4, 5, 6, 7]


def test_files_that_disagree_are_named_unless_the_first_wins(tmp_path):
    files = [
        write(tmp_path, f"{name}.csv", f"site,date,discharge\na,2020-01-01,{value}\n")
        for name, value in (("new", 2), ("old", 3))
    ]
    with pytest.raises(InputError, match=r"new.csv and old.csv disagree about the discharge"):
        run(tmp_path, files)
    assert run(tmp_path, files, prefer_first=True)[0]["discharge"].tolist() == [2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "date,flow\n2020-01-01,1\n", "no column of any of"),
        ("a.csv", "date,discharge\n01/02/2020,1\n02/02/2020,1\n", "day-first or month-first"),
        ("a.csv", "date,discharge (buckets)\n2020-01-01,1\n", "cannot become m³/s"),
        ("a.csv", "year,month,day,level\n2021,2,30,1\n", "no valid date"),
        ("a.pdf", "%PDF", "no series in a known format"),
        ("a.csv.gz", "not packed", "cannot be unpacked"),
        ("a.xls", form14()[:3000], "31 days by 12 months"),
    ],
)
def test_bad_files_get_a_clear_refusal(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, [write(tmp_path, name, text)])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=15)
@given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, where, cut, noise):
    path = write(tmp_path_factory.mktemp("fuzz"), name)
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + noise + content[at + cut :])
    with contextlib.suppress(InputError):
        series = import_files([path], Choices()).series
        assert not series.duplicated(["site", "date"]).any()
        assert not np.isinf(series.select_dtypes("number")).any(axis=None)


def test_form_14_equals_an_independent_parse(shared, tmp_path):
    folder = shared / "gmvo_tunguska"
    series, sites, _ = run(tmp_path, [folder / "form14", folder / "stations.csv"])
    other = pd.read_csv(
        folder / "third_party_parsed_levels.csv.gz", dtype={"uid": str}, parse_dates=["date"]
    )
    both = other.join(series["level"], on=["uid", "date"]).dropna()
    assert len(both) >= 94_482
    assert (both["level"] == both["water_level"]).all()
    assert len(sites) == sites["latitude"].count() == 28


def test_native_mopex_equals_the_collections_table(shared, tmp_path):
    series, sites, _ = run(tmp_path, [shared / "mopex/native"])
    table = pd.read_parquet(shared / "mopex/daily.parquet", filters=[("site", "in", sites.index)])
    np.testing.assert_allclose(
        series, table.sort_values(["site", "date"])[list(series)], atol=0.006
    )


@pytest.mark.parametrize(
    ("path", "variable", "counts"),
    [
        ("formats_grdc", "discharge", {"123456789": 33}),
        ("formats_usgs", "discharge", {"03335000": 23_967, "03290500": 366, "01491000": 2}),
        ("formats_camels_gb", "runoff", {"12007": 10_227}),
        ("caravan", "runoff", {"camelsch_4001": 12_247, "lamah_1145": 13_514}),
        ("hydat", "discharge", {"04JD005": 17_898}),
        ("camels_us/short_native", "discharge", {"01022500": 1096}),
        ("formats_nasa_power", "temperature", {"POWER_Point_Daily_20080101_20241231_10M": 6210}),
    ],
)
def test_real_files_have_their_documented_days(shared, tmp_path, path, variable, counts):
    _, sites, _ = run(tmp_path, [shared / path])
    assert sites.loc[list(counts), f"{variable}_values"].to_dict() == counts
