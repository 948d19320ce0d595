"""A trained model with its factors: scores samples and windows the same way for every learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import widen
from floodxai.learn.model import Model, logistic
from floodxai.learn.model_file import Feature
from floodxai.runtime import executor
from floodxai.susceptibility import tiles
from floodxai.susceptibility.sampling import Samples, by_window
from floodxai.susceptibility.stack import Stack


def factor_of_input(features: Sequence[Feature]) -> list[int]:
    """For each input of a model, the factor that it comes from."""
    return [i for i, f in enumerate(features) for _ in ([0] if f.classes is None else f.classes)]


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


@dataclass(frozen=True)
class Scorer:
    features: Sequence[Feature]
    model: Model

    @property
    def margin_cells(self) -> int:
        return tiles.TILE if getattr(self.model, "sees_tiles", False) else 0

    def score_rows(self, x: np.ndarray) -> np.ndarray:
        return self.model.predict(encode(self.features, x))

    def score_block(self, block: Block, wanted: np.ndarray) -> np.ndarray:
        if not self.margin_cells:
            return block.per_cell(self.score_rows, wanted)

        def margin(x: np.ndarray) -> np.ndarray:
            return self.model.margin(encode(self.features, x))[:, None]

        blended = tiles.blend(margin, 1, block.wide, block.window, wanted)[0]
        return np.where(wanted, logistic(blended), np.nan).astype(np.float32)

    def score_samples(self, samples: Samples) -> np.ndarray:
        """Exactly the scores that the map shows at the samples."""
        cells = samples.cells
        if not self.margin_cells or cells is None:
            return self.score_rows(samples.x).astype(np.float32)
        scores = np.empty(len(samples.y), np.float32)

        def score(part: tuple[Window, np.ndarray]) -> None:
            window, own = part
            place = cells.rows[own] - window.row_off, cells.cols[own] - window.col_off
            wanted = np.zeros((window.height, window.width), bool)
            wanted[place] = True
            block = Block.read(cells.stack, window, self.margin_cells)
            scores[own] = self.score_block(block, wanted)[place]

        list(executor.map_threads(score, by_window(cells.stack, cells.rows, cells.cols)))
        return scores
