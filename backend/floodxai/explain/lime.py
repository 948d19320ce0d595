"""Tabular LIME with quartile bins (Ribeiro et al. 2016, doi:10.1145/2939672.2939778), in bulk.

LIME draws its perturbed samples from the training data's bins whichever sample it explains; that
sample only decides which draws count as alike, and their weights. So one set of draws and one call
of the model serve every sample, and samples in the same bins share one regression.
"""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy import special

from floodxai.learn.model import Model, require
from floodxai.runtime import executor

# Four times the lime package's default, since every sample shares the error of these draws.
DRAWS = 20_000
RIDGE_PENALTY = 1.0
LEAST_SPREAD = 1e-11
KERNEL_WIDTH_SQUARED_PER_FEATURE = 0.75**2
_PATTERNS_PER_TASK = 64


class Quartiles(BaseModel):
    """One feature's training data: its bins' edges, and each bin's share, mean and spread."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    edges: Annotated[list[float], Field(min_length=2, max_length=5)]
    shares: list[Annotated[float, Field(ge=0, le=1)]]
    means: list[float]
    spreads: list[Annotated[float, Field(ge=0)]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        bins = {len(self.edges) - 1, len(self.shares), len(self.means), len(self.spreads)}
        require(len(bins) == 1 and sum(self.shares) > 0, "its bins do not fit together")
        require(self.edges == sorted(self.edges), "its bins are out of order")
        return self

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Gaps are left out. A feature with only two values gets a bin for each."""
        known = values[np.isfinite(values)].astype(float)
        values = known if known.size else np.zeros(1)
        inner = np.unique(np.percentile(values, [25, 50, 75]))
        if inner[0] > values.min() and len(np.unique(values)) == 2:
            inner = np.array([values.min()])
        member = np.searchsorted(inner, values)
        bins = [values[member == index] for index in range(len(inner) + 1)]
        return cls(
            edges=[values.min(), *inner, values.max()],
            shares=[len(part) / len(values) for part in bins],
            means=[part.mean() if part.size else 0 for part in bins],
            spreads=[part.std() if part.size else 0 for part in bins],
        )

    def bin_of(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges[1:-1], values)

    def draw(self, count: int, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Bins by their shares, and a value in each from its normal curve, cut at the edges."""
        bins = generator.choice(len(self.shares), count, p=np.divide(self.shares, sum(self.shares)))
        edges = np.array(self.edges)
        low, high = edges[bins], edges[bins + 1]
        mean, spread = np.take(self.means, bins), np.take(self.spreads, bins) + LEAST_SPREAD
        below, above = (special.ndtr((edge - mean) / spread) for edge in (low, high))
        values = mean + spread * special.ndtri(below + generator.random(count) * (above - below))
        return bins, values.clip(low, high)


def lime_values(
    model: Model, x: np.ndarray, quartiles: Sequence[Quartiles], seed: int = 0, draws: int = DRAWS
) -> np.ndarray:
    """For each sample and feature, what being in the sample's bin adds to ``model.predict``."""
    generator = np.random.default_rng(seed)
    drawn = [feature.draw(draws, generator) for feature in quartiles]
    drawn_bins = np.array([bins for bins, _ in drawn], np.int8)
    predictions = model.predict(np.column_stack([values for _, values in drawn]))
    own_bins = np.column_stack([q.bin_of(v) for q, v in zip(quartiles, x.T, strict=True)])
    # Read as one string of bytes, a sample's bins sort far faster than as a row.
    keys = np.ascontiguousarray(own_bins, np.int8).view(f"V{model.width}").ravel()
    _, first, pattern_of_sample = np.unique(keys, return_index=True, return_inverse=True)
    patterns = own_bins[first].astype(np.int8)

    def regress(start: int) -> list[np.ndarray]:
        some = patterns[start : start + _PATTERNS_PER_TASK]
        return [_weighted_ridge(drawn_bins == pattern[:, None], predictions) for pattern in some]

    parts = executor.map_threads(regress, range(0, len(patterns), _PATTERNS_PER_TASK))
    coefficients = np.array([row for part in parts for row in part]).reshape(-1, model.width)
    return coefficients[pattern_of_sample]


def _weighted_ridge(alike: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """``alike`` is (feature, draw). A draw's squared distance is how many features differ."""
    width = len(alike)
    kernel = np.exp(-np.arange(width + 1) / (2 * KERNEL_WIDTH_SQUARED_PER_FEATURE * width))
    weight = kernel[width - alike.sum(axis=0, dtype=np.int32)]
    design = alike.astype(float)
    weighted = design * weight
    totals = weighted.sum(axis=1)
    scatter = weighted @ design.T - np.outer(totals, totals) / weight.sum()
    centred = predictions - weight @ predictions / weight.sum()
    return np.linalg.solve(scatter + RIDGE_PENALTY * np.eye(width), weighted @ centred)
