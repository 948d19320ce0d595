"""What a reviewer needs to check a map: its samples, its folds, and all that went into it."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import maps
from floodxai.runtime.result import Figure, Section, Table
from floodxai.susceptibility.assembling import Study
from floodxai.susceptibility.mapping import classify
from floodxai.susceptibility.model import SusceptibilityModel
from floodxai.susceptibility.sampling import Cells

SAMPLE_STYLE = Categories([(0, "#e6c27a", "Dry"), (1, "#0072b2", "Flooded")], "flooded")
_FOLD_COLOURS = ("#f0c674", "#a6d8f0", "#a8dcc0", "#e3b5d0", "#c8c8c8", "#f4a988", "#c3c0ea")
_MOST_FLOODS_DRAWN = 4000


def sample_table(study: Study) -> pd.DataFrame:
    """Each sample with the score that it got from the model that had not seen its block."""
    from floodxai.io.points import at_points

    evaluation, samples = study.evaluation, study.evaluation.samples
    cells = cast(Cells, samples.cells)
    x, y = cells.stack.grid.centres(cells.rows, cells.cols)
    columns: dict[str, Any] = {
        "floods": study.trained.title,
        "x": x,
        "y": y,
        "flooded": samples.y,
        "weight": samples.weight,
        "block": evaluation.design.block,
        "fold": _fold_numbers(study),
        "held_out_score": evaluation.score,
        "held_out_class": classify(evaluation.score, study.trained.details.breaks).astype(int),
        "baseline_score": study.baseline.score,
    }
    for feature, values in zip(samples.features, samples.x.T, strict=True):
        name = f"factor_{feature.name}" if feature.name in (*columns, "geometry") else feature.name
        columns[name] = list(map(feature.class_name, values)) if feature.class_names else values
    return at_points(pd.DataFrame(columns), x, y, cells.stack.grid.crs.to_wkt())


def review_section(
    study: Study, model: SusceptibilityModel, learner_settings: Mapping[str, Any]
) -> Section:
    evaluation, fold = study.evaluation, _fold_numbers(study)
    y = evaluation.samples.y
    folds = [
        {
            "Fold": number,
            "Blocks": len(np.unique(evaluation.design.block[own.test])),
            "Flooded, tested": int(y[own.test].sum()),
            "Dry, tested": int((1 - y[own.test]).sum()),
            "Trained on": len(own.train),
            "In the buffer": len(y) - len(own.train) - len(own.test),
            "AUC": evaluation.fold_aucs[number - 1],
        }
        for number, own in enumerate(evaluation.design.folds, 1)
    ]
    settings = {
        "learner": model.card.learner,
        **learner_settings,
        **model.details.training.model_dump(exclude_none=True),
        "buffer": f"{evaluation.design.splitter.buffer_m:,.0f} m",
        "cell size": f"{model.details.cell_size_m:.4g} m",
        "class breaks": study.trained.details.breaks,
    }
    factors = [
        {
            "Factor": feature.name,
            "Meaning": feature.label,
            "Unit": feature.unit,
            "In the samples": list(map(feature.class_name, feature.classes))
            if feature.classes
            else f"{feature.minimum:.4g} to {feature.maximum:.4g}",
        }
        for feature in model.features
    ]
    files = [
        {"Input": role.replace("_", " "), "File": entry.name, "Digest": entry.sha256[:16] or None}
        for role, entries in model.details.inputs.files.items()
        for entry in entries
    ]
    caption = "The folds, and the inventory's flooded cells that were drawn as samples."
    drawing = _fold_map(study, fold)
    return Section(
        "For a reviewer",
        [
            Figure(caption, lambda figure: drawing(figure.subplots()), (8, 6)),
            Table("The output Samples has each one's fold, factors and held-out score.", folds),
            Table(
                "The settings as they were used.",
                [{"Setting": name, "Value": value} for name, value in settings.items()],
            ),
            Table("The factors.", factors),
            Table("The inputs. A digest changes with any byte of its file.", files),
        ],
    )


def _fold_numbers(study: Study) -> np.ndarray:
    numbers = np.zeros(len(study.evaluation.score), int)
    for number, fold in enumerate(study.evaluation.design.folds, 1):
        numbers[fold.test] = number
    return numbers


def _fold_map(study: Study, fold: np.ndarray) -> Any:
    """A function that draws it. The blocks cut the samples' bounding box evenly."""
    samples, design = study.evaluation.samples, study.evaluation.design
    cells, side = cast(Cells, samples.cells), design.splitter.blocks
    grid, count = cells.stack.grid, len(design.folds)
    of_block = np.full(side * side, np.nan)
    of_block[design.block] = fold
    blocks = grid.part(cells.bounding_window())
    colours = np.resize(_FOLD_COLOURS, count).tolist()
    style = Categories([(n, colours[n - 1], f"Fold {n}") for n in range(1, count + 1)])
    floods = np.flatnonzero(samples.y)[:_MOST_FLOODS_DRAWN]
    places = grid.centres(cells.rows[floods], cells.cols[floods])
    by_row = of_block.reshape(side, side).T

    def draw(axes: Any) -> None:
        maps.draw(axes, maps.Band(blocks, by_row), style)
        axes.scatter(*places, s=np.clip(3000 / len(floods), 1, 16), c="#08306b", linewidths=0)
        for row, col in np.argwhere(~np.isnan(by_row)) if side <= 10 else ():
            corner = (col + 0.06) * blocks.width / side, (row + 0.06) * blocks.height / side
            axes.text(*blocks.transform @ corner, f"{by_row[row, col]:.0f}", va="top", size=8)

    return draw
