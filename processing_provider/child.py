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

    def hear(line: str) -> bool:
        if not line.startswith('{"type":') or not line.endswith("}"):
            return False
        listener(event := json.loads(line))
        if event["type"] == "staging":
            staging_folders.append(event["path"])
        elif event["type"] in ("result", "error"):
            ending.update(event)
        return bool(ending)

    try:
        with log.open("wb") as errors:
            request = json.dumps(job) + "\n"
            run_process(command, environment, folder, hear, is_cancelled, request, errors)
    finally:
        # A killed backend cannot do this itself.
        for staging in staging_folders:
            shutil.rmtree(staging, ignore_errors=True)
    if "values" in ending:
        return ending["values"]
    raise BackendError(ending.get("text") or _crash(command, log))


def _crash(command: Sequence[str], log: Path) -> str:
    said = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    if any("No module named 'floodxai'" in line for line in said):
        return f'{command[0]} does not have the Flood XAI backend. Run "Set up backend".'
    return "\n".join(
        [
            "The backend stopped without a result. It may have run out of memory.",
            *said[-_LOG_LINES_SHOWN:],
        ]
    )
