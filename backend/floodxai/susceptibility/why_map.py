"""Writes the contribution of every factor in every cell, and the cause that dominates there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio.windows import Window

from floodxai.explain import packages
from floodxai.explain.attributions import save_legend, stored_names
from floodxai.io.grid import Grid
from floodxai.io.paths import sidecar
from floodxai.io.preview import Preview, thinned
from floodxai.io.rasters import create_raster
from floodxai.io.styles import Categories, Ramp, save_raster_style
from floodxai.learn.model import logistic
from floodxai.learn.model_file import Feature
from floodxai.report.theme import PALETTE
from floodxai.runtime import executor
from floodxai.runtime.checkpoints import resumable
from floodxai.susceptibility.attribution import FactorExplainer
from floodxai.susceptibility.causes import Cause, sum_by_cause
from floodxai.susceptibility.scorer import Block
from floodxai.susceptibility.stack import Stack, factor_name
from floodxai.susceptibility.trained import TrainedMap

NO_CAUSE_COLOUR = "#f0f0f0"
# How many cells the slower explainers get through in about a minute.
_MOST_CELLS = {
    "forest": 250_000,
    "svm": 10_000,
    "dense": 100_000,
    "xgboost": 1_000_000,
    "lightgbm": 1_000_000,
}
_CAUSE_COLOURS = (*PALETTE[:-1], "#332288", "#882255", "#999933")
OTHER_COLOUR = "#999999"
_DIVERGING = ("#b35806", "#f1a340", "#f7f7f7", "#67a9cf", "#2166ac")
_MOST_KEPT_CELLS = 40_000


@dataclass(frozen=True)
class WhyMap:
    """``values`` and ``contributions`` are (factor, cell) of an even sample of the map.

    ``dominated`` counts, by code, the cells of moderate or higher susceptibility. Code 0 means
    that nothing raises the score, and code ``n`` is the ``n``-th cause. The preview holds the
    code, and 1 where susceptibility is moderate or higher.
    """

    trained: TrainedMap
    causes: Sequence[Cause]
    values: np.ndarray
    contributions: np.ndarray
    dominated: np.ndarray
    preview: Preview
    method: str
    scale: str

    @property
    def importance(self) -> np.ndarray:
        return np.abs(sum_by_cause(self.contributions, self.causes)).mean(axis=1)

    @property
    def colours(self) -> list[str]:
        """By code. The causes that dominate most often get colours of their own."""
        colours = [OTHER_COLOUR] * len(self.causes)
        for cause, colour in zip(
            np.argsort(-self.dominated[1:], kind="stable"), _CAUSE_COLOURS, strict=False
        ):
            colours[cause] = colour
        return [NO_CAUSE_COLOUR, *colours]


def default_step(trained: TrainedMap, grid: Grid, package: packages.Package) -> int:
    most = _MOST_CELLS.get(trained.scorer.model.kind, grid.cells)
    most = most if package == "floodxai" else packages.MAX_ROWS
    step = math.ceil(math.sqrt(grid.cells / most))
    while package != "floodxai" and coarser(grid, step).cells > most:
        step += 1
    return step


def write_why_map(
    trained: TrainedMap,
    stack: Stack,
    causes: Sequence[Cause],
    paths: tuple[Path, Path],
    step: int,
    group_bands: bool,
    package: packages.Package,
    area: np.ndarray,
) -> WhyMap:
    """Explain every ``step``-th cell each way, into a raster of bands and one of dominant codes."""
    explainer = FactorExplainer(trained.scorer, trained.background, package, area)
    scorer, scale = trained.scorer, explainer.scale
    grid, windows = coarser(stack.grid, step), stack.grid.windows(16 * len(stack.features))
    kept_step = math.ceil(math.sqrt(grid.cells / _MOST_KEPT_CELLS))
    described = [Feature(name=factor_name(c.label), label=c.label) for c in causes]
    band_features = described if group_bands else scorer.features

    def explain(window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block = Block.read(stack, window, scorer.margin_cells)
        values = thinned(block.values, window, step)
        wanted = np.zeros(block.values.shape[1:], bool)
        thinned(wanted, window, step)[:] = ~np.isnan(values).any(axis=0)
        bands = thinned(explainer.block(block, wanted), window, step)
        by_cause, total = sum_by_cause(bands, causes), bands.sum(axis=0)
        dominant = np.where(by_cause.max(axis=0) > 0, by_cause.argmax(axis=0) + 1, 0 * total)
        prone = (logistic(total) if scale == "log-odds" else total) > trained.details.breaks[1]
        return values, bands, np.stack([dominant, prone])

    depends_on = stack.stamp(), trained.contents(), causes, step, explainer.method
    explained = resumable(executor.map_tasks, explain, windows, depends_on, "windows")
    preview, dominated, sample = Preview.of(grid, 2), np.zeros(len(causes) + 1, int), []
    names, values_path = stored_names(band_features), sidecar(paths[0], "_values.tif")
    units = {feature.name: feature.unit for feature in scorer.features}
    with (
        create_raster(paths[0], grid, dict.fromkeys(names, scale), overviews=False) as why,
        create_raster(values_path, grid, units, overviews=False) as factors,
        create_raster(paths[1], grid, {"dominant_cause": ""}, classes=True) as dominant,
    ):
        for window, (values, bands, codes) in zip(windows, explained, strict=True):
            if not bands.size:
                continue
            corner = -(-window.col_off // step), -(-window.row_off // step)
            place = Window(*corner, *bands.shape[:0:-1])
            why.write(
                np.vstack([sum_by_cause(bands, causes), bands[-1:]]) if group_bands else bands,
                place,
            )
            factors.write(values, place)
            dominant.write(codes[0], place)
            preview.add(codes, place)
            dominated += np.bincount(codes[0][codes[1] > 0].astype(int), minlength=len(dominated))
            kept = np.stack([thinned(part, place, kept_step) for part in (values, bands[:-1])])
            sample.append(kept[..., ~np.isnan(kept[1, 0])])
    values, contributions = np.concatenate(sample, axis=-1)
    made = WhyMap(
        trained, causes, values, contributions, dominated, preview, explainer.method, scale
    )
    explains = packages.credited(f"Susceptibility to {trained.title}", package)
    save_legend(paths[0], band_features, scale, explains, {"values": values_path})
    first = sum_by_cause(contributions, causes)[0] if group_bands else contributions[0]
    reach = float(np.abs(first).max(initial=1e-6))
    save_raster_style(paths[0], Ramp(-reach, reach, _DIVERGING))
    labels = ["Nothing raises the score", *(cause.label for cause in causes)]
    entries = list(zip(range(len(labels)), made.colours, labels, strict=True))
    save_raster_style(paths[1], Categories(entries))
    return made


def coarser(grid: Grid, step: int) -> Grid:
    """Each coarse cell is centred on the fine cell that stands for it."""
    shift = Affine.translation(*[(1 - step) / 2] * 2)
    shape = (-(-side // step) for side in grid.shape)
    return Grid(grid.crs, grid.transform @ shift @ Affine.scale(step), *shape)
