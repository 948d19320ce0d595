"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

import floodxai
from floodxai import FloodXAIError, InputError
from floodxai.io import grid
from floodxai.runtime import cluster, executor
from tests.rasters import load


@pytest.fixture(scope="module")
def workers():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as running:
        yield running


@pytest.fixture
def remote(workers, tmp_path):
    return {"scheduler": workers.scheduler_address, "work_folder": str(tmp_path)}


def tasks_done(workers):
    with Client(workers, set_as_default=False) as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_tasks_run_on_the_workers_and_come_back_in_order(workers):
    with cluster.connected(workers.scheduler_address):
        found = list(executor.map_tasks(lambda n: (n * n, os.getpid()), range(40)))
    assert [square for square, _ in found] == [n * n for n in range(40)]
    assert {pid for _, pid in found} <= {worker.pid for worker in workers.workers.values()}


def test_folds_and_windows_give_the_local_map(
    workers, remote, area, uninterrupted_map, tmp_path, monkeypatch
):
    monkeypatch.setattr(grid, "WINDOW_BUDGET_BYTES", 1)
    before = tasks_done(workers)
    made = floodxai.map_susceptibility(**area, **remote, output=tmp_path / "map.tif")
    assert tasks_done(workers) - before >= 5 + 2 + 4
    assert made.auc == uninterrupted_map.auc
    np.testing.assert_array_equal(load(made.output), load(uninterrupted_map.output))


def test_explaining_gives_the_local_bands(remote, area, uninterrupted_map, tmp_path):
    job = {name: area[name] for name in ("dem", "extra_factors", "no_report")}
    job["trained_model"] = uninterrupted_map.model_output
    here = floodxai.explain_susceptibility(**job, output=tmp_path / "here.tif")
    there = floodxai.explain_susceptibility(**job, **remote, output=tmp_path / "there.tif")
    np.testing.assert_array_equal(load(here.output, [1, 9]), load(there.output, [1, 9]))


def test_tuning_gives_the_local_scores(remote, area, tmp_path):
    job = area | {"learners": ["random-forest", "dnn"], "epochs": 1, "trials": 2, "folds": 2}
    here = floodxai.compare_learners(**job, output=tmp_path / "here.csv")
    there = floodxai.compare_learners(**job, **remote, output=tmp_path / "there.csv")
    assert [row["auc"] for row in here.learners] == [row["auc"] for row in there.learners]


def test_the_other_workflows_train_the_same_model(workers, sample, tmp_path):
    peaks = {"series": sample("peaks") / "series.csv", "sites": tmp_path / "basins.gpkg"}
    outlets = {"dem": sample("peaks") / "dem.tif", "outlets": sample("peaks") / "gauges.gpkg"}
    floodxai.basin_descriptors(**outlets, output=peaks["sites"], no_report=True)
    floodxai.flood_events(**peaks, output=tmp_path / "floods.csv", no_report=True)
    jobs = {
        floodxai.train_road_model: {"table": sample("roads") / "road_events.csv", "max_rows": 5000},
        floodxai.train_peak_model: {"table": tmp_path / "floods.csv"},
        floodxai.train_onset_model: {"series": sample("onset") / "series.csv", "compare": False},
    }
    for train, job in jobs.items():
        files = tmp_path / "here.fxai", tmp_path / "there.fxai"
        for file, scheduler in zip(files, (None, workers.scheduler_address), strict=True):
            train(**job, folds=2, no_report=True, scheduler=scheduler, model_output=file)
        assert files[0].read_bytes() == files[1].read_bytes()


def test_catchments_survive_a_killed_worker(
    workers, remote, catchments, uninterrupted_floods, tmp_path
):
    victims = [next(iter(workers.workers.values())).pid]

    def kill_one(event):
        if event.get("percent", 0) > 15 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    floodxai.flood_mechanisms(**catchments, **remote, output=tmp_path / "s.csv", progress=kill_one)
    assert not victims
    assert (tmp_path / "s_events.csv").read_text() == uninterrupted_floods


def test_storage_that_is_not_shared_is_named(workers, tmp_path):
    with (
        cluster.connected(workers.scheduler_address),
        pytest.raises(FloodXAIError, match=r"cannot see .*absent\.npy.*all workers share"),
    ):
        list(executor.map_tasks(np.load, [tmp_path / "absent.npy"]))


def test_workers_of_another_version_are_refused(workers, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "99")
    with (
        pytest.raises(InputError, match="need Flood XAI 99"),
        cluster.connected(workers.scheduler_address),
    ):
        pytest.fail("the block must not run")


def test_an_address_that_is_none_is_refused():
    with pytest.raises(InputError, match="No Dask scheduler answers"), cluster.connected("no://x"):
        pytest.fail("the block must not run")
