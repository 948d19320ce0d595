from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from rasterio import features

from floodxai.io.outputs import TableOutput
from floodxai.io.preview import Preview
from floodxai.io.styles import Categories
from floodxai.report import maps
from floodxai.report.theme import BLUE, ORANGE, SKY
from floodxai.runtime import executor, feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.memory import require_memory
from floodxai.runtime.result import Figure, Result, Section
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, scenes, water

_WATER_STYLE = Categories(
    [(0, "#f0ede4", "Land"), (1, SKY, "Water before"), (2, ORANGE, "New water")]
)


class Parameters(declare.Reported):
    before: list[Path] = declare.raster(
        "Image before the flood",
        "Green then near infrared, or VV then VH: two rasters, or one with both bands.",
    )
    after: list[Path] = declare.raster("Image after the flood", "The same bands. Its grid is used.")
    index: water.WaterIndex = declare.option(
        "Water index",
        "NDWI for optical images, SDWI for Sentinel-1.",
        "ndwi",
        advanced=False,
    )
    bands: list[int] = declare.option("Band numbers", "The two to use, if an image has more.", [])
    stored_as: list[water.Encoding] = declare.option(
        "Values are stored as",
        "One choice for both images, or two for before and after. Reflectance may have any scale; "
        "sentinel-2-offset is baseline 04.00 or later, with its 1000 still in. By default, what "
        "the files state or their values show.",
        [],
    )
    threshold: float | None = declare.option(
        "Threshold", "Water lies above this index. By default, Otsu's threshold.", None
    )
    min_cells: int = declare.option(
        "Smallest patch", "Smaller ones are speckle.", 8, unit="cells", minimum=1
    )
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Flood extent", "Polygons of new water, with their areas.")


@tool(
    "Flood extent from images",
    group="Susceptibility",
    tags=["ndwi", "sdwi", "sentinel", "landsat", "otsu", "inventory"],
    results={"flooded_km2": "Area of new water in km²", "threshold": "The index threshold"},
)
def flood_extent(p: Parameters) -> Result:
    """Outlines the water that appeared between two satellite images.

    Use it to check a recorded flood or to make an inventory. Mask clouds and their shadows as
    nodata first.

    Source:
        NDWI is from McFeeters (1996, doi:10.1080/01431169608948714).

    Example:
        >>> import floodxai
        >>> image = "sample/susceptibility/{}_{}.tif".format
        >>> before = [image("green", "before"), image("nir", "before")]
        >>> after = [image("green", "after"), image("nir", "after")]
        >>> list(floodxai.flood_extent(before=before, after=after).table)
        ['geometry', 'area_km2']
    """
    images = scenes.open_pair(
        p.before,
        p.after,
        index=p.index,
        band_numbers=p.bands,
        stored_as=p.stored_as,
        threshold=p.threshold,
    )
    grid = images[1].grid
    require_memory(grid.cells * 4, f"An image of {grid.cells:,} cells", "Clip it.")
    windows, edges = grid.windows(64), water.bin_edges(p.index)

    def indices(window: Any) -> np.ndarray:
        both = np.stack([image.water_index(grid, window) for image in images])
        return np.where(np.isnan(both).any(axis=0), np.nan, both.clip(edges[0], edges[-1]))

    counts = np.zeros((2, len(edges) - 1))
    with feedback.step("Finding the threshold", 0, 0.4):
        for both in executor.map_threads(indices, windows):
            counts += [water.histogram(part, p.index) for part in both]
    feedback.drop("cells", grid.cells - counts[1].sum(), "no value in one of the images")
    threshold = _otsu_or_zero(counts[1], p.index) if p.threshold is None else p.threshold
    new, preview = np.zeros(grid.shape, np.uint8), Preview.of(grid, 1)
    with feedback.step("Outlining new water", 0.4, 0.9):
        for window, both in zip(windows, executor.map_threads(indices, windows), strict=True):
            was, now = both > threshold
            new[window.toslices()] = now & ~was
            kind = np.select([np.isnan(both[0]), was, now], [np.nan, 1, 2], 0)
            preview.add(kind[None], window)
    if p.min_cells > 1:
        new &= features.sieve(new, min(p.min_cells, grid.cells - 1))
    outlines = [
        shapely.geometry.shape(s) for s, _ in features.shapes(new, new, transform=grid.transform)
    ]
    floods = geopandas.GeoDataFrame(geometry=geopandas.GeoSeries(outlines, crs=grid.crs))
    floods["area_km2"] = floods.to_crs("EPSG:6933").area / 1e6
    area = float(floods["area_km2"].sum())
    stored_as = " and ".join(dict.fromkeys(image.encoding for image in images))
    finding = (
        f"{area:,.2f} km² of new water appeared, in {len(floods):,} patches. Water is where "
        f"{p.index.upper()} is above {threshold:.2f}, with the images read as {stored_as}."
    )
    values = {"flooded_km2": area, "patches": len(floods), "threshold": threshold}
    table = TableOutput(floods, Categories([(None, BLUE, "New water")], "area_km2"))
    sections = [_section(p.index, counts, edges, threshold, preview)]
    found_by = "Otsu's threshold" if threshold else "the index's own limit"
    done = methods.extent(
        p.index, threshold, found_by if p.threshold is None else "as given", p.min_cells
    )
    return Result(finding, values, sections, tables={"output": table}, methods=done)


def _otsu_or_zero(counts: np.ndarray, index: water.WaterIndex) -> float:
    if (threshold := water.water_threshold(counts, index)) is not None:
        return threshold
    feedback.warn(
        "Otsu's threshold does not part water from land, as happens when there is little water. "
        "The index's own limit of 0 was used."
    )
    return 0.0


def _section(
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
