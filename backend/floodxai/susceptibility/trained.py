"""A susceptibility model as it is saved and loaded: one scorer for all floods, and one a type."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from floodxai.learn.devices import pick_device
from floodxai.learn.learners import LEARNERS
from floodxai.learn.model_file import Card, Feature, damaged, read_model_file, save_model
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device
from floodxai.susceptibility.applicability import Applicability
from floodxai.susceptibility.choice import trained_factors
from floodxai.susceptibility.parameters import FactorParameters, TrainingParameters
from floodxai.susceptibility.scorer import Scorer, factor_of_input
from floodxai.susceptibility.stack import Stack, open_stack, reference_grid

WORKFLOW = "susceptibility"
CELL_RATIO_WARNED, CELL_RATIO_REFUSED = 2, 4


class MapDetails(BaseModel):
    """``background`` holds a few training rows, for explainers that compare with them.

    ``spreads`` says how much each factor varied over the training area.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    flood_type: str | None
    breaks: list[float] = Field(min_length=4, max_length=4)
    applicability: Applicability
    background: list[list[float | None]] = Field(min_length=1, max_length=100)
    spreads: list[float]
    auc: float


class Details(BaseModel):
    """``cell_size_m`` is None for a model trained on a table. ``training`` can repeat it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cell_size_m: float | None = Field(gt=0)
    river_area_km2: float = Field(gt=0)
    river_layer: bool
    training: TrainingParameters
    type_column: str | None = None
    maps: list[MapDetails] = Field(min_length=1)


@dataclass(frozen=True)
class TrainedMap:
    scorer: Scorer
    details: MapDetails

    @property
    def title(self) -> str:
        return f"{self.details.flood_type} floods" if self.details.flood_type else "all floods"

    @property
    def background(self) -> np.ndarray:
        return np.array(self.details.background, np.float32)

    def contents(self) -> object:
        """All that its scores and explanations depend on."""
        features = [feature.model_dump_json() for feature in self.scorer.features]
        return self.scorer.model.fingerprint(), features, self.details.model_dump_json()


@dataclass(frozen=True)
class Trained:
    card: Card
    details: Details
    maps: Sequence[TrainedMap]

    @property
    def features(self) -> list[Feature]:
        return self.card.features

    def save(self, path: Path) -> None:
        card = self.card.model_copy(update={"details": self.details.model_dump()})
        save_model(path, card, {str(i): each.scorer.model for i, each in enumerate(self.maps)})


def load_trained(path: Path, device: Device) -> Trained:
    file = read_model_file(path, WORKFLOW)
    features = file.card.features
    details = file.details(Details)
    if len(details.maps) != len(file.models) or file.card.learner not in LEARNERS or not features:
        raise damaged(path, "its card and its weights disagree")
    maps = []
    for model, own in zip(file.models.values(), details.maps, strict=True):
        sizes = {len(row) for row in own.background} | {len(own.spreads), len(features)}
        fits = model.width == len(factor_of_input(features)) and own.applicability.fits(
            len(features)
        )
        if not fits or len(sizes) > 1:
            raise damaged(path, "its card and its weights disagree")
        if hasattr(model, "to"):
            model.to(pick_device(device))
        maps.append(TrainedMap(Scorer(features, model), own))
    return Trained(file.card, details, maps)


def open_stack_for(trained: Trained, p: FactorParameters, progress: tuple[float, float]) -> Stack:
    """The model's factors in this area, made as they were for training."""
    _check_cell_size(trained.details.cell_size_m, reference_grid(p).cell_size_m)
    if p.dem and bool(p.rivers) != trained.details.river_layer:
        was = "with" if trained.details.river_layer else "without"
        feedback.warn(
            f"The model was trained {was} a river layer, unlike this run, so the height above and "
            "the distance to rivers may not mean the same."
        )
    if p.dem and trained.details.cell_size_m is None:
        raise InputError(
            "The model was trained on a table, whose factors may be defined unlike those derived "
            "from a DEM. Give a factor stack with bands named as the table's columns."
        )
    choose = partial(trained_factors, trained=trained.features)
    return open_stack(p, choose, trained.details.river_area_km2, progress)


def _check_cell_size(trained_m: float | None, here_m: float) -> None:
    if trained_m is None:
        return
    ratio = max(trained_m / here_m, here_m / trained_m)
    message = (
        f"The model was trained on cells of {trained_m:.3g} m, and these are {here_m:.3g} m. Slope "
        f"and the other local factors change with cell size; resample to about {trained_m:.3g} m."
    )
    if ratio > CELL_RATIO_REFUSED:
        raise InputError(message)
    if ratio > CELL_RATIO_WARNED:
        feedback.warn(message)
