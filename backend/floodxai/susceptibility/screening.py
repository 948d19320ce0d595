"""Which factors repeat each other, and which tell flooded from dry cells."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from floodxai.susceptibility.sampling import Samples

RELIEF_SAMPLES = 3000
# A factor with less than this share of the best ReliefF weight is not worth keeping.
WEAK_SHARE = 0.01


def variance_inflation(x: np.ndarray) -> np.ndarray:
    """1 / (1 - R²) of each column on the others; a constant or an exact copy gets about 1e9."""
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.nan_to_num(np.atleast_2d(np.corrcoef(x.astype(float), rowvar=False)))
    return np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(x.shape[1])))


def relief_weights(
    x: np.ndarray, y: np.ndarray, is_class: np.ndarray, neighbours: int
) -> np.ndarray:
    """ReliefF (Kononenko 1994): how much more a factor differs between a sample and its nearest
    neighbours of the other class than those of its own, as a share of the factor's range.
    """
    span = np.ptp(x, axis=0).astype(float)
    x = x / np.where(is_class | (span == 0), 1, span)
    distance = cdist(x[:, ~is_class], x[:, ~is_class], "cityblock")
    for codes in x[:, is_class].T:
        distance += codes[:, None] != codes
    np.fill_diagonal(distance, np.inf)
    count = min(neighbours, np.bincount(y).min() - 1)
    weights = np.zeros(x.shape[1])
    for label in (0, 1):
        pool = np.flatnonzero(y == label)
        nearest = pool[np.argpartition(distance[:, pool], count - 1)[:, :count]]
        gaps = np.abs(x[nearest] - x[:, None])
        gaps[..., is_class] = gaps[..., is_class] > 0
        weights += np.where(y == label, -1, 1) @ gaps.mean(axis=1)
    return weights / len(y)


def reasons_to_drop(
    x: np.ndarray, relief: np.ndarray, is_class: np.ndarray, vif_limit: float
) -> dict[int, str]:
    """Weak factors go. Then, while any is over the VIF limit, the weakest of those goes."""
    weak = (relief < WEAK_SHARE * relief.max()) & (relief < relief.max())
    dropped = dict.fromkeys(np.flatnonzero(weak).tolist(), "weak by ReliefF")
    kept = np.flatnonzero(~weak & ~is_class)
    while len(kept) > 1 and (over := kept[variance_inflation(x[:, kept]) > vif_limit]).size:
        weakest = int(over[relief[over].argmin()])
        dropped[weakest] = "repeats stronger factors"
        kept = kept[kept != weakest]
    return dropped


def rank_correlations(x: np.ndarray) -> np.ndarray:
    """Spearman's, with 0 for a constant column."""
    from scipy.stats import rankdata

    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.atleast_2d(np.corrcoef(rankdata(x, axis=0), rowvar=False)))


def screen(
    samples: Samples, *, neighbours: int, vif_limit: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each factor, the strongest first, and the continuous ones' rank correlations."""
    x, features = samples.x, samples.features
    names = np.array([feature.name for feature in features])
    is_class = np.array([feature.classes is not None for feature in features])
    vif = np.full(len(features), np.nan)
    if not is_class.all():
        vif[~is_class] = variance_inflation(x[:, ~is_class])
    some = samples.first_of_each_class(RELIEF_SAMPLES // 2)
    relief = relief_weights(some.x, some.y, is_class, neighbours)
    dropped = reasons_to_drop(x, relief, is_class, vif_limit)
    correlation = np.where(is_class | is_class[:, None], 0, rank_correlations(x))
    closest = np.abs(correlation - np.diag(correlation.diagonal())).argmax(axis=1)
    table = pd.DataFrame(
        {
            "factor": names,
            "vif": vif,
            "collinear": vif > vif_limit,
            "relieff": relief,
            "closest_factor": names[closest],
            "correlation": correlation[np.arange(len(features)), closest],
            "recommended": [index not in dropped for index in range(len(features))],
            "reason": [dropped.get(index, "") for index in range(len(features))],
        }
    )
    table.loc[is_class, ["closest_factor", "correlation"]] = None
    continuous = pd.DataFrame(correlation, names, names).loc[~is_class, ~is_class]
    return table.sort_values("relieff", ascending=False), continuous
