"""What must hold for all tools alike, on one chain of jobs over the simulated sample."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import geopandas
import matplotlib
import numpy as np
import pandas as pd
import pytest
import shapely

import floodxai
from floodxai import InputError
from floodxai.app import manifest
from floodxai.io.styles import Categories, save_raster_style
from tests.rasters import save

TOOLS = {tool["id"]: tool for tool in manifest.tools()}
FILE_INPUTS = [
    (name, p["name"])
    for name, tool in TOOLS.items()
    for p in tool["parameters"]
    if p["type"] == "path" and not p["output"]
]


def chain(sample, made):
    valley, town, rivers, island, spring = map(
        sample, ("susceptibility", "roads", "mechanisms", "peaks", "onset")
    )
    dem = {"dem": valley / "dem.tif"}
    area = dem | {"inventory": valley / "floods.gpkg"}
    quick = area | {"samples": 200, "factors": ["hand", "slope"]}
    trained = dem | {"trained_model": made / "map_susceptibility.fxai"}
    gauges = {name: spring / f"{name}.csv" for name in ("series", "sites")}
    return {
        "terrain_factors": dem | {"factors": ["hand"]},
        "map_susceptibility": quick | {"folds": 2},
        "apply_susceptibility": trained,
        "explain_susceptibility": trained | {"step": 8},
        "screen_factors": quick,
        "compare_learners": quick | {"learners": ["svm"], "folds": 2},
        "susceptibility_hotspots": {
            "susceptibility": made / "map_susceptibility.tif",
            "zones": valley / "districts.gpkg",
        },
        "flood_exposure": {
            "susceptibility": made / "map_susceptibility.tif",
            "assets": valley / "buildings.gpkg",
        },
        "flood_extent": {
            when: [valley / f"{band}_{when}.tif" for band in ("green", "nir")]
            for when in ("before", "after")
        },
        "segment_roads": {"roads": town / "roads.gpkg", "dem": town / "dem.tif"},
        "road_events": {"segments": town / "segments.gpkg"}
        | {name: town / f"forecast_{name}.csv" for name in ("rain", "tide")},
        "forecast_roads": {"roads": town / "roads.gpkg", "dem": town / "dem.tif"}
        | {name: town / f"forecast_{name}.csv" for name in ("rain", "tide")},
        "train_road_model": {"table": town / "road_events.csv", "folds": 2, "max_rows": 500},
        "attribute_roads": {
            "trained_model": made / "train_road_model.fxai",
            "table": made / "road_events.gpkg",
        },
        "import_series": {"files": spring / "weather_forecast.csv"},
        "flood_mechanisms": {name: rivers / f"{name}.csv" for name in ("series", "sites")}
        | {"folds": 2, "training_steps": 30},
        "explain_flood": {
            "trained_model": made / "flood_mechanisms.networks.fxai",
            "series": rivers / "series.csv",
            "date": "2020-05-01",
        },
        "cluster_mechanisms": {"events": made / "flood_mechanisms_events.csv"},
        "mechanism_trends": {"events": made / "flood_mechanisms_events.csv"},
        "basin_descriptors": {"dem": island / "dem.tif", "outlets": island / "gauges.gpkg"},
        "catchment_weather": {
            "grids": island / "rain.nc",
            "catchments": made / "basin_descriptors.gpkg",
        },
        "flood_events": {"series": island / "series.csv", "sites": made / "basin_descriptors.gpkg"},
        "train_peak_model": {"table": made / "flood_events.gpkg", "folds": 2},
        "predict_peaks": {
            "trained_model": made / "train_peak_model.fxai",
            "table": made / "flood_events.gpkg",
        },
        "flood_frequency": {name: rivers / f"{name}.csv" for name in ("series", "sites")}
        | {"events": made / "flood_mechanisms_events.csv"},
        "train_frequency_model": {
            "series": island / "series.csv",
            "sites": made / "basin_descriptors.gpkg",
        },
        "predict_frequency": {
            "trained_model": made / "train_frequency_model.fxai",
            "sites": made / "basin_descriptors.gpkg",
        },
        "onset_table": gauges,
        "train_onset_model": gauges | {"compare": False, "folds": 2},
        "forecast_onset": gauges
        | {"trained_model": made / "train_onset_model.fxai", "issue_date": "2024-04-15"},
    }


def outputs(name, folder):
    main = [p for p in TOOLS[name]["parameters"] if p["name"] in ("output", "model_output")]
    files = {p["name"]: folder / (name + p["extensions"][0]) for p in main}
    if name == "flood_mechanisms":
        files["networks_output"] = folder / f"{name}.networks.fxai"
    return files


@pytest.fixture(scope="module")
def ran(sample, tmp_path_factory):
    """The jobs, what ``watched_runs`` saw of them, and the folder of their reports and files."""
    made, empty = map(tmp_path_factory.mktemp, ("made", "empty"))
    jobs = chain(sample, made)
    inputs = json.dumps(jobs, default=str)
    needed = {
        name: outputs(name, made) for name in jobs if json.dumps(str(made / name))[:-1] in inputs
    }
    given = json.dumps({"jobs": jobs, "outputs": needed, "reports": made}, default=str)
    places = dict.fromkeys(("TMPDIR", "TEMP", "XDG_CACHE_HOME"), str(empty))
    done = subprocess.run(
        [sys.executable, str(Path(__file__).parents[1] / "watched_runs.py")],
        input=given,
        capture_output=True,
        text=True,
        cwd=empty,
        env=os.environ | places | {"MPLCONFIGDIR": matplotlib.get_cachedir()},
    )
    assert done.returncode == 0, done.stderr
    return jobs, json.loads(done.stdout), made


def test_no_tool_opens_a_socket_and_no_report_loads_anything(ran):
    jobs, seen, made = ran
    assert set(jobs) == set(TOOLS) - {"doctor", "sample_data"}
    assert seen["sockets"] == []
    pages = [page.read_text() for page in made.glob("*.html")]
    assert len(pages) == len(jobs)
    assert not any('src="http' in page or "<script" in page for page in pages)


def test_no_tool_changes_global_state_or_without_an_output_leaves_a_file(ran):
    assert {name: run["changed"] for name, run in ran[1]["runs"].items() if run["changed"]} == {}


@pytest.mark.parametrize("name", sorted(set(TOOLS) - {"doctor", "sample_data"}))
def test_a_pickled_result_has_what_its_tool_declares_and_every_figure_of_its_report(ran, name):
    run, page = ran[1]["runs"][name], (ran[2] / f"{name}.html").read_text("utf-8")
    declared = {
        p["name"].removesuffix("_output"): p for p in TOOLS[name]["parameters"] if p["output"]
    }
    rasters = {name for name, p in declared.items() if p["kind"] == "raster_output"}
    assert rasters | {name for name, p in declared.items() if p["required"]} <= set(run["made"])
    assert run["figures"] == page.count("<img")


@pytest.mark.parametrize(
    ("name", "parameter", "table", "keys"),
    [
        ("predict_peaks", "table", "output", ["site", "peak"]),
        ("attribute_roads", "table", "output", ["segment", "event"]),
        ("cluster_mechanisms", "events", "events", ["site", "observed_peak"]),
        ("susceptibility_hotspots", "zones", "output", ["geometry"]),
        ("flood_exposure", "assets", "output", ["geometry"]),
    ],
)
def test_a_table_with_an_inputs_rows_has_its_index(ran, name, parameter, table, keys):
    job = ran[0][name]
    read = pd.read_csv if job[parameter].suffix == ".csv" else geopandas.read_file
    given = read(job[parameter]).sample(frac=0.9, random_state=0)
    if keys == ["geometry"]:
        given.loc[given.index[1], "geometry"] = None
    found = getattr(floodxai, name)(**job | {parameter: given}).tables[table]
    kept = given[given.index.isin(found.index)]
    assert len(kept) >= len(given) - 1
    pd.testing.assert_frame_equal(found[keys], kept[keys])


@pytest.fixture(scope="module")
def wrong_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong")
    noise = np.random.default_rng(0).bytes(3000)
    for ending in ("csv", "gpkg", "tif", "xlsx", "parquet", "nc"):
        (folder / f"noise.{ending}").write_bytes(noise)
    (folder / "empty.csv").touch()
    (folder / "other.csv").write_text("fruit,price\napple,1\npear,2\n")
    (folder / "folder").mkdir()
    far = geopandas.GeoDataFrame({"fruit": ["fig"]}, geometry=[shapely.box(100, -80, 101, -79)])
    far.set_crs(4326).to_file(folder / "far.gpkg")
    far.set_crs(4326)[:0].to_file(folder / "no_rows.gpkg")
    save(folder / "void.tif", np.full((5, 5), np.nan))
    return sorted(folder.iterdir())


@pytest.mark.parametrize(("name", "parameter"), FILE_INPUTS)
def test_a_wrong_file_gets_a_sentence(ran, wrong_files, tmp_path, name, parameter):
    job, surprises = ran[0][name] | outputs(name, tmp_path), {}
    if name != "terrain_factors":
        job["no_report"] = True
    for file in wrong_files:
        try:
            result = getattr(floodxai, name)(**job | {parameter: file})
        except InputError as error:
            assert len(str(error).split()) > 3
        except Exception as error:
            surprises[file.name] = repr(error)
        else:
            if not any(f"{file.name} is not among" in text for text in result.warnings):
                surprises[file.name] = "accepted"
    assert surprises == {}


def test_names_stay_text_in_a_style(tmp_path):
    name = "\"/><script>[% 1+1 %] ' & </qgis>"
    save_raster_style(tmp_path / "map.tif", Categories([(1, "#000000", name)]))
    labels = [entry.get("label") for entry in ElementTree.parse(tmp_path / "map.qml").iter()]
    assert name in labels
