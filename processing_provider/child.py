"""Runs a backend job, and leaves no partial file behind however it ends."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .process import BackendError, run_process

Event = dict[str, Any]

JOB_ARGUMENTS = ("-I", "-X", "utf8", "-m", "floodxai.app.job")
_LOG_LINES_SHOWN = 15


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
    staging_folders: list[str] = []
    ending: Event = {}
    has_started = False

    def hear(line: str) -> bool:
        nonlocal has_started
        if not line.startswith('{"type":') or not line.endswith("}"):
            return False
        has_started = True
        listener(event := json.loads(line))
        if event["type"] == "staging":
            staging_folders.append(event["path"])
        elif event["type"] in ("result", "error"):
            ending.update(event)
        return bool(ending)

    try:
        with log.open("wb") as errors:
            run_process(
                command,
                environment=environment,
                folder=folder,
                on_line=hear,
                is_cancelled=is_cancelled,
                request=json.dumps(job) + "\n",
                errors=errors,
            )
    finally:
        # A killed backend cannot do this itself.
        for staging in staging_folders:
            shutil.rmtree(staging, ignore_errors=True)
    if "values" in ending:
        return ending["values"]
    raise BackendError(ending.get("text") or _crash(command, log, has_started))


def _crash(command: Sequence[str], log: Path, has_started: bool) -> str:
    said = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    if has_started:
        cause = "The backend stopped without a result. It may have run out of memory."
    else:
        cause = f'{command[0]} could not start the Flood XAI backend. Run "Set up backend" again.'
    return "\n".join([cause, *said[-_LOG_LINES_SHOWN:]])
