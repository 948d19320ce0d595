"""The backend installs with pip alone, outside the checkout, and makes a map."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]


def run(*words, folder):
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_and_maps(tmp_path, route):
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run("git", "clone", ROOT, "clone", folder=tmp_path)
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone", folder=tmp_path)
        shutil.rmtree(tmp_path / "clone")
        (source,) = tmp_path.glob("floodxai-*.whl")
    run(sys.executable, "-m", "venv", "venv", folder=tmp_path)
    pins = ["--constraint", ROOT / "constraints.txt", "--no-compile"]
    run("venv/bin/pip", "install", *pins, source, folder=tmp_path)
    floodxai = "venv/bin/floodxai"
    run(floodxai, "sample-data", "--workflows", "susceptibility", "--output", ".", folder=tmp_path)
    inputs = ["--dem", "susceptibility/dem.tif", "--inventory", "susceptibility/floods.gpkg"]
    said = run(
        floodxai, "map-susceptibility", *inputs, "--output", "map.tif", "--json", folder=tmp_path
    )
    assert json.loads(said)["auc"] > 0.85
    assert "<img" in (tmp_path / "map_report.html").read_text()
    shutil.rmtree(tmp_path / "venv")
