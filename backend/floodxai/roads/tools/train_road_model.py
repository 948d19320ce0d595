from pathlib import Path

from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.roads import factors, held_out, learner_settings
from floodxai.roads.assessment import Assessment
from floodxai.roads.examples import Examples, check_enough, check_no_copy
from floodxai.roads.inputs import tables
from floodxai.roads.model import RoadModel
from floodxai.roads.reports import model as report
from floodxai.roads.reports import model_methods
from floodxai.roads.tools._options import EventColumns
from floodxai.roads.training import Trainer
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Settings(learning.TakesEstimators):
    table: Input = declare.table("Road events", "From road-events, with labels.")
    learner: learners.Choice | None = learning.learner(
        "Learner",
        "By default lightgbm, which is monotone in rain and tide; with the paper's preset, "
        "random-forest.",
        None,
        task="classify",
    )
    preset: learner_settings.Preset = declare.option(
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


class Parameters(EventColumns, Settings):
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
    rises. Beside the paper's nine factors it learns the tide at which each road floods, and uses
    the water balance's depths if the table has them. Scores come from whole events that the model
    had not seen, at the real share of flooded segments, and for rainy and rainless events apart.
    The threshold with the best F1 on the training events is stored with the model, which is fitted
    to all events.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> past = "sample/roads/road_events.csv"
        >>> trained = floodxai.train_road_model(table=past, folds=2, max_rows=5000)
        >>> trained.model, trained.f1 > trained.baseline_f1
        (<RoadModel: lightgbm on 10 features>, True)
    """
    rows = tables.read_road_events(p.table, p.headers()).reset_index(drop=True)
    stated_depth = p.flood_depth or tables.stated_setting(rows, "flood_depth_m")
    flood_depth = stated_depth or factors.FLOOD_DEPTH_M
    trainer = _trainer(p, flood_depth)
    label, flooded = tables.observed(rows, flood_depth)
    if label is None:
        raise InputError(
            f"{p.table.name} has no {p.depth_column} to learn from. Give road-events some labels."
        )
    has_balance = rows.reindex(columns=factors.BALANCE_NAMES).count().all() and not trainer.balanced
    names = factors.NAMES + (factors.BALANCE_NAMES if has_balance else [])
    complete = factors.complete(rows.assign(flooded=flooded), names)
    usable = complete.dropna(subset="flooded")
    feedback.drop("rows", len(rows) - len(complete), "a factor is missing, as on a bridge")
    feedback.drop("rows", len(complete) - len(usable), "no label")
    examples = Examples.of(usable, names)
    what = f"segments with {flood_depth:g} m of water" if label == "depth" else "reported segments"
    check_enough(examples, what)
    check_no_copy(usable, label)
    high_tide = tables.stated_setting(usable, "high_tide_m")
    if p.tune:
        with feedback.step("Searching the learner's grid", 0, 0.7):
            trainer = held_out.tuned(examples, trainer, p.folds, p.trials)
    in_halves = p.tune or trainer.balanced
    validate = held_out.validate_on_alternate_events if in_halves else held_out.cross_validate
    with feedback.step("Validating on held-out events", 0.7 if p.tune else 0, 0.8):
        assessment = Assessment(examples, validate(examples, trainer, p.folds))
    with feedback.step("Fitting to all events", 0.8, 1):
        model = RoadModel.fit(trainer, assessment, label=label, high_tide_m=high_tide)
    model.warn_of_caveats()
    values = {
        **assessment.scores,
        "threshold": model.details.threshold,
        "flooded_share": assessment.y.mean(),
        "baseline_f1": assessment.baseline_scores["f1"],
        "baseline_average_precision": assessment.baseline_scores["average_precision"],
        "learner": model.card.learner,
        "settings": model.details.settings,
        "predicts": model.predicts,
    }
    finding = report.training_finding(model, assessment)
    sections = report.training_sections(model, assessment)
    text = model_methods.training(model, is_tuned=p.tune)
    return Result(finding, values, sections, attributions=True, model=model, methods=text)


def _trainer(p: Parameters, flood_depth_m: float) -> Trainer:
    paper = p.preset == "paper"
    default = "random-forest" if paper else "lightgbm"
    learner = default if p.learner is None else p.learner
    entry = learners.find(learner)
    settings = learner_settings.PAPER_SETTINGS if paper else learner_settings.DEFAULT_SETTINGS
    if paper and isinstance(learner, str) and learner not in settings:
        raise InputError(f"The paper has no {learner}. Its learners are: {', '.join(settings)}.")
    entry.check_installed()
    return Trainer(
        learner,
        settings.get(entry.name, {}),
        balanced=paper,
        max_rows=p.max_rows,
        seed=p.seed,
        flood_depth_m=flood_depth_m,
    )
