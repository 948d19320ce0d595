"""Maps are judged by their pixels, at places whose colour and distance are known."""

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from pyproj import Geod, Transformer
from rasterio.crs import CRS

from floodxai.io.grid import Grid
from floodxai.io.styles import Categories, Ramp, Ranges
from floodxai.report import maps
from floodxai.report.theme import RC_PARAMS
from floodxai.report.words import day_name

RED, GREEN, BLUE, WHITE = "#ff0000", "#00ff00", "#0000ff", "#ffffff"
DEPTHS = Ranges([0, 1, 2], [RED, BLUE], ["Shallow", "Deep"], "value")


def layer(shapes, values, crs=32618):
    return geopandas.GeoDataFrame({"value": values}, geometry=shapes, crs=crs)


def drawn(*arguments, **options):
    with rc_context(RC_PARAMS):
        axes = Figure((5, 4), layout="constrained").subplots()
        maps.draw(axes, *arguments, **options)
        FigureCanvasAgg(axes.figure).draw()
    return axes


def colour_at(axes, x, y):
    pixels = np.asarray(axes.figure.canvas.buffer_rgba())
    column, up = axes.transData.transform((x, y)).astype(int)
    return to_hex(pixels[len(pixels) - 1 - up, column] / 255)


def legend(axes):
    return [text.get_text() for text in axes.figure.legends[0].get_texts()]


def test_polygons_keep_their_holes_and_an_edge_is_in_the_range_below():
    shell, hole = shapely.box(0, 0, 900, 900), shapely.box(300, 300, 600, 600)
    ring = shapely.Polygon(shell.exterior, [hole.exterior])
    axes = drawn(layer([ring, shapely.box(900, 0, 1200, 900), None], [1, 1.5, 1]), DEPTHS)
    assert [colour_at(axes, x, 450) for x in (150, 450, 1050)] == [RED, WHITE, BLUE]
    assert legend(axes) == ["Shallow", "Deep"]
    assert axes.get_xlabel() == "Easting (m)"


def test_lines_are_not_joined_and_the_legend_holds_the_categories_that_occur():
    entries = [("a", RED, r"$\notacommand$"), ("b", GREEN, "Absent"), (None, BLUE, "Other")]
    lines = [shapely.LineString([(x, 0), (x, 900)]) for x in (0, 600, 900)]
    axes = drawn(layer(lines, ["a", "a", None]), Categories(entries, "value", widths=[2, 2, 2]))
    assert [colour_at(axes, x, 450) for x in (0, 300, 600, 900)] == [RED, WHITE, RED, BLUE]
    assert legend(axes) == [r"$\notacommand$", "Other"]


def test_points_take_a_ramp_and_a_gap_takes_the_missing_colour():
    points = layer(shapely.points([0, 500, 1000], 0), [-5, np.nan, 5])
    axes = drawn(points, Ramp(0, 1, [RED, BLUE], "value"), missing=GREEN)
    assert [colour_at(axes, x, 0) for x in (0, 500, 1000)] == [RED, GREEN, BLUE]


@pytest.mark.parametrize("south_up", [False, True])
def test_a_raster_lies_at_its_coordinates(south_up):
    values, transform = np.array([[0.5, np.nan], [1.5, 1.5]]), Affine(100, 0, 5000, 0, -100, 9000)
    if south_up:
        values, transform = values[::-1], Affine(100, 0, 5000, 0, 100, 8800)
    axes = drawn(maps.Band(Grid(CRS.from_epsg(32618), transform, 2, 2), values), DEPTHS)
    places = (5050, 8950), (5150, 8950), (5150, 8850)
    assert [colour_at(axes, *place) for place in places] == [RED, WHITE, BLUE]
    assert axes.get_ylim() == (8800, 9000)


@pytest.mark.parametrize("crs", [4326, 3857, 32618, 2263])
def test_the_shape_and_the_scale_bar_are_true_on_the_ground(crs):
    geod, centre = Geod(ellps="WGS84"), (-74, 40.7)
    east, north = (geod.fwd(*centre, bearing, 10_000)[:2] for bearing in (90, 0))
    places = list(Transformer.from_crs(4326, crs, always_xy=True).itransform([centre, east, north]))
    axes = drawn(layer(shapely.points(places), [1, 1, 1], crs), DEPTHS)
    pixels = axes.transData.transform(places)
    east_pixels, north_pixels = np.hypot(*(pixels[1:] - pixels[0]).T)
    assert east_pixels == pytest.approx(north_pixels, rel=0.01)
    (bar,) = axes.artists
    assert bar.txt_label.get_text() == "2 km"
    length = bar.size_bar.get_children()[0].get_window_extent().width
    assert length == pytest.approx(east_pixels / 5, rel=0.01)


def test_a_river_that_runs_east_gets_a_wide_frame_in_the_far_north_too():
    axes = drawn(layer(shapely.points([108, 132], [60, 60]), [0.5, 1.5], 4326), DEPTHS)
    frame = axes.get_window_extent()
    assert frame.height / frame.width == pytest.approx(0.6, abs=0.02)


def test_a_layer_across_the_date_line_stays_together():
    axes = drawn(layer(shapely.points([179, -179], [-17, -16]), [0.5, 1.5], 4326), DEPTHS)
    assert np.ptp(axes.get_xlim()) < 3
    assert colour_at(axes, 181, -16) == BLUE
    assert axes.xaxis.get_major_formatter()(181, 0) == "179°W"


def test_panels_share_one_legend_of_what_any_of_them_shows():
    style = Categories([(1, RED, "One"), (2, GREEN, "Two"), (3, BLUE, "Three")], "value")
    points = shapely.points([10, 11], [50, 51])
    layers = {"Left": layer(points, [1, 1], 4326), "Right": layer(points, [3, 1], 4326)}
    left, right = maps.panels(Figure(layout="constrained"), layers, style)
    assert len(left.figure.legends) == 1
    assert (legend(left), right.get_title()) == (["One", "Three"], "Right")


def test_quantile_classes_have_round_edges_at_the_scale_of_the_spread():
    assert Ranges.by_quantile(np.linspace(0.3, 498.7, 999), "a").edges == [
        0,
        100,
        200,
        300,
        400,
        500,
    ]
    heights = Ranges.by_quantile(np.linspace(1201.03, 1203.48, 50), "a", "m")
    assert heights.edges == [1201, 1201.5, 1202, 1202.5, 1203, 1203.5]
    assert heights.labels[0] == "1,201 to 1,201.5 m"
    days = Ranges.by_quantile([104.5, 105, 106], "a", whole=True, name=day_name)
    assert days.labels == ["14 Apr to 15 Apr", "15 Apr to 16 Apr"]
    assert Ranges.by_quantile([7, 7, np.nan], "a", "mm").labels == ["7 mm"]
    assert Ranges.by_quantile([223.3065985], "a", "m³/s").labels == ["223 m³/s"]
    assert Ranges.by_quantile([np.nan], "a") is None


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, max_size=30))
def test_quantile_classes_hold_every_value(values):
    style = Ranges.by_quantile(values, "a")
    for value, index in zip(values, style.class_of(values), strict=True):
        low, high, *_ = style.classes()[index]
        assert low <= value <= high


@pytest.mark.parametrize("dpi", [72, 200])
def test_names_of_one_spot_in_a_corner_stay_apart_and_on_the_map(dpi):
    figure = Figure(figsize=(5, 3), dpi=dpi, layout="constrained")
    axes = figure.subplots(subplot_kw={"xlim": (0, 100), "ylim": (0, 100)})
    spots = geopandas.GeoSeries(geopandas.points_from_xy([97] * 4, [96, 96, 97, 97]))
    maps.mark(axes, spots, "ABCD")
    maps.mark(axes, spots, ["E", "F", "G", "Mill"])
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(name) for name in axes.texts if name.get_visible()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
