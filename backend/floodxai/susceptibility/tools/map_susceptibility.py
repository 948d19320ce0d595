from pathlib import Path
from typing import Any

import numpy as np

from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result, Section, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import parameters as shared
from floodxai.susceptibility import sampling
from floodxai.susceptibility.choice import chosen_factors
from floodxai.susceptibility.evaluation import design_folds
from floodxai.susceptibility.inventory import Inventory, read_inventory
from floodxai.susceptibility.mapping import (
    DrawnMap,
    class_rows,
    draw_maps,
    flood_shares,
    type_layers,
)
from floodxai.susceptibility.recipes import Recipe
from floodxai.susceptibility.reports import map_report
from floodxai.susceptibility.stack import Stack, open_stack, reference_grid
from floodxai.susceptibility.training import Study, assemble, study_floods


class Parameters(
    learning.TakesEstimators,
    shared.MapOutputs,
    shared.TrainingParameters,
    shared.TypeParameters,
    shared.FactorChoice,
    shared.InventoryParameters,
):
    inventory: Path = declare.layer(
        "Flood inventory", "Past floods, as points, polygons or a raster."
    )
    learner: learners.Choice = learning.learner(
        "Learner",
        "The networks (dnn, cnn, swin) need the deep-learning extra.",
        "catboost",
        task="classify",
        tiles=True,
    )
    model_output: Path | None = declare.model_output(None)


@tool(
    "Map flood susceptibility",
    group="Susceptibility",
    tags=["hazard", "dem", "inventory", "catboost", "swin", "machine learning"],
    results={
        "auc": "AUC on held-out blocks",
        "baseline_auc": "AUC of height above drainage alone",
        "unfamiliar_share": "Share of the area unlike the training data",
    },
)
def map_susceptibility(p: Parameters) -> Result:
    """Learns from past floods which terrain is prone to flooding, and maps it.

    Give a DEM and a flood inventory. The map scores every cell from 0 to 1 on the DEM's grid, and
    the report says how well that score finds floods in blocks of land held out of training.
    """
    recipe = Recipe.of(p.learner, p)
    with feedback.step("Reading the inventory", 0, 0.05):
        inventory = read_inventory(p, reference_grid(p), p.type_column)
    paper = p.preset == "paper"
    stack = open_stack(p, lambda f: chosen_factors(f, p, paper), p.river_area, (0.05, 0.3))
    with feedback.step("", 0.3, 0.85):
        studies = _study_each_type(p, recipe, stack, inventory)
    with feedback.step("Mapping", 0.85, 1):
        drawn = draw_maps([study.trained for study in studies], stack, p)
    if p.model_output:
        maps = [study.trained for study in studies]
        learner = learners.find(p.learner).name
        assemble(maps, studies[0].evaluation, learner, p, p, p.type_column).save(p.model_output)
    return _result(p, studies, drawn, inventory)


def _study_each_type(
    p: Parameters, recipe: Recipe, stack: Stack, inventory: Inventory
) -> list[Study]:
    with feedback.step("Drawing samples", 0, 0.05):
        complete = sampling.complete_cells(stack)
        area = sampling.draw_area(stack, complete, p.seed)
    types = [None, *inventory.types]
    studies: list[Study] = []
    for index, flood_type in enumerate(types):
        label = f"Floods of type {flood_type}" if flood_type else ""
        with feedback.step(label, *(0.05 + 0.95 * (index + i) / len(types) for i in (0, 1))):
            try:
                labels = inventory.labels_of(flood_type)
                with feedback.step("", 0, 0):
                    samples = sampling.draw_samples(stack, complete, labels, p.samples, p.seed)
                known = studies[0].evaluation.samples.features if studies else None
                samples = sampling.described(samples, known)
                design = design_folds(samples, p, [p.learner])
            except InputError as error:
                if flood_type is None:
                    raise
                feedback.warn(f"Floods of type {flood_type} have no map of their own. {error}")
                continue
            studies.append(study_floods(recipe, samples, design, area, flood_type))
    return studies


def _result(
    p: Parameters, studies: list[Study], drawn: list[DrawnMap], inventory: Inventory
) -> Result:
    summaries: list[dict[str, Any]] = []
    sections: list[Section] = []
    for study, each in zip(studies, drawn, strict=True):
        evaluation = study.evaluation
        floods = flood_shares(each, evaluation.samples, evaluation.score)
        rows = class_rows(each, floods)
        names = [feature.name for feature in evaluation.samples.features]
        summaries.append(
            {
                **evaluation.scores,
                **dict(zip(("auc_low", "auc_high"), evaluation.interval, strict=True)),
                "fold_aucs": evaluation.fold_aucs,
                "baseline_auc": study.baseline.auc,
                "random_split_auc": study.optimistic["auc"],
                "unfamiliar_share": each.unfamiliar_share,
                "classes": rows,
                "importance": {
                    names[i]: study.importance[i] for i in np.argsort(-study.importance)
                },
            }
        )
        own = [
            map_report.map_section(each, rows, "Held-out floods"),
            map_report.trust_section(study, [] if sections else inventory.caveats),
            map_report.importance_section(study),
        ]
        sections += own
    values, first = summaries[0], studies[0]
    if types := {
        s.trained.details.flood_type: v for s, v in zip(studies[1:], summaries[1:], strict=True)
    }:
        values = {**values, "types": types}
    if values["auc_low"] <= 0.5:
        feedback.warn("On unseen land this map cannot be told from a guess. Do not rely on it.")
    elif values["auc"] < values["baseline_auc"]:
        feedback.warn(f"{first.baseline_label} finds these floods better than the model does.")
    top, learner = values["classes"][3:], learners.find(p.learner).label
    finding = (
        f"The high and very high classes cover {sum(r['area_share'] for r in top):.0%} of the area "
        f"and hold {sum(r['flood_share'] for r in top):.0%} of the floods that the model had not "
        f"seen. On held-out blocks, {learner} has an AUC of {values['auc']:.3f} "
        f"({values['auc_low']:.3f} to {values['auc_high']:.3f}), against "
        f"{values['baseline_auc']:.3f} for {in_sentence(first.baseline_label)}. It relies most on "
        f"{in_sentence(first.trained.scorer.features[int(first.importance.argmax())].label)}."
    )
    return Result(finding, values, sections, attributions=True, layers=type_layers(drawn))
