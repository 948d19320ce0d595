"""DEM tiles, the study area, factors from layers, reused inputs, and the reviewer's exports."""

import json
import shutil
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from rasterio.windows import Window
from sklearn.metrics import roc_auc_score

import floodxai
from floodxai import InputError
from floodxai.io.rasters import open_raster
from floodxai.susceptibility.stack import FactorChoice, FactorSources, open_stack
from floodxai.terrain.reading import read_dem
from tests.rasters import NORTH, WEST, load, save, save_layer, utm_grid

GROUND = np.random.default_rng(0).uniform(100, 200, (40, 60)).astype(np.float32)


def tile(path, window, values=GROUND, **profile):
    path.parent.mkdir(exist_ok=True)
    return save(path, values[window.toslices()], utm_grid(GROUND.shape).part(window), **profile)


def test_tiles_that_overlap_or_have_collars_give_the_whole_dem(tmp_path):
    collared = GROUND.copy()
    collared[:, 30:] = 0
    west = tile(tmp_path / "tiles/b.tif", Window(0, 0, 35, 40), collared)
    tile(tmp_path / "tiles/a.tif", Window(28, 15, 32, 25))
    tile(tmp_path / "tiles/c.tif", Window(30, 0, 30, 15), nodata=-1)
    for dem in (west.parent, west.parent / "*.tif", sorted(west.parent.iterdir())[::-1]):
        joined = floodxai.terrain_factors(dem=dem, factors=["elevation"]).raster
        assert np.array_equal(joined, GROUND)
        assert joined.rio.transform() == utm_grid(GROUND.shape).transform


def test_a_coarser_tile_is_resampled_onto_the_finest(tmp_path):
    plane = np.tile(100 + np.arange(60, dtype=np.float32), (40, 1))
    fine = tile(tmp_path / "fine.tif", Window(0, 0, 30, 40), plane)
    coarse_grid = utm_grid((20, 30), cell=20).part(Window(10, 0, 20, 20))
    coarse = save(tmp_path / "coarse.tif", plane[::2, 20::2] + 0.5, coarse_grid)
    assert read_dem([coarse, fine]).elevation[:, :-1] == pytest.approx(plane[:, :-1])


def test_the_study_area_clips_the_wide_map_and_a_narrow_dem_is_named(quick_map, valley, tmp_path):
    whole = quick_map(factors=["hand_10km2", "above_mean_10000m"])
    grid = open_raster(valley / "dem.tif", "DEM").grid
    window = Window(100, 150, 200, 120)
    triangle = shapely.Polygon(shapely.get_coordinates(grid.part(window).outline())[:3])
    area = geopandas.GeoDataFrame(geometry=[triangle], crs=grid.crs).to_crs(4326)
    wide = {"trained_model": whole.model, "dem": valley / "dem.tif", "jobs": 1}
    clipped = floodxai.apply_susceptibility(**wide, study_area=area)
    own = clipped.raster.sel(band="class")
    same_ground = whole.raster.sel(band="class", x=own.x, y=own.y)
    assert own.equals(same_ground.where(own.notnull()))
    assert own.size == pytest.approx(200 * 120, rel=0.02)
    assert sum(row["area_km2"] for row in clipped.classes) == pytest.approx(10.8, rel=0.01)
    assert not any("narrower" in text for text in clipped.warnings)
    cut = save(tmp_path / "cut.tif", load(wide["dem"])[window.toslices()], grid.part(window))
    warnings = floodxai.apply_susceptibility(**wide | {"dem": cut}).warnings
    assert any("6 by 3.6 km, narrower than the 10 km" in text for text in warnings)


@pytest.fixture
def corner(tmp_path):
    """A DEM whose study area is the north-west half of its western 400 m."""
    triangle = shapely.Polygon([(WEST, NORTH), (WEST + 400, NORTH), (WEST, NORTH - 400)])
    area = save_layer(tmp_path / "area.gpkg", [triangle])
    return {"dem": save(tmp_path / "dem.tif", GROUND), "study_area": area, "jobs": 1}


@pytest.mark.parametrize("has_floods", [False, True])
@pytest.mark.parametrize(("from_m", "cells"), [(300, 25), (500, 0)])
def test_only_the_water_of_the_study_area_is_mapped(corner, tmp_path, from_m, cells, has_floods):
    river = shapely.box(WEST + from_m, NORTH - 400, WEST + from_m + 50, NORTH - 20)
    flood = save_layer(tmp_path / "flood.gpkg", [shapely.Point(WEST + 15, NORTH - 15)])
    classes = floodxai.map_susceptibility(
        **corner,
        inventory=flood if has_floods else None,
        permanent_water=save_layer(tmp_path / "river.gpkg", [river]),
    ).raster.sel(band="class")
    dry = floodxai.map_susceptibility(**corner).raster.sel(band="class")
    assert classes.notnull().equals(dry.notnull())
    assert (classes == 0).sum() == pytest.approx(cells, abs=cells / 5)


@pytest.mark.parametrize("east_m", [355, 555])
def test_floods_beside_the_study_area_are_not_blamed_on_the_dem(corner, tmp_path, east_m):
    flood = save_layer(tmp_path / "flood.gpkg", [shapely.Point(WEST + east_m, NORTH - 355)])
    with pytest.raises(InputError, match="the study area"):
        floodxai.map_susceptibility(**corner, inventory=flood)


def test_lines_give_metres_even_from_beyond_the_dem(tmp_path):
    lines = [
        shapely.LineString([(WEST + x, NORTH + 50), (WEST + x, NORTH - 450)]) for x in (-45, 505)
    ]
    sources = FactorSources(
        dem=save(tmp_path / "dem.tif", GROUND),
        vector_factors=[save_layer(tmp_path / "Storm drains.gpkg", lines)],
    )
    stack = open_stack(sources, FactorChoice(["storm_drains"]).pick, 1)
    x = 5 + 10 * np.arange(60)
    expected = np.tile(np.minimum(x + 45, abs(x - 505)), (40, 1))
    assert stack.read(stack.grid.whole)[0] == pytest.approx(expected, abs=0.5)
    assert (stack.features[0].label, stack.features[0].unit) == ("Distance to Storm drains", "m")


def test_classes_of_polygons_keep_their_names_in_another_layer(quick_map, valley, tmp_path):
    zones = geopandas.read_file(valley / "districts.gpkg")[:90]
    zones["texture"] = np.resize(["Sand", "Clay", "Loam"], 90)
    zones.to_file(soils := tmp_path / "soils.gpkg")
    chosen = {"vector_factors": soils, "factors": ["hand_10km2", "soils"]}
    with pytest.raises(InputError, match="one of name, texture"):
        quick_map(**chosen)
    result = quick_map(**chosen, class_columns="texture", model_output=tmp_path / "m.fxai")
    model = floodxai.load_model(tmp_path / "m.fxai")
    assert model.features[1].class_names == ["outside", "Clay", "Loam", "Sand"]
    samples = result.tables["samples"]
    assert samples["soils"].equals(samples.sjoin(zones, "left")["texture"].fillna("outside"))
    from_table = model.predict(pd.DataFrame(samples[["hand_10km2", "soils"]]))["susceptibility"]
    at = {axis: samples[axis].to_xarray() for axis in "xy"}
    assert from_table.to_numpy() == pytest.approx(result.raster[0].sel(at).to_numpy())
    zones["texture"] = zones["texture"].str.upper().replace("CLAY", "Bog")
    zones.attrs["name"] = "soils"
    why = floodxai.explain_susceptibility(
        trained_model=model, vector_factors=zones, step=8, output=tmp_path / "why.tif", jobs=1
    )
    assert set(np.unique(why.rasters["values"][1])) == {0, 2, 3, 4}
    legend = json.loads((tmp_path / "why.why.json").read_text())
    assert legend["features"][1]["class_names"] == ["outside", "Clay", "Loam", "Sand", "Bog"]


@pytest.fixture
def project(quick_map, valley, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    data = shutil.copytree(valley, tmp_path / "client/data")
    inputs = {"dem": data / "dem.tif", "inventory": data / "floods.gpkg", "folds": 2}
    result = quick_map(**inputs, model_output=data.parent / "model.fxai")
    return data.parent, result


def card_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("card.json").decode()


def test_explaining_finds_its_inputs_in_a_moved_project_unless_they_changed(project, tmp_path):
    folder, mapped = project
    assert "client" not in card_of(folder / "model.fxai")
    moved = folder.rename(tmp_path / "moved")
    job = {"trained_model": moved / "model.fxai", "step": 16, "jobs": 1}
    result = floodxai.explain_susceptibility(**job, jackknife=True)
    assert result.jackknife[0]["auc"] == pytest.approx(mapped.auc)
    assert len(floodxai.load_model(moved / "model.fxai").explain(cells=9).to_frame()) == 9
    with pytest.raises(InputError, match="would be overwritten"):
        floodxai.explain_susceptibility(**job, output=moved / "data/dem.tif")
    changed = bytearray((moved / "data/dem.tif").read_bytes())
    changed[-1] ^= 1
    (moved / "data/dem.tif").write_bytes(changed)
    with pytest.raises(InputError, match=r"changed or cannot be found: dem.tif \(dem\)"):
        floodxai.explain_susceptibility(**job)


def test_a_model_says_what_it_reads_outside_its_folder_and_holds_no_far_path(project, tmp_path):
    folder, mapped = project
    mapped.model.save(near := folder / "models/m.fxai")
    mapped.model.save(far := tmp_path / "a/b/c/m.fxai")
    warnings = floodxai.explain_susceptibility(trained_model=near, step=16, jobs=1).warnings
    assert any(str(folder / "data/dem.tif") in text for text in warnings)
    assert '"path": "dem.tif"' in card_of(far)
    assert floodxai.explain_susceptibility(trained_model=far, step=16, jobs=1).step == 16
    for path in (str(folder / "data/dem.tif"), "../../../dem.tif", "C:/dem.tif"):
        with zipfile.ZipFile(far) as old, zipfile.ZipFile(tmp_path / "edited.fxai", "w") as new:
            new.writestr("card.json", card_of(far).replace('"dem.tif"', json.dumps(path)))
            for name in set(old.namelist()) - {"card.json"}:
                new.writestr(name, old.read(name))
        with pytest.raises(InputError, match=r"invalid at inputs\.files\.dem"):
            floodxai.load_model(tmp_path / "edited.fxai")


def test_the_exported_samples_give_the_reported_scores(project):
    _, result = project
    samples = result.tables["samples"]
    auc = roc_auc_score(samples.flooded, samples.held_out_score, sample_weight=samples.weight)
    assert auc == pytest.approx(result.auc)
    by_fold = [roc_auc_score(f.flooded, f.held_out_score) for _, f in samples.groupby("fold")]
    assert by_fold == pytest.approx(result.fold_aucs)
    assert (samples.groupby("block")["fold"].nunique() == 1).all()
