"""Speed of mapping and explaining."""

from functools import partial
from pathlib import Path

import numpy as np
import rasterio

import floodxai
from benchmarks import peers
from benchmarks.landscapes import flood_area
from benchmarks.support import (
    Rows,
    command_line,
    compared,
    measured_command,
    peer_script,
    side_by_side,
)

AREA, NETWORK_AREA = "calgary_2013", "mission_200yr"


def _stacked(name: str, folder: Path) -> tuple[dict[str, object], Path]:
    """An area's inventory, and the stack of its terrain factors."""
    area = flood_area(name)
    terrain = {key: area.pop(key) for key in ("dem", "elevation_unit") if key in area}
    return area, floodxai.terrain_factors(**terrain, output=folder / "stack.tif").output


def against_catboost(folder: Path) -> Rows:
    """From a factor stack to a GeoTIFF, with the default model's own trees and prior on both sides.

    The script writes the score alone; ours adds classes, applicability, uncertainty and overviews.
    """
    inventory, stack = _stacked(AREA, folder)
    model = floodxai.map_susceptibility(**inventory, factor_stack=stack, no_report=True).model
    model.save(folder / "m.fxai")
    blend = model.weights["0"]
    prior, trees = blend.members
    (folder / "trees.json").write_bytes(trees.to_bytes())
    curves = {name: getattr(prior, name) for name in ("features", "knots", "values", "constant")}
    names = [feature.name for feature in model.features]
    np.savez(folder / "prior.npz", **curves, shares=blend.shares, names=names)
    files = stack, folder / "trees.json", folder / "prior.npz", folder / "theirs.tif"
    job = {"trained_model": folder / "m.fxai", "factor_stack": stack, "output": folder / "ours.tif"}
    job["no_report"] = True
    ways = {
        "from Python": (floodxai.apply_susceptibility, peers.catboost_map),
        "as commands": (
            partial(command_line, "apply_susceptibility"),
            partial(peer_script, "catboost_map"),
        ),
    }
    rows = []
    for way, (ours, theirs) in ways.items():
        times = side_by_side(partial(ours, **job), partial(theirs, *files), rounds=2)
        with rasterio.open(job["output"]) as our_map, rasterio.open(files[-1]) as their_map:
            gap = np.nanmax(np.abs(our_map.read(1) - their_map.read(1)))
        row = compared(f"a map of {AREA}, {way}", "a CatBoost and rasterio script", *times)
        rows.append(row | {"largest difference": gap})
    return rows


def explaining_the_default_map(folder: Path) -> Rows:
    """Whole commands, reports included."""
    model, rows = folder / "m.fxai", []
    job = flood_area(AREA) | {"output": folder / "m.tif", "model_output": model}
    mapping, _ = measured_command("map_susceptibility", **job)
    job = {"trained_model": model, "output": folder / "why.tif"}
    for cells, step in (("default", {}), ("every cell", {"step": 1})):
        took, peak = measured_command("explain_susceptibility", **job, **step)
        written = sum(file.stat().st_size for file in folder.glob("why*"))
        sizes = {"peak GB": peak / 1e9, "written MB": written / 1e6}
        rows.append({"cells": cells, "train and map s": mapping, "explain s": took, **sizes})
    return rows


def explaining_a_network(folder: Path) -> Rows:
    """Every cell, from a factor stack. Brief training changes neither time."""
    (inventory, stack), rows = _stacked(NETWORK_AREA, folder), []
    for learner in ("cnn", "swin"):
        given = {"factor_stack": stack, "no_report": True, "device": "cpu"}
        brief = {"learner": learner, "epochs": 1, "folds": 2, "samples": 500}
        model = floodxai.map_susceptibility(**inventory, **given, **brief).model
        given |= {"trained_model": model, "output": folder / "made.tif"}
        mapping, explaining = side_by_side(
            partial(floodxai.apply_susceptibility, **given),
            partial(floodxai.explain_susceptibility, **given, step=1),
            rounds=2,
        )
        times = {"map s": mapping.seconds, "explain s": explaining.seconds}
        rows.append({"learner": learner, **times, "ratio": explaining.seconds / mapping.seconds})
    return rows


CASES = [against_catboost, explaining_the_default_map, explaining_a_network]
