"""From samples to a validated model with its class breaks and its area of applicability."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from floodxai.learn.model_file import Card
from floodxai.runtime import executor, feedback
from floodxai.susceptibility.applicability import fit_applicability
from floodxai.susceptibility.attribution import factor_importance
from floodxai.susceptibility.classes import natural_breaks
from floodxai.susceptibility.evaluation import (
    Design,
    Evaluation,
    cross_validate,
    naive_baseline,
    random_split,
)
from floodxai.susceptibility.parameters import FactorChoice, RunParameters, TrainingParameters
from floodxai.susceptibility.recipes import Recipe
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.scorer import Scorer
from floodxai.susceptibility.shift import spreads
from floodxai.susceptibility.trained import WORKFLOW, Details, MapDetails, Trained, TrainedMap

_BACKGROUND_ROWS = 16


@dataclass(frozen=True)
class Study:
    """One trained map and all that was measured about it."""

    trained: TrainedMap
    evaluation: Evaluation
    baseline_label: str
    baseline: Evaluation
    optimistic: dict[str, float]
    importance: np.ndarray


def study_floods(
    recipe: Recipe, samples: Samples, design: Design, area: Samples, flood_type: str | None
) -> Study:
    with feedback.step(f"Validating on {design.describe()}", 0, 0.65):
        evaluation = cross_validate(recipe.fit, samples, design)
    with feedback.step("Training on all blocks", 0.65, 0.9):
        tasks = [lambda: recipe.fit(samples), lambda: random_split(recipe.fit, samples)]
        scorer, optimistic = executor.map_tasks(lambda task: task(), tasks)
    with feedback.step("Weighing the factors", 0.9, 1):
        trained, importance = complete_map(scorer, evaluation, area, flood_type)  # type: ignore[arg-type]
    return Study(trained, evaluation, *naive_baseline(samples, design), optimistic, importance)  # type: ignore[arg-type]


def complete_map(
    scorer: Scorer, evaluation: Evaluation, area: Samples, flood_type: str | None = None
) -> tuple[TrainedMap, np.ndarray]:
    """Add what mapping needs to a scorer. Also returns each factor's importance."""
    samples = evaluation.samples
    halves = [np.flatnonzero(samples.y == label)[: _BACKGROUND_ROWS // 2] for label in (0, 1)]
    background = samples.x[np.concatenate(halves)]
    importance = factor_importance(scorer, samples, background)
    details = MapDetails(
        flood_type=flood_type,
        breaks=natural_breaks(scorer.score_samples(area)),
        applicability=fit_applicability(samples, importance, evaluation.design.folds),
        background=background.tolist(),
        spreads=spreads(area.x),
        auc=evaluation.auc,
    )
    return TrainedMap(scorer, details), importance


def assemble(
    maps: Sequence[TrainedMap],
    evaluation: Evaluation,
    learner: str,
    factors: FactorChoice,
    training: TrainingParameters,
    type_column: str | None = None,
) -> Trained:
    """The model to save. ``evaluation`` is that of the first map, of all floods."""
    low, high = evaluation.interval
    card = Card(
        workflow=WORKFLOW,
        learner=learner,
        features=list(evaluation.samples.features),
        validation=evaluation.design.describe(),
        scores={**evaluation.scores, "auc_low": low, "auc_high": high},
        seed=training.seed,
    )
    cells = evaluation.samples.cells
    repeatable = TrainingParameters.model_fields.keys() - RunParameters.model_fields.keys()
    details = Details(
        cell_size_m=cells.stack.grid.cell_size_m if cells else None,
        river_area_km2=factors.river_area,
        river_layer=bool(factors.rivers),
        training=TrainingParameters(**training.model_dump(include=repeatable)),
        type_column=type_column,
        maps=[each.details for each in maps],
    )
    return Trained(card, details, maps)
