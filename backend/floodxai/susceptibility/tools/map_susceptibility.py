from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.learn import learners
from floodxai.learn import options as learning
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result, Section, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, prior, reports, review, sampling
from floodxai.susceptibility.assembling import Study, assemble, complete_map, terrain_model
from floodxai.susceptibility.evaluation import (
    Design,
    TooFewFloodsError,
    cross_validate,
    design_folds,
    naive_baseline,
)
from floodxai.susceptibility.inventory import Inventory
from floodxai.susceptibility.kept_training import train
from floodxai.susceptibility.map_raster import DrawnMap
from floodxai.susceptibility.model import SusceptibilityModel
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.stack import FactorChoice, Stack, open_stack
from floodxai.susceptibility.tools import _options as options
from floodxai.susceptibility.training import BLEND, Trainer
from floodxai.terrain.factors import FACTORS

_FEW_FLOODS = 100


class Parameters(
    learning.TakesEstimators,
    options.MapOutputs,
    options.TrainingParameters,
    options.TypeParameters,
    options.ChoiceParameters,
    options.InventoryParameters,
):
    inventory: Input | None = declare.layer(
        "Flood inventory",
        "Past floods, as points, polygons or a raster. Without any, terrain alone decides.",
        None,
    )
    learner: learners.Choice = learning.learner(
        "Learner",
        "Blend corrects the map of terrain alone, as far as the floods allow. The networks (dnn, "
        "cnn, swin) need the deep-learning extra.",
        BLEND,
        task="classify",
        tiles=True,
        own=[BLEND],
    )
    model_output: Path | None = declare.model_output(None)
    samples_output: Path | None = declare.table_output(
        "Samples",
        "The cells that were learnt from, with their factors, folds and held-out scores.",
        None,
        advanced=True,
    )


@tool(
    "Map flood susceptibility",
    group="Susceptibility",
    tags=["hazard", "dem", "inventory", "catboost", "swin", "machine learning"],
    results={
        "auc": "AUC on held-out blocks",
        "baseline_auc": "AUC of the best factor alone",
        "unfamiliar_share": "Share of the area unlike the training data",
    },
    front=[
        "dem",
        "inventory",
        "flood_values",
        "surveyed_area",
        "permanent_water",
        "study_area",
        "extra_factors",
    ],
    needed_unless={"dem": ["factor_stack"]},
)
def map_susceptibility(p: Parameters) -> Result:
    """Maps which land is prone to flooding, from terrain and any past floods.

    Give a DEM, and a flood inventory if there is one. The map scores every cell from 0 to 1 on the
    DEM's grid, and the report says how well that score finds floods in blocks of land held out of
    training. With no inventory the map comes from terrain alone, and is not validated.

    Source:
        Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on the Swin Transformer
        Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> result = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick)
        >>> result.auc > 0.8, result.raster.sel(band="class").shape, result.model
        (True, (400, 400), <SusceptibilityModel: blend on 2 features>)
    """
    settings, sources = p.training(), p.factor_sources()
    trainer = Trainer.of(p.learner, settings, p.device)
    if not p.inventory:
        _refuse_options_of_learning(p)
        labels = p.map_labels(sources, None)
        with feedback.step("", 0, 0.7):
            stack = open_stack(sources, FactorChoice(prior.PRIOR_FACTORS).pick, p.river_area)
        return _from_terrain_alone(p, stack, labels)
    with feedback.step("Reading the inventory", 0, 0.05):
        inventory = p.read_inventory(sources.grid(), p.type_column, sources.study)
    with feedback.step("", 0.05, 0.3):
        stack = open_stack(sources, p.factor_choice(p.preset == "paper").pick, p.river_area)
    try:
        with feedback.step("", 0.3, 0.85):
            studies = _study_each_type(p, trainer, stack, inventory)
    except TooFewFloodsError as error:
        if trainer.learner != BLEND or not prior.has_prior(stack.features):
            raise
        feedback.warn(f"{error} Nothing was learnt from them.")
        own = [i for i, feature in enumerate(stack.features) if feature.name in prior.PRIOR_FACTORS]
        if unused := [f.name for f in stack.features if f.name not in FACTORS]:
            feedback.warn(f"Terrain alone does not use {', '.join(unused)}.")
        return _from_terrain_alone(p, stack.only(own), inventory.labels)
    maps = [study.trained for study in studies]
    with feedback.step("Mapping", 0.85, 1):
        drawn = p.draw_maps(maps, stack, inventory.labels)
    model = assemble(
        maps,
        studies[0].evaluation,
        learner=learners.find(trainer.learner).name,
        settings=settings,
        river_area_km2=p.river_area,
        river_layer=bool(p.rivers),
        type_column=p.type_column,
    )
    model = options.with_inputs(model, p)
    result = _result(model, studies, drawn, inventory.caveats, natural=p.has_natural_breaks)
    samples = TableOutput(
        lambda: pd.concat(map(review.sample_table, studies), ignore_index=True), review.SAMPLE_STYLE
    )
    sections = [*result.sections, review.review_section(studies[0], model, trainer.settings)]
    tables = {"samples_output": samples, **options.hatching(drawn[0])}
    return replace(result, sections=sections, tables=tables)


def _refuse_options_of_learning(p: Parameters) -> None:
    for name in ("learner", "preset", "factors", "screening", "type_column", "class_breaks"):
        if getattr(p, name) != Parameters.model_fields[name].default:
            raise InputError(f"With no flood inventory nothing is learnt, so leave out {name}.")


def _from_terrain_alone(p: Parameters, stack: Stack, labels: np.ndarray | None) -> Result:
    """``labels`` mark water, and any floods that were too few to learn from."""
    complete = sampling.complete_cells(stack)
    model = terrain_model(
        sampling.draw_area(stack, complete, p.seed),
        settings=p.training(),
        river_area_km2=p.river_area,
        river_layer=bool(p.rivers),
    )
    with feedback.step("Mapping", 0.85, 1):
        (drawn,) = p.draw_maps(model.maps(), stack, labels)
    rows, check, skill = drawn.class_rows(), "", methods.NOT_VALIDATED
    if p.inventory and labels is not None:
        samples = sampling.draw_samples(stack, complete, labels, p.samples, p.seed)
        rows = drawn.class_rows(drawn.trained.scorer.score_samples(samples)[samples.y == 1])
        check = f" They hold {_high(rows, 'flood_share'):.0%} of the few recorded floods."
        skill = "None measured: the map comes from terrain, and the floods are too few to test it."
    land = "surveyed land" if check else "land"
    finding = (
        "This map comes from terrain alone, and is unvalidated for this place. The high and very "
        f"high classes, as exposed as land within {prior.CLASS_HEIGHTS_M[2]} m above a river, "
        f"cover {_high(rows, 'area_share'):.0%} of the {land}.{check}"
    )
    values = {"auc": None, "baseline_auc": None, "unfamiliar_share": None, "classes": rows}
    sections = [reports.map_section(drawn, rows, "Floods"), reports.terrain_section()]
    if p.samples_output:
        feedback.warn("Nothing was learnt, so there are no samples to write.")
    # Explaining must not ask for layers that the map never read.
    unread = ["vector_factors", "class_factors", *(["extra_factors"] if p.dem else [])]
    used = p.model_copy(update={name: [] for name in unread})
    return Result(
        finding,
        values,
        sections,
        model=options.with_inputs(model, used),
        tables=options.hatching(drawn),
        methods=methods.terrain_alone(model),
        skill=skill,
    )


def _high(rows: list[dict[str, Any]], share: str) -> float:
    return sum(row[share] for row in rows[3:])


def _study_each_type(
    p: Parameters, trainer: Trainer, stack: Stack, inventory: Inventory
) -> list[Study]:
    settings = p.training()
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
                        stack,
                        complete,
                        labels,
                        settings.samples,
                        settings.seed,
                        presence_only=inventory.presence_only,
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
            studies.append(
                _study(trainer, samples, design, area, flood_type, natural=p.has_natural_breaks)
            )
    return studies


def _study(
    trainer: Trainer,
    samples: Samples,
    design: Design,
    area: Samples,
    flood_type: str | None,
    *,
    natural: bool,
) -> Study:
    with feedback.step("Training on each fold, and on all blocks", 0, 0.85):
        fitted = train(trainer, samples, design)
    with feedback.step(f"Validating on {design.describe()}", 0.85, 0.9):
        evaluation = cross_validate(fitted.fit, samples, design, area)
    with feedback.step("Weighing the factors", 0.9, 1):
        trained, importance = complete_map(
            fitted.scorer, evaluation, area, natural=natural, flood_type=flood_type
        )
    return Study(
        trained, evaluation, *naive_baseline(samples, design), fitted.optimistic, importance
    )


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
    model: SusceptibilityModel,
    studies: list[Study],
    drawn: list[DrawnMap],
    caveats: list[str],
    *,
    natural: bool,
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
    else:
        reports.check_baseline(values["auc"], values["baseline_auc"], first.baseline_label)
    tested = first.evaluation.samples
    if (floods := prior.independent_floods(tested.positions_m, tested.y)) < _FEW_FLOODS:
        feedback.warn(
            f"The inventory has only {floods} separate floods, so the scores and the classes are "
            "rough. Band 4 shows where the folds disagree."
        )
    rows, learner = values["classes"], learners.label(model.card.learner)
    cover = f"cover {_high(rows, 'area_share'):.0%} of the surveyed land"
    hold = f"hold {_high(rows, 'flood_share'):.0%} of the floods that the model had not seen"
    # Breaks that are set on those floods make their share a choice, and no proof of skill.
    classes = f"{cover} and {hold}" if natural else f"were drawn to {hold}, and for that {cover}"
    finding = (
        f"The high and very high classes {classes}. "
        f"On held-out blocks, {learner} has an AUC of {values['auc']:.3f} "
        f"({values['auc_low']:.3f} to {values['auc_high']:.3f}), against "
        f"{values['baseline_auc']:.3f} for {in_sentence(first.baseline_label)}. It relies most on "
        f"{in_sentence(first.trained.scorer.features[int(first.importance.argmax())].label)}."
    )
    skill = (
        f"AUC {values['auc']:.2f} (95% interval {values['auc_low']:.2f} to "
        f"{values['auc_high']:.2f}) on blocks of land held out of training, against "
        f"{values['baseline_auc']:.2f} for {in_sentence(first.baseline_label)}. A guess has 0.5."
    )
    return Result(
        finding,
        values,
        sections,
        attributions=True,
        model=model,
        methods=methods.mapping(model, tested, natural=natural),
        skill=skill,
        **options.type_maps(drawn),
    )
