from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.io.grid import Grid
from floodxai.io.outputs import TableOutput
from floodxai.io.ownership import InputData
from floodxai.io.paths import sidecar
from floodxai.io.staging import final_path
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device, InMemory
from floodxai.runtime.result import Result, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, reports, sampling
from floodxai.susceptibility.arguments import AREA_INPUTS
from floodxai.susceptibility.evaluation import cross_validate, design_folds, jackknife_auc
from floodxai.susceptibility.explaining import (
    Grouping,
    WhyMap,
    check_package,
    coarser,
    default_step,
    find_causes,
    write_why_map,
)
from floodxai.susceptibility.map_raster import UNVALIDATED, type_paths
from floodxai.susceptibility.mapping import TrainedMap
from floodxai.susceptibility.model import TERRAIN, SusceptibilityModel
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.tools import _options as options
from floodxai.susceptibility.training import Trainer


class Parameters(
    declare.Reported,
    options.RunParameters,
    options.InventoryParameters,
    options.FactorParameters,
    options.TransferParameters,
):
    grouping: Grouping = declare.option(
        "Grouping",
        "Which factors read as one cause in the dominant map, the jackknife and the report: those "
        "of one family, those with a rank correlation of 0.7 or more, or none.",
        "family",
    )
    groups: list[str] = declare.option("Own groups", "Each written as Name=factor+factor.", [])
    group_bands: bool = declare.option(
        "Group the bands", "Write a band a cause, not a factor.", False
    )
    step: int | None = declare.option(
        "Cell step",
        "Explain every n-th cell each way. By default up to 2 million cells, from 10,000 to "
        "1 million for the learners that are slow to explain, and as many as shap or lime take.",
        None,
        minimum=1,
    )
    jackknife: bool = declare.option(
        "Jackknife",
        "Retrain without each cause in turn. Giving an inventory asks for this too.",
        False,
    )
    explain_with: packages.Package = explaining.explain_with()
    output: Path = declare.raster_output(
        "Contributions",
        "A band for each factor, and a last one with the base value.",
        unticked=True,
    )
    dominant_output: Path | None = declare.raster_output(
        "Dominant cause",
        "What raises the score most, from moderate susceptibility up. By default, beside the main "
        "output.",
        None,
        unticked=True,
    )
    jackknife_output: Path | None = declare.table_output(
        "Jackknife table", "The AUC without each cause.", None, advanced=True
    )


@tool(
    "Explain susceptibility",
    group="Susceptibility",
    tags=["shap", "jackknife", "why", "xai"],
    front=["trained_model", "dem", "extra_factors", "permanent_water", "study_area", "jackknife"],
)
def explain_susceptibility(p: Parameters) -> Result:
    """Says for every cell which factors make it susceptible.

    Give the model alone for the area that it was made from, whose files it finds again, or with
    the rasters of any area. The paper's jackknife retrains it without each cause in turn.

    Source:
        Trees are explained as in Lundberg et al. (2020, doi:10.1038/s42256-019-0138-9). The
        jackknife is that of Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on
        the Swin Transformer Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> model = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).model
        >>> result = floodxai.explain_susceptibility(trained_model=model, step=4)
        >>> result.raster["band"].values.tolist(), result.rasters["dominant"].shape
        (['why_slope', 'why_hand_10km2', 'why_base'], (100, 100))
    """
    p = _with_own_inputs(p)
    sources = p.factor_sources()
    model = p.model_for(grid := sources.grid())
    maps = model.maps(p.device)
    if p.inventory and model.card.learner == TERRAIN:
        raise InputError("A map of terrain alone has nothing to retrain. Give no inventory.")
    type_column = model.details.type_column
    inventory = p.read_inventory(grid, type_column, sources.study) if p.inventory else None
    if inventory and maps[0].scorer.model.kind == "estimator":
        raise InputError("The jackknife cannot retrain your own estimator. Give no inventory.")
    check_package(maps[0].scorer, p.explain_with)
    step = _step(p, maps[0], grid)
    with feedback.step("", 0, 0.15):
        stack = model.open_stack(sources)
    with feedback.step("", 0.15, 0.15):
        complete, area = model.survey(stack)
    causes = find_causes(model.features, p.grouping, p.groups, area)
    outputs = type_paths(p.output, maps)
    dominants = type_paths(p.dominant_output or sidecar(p.output, "_dominant.tif"), maps)
    shares = np.linspace(0.15, 1, len(maps) + 1)
    whys, losses, sections, rasters, layers = [], [], [], {}, {}
    for index, (each, output, dominant) in enumerate(zip(maps, outputs, dominants, strict=True)):
        start, end = shares[index : index + 2]
        middle = (start + end) / 2 if inventory else end
        with feedback.step(f"Explaining {each.title}", start, middle):
            why = write_why_map(
                each,
                stack,
                causes,
                output=output,
                dominant_output=dominant,
                step=step,
                group_bands=p.group_bands,
                package=p.explain_with,
                area=area,
                labels=p.map_labels(sources, inventory),
            )
        own = []
        if inventory:
            labels, settings = inventory.labels_of(each.details.flood_type), model.details.training
            with feedback.step(f"Jackknife of {each.title}", middle, middle):
                samples = sampling.draw_samples(
                    stack,
                    complete,
                    labels,
                    settings.samples,
                    settings.seed,
                    presence_only=inventory.presence_only,
                )
            with feedback.step("", middle, end):
                own = _jackknife(model, why, samples, p.device)
        whys.append(why)
        losses += own
        sections.append(reports.why_section(why, own))
        kind = f"_type_{each.details.flood_type}" if index else ""
        rasters[f"output{kind}"], rasters[f"dominant{kind}"] = output, dominant
        rasters[f"values{kind}"] = sidecar(output, "_values.tif")
        if dominant != p.dominant_output:
            layers[f"Dominant cause of {each.title}"] = dominant
    return Result(
        *_summary(whys[0], losses, step),
        sections + packages.sections(p.explain_with),
        attributions=True,
        tables={"jackknife_output": TableOutput(pd.DataFrame(losses))} if inventory else {},
        rasters=rasters,
        layers=layers,
        methods=methods.explaining(
            whys[0].method, whys[0].scale, len(causes), step=step, jackknife=bool(losses)
        ),
        skill=methods.NOT_VALIDATED if maps[0].is_led_by_terrain else methods.skill(model),
    )


def _with_own_inputs(p: Parameters) -> Parameters:
    """With the model's inputs in place of those that were left out."""
    model, wanted = SusceptibilityModel.load(p.trained_model), list[str]()
    if not (p.dem or p.factor_stack):
        wanted += [*AREA_INPUTS, "permanent_water"]
    if (p.jackknife or p.jackknife_output) and not p.inventory:
        if "inventory" not in model.details.inputs.files:
            raise InputError("The jackknife retrains the model, so it needs the flood inventory.")
        wanted += ["permanent_water", *options.INVENTORY_INPUTS]
    unset = [name for name in wanted if getattr(p, name) == Parameters.model_fields[name].default]
    found = model.own_inputs(unset) if unset else {}
    listed = chain.from_iterable(v if isinstance(v, list) else [v] for v in found.values())
    inputs = InputData(each for each in listed if isinstance(each, Path))
    for output in filter(None, (p.output, p.dominant_output, p.jackknife_output, p.report)):
        if inputs.holds(path := final_path(output)):
            raise InputError(f"{path} is an input of the model, and would be overwritten.")
    return p.model_copy(update=found | {"trained_model": InMemory(model, p.trained_model.name)})


def _step(p: Parameters, trained: TrainedMap, grid: Grid) -> int:
    step = p.step or default_step(trained, grid, p.explain_with)
    packages.check(p.explain_with, coarser(grid, step).cells)
    if step > 1 and not p.step:
        feedback.warn(
            f"To save time and disk, one cell in {step} each way was explained, "
            "and the rasters are that much coarser. Set the cell step to 1 for every cell."
            if p.explain_with == "floodxai"
            else f"The {p.explain_with} package explains at most {packages.MAX_ROWS:,} cells, so "
            f"it took one in {step} each way, and the rasters are that much coarser."
        )
    return step


def _jackknife(
    model: SusceptibilityModel, why: WhyMap, samples: Samples, device: Device
) -> list[dict[str, Any]]:
    """The relative decrease in AUC without each cause; negative if the model does better without.

    The paper takes the absolute value, which would rank a harmful factor as a useful one.
    """
    settings, learner = model.details.training, model.card.learner
    fit = Trainer.of(learner, settings, device).fit
    design = design_folds(samples, settings, [learner])
    shares = np.linspace(0, 1, len(why.causes) + 2)
    with feedback.step("", 0, shares[1]):
        whole = cross_validate(fit, samples, design).auc
    rows = []
    for done, cause in enumerate(why.causes, 1):
        with feedback.step(f"Retraining without {cause.label}", *shares[done : done + 2]):
            without = jackknife_auc(fit, samples, design, left_out=cause.factors)
        row = {"floods": why.trained.title, "cause": cause.label, "auc": whole}
        decrease = 100 * (whole - without) / whole
        rows.append(row | {"auc_without": without, "decrease_percent": decrease})
    return sorted(rows, key=lambda row: row["auc_without"])


def _summary(why: WhyMap, losses: list[dict[str, Any]], step: int) -> tuple[str, dict[str, Any]]:
    labels = [cause.label for cause in why.causes]
    shares = why.dominated[1:] / max(why.dominated.sum(), 1)
    finding = (
        f"Over the whole area, {in_sentence(labels[why.importance.argmax()])} moves the score most."
    )
    if shares.any():
        finding += (
            " Where susceptibility is moderate or higher, the main reason in "
            f"{shares.max():.0%} of cells is {in_sentence(labels[shares.argmax()])}."
        )
    if losses:
        finding += (
            f" Retraining without {in_sentence(losses[0]['cause'])} costs most: "
            f"{losses[0]['decrease_percent']:.1f}% of the AUC."
        )
    elif why.trained.is_led_by_terrain:
        finding += f" {UNVALIDATED}"
    return finding, {
        "importance": {labels[i]: why.importance[i] for i in np.argsort(-why.importance)},
        "dominant_codes": dict(enumerate(labels, 1)),
        "dominant_shares": dict(zip(labels, shares, strict=True)),
        "jackknife": losses,
        "step": step,
    }
