"""k-means on the floods' scaled contributions, and the mechanism that each cluster stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.mechanisms import contributions
from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT
from floodxai.runtime.errors import InputError

MIN_SNOWFALL_MM = 10
BOUNDARY_GAP = 0.10
CANDIDATE_COUNTS = range(2, 9)
SILHOUETTE_FLOODS = 3000


@dataclass(frozen=True)
class Clusters:
    """Centroids as (cluster, 6). Several may stand for the same mechanism."""

    centroids: np.ndarray
    mechanisms: Sequence[str]


def name_pattern(pattern: np.ndarray, snowy: bool) -> str:
    """The mechanism that six scaled contributions describe.

    A melt flood owes much to earlier precipitation, which is its snow. So temperature must outweigh
    the recent precipitation, but only half of the earlier one.
    """
    recent, earlier = pattern[:2]
    temperature = np.maximum(pattern[2:4], 0).sum()
    if snowy and temperature > max(recent, earlier / 2):
        return SNOWMELT
    return RECENT if recent >= earlier else ANTECEDENT


def patterns_of(events: pd.DataFrame) -> np.ndarray:
    return contributions.scaled(events[contributions.WHY_COLUMNS].to_numpy(float))


def fit(events: pd.DataFrame, count: int, seed: int) -> Clusters:
    patterns, snowy = patterns_of(events), _had_snow(events)
    if (distinct := len(np.unique(patterns, axis=0))) < count:
        raise InputError(f"{count} clusters need as many different floods; there are {distinct}.")
    centroids, member = _k_means(patterns, count, seed)
    names = [name_pattern(c, snowy[member == k].mean() >= 0.5) for k, c in enumerate(centroids)]
    order = sorted(range(count), key=lambda k: (MECHANISMS.index(names[k]), -(member == k).sum()))
    return Clusters(centroids[order], [names[k] for k in order])


def silhouettes(events: pd.DataFrame, seed: int) -> dict[int, float]:
    """The mean silhouette for each number of clusters, on a sample if there are many floods."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    patterns = np.random.default_rng(seed).permutation(patterns_of(events))[:SILHOUETTE_FLOODS]
    distances = pairwise_distances(patterns)
    return {
        count: silhouette_score(distances, _k_means(patterns, count, seed)[1], metric="precomputed")
        for count in CANDIDATE_COUNTS
        if count < len(np.unique(patterns, axis=0))
    }


def _k_means(patterns: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.cluster import KMeans

    fitted = KMeans(count, n_init=10, random_state=seed).fit(patterns)
    return fitted.cluster_centers_, fitted.labels_


def assign(events: pd.DataFrame, clusters: Clusters) -> pd.DataFrame:
    """The events with their cluster and mechanism, and how sure these are."""
    patterns, snowy = patterns_of(events), _had_snow(events)
    cluster, mechanism, gap = _nearest(patterns, snowy, clusters)
    agreement = np.full(len(events), np.nan)
    if contributions.MEMBERS_COLUMN in events:
        members = contributions.parse_members(events[contributions.MEMBERS_COLUMN])
        event = np.arange(len(events)).repeat([len(member) for member in members])
        votes = _nearest(np.concatenate(members), snowy[event], clusters)[1]
        agreement = np.bincount(event, votes == mechanism[event]) / np.bincount(event)
    return events.assign(
        mechanism=mechanism,
        cluster=pd.Series(cluster + 1, events.index, "Int64").mask(cluster < 0),
        agreement=agreement,
        near_boundary=gap < BOUNDARY_GAP,
        **dict(zip(contributions.SCALED_COLUMNS, patterns.T, strict=True)),
    )


def _had_snow(events: pd.DataFrame) -> np.ndarray:
    return (events["snowfall"] >= MIN_SNOWFALL_MM).to_numpy()


def _nearest(
    patterns: np.ndarray, snowy: np.ndarray, clusters: Clusters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest cluster, its mechanism, and how much farther another mechanism's centroid is.

    A flood that no snow preceded cannot join a snowmelt cluster. If there is no other, it is named
    from its own contributions and gets the cluster -1.
    """
    names = np.array(clusters.mechanisms, object)
    distances = np.linalg.norm(patterns[:, None] - clusters.centroids, axis=2)
    distances[np.ix_(~snowy, names == SNOWMELT)] = np.inf
    cluster, nearest = distances.argmin(axis=1), distances.min(axis=1)
    mechanism, homeless = names[cluster], np.isinf(nearest)
    rival = np.where(names == mechanism[:, None], np.inf, distances).min(axis=1)
    mechanism[homeless] = [name_pattern(pattern, snowy=False) for pattern in patterns[homeless]]
    return np.where(homeless, -1, cluster), mechanism, rival - np.where(homeless, 0, nearest)
