"""The connection to a user's Dask cluster, which the executor sends its tasks through."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from floodxai.runtime import feedback
from floodxai.runtime.errors import FloodXAIError, InputError, require_extra
from floodxai.version import VERSION

_client: ContextVar[Any] = ContextVar("client", default=None)
_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3
# An adaptive cluster adds workers only when it sees tasks waiting.
_FEWEST_PENDING = 16


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Use the scheduler at ``address`` inside the block, if there is an address."""
    if not address:
        yield
        return
    require_extra("cluster", "A cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None
    token = _client.set(client)
    try:
        with client:
            _check_workers(client)
            yield
    finally:
        _client.reset(token)


def in_use() -> bool:
    return _client.get() is not None


def run(task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """Yield ``task(item)`` in order, with few results waiting at a time."""
    from distributed import KilledWorker

    client = _client.get()
    pending: deque[Any] = deque()

    def submit(*call: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*call, pure=False)

    # Sent once, and not scattered: the scheduler can then give it again if a worker dies.
    shared = submit(partial(_same, task))
    try:
        for item in items:
            # Wrapped, so that Dask does not search the item for futures and rebuild it.
            pending.append(submit(partial(_apply, item), shared))
            if len(pending) > _FEWEST_PENDING:
                room = _TASKS_PER_THREAD * sum(client.nthreads().values())
                while len(pending) > max(room, _FEWEST_PENDING):
                    yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KilledWorker:
        raise FloodXAIError("A task keeps killing its workers. Give them more memory.") from None
    except FileNotFoundError as error:
        raise FloodXAIError(
            f"A worker cannot see {error.filename}. Put the inputs and the work folder on storage "
            "that all workers share, under the same path."
        ) from None


def _same(value: Any) -> Any:
    return value


def _apply(item: Any, task: Callable[[Any], Any]) -> Any:
    return task(item)


def _check_workers(client: Any) -> None:
    # Nested, so that it is sent whole and a worker without Flood XAI can run it too.
    def version() -> str:
        from importlib import metadata

        return next((found.version for found in metadata.distributions(name="floodxai")), "none")

    versions = client.run(version)
    if not versions:
        feedback.say("The cluster has no workers yet. Waiting for them.")
    if other := set(versions.values()) - {VERSION}:
        raise InputError(
            f"The cluster's workers need Flood XAI {VERSION}, and one has {min(other)}."
        )
