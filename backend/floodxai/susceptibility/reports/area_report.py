"""The sections on areas: hot spots among zones, and the water in satellite images."""

from typing import Any

import geopandas
import numpy as np

from floodxai.io.preview import Preview
from floodxai.io.styles import Categories
from floodxai.report import charts, maps
from floodxai.report.theme import ORANGE, SKY
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section
from floodxai.susceptibility import hotspots

HOTSPOT_STYLE = Categories(
    [(label, colour, label) for label, colour in reversed(hotspots.CLASSES)], "hotspot"
)
_WATER_STYLE = Categories(
    [(0, "#f0ede4", "Land"), (1, SKY, "Water before"), (2, ORANGE, "New water")]
)
_HEADINGS = {"susceptibility": "Mean score", "gi_z": "z", "gi_q": "Corrected p"}


def hotspot_section(zones: geopandas.GeoDataFrame) -> Section:
    caption = "A hot spot is a zone whose neighbourhood, itself included, scores high."
    drawn = charts.on_axes(caption, (8, 5), maps.draw, zones, HOTSPOT_STYLE)
    name, hottest = zones.select_dtypes("str").columns[0], zones.nlargest(15, "gi_z")
    headings = {name: name.capitalize(), **_HEADINGS}
    table = frame_table("The zones with the highest z-scores.", hottest, headings)
    return Section("Hot spots", [drawn, table])


def water_section(
    index: str, counts: np.ndarray, edges: np.ndarray, threshold: float, preview: Preview
) -> Section:
    """``counts`` are the index's histograms before and after, and the preview holds the classes."""

    def draw(figure: Any) -> None:
        left, right = figure.subplots(1, 2)
        for own, label in zip(counts, ("Before", "After"), strict=True):
            left.stairs(own, edges, label=label)
        left.axvline(threshold, color="black", linestyle="--", linewidth=1)
        left.set(xlabel=index.upper(), ylabel="Cells")
        left.legend()
        maps.draw(right, maps.Band(preview.grid, preview.bands[0]), _WATER_STYLE)

    caption = "The index with its threshold, and the water before speckle is removed."
    return Section("Water", [Figure(caption, draw, (9, 3.6))])
