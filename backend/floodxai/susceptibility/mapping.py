"""Scores a whole area window by window, and writes the maps."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from floodxai.io.paths import sidecar
from floodxai.io.preview import Preview, thinned
from floodxai.io.rasters import create_raster
from floodxai.io.styles import Categories, Ranges
from floodxai.runtime import executor, feedback
from floodxai.runtime.checkpoints import resumable
from floodxai.susceptibility import classes
from floodxai.susceptibility.parameters import MapOutputs
from floodxai.susceptibility.sampling import Samples, report_gaps
from floodxai.susceptibility.scorer import Block
from floodxai.susceptibility.shift import check_shift
from floodxai.susceptibility.stack import Stack, factor_name
from floodxai.susceptibility.trained import TrainedMap

BANDS = {"susceptibility": "", "class": "", "unfamiliar": ""}
UNFAMILIAR_COLOUR = "#d55e00"
_UNFAMILIAR_SHARE_WARNED = 0.1
_SURVEYED_CELLS = 20_000

_CLASS_STYLE = Categories(list(zip(range(1, 6), classes.COLOURS, classes.NAMES, strict=True)))
UNFAMILIAR_STYLE = Categories(
    [(0, "transparent", "Like the training data"), (1, UNFAMILIAR_COLOUR, "Unlike it")]
)


@dataclass(frozen=True)
class DrawnMap:
    """``area_km2`` is (class, familiar or not)."""

    trained: TrainedMap
    path: Path
    area_km2: np.ndarray
    preview: Preview

    @property
    def class_shares(self) -> np.ndarray:
        return self.area_km2.sum(axis=1) / self.area_km2.sum()

    @property
    def unfamiliar_share(self) -> float:
        return float(self.area_km2[:, 1].sum() / self.area_km2.sum())


class _Scored(NamedTuple):
    """One window: the bands and class areas of each map, and what its factors were like."""

    bands: np.ndarray
    areas: np.ndarray
    complete: np.ndarray
    gaps: np.ndarray
    surveyed: np.ndarray


def draw_maps(
    maps: Sequence[TrainedMap], stack: Stack, outputs: MapOutputs, new_area: bool = False
) -> list[DrawnMap]:
    """Write the first map to the outputs, and the map of each flood type beside them."""
    grid, windows = stack.grid, stack.windows()
    cell_km2 = np.multiply(*grid.spacing_m) / 1e6
    drawn = [
        DrawnMap(each, path, np.zeros((5, 2)), Preview.of(grid, len(BANDS)))
        for each, path in zip(maps, type_paths(outputs.output, maps), strict=True)
    ]

    survey_step = math.ceil(math.sqrt(grid.cells / _SURVEYED_CELLS))

    def score(window: Window) -> _Scored:
        block = Block.read(stack, window, maps[0].scorer.margin_cells)
        missing = np.isnan(block.values)
        complete = ~missing.any(axis=0)
        layers = [_bands(each, block, complete) for each in maps]
        return _Scored(
            np.stack(layers),
            np.stack([_areas(bands, cell_km2[window.toslices()[0]]) for bands in layers]),
            np.array(np.count_nonzero(complete)),
            missing[:, ~complete & ~missing[0]].sum(axis=1),
            thinned(block.values, window, survey_step)[:, thinned(complete, window, survey_step)].T,
        )

    depends_on = stack.stamp(), [each.contents() for each in maps]
    scored = resumable(executor.map_tasks, score, windows, depends_on, "windows")
    complete, gaps, surveyed = 0, np.zeros(len(stack.features), int), []
    with ExitStack() as files:
        writers = [
            files.enter_context(
                create_raster(each.path, grid, BANDS, style=score_style(each.trained))
            )
            for each in drawn
        ]
        own_layers = {
            band: files.enter_context(
                create_raster(path, grid, {name: ""}, classes=True, style=style)
            )
            for band, name, path, style in (
                (1, "class", outputs.classes_output, _CLASS_STYLE),
                (2, "unfamiliar", outputs.unfamiliar_output, UNFAMILIAR_STYLE),
            )
            if path
        }
        for window, part in zip(windows, map(_Scored._make, scored), strict=True):
            complete, gaps = complete + int(part.complete), gaps + part.gaps
            surveyed.append(part.surveyed)
            for each, writer, bands, area in zip(
                drawn, writers, part.bands, part.areas, strict=True
            ):
                writer.write(bands, window)
                each.preview.add(bands, window)
                each.area_km2[:] += area
            for band, writer in own_layers.items():
                writer.write(part.bands[0][band], window)
    if new_area:
        report_gaps(stack.features, gaps, complete)
        if len(x := np.concatenate(surveyed)):
            check_shift(stack.features, maps[0].details.spreads, x)
    if drawn[0].unfamiliar_share > _UNFAMILIAR_SHARE_WARNED:
        feedback.warn(
            f"{drawn[0].unfamiliar_share:.0%} of the area is unlike the training data. The model's "
            "validation says nothing about those cells."
        )
    return drawn


def type_paths(output: Path, maps: Sequence[TrainedMap]) -> list[Path]:
    """The output itself for all floods, and a file beside it for each type."""
    names = [factor_name(each.details.flood_type or "")[:40] for each in maps[1:]]
    distinct = [n if n and names.count(n) == 1 else f"{n}_{i}" for i, n in enumerate(names, 1)]
    return [output, *(sidecar(output, f"_type_{name}.tif") for name in distinct)]


def type_layers(drawn: Sequence[DrawnMap]) -> dict[str, Path]:
    return {f"Susceptibility to {each.trained.title}": each.path for each in drawn[1:]}


def _bands(trained: TrainedMap, block: Block, complete: np.ndarray) -> np.ndarray:
    scorer, details = trained.scorer, trained.details
    unfamiliar = partial(details.applicability.unfamiliar, scorer.features)
    if scorer.margin_cells:
        score, far = scorer.score_block(block, complete), block.per_cell(unfamiliar, complete)
    else:
        # Gathering the complete cells costs as much as testing them, so it is done once.
        score, far = block.per_cell(
            lambda x: np.array([scorer.score_rows(x), unfamiliar(x)], np.float32).T, complete
        )
    return np.stack([score, classes.classify(score, details.breaks), far])


def _areas(bands: np.ndarray, cell_km2: np.ndarray) -> np.ndarray:
    kind = np.fmax(2 * bands[1] + bands[2], 0).astype(np.uint8)
    return np.bincount(kind.ravel(), cell_km2.repeat(kind.shape[1]), 12)[2:].reshape(5, 2)


def score_style(trained: TrainedMap) -> Ranges:
    edges = [0, *trained.details.breaks, 1]
    labels = [
        f"{name} ({edges[i]:.2f} to {edges[i + 1]:.2f})" for i, name in enumerate(classes.NAMES)
    ]
    return Ranges(edges, classes.COLOURS, labels)


def flood_shares(drawn: DrawnMap, samples: Samples, score: np.ndarray) -> np.ndarray:
    """Each class's share of the flooded samples."""
    found = classes.classify(score[samples.y == 1], drawn.trained.details.breaks).astype(int)
    return np.bincount(found, minlength=6)[1:] / len(found)


def class_rows(drawn: DrawnMap, floods: np.ndarray | None) -> list[dict[str, Any]]:
    edges = [0, *drawn.trained.details.breaks, 1]
    return [
        {
            "class": name,
            "from": edges[index],
            "to": edges[index + 1],
            "area_km2": drawn.area_km2[index].sum(),
            "area_share": drawn.class_shares[index],
            **({} if floods is None else {"flood_share": floods[index]}),
        }
        for index, name in enumerate(classes.NAMES)
    ]
