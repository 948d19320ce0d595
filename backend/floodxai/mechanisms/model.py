"""The centroids of the floods' scaled contributions, and the mechanism that each stands for."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from floodxai.explain.explanation import BASE, PREFIX, Explanation
from floodxai.io.frames import as_input, with_index_of
from floodxai.io.tables import Column
from floodxai.learn.model_file import Card, Feature, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.mechanisms import inputs
from floodxai.mechanisms.catchment import MAX_MEMORY_DAYS
from floodxai.mechanisms.contributions import (
    NAMES,
    NETWORKS_COLUMN,
    SCALED_COLUMNS,
    WHY_COLUMNS,
    further_names,
    scaled,
)
from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS
from floodxai.mechanisms.lstm.training import MEMORY_DAYS
from floodxai.mechanisms.networks import Gauge, Networks
from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT, UNFAMILIAR
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.session import library_call
from floodxai.runtime.words import counted, some_of

REFERENCE = Path(__file__).parent / "data" / "reference.json"
MAX_RECENT_DAYS = 60
# With other recent periods, the floods of MOPEX do not cluster into the three mechanisms.
REFERENCE_DAYS = range(3, 21)
NO_REFERENCE = "The fixed reference is for recent periods of 3 to 20 days."
# A flood farther than this from every centroid is unfamiliar.
REACH = 0.65
MIN_SNOWFALL_MM = 10
BOUNDARY_GAP = 0.10
CANDIDATE_COUNTS = range(2, 9)
SILHOUETTE_FLOODS = 3000
MISSED_SHARE = 0.5
MECHANISM_COLUMNS = ["mechanism", "cluster", "agreement", "near_boundary", "centroid_distance"]
_UNITS = {"precipitation": "mm", "temperature": "°C", "day_length": "h above mean"}
FEATURES = [
    Feature(name=f"{name}_{period}", label=f"{period.title()} {name.replace('_', ' ')}", unit=unit)
    for name, unit in _UNITS.items()
    for period in ("recent", "earlier")
]


def features_of(events: pd.DataFrame) -> list[Feature]:
    """The six, and those of any further drivers."""
    parts = [name.rpartition("_") for name in further_names(events)]
    return FEATURES + [
        Feature(name=f"{driver}_{period}", label=f"{period.title()} {driver.replace('_', ' ')}")
        for driver, _, period in parts
    ]


class Cluster(Record):
    mechanism: Literal["recent_precipitation", "antecedent_precipitation", "snowmelt"]
    centroid: list[Annotated[float, Field(ge=-1.001, le=1.001)]] = Field(min_length=6, max_length=6)


class MechanismDetails(Record):
    """The defaults are how the floods of a file of format 1 were explained."""

    recent_days: int = Field(ge=1, le=MAX_RECENT_DAYS)
    clusters: list[Cluster] = Field(min_length=1, max_length=100)
    memory_days: int = Field(default=WINDOW_DAYS, ge=WINDOW_DAYS, le=MAX_MEMORY_DAYS)
    freezing_baseline: bool = True
    reach: float = REACH
    is_reference: bool = False
    drivers: list[str] = Field(default_factory=list)
    gauges: dict[str, Gauge] = Field(default_factory=dict)


class MechanismModel(TrainedModel[MechanismDetails]):
    """The centroids that classify floods, and the networks of the catchments of a study.

    ``flood_mechanisms`` gives one with both as ``result.model``, which ``explain_flood`` takes.
    That of ``cluster_mechanisms`` has centroids alone. The methods take explained floods.

    Args:
        card: The contributions that it compares, and the clusters' silhouette.
        details: The centroids, their mechanisms, and how the floods were explained.
        weights: Each catchment's networks, if it has any.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=20,
        ... )
        >>> floods = run.tables["events"]
        >>> run.model.predict(floods)["mechanism"].equals(floods["mechanism"])
        True
        >>> sudden = floods[floods["mechanism"] == "recent_precipitation"]
        >>> run.model.explain(sudden).importance.idxmax()
        'precipitation_recent'
    """

    workflow, details_type = "mechanisms", MechanismDetails

    def check(self) -> None:
        if [feature.name for feature in self.features] != NAMES:
            raise ValueError("its features are not the six contributions")
        width = len(FORCINGS) + len(self.details.drivers)
        if set(self.weights) != set(self.details.gauges) or not all(
            isinstance(own, Networks) and own.width == width for own in self.weights.values()
        ):
            raise ValueError("its networks are not those of its gauges")

    def with_networks(
        self,
        gauges: Mapping[str, Gauge],
        networks: Mapping[str, Networks],
        memory_days: int,
        drivers: Sequence[str],
    ) -> "MechanismModel":
        """The same centroids, with these networks in place of any that it has."""
        own = {"gauges": dict(gauges), "memory_days": memory_days, "drivers": list(drivers)}
        return MechanismModel(self.card, self.details.model_copy(update=own), networks)

    def without_networks(self) -> "MechanismModel":
        """The centroids alone, which make a small file with nothing of any site in it."""
        return self.with_networks({}, {}, self.details.memory_days, [])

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
            ``site``, ``date``, ``mechanism``, ``cluster``, ``agreement``, ``near_boundary``,
            ``centroid_distance`` and ``scaled_*``, in the order and with the index of ``events``.
            See the class's example.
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
            Two contributions of each driver and a baseline for each flood, in its ``unit``. They
            add up to its ``simulated_peak``, within its ``completeness_error``. See the class's
            example.
        """
        source = as_input(events, "events")
        weather = dict.fromkeys(NAMES, Column("number", required=False))
        floods = inputs.read_explained(source, **weather, **{BASE: Column("number")})
        self.check_recent_days(floods["recent_days"].iloc[0])
        floods = with_index_of(source, floods)
        features = features_of(floods)
        names = [feature.name for feature in features]
        return Explanation(
            contributions=floods[[PREFIX + name for name in names]].fillna(0).to_numpy(float),
            base=floods[BASE].to_numpy(float),
            scale="value",
            values=floods.reindex(columns=names).to_numpy(float),
            method="integrated gradients",
        ).named(features, floods.index)

    def check_recent_days(self, recent_days: int) -> None:
        """Refuse floods whose contributions were summed over other days than the centroids'."""
        if recent_days != self.details.recent_days:
            raise InputError(
                f"The saved centroids count {self.details.recent_days} days as recent, and these "
                f"floods count {recent_days}. Use the same number for both."
            )


def reference(recent_days: int) -> MechanismModel:
    """The fixed centroids that ``make pretrain`` clustered from the floods of MOPEX."""
    if recent_days not in REFERENCE_DAYS:
        raise InputError(NO_REFERENCE)
    details = MechanismDetails(
        recent_days=recent_days,
        clusters=json.loads(REFERENCE.read_text(encoding="utf-8"))[str(recent_days)],
        memory_days=MEMORY_DAYS,
        freezing_baseline=False,
        is_reference=True,
    )
    return MechanismModel(_card("The fixed reference, from US MOPEX floods.", {}, 0), details, {})


def _card(validation: str, scores: dict[str, float | None], seed: int) -> Card:
    return Card(
        workflow=MechanismModel.workflow,
        learner="k-means",
        features=FEATURES,
        validation=validation,
        scores=scores,
        seed=seed,
    )


class Classification(NamedTuple):
    """``silhouettes`` are by the number of clusters, and empty if no clusters were formed."""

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
    if len(odd := events["site"][events["mechanism"] == UNFAMILIAR]):
        like = "reference" if model.details.is_reference else "cluster"
        feedback.warn(
            f"No mechanism is given to {counted(len(odd), 'flood')} unlike any {like}, at "
            f"{some_of(odd.value_counts().index)}. They are classed as {UNFAMILIAR}."
        )
    if not saved and model.details.recent_days in REFERENCE_DAYS:
        _compare_with_reference(events)
    if {"simulated_peak", "observed_peak"} <= set(events):
        observed = events["observed_peak"]
        events["missed"] = (events["simulated_peak"] - observed).abs() >= MISSED_SHARE * observed
        if (missed := events["missed"].mean()) > 0.25:
            feedback.warn(
                f"The networks miss {missed:.0%} of the peaks by half or more. Those floods are "
                "flagged as missed, and their mechanisms are less certain."
            )
    return Classification(events, model, scores)


def _compare_with_reference(events: pd.DataFrame) -> None:
    """Clusters are relative to their pool, and can swallow a mechanism that is rare in it."""
    fixed = reference(int(events["recent_days"].iloc[0]))
    mechanisms = _nearest(patterns_of(events), _snow(events), fixed).mechanism
    differs = (events["mechanism"] != mechanisms) & (mechanisms != UNFAMILIAR)
    shares = differs.groupby(events["site"]).mean()
    if len(changed := shares[shares > 0.5].sort_values(ascending=False)):
        feedback.warn(
            "These clusters depend on which floods are pooled. Most floods get another mechanism "
            f"than the fixed reference gives them at {some_of(changed.index, 10)}."
        )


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
    validation = "The mean silhouette of the floods that were clustered."
    card = _card(validation, {"silhouette": silhouette}, seed)
    explained = events.reindex(columns=["memory_days", "baseline_temperature"])
    memory_days = explained["memory_days"].fillna(WINDOW_DAYS)
    details = {
        "recent_days": int(events["recent_days"].iloc[0]),
        "clusters": clusters,
        "memory_days": int(memory_days.median()),
        "freezing_baseline": not explained["baseline_temperature"].any(),
        # A flood that helped to form a cluster is familiar.
        "reach": max(REACH, 1.001 * np.linalg.norm(patterns - centroids[member], axis=1).max()),
    }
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
    patterns, snow = patterns_of(events), _snow(events)
    cluster, mechanism, distance, rival = _nearest(patterns, snow, model)
    further = events[[PREFIX + name for name in further_names(events)]].astype(float)
    # None of the three mechanisms describes a flood that the weather hardly made.
    mechanism[further.abs().sum(axis=1) > events[WHY_COLUMNS].abs().sum(axis=1)] = UNFAMILIAR
    if model.details.is_reference:
        # Nor one that, for the networks, the weather did not raise at all.
        mechanism[events[WHY_COLUMNS].sum(axis=1) <= 0] = UNFAMILIAR
    familiar, agreement = mechanism != UNFAMILIAR, np.full(len(events), np.nan)
    if NETWORKS_COLUMN in events:
        networks = inputs.parse_networks(events[NETWORKS_COLUMN])
        event = np.arange(len(events)).repeat([len(own) for own in networks])
        votes = _nearest(np.concatenate(networks), snow[event], model).mechanism
        agreement = np.bincount(event, votes == mechanism[event]) / np.bincount(event)
    return events.assign(
        mechanism=mechanism,
        cluster=pd.Series(cluster + 1, events.index, "Int64").where(familiar),
        agreement=np.where(familiar, agreement, np.nan),
        near_boundary=familiar & (rival < distance + BOUNDARY_GAP),
        centroid_distance=np.where(np.isinf(distance), np.nan, distance),
        **dict(zip(SCALED_COLUMNS, patterns.T, strict=True)),
    )


def _had_snow(events: pd.DataFrame) -> np.ndarray:
    return (events["snowfall"] >= MIN_SNOWFALL_MM).to_numpy()


def _snow(events: pd.DataFrame) -> np.ndarray:
    """As (flood, 2): whether snow preceded it, and whether it is mostly made of snow."""
    share = events.reindex(columns=["snow_share"])["snow_share"].to_numpy(float)
    return np.column_stack([_had_snow(events), _had_snow(events) & (share > 0.5)])


class _Nearest(NamedTuple):
    """``rival`` is the distance to the nearest centroid of another mechanism."""

    cluster: np.ndarray
    mechanism: np.ndarray
    distance: np.ndarray
    rival: np.ndarray


def _nearest(patterns: np.ndarray, snow: np.ndarray, model: MechanismModel) -> _Nearest:
    """A flood that no snow preceded cannot join a snowmelt cluster."""
    names = np.array(model.mechanisms, object)
    distances = np.linalg.norm(patterns[:, None] - model.centroids, axis=2)
    snowy, mostly_snow = snow.T
    melt, antecedent = names == SNOWMELT, names == ANTECEDENT
    distances[np.ix_(~snowy, melt)] = np.inf
    if model.details.is_reference and melt.any():
        # Late in the melt, the warm weeks that used up the pack cancel the warm days that made the
        # peak. What is left looks like earlier rain, but it is stored snow.
        either = distances[np.ix_(mostly_snow, melt | antecedent)].min(axis=1, keepdims=True)
        distances[np.ix_(mostly_snow, melt)] = either
        distances[np.ix_(mostly_snow, antecedent)] = np.inf
    cluster, distance = distances.argmin(axis=1), distances.min(axis=1)
    rival = np.where(names == names[cluster, None], np.inf, distances).min(axis=1)
    mechanism = np.where(distance > model.details.reach, UNFAMILIAR, names[cluster])
    return _Nearest(cluster, mechanism, distance, rival)
