import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import floodxai
from scripts.qgis_install import find_qgis
from scripts.qgis_profile import Profile

ROOT = Path(__file__).resolve().parents[1]

# As the tools do, for the tests that load OpenMP before any tool has run.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "qgis" in item.fixturenames:
            item.add_marker(pytest.mark.qgis)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that may not be redistributed."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """sample("roads") is the folder of that workflow's simulated inputs. Read only."""

    @cache
    def folder_of(workflow):
        folder = tmp_path_factory.mktemp("sample")
        floodxai.sample_data(output=folder, workflows=[workflow])
        return folder / workflow

    return folder_of


@pytest.fixture(scope="session")
def cli():
    def run(*words, **options):
        command = [sys.executable, "-m", "floodxai", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} was not found")


@pytest.fixture(scope="session")
def qgis(tmp_path_factory):
    """A real QGIS with the built zip installed."""
    return Profile(find_qgis() or lacking("QGIS 3.40 or later"), tmp_path_factory.mktemp("qgis"))


@pytest.fixture(scope="session")
def in_desktop(tmp_path_factory):
    """Runs a script of steps (see in_qgis.py) under Xvfb, and gives a function of a step's name."""

    def run(profile, script, seconds=600, **paths):
        if not shutil.which("xvfb-run"):
            lacking("xvfb-run")
        folder = tmp_path_factory.mktemp("desktop")
        search = os.pathsep.join([str(ROOT), profile.environment.get("PYTHONPATH", "")])
        given = {name: str(path) for name, path in paths.items()}
        done = profile.desktop(script, seconds, RESULTS=str(folder), PYTHONPATH=search, **given)
        assert (folder / "seen.json").exists(), done.stderr
        steps = json.loads((folder / "seen.json").read_text())

        def outcome(step):
            assert not isinstance(steps[step], str), steps[step]
            return steps[step]

        return outcome

    return run
