"""Layer styles, saved with the output so that it opens styled in QGIS however it was made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405: writes, never parses

import numpy as np

from floodxai.io.paths import sidecar

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
_START_AND_END_FIELDS = "2"


@dataclass(frozen=True)
class Categories:
    """A colour for each value: ``(value, colour, label)``. The value None takes all others.

    Later entries are drawn on top. ``widths`` gives each entry's line width in millimetres.
    ``period`` names the columns of each feature's start and end, for QGIS's temporal controller.
    ``sizes`` gives each entry's point size in millimetres.
    ``band`` is the raster band that holds the values. ``hatched`` polygons show what is under them.
    """

    entries: Sequence[tuple[str | int | None, str, str]]
    column: str = ""
    widths: Sequence[float] = ()
    period: tuple[str, str] | None = None
    band: int = 1
    hatched: bool = False
    sizes: Sequence[float] = ()

    @property
    def colours(self) -> list[str]:
        return [colour for _, colour, _ in self.entries]

    @property
    def names(self) -> list[str]:
        return [label for _, _, label in self.entries]

    def class_of(self, values: Any) -> np.ndarray:
        """The number of each value's entry, or -1. ``values`` is an array or a pandas Series."""
        keys = [value for value, _, _ in self.entries]
        found = np.full(values.shape, keys.index(None) if None in keys else -1)
        for index, key in enumerate(keys):
            if key is not None:
                found[values == key if isinstance(values, np.ndarray) else values.isin([key])] = (
                    index
                )
        return found


@dataclass(frozen=True)
class Ranges:
    """A colour between each pair of ``edges``."""

    edges: Sequence[float]
    colours: Sequence[str]
    labels: Sequence[str] = ()
    column: str = ""

    @classmethod
    def by_quantile(
        cls,
        values: Any,
        column: str,
        unit: str = "",
        colours: Sequence[str] = VIRIDIS,
        *,
        whole: bool = False,
        name: Callable[[float], str] = "{:,.10g}".format,
    ) -> "Ranges | None":
        """Classes of about equal count between round numbers, or None if no value is known.

        Ties leave fewer classes than colours. ``whole`` keeps the edges to whole numbers, as for
        days, and ``name`` words an edge.
        """
        known = np.asarray(values, float)
        known = known[np.isfinite(known)]
        if not known.size:
            return None
        quantiles = np.unique(np.quantile(known, np.linspace(0, 1, len(colours) + 1)))
        edges = sorted(set(_rounded(quantiles.tolist(), whole)))
        if len(edges) == 1:
            shown = round(edges[0]) if whole else float(f"{edges[0]:.3g}")
            return cls(edges * 2, colours[-1:], [f"{name(shown)} {unit}".strip()], column)
        labels = [f"{name(low)} to {name(high)} {unit}".strip() for low, high in pairwise(edges)]
        spread = np.linspace(0, len(colours) - 1, len(labels)).round().astype(int)
        return cls(edges, [colours[index] for index in spread], labels, column)

    @property
    def names(self) -> Sequence[str]:
        return self.labels or [f"{low:.4g} to {high:.4g}" for low, high in pairwise(self.edges)]

    def classes(self) -> list[tuple[float, float, str, str]]:
        rows = zip(pairwise(self.edges), self.colours, self.names, strict=True)
        return [(low, high, colour, label) for (low, high), colour, label in rows]

    def class_of(self, values: Any) -> np.ndarray:
        """The number of each value's range, or -1. As in QGIS, an edge is in the range below."""
        numbers = np.asarray(values, float)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges[1:-1], numbers))


def _rounded(edges: list[float], whole: bool) -> list[float]:
    """Each edge moves by under a quarter of the way to the next, and the ends move outwards."""
    if len(edges) == 1:
        return edges
    gaps = np.diff(edges)
    room = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    powers = np.floor(np.log10(room / 4)).clip(min=0 if whole else -np.inf).astype(int)
    ways = [ROUND_FLOOR, *[ROUND_HALF_EVEN] * (len(edges) - 2), ROUND_CEILING]
    return [
        # Adding zero turns -0 into 0.
        float(Decimal(repr(edge)).quantize(Decimal(f"1e{power}"), way)) + 0.0
        for edge, power, way in zip(edges, powers, ways, strict=True)
    ]


@dataclass(frozen=True)
class Ramp:
    """Colours that blend evenly from ``low`` to ``high``. QGIS gets them for rasters only."""

    low: float
    high: float
    colours: Sequence[str] = VIRIDIS
    column: str = ""


def save_raster_style(path: Path, style: Categories | Ranges | Ramp) -> None:
    """Style band 1, or the categories' band, through a ``.qml`` file beside the raster."""
    root = Element("qgis", version="3.40", styleCategories="Symbology")
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", band="1", opacity="1")
    if isinstance(style, Categories):
        renderer.attrib.update(type="paletted", band=str(style.band))
        palette = SubElement(renderer, "colorPalette")
        for value, colour, label in style.entries:
            _colour_entry(palette, "paletteEntry", str(value), colour, label)
    else:
        _pseudocolour(renderer, style)
    sidecar(path, ".qml").write_text(tostring(root, encoding="unicode"), encoding="utf-8")


def _pseudocolour(renderer: Element, style: Ranges | Ramp) -> None:
    if isinstance(style, Ranges):
        low, high, blending = style.edges[0], style.edges[-1], "DISCRETE"
        stops = [(upper, colour, label) for _, upper, colour, label in style.classes()]
    else:
        low, high, blending = style.low, style.high, "INTERPOLATED"
        spacing = (high - low) / (len(style.colours) - 1)
        values = [low + spacing * index for index in range(len(style.colours))]
        stops = [(v, colour, f"{v:.4g}") for v, colour in zip(values, style.colours, strict=True)]
    renderer.attrib.update(
        type="singlebandpseudocolor", classificationMin=str(low), classificationMax=str(high)
    )
    shader = SubElement(
        SubElement(renderer, "rastershader"),
        "colorrampshader",
        colorRampType=blending,
        minimumValue=str(low),
        maximumValue=str(high),
    )
    for value, colour, label in stops:
        _colour_entry(shader, "item", str(value), colour, label)


def _colour_entry(parent: Element, tag: str, value: str, colour: str, label: str) -> None:
    # A printed legend ignores alpha, and would show Qt's own transparent as black.
    colour, alpha = ("#ffffff", "0") if colour == "transparent" else (colour, "255")
    SubElement(parent, tag, value=value, color=colour, label=label, alpha=alpha)


def vector_qml(geometry: str, style: Categories | Ranges, marker: str = "circle") -> str:
    """The style of a layer whose geometry has this type, such as ``Point``, as QGIS stores it."""
    root = Element("qgis", version="3.40", styleCategories="Symbology")
    if period := getattr(style, "period", None):
        root.set("styleCategories", "Symbology|Temporal")
        fields = {"startField": period[0], "endField": period[1]}
        SubElement(root, "temporal", fields, enabled="1", mode=_START_AND_END_FIELDS)
    # Quoted, so that QGIS reads a column's name and never an expression.
    column = '"' + style.column.replace('"', '""') + '"'
    renderer = SubElement(root, "renderer-v2", attr=column, symbollevels="1")
    if isinstance(style, Categories):
        renderer.set("type", "categorizedSymbol")
        group, tag = SubElement(renderer, "categories"), "category"
        rows = [({"value": "" if v is None else str(v)}, c, label) for v, c, label in style.entries]
    else:
        renderer.attrib.update(type="graduatedSymbol", graduatedMethod="GraduatedColor")
        group, tag = SubElement(renderer, "ranges"), "range"
        rows = [
            ({"lower": str(a), "upper": str(b)}, c, label) for a, b, c, label in style.classes()
        ]
    symbols = SubElement(renderer, "symbols")
    widths = getattr(style, "widths", ()) or [0.7] * len(rows)
    sizes = getattr(style, "sizes", ()) or [3 if marker == "circle" else 4.5] * len(rows)
    for index, (bounds, colour, label) in enumerate(rows):
        SubElement(group, tag, bounds, symbol=str(index), label=label, render="true")
        if getattr(style, "hatched", False):
            _hatching(symbols, str(index), colour)
        else:
            _symbol(symbols, str(index), geometry, colour, widths[index], (marker, sizes[index]))
    return tostring(root, encoding="unicode")


def _symbol(
    parent: Element, name: str, geometry: str, colour: str, width: float, marker: tuple[str, float]
) -> None:
    if "Point" in geometry:
        shape, size = marker
        kind, options = (
            "marker",
            {"name": shape, "color": colour, "size": f"{size:g}", "outline_color": "#333333"},
        )
    elif "Line" in geometry:
        kind, options = (
            "line",
            {"line_color": colour, "line_width": str(width), "capstyle": "round"},
        )
    else:
        kind, options = (
            "fill",
            {"color": colour, "outline_color": "#666666", "outline_width": "0.1"},
        )
    _layered_symbol(parent, name, kind, {f"Simple{kind.capitalize()}": options})


def _hatching(parent: Element, name: str, colour: str) -> None:
    lines = {"angle": "45", "distance": "1.4", "color": colour, "line_width": "0.25"}
    # A patch that falls between two lines still shows by its edge.
    edge = {"line_color": colour, "line_width": "0.08"}
    _layered_symbol(parent, name, "fill", {"LinePatternFill": lines, "SimpleLine": edge})


def _layered_symbol(
    parent: Element, name: str, kind: str, layers: dict[str, dict[str, str]]
) -> None:
    symbol = SubElement(parent, "symbol", name=name, type=kind, alpha="1")
    for drawn_as, options in layers.items():
        drawn = SubElement(symbol, "layer", {"class": drawn_as, "pass": name})
        settings = SubElement(drawn, "Option", type="Map")
        for key, value in options.items():
            SubElement(settings, "Option", name=key, value=value, type="QString")
