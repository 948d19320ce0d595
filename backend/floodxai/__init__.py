"""Where, when, how much and why it floods.

Every tool is a function of this package, such as ``floodxai.map_susceptibility(dem=..., ...)``. It
takes paths, frames and arrays, and returns a ``ToolResult``. ``load_model`` opens a saved model.
Libraries load when they are first needed; ``__init__.pyi`` lists every name with its type.
"""

from importlib import import_module as _import_module
from typing import Any as _Any

from floodxai.app import api as _api
from floodxai.app import manifest as _manifest
from floodxai.version import VERSION as __version__

_functions = {tool["id"]: _api.as_function(tool) for tool in _manifest.tools()}
globals().update(_functions)

__all__ = [*_functions, *_manifest.exports(), "__version__"]


def __getattr__(name: str) -> _Any:
    """The classes and array functions, whose libraries take a second or more to load."""
    if name not in _manifest.exports():
        raise AttributeError(f"module 'floodxai' has no attribute {name!r}")
    return getattr(_import_module(_manifest.exports()[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
