"""Errors whose messages are sentences for the user."""

from importlib.util import find_spec


class FloodXAIError(Exception):
    """The root of every error that Flood XAI raises on purpose."""

    exit_status = 1


class InputError(FloodXAIError, ValueError):
    """The inputs or settings cannot give a right answer. The message says why, and what to do."""

    exit_status = 2


class FloodXAIWarning(UserWarning):
    """Something limits the result. The report repeats it."""


_EXTRAS = {
    "deep": ("deep-learning", ("torch", "timm")),
    "cluster": ("cluster", ("distributed",)),
    "lime": ("lime", ("lime",)),
}


def require_extra(extra: str, purpose: str) -> None:
    """Stop with instructions unless an optional part of the backend is installed."""
    title, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise FloodXAIError(
            f'{purpose} needs the {title} extra. In QGIS, run "Set up backend" with it ticked; '
            f'elsewhere, run pip install ".[{extra}]" in the Flood XAI folder.'
        )


def require_deep(purpose: str) -> None:
    require_extra("deep", purpose)


def as_failure(error: Exception) -> FloodXAIError:
    """Turn any exception into one that can be shown without a traceback."""
    if isinstance(error, FloodXAIError):
        return error
    if isinstance(error, MemoryError):
        return FloodXAIError("The machine ran out of memory. Use a smaller area or fewer jobs.")
    if isinstance(error, OSError):
        return FloodXAIError(f"A file could not be read or written: {error}")
    return FloodXAIError(
        f"Flood XAI failed unexpectedly ({type(error).__name__}: {error}). "
        "Set FLOODXAI_DEBUG=1 to see where, and please report it."
    )
