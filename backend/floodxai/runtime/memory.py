"""Refuses at once a job that cannot fit in memory."""

import psutil

from floodxai.runtime.errors import InputError


def require_memory(needed_bytes: float, what: str, advice: str) -> None:
    total = psutil.virtual_memory().total
    if needed_bytes > total:
        raise InputError(
            f"{what} needs {needed_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {advice}"
        )
