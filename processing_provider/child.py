"""Runs a backend job as a child process, and leaves neither processes nor partial files behind."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

Event = dict[str, Any]

_POLL_SECONDS = 0.1
_LOG_LINES_SHOWN = 15


class BackendError(Exception):
    pass


def run_job(
    command: Sequence[str],
    job: Mapping[str, Any],
    environment: Mapping[str, str],
    folder: Path,
    listener: Callable[[Event], None],
    is_cancelled: Callable[[], bool],
) -> dict[str, Any]:
    """Return the job's result, passing on its events as they come."""
    log = folder / "backend.log"
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    staging_folders: list[str] = []
    last: Event = {}
    process = _start(command, environment, folder, log)
    reader = threading.Thread(target=_read, args=(process.stdout, events, staging_folders))
    reader.start()
    try:
        with suppress(OSError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
        while last.get("type") not in ("result", "error"):
            if is_cancelled():
                raise BackendError("Cancelled.")
            try:
                event = events.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # Orphaned workers can hold the pipe open after the backend has died.
                if process.poll() is not None:
                    _end_group(process)
                continue
            if event is None:
                break
            listener(last := event)
    finally:
        _end_group(process)
        reader.join()
        for stream in (process.stdin, process.stdout):
            with suppress(OSError):
                stream.close()
        for staging in staging_folders:
            shutil.rmtree(staging, ignore_errors=True)
    if last.get("type") == "result":
        return last["values"]
    raise BackendError(last["text"] if last.get("type") == "error" else _crash(command, log))


def _start(command: Sequence[str], environment: Mapping[str, str], folder: Path, log: Path) -> Any:
    try:
        with log.open("wb") as errors:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
                cwd=folder,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    except OSError as error:
        raise BackendError(f"The backend's Python could not be started: {error}") from None


def _read(
    lines: Iterable[bytes], events: "queue.SimpleQueue[Event | None]", staging_folders: list[str]
) -> None:
    for line in lines:
        with suppress(ValueError, TypeError, KeyError):
            event = json.loads(line)
            if event["type"] == "staging":
                staging_folders.append(event["path"])
            events.put(event)
    events.put(None)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Kill the child and its workers. Outputs are staged, so nothing needs a gentler end."""
    if sys.platform == "win32":
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        command = [str(taskkill), "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _crash(command: Sequence[str], log: Path) -> str:
    said = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    if any("No module named 'floodxai'" in line for line in said):
        return f"{command[0]} does not have the Flood XAI backend. Install it there with pip."
    return "\n".join(
        [
            "The backend stopped without a result. It may have run out of memory.",
            *said[-_LOG_LINES_SHOWN:],
        ]
    )
