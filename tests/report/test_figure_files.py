import base64
import io
import re
import zipfile
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pytest
from affine import Affine
from rasterio.crs import CRS

from floodxai.app.results import ToolResult
from floodxai.io.grid import Grid
from floodxai.io.styles import Categories, Ranges
from floodxai.report import charts, figure_files, maps
from floodxai.report.page import render
from floodxai.runtime.result import Result, Section


def result_of(chart, *data, **options):
    figure = charts.on_axes("The town's floods. More words.", (6, 3), chart, *data, **options)
    return ToolResult("Test", Result("Found.", sections=[Section("Floods", [figure])]))


@pytest.fixture
def values(tmp_path):
    def saved(chart, *data, **options):
        _, table = result_of(chart, *data, **options).save_figures(tmp_path / "new" / "folder")
        return pd.read_csv(table, dtype={"y_name": str, "x_name": str})

    return saved


def files_of(page):
    archive = base64.b64decode(re.search(r'application/zip;base64,([^"]*)"', page)[1])
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        return {name: zipped.read(name).decode() for name in zipped.namelist()}


def test_lines_keep_their_dates_names_and_axes(values):
    days = pd.date_range("2021-07-13", periods=3)

    def hydrograph(axes):
        axes.plot(days, [1.5, 250.125, 3e-5], label="Ahr")
        axes.axhline(100, label="Bankfull")
        axes.set(ylabel="Discharge (m³/s)", yscale="log")

    table = values(hydrograph)
    river, bank = (table[table["series"] == name] for name in ("Ahr", "Bankfull"))
    assert river["y"].tolist() == [1.5, 250.125, 3e-5]
    assert pd.to_datetime(river["x_name"]).tolist() == days.tolist()
    assert set(table["y_axis"]) == {"Discharge (m³/s)"}
    assert set(bank["y"]) == {100} and bank["x"].isna().all()


def test_bars_keep_their_names_and_stacked_bars_their_lengths(values):
    table = values(charts.ranked_bars, {"01013500": 3, "slope": -2}, "Effect")
    assert dict(zip(table["y_name"], table["value"], strict=True)) == {"01013500": 3, "slope": -2}
    table = values(lambda axes: axes.bar(["May", "June"], [1, 2], bottom=[10, 20]))
    assert table[["x_name", "y", "value"]].to_numpy().tolist() == [["May", 11, 1], ["June", 22, 2]]


def test_intervals_and_cells_come_back(values):
    table = values(charts.intervals, ["a", "b"], [1, 2], [3, 4], [5, 7], "red")
    assert sorted(table["x"][table["y_name"] == "b"]) == [2, 4, 7]
    for name in ("imshow", "pcolormesh"):
        table = values(lambda axes, name=name: getattr(axes, name)([[1, 2], [3, 4]]))
        assert table.sort_values(["y", "x"])["value"].tolist() == [1, 2, 3, 4]


def test_a_map_gives_values_and_classes_and_not_colours(values):
    grid = Grid(CRS.from_epsg(32618), Affine(10, 0, 400_000, 0, -10, 4_080_000), height=2, width=2)
    style = Ranges([0, 0.3, 9], ["#ffffff", "#0000ff"], ["open", "closed"])
    table = values(maps.draw, maps.Band(grid, np.array([[0.1, np.nan], [0.2, 0.7]])), style)
    assert table[["x", "y", "value", "series"]].to_numpy().tolist() == [
        [400_005, 4_079_995, 0.1, "open"],
        [400_005, 4_079_985, 0.2, "open"],
        [400_015, 4_079_985, 0.7, "closed"],
    ]
    points = geopandas.points_from_xy([7.1, 7.2], [50.5, 50.6])
    layer = geopandas.GeoDataFrame({"cause": ["b", "a"]}, geometry=points, crs=4326, index=[5, 2])
    table = values(
        maps.draw, layer, Categories([("a", "red", "Rain"), ("b", "blue", "Snow")], "cause")
    )
    assert table[["x", "series"]].to_numpy().tolist() == [[7.1, "Snow"], [7.2, "Rain"]]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_text_stays_text_in_the_page_the_picture_and_the_table():
    names = ['=HYPERLINK("x")', "<script>&$a$ 50% #1\x0b"]
    page = render(result_of(charts.ranked_bars, dict(zip(names, [1, 2], strict=True)), "@cmd"))
    files = files_of(page)
    shown = unquote(unescape(re.search(r'<img src="[^,]*,([^"]*)"', page)[1]))
    assert shown == files["figure_1_the_towns_floods.svg"]
    assert "<script" not in page and "<script" not in shown
    assert {name.strip() for name in names} <= set(ElementTree.fromstring(shown).itertext())
    table = pd.read_csv(io.StringIO(files["figure_1_the_towns_floods.csv"]))
    assert (table["y_name"][0], table["x_axis"][0]) == ("'" + names[0], "'@cmd")


def test_a_page_says_when_it_thins_a_crowd_and_python_gets_all_of_it(values, monkeypatch):
    monkeypatch.setattr(figure_files, "MOST_PAGE_ROWS", 1000)
    x = np.random.default_rng(0).random(4000)
    result = result_of(charts.against_observed, x, x, "peak")
    page = render(result)
    picture, table = files_of(page).items()
    assert "(one row in 5)" in page and table[0].endswith("_thinned.csv")
    assert pd.read_csv(io.StringIO(table[1]))["series"].value_counts().tolist() == [800, 2]
    assert len(picture[1]) < 100_000
    assert render(result) == page
    assert len(values(charts.against_observed, x, x, "peak")) == 4002


CHARTS = {
    "errorbar": lambda axes: axes.errorbar([1, 2], [3, 17], yerr=1, fmt="o"),
    "boxplot": lambda axes: axes.boxplot([[1, 17, 20]], patch_artist=True),
    "violin": lambda axes: axes.violinplot([[1, 2, 17]]),
    "stairs": lambda axes: axes.stairs([3, 17]),
    "histogram": lambda axes: axes.hist([1] * 17, histtype="step"),
    "band": lambda axes: axes.fill_between([0, 1, 2], [0, np.nan, 1], 17),
    "span": lambda axes: axes.axhspan(3, 17),
    "twin": lambda axes: axes.twinx().plot([1, 17]),
    "inset": lambda axes: axes.inset_axes([0, 0, 0.5, 0.5]).plot([1, 17]),
    "second scale": lambda axes: (axes.plot([1, 17]), axes.secondary_xaxis("top")),
    "dated bars": lambda axes: axes.bar(pd.date_range("2020", periods=2, tz="UTC"), [1, 17]),
    "dated dots": lambda axes: axes.scatter(pd.date_range("2020", periods=2), [1, 17], c=[1, 2]),
    "note": lambda axes: axes.annotate("peak", (1, 17), (5, 5), textcoords="offset points"),
    "empty parts": lambda axes: (axes.scatter([], []), axes.bar([], []), axes.plot([17])),
    "contour": lambda axes: axes.contour([0, 1], [0, 17], [[0, 1], [0, 1]]),
    "stems": lambda axes: axes.stem([1, 17]),
    "events": lambda axes: axes.eventplot([1, 17], orientation="vertical"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", CHARTS)
def test_any_kind_of_chart_gives_its_numbers(values, kind):
    assert 17 in values(CHARTS[kind])["y"].tolist()


def test_a_figure_with_nothing_in_it_gives_a_table_with_no_rows(values):
    assert values(lambda axes: axes.text(0, 0, "None", transform=axes.transAxes)).empty
