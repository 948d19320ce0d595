"""Where, when, how much and why it floods.

Every tool is a function of this package: ``floodxai.map_susceptibility(dem=..., ...)``. A tool's
libraries load when its function is first used.
"""

from importlib import import_module
from typing import Any

from floodxai.app import manifest
from floodxai.runtime.errors import FloodXAIError, InputError
from floodxai.version import VERSION as __version__

__all__ = ["FloodXAIError", "InputError", "__version__"]


def __getattr__(name: str) -> Any:
    for entry in manifest.tools():
        if entry["id"] == name:
            return import_module("floodxai.app.runner").as_function(entry["name"])
    raise AttributeError(f"module 'floodxai' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(entry["id"] for entry in manifest.tools())]
