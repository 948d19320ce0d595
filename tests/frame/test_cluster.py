import os

import pytest
from distributed import LocalCluster

from floodxai import InputError
from floodxai.runtime import executor


def test_tasks_go_to_a_real_scheduler_and_come_back_in_order():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **settings) as cluster:
        with executor.cluster(cluster.scheduler_address):
            found = list(executor.map_processes(lambda n: (n * n, os.getpid()), range(5)))
        (worker,) = cluster.workers.values()
        assert found == [(n * n, worker.pid) for n in range(5)]


def test_an_address_that_is_none_is_refused():
    with (
        pytest.raises(InputError, match="No Dask scheduler answers"),
        executor.cluster("nonsense://x"),
    ):
        pytest.fail("the block must not run")
