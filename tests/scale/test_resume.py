import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import rasterio

import floodxai
from floodxai.io import grid, spool
from floodxai.mechanisms import study
from floodxai.runtime import checkpoints, workspace
from tests.rasters import load

# Runs a tool as if its input were large, and dies once enough of its work is on disk.
KILLED_RUN = """
import json, os, pathlib, signal, sys
import floodxai
from floodxai.io import grid, spool
from floodxai.runtime import checkpoints

tool, job, pattern, count = json.loads(sys.argv[1])
grid.WINDOW_BUDGET_BYTES, spool.MEMORY_BYTES, checkpoints.FIRST_SAVE_SECONDS = 1, 0, 0

def die(event):
    if len(list(pathlib.Path(job["work_folder"]).rglob(pattern))) >= count:
        os.killpg(0, signal.SIGKILL)

getattr(floodxai, tool)(**job, progress=die)
"""


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(checkpoints, "FIRST_SAVE_SECONDS", 0)


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work"


def killed(tool, job, pattern, count):
    given = json.dumps([tool, job, pattern, count], default=str)
    done = subprocess.run([sys.executable, "-c", KILLED_RUN, given], start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    assert not job["output"].exists()


def resumed(tool, job):
    """The result, and what the run said of earlier ones."""
    events = []
    result = getattr(floodxai, tool)(**job, progress=events.append)
    return result, " ".join(e["text"] for e in events if "Continuing" in e.get("text", ""))


def cancel_after(folder, pattern, count):
    def cancel(event):
        if len(list(folder.rglob(pattern))) >= count:
            raise KeyboardInterrupt

    return cancel


def test_killed_catchments_resume(catchments, uninterrupted_floods, tmp_path, work):
    job = catchments | {"output": tmp_path / "s.csv", "work_folder": str(work), "jobs": 2}
    killed("flood_mechanisms", job, "*.npz", 4)
    _, said = resumed("flood_mechanisms", job)
    assert "did 4 of 10 catchments" in said
    assert (tmp_path / "s_events.csv").read_text() == uninterrupted_floods
    assert not list((work / "floodxai-work").iterdir())


@pytest.mark.parametrize(
    ("pattern", "count", "done"),
    [
        ("*.f32", 6, "of 43 factors"),
        ("*.npz", 3, "did 3 of 7 models"),
        ("*.npz", 9, "did 7 of 7 models. Continuing an earlier run, which did 2 of 4 windows"),
    ],
)
def test_a_killed_map_resumes(area, uninterrupted_map, tmp_path, work, pattern, count, done):
    job = area | {"output": tmp_path / "map.tif", "work_folder": str(work)}
    killed("map_susceptibility", job, pattern, count)
    result, said = resumed("map_susceptibility", job)
    assert done in said
    np.testing.assert_array_equal(
        load(result.output, [1, 3]), load(uninterrupted_map.output, [1, 3])
    )
    assert result.warnings == uninterrupted_map.warnings
    assert result.finding == uninterrupted_map.finding
    assert result.random_split_auc == uninterrupted_map.random_split_auc


@pytest.mark.parametrize("changed", ["dem", "extra_factors", "seed"])
def test_work_on_other_inputs_is_not_reused(area, tmp_path, work, changed):
    copies = {name: shutil.copy(area[name], tmp_path) for name in ("dem", "extra_factors")}
    job = area | copies | {"output": tmp_path / "map.tif", "work_folder": str(work)}
    with pytest.raises(KeyboardInterrupt):
        floodxai.map_susceptibility(**job, progress=cancel_after(work, "*.npz", 9))
    if changed == "seed":
        job["seed"] = 1
    else:
        with rasterio.open(job[changed], "r+") as raster:
            values = raster.read(1)
            values[0, 0] += 1
            raster.write(values, 1)
    _, said = resumed("map_susceptibility", job)
    assert "windows" not in said and "models" not in said
    assert ("43 of 43 factors" in said) == (changed != "dem")


def squares(done):
    def task(number):
        done.append(number)
        return [np.array(number**2)]

    return [int(a) for (a,) in checkpoints.resumable(map, task, range(4), None, "numbers")]


def interrupted_squares(work):
    with pytest.raises(KeyboardInterrupt), workspace.opened(str(work)):
        squares([])
        raise KeyboardInterrupt


def test_a_damaged_checkpoint_is_done_again(work):
    interrupted_squares(work)
    next(work.rglob("2.npz")).write_bytes(b"PK")
    with workspace.opened(str(work)):
        assert squares(done := []) == [0, 1, 4, 9]
    assert done == [2]


def test_a_work_folder_that_cannot_be_written_costs_only_the_resume(work):
    work.write_text("a file")
    with workspace.opened(str(work)):
        assert squares([]) == [0, 1, 4, 9]


def test_two_runs_of_the_same_work_never_share_a_folder(work):
    with workspace.opened(str(work)) as first:
        folder = first.claim("a" * 32)
        with workspace.opened(str(work)) as second:
            assert second.claim("a" * 32) != folder
        assert folder.is_dir()


def test_only_abandoned_work_is_cleared(work):
    interrupted_squares(work)
    (old,) = (path for path in (work / "floodxai-work").iterdir() if path.is_dir())
    (mine := old.with_name("my own data")).mkdir()
    for age_days in (workspace.KEPT_DAYS - 1, workspace.KEPT_DAYS + 1):
        for folder in (old, mine):
            os.utime(folder, (time.time() - age_days * 86_400,) * 2)
        with workspace.opened(str(work)) as space:
            space.claim("b" * 32)
        assert mine.exists() and old.exists() == (age_days < workspace.KEPT_DAYS)


def test_a_killed_local_worker_is_replaced(catchments, uninterrupted_floods, tmp_path, work):
    said = []

    def kill_one(event):
        if event.get("percent", 0) > 15 and "killed" not in said:
            children = psutil.Process().children()
            next(c for c in children if "LokyProcess" in " ".join(c.cmdline())).kill()
            said.append("killed")
        said.append(event.get("text"))

    job = catchments | {"output": tmp_path / "s.csv", "work_folder": str(work), "jobs": 2}
    floodxai.flood_mechanisms(**job, progress=kill_one)
    assert "A worker process died. Its work is being done again." in said
    assert (tmp_path / "s_events.csv").read_text() == uninterrupted_floods


def test_one_bad_catchment_is_reported_and_the_rest_finish(catchments, tmp_path, work, monkeypatch):
    analyse = study.analyse

    def failing(batch, settings):
        if batch[0].site == "site3":
            raise np.linalg.LinAlgError("did not converge")
        return analyse(batch, settings)

    monkeypatch.setattr(study, "analyse", failing)
    job = catchments | {"output": tmp_path / "s.csv", "work_folder": str(work), "jobs": 1}
    result = floodxai.flood_mechanisms(**job)
    assert result.catchments == 9 and list(result.left_out) == ["site3"]
    assert any(
        "site3 is left out" in text and "did not converge" in text for text in result.warnings
    )
