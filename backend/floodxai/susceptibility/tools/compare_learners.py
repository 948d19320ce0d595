import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.learn import options as learning
from floodxai.learn.learners import Choice, find, label, that_load
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, reports
from floodxai.susceptibility.assembling import assemble, complete_map
from floodxai.susceptibility.evaluation import (
    Evaluation,
    cross_validate,
    design_folds,
    naive_baseline,
    tuned_fit,
)
from floodxai.susceptibility.tools import _options as options
from floodxai.susceptibility.training import BLEND, Trainer


class Parameters(
    learning.TakesEstimators, declare.Reported, options.TrainingParameters, options.SampleSource
):
    learners: list[Choice] = learning.learner(
        "Learners",
        "The networks need the deep-learning extra, and cnn and swin need rasters.",
        ["catboost", "random-forest", "svm"],
        task="classify",
        tiles=True,
        own=[BLEND],
    )
    trials: int = declare.option(
        "Tuning trials",
        "Settings to try for each learner inside each fold; each costs three fits. 0 is no tuning.",
        0,
        minimum=0,
        maximum=1000,
    )
    output: Path = declare.table_output("Comparison", "A row for each learner, the best first.")
    model_output: Path | None = declare.model_output(None)


@tool(
    "Compare learners",
    group="Susceptibility",
    tags=["benchmark", "optuna", "tuning", "roc", "swin"],
    results={"auc": "The winner's AUC on held-out blocks"},
    front=[
        "dem",
        "inventory",
        "flood_values",
        "surveyed_area",
        "permanent_water",
        "extra_factors",
        "learners",
    ],
    needed_unless=options.SAMPLE_INPUTS,
)
def compare_learners(p: Parameters) -> Result:
    """Tests several learners on the same spatial folds, and saves the winner as a model.

    Give a DEM with a flood inventory, or a ready table of samples with coordinates.

    Source:
        The learners are those of Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based
        on the Swin Transformer Deep Learning Method, and boosted trees.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> quick["learners"] = ["catboost", "svm"]
        >>> result = floodxai.compare_learners(dem=dem, inventory=floods, **quick)
        >>> sorted(result.table["learner"]), result.model.card.learner == result.winner
        (['catboost', 'svm'], True)
    """
    chosen, settings = that_load(p.learners), p.training()
    made = [Trainer.of(learner, settings, p.device) for learner in chosen]
    trainers = {find(trainer.learner).name: trainer for trainer in made}
    if not trainers:
        raise InputError("Choose at least one learner.")
    if p.table and (tiled := [learner for learner in p.learners if find(learner).sees_tiles]):
        raise InputError(
            f"{tiled[0]} sees a cell's neighbourhood, so it needs rasters, not a table."
        )
    tested, seconds = {}, {}
    with feedback.step("", 0, 0.15):
        samples, area = p.read_samples(paper=p.preset == "paper")
    design = design_folds(samples, settings, chosen)
    fits = {name: tuned_fit(trainer, p.trials, design) for name, trainer in trainers.items()}
    shares = np.linspace(0.15, 0.9, len(fits) + 1)
    for index, (name, fit) in enumerate(fits.items()):
        with feedback.step(f"Validating {label(name)}", *shares[index : index + 2]):
            start = time.perf_counter()
            tested[name] = cross_validate(fit, samples, design, area)
            seconds[name] = time.perf_counter() - start
    tested = dict(sorted(tested.items(), key=lambda item: -item[1].auc))
    winner, best = next(iter(tested.items()))
    with feedback.step(f"Training {label(winner)} on all blocks", 0.9, 1):
        trained, _ = complete_map(fits[winner](samples), best, area, natural=p.has_natural_breaks)
    model = assemble(
        [trained],
        best,
        learner=winner,
        settings=settings,
        river_area_km2=p.river_area,
        river_layer=bool(p.rivers),
    )
    rows = [_row(name, evaluation, best, seconds[name]) for name, evaluation in tested.items()]
    baseline_label, baseline = naive_baseline(samples, design)
    reports.check_baseline(best.auc, baseline.auc, baseline_label)
    rivals = [label(row["learner"]) for row in rows[1:] if row["gap_low"] <= 0]
    finding = (
        f"The best learner on held-out blocks is {label(winner)}, with an AUC of {best.auc:.3f} "
        f"({best.interval[0]:.3f} to {best.interval[1]:.3f}), against {baseline.auc:.3f} for "
        f"{in_sentence(baseline_label)}."
    ) + (f" Its lead over {' and '.join(rivals)} could be chance." if rivals else "")
    values = {"winner": winner, "auc": best.auc, "baseline_auc": baseline.auc, "learners": rows}
    named = {label(name): each for name, each in tested.items()} | {"Baseline": baseline}
    sections, table = [reports.comparison_section(rows, named)], TableOutput(pd.DataFrame(rows))
    model = model if p.table else options.with_inputs(model, p)
    done = methods.comparing(list(map(label, fits)), samples, design.describe(), p.trials)
    return Result(finding, values, sections, tables={"output": table}, model=model, methods=done)


def _row(learner: str, evaluation: Evaluation, best: Evaluation, seconds: float) -> dict[str, Any]:
    low, high = evaluation.interval
    gap_low, gap_high = np.quantile(best.resampled_aucs - evaluation.resampled_aucs, [0.025, 0.975])
    spread = {"auc_low": low, "auc_high": high, "gap_low": gap_low, "gap_high": gap_high}
    return {"learner": learner, **evaluation.scores, **spread, "seconds": round(seconds, 1)}
