"""Speed of mapping, dense inference and explaining."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.windows import Window

import floodxai
from benchmarks.landscapes import real_areas, study_samples
from benchmarks.support import command_line, measured_command, seconds
from floodxai.learn.scores import auc
from floodxai.susceptibility.evaluation import design_folds
from floodxai.susceptibility.mapping import Block
from floodxai.susceptibility.sampling import TILE
from floodxai.susceptibility.training import Trainer
from floodxai.terrain.factors import FACTORS

PATCHES = 4000


def predict_against_a_forest_script(folder: Path) -> list[dict[str, Any]]:
    """From Calgary's factor stack to a GeoTIFF. Neither side's time has imports or training."""
    area = real_areas()["Calgary"]
    stack = floodxai.terrain_factors(dem=area["dem"], output=folder / "stack.tif").output
    job = {"factor_stack": stack, "output": folder / "ours.tif", "no_report": True}
    floodxai.map_susceptibility(**area | job | {"dem": None}, model_output=folder / "m.fxai")
    job["trained_model"] = folder / "m.fxai"
    ours = seconds(lambda: floodxai.apply_susceptibility(**job), repeats=2)
    command = seconds(lambda: command_line("apply_susceptibility", **job))
    with study_samples(area) as (_, samples):
        bands = [list(FACTORS).index(feature.name) + 1 for feature in samples.features]
        np.savez(folder / "samples.npz", x=samples.x, y=samples.y, bands=bands)
    peer = [sys.executable, "-m", "benchmarks.peers", "forest_map", stack, folder / "samples.npz"]
    theirs = float(subprocess.check_output([*peer, folder / "theirs.tif"]))
    return [
        {
            "Flood XAI s": ours,
            "script s": theirs,
            "ratio": theirs / ours,
            "whole command s": command,
        }
    ]


def dense_against_patches(folder: Path) -> list[dict[str, Any]]:
    """One default Swin, trained on a fold of Red River: whole tiles, or a patch for each cell."""
    with study_samples(real_areas()["Red River"]) as (p, samples):
        train, test = design_folds(samples, p, ["swin"]).folds[0]
        scorer, tested = (
            Trainer.of("swin", p).fit(samples.take(train)),
            samples.take(test[:PATCHES]),
        )
        stack, middle = tested.cells.stack, TILE // 2
        wide = Block.read(stack, stack.grid.whole, middle).wide
        views = sliding_window_view(wide, (TILE, TILE), axis=(1, 2))
        patches = views[:, tested.cells.rows, tested.cells.cols].swapaxes(0, 1)
        by_patch: list[np.ndarray] = []
        slow = seconds(lambda: by_patch.append(scorer.model.margin(patches)[:, middle, middle]))
        block, wanted = (
            Block.read(stack, Window(0, 0, 768, 768), TILE),
            np.ones((768, 768), bool),
        )
        fast = seconds(lambda: scorer.score_block(block, wanted))
        return [
            {
                "dense cells/s": round(wanted.size / fast),
                "patch cells/s": round(PATCHES / slow),
                "ratio": wanted.size / fast / (PATCHES / slow),
                "dense AUC": auc(tested.y, scorer.score_samples(tested)),
                "patch AUC": auc(tested.y, by_patch[0]),
            }
        ]


def shap_bands_against_mapping(folder: Path) -> list[dict[str, Any]]:
    """Whole commands on Calgary, reports included."""
    area, model = real_areas()["Calgary"], folder / "m.fxai"
    mapping = seconds(
        lambda: command_line(
            "map_susceptibility", **area, output=folder / "m.tif", model_output=model
        )
    )
    job = {"trained_model": model, "dem": area["dem"], "output": folder / "why.tif"}
    command_line("explain_susceptibility", **job, step=50)
    explaining, peak = measured_command("explain_susceptibility", **job)
    return [
        {
            "map s": mapping,
            "explain s": explaining,
            "ratio": explaining / mapping,
            "peak GB": peak / 1e9,
        }
    ]


CASES = [predict_against_a_forest_script, dense_against_patches, shap_bands_against_mapping]
