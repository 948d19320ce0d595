"""The centroids of the floods' scaled contributions, and the mechanism that each stands for."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from floodxai.explain.explanation import BASE, Explanation
from floodxai.io.frames import as_input, with_index_of
from floodxai.io.tables import Column
from floodxai.learn.model_file import Card, Feature, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.mechanisms import inputs
from floodxai.mechanisms.contributions import (
    NAMES,
    NETWORKS_COLUMN,
    SCALED_COLUMNS,
    WHY_COLUMNS,
    scaled,
)
from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.session import library_call

MIN_SNOWFALL_MM = 10
BOUNDARY_GAP = 0.10
CANDIDATE_COUNTS = range(2, 9)
SILHOUETTE_FLOODS = 3000
MISSED_SHARE = 0.5
MECHANISM_COLUMNS = ["mechanism", "cluster", "agreement", "near_boundary"]
_UNITS = {"precipitation": "mm", "temperature": "°C", "day_length": "h above mean"}
FEATURES = [
    Feature(name=f"{name}_{period}", label=f"{period.title()} {name.replace('_', ' ')}", unit=unit)
    for name, unit in _UNITS.items()
    for period in ("recent", "earlier")
]


class Cluster(Record):
    mechanism: Literal["recent_precipitation", "antecedent_precipitation", "snowmelt"]
    centroid: list[Annotated[float, Field(ge=-1.001, le=1.001)]] = Field(min_length=6, max_length=6)


class MechanismDetails(Record):
    recent_days: int
    clusters: list[Cluster] = Field(min_length=1, max_length=100)


class MechanismModel(TrainedModel[MechanismDetails]):
    """The centroids of a study, which classify other floods alike.

    ``flood_mechanisms`` and ``cluster_mechanisms`` give one as ``result.model``. It holds no
    network: its methods take floods that ``flood_mechanisms`` has explained.

    Args:
        card: The contributions that it compares, and the clusters' silhouette.
        details: The centroids, their mechanisms, and how many days count as recent.
        weights: None are needed.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=60,
        ... )
        >>> floods = run.tables["events"]
        >>> run.model.predict(floods)["mechanism"].equals(floods["mechanism"])
        True
        >>> run.model.explain(floods).importance.idxmax()
        'precipitation_recent'
    """

    workflow, details_type = "mechanisms", MechanismDetails

    def check(self) -> None:
        if [feature.name for feature in self.features] != NAMES:
            raise ValueError("its features are not the six contributions")

    @property
    def centroids(self) -> np.ndarray:
        """As (cluster, feature)."""
        return np.array([cluster.centroid for cluster in self.details.clusters])

    @property
    def mechanisms(self) -> list[str]:
        """Each cluster's. Several may stand for the same."""
        return [cluster.mechanism for cluster in self.details.clusters]

    @library_call()
    def predict(self, events: object) -> pd.DataFrame:
        """Each flood's mechanism, as ``cluster_mechanisms`` gives it with these centroids.

        Args:
            events: The annual floods of ``flood_mechanisms``, as a path or a frame.

        Returns:
            ``site``, ``date``, ``mechanism``, ``cluster``, ``agreement``, ``near_boundary`` and
            ``scaled_*``, in the order and with the index of ``events``. See the class's example.
        """
        source = as_input(events, "events")
        floods = assign(inputs.read_explained(source), self)
        return with_index_of(source, floods[["site", "date", *MECHANISM_COLUMNS, *SCALED_COLUMNS]])

    @library_call()
    def explain(self, events: object) -> Explanation:
        """The floods' integrated gradients, from which their mechanisms come.

        Args:
            events: The annual floods of ``flood_mechanisms``, as a path or a frame.

        Returns:
            Six contributions and a baseline for each flood, in its ``unit``. They add up to its
            ``simulated_peak``, within its ``completeness_error``. See the class's example.
        """
        source = as_input(events, "events")
        weather = dict.fromkeys(NAMES, Column("number", required=False))
        floods = inputs.read_explained(source, **weather, **{BASE: Column("number")})
        self.check_recent_days(floods["recent_days"].iloc[0])
        floods = with_index_of(source, floods)
        return Explanation(
            contributions=floods[WHY_COLUMNS].to_numpy(float),
            base=floods[BASE].to_numpy(float),
            scale="value",
            values=floods.reindex(columns=NAMES).to_numpy(float),
            method="integrated gradients",
        ).named(FEATURES, floods.index)

    def check_recent_days(self, recent_days: int) -> None:
        """Refuse floods whose contributions were summed over other days than the centroids'."""
        if recent_days != self.details.recent_days:
            raise InputError(
                f"The saved centroids count {self.details.recent_days} days as recent, and these "
                f"floods count {recent_days}. Use the same number for both."
            )


class Classification(NamedTuple):
    """``silhouettes`` are by the number of clusters, and empty if the model is an earlier run's."""

    events: pd.DataFrame
    model: MechanismModel
    silhouettes: dict[int, float]


def classify(
    events: pd.DataFrame, *, count: int, seed: int, saved: MechanismModel | None = None
) -> Classification:
    """Give explained floods their mechanisms, by the ``saved`` centroids or ``count`` new ones."""
    scores = {} if saved else silhouettes(events, seed)
    model = saved or fit(events, count, seed, silhouette=scores.get(count))
    events = assign(events, model)
    if {"simulated_peak", "observed_peak"} <= set(events):
        error = (events["simulated_peak"] - events["observed_peak"]).abs()
        events["missed"] = error >= MISSED_SHARE * events["observed_peak"]
        if (missed := events["missed"].mean()) > 0.25:
            feedback.warn(
                f"The networks miss {missed:.0%} of the peaks by half or more. Those floods are "
                "flagged as missed, and their mechanisms are less certain."
            )
    return Classification(events, model, scores)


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
    return scaled(events[WHY_COLUMNS].to_numpy(float))


def fit(
    events: pd.DataFrame, count: int, seed: int, silhouette: float | None = None
) -> MechanismModel:
    patterns, snowy = patterns_of(events), _had_snow(events)
    if (distinct := len(np.unique(patterns, axis=0))) < count:
        raise InputError(f"{count} clusters need as many different floods; there are {distinct}.")
    centroids, member = _k_means(patterns, count, seed)
    names = [name_pattern(c, snowy[member == k].mean() >= 0.5) for k, c in enumerate(centroids)]
    order = sorted(range(count), key=lambda k: (MECHANISMS.index(names[k]), -(member == k).sum()))
    clusters = [{"mechanism": names[k], "centroid": centroids[k].tolist()} for k in order]
    card = Card(
        workflow=MechanismModel.workflow,
        learner="k-means",
        features=FEATURES,
        validation="The mean silhouette of the floods that were clustered.",
        scores={"silhouette": silhouette},
        seed=seed,
    )
    details = {"recent_days": int(events["recent_days"].iloc[0]), "clusters": clusters}
    return MechanismModel(card, MechanismDetails.model_validate(details), weights={})


def silhouettes(events: pd.DataFrame, seed: int) -> dict[int, float]:
    """The mean silhouette for each number of clusters, on a sample if there are many floods."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    patterns = np.random.default_rng(seed).permutation(patterns_of(events))[:SILHOUETTE_FLOODS]
    distinct = len(np.unique(patterns, axis=0))
    distances = pairwise_distances(patterns)
    return {
        count: silhouette_score(distances, _k_means(patterns, count, seed)[1], metric="precomputed")
        for count in CANDIDATE_COUNTS
        if count < distinct
    }


def _k_means(patterns: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.cluster import KMeans

    fitted = KMeans(count, n_init=10, random_state=seed).fit(patterns)
    return fitted.cluster_centers_, fitted.labels_


def assign(events: pd.DataFrame, model: MechanismModel) -> pd.DataFrame:
    """The events with their cluster and mechanism, and how sure these are."""
    model.check_recent_days(events["recent_days"].iloc[0])
    patterns, snowy = patterns_of(events), _had_snow(events)
    cluster, mechanism, gap = _nearest(patterns, snowy, model)
    agreement = np.full(len(events), np.nan)
    if NETWORKS_COLUMN in events:
        networks = inputs.parse_networks(events[NETWORKS_COLUMN])
        event = np.arange(len(events)).repeat([len(own) for own in networks])
        votes = _nearest(np.concatenate(networks), snowy[event], model)[1]
        agreement = np.bincount(event, votes == mechanism[event]) / np.bincount(event)
    return events.assign(
        mechanism=mechanism,
        cluster=pd.Series(cluster + 1, events.index, "Int64").mask(cluster < 0),
        agreement=agreement,
        near_boundary=gap < BOUNDARY_GAP,
        **dict(zip(SCALED_COLUMNS, patterns.T, strict=True)),
    )


def _had_snow(events: pd.DataFrame) -> np.ndarray:
    return (events["snowfall"] >= MIN_SNOWFALL_MM).to_numpy()


def _nearest(
    patterns: np.ndarray, snowy: np.ndarray, model: MechanismModel
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest cluster, its mechanism, and how much farther another mechanism's centroid is.

    A flood that no snow preceded cannot join a snowmelt cluster. If there is no other, it is named
    from its own contributions and gets the cluster -1.
    """
    names = np.array(model.mechanisms, object)
    distances = np.linalg.norm(patterns[:, None] - model.centroids, axis=2)
    distances[np.ix_(~snowy, names == SNOWMELT)] = np.inf
    cluster, nearest = distances.argmin(axis=1), distances.min(axis=1)
    mechanism, has_no_cluster = names[cluster], np.isinf(nearest)
    rival = np.where(names == mechanism[:, None], np.inf, distances).min(axis=1)
    mechanism[has_no_cluster] = [name_pattern(own, snowy=False) for own in patterns[has_no_cluster]]
    cluster[has_no_cluster], nearest[has_no_cluster] = -1, 0
    return cluster, mechanism, rival - nearest
