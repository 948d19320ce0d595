"""Adds classes, applicability and uncertainty to a fitted learner, and makes the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from floodxai.learn import learners
from floodxai.learn.model import Model
from floodxai.learn.model_file import Card
from floodxai.susceptibility import prior
from floodxai.susceptibility.applicability import Applicability, fit_applicability, spreads
from floodxai.susceptibility.card import Place, SusceptibilityDetails, TrainingSettings
from floodxai.susceptibility.evaluation import Evaluation
from floodxai.susceptibility.explaining import factor_importance
from floodxai.susceptibility.mapping import (
    MapDetails,
    Scorer,
    TrainedMap,
    captured_breaks,
    encode,
    natural_breaks,
)
from floodxai.susceptibility.model import TERRAIN, UNCERTAINTY, SusceptibilityModel
from floodxai.susceptibility.sampling import Cells, Samples
from floodxai.susceptibility.training import CATBOOST, terrain_scorer

_UNCERTAINTY = CATBOOST | {"iterations": 32, "learning_rate": 0.3}

_BACKGROUND_ROWS = 16


@dataclass(frozen=True)
class Study:
    """One trained map and all that was measured about it."""

    trained: TrainedMap
    evaluation: Evaluation
    baseline_label: str
    baseline: Evaluation
    optimistic: dict[str, float | None]
    importance: np.ndarray


def complete_map(
    scorer: Scorer,
    evaluation: Evaluation,
    area: Samples,
    *,
    natural: bool,
    flood_type: str | None = None,
) -> tuple[TrainedMap, np.ndarray]:
    """Add what mapping needs to a scorer. Also returns each factor's importance."""
    samples = evaluation.samples
    background = samples.first_of_each_class(_BACKGROUND_ROWS // 2).x
    importance = factor_importance(scorer, samples, background)
    if natural:
        breaks = natural_breaks(scorer.score_samples(area))
    else:
        breaks = captured_breaks(evaluation.score[samples.y == 1])
    details = MapDetails(
        flood_type=flood_type,
        breaks=breaks,
        applicability=fit_applicability(samples, importance, evaluation.design.folds),
        background=background.tolist(),
        spreads=spreads(area.x),
        auc=evaluation.auc,
    )
    return TrainedMap(scorer, details, _uncertainty(evaluation)), importance


def _uncertainty(evaluation: Evaluation) -> Model | None:
    """A few trees that stand in for scoring every cell with every fold's model."""
    if evaluation.doubt is None or not np.ptp(evaluation.doubt[1]):
        return None
    if learners.find("catboost").fault():
        return None
    x, deviation = evaluation.doubt
    inputs, seed = encode(evaluation.samples.features, x), evaluation.design.splitter.seed
    training = learners.Training(inputs, deviation, "regress", seed, _UNCERTAINTY)
    return learners.fit("catboost", training)


def terrain_model(
    area: Samples, *, settings: TrainingSettings, river_area_km2: float, river_layer: bool
) -> SusceptibilityModel:
    """The model of a place without an inventory, from an even sample of its cells."""
    scorer = terrain_scorer(area)
    own = MapDetails(
        flood_type=None,
        breaks=prior.PRIOR_BREAKS,
        applicability=Applicability.everywhere(),
        background=area.x[:: math.ceil(len(area.x) / _BACKGROUND_ROWS)].tolist(),
        spreads=spreads(area.x),
        auc=None,
    )
    card = Card(
        workflow=SusceptibilityModel.workflow,
        learner=TERRAIN,
        features=list(area.features),
        validation="no floods of this place",
        scores={},
        seed=settings.seed,
    )
    details = SusceptibilityDetails(
        cell_size_m=cast(Cells, area.cells).stack.grid.cell_size_m,
        river_area_km2=river_area_km2,
        river_layer=river_layer,
        training=settings,
        maps=[own],
    )
    return SusceptibilityModel(card, details, {"0": scorer.model})


def assemble(
    maps: Sequence[TrainedMap],
    evaluation: Evaluation,
    *,
    learner: str,
    settings: TrainingSettings,
    river_area_km2: float,
    river_layer: bool,
    type_column: str | None = None,
) -> SusceptibilityModel:
    """``evaluation`` is that of the first map, of all floods."""
    low, high = evaluation.interval
    card = Card(
        workflow=SusceptibilityModel.workflow,
        learner=learner,
        features=list(evaluation.samples.features),
        validation=evaluation.design.describe(),
        scores={**evaluation.scores, "auc_low": low, "auc_high": high},
        seed=settings.seed,
    )
    cells = evaluation.samples.cells
    details = SusceptibilityDetails(
        cell_size_m=cells.stack.grid.cell_size_m if cells else None,
        river_area_km2=river_area_km2,
        river_layer=river_layer,
        training=settings,
        type_column=type_column,
        maps=[each.details for each in maps],
        place=Place.of(cells.stack.grid) if cells else None,
    )
    weights = {str(index): each.scorer.model for index, each in enumerate(maps)}
    for index, each in enumerate(maps):
        if each.uncertainty:
            weights[f"{UNCERTAINTY}{index}"] = each.uncertainty
    return SusceptibilityModel(card, details, weights)
