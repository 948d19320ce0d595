"""The one way to run work side by side. ``jobs`` is the whole budget of workers times threads.

Tasks run outside the caller's feedback journal: they return what the user should be told.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController, threadpool_limits

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError, require_extra

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)
_cluster: contextvars.ContextVar[Any] = contextvars.ContextVar("cluster", default=None)
_CONNECT_SECONDS = 10


def threads() -> int:
    """How many threads the calling code may keep busy."""
    return _threads.get() or joblib.cpu_count()


@contextmanager
def budget(jobs: int | None) -> Iterator[None]:
    """Limit everything inside to ``jobs`` busy threads; None means every core."""
    token = _threads.set(jobs)
    try:
        with threadpool_limits(jobs):
            yield
    finally:
        _threads.reset(token)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send the tasks of ``map_processes`` to the Dask scheduler at ``address``, if there is one."""
    if not address:
        yield
        return
    require_extra("cluster", "A cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None
    token = _cluster.set(client)
    try:
        with client:
            yield
    finally:
        _cluster.reset(token)


def map_threads(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield ``task(item)`` in order, for tasks that release the GIL.

    Only one result more than there are workers is held at a time, which bounds the memory of
    raster windows.
    """
    workers, share = _split_budget(len(items))

    def run(item: Item) -> Outcome:
        _threads.set(share)
        return task(item)

    def outcomes() -> Iterator[Outcome]:
        if workers == 1:
            yield from map(task, items)
            return
        pending: deque[Future[Outcome]] = deque()
        pool = ThreadPoolExecutor(workers)
        try:
            with _libraries().limit(limits=share, user_api="blas"):
                for item in items:
                    pending.append(pool.submit(run, item))
                    if len(pending) > workers:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    return _with_progress(outcomes(), len(items))


def map_processes(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield ``task(item)`` in order, from freshly started worker processes.

    Workers are never forked, because a fork after OpenMP has run can hang. They do not re-import
    the user's script either, so it needs no ``__main__`` guard.
    """
    if client := _cluster.get():
        return _with_progress(_on_cluster(client, task, items), len(items))
    workers, share = _split_budget(len(items))
    if workers == 1:
        return _with_progress(map(task, items), len(items))
    with joblib.parallel_config(backend="loky", inner_max_num_threads=share):
        pool = joblib.Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
    outcomes = pool(joblib.delayed(_run_in_worker)(task, item, share) for item in items)
    return _with_progress(outcomes, len(items))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _split_budget(tasks: int) -> tuple[int, int]:
    workers = max(1, min(threads(), tasks))
    return workers, threads() // workers


def _on_cluster(
    client: Any, task: Callable[[Item], Outcome], items: Sequence[Item]
) -> Iterator[Outcome]:
    futures = deque(client.submit(_run_in_worker, task, item, 1, pure=False) for item in items)
    while futures:
        yield futures.popleft().result()


def _run_in_worker(task: Callable[[Item], Outcome], item: Item, share: int) -> Outcome:
    with budget(share):
        return task(item)


def _with_progress(outcomes: Iterator[Outcome], total: int) -> Iterator[Outcome]:
    for done in range(total):
        # A task that runs in this thread reports its own progress inside its share of the step.
        with feedback.step("", done / total, (done + 1) / total):
            outcome = next(outcomes)
        yield outcome
    next(outcomes, None)
