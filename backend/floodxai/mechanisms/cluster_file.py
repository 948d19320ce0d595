"""Saved centroids, as a model file without weights."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from floodxai.learn.model_file import Card, read_model_file, save_model
from floodxai.mechanisms.clusters import Clusters
from floodxai.mechanisms.legend import FEATURES
from floodxai.runtime.errors import InputError

WORKFLOW = "mechanisms"


class _Cluster(BaseModel):
    mechanism: Literal["recent_precipitation", "antecedent_precipitation", "snowmelt"]
    centroid: list[Annotated[float, Field(ge=-1.001, le=1.001)]] = Field(min_length=6, max_length=6)


class _Details(BaseModel):
    recent_days: int
    clusters: list[_Cluster] = Field(min_length=1, max_length=100)


def save_clusters(
    path: Path, clusters: Clusters, recent_days: int, silhouette: float | None, seed: int
) -> None:
    pairs = zip(clusters.mechanisms, clusters.centroids, strict=True)
    card = Card(
        workflow=WORKFLOW,
        learner="k-means",
        features=FEATURES,
        validation="The mean silhouette of the floods that were clustered.",
        scores={"silhouette": silhouette},
        seed=seed,
        details={
            "recent_days": recent_days,
            "clusters": [{"mechanism": name, "centroid": centroid} for name, centroid in pairs],
        },
    )
    save_model(path, card, {})


def load_clusters(path: Path, recent_days: int) -> Clusters:
    details = read_model_file(path, WORKFLOW).details(_Details)
    if details.recent_days != recent_days:
        raise InputError(
            f"The centroids in {path.name} count {details.recent_days} days as recent, and these "
            f"floods count {recent_days}. Use the same number for both."
        )
    centroids = np.array([cluster.centroid for cluster in details.clusters])
    return Clusters(centroids, [cluster.mechanism for cluster in details.clusters])
