"""The child process needs only the standard library, so it is tested without QGIS."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from processing_provider.child import run_job
from processing_provider.process import BackendError

JOB_COMMAND = [sys.executable, "-I", "-m", "floodxai.app.job"]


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
    deaf = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(json.dumps({"type": "message", "pids": [os.getpid(), worker.pid]}), flush=True)
time.sleep(600)
"""
    events = []
    with pytest.raises(BackendError, match="Cancelled"):
        run([sys.executable, "-c", deaf], {}, tmp_path, events.append, lambda: bool(events))
    deadline = time.monotonic() + 30
    while any(map(is_running, events[0]["pids"])) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, events[0]["pids"]))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_backend_stops_and_cleans_up_when_qgis_dies(sample, tmp_path):
    with subprocess.Popen(
        JOB_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as job:
        print(json.dumps(terrain_job(sample, tmp_path)), file=job.stdin, flush=True)
        assert "staging" in job.stdout.readline()
        job.stdin.close()
        job.stdout.read()
    assert job.returncode == 130 and not list(tmp_path.iterdir())


def test_a_crash_is_an_error_with_its_last_words(tmp_path):
    with pytest.raises(BackendError, match=r"(?s)stopped without a result.*segfault"):
        run([sys.executable, "-c", "raise SystemExit('segfault')"], {}, tmp_path)
