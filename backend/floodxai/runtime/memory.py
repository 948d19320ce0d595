"""Refuses at once a job that cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from floodxai.runtime.errors import InputError


def total_bytes() -> float:
    """The machine's memory, or a Linux container's if that is less."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def require_memory(needed_bytes: float, what: str, advice: str) -> None:
    if needed_bytes > (total := total_bytes()):
        raise InputError(
            f"{what} needs {needed_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {advice}"
        )
