"""Layer styles, saved with the output so that it opens styled in QGIS however it was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405: writes, never parses

from floodxai.io.paths import sidecar

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")


@dataclass(frozen=True)
class Categories:
    """A colour for each value: ``(value, colour, label)``. The value None takes all others.

    Later entries are drawn on top. ``widths`` gives each entry's line width in millimetres.
    """

    entries: Sequence[tuple[str | int | None, str, str]]
    column: str = ""
    widths: Sequence[float] = ()


@dataclass(frozen=True)
class Ranges:
    """A colour between each pair of ``edges``."""

    edges: Sequence[float]
    colours: Sequence[str]
    labels: Sequence[str] = ()
    column: str = ""

    def classes(self) -> list[tuple[float, float, str, str]]:
        bounds = list(zip(self.edges[:-1], self.edges[1:], strict=True))
        labels = self.labels or [f"{low:.4g} to {high:.4g}" for low, high in bounds]
        rows = zip(bounds, self.colours, labels, strict=True)
        return [(low, high, colour, label) for (low, high), colour, label in rows]


@dataclass(frozen=True)
class Ramp:
    """Colours that blend evenly from ``low`` to ``high``; for rasters."""

    low: float
    high: float
    colours: Sequence[str] = VIRIDIS


def save_raster_style(path: Path, style: Categories | Ranges | Ramp) -> None:
    """Style band 1 through a ``.qml`` file beside the raster."""
    root = Element("qgis", version="3.40", styleCategories="Symbology")
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", band="1", opacity="1")
    if isinstance(style, Categories):
        renderer.set("type", "paletted")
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
    alpha = "0" if colour == "transparent" else "255"
    SubElement(parent, tag, value=value, color=colour, label=label, alpha=alpha)


def vector_qml(geometry: str, style: Categories | Ranges) -> str:
    """The style of a layer whose geometry has this type, such as ``Point``, as QGIS stores it."""
    root = Element("qgis", version="3.40", styleCategories="Symbology")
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
    for index, (bounds, colour, label) in enumerate(rows):
        SubElement(group, tag, bounds, symbol=str(index), label=label, render="true")
        _symbol(symbols, str(index), geometry, colour, widths[index])
    return tostring(root, encoding="unicode")


def _symbol(parent: Element, name: str, geometry: str, colour: str, width: float) -> None:
    if "Point" in geometry:
        kind, options = "marker", {"color": colour, "size": "3", "outline_color": "#333333"}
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
    symbol = SubElement(parent, "symbol", name=name, type=kind, alpha="1")
    drawn = SubElement(symbol, "layer", {"class": f"Simple{kind.capitalize()}", "pass": name})
    settings = SubElement(drawn, "Option", type="Map")
    for key, value in options.items():
        SubElement(settings, "Option", name=key, value=value, type="QString")
