"""Every tool runs with the lowest version of each library that pyproject.toml allows."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from floodxai.learn.learners import LEARNERS
from processing_provider.locations import BACKEND, CONSTRAINTS, PROJECT
from tests.other_backends import TOOLS, numbers, run_every_tool

pytestmark = pytest.mark.slow

DECLARED = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"]
EVERY_LEARNER = [name for name, learner in LEARNERS.items() if learner.tasks and not learner.extra]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("floors")
    (folder / "floors.txt").write_text("\n".join(DECLARED).replace(">=", "=="))
    # The libraries that these bring stay at or below their pins, so a new release breaks nothing.
    (folder / "ceilings.txt").write_text(re.sub(r"==(?=\d)", "<=", CONSTRAINTS.read_text()))
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, "venv"], cwd=folder, check=True)
    install = ["pip", "install", "--python", "venv", "--only-binary=:all:"]
    lists = ["--requirement", "floors.txt", "--constraint", "ceilings.txt"]
    subprocess.run([*uv, *install, *lists], cwd=folder, check=True)
    # A copy, so that the kernels which the oldest Numba compiles stay out of the checkout.
    shutil.copytree(BACKEND, folder / "floodxai", ignore=shutil.ignore_patterns("__pycache__"))

    def run(script):
        command = [folder / "venv/bin/python", script]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    yield run_every_tool(folder, run, compare_learners={"learners": EVERY_LEARNER})
    shutil.rmtree(folder / "venv")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_runs_at_the_floors(results, tool):
    numbers(results, tool)
    assert results[tool]["finding"]


def test_every_learner_learns_at_the_floors(results):
    scores = [row["auc"] for row in results["compare_learners"]["learners"]]
    assert len(scores) == len(EVERY_LEARNER) and min(scores) > 0.7
