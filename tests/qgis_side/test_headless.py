import ast
import configparser
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import floodxai
from floodxai.app import manifest
from scripts import translations
from scripts.qgis_profile import Profile
from tests.rasters import load

ROOT = Path(__file__).resolve().parents[2]
PLUGIN_SOURCES = [
    ROOT / "__init__.py",
    *ROOT.glob("flood_xai_plugin/**/*.py"),
    *ROOT.glob("processing_provider/**/*.py"),
]


@pytest.mark.parametrize("source", PLUGIN_SOURCES, ids=lambda path: path.name)
def test_qgis_imports_only_the_standard_library_and_qgis(source):
    nodes = list(ast.walk(ast.parse(source.read_text())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.split(".")[0] for name in names} <= {"qgis", *sys.stdlib_module_names}
    if "processing_provider" in source.parts:
        # Algorithms run in a worker thread, and also where there is no interface.
        assert not {"qgis.gui", "qgis.utils", "qgis.PyQt.QtWidgets"} & set(names)
        assert "QgsProject" not in source.read_text()


def test_the_zip_is_one_plugin_folder(qgis):
    with zipfile.ZipFile(qgis.folder / "flood_xai.zip") as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("flood_xai/metadata.txt").decode())
    assert {name.split("/")[0] for name in names} == {"flood_xai"}
    assert "flood_xai/LICENSE" in names and not any("__pycache__" in name for name in names)
    assert metadata["general"]["version"] == floodxai.__version__


def test_the_zip_meets_the_plugin_repositorys_rules(qgis):
    with zipfile.ZipFile(qgis.folder / "flood_xai.zip") as archive:
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("flood_xai/metadata.txt").decode())
        pictures = [
            n
            for n in archive.namelist()
            if n.startswith("flood_xai/manual/") and n.endswith(".png")
        ]
        assert all(archive.read(name).startswith(b"\x89PNG") for name in pictures)
        weights = "flood_xai/backend/floodxai/mechanisms/data/pretrained.npz"
        with np.load(archive.open(weights), allow_pickle=False) as arrays:
            assert {array.dtype.name for array in arrays.values()} == {"float16"}
        others = set(archive.namelist()) - {weights, *pictures}
        texts = {name: archive.read(name).decode() for name in others}
    assert (qgis.folder / "flood_xai.zip").stat().st_size < 25e6
    general = metadata["general"]
    assert all(general[key] for key in ("name", "description", "about", "qgisMinimumVersion"))
    assert {"author", "email", "homepage", "tracker", "repository"} <= set(general)
    assert f"flood_xai/{general['icon']}" in texts
    assert not [name for name, text in texts.items() if "\0" in text or "/." in name]
    scan = [sys.executable, "-m", "detect_secrets", "scan", "--all-files", "--no-verify"]
    found = subprocess.check_output(scan, cwd=qgis.folder / "plugins")
    assert json.loads(found)["results"] == {}


def test_without_a_backend_the_tools_are_listed_and_say_how_to_set_up(qgis, tmp_path):
    listed = json.loads(qgis.call("list", "--json", FLOODXAI_PYTHON="").stdout)
    algorithms = listed["providers"]["floodxai"]["algorithms"]
    assert {f"floodxai:{tool['id']}" for tool in manifest.tools()} <= set(algorithms)
    done = qgis.call("run", "floodxai:sample_data", f"--OUTPUT={tmp_path}", FLOODXAI_PYTHON="")
    assert done.returncode and "The backend is not set up" in done.stderr


def test_qgis_process_gives_pythons_map_despite_its_own_environment(qgis, sample, tmp_path):
    valley, folder = sample("susceptibility"), tmp_path / "Паводок 洪水"
    inputs = {"dem": valley / "dem.tif", "inventory": valley / "floods.gpkg", "samples": 500}
    words = [f"--{name.upper()}={value}" for name, value in inputs.items()]
    words += [f"--OUTPUT={folder / 'map.tif'}", f"--EXTRA_FACTORS={valley / 'rainfall.tif'}"]
    done = qgis.call(
        "--json", "run", "floodxai:map_susceptibility", *words, "--JOBS=1", LANG="C.UTF-8"
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)["results"]
    direct = floodxai.map_susceptibility(
        **inputs,
        extra_factors=valley / "rainfall.tif",
        output=tmp_path / "direct.tif",
        no_report=True,
        jobs=1,
    )
    assert results["AUC"] == direct.auc
    assert np.array_equal(load(results["OUTPUT"]), load(direct.output))
    assert (
        Path(results["REPORT"]) == folder / "map_report.html" and Path(results["REPORT"]).exists()
    )


def test_a_backend_error_fails_the_algorithm_with_its_sentence(qgis, sample, tmp_path):
    valley = sample("susceptibility")
    with pytest.raises(RuntimeError, match="has codes other than 0 and 1") as failure:
        qgis.run(
            "map_susceptibility",
            DEM=valley / "dem.tif",
            INVENTORY=valley / "soil.tif",
            OUTPUT=tmp_path / "m.tif",
        )
    assert '"Flood values"' in str(failure.value) and "flood_values" not in str(failure.value)
    assert "Traceback" not in str(failure.value) and not list(tmp_path.iterdir())


def test_each_report_has_its_tools_name(qgis):
    described = json.loads(qgis.call("help", "floodxai:flood_exposure", "--json").stdout)
    assert described["outputs"]["REPORT"]["description"] == "Flood exposure: report"


def test_a_translation_reaches_the_dialogs(qgis, tmp_path):
    german = Profile(qgis.programs, tmp_path)
    file = tmp_path / "plugins/flood_xai/resources/i18n/flood_xai_de.ts"
    translations.update(file, "de")
    catalogue = ElementTree.parse(file)
    words = {"Assets": "Objekte", "{label} [needed]": "{label} [nötig]"}
    for message in catalogue.iter("message"):
        if word := words.get(message.findtext("source")):
            message.find("translation").attrib, message.find("translation").text = {}, word
    catalogue.write(file, encoding="utf-8")
    translations.update(file, "de")
    lrelease = shutil.which("lrelease", path=german.environment["PATH"])
    subprocess.run([lrelease or pytest.skip("lrelease was not found"), file], check=True)
    with (tmp_path / "profiles/default/QGIS/QGIS3.ini").open("a") as settings:
        settings.write("[locale]\noverrideFlag=true\nuserLocale=de_CH\n")
    described = json.loads(german.call("help", "floodxai:flood_exposure", "--json").stdout)
    assert described["parameters"]["ASSETS"]["description"] == "Objekte [nötig]"
