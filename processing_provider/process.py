"""Runs a child process that can be cancelled, together with every process that it starts."""

from __future__ import annotations

import queue
import subprocess  # nosec B404
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from .process_groups import ProcessGroup

_POLL_SECONDS = 0.1


class BackendError(Exception):
    pass


class CancelledError(BackendError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def run_process(
    command: Sequence[object],
    *,
    environment: Mapping[str, str],
    folder: Path,
    on_line: Callable[[str], bool | None],
    is_cancelled: Callable[[], bool],
    request: str = "",
    errors: IO[bytes] | int = subprocess.STDOUT,
) -> int:
    """Give ``on_line`` every line of output, until it returns True. Return the exit status.

    ``request`` goes to standard input, which stays open for as long as this process lives, so such
    a child can see QGIS die and clean up after itself. Any other child is killed if QGIS dies.
    """
    try:
        group = ProcessGroup(
            args=list(map(str, command)),
            stdin=subprocess.PIPE if request else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            cwd=folder,
            dies_with_us=not request,
        )
    except OSError as error:
        raise BackendError(f"{command[0]} could not be started: {error.strerror}.") from None
    child = group.child
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    reader = threading.Thread(target=_read, args=(child.stdout, lines))
    reader.start()
    try:
        if child.stdin:
            with suppress(OSError):
                child.stdin.write(request.encode())
                child.stdin.flush()
        while not is_cancelled():
            try:
                line = lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # Orphaned workers can hold the pipe open after the child has died.
                if child.poll() is not None:
                    group.kill()
                continue
            if line is None:
                return child.wait()
            if on_line(line):
                return 0
        raise CancelledError
    finally:
        group.close()
        reader.join()
        for stream in filter(None, (child.stdin, child.stdout)):
            with suppress(OSError):
                stream.close()
        while not lines.empty():
            if (line := lines.get()) is not None:
                on_line(line)


def _read(stream: Iterable[bytes], lines: queue.SimpleQueue[str | None]) -> None:
    for line in stream:
        lines.put(line.decode(errors="replace").rstrip())
    lines.put(None)
