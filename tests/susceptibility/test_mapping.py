import itertools
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio

import floodxai
from floodxai import InputError
from floodxai.io import grid, spool
from floodxai.io.burning import burn
from floodxai.io.rasters import Raster
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility.mapping import natural_breaks
from tests.rasters import load, save, utm_grid

DATA = Path(__file__).with_name("data")


def test_the_map_is_on_the_dems_grid_and_beats_the_baseline(mapped):
    with rasterio.open(mapped.output) as file:
        assert (file.crs, file.transform, file.shape) == (GRID.crs, GRID.transform, GRID.shape)
        score, classes, unfamiliar, uncertainty = file.read()
    land = classes > 0
    assert np.array_equal(np.isnan(score), ~land) and 0 < (~land).mean() < 0.1
    assert 0 <= score[land].min() < 0.05 and 0.95 < score[land].max() <= 1
    assert 0 <= uncertainty[classes == 1].mean() < uncertainty[classes == 3].mean() < 0.3
    assert mapped.random_split_auc > mapped.auc > mapped.baseline_auc > 0.9
    assert mapped.auc_low < mapped.auc < mapped.auc_high
    assert np.array_equal(load(mapped.classes_output), classes)
    assert np.array_equal(load(mapped.unfamiliar_output)[land], unfamiliar[land])
    for code, row in enumerate(mapped.classes, 1):
        assert row["area_share"] == pytest.approx((classes[land] == code).mean())
        assert (
            row["from"] <= score[classes == code].min() <= score[classes == code].max() <= row["to"]
        )
    shares = [row["flood_share"] for row in mapped.classes]
    assert sum(shares) == pytest.approx(1) and shares[4] == pytest.approx(0.5, abs=0.002)
    assert (np.cumsum(shares)[:3] <= [0.011, 0.051, 0.251]).all()


def test_the_report_gives_the_results_own_numbers(mapped):
    page = Path(mapped.report).read_text()
    for name in ("auc", "baseline_auc", "average_precision", "random_split_auc", "f1"):
        assert f"{mapped[name]:.3f}" in page
    assert "optimistic" in page and "relative" in page and "permanent water" in page
    assert page.count("not proof of cause") == 1


def test_applying_in_small_windows_from_disk_gives_the_same_map(
    mapped, rasters, floods, tmp_path, monkeypatch
):
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    applied = floodxai.apply_susceptibility(
        **rasters | {"jobs": 2},
        permanent_water=floods["permanent_water"],
        trained_model=mapped.model_output,
        output=tmp_path / "a.tif",
        no_report=True,
    )
    np.testing.assert_array_equal(load(applied.output, None), load(mapped.output, None))
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "a.about.json",
        "a.qml",
        "a.tif",
        "a_inflows.geojson",
        "a_inflows.qml",
    ]


def test_a_ready_stack_gives_the_dems_map_and_is_read_in_windows(
    quick_map, valley, tmp_path, monkeypatch
):
    stack = floodxai.terrain_factors(dem=valley / "dem.tif", output=tmp_path / "stack.tif").output
    expected = load(quick_map(factors=None).output)
    windows, read = [], Raster.read
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    monkeypatch.setattr(Raster, "read", lambda r, w, bands: windows.append(w) or read(r, w, bands))
    assert np.array_equal(
        load(quick_map(dem=None, factor_stack=stack, factors=None).output), expected
    )
    assert max(window.width for window in windows) == 256


def test_raising_the_whole_landscape_leaves_the_map_alone(mapped, rasters, floods, tmp_path):
    raised = save(tmp_path / "dem.tif", load(rasters["dem"]) + 200, GRID)
    applied = floodxai.apply_susceptibility(
        **rasters | floods | {"dem": raised},
        trained_model=mapped.model_output,
        output=tmp_path / "a.tif",
    )
    assert np.nanmean(np.abs(load(applied.output) - load(mapped.output))) < 0.005
    assert applied.auc > mapped.auc
    assert [row["to"] for row in applied.classes] == [row["to"] for row in mapped.classes]


def test_new_terrain_and_unseen_classes_are_marked(mapped, rasters, tmp_path):
    dem, soil = load(rasters["dem"]), load(rasters["class_factors"][0])
    dem[:60] += np.linspace(900, 0, 60, dtype="float32")[:, None]
    soil[-50:] = 9
    changed = {"dem": save(tmp_path / "dem.tif", dem, GRID)}
    changed["class_factors"] = [save(tmp_path / "soil.tif", soil, GRID)]
    applied = floodxai.apply_susceptibility(
        **rasters | changed,
        trained_model=mapped.model_output,
        output=tmp_path / "a.tif",
        no_report=True,
    )
    unfamiliar = load(applied.output, 3)
    assert mapped.unfamiliar_share < 0.03
    assert unfamiliar[:30].mean() > 0.95 and unfamiliar[-50:].all()
    assert any("unlike the training data" in warning for warning in applied.warnings)


def test_a_model_is_not_applied_to_other_factors_units_or_cell_sizes(mapped, rasters, tmp_path):
    def apply(**changes):
        output = tmp_path / "a.tif"
        floodxai.apply_susceptibility(
            **rasters | changes, trained_model=mapped.model_output, output=output
        )

    with pytest.raises(InputError, match="needs the factors rainfall, noise"):
        apply(extra_factors=[])
    with pytest.raises(InputError, match="cells of 30 m, and these are 2 m"):
        fine = save(tmp_path / "fine.tif", load(rasters["dem"]), utm_grid(GRID.shape, 2))
        apply(dem=fine, same_landscape=True)
    in_metres = save(tmp_path / "rainfall.tif", np.full(GRID.shape, 0.9, "float32"), GRID)
    with pytest.raises(InputError, match=r"rainfall.*unit"):
        apply(extra_factors=[in_metres, rasters["extra_factors"][1]])


def test_each_flood_type_gets_a_map(quick_map, valley, tmp_path):
    result = quick_map(
        type_column="TYPE",
        extra_factors=[valley / "rainfall.tif"],
        factors=["hand_10km2", "rainfall"],
        model_output=tmp_path / "m.fxai",
    )
    assert set(result.types) == {"mixed", "warming"}
    mixed, warming = map(load, result.layers.values())
    floods = geopandas.read_file(valley / "floods.gpkg")
    for own, other, kind in ((mixed, warming, "mixed"), (warming, mixed, "warming")):
        cells = burn(floods.geometry[floods["type"] == kind].to_numpy(), GRID)
        assert own[cells].mean() > max(0.85, other[cells].mean())


def test_cells_without_a_factor_get_no_score_and_are_counted(quick_map, tmp_path):
    ndvi = np.random.default_rng(0).random(GRID.shape).astype("float32")
    ndvi[:40] = -9999
    result = quick_map(
        extra_factors=[save(tmp_path / "NDVI.tif", ndvi, GRID)], factors=["hand", "ndvi"]
    )
    assert np.array_equal(np.isnan(load(result.output)), ndvi == -9999)
    assert {"what": "cells", "count": 16_000, "why": "no value of ndvi"} in result["dropped"]


def test_natural_breaks_are_the_best_of_all_cuts():
    values = np.sort(np.random.default_rng(1).integers(0, 500, 14)) / 500 + 0.001

    def spread(cuts):
        return sum(part.var() * len(part) for part in np.split(values, cuts))

    best = min(map(spread, itertools.combinations(range(1, 14), 4)))
    assert spread(np.searchsorted(values, natural_breaks(values))) == pytest.approx(best)


def test_a_stored_model_of_format_1_gives_its_predictions(tmp_path):
    expected = np.loadtxt(DATA / "format_1_expected.csv", delimiter=",", dtype="float32")
    names = ["hand_10km2", "distance_10km2", "slope"]
    stack = save(tmp_path / "s.tif", expected.T[:3].reshape(3, 4, 5), utm_grid((4, 5), 30))
    with rasterio.open(stack, "r+") as file:
        file.descriptions = names
    result = floodxai.apply_susceptibility(
        trained_model=DATA / "format_1.fxai",
        factor_stack=stack,
        output=tmp_path / "m.tif",
        no_report=True,
    )
    assert load(result.output).ravel() == pytest.approx(expected[:, 3], abs=1e-6)


def test_odd_paths_an_unwritable_folder_and_no_deep_extra(valley, tmp_path):
    folder = tmp_path / "Паводок 洪水"
    folder.mkdir()
    (folder / "рельеф 1.tif").write_bytes((valley / "dem.tif").read_bytes())
    script = f"""
import sys, floodxai
sys.modules["torch"] = sys.modules["timm"] = None
settings = dict(dem={str(folder / "рельеф 1.tif")!r}, inventory={str(valley / "floods.gpkg")!r},
                output={str(folder / "карта.tif")!r}, samples=300, jobs=1, no_report=True)
floodxai.map_susceptibility(**settings)
try:
    floodxai.map_susceptibility(**settings, learner="swin")
except floodxai.FloodXAIError as error:
    print(error)
"""
    # Not even root can write there.
    done = subprocess.run(
        [sys.executable, "-c", script], cwd="/proc", capture_output=True, text=True
    )
    assert "needs the deep-learning extra" in done.stdout, done.stderr
    assert (folder / "карта.tif").exists()
