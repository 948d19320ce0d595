"""What every method of explaining gives back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from floodxai.learn.model_file import Feature

PREFIX = "why_"
BASE = "why_base"
_REASONS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """How much each feature adds to each row's prediction.

    A row's base and its contributions add up to its prediction on ``scale``: they are an additive
    feature attribution (Lundberg and Lee 2017, arXiv:1705.07874).

    Args:
        contributions: As (row, feature).
        base: For each row, the prediction before any feature is known. With LIME it also holds
            what the local fit misses.
        scale: ``log-odds``, ``probability``, or ``value`` for the predicted quantity itself.
        values: The features' own values, as (row, feature).
        method: What made the contributions, in words that a report or a paper can quote.
        features: Their names, labels and units. Without them they are ``x0``, ``x1`` and so on.
        index: The rows' labels. Without them they are numbered.

    Example:
        >>> contributions, values = np.array([[2.0, -1.0], [4.0, 0.0]]), np.ones((2, 2))
        >>> found = Explanation(contributions, np.full(2, 10.0), "value", values, "SHAP values")
        >>> found.total().tolist()
        [11.0, 14.0]
        >>> found.importance.to_dict()
        {'x0': 3.0, 'x1': 0.5}
        >>> list(found.to_frame())
        ['why_x0', 'why_x1', 'why_base']
    """

    contributions: np.ndarray
    base: np.ndarray
    scale: str
    values: np.ndarray
    method: str
    features: Sequence[Feature] = ()
    index: pd.Index | None = None

    def named(self, features: Sequence[Feature], index: pd.Index | None = None) -> Explanation:
        """The same explanation, with a feature for each column and a label for each row."""
        if len(features) != self.contributions.shape[1]:
            raise ValueError(f"expected {self.contributions.shape[1]} features")
        return replace(self, features=tuple(features), index=self.index if index is None else index)

    @property
    def names(self) -> list[str]:
        """The features as tables name them."""
        numbered = [f"x{column}" for column in range(self.contributions.shape[1])]
        return [feature.name for feature in self.features] or numbered

    @property
    def labels(self) -> list[str]:
        """The features as figures name them."""
        return [feature.label or feature.name for feature in self.features] or self.names

    @property
    def importance(self) -> pd.Series:
        """Each feature's mean absolute contribution, over the rows that have a prediction."""
        return pd.DataFrame(np.abs(self.contributions), columns=self.names).mean()

    def total(self) -> np.ndarray:
        """Each row's prediction on ``scale``."""
        return self.base + self.contributions.sum(axis=1)

    def to_frame(self) -> pd.DataFrame:
        """The columns that the tools write: ``why_<feature>`` for each, and ``why_base``."""
        frame = pd.DataFrame(self.contributions, self.index, self.names).add_prefix(PREFIX)
        return frame.assign(**{BASE: self.base})

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for that package's plots, as in ``shap.plots.beeswarm``."""
        import shap

        return shap.Explanation(
            values=self.contributions,
            base_values=self.base,
            data=self.values,
            feature_names=self.labels,
        )

    def __len__(self) -> int:
        return len(self.contributions)

    def __repr__(self) -> str:
        rows, features = self.contributions.shape
        return (
            f"<Explanation of {rows:,} rows by {features} features: {self.method}, as {self.scale}>"
        )

    def _repr_html_(self) -> str:
        importance = self.importance.set_axis(self.labels).sort_values(ascending=False)
        table = importance.to_frame("Mean absolute contribution").to_html(max_rows=20)
        return f"<p>{escape(repr(self)[1:-1])}</p>{table}"


def main_contributions(explanation: Explanation, logarithmic: bool) -> list[str]:
    """Such as "Storm rain ×1.62; Basin area ×0.71": against the typical training flood."""
    largest = np.argsort(-np.abs(explanation.contributions), axis=1, kind="stable")[:, :_REASONS]
    sizes = np.take_along_axis(explanation.contributions, largest, axis=1)
    pattern, sizes = ("{} ×{:.2f}", np.exp(sizes)) if logarithmic else ("{} {:+.3g} m³/s", sizes)
    labels = np.array(explanation.labels, object)[largest]
    return [
        "" if math.isnan(own_sizes[0]) else "; ".join(map(pattern.format, own_labels, own_sizes))
        for own_labels, own_sizes in zip(labels.tolist(), sizes.tolist(), strict=True)
    ]
