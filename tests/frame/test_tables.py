import sqlite3

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.io.styles import Categories
from floodxai.io.tables import Column, read_table, unique_rows, write_table

COLUMNS = {"site": Column("text"), "date": Column("date"), "flow": Column("number")}
CLEAN = "site,date,flow\n01013500,2024-01-31,1234.5\n01013500,2024-02-01,\nNA,2024-02-02,-0.25\n"
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Flows, by site\nExported today\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "footer": CLEAN + "\nTotal,,1234.25\nSource: the river agency\n",
    "case and spaces": CLEAN.replace("site,date,flow", " SITE , Date,Flow "),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
    "month first": CLEAN.replace("2024-01-31", "01/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", "31-Jan-2024").replace("2024-02-01", "Feb 1 2024"),
    "compact dates": CLEAN.replace("2024-0", "20240").replace("1-31", "131").replace("2-0", "20"),
    "missing words": CLEAN.replace("01,\n", "01,N/A\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


def read(tmp_path, text, columns=COLUMNS):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv", columns).reset_index(drop=True)


def test_the_clean_table(tmp_path):
    table = read(tmp_path, CLEAN)
    assert table["site"].tolist() == ["01013500", "01013500", "NA"]
    assert table["date"].tolist() == list(pd.date_range("2024-01-31", periods=3))
    np.testing.assert_array_equal(table["flow"], [1234.5, np.nan, -0.25])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, variant):
    pd.testing.assert_frame_equal(read(tmp_path, VARIANTS[variant]), read(tmp_path, CLEAN))


def test_a_spreadsheet_with_a_title_and_a_cover_sheet(tmp_path):
    clean = read(tmp_path, CLEAN)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Flows"]}).to_excel(book, sheet_name="cover", index=False)
        clean.to_excel(book, sheet_name="data", index=False, startrow=3)
    found = read_table(tmp_path / "t.xlsx", COLUMNS).reset_index(drop=True)
    pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,01/02/2024,1", "day-first or month-first"),
        ("a,31/01/24,1", "two digits"),
        ("a,2024-13-01,1", "'2024-13-01' in row 2"),
        ("a,2024,1", "not a date"),
        ("a,2024-01-01,Ice", "'Ice' in row 2"),
        ('a,2024-01-01,"1,234"', "decimal comma or a thousands separator"),
        ("a,2024-01-01,1,5", "more cells than the header"),
    ],
)
def test_an_ambiguous_cell_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"site,date,flow\n{row}\n")


def test_the_separator_is_found_without_any_known_name(tmp_path):
    table = read(tmp_path, "a;b;c\n1,5;2,5;yes\n3,5;4,5;no\n", {})
    assert table.to_dict("list") == {"a": [1.5, 3.5], "b": [2.5, 4.5], "c": ["yes", "no"]}


def test_only_words_become_gaps(tmp_path):
    columns = {"flow": Column("number", words_are_gaps=True)}
    assert read(tmp_path, "a,flow\nx,Ice\nx,#DIV/0!\nx,2\n", columns)["flow"].count() == 1
    with pytest.raises(InputError, match=r"'\(3.2\)' in row 3"):
        read(tmp_path, "a,flow\nx,Ice\nx,(3.2)\n", columns)


def test_a_missing_column_lists_those_present(tmp_path):
    with pytest.raises(InputError, match=r"no column called flow.*site, date, q"):
        read(tmp_path, CLEAN.replace("flow", "q"))


def test_a_last_site_named_like_a_footer_is_kept(tmp_path):
    assert len(read(tmp_path, CLEAN + "Source,2024-02-03,7\n")) == 4


def test_repeats_are_dropped_and_conflicts_refused(tmp_path):
    repeated = read(tmp_path, CLEAN + "NA,2024-02-02,-0.25\n")
    assert len(unique_rows(repeated, ["site", "date"], "t.csv")) == 3
    with pytest.raises(InputError, match="disagree about site NA"):
        unique_rows(read(tmp_path, CLEAN + "NA,2024-02-02,9\n"), ["site", "date"], "t.csv")


@given(st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from([",", ";", "\t"]))
def test_numbers_survive_any_separator(tmp_path_factory, numbers, separator):
    decimal = "," if separator == ";" else "."
    text = pd.DataFrame({"id": "a", "flow": numbers}).to_csv(sep=separator, decimal=decimal)
    found = read(tmp_path_factory.mktemp("t"), text, {"flow": Column("number")})
    assert found["flow"].tolist() == numbers


@given(st.text('site,dflow;\t\n"0123.-/ :', max_size=80))
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, text):
    try:
        table = read(tmp_path_factory.mktemp("t"), "site,date,flow\n" + text)
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert list(table.columns[:3]) == list(COLUMNS)


def test_text_stays_text_in_a_spreadsheet_and_reads_back(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-5", "plain"]
    write_table(pd.DataFrame({"site": names, "flow": -1.5}), tmp_path / "t.csv")
    assert "\n'=1+1,-1.5\n'@SUM(A1),-1.5\n-5," in (tmp_path / "t.csv").read_text()
    assert read_table(tmp_path / "t.csv", {"site": Column("text")})["site"].tolist() == names


def test_a_geopackage_holds_its_style(tmp_path):
    layer = geopandas.GeoDataFrame({"it's": ["<a>"]}, geometry=[shapely.Point(0, 0)], crs=4326)
    write_table(layer, tmp_path / "t.gpkg", Categories([("<a>", "#000000", "A")], "it's"))
    (style,) = sqlite3.connect(tmp_path / "t.gpkg").execute("SELECT styleQML FROM layer_styles")
    assert 'value="&lt;a&gt;"' in style[0]
    assert read_table(tmp_path / "t.gpkg", {})["it's"].tolist() == ["<a>"]
