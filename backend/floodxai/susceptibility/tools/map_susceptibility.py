from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.runtime import executor, feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result, Section, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import reports, sampling
from floodxai.susceptibility.inventory import Inventory
from floodxai.susceptibility.mapping import DrawnMap
from floodxai.susceptibility.model import SusceptibilityModel, TrainingSettings
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.stack import Stack, open_stack
from floodxai.susceptibility.tools import _options as options
from floodxai.susceptibility.training import (
    Design,
    Study,
    Trainer,
    assemble,
    complete_map,
    cross_validate,
    design_folds,
    naive_baseline,
    random_split,
)


class Parameters(
    learning.TakesEstimators,
    options.MapOutputs,
    options.TrainingParameters,
    options.TypeParameters,
    options.ChoiceParameters,
    options.InventoryParameters,
):
    inventory: Input = declare.layer(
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

    Source:
        Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on the Swin Transformer
        Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> result = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick)
        >>> result.auc > 0.8, result.raster.sel(band="class").shape, result.model
        (True, (400, 400), <SusceptibilityModel: catboost on 2 features>)
    """
    settings, sources = p.training(), p.factor_sources()
    trainer = Trainer.of(p.learner, settings, p.device)
    with feedback.step("Reading the inventory", 0, 0.05):
        inventory = p.read_inventory(sources.grid(), p.type_column)
    with feedback.step("", 0.05, 0.3):
        stack = open_stack(sources, p.factor_choice(p.preset == "paper").pick, p.river_area)
    with feedback.step("", 0.3, 0.85):
        studies = _study_each_type(trainer, settings, stack, inventory)
    maps = [study.trained for study in studies]
    with feedback.step("Mapping", 0.85, 1):
        drawn = p.draw_maps(maps, stack)
    model = assemble(
        maps,
        studies[0].evaluation,
        learner=learners.find(p.learner).name,
        settings=settings,
        river_area_km2=p.river_area,
        river_layer=bool(p.rivers),
        type_column=p.type_column,
    )
    return _result(model, studies, drawn, inventory.caveats)


def _study_each_type(
    trainer: Trainer, settings: TrainingSettings, stack: Stack, inventory: Inventory
) -> list[Study]:
    with feedback.step("Drawing samples", 0, 0.05):
        complete = sampling.complete_cells(stack)
        area = sampling.draw_area(stack, complete, settings.seed)
    types = [None, *inventory.types]
    shares = np.linspace(0.05, 1, len(types) + 1)
    studies: list[Study] = []
    for index, flood_type in enumerate(types):
        label = f"Floods of type {flood_type}" if flood_type else ""
        with feedback.step(label, *shares[index : index + 2]):
            try:
                labels = inventory.labels_of(flood_type)
                with feedback.step("", 0, 0):
                    samples = sampling.draw_samples(
                        stack, complete, labels, settings.samples, settings.seed
                    )
                if studies:
                    samples = replace(samples, features=studies[0].evaluation.samples.features)
                else:
                    samples = sampling.with_ranges(samples)
                design = design_folds(samples, settings, [trainer.learner])
            except InputError as error:
                if flood_type is None:
                    raise
                feedback.warn(f"Floods of type {flood_type} have no map of their own. {error}")
                continue
            studies.append(_study(trainer, samples, design, area, flood_type))
    return studies


def _study(
    trainer: Trainer, samples: Samples, design: Design, area: Samples, flood_type: str | None
) -> Study:
    with feedback.step(f"Validating on {design.describe()}", 0, 0.65):
        evaluation = cross_validate(trainer.fit, samples, design)
    with feedback.step("Training on all blocks", 0.65, 0.9):
        tasks: list[Any] = [trainer.fit, partial(random_split, trainer.fit)]
        scorer, optimistic = executor.map_tasks(lambda task: task(samples), tasks)
    with feedback.step("Weighing the factors", 0.9, 1):
        trained, importance = complete_map(scorer, evaluation, area, flood_type)
    return Study(trained, evaluation, *naive_baseline(samples, design), optimistic, importance)


def _summary(study: Study, drawn: DrawnMap) -> dict[str, Any]:
    evaluation, samples = study.evaluation, study.evaluation.samples
    strongest = np.argsort(-study.importance)
    return {
        **evaluation.scores,
        **dict(zip(("auc_low", "auc_high"), evaluation.interval, strict=True)),
        "fold_aucs": evaluation.fold_aucs,
        "baseline_auc": study.baseline.auc,
        "random_split_auc": study.optimistic["auc"],
        "unfamiliar_share": drawn.unfamiliar_share,
        "classes": drawn.class_rows(evaluation.score[samples.y == 1]),
        "importance": {samples.features[i].name: study.importance[i] for i in strongest},
    }


def _result(
    model: SusceptibilityModel, studies: list[Study], drawn: list[DrawnMap], caveats: list[str]
) -> Result:
    summaries = list(map(_summary, studies, drawn))
    sections: list[Section] = []
    for study, each, summary in zip(studies, drawn, summaries, strict=True):
        sections += [
            reports.map_section(each, summary["classes"], "Held-out floods"),
            reports.validation_section(study, [] if sections else caveats),
            reports.importance_section(study),
        ]
    values, first = summaries[0], studies[0]
    if types := [own.flood_type for own in model.details.maps[1:]]:
        values = {**values, "types": dict(zip(types, summaries[1:], strict=True))}
    if values["auc_low"] <= 0.5:
        feedback.warn("On unseen land this map cannot be told from a guess. Do not rely on it.")
    elif values["auc"] < values["baseline_auc"]:
        feedback.warn(f"{first.baseline_label} finds these floods better than the model does.")
    top, learner = values["classes"][3:], learners.label(model.card.learner)
    finding = (
        f"The high and very high classes cover {sum(r['area_share'] for r in top):.0%} of the area "
        f"and hold {sum(r['flood_share'] for r in top):.0%} of the floods that the model had not "
        f"seen. On held-out blocks, {learner} has an AUC of {values['auc']:.3f} "
        f"({values['auc_low']:.3f} to {values['auc_high']:.3f}), against "
        f"{values['baseline_auc']:.3f} for {in_sentence(first.baseline_label)}. It relies most on "
        f"{in_sentence(first.trained.scorer.features[int(first.importance.argmax())].label)}."
    )
    return Result(
        finding, values, sections, attributions=True, model=model, **options.type_maps(drawn)
    )
