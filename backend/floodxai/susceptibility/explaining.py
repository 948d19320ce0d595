"""Why a cell has its score: each factor's contribution, and the cause that dominates."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
from affine import Affine
from rasterio.windows import Window

from floodxai.explain import gradients, methods, packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.explain.lime import Quartiles
from floodxai.explain.rounding import round_contributions, round_values
from floodxai.io.grid import Grid
from floodxai.io.outputs import Legend
from floodxai.io.paths import sidecar
from floodxai.io.preview import Preview, thinned
from floodxai.io.rasters import create_raster
from floodxai.io.styles import Categories, Ramp, save_raster_style
from floodxai.learn.model import logistic
from floodxai.learn.model_file import Feature
from floodxai.runtime import executor
from floodxai.runtime.checkpoints import Arrays, resumable
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.inventory import WATER
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.mapping import (
    CLASS_NAMES,
    Block,
    Scorer,
    TrainedMap,
    blend_tiles,
    encode,
    factor_of_input,
)
from floodxai.susceptibility.sampling import Samples, tiles_around
from floodxai.susceptibility.stack import Stack, factor_name
from floodxai.terrain.factors import FACTORS

# By the kind of model: the slower it is to explain, the fewer.
_ROWS_FOR_IMPORTANCE = {
    "catboost": 4000,
    "blend": 4000,
    "network": 2000,
    "svm": 100,
    "estimator": 100,
}
_USUAL_ROWS_FOR_IMPORTANCE = 400
_TILES_FOR_IMPORTANCE = 64

Grouping = Literal["family", "correlation", "none"]

CORRELATED = 0.7

NO_CAUSE_COLOUR = "#f0f0f0"
# How many cells the slower explainers get through in about a minute.
_MOST_CELLS = {
    "forest": 250_000,
    "svm": 10_000,
    "dense": 100_000,
    "xgboost": 1_000_000,
    "lightgbm": 1_000_000,
}
# The others are bound by the size of their two rasters, which have a band for every factor.
_MOST_WRITTEN_CELLS = 2_000_000
_MOST_UNROUNDED_CELLS = 250_000
_FAMILY_COLOURS = {
    "Height above drainage": "#0072b2",
    "Distance to drainage": "#56b4e9",
    "Relative elevation": "#009e73",
    "Valley shape": "#e69f00",
    "Ponding": "#332288",
    "Flow concentration": "#cc79a7",
    "Steepness": "#d55e00",
    "Local shape": "#f0e442",
    "Aspect": "#999933",
    "Elevation": "#663300",
}
_SPARE_COLOURS = ("#882255", "#44aa99", "#ddcc77", "#aa4499", "#117733", "#cc6677", "#000000")
OTHER_COLOUR = "#999999"
_DIVERGING = ("#b35806", "#f1a340", "#f7f7f7", "#67a9cf", "#2166ac")
_MOST_KEPT_CELLS = 40_000


def check_package(scorer: Scorer, package: packages.Package) -> None:
    if package == "lime" and scorer.margin_cells:
        raise InputError(
            "The lime package explains rows of a table, and this network sees a cell's whole "
            "neighbourhood. Explain it with shap or floodxai."
        )


class FactorExplainer:
    """Gives, along axis 1, a contribution for each factor and then the base value.

    LIME perturbs cells as the factors vary over ``area``, an even sample of the map.
    """

    def __init__(
        self,
        scorer: Scorer,
        background: np.ndarray,
        package: packages.Package = "floodxai",
        area: np.ndarray | None = None,
    ) -> None:
        check_package(scorer, package)
        self._scorer, self._package = scorer, package
        self._factor_of_input = factor_of_input(scorer.features)
        self.method = methods.method_name(scorer.model, package=package)
        self.scale = "probability" if package == "lime" else scorer.model.scale
        if scorer.margin_cells:
            return
        quartiles = []
        if package == "lime" and area is not None:
            quartiles = [Quartiles.of(column) for column in encode(scorer.features, area).T]
        self._explain = methods.explainer(
            scorer.model,
            package=package,
            background=encode(scorer.features, background),
            quartiles=quartiles,
        )

    def rows(self, x: np.ndarray) -> np.ndarray:
        found = self._explain(encode(self._scorer.features, x))
        return self._by_factor(found.contributions, found.base)

    def tiles(self, x: np.ndarray) -> np.ndarray:
        explain = packages.shap_of_tiles if self._package == "shap" else gradients.of_network
        return self._by_factor(*explain(self._scorer.model, encode(self._scorer.features, x)))

    def block(self, block: Block, wanted: np.ndarray) -> np.ndarray:
        if not self._scorer.margin_cells:
            return block.per_cell(self.rows, wanted)
        bands = len(self._scorer.features) + 1
        blended = blend_tiles(self.tiles, bands, block.wide, block.window, wanted)
        return np.where(wanted, blended, np.nan).astype(np.float32)

    def _by_factor(self, contributions: np.ndarray, base: np.ndarray) -> np.ndarray:
        summed = np.zeros((len(self._scorer.features) + 1, *base.shape), np.float32)
        for factor, own in zip(self._factor_of_input, contributions.swapaxes(0, 1), strict=True):
            summed[factor] += own
        summed[-1] = base
        return summed.swapaxes(0, 1)


def factor_importance(scorer: Scorer, samples: Samples, background: np.ndarray) -> np.ndarray:
    """Each factor's mean absolute contribution, over equally many flooded and dry samples."""
    explainer = FactorExplainer(scorer, background)
    rows = _ROWS_FOR_IMPORTANCE.get(scorer.model.kind, _USUAL_ROWS_FOR_IMPORTANCE)
    count = _TILES_FOR_IMPORTANCE if scorer.margin_cells else rows
    count = min(count // 2, np.bincount(samples.y).min())
    some = samples.first_of_each_class(count)
    if scorer.margin_cells and some.cells:
        x, labels = tiles_around(some.cells, np.random.default_rng(0))
        contributions = np.moveaxis(explainer.tiles(x), 1, -1)[np.isin(labels, (DRY, FLOODED))]
    else:
        contributions = explainer.rows(some.x)
    return np.abs(contributions[:, :-1]).mean(axis=0, dtype=float)


@dataclass(frozen=True)
class Cause:
    label: str
    factors: Sequence[int]


def find_causes(
    features: Sequence[Feature], grouping: Grouping, own_groups: Sequence[str], x: np.ndarray
) -> list[Cause]:
    """``own_groups`` are written ``Name=factor+factor``, and take those factors from the rest."""
    labels = [feature.label or feature.name for feature in features]
    if grouping == "family":
        labels = [FACTORS[f.name].family if f.name in FACTORS else f.label for f in features]
    elif grouping == "correlation" and len(features) > 1:
        clusters = _correlated_clusters(features, x)
        members = [np.flatnonzero(clusters == cluster) for cluster in clusters]
        labels = [labels[m[0]] + (f" and {len(m) - 1} like it" * (len(m) > 1)) for m in members]
    names = [feature.name for feature in features]
    for group in own_groups:
        label, _, listed = group.partition("=")
        for name in map(factor_name, listed.split("+")):
            if name not in names:
                raise InputError(
                    f"Write the group {group!r} as Name=factor+factor, from: {', '.join(names)}."
                )
            labels[names.index(name)] = label.strip()
    return [
        Cause(label, [index for index, own in enumerate(labels) if own == label])
        for label in dict.fromkeys(labels)
    ]


def sum_by_cause(contributions: np.ndarray, causes: Sequence[Cause]) -> np.ndarray:
    """Factors are on the first axis."""
    return np.stack([contributions[list(cause.factors)].sum(axis=0) for cause in causes])


def _correlated_clusters(features: Sequence[Feature], x: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage

    from floodxai.susceptibility.screening import rank_correlations

    is_class = np.array([feature.classes is not None for feature in features])
    distance = np.where(is_class | is_class[:, None], 1, 1 - np.abs(rank_correlations(x)))
    tree = linkage(distance[np.triu_indices(len(features), 1)].clip(0), "average")
    return fcluster(tree, 1 - CORRELATED, "distance")


@dataclass(frozen=True)
class WhyMap:
    """``values`` and ``contributions`` are (factor, cell) of an even sample of the map.

    ``dominated`` counts, by code, the cells of moderate or higher susceptibility. Code ``n`` is the
    ``n``-th cause. Code 0 means that susceptibility is low, or that nothing raises the score.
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
        """By code. A family of terrain factors has the same colour on every map."""
        spare = iter(_SPARE_COLOURS)
        colours = [_FAMILY_COLOURS.get(c.label) or next(spare, OTHER_COLOUR) for c in self.causes]
        return [NO_CAUSE_COLOUR, *colours]


def default_step(trained: TrainedMap, grid: Grid, package: packages.Package) -> int:
    most = _MOST_CELLS.get(trained.scorer.model.kind, _MOST_WRITTEN_CELLS)
    most = most if package == "floodxai" else packages.MAX_ROWS
    step = math.ceil(math.sqrt(grid.cells / most))
    while package != "floodxai" and coarser(grid, step).cells > most:
        step += 1
    return step


def write_why_map(
    trained: TrainedMap,
    stack: Stack,
    causes: Sequence[Cause],
    *,
    output: Path,
    dominant_output: Path,
    step: int,
    group_bands: bool,
    package: packages.Package,
    area: np.ndarray,
    labels: np.ndarray | None = None,
) -> WhyMap:
    """Explain every ``step``-th cell each way, into a raster of bands and one of dominant codes."""
    explainer = FactorExplainer(trained.scorer, trained.background, package, area)
    scorer, scale = trained.scorer, explainer.scale
    grid, cell_bytes = coarser(stack.grid, step), 16 * len(stack.features)
    # A compressed tile that is written in parts is stored once for each, so parts are joined.
    places, fine = grid.windows(cell_bytes), stack.grid.windows(cell_bytes)
    layouts = [_windows_under(place, fine, step) for place in places]
    windows = [window for layout in layouts for row in layout for window in row]
    kept_step = math.ceil(math.sqrt(grid.cells / _MOST_KEPT_CELLS))
    described = [Feature(name=factor_name(c.label), label=c.label) for c in causes]
    band_features = described if group_bands else stack.features

    def explain(window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block = Block.read(stack, window, scorer.margin_cells)
        values = thinned(block.values, window, step)
        wanted = np.zeros(block.values.shape[1:], bool)
        thinned(wanted, window, step)[:] = ~np.isnan(values).any(axis=0)
        bands = thinned(explainer.block(block, wanted), window, step)
        by_cause, total = sum_by_cause(bands, causes), bands.sum(axis=0)
        prone = (logistic(total) if scale == "log-odds" else total) > trained.details.breaks[1]
        dominant = np.where(prone & (by_cause.max(axis=0) > 0), by_cause.argmax(axis=0) + 1, 0.0)
        dominant[np.isnan(total)] = np.nan
        return values.copy(), bands.copy(), np.stack([dominant, prone])

    depends_on = stack.stamp(), trained.contents(), causes, step, explainer.method
    explained = resumable(executor.map_tasks, explain, windows, depends_on, "windows")
    preview, dominated, sample = Preview.of(grid, 1), np.zeros(len(causes) + 1, int), []
    names = [*(PREFIX + feature.name for feature in band_features), BASE]
    values_path = sidecar(output, "_values.tif")
    units = {feature.name: feature.unit for feature in scorer.features}
    rounded = grid.cells > _MOST_UNROUNDED_CELLS
    create_bands = partial(create_raster, grid=grid, overviews=False, rounded=rounded)
    with (
        create_bands(output, bands=dict.fromkeys(names, scale)) as why,
        create_bands(values_path, bands=units) as factors,
        create_raster(dominant_output, grid, {"dominant_cause": ""}, classes=True) as dominant,
    ):
        for place, (values, bands, codes) in zip(places, _joined(explained, layouts), strict=True):
            if labels is not None:
                is_water = labels[::step, ::step][place.toslices()] == WATER
                bands[:, is_water] = codes[:, is_water] = np.nan
            parts = sum_by_cause(bands, causes) if group_bands else bands[:-1]
            parts = round_contributions(parts, scale) if rounded else parts
            why.write(np.vstack([parts, bands[-1:]]), place)
            factors.write(_with_terrain_rounded(values, stack) if rounded else values, place)
            dominant.write(codes[0], place)
            preview.add(codes[:1], place)
            dominated += np.bincount(codes[0][codes[1] > 0].astype(int), minlength=len(dominated))
            kept = np.stack([thinned(part, place, kept_step) for part in (values, bands[:-1])])
            sample.append(kept[..., ~np.isnan(kept[1, 0])])
    values, contributions = np.concatenate(sample, axis=-1)
    made = WhyMap(
        trained, causes, values, contributions, dominated, preview, explainer.method, scale
    )
    explains = packages.credited(f"Susceptibility to {trained.title}", package)
    Legend(
        band_features,
        scale,
        explains,
        causes={stack.features[i].name: cause.label for cause in causes for i in cause.factors},
        classes=dict(zip(CLASS_NAMES, trained.edges[1:], strict=True)),
        step=step,
    ).save(output, {"values": values_path})
    first = sum_by_cause(contributions, causes)[0] if group_bands else contributions[0]
    reach = float(np.abs(first).max(initial=1e-6))
    save_raster_style(output, Ramp(-reach, reach, _DIVERGING))
    legend = ["Low susceptibility", *(cause.label for cause in causes)]
    entries = list(zip(range(len(legend)), made.colours, legend, strict=True))
    save_raster_style(dominant_output, Categories(entries))
    return made


def _windows_under(place: Window, windows: Sequence[Window], step: int) -> list[list[Window]]:
    """Row by row, the windows of the fine grid that start inside a place on the coarse one."""
    rows, cols = (range(start * step, end * step) for start, end in place.toranges())
    inside = (window for window in windows if window.row_off in rows and window.col_off in cols)
    return [list(row) for _, row in groupby(inside, lambda window: window.row_off)]


def _joined(
    explained: Iterator[Arrays], layouts: Sequence[list[list[Window]]]
) -> Iterator[list[np.ndarray]]:
    for layout in layouts:
        found = [[next(explained) for _ in row] for row in layout]
        kinds = range(len(found[0][0]))
        yield [np.block([[arrays[kind] for arrays in row] for row in found]) for kind in kinds]
    next(explained, None)


def _with_terrain_rounded(values: np.ndarray, stack: Stack) -> np.ndarray:
    """Every digit of an elevation or of a user's own layer may count, so those stay."""
    derived = [
        feature.name in FACTORS and feature.name != "elevation" for feature in stack.features
    ]
    return np.where(np.array(derived)[:, None, None], round_values(values), values)


def coarser(grid: Grid, step: int) -> Grid:
    """Each coarse cell is centred on the fine cell that stands for it."""
    shift = Affine.translation(*[(1 - step) / 2] * 2)
    shape = (math.ceil(side / step) for side in grid.shape)
    return Grid(grid.crs, grid.transform @ shift @ Affine.scale(step), *shape)
