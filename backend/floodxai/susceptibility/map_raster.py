"""Writes a map's raster window by window, and gathers what its report needs on the way."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.io.paths import sidecar
from floodxai.io.preview import Preview, thinned
from floodxai.io.rasters import Raster, create_raster
from floodxai.io.styles import Categories
from floodxai.runtime import executor, feedback
from floodxai.runtime.checkpoints import resumable
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.inventory import WATER
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.mapping import CLASS_COLOURS, CLASS_NAMES, Block, TrainedMap, classify
from floodxai.susceptibility.sampling import report_gaps
from floodxai.susceptibility.stack import Stack, factor_name

BANDS = {"susceptibility": "", "class": "", "unfamiliar": "", "uncertainty": ""}
WATER_CLASS, WATER_COLOUR = 0, "#8c8c8c"
UNFAMILIAR_COLOUR = "#d55e00"
_UNFAMILIAR_SHARE_WARNED = 0.1
_UNSCORED_FLOODS_WARNED = 0.1
_SURVEYED_CELLS = 20_000
# The outlines of more cells than this would be slow to draw.
_MOST_OUTLINED_CELLS = 4_000_000

UNVALIDATED = "The map comes from terrain, and is unvalidated for this place."
_VALIDATION_TAG = "flood_validation"

CLASS_STYLE = Categories(
    [
        (WATER_CLASS, WATER_COLOUR, "Permanent water"),
        *zip(range(1, 6), CLASS_COLOURS, CLASS_NAMES, strict=True),
    ]
)
HATCHING = Categories(
    [(None, UNFAMILIAR_COLOUR, "Unlike the training data")], "area_km2", hatched=True
)
UNFAMILIAR_STYLE = Categories(
    [(0, "transparent", "Like the training data"), (1, UNFAMILIAR_COLOUR, "Unlike it")]
)


def with_caveat(finding: str, source: Raster) -> str:
    """A finding about a map's file, which repeats that the map is unvalidated if it is."""
    return f"{finding} {UNVALIDATED}" if _VALIDATION_TAG in source.tags else finding


@dataclass(frozen=True)
class DrawnMap:
    """``area_km2`` is (class, familiar or not) on all land, ``labelled_km2`` on labelled land.

    ``unfamiliar`` is that band of the map, thinned if the map is very large.
    """

    trained: TrainedMap
    path: Path
    area_km2: np.ndarray
    labelled_km2: np.ndarray
    preview: Preview
    unfamiliar: Preview

    def unfamiliar_outlines(self) -> Any:
        """A GeoDataFrame of the unfamiliar land, which QGIS can hatch as it cannot a raster."""
        import geopandas
        import shapely
        from rasterio import features

        grid, mask = self.unfamiliar.grid, self.unfamiliar.bands[0]
        transform = grid.transform @ Affine.scale(self.unfamiliar.step)
        shapes = features.shapes(mask.view(np.uint8), mask, transform=transform)
        outlines = geopandas.GeoSeries([shapely.geometry.shape(s) for s, _ in shapes], crs=grid.crs)
        area_km2 = outlines.to_crs("EPSG:6933").area / 1e6
        return geopandas.GeoDataFrame({"area_km2": area_km2}, geometry=outlines)

    @property
    def class_shares(self) -> np.ndarray:
        return self.area_km2.sum(axis=1) / self.area_km2.sum()

    @property
    def unfamiliar_share(self) -> float:
        return float(self.area_km2[:, 1].sum() / self.area_km2.sum())

    def class_rows(self, flood_scores: np.ndarray | None = None) -> list[dict[str, Any]]:
        """Each class's range and area, and its share of the floods whose scores are given.

        Floods are known only on labelled land, so beside them ``area_share`` is of that land too.
        """
        edges = self.trained.edges
        rows: list[dict[str, Any]] = [
            {
                "class": name,
                "from": edges[i],
                "to": edges[i + 1],
                "area_km2": self.area_km2[i].sum(),
                "map_share": self.class_shares[i],
                "area_share": self.class_shares[i],
            }
            for i, name in enumerate(CLASS_NAMES)
        ]
        if flood_scores is not None:
            classes = classify(flood_scores, self.trained.details.breaks)
            labelled = self.labelled_km2.sum(axis=1) / self.labelled_km2.sum()
            for number, (row, area) in enumerate(zip(rows, labelled, strict=True), 1):
                row["area_share"], row["flood_share"] = area, np.mean(classes == number)
                row["frequency_ratio"] = row["flood_share"] / area if area else None
        return rows


class _Scored(NamedTuple):
    """One window: the bands of each map, and what its factors were like."""

    bands: np.ndarray
    complete: np.ndarray
    gaps: np.ndarray
    surveyed: np.ndarray


def draw_maps(
    maps: Sequence[TrainedMap],
    stack: Stack,
    output: Path,
    *,
    class_output: Path | None = None,
    unfamiliar_output: Path | None = None,
    labels: np.ndarray | None = None,
    new_area: bool = False,
    tested: bool = False,
) -> list[DrawnMap]:
    """Write the first map to the outputs, and the map of each flood type beside them.

    Cells that ``labels`` marks as water get their own class, no score, and no part in any share.
    A map that terrain decides is tagged as unvalidated, unless it is ``tested`` on local floods.
    """
    grid, windows = stack.grid, stack.windows()
    cell_km2 = np.multiply(*grid.spacing_m) / 1e6
    drawn = [
        DrawnMap(
            each,
            path,
            np.zeros((5, 2)),
            np.zeros((5, 2)),
            Preview.of(grid, len(BANDS)),
            _mask_of(grid),
        )
        for each, path in zip(maps, type_paths(output, maps), strict=True)
    ]

    survey_step = math.ceil(math.sqrt(grid.cells / _SURVEYED_CELLS))

    def score(window: Window) -> _Scored:
        block = Block.read(stack, window, maps[0].scorer.margin_cells)
        missing = np.isnan(block.values)
        complete = ~missing.any(axis=0)
        layers = [each.bands_of_block(block, complete) for each in maps]
        return _Scored(
            np.stack(layers),
            np.array(np.count_nonzero(complete)),
            missing[:, ~complete & ~missing[0]].sum(axis=1),
            thinned(block.values, window, survey_step)[:, thinned(complete, window, survey_step)].T,
        )

    depends_on = stack.stamp(), [each.contents() for each in maps]
    scored = resumable(executor.map_tasks, score, windows, depends_on, "windows")
    complete, gaps, surveyed = 0, np.zeros(len(stack.features), int), []
    floods = unscored_floods = 0
    tags = {_VALIDATION_TAG: UNVALIDATED} if maps[0].is_led_by_terrain and not tested else {}
    class_style = _legend_order(has_water=labels is not None and bool((labels == WATER).any()))
    with ExitStack() as files:
        writers = [
            files.enter_context(
                create_raster(each.path, grid, BANDS, style=replace(class_style, band=2), tags=tags)
            )
            for each in drawn
        ]
        single_bands = {}
        for band, path in ((1, class_output), (2, unfamiliar_output)):
            if path:
                name, style = list(BANDS)[band], class_style if band == 1 else UNFAMILIAR_STYLE
                layer = create_raster(path, grid, {name: ""}, classes=True, style=style, tags=tags)
                single_bands[band] = files.enter_context(layer)
        for window, part in zip(windows, map(_Scored._make, scored), strict=True):
            complete, gaps = complete + int(part.complete), gaps + part.gaps
            surveyed.append(part.surveyed)
            row_cell_km2 = cell_km2[window.toslices()[0]]
            own = None if labels is None else labels[window.toslices()]
            if own is not None:
                flood_scores = part.bands[0][0][own == FLOODED]
                floods += flood_scores.size
                unscored_floods += int(np.isnan(flood_scores).sum())
            for each, writer, bands in zip(drawn, writers, part.bands, strict=True):
                if own is not None:
                    bands[:, own == WATER] = np.nan
                    bands[1, own == WATER] = WATER_CLASS
                    is_labelled = (own == FLOODED) | (own == DRY)
                    each.labelled_km2[:] += _areas(bands[1] * is_labelled, bands[2], row_cell_km2)
                each.area_km2[:] += _areas(bands[1], bands[2], row_cell_km2)
                writer.write(bands, window)
                each.preview.add(bands, window)
                each.unfamiliar.add(bands[2:3] == 1, window)
            for band, writer in single_bands.items():
                writer.write(part.bands[0][band], window)
    if new_area:
        report_gaps(stack.features, gaps, complete)
        if len(x := np.concatenate(surveyed)):
            maps[0].check_area(x)
    _report_unscored(unscored_floods, floods)
    if not drawn[0].area_km2.any():
        raise InputError("Permanent water covers all the land that has every factor.")
    if drawn[0].unfamiliar_share > _UNFAMILIAR_SHARE_WARNED:
        feedback.warn(
            f"{drawn[0].unfamiliar_share:.0%} of the area is unlike the training data. The model's "
            "validation says nothing about those cells."
        )
    return drawn


def _report_unscored(unscored: int, floods: int) -> None:
    feedback.drop("flooded cells", unscored, "on nodata of the DEM or of a factor")
    if unscored > _UNSCORED_FLOODS_WARNED * floods:
        feedback.warn(
            f"{unscored:,} of the {floods:,} flooded cells lie where the DEM or a factor has no "
            "value, and were not used."
        )


def _mask_of(grid: Grid) -> Preview:
    step = math.ceil(math.sqrt(grid.cells / _MOST_OUTLINED_CELLS))
    return Preview(grid, step, np.zeros((1, *(math.ceil(n / step) for n in grid.shape)), bool))


def _legend_order(has_water: bool) -> Categories:
    """The highest class first, as a printed legend has it."""
    entries = CLASS_STYLE.entries[::-1]
    return Categories(entries if has_water else entries[:-1])


def type_paths(output: Path, maps: Sequence[TrainedMap]) -> list[Path]:
    """The output itself for all floods, and a file beside it for each type."""
    names = [factor_name(each.details.flood_type or "")[:40] for each in maps[1:]]
    distinct = [n if n and names.count(n) == 1 else f"{n}_{i}" for i, n in enumerate(names, 1)]
    return [output, *(sidecar(output, f"_type_{name}.tif") for name in distinct)]


def _areas(classes: np.ndarray, unfamiliar: np.ndarray, row_cell_km2: np.ndarray) -> np.ndarray:
    """The area of each class, as (class, familiar or not)."""
    # Water and cells without a score are counted under a class 0, which is then dropped.
    pair = np.nan_to_num(2 * classes + unfamiliar).astype(np.uint8)
    cell_km2 = row_cell_km2.repeat(pair.shape[1])
    areas = np.bincount(pair.ravel(), weights=cell_km2, minlength=2 * (len(CLASS_NAMES) + 1))
    return areas.reshape(-1, 2)[1:]
