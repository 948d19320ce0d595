"""The child process needs only the standard library, so it is tested without QGIS."""

import json
import os
import subprocess
import sys

import pytest

from processing_provider.child import run_job
from processing_provider.locations import ROOT
from processing_provider.process import BackendError
from tests.processes import have_ended, is_running

JOB_COMMAND = [sys.executable, "-I", "-m", "floodxai.app.job"]
DEAF = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(json.dumps({"type": "message", "pids": [os.getpid(), worker.pid]}), flush=True)
time.sleep(600)
"""


def run(command, job, folder, listener=lambda event: None, is_cancelled=lambda: False):
    (folder / "work").mkdir()
    return run_job(command, job, os.environ, folder / "work", listener, is_cancelled)


def terrain_job(sample, folder):
    dem = sample("susceptibility") / "dem.tif"
    return {
        "tool": "terrain-factors",
        "arguments": {"dem": str(dem), "output": str(folder / "f.tif")},
    }


def test_progress_rises_to_the_end_and_the_result_comes_back(sample, tmp_path):
    events = []
    values = run(JOB_COMMAND, terrain_job(sample, tmp_path), tmp_path, events.append)
    percents = [event["percent"] for event in events if event["type"] == "progress"]
    assert percents == sorted(percents) and len(percents) > 10 and percents[-1] == 100
    assert (tmp_path / "f.tif").samefile(values["output"])


def test_cancelling_leaves_no_partial_file(sample, tmp_path):
    def is_writing():
        return any(tmp_path.glob(".floodxai-*/outputs/f.tif"))

    job = terrain_job(sample, tmp_path)
    with pytest.raises(BackendError, match="Cancelled"):
        run(JOB_COMMAND, job, tmp_path, is_cancelled=is_writing)
    assert [path.name for path in tmp_path.iterdir()] == ["work"]


def test_cancelling_ends_a_deaf_child_and_its_workers(tmp_path):
    events = []
    with pytest.raises(BackendError, match="Cancelled"):
        run([sys.executable, "-c", DEAF], {}, tmp_path, events.append, lambda: bool(events))
    assert have_ended(events[0]["pids"])


def test_the_backend_stops_and_cleans_up_when_qgis_dies(sample, tmp_path):
    with subprocess.Popen(
        JOB_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as job:
        print(json.dumps(terrain_job(sample, tmp_path)), file=job.stdin, flush=True)
        assert "staging" in job.stdout.readline()
        job.stdin.close()
        job.stdout.read()
    assert job.returncode == 130 and not list(tmp_path.iterdir())


def test_an_installer_and_its_workers_die_with_qgis(tmp_path):
    qgis = """
import os, sys
from processing_provider.process import run_process
run_process(
    [sys.executable, "-c", sys.argv[1]], environment=os.environ, folder=".",
    on_line=lambda line: print(line, flush=True), is_cancelled=lambda: False,
)
"""
    command = [sys.executable, "-c", qgis, DEAF]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        pids = json.loads(process.stdout.readline())["pids"]
        assert all(map(is_running, pids))
        process.kill()
    assert have_ended(pids)


def test_a_crash_is_an_error_with_its_last_words(tmp_path):
    crash = """print('{"type": "progress"}'); raise SystemExit('segfault')"""
    with pytest.raises(BackendError, match=r"(?s)stopped without a result.*segfault"):
        run([sys.executable, "-c", crash], {}, tmp_path)


def test_a_python_that_cannot_start_the_backend_asks_for_set_up(tmp_path):
    with pytest.raises(BackendError, match=r'(?s)Run "Set up backend" again.*No Python at'):
        run([sys.executable, "-c", "raise SystemExit('No Python at C:')"], {}, tmp_path)
