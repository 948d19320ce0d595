"""From a fitted learner to a map: each cell's score and class.

Networks that see a neighbourhood use tiles on one lattice fixed to the grid, which fade into each
other where they overlap. So a map has no seams and does not depend on the windows of its making.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from rasterio.windows import Window
from scipy.special import logit

from floodxai.io.grid import widen
from floodxai.io.styles import Ranges
from floodxai.learn.model import Model, logistic
from floodxai.learn.model_file import Feature, Record
from floodxai.runtime import executor
from floodxai.susceptibility.applicability import Applicability, check_shift, refuse_other_units
from floodxai.susceptibility.prior import PRIOR_BREAKS
from floodxai.susceptibility.sampling import TILE, Cells, Samples
from floodxai.susceptibility.stack import Stack

CLASS_NAMES = ("Very low", "Low", "Moderate", "High", "Very high")
CLASS_COLOURS = ("#ffffcc", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494")

# The share of held-out floods in each class and those above it, from low to very high.
CAPTURED_SHARES = (0.99, 0.95, 0.75, 0.5)
# Where floods are easy to find, even their lowest scores are high, and must not be classed low.
_HIGHEST_BREAKS = (0.25, 0.5, 0.9, 1.0)

_NEARLY_ZERO = 1e-7
_SCORE_BINS = 500

OVERLAP = 8
STRIDE = TILE - OVERLAP

_TILES_PER_BATCH = 256
_RAMP = np.minimum(np.minimum(np.arange(TILE) + 0.5, TILE - 0.5 - np.arange(TILE)) / OVERLAP, 1)
_FADE = np.outer(_RAMP, _RAMP)


def natural_breaks(scores: np.ndarray) -> list[float]:
    """The four cuts that leave the least variance inside the classes (Fisher 1958), to 0.002."""
    counts, edges = np.histogram(scores, _SCORE_BINS, (0, 1))
    # A trace in every bin spreads the cuts when the scores take fewer than five values.
    weights, centres = counts + 1e-9 * len(scores), (edges[:-1] + edges[1:]) / 2
    n, total, squares = (np.append(0, np.cumsum(weights * centres**power)) for power in range(3))
    size = n[None] - n[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares[None] - squares[:, None] - (total[None] - total[:, None]) ** 2 / size
    spread[size <= 0] = np.inf
    least, starts = spread[0], []
    for _ in CLASS_NAMES[1:]:
        options = least[:, None] + spread
        least = options.min(axis=0)
        starts.append(options.argmin(axis=0))
    cuts = [_SCORE_BINS]
    for start in reversed(starts):
        cuts.append(start[cuts[-1]])
    return [round(float(edges[cut]), 3) for cut in cuts[:0:-1]]


def captured_breaks(flood_scores: np.ndarray) -> list[float]:
    """The four cuts above which at least the ``CAPTURED_SHARES`` of new floods should lie.

    A new flood falls below the k-th lowest of n with a chance of k / (n + 1), hence Weibull's rule.
    """
    below, least_shown = 1 - np.array(CAPTURED_SHARES), 1 / (len(flood_scores) + 1)
    cuts = np.quantile(flood_scores, below, method="weibull")
    if below[0] < least_shown < below[2]:
        # Too few to show the lowest shares, so the log-odds go on as in an exponential tail.
        low, quarter = logit(cuts[1:3].clip(_NEARLY_ZERO, 1 - _NEARLY_ZERO))
        steps = np.log(below / below[2]) / np.log(max(below[1], least_shown) / below[2])
        tail = logistic(quarter + steps * (low - quarter))
        cuts = np.where(below < least_shown, np.minimum(cuts, tail), cuts)
    cuts = np.minimum(cuts, _HIGHEST_BREAKS)
    # A break belongs to the class below it, and tied floods belong above.
    return np.nextafter(cuts.astype(np.float32), np.float32(0)).tolist()


def classify(scores: np.ndarray, breaks: Sequence[float]) -> np.ndarray:
    """Classes 1 to 5 as floats, NaN where the score is. A break belongs to the class below it."""
    classes = np.ones_like(scores)
    for cut in breaks:
        classes += scores > cut
    classes[np.isnan(scores)] = np.nan
    return classes


def blend_tiles(
    function: Callable[[np.ndarray], np.ndarray],
    bands: int,
    values: np.ndarray,
    window: Window,
    wanted: np.ndarray,
) -> np.ndarray:
    """Apply a function of tiles over a window, as (band, row, column); right where ``wanted``.

    ``values`` covers the window widened by TILE. The function maps (tile, factor, row, column)
    to (tile, band, row, column).
    """
    needed = sliding_window_view(np.pad(wanted, TILE), (TILE, TILE))
    tops, lefts = (
        range((TILE - OVERLAP - int(offset)) % STRIDE, side, STRIDE)
        for offset, side in zip((window.row_off, window.col_off), needed.shape[:2], strict=True)
    )
    corners = [(top, left) for top in tops for left in lefts if needed[top, left].any()]
    blended = np.zeros((bands, *values.shape[1:]))
    for start in range(0, len(corners), _TILES_PER_BATCH):
        parts = [
            np.s_[:, r : r + TILE, c : c + TILE]
            for r, c in corners[start : start + _TILES_PER_BATCH]
        ]
        results = function(np.stack([values[part] for part in parts]))
        for part, result in zip(parts, results, strict=True):
            blended[part] += result * _FADE
    return blended[:, TILE:-TILE, TILE:-TILE]


def factor_of_input(features: Sequence[Feature]) -> list[int]:
    """For each input of a model, the factor that it comes from."""
    widths = [1 if feature.classes is None else len(feature.classes) for feature in features]
    return [factor for factor, width in enumerate(widths) for _ in range(width)]


def encode(features: Sequence[Feature], x: np.ndarray) -> np.ndarray:
    """A model's inputs: each class becomes a 0 or 1 of its own. Factors are on axis 1."""
    if all(feature.classes is None for feature in features):
        return x
    inputs = []
    for feature, values in zip(features, x.swapaxes(0, 1), strict=True):
        inputs += [values] if feature.classes is None else [values == c for c in feature.classes]
    return np.array(inputs, np.float32).swapaxes(0, 1)


@dataclass(frozen=True)
class Block:
    """A window's factors, read once with the margin that a model needs around it."""

    window: Window
    margin: int
    wide: np.ndarray

    @classmethod
    def read(cls, stack: Stack, window: Window, margin: int) -> "Block":
        return cls(window, margin, stack.read(widen(window, margin)))

    @property
    def values(self) -> np.ndarray:
        inner = slice(self.margin, -self.margin or None)
        return self.wide[:, inner, inner]

    def per_cell(
        self, function: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray
    ) -> np.ndarray:
        """Apply a function of (sample, factor) to the wanted cells; the others become NaN."""
        columns = self.values.reshape(len(self.wide), -1)
        found = function((columns if wanted.all() else columns.compress(wanted.ravel(), 1)).T).T
        result = np.full((*found.shape[:-1], *wanted.shape), np.nan, np.float32)
        result[..., wanted] = found
        return result


def at_cells(
    cells: Cells, margin: int, function: Callable[[Block, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Apply a function of a block and its wanted cells to scattered cells, along the last axis."""

    def apply(part: tuple[Window, np.ndarray]) -> np.ndarray:
        window, own = part
        down, across = cells.rows[own] - window.row_off, cells.cols[own] - window.col_off
        wanted = np.zeros((window.height, window.width), bool)
        wanted[down, across] = True
        return function(Block.read(cells.stack, window, margin), wanted)[..., down, across]

    parts = cells.by_window()
    found = np.concatenate(list(executor.map_threads(apply, parts)), axis=-1)
    return found[..., np.argsort(np.concatenate([own for _, own in parts]))]


@dataclass(frozen=True)
class Scorer:
    """A fitted learner with its factors. It scores samples and windows alike for every learner."""

    features: Sequence[Feature]
    model: Model

    @property
    def margin_cells(self) -> int:
        return TILE if getattr(self.model, "sees_tiles", False) else 0

    def score_rows(self, x: np.ndarray) -> np.ndarray:
        return self.model.predict(encode(self.features, x))

    def score_block(self, block: Block, wanted: np.ndarray) -> np.ndarray:
        if not self.margin_cells:
            return block.per_cell(self.score_rows, wanted)

        def margin(x: np.ndarray) -> np.ndarray:
            return self.model.margin(encode(self.features, x))[:, None]

        blended = blend_tiles(margin, 1, block.wide, block.window, wanted)[0]
        return np.where(wanted, logistic(blended), np.nan).astype(np.float32)

    def score_samples(self, samples: Samples) -> np.ndarray:
        """Exactly the scores that the map shows at the samples."""
        cells = samples.cells
        if not self.margin_cells or cells is None:
            return self.score_rows(samples.x).astype(np.float32)
        return at_cells(cells, self.margin_cells, self.score_block)


class MapDetails(Record):
    """``background`` holds a few training rows, for explainers that compare with them.

    ``spreads`` says how much each factor varied over the training area. ``auc`` is None for a map
    of terrain alone.
    """

    flood_type: str | None
    breaks: list[float] = Field(min_length=4, max_length=4)
    applicability: Applicability
    background: list[list[float | None]] = Field(min_length=1, max_length=100)
    spreads: list[float]
    auc: float | None


@dataclass(frozen=True)
class TrainedMap:
    """All that maps one type of flood, or all floods.

    ``uncertainty`` estimates the standard deviation of the scores that the folds' models give.
    """

    scorer: Scorer
    details: MapDetails
    uncertainty: Model | None = None

    @property
    def title(self) -> str:
        return f"{self.details.flood_type} floods" if self.details.flood_type else "all floods"

    @property
    def background(self) -> np.ndarray:
        return np.array(self.details.background, np.float32)

    @property
    def is_led_by_terrain(self) -> bool:
        """Whether the prior decides, which holds in any landscape and at any size of cell."""
        return self.details.breaks == PRIOR_BREAKS

    def check_area(self, x: np.ndarray) -> None:
        """Compare an even sample of a new area with the training area."""
        if self.is_led_by_terrain:
            refuse_other_units(self.scorer.features, x)
        else:
            check_shift(self.scorer.features, self.details.spreads, x)

    def contents(self) -> object:
        """All that its scores and explanations depend on."""
        features = [feature.model_dump_json() for feature in self.scorer.features]
        models = [model.fingerprint() for model in (self.scorer.model, self.uncertainty) if model]
        return models, features, self.details.model_dump_json()

    @property
    def edges(self) -> list[float]:
        return [0, *self.details.breaks, 1]

    @property
    def style(self) -> Ranges:
        spans = zip(CLASS_NAMES, self.edges[:-1], self.edges[1:], strict=True)
        labels = [f"{name} ({low:.2f} to {high:.2f})" for name, low, high in spans]
        return Ranges(self.edges, CLASS_COLOURS, labels)

    def bands_of_rows(self, x: np.ndarray) -> np.ndarray:
        """The ``BANDS`` of rows that have every factor, as (row, band)."""
        score = self.scorer.score_rows(x).astype(np.float32)
        bands = [score, classify(score, self.details.breaks), *self._doubts(x).T]
        return np.array(bands, np.float32).T

    def bands_of_block(self, block: Block, complete: np.ndarray) -> np.ndarray:
        if not self.scorer.margin_cells:
            return block.per_cell(self.bands_of_rows, complete)
        score = self.scorer.score_block(block, complete)
        doubts = block.per_cell(self._doubts, complete)
        return np.stack([score, classify(score, self.details.breaks), *doubts])

    def _doubts(self, x: np.ndarray) -> np.ndarray:
        """Whether each row is unfamiliar, and its uncertainty."""
        features = self.scorer.features
        doubts = np.full((2, len(x)), np.nan, np.float32)
        doubts[0] = self.details.applicability.unfamiliar(features, x)
        if self.uncertainty:
            doubts[1] = self.uncertainty.predict(encode(features, x)).clip(0)
        return doubts.T
