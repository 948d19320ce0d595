"""The one way to run work side by side. ``jobs`` is the whole budget of workers times threads.

A task's warnings and dropped inputs reach the caller, wherever it runs.
joblib and threadpoolctl load on demand, because the GPU tests run where only torch is installed.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

from floodxai.runtime import cluster, feedback
from floodxai.runtime.errors import FloodXAIError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)
_limit_libraries = contextvars.ContextVar("limit_libraries", default=True)
_DEATHS_IN_A_ROW = 3


def threads() -> int:
    """How many threads the calling code may keep busy."""
    if allowed := _threads.get():
        return allowed
    import joblib

    return joblib.cpu_count()


@contextmanager
def budget(jobs: int | None, libraries: bool = True) -> Iterator[None]:
    """Limit everything inside to ``jobs`` busy threads; None means every core.

    Without ``libraries``, the thread pools of BLAS and OpenMP are left as they are.
    """
    tokens = _threads.set(jobs), _limit_libraries.set(libraries)
    # Libraries loaded since the last budget have thread pools of their own.
    _libraries.cache_clear()
    try:
        with _limited(jobs):
            yield
    finally:
        _threads.reset(tokens[0])
        _limit_libraries.reset(tokens[1])


def keep_to_one_thread() -> None:
    """Run tasks in turn from here to the end of the enclosing budget."""
    _threads.set(1)


def map_in_turn(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield ``task(item)`` one at a time, each with the whole budget."""
    return _with_progress(map(task, items), len(items))


def map_threads(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield ``task(item)`` in order, for tasks that release the GIL and may share memory.

    Only two results for each worker are held at a time, which bounds the memory of raster windows.
    """
    workers, share = _split_budget(len(items))
    libraries, join_run = _limit_libraries.get(), feedback.for_thread()

    def run(item: Item) -> Outcome:
        join_run()
        _threads.set(share)
        _limit_libraries.set(libraries)
        return task(item)

    def outcomes() -> Iterator[Outcome]:
        if workers == 1:
            yield from map(task, items)
            return
        pending: deque[Future[Outcome]] = deque()
        pool = ThreadPoolExecutor(workers)
        try:
            with _limited(share, "blas"):
                for item in items:
                    pending.append(pool.submit(run, item))
                    if len(pending) > 2 * workers:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    return _with_progress(outcomes(), len(items))


def map_tasks(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """As ``map_threads``, or on the cluster if there is one: a task may only return its work."""
    return _on_cluster(task, items) if cluster.in_use() else map_threads(task, items)


def map_processes(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """As ``map_tasks``, for tasks that hold the GIL. A worker that dies is replaced.

    Workers are never forked, because a fork after OpenMP has run can hang. They do not re-import
    the user's script either, so it needs no ``__main__`` guard.
    """
    if cluster.in_use():
        return _on_cluster(task, items)
    workers, share = _split_budget(len(items))
    if workers == 1:
        return map_in_turn(task, items)
    return _with_progress(_in_processes(task, items, workers, share), len(items))


def _in_processes(
    task: Callable[[Item], Outcome], items: Sequence[Item], workers: int, share: int
) -> Iterator[Outcome]:
    import joblib

    run, done, deaths = joblib.delayed(_run_in_worker), 0, 0
    while deaths < _DEATHS_IN_A_ROW:
        with joblib.parallel_config(backend="loky", inner_max_num_threads=share):
            pool = joblib.Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
        try:
            for outcome in pool(run(task, share, item) for item in items[done:]):
                done, deaths = done + 1, 0
                yield _with_notes_told(outcome)
            return
        except BrokenExecutor:
            deaths += 1
            feedback.say("A worker process died. Its work is being done again.")
    raise FloodXAIError("Worker processes keep dying. Memory may be short; use fewer jobs.")


def _on_cluster(task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    outcomes = cluster.run(partial(_run_in_worker, task, 1), items)
    return _with_progress(map(_with_notes_told, outcomes), len(items))


def _limited(count: int | None, kind: str | None = None) -> AbstractContextManager[Any]:
    if not _limit_libraries.get():
        return nullcontext()
    return _libraries().limit(limits=count, user_api=kind)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _split_budget(tasks: int) -> tuple[int, int]:
    workers = max(1, min(threads(), tasks))
    return workers, threads() // workers


def _run_in_worker(
    task: Callable[[Item], Outcome], share: int, item: Item
) -> tuple[Outcome, list[list[Any]]]:
    with budget(share), feedback.recording():
        return task(item), feedback.notes()


def _with_notes_told(returned: tuple[Outcome, list[list[Any]]]) -> Outcome:
    outcome, notes = returned
    feedback.repeat(notes)
    return outcome


def _with_progress(outcomes: Iterator[Outcome], total: int) -> Iterator[Outcome]:
    for done in range(total):
        # A task that runs in this thread reports its own progress inside its share of the step.
        with feedback.step("", done / total, (done + 1) / total):
            outcome = next(outcomes)
        yield outcome
    next(outcomes, None)
