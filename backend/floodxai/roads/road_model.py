"""A trained road model: the classifier, and what explaining it needs from its training data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from floodxai.explain.lime import Quartiles
from floodxai.learn.model import Model
from floodxai.learn.model_file import Card, damaged, read_model_file, save_model
from floodxai.roads import factors
from floodxai.roads.table import Label
from floodxai.roads.training import Examples

WORKFLOW = "roads"
BACKGROUND_ROWS = 64
_NINE = Field(min_length=len(factors.NAMES), max_length=len(factors.NAMES))
_CALM_QUANTILE = 0.25


class Details(BaseModel):
    """``calm_tide`` is the peak and the high-tide hours of an unremarkable training event."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    threshold: Annotated[float, Field(ge=0, le=1)]
    label: Label
    flood_depth_m: float
    high_tide_m: float | None
    balanced: bool
    settings: dict[str, Any]
    events: list[str]
    calm_tide: tuple[float, float]
    quartiles: Annotated[list[Quartiles], _NINE]
    background: Annotated[
        list[Annotated[list[float], _NINE]], Field(min_length=1, max_length=16 * BACKGROUND_ROWS)
    ]


@dataclass(frozen=True)
class RoadModel:
    card: Card
    details: Details
    classifier: Model

    def save(self, path: Path) -> None:
        card = self.card.model_copy(update={"details": self.details.model_dump()})
        save_model(path, card, {"classifier": self.classifier})


def load_road_model(path: Path) -> RoadModel:
    stored = read_model_file(path, WORKFLOW)
    details = stored.details(Details)
    features, classifier = stored.card.features, stored.models.get("classifier")
    if [feature.name for feature in features] != factors.NAMES:
        raise damaged(path, "its factors are not the nine of the road tools")
    if any(feature.minimum is None or feature.maximum is None for feature in features):
        raise damaged(path, "it lacks its training ranges")
    if classifier is None or classifier.width != len(features) or classifier.scale == "value":
        raise damaged(path, "it has no classifier of nine factors")
    return RoadModel(stored.card, details, classifier)


def describe_training_data(examples: Examples, seed: int) -> dict[str, Any]:
    """The fields of ``Details`` that the explainers and the compound flag read."""
    generator = np.random.default_rng(seed)
    # Spread evenly over the events, since the events decide what usual rain and tide are.
    by_event = np.lexsort([generator.random(len(examples.y)), examples.event])
    chosen = by_event[
        ((np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS * len(by_event)).astype(int)
    ]
    tide = examples.x[:, factors.GROUPS["tide"]]
    return {
        "calm_tide": np.quantile(tide, _CALM_QUANTILE, axis=0, method="lower").tolist(),
        "quartiles": [Quartiles.of(column) for column in examples.x.T],
        "background": examples.x[chosen].tolist(),
    }
