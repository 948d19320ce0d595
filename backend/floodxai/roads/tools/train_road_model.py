from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.learn.model_file import Card
from floodxai.roads import factors, presets, road_model, table, training
from floodxai.roads.assessment import Assessment
from floodxai.roads.presets import Preset
from floodxai.roads.reports import training_report
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Settings(learning.TakesEstimators):
    table: Path = declare.table("Road events", "From road-events, with labels.")
    learner: learners.Choice | None = learning.learner(
        "Learner",
        "By default lightgbm, which is monotone in rain and tide; with the paper's preset, "
        "random-forest.",
        None,
        task="classify",
    )
    preset: Preset = declare.option(
        "Preset",
        "paper takes the paper's settings, balanced classes, and alternate events for testing.",
        "default",
        advanced=False,
    )
    flood_depth: float | None = declare.option(
        "Flood depth",
        "From this depth a road is flooded. By default the table's own, else 0.3.",
        None,
        unit="m",
        minimum=0.001,
    )
    tune: bool = declare.option(
        "Tune", "Search the learner's grid on half of the events, and test on the rest.", False
    )
    trials: int | None = declare.option(
        "Trials", "How many points of the grid to try. By default, all.", None, minimum=1
    )
    folds: int = declare.option("Folds", "Groups of events to hold out in turn.", 5, minimum=2)
    max_rows: int = declare.option(
        "Training rows",
        "Larger tables are sampled for fitting. Scores use every row.",
        100_000,
        minimum=100,
    )
    seed: int = declare.seed()
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()
    model_output: Path | None = declare.model_output()


class Parameters(table.EventColumns, Settings):
    pass


@tool(
    "Train a road flood model",
    group="Roads",
    tags=["street", "compound flood", "rain", "tide", "boosting", "random forest"],
    results={"auc": "AUC", "average_precision": "Average precision", "f1": "F1"},
)
def train_road_model(p: Parameters) -> Result:
    """Learns which road segments flood from the rain, tide and terrain of past events.

    The default is gradient boosting in which no rain or tide factor can lower the probability as it
    rises. Scores come from whole events that the model had not seen, at the real share of flooded
    segments. The threshold with the best F1 on the training events is stored with the model, which
    is fitted to all events.
    """
    recipe = _recipe(p)
    rows = table.read_road_events(p.table, p.sources())
    flood_depth = p.flood_depth or table.stated_setting(rows, "flood_depth_m")
    flood_depth = flood_depth or factors.FLOOD_DEPTH_M
    label, flooded = table.observed(rows, flood_depth)
    if label is None:
        raise InputError(
            f"{p.table.name} has no {p.depth_column} to learn from. Give road-events some labels."
        )
    x = table.factor_matrix(rows)
    complete, known = ~np.isnan(x).any(axis=1), ~np.isnan(flooded)
    feedback.drop("rows", (~complete).sum(), "a factor is missing, as on a bridge")
    feedback.drop("rows", (complete & ~known).sum(), "no label")
    usable = complete & known
    # Sorted, so that the model does not depend on the order of the rows.
    rows = rows[usable].sort_values(["event", "segment"])
    event, names = pd.factorize(rows["event"])
    examples = training.Examples(x[rows.index], flooded[rows.index] == 1, event)
    what = f"segments with {flood_depth:g} m of water" if label == "depth" else "reported segments"
    training.check_enough(examples, what)
    training.check_no_copy(examples, rows[label].to_numpy())
    with feedback.step("Validating on held-out events", 0, 0.8):
        if p.tune or recipe.balanced:
            validation = training.alternate_events(examples, recipe, p.folds, p.tune, p.trials)
        else:
            validation = training.cross_validate(examples, recipe, p.folds)
    with feedback.step("Fitting to all events", 0.8, 1):
        classifier = validation.recipe.fit(examples)
    assessment = Assessment(examples, validation, rows["segment"], list(names))
    card = Card(
        workflow=road_model.WORKFLOW,
        learner=learners.find(recipe.learner).name,
        features=[f.with_range(v) for f, v in zip(factors.FEATURES, examples.x.T, strict=True)],
        validation=validation.scheme,
        scores={**assessment.scores},
        seed=p.seed,
    )
    details = road_model.Details(
        threshold=validation.threshold,
        label=label,
        flood_depth_m=flood_depth,
        high_tide_m=table.stated_setting(rows, "high_tide_m"),
        balanced=recipe.balanced,
        settings=dict(validation.recipe.settings),
        events=list(names),
        **road_model.describe_training_data(examples, p.seed),
    )
    model = road_model.RoadModel(card, details, classifier)
    if p.model_output:
        model.save(p.model_output)
    return training_report.result(model, assessment)


def _recipe(p: Parameters) -> training.Recipe:
    paper = p.preset == "paper"
    default = "random-forest" if paper else "lightgbm"
    learner = default if p.learner is None else p.learner
    entry, settings = learners.find(learner), presets.PAPER if paper else presets.DEFAULT
    if paper and isinstance(learner, str) and learner not in settings:
        raise InputError(f"The paper has no {learner}. Its learners are: {', '.join(settings)}.")
    entry.check_installed()
    return training.Recipe(learner, settings.get(entry.name, {}), paper, p.max_rows, p.seed)
