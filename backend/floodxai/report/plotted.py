"""Reads the numbers back from a drawn figure, so that its author has no table to keep in step."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import collections, dates, image, legend, lines, patches, text, ticker
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer

COLUMNS = ["panel", "x_axis", "y_axis", "series", "part", "x", "y", "value", "x_name", "y_name"]
_SHORT_SERIES = 100
_STATED = "floodxai_values"


@contextmanager
def standing_for(axes: Any, values: Callable[[], pd.DataFrame]) -> Iterator[None]:
    """What is drawn meanwhile shows ``values()``, as a map's colours show a layer's numbers."""
    before = set(axes.get_children())
    yield
    for number, artist in enumerate(a for a in axes.get_children() if a not in before):
        setattr(artist, _STATED, pd.DataFrame if number else values)


def values_of(figure: Any, most_rows: float = math.inf) -> tuple[pd.DataFrame, int]:
    """A row for each point, bar, cell, corner and note of a Matplotlib figure, in ``COLUMNS``.

    Beyond ``most_rows``, the long series keep one row in so many: the number that comes second.
    """
    panels = [axes for axes in figure.findobj(Axes) if axes.get_label() != "<colorbar>"]
    marks = {axes: list(_marks(axes)) for axes in panels}
    rows = sum(len(table) for tables in marks.values() for table in tables)
    stride, names = max(math.ceil(rows / most_rows), 1), _legend_names(figure)
    tables = [
        _of_panel(axes, number, [t if len(t) <= _SHORT_SERIES else t[::stride] for t in own])
        for number, (axes, own) in enumerate(marks.items(), 1)
        if own
    ]
    if not tables:
        return pd.DataFrame(columns=["panel", "x", "y"]), 1
    table = pd.concat(tables, ignore_index=True).filter(COLUMNS).replace({"series": names})
    return table.loc[:, table.notna().any() | table.columns.isin(["x", "y"])], stride


def _legend_names(figure: Any) -> dict[str, str]:
    """What the legends call each colour, where they give it one name."""
    names = defaultdict(set)
    for key in figure.findobj(legend.Legend):
        for handle, label in zip(key.legend_handles, key.get_texts(), strict=False):
            if isinstance(handle, lines.Line2D):
                names[to_hex(handle.get_color())].add(label.get_text())
            elif isinstance(handle, patches.Patch):
                names[to_hex(handle.get_facecolor())].add(label.get_text())
    return {colour: own.pop() for colour, own in names.items() if len(own) == 1}


def _of_panel(axes: Any, number: int, marks: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([own.astype({"series": "str"}) for own in marks], ignore_index=True)
    table = table.dropna(subset=["x", "y"], how="all")
    title = axes.get_title() or axes.get_title("left")
    table["panel"] = " ".join(f"{number}: {title}".split()) if title else str(number)
    for name, shared in (("x", axes.get_shared_x_axes()), ("y", axes.get_shared_y_axes())):
        axis = getattr(axes, f"{name}axis")
        alike = [getattr(other, f"{name}axis") for other in shared.get_siblings(axes)]
        labels = [own.get_label_text() for own in (axis, *alike)]
        labels.append(getattr(axes.figure, f"get_sup{name}label")())
        table[f"{name}_axis"] = next((" ".join(own.split()) for own in labels if own), None)
        table[f"{name}_name"] = _names_along(axis, table[name].to_numpy(float))
    return table


def _names_along(axis: Any, places: np.ndarray) -> Any:
    """The date of each place, or the word on its tick where the ticks are words."""
    # Matplotlib's own converter of dates is a private class.
    if "Date" in type(axis.get_converter()).__name__:
        times = pd.Timestamp(dates.get_epoch()) + pd.to_timedelta(places, "D").round("s")
        return times.astype("str").where(times.notna())
    if isinstance(axis.get_major_locator(), ticker.FixedLocator) or axis.units is not None:
        ticks = np.asarray(axis.get_majorticklocs(), float)
        words = pd.Series(axis.get_major_formatter().format_ticks(ticks), ticks, "str")
        is_number = words.str.fullmatch(r"[−\-\d.,]*") & ~_are_rows(ticks)
        words = words[~is_number & ~words.index.duplicated()].sort_index()
        if len(words):
            known = np.isfinite(places)
            near = words.reindex(np.where(known, places, np.inf), method="nearest", tolerance=0.499)
            return near.array
    return None


def _are_rows(ticks: np.ndarray) -> bool:
    """Ticks at 0, 1, 2 and so on hold names, even names such as the gauge 01013500."""
    return np.array_equal(ticks, np.arange(len(ticks)))


def _marks(axes: Any) -> Iterator[pd.DataFrame]:
    """A table for each thing drawn, named as in a legend, or else by its kind and number."""
    bars = [held for held in axes.containers if isinstance(held, BarContainer)]
    in_bars = {bar for held in bars for bar in held}
    drawn = [*axes.lines, *axes.collections, *axes.images, *axes.patches, *axes.texts]
    seen: Counter[str] = Counter()
    for artist in [*bars, *(a for a in drawn if a not in in_bars and a.get_visible())]:
        if hasattr(artist, _STATED):
            kind, table = "map", getattr(artist, _STATED)()
        else:
            kind, table = _read(artist, axes)
        if not len(table):
            continue
        seen[kind] += 1
        label = str(artist.get_label() or "_")
        if "series" not in table:
            name = f"{kind} {seen[kind]}" if label.startswith("_") else label
            table["series"] = pd.Categorical.from_codes(np.zeros(len(table), np.int8), [name])
        yield table


def _read(artist: Any, axes: Any) -> tuple[str, pd.DataFrame]:
    match artist:
        case BarContainer():
            return "bars", _bars(artist)
        case lines.Line2D():
            return "line", _points(artist.get_xydata(), artist.get_transform(), axes)
        case image.AxesImage() if len(artist.get_shape()) == 2:
            return "cells", _image(artist)
        case collections.QuadMesh():
            corners = np.asarray(artist.get_coordinates())
            centres = (corners[:-1, :-1] + corners[1:, 1:]).reshape(-1, 2) / 2
            return "cells", _coloured(_points(centres, artist.get_transform(), axes), artist)
        case collections.Collection() if artist.get_offset_transform() == axes.transData:
            return "points", _coloured(_points(artist.get_offsets(), axes.transData, axes), artist)
        case collections.Collection():
            kind = "lines" if isinstance(artist, collections.LineCollection) else "area"
            return kind, _outlines(artist, axes)
        case patches.Patch():
            corners = artist.get_patch_transform().transform(artist.get_path().vertices)
            return "shape", _points(corners, artist.get_data_transform(), axes)
        case text.Annotation() if artist.xycoords == "data":
            place = [axes.convert_xunits(artist.xy[0]), axes.convert_yunits(artist.xy[1])]
            return _note(artist, _points([place], axes.transData, axes))
        case text.Text() if not isinstance(artist, text.Annotation):
            place = [*artist.get_unitless_position()]
            return _note(artist, _points([place], artist.get_transform(), axes))
    return "", pd.DataFrame()


def _note(artist: Any, place: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    return "arrow", place.assign(series=artist.get_text()) if artist.get_text() else place


def _points(xy: Any, transform: Any, axes: Any) -> pd.DataFrame:
    """A coordinate that is a share of the panel, as along a line across it, is left empty."""
    in_data = transform.contains_branch_seperately(axes.transData)
    xy = np.ma.filled(np.ma.asarray(xy, float), np.nan).reshape(-1, 2)
    return pd.DataFrame(np.where(in_data, xy, np.nan), columns=["x", "y"])


def _bars(bars: Any) -> pd.DataFrame:
    """Each bar's middle and far end, and its length, which differs where bars are stacked."""
    x, y, width, height = np.reshape([bar.get_bbox().bounds for bar in bars], (-1, 4)).T
    if bars.orientation == "horizontal":
        return pd.DataFrame({"x": x + width, "y": y + height / 2, "value": width})
    return pd.DataFrame({"x": x + width / 2, "y": y + height, "value": height})


def cells(
    values: np.ndarray, first: tuple[float, float], last: tuple[float, float]
) -> pd.DataFrame:
    """The centres of the cells with a value, from the outer corners of the first and the last."""
    values = np.ma.filled(np.ma.asarray(values, float), np.nan)
    row, column = np.nonzero(np.isfinite(values))
    x = first[0] + (column + 0.5) * (last[0] - first[0]) / values.shape[1]
    y = first[1] + (row + 0.5) * (last[1] - first[1]) / values.shape[0]
    return pd.DataFrame({"x": x, "y": y, "value": values[row, column]})


def _image(picture: Any) -> pd.DataFrame:
    left, right, bottom, top = picture.get_extent()
    first, last = (top, bottom) if picture.origin == "upper" else (bottom, top)
    return cells(picture.get_array(), (left, first), (right, last))


def _coloured(points: pd.DataFrame, marks: Any) -> pd.DataFrame:
    """With the number that each colour stands for, or else with each colour as a series."""
    if marks.get_array() is not None and marks.get_array().size == len(points):
        return points.assign(value=np.ma.filled(marks.get_array().astype(float), np.nan).ravel())
    colours, which = np.unique(marks.get_facecolor(), axis=0, return_inverse=True)
    if len(colours) > 1 and which.size == len(points):
        return points.assign(series=np.array([to_hex(own) for own in colours])[which.ravel()])
    return points


def _outlines(shapes: Any, axes: Any) -> pd.DataFrame:
    corners = [path.vertices for path in shapes.get_paths()]
    if not corners:
        return pd.DataFrame()
    part = np.repeat(np.arange(len(corners)) + 1, list(map(len, corners)))
    points = _points(np.concatenate(corners), shapes.get_transform(), axes)
    return points.assign(part=pd.array(part, "Int64")).drop_duplicates()
