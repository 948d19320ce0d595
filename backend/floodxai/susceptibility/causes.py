"""Groups factors that tell the same story, so that they read as one cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from floodxai.learn.model_file import Feature
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.stack import factor_name
from floodxai.terrain.factors import FACTORS

Grouping = Literal["family", "correlation", "none"]

CORRELATED = 0.7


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
