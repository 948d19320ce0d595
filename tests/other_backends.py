"""Runs every tool on the simulated sample in another Python, to compare with this one's results."""

import json
import shutil
from pathlib import Path

import pytest

from floodxai.app import manifest
from tests.frame.test_every_tool import chain, outputs

TOOLS = [tool["id"] for tool in manifest.tools()]


def run_every_tool(folder, run_script, earlier="made", **changes):
    """``run_script`` takes the script's name, and runs it in ``folder``.

    A tool takes other tools' outputs from the folder ``earlier``, and writes its own to "made".
    ``changes`` are arguments for a tool, in place of the usual ones.
    """
    made, sample = Path("made"), Path("sample")
    chained = chain(sample.joinpath, Path(earlier))
    jobs = {"doctor": {}, "sample_data": {"output": sample}}
    jobs |= {name: job | outputs(name, made) for name, job in chained.items()}
    jobs = {name: job | changes.get(name, {}) for name, job in jobs.items()}
    (folder / made).mkdir(parents=True)
    (folder / "jobs.json").write_text(json.dumps(jobs, default=str))
    done = run_script(Path(shutil.copy(Path(__file__).with_name("run_tools.py"), folder)).name)
    assert done.returncode == 0, done.stdout
    print(done.stdout)
    return json.loads((folder / "results.json").read_text())


def numbers(results, tool):
    """The figures that the tool declares as its results."""
    if "failure" in results[tool]:
        pytest.fail(results[tool]["failure"], pytrace=False)
    (declared,) = (each["results"] for each in manifest.tools() if each["id"] == tool)
    return {name: value for name in declared if (value := results[tool].get(name)) is not None}
