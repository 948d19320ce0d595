"""The environment variables and warning filters of a run, put back as they were when it ends."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

# PostGIS, OSGeo4W and conda set these for their own PROJ and GDAL, whose files ours cannot read.
_DATA_VARIABLES = ("PROJ_DATA", "PROJ_LIB", "GDAL_DATA", "GDAL_DRIVER_PATH")

_lock = threading.Lock()
_undo = ExitStack()
_open_blocks = 0


@contextmanager
def own_environment() -> Iterator[None]:
    """Hide another program's PROJ and GDAL data. Blocks may nest, and overlap in threads."""
    global _open_blocks
    with _lock:
        if not _open_blocks:
            _apply()
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if not _open_blocks:
                _undo.close()


def _apply() -> None:
    # Libraries leave warning filters behind when their threads overlap. But those that NumPy adds
    # as it loads must stay: they hide a false alarm in compiled packages.
    if "numpy" in sys.modules:
        _undo.enter_context(warnings.catch_warnings())
    # OpenMP reads this as it loads. Its threads otherwise spin while they wait, which makes
    # training many times slower whenever another program keeps a core busy.
    wanted: dict[str, str | None] = {"OMP_WAIT_POLICY": os.getenv("OMP_WAIT_POLICY", "PASSIVE")}
    stated = [name for name in _DATA_VARIABLES if name in os.environ]
    # Without data of its own, rasterio was built against the PROJ that the variables describe.
    if stated and (bundled := _bundled_proj_data()):
        wanted |= dict.fromkeys(stated)
        if rasterio_env := sys.modules.get("rasterio.env"):
            # The caller imported rasterio first, and it has already taken the foreign folder.
            rasterio_env.set_proj_data_search_path(str(bundled))
    for name, value in wanted.items():
        _undo.callback(_set, name, os.environ.get(name))
        _set(name, value)


def _bundled_proj_data() -> Path | None:
    package = find_spec("rasterio")
    folder = Path(package.origin).with_name("proj_data") if package and package.origin else None
    return folder if folder and folder.is_dir() else None


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
