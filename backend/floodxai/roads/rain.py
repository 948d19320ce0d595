"""Rain at the gauges and at the segments, for any span of time. A gap is NaN, never zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from floodxai.series.time import HOUR, in_hours

# Above the highest hourly rain ever measured, which is about 400 mm.
MAX_HOURLY_MM = 450.0
_SECOND_H = 1 / 3600


@dataclass(frozen=True)
class Gauge:
    """Rain and watched time, both summed up to each of ``hours``; they grow evenly in between."""

    hours: np.ndarray
    fallen_mm: np.ndarray
    watched_h: np.ndarray

    @classmethod
    def of(cls, ends: pd.Series, steps: pd.Series, amounts_mm: pd.Series) -> Self:
        """From sorted readings, each the rain of the step that ends at its time."""
        end = in_hours(ends)
        start = np.maximum(end - (steps / HOUR).to_numpy(), np.append(-np.inf, end[:-1]))
        gains = np.zeros((2, len(end), 2))
        gains[:, :, 1] = amounts_mm, end - start
        return cls(np.column_stack([start, end]).ravel(), *gains.reshape(2, -1).cumsum(axis=1))

    def totals(self, edges_h: np.ndarray) -> np.ndarray:
        fallen, watched = (
            np.diff(np.interp(edges_h, self.hours, sums))
            for sums in (self.fallen_mm, self.watched_h)
        )
        return np.where(watched > np.diff(edges_h) - _SECOND_H, fallen.round(6), np.nan)


@dataclass(frozen=True)
class Rain:
    """``weights`` is (segment, gauge), or one row for all segments."""

    gauges: Mapping[str, Gauge]
    weights: np.ndarray
    start: pd.Timestamp
    end: pd.Timestamp
    scale: float = 1.0

    def at_gauges(self, edges: pd.DatetimeIndex) -> np.ndarray:
        """Millimetres between each pair of edges, as (gauge, interval)."""
        edges_h = in_hours(edges)
        return self.scale * np.array([gauge.totals(edges_h) for gauge in self.gauges.values()])

    def at_segments(self, edges: pd.DatetimeIndex) -> np.ndarray:
        return _weighted(self.weights, self.at_gauges(edges))

    def over_the_area(self, edges: pd.DatetimeIndex) -> np.ndarray:
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        return _weighted(shares.mean(axis=0, keepdims=True), self.at_gauges(edges))[0]


def _weighted(weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each interval's mean of the gauges that were working."""
    with np.errstate(invalid="ignore"):
        return (weights @ np.nan_to_num(totals)) / (weights @ ~np.isnan(totals))


def inverse_distance_weights(
    segments: Sequence[np.ndarray], gauges: Sequence[np.ndarray]
) -> np.ndarray:
    """From the east and north coordinates of both, in metres."""
    east, north = (a[:, None] - b for a, b in zip(segments, gauges, strict=True))
    return 1 / np.maximum(east**2 + north**2, 1.0)
