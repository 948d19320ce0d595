from pathlib import Path
from typing import Any

import numpy as np

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.io.paths import sidecar
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result, in_sentence
from floodxai.runtime.tool import tool
from floodxai.susceptibility import parameters as shared
from floodxai.susceptibility import sampling
from floodxai.susceptibility.causes import Cause, Grouping, find_causes
from floodxai.susceptibility.evaluation import design_folds
from floodxai.susceptibility.inventory import Inventory, read_inventory
from floodxai.susceptibility.jackknife import jackknife
from floodxai.susceptibility.mapping import type_paths
from floodxai.susceptibility.recipes import Recipe
from floodxai.susceptibility.reports.factor_report import why_section
from floodxai.susceptibility.shift import check_shift
from floodxai.susceptibility.stack import Stack, reference_grid
from floodxai.susceptibility.trained import Trained, load_trained, open_stack_for
from floodxai.susceptibility.why_map import WhyMap, coarser, default_step, write_why_map


class Parameters(
    declare.Reported,
    shared.RunParameters,
    shared.InventoryParameters,
    shared.FactorParameters,
    shared.ModelParameter,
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
        "Explain every n-th cell each way. By default every cell, but from 10,000 to 1,000,000 "
        "for the learners that are slow to explain, and as many as shap or lime may take.",
        None,
        minimum=1,
    )
    explain_with: packages.Package = explaining.explain_with()
    output: Path = declare.raster_output(
        "Contributions", "A band for each factor, and a last one with the base value."
    )
    dominant_output: Path | None = declare.raster_output(
        "Dominant cause",
        "What raises each cell's score most. By default, beside the main output.",
        None,
    )
    jackknife_output: Path | None = declare.table_output(
        "Jackknife", "The AUC without each cause. It needs the inventory.", None, advanced=True
    )


@tool("Explain susceptibility", group="Susceptibility", tags=["shap", "jackknife", "why", "xai"])
def explain_susceptibility(p: Parameters) -> Result:
    """Says for every cell which factors make it susceptible.

    Give the model and the rasters of the area. With the inventory too, it retrains the model
    without each cause in turn, which is the paper's jackknife.
    """
    if p.jackknife_output and not p.inventory:
        raise InputError("The jackknife retrains the model, so it needs the flood inventory.")
    trained = load_trained(p.trained_model, p.device)
    grid = reference_grid(p)
    inventory = read_inventory(p, grid, trained.details.type_column) if p.inventory else None
    step = p.step or default_step(trained.maps[0], grid, p.explain_with)
    if p.explain_with == "lime" and trained.maps[0].scorer.margin_cells:
        raise InputError(
            "The lime package explains rows of a table, and this network sees a cell's whole "
            "neighbourhood. Explain it with shap or floodxai."
        )
    packages.check(p.explain_with, coarser(grid, step).cells)
    if step > 1 and not p.step:
        feedback.warn(
            f"This learner is slow to explain, so one cell in {step} each way was explained, "
            "and the rasters are that much coarser. Set the cell step to 1 for every cell."
            if p.explain_with == "floodxai"
            else f"The {p.explain_with} package explains at most {packages.MAX_ROWS:,} cells, so "
            f"it took one in {step} each way, and the rasters are that much coarser."
        )
    dominant = p.dominant_output or sidecar(p.output, "_dominant.tif")
    paths = list(
        zip(*(type_paths(path, trained.maps) for path in (p.output, dominant)), strict=True)
    )
    shares = np.linspace(0.15, 0.5 if inventory else 1, len(paths) + 1)
    whys = []
    stack = open_stack_for(trained, p, (0, 0.15))
    with feedback.step("", 0.15, 0.15):
        complete = sampling.complete_cells(stack)
        area = sampling.draw_area(stack, complete, 0)
    check_shift(trained.features, trained.maps[0].details.spreads, area.x)
    causes = find_causes(trained.features, p.grouping, p.groups, area.x)
    for index, (each, own) in enumerate(zip(trained.maps, paths, strict=True)):
        with feedback.step(f"Explaining {each.title}", *shares[index : index + 2]):
            whys.append(
                write_why_map(each, stack, causes, own, step, p.group_bands, p.explain_with, area.x)
            )
    with feedback.step("", shares[-1], 1):
        losses = _jackknives(p, trained, stack, complete, inventory, causes) if inventory else []
    if p.jackknife_output:
        import pandas as pd

        from floodxai.io.tables import write_table

        write_table(pd.DataFrame(losses), p.jackknife_output)
    layers = {
        f"Dominant cause of {w.trained.title}": own[1]
        for w, own in zip(whys, paths, strict=True)
        if own[1] != p.dominant_output
    }
    sections = [why_section(w, [r for r in losses if r["floods"] == w.trained.title]) for w in whys]
    sections += packages.sections(p.explain_with)
    return Result(*_summary(whys[0], losses, step), sections, attributions=True, layers=layers)


def _jackknives(
    p: Parameters,
    trained: Trained,
    stack: Stack,
    complete: np.ndarray,
    inventory: Inventory,
    causes: list[Cause],
) -> list[dict[str, Any]]:
    training = trained.details.training.model_copy(update={"device": p.device})
    learner, count, rows = trained.card.learner, len(trained.maps), []
    for index, each in enumerate(trained.maps):
        labels = inventory.labels_of(each.details.flood_type)
        with feedback.step(f"Jackknife of {each.title}", index / count, index / count):
            samples = sampling.draw_samples(
                stack, complete, labels, training.samples, training.seed
            )
        with feedback.step("", index / count, (index + 1) / count):
            design = design_folds(samples, training, [learner])
            found = jackknife(Recipe.of(learner, training).fit, samples, design, causes)
        rows += [{"floods": each.title, **row} for row in found]
    return rows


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
    return finding, {
        "importance": {labels[i]: why.importance[i] for i in np.argsort(-why.importance)},
        "dominant_codes": dict(enumerate(labels, 1)),
        "dominant_shares": dict(zip(labels, shares, strict=True)),
        "jackknife": losses,
        "step": step,
    }
