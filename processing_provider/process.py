"""Runs a child process that can be cancelled, together with every process that it starts."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_POLL_SECONDS = 0.1
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class BackendError(Exception):
    pass


class CancelledError(BackendError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def run_process(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    on_line: Callable[[str], bool | None],
    is_cancelled: Callable[[], bool],
    request: str = "",
    errors: IO[bytes] | int = subprocess.STDOUT,
) -> int:
    """Give ``on_line`` every line of output, until it returns True. Return the exit status.

    ``request`` goes to standard input, which stays open for as long as this process lives.
    """
    process = _start(command, environment, folder, errors)
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    reader = threading.Thread(target=_read, args=(process.stdout, lines))
    reader.start()
    try:
        with suppress(OSError):
            process.stdin.write(request.encode())
            process.stdin.flush()
        while not is_cancelled():
            try:
                line = lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # Orphaned workers can hold the pipe open after the child has died.
                if process.poll() is not None:
                    _end_group(process)
                continue
            if line is None:
                return process.wait()
            if on_line(line):
                return 0
        raise CancelledError
    finally:
        _end_group(process)
        reader.join()
        for stream in (process.stdin, process.stdout):
            with suppress(OSError):
                stream.close()
        while not lines.empty():
            if (line := lines.get()) is not None:
                on_line(line)


def _start(
    command: Sequence[str], environment: Mapping[str, str], folder: Path, errors: IO[bytes] | int
) -> Any:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            cwd=folder,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except OSError as error:
        raise BackendError(f"{command[0]} could not be started: {error.strerror}.") from None


def _read(stream: Iterable[bytes], lines: "queue.SimpleQueue[str | None]") -> None:
    for line in stream:
        lines.put(line.decode(errors="replace").rstrip())
    lines.put(None)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        command = [str(taskkill), "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, creationflags=NO_WINDOW)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
