"""Finds the backend's Python, and gives it an environment free of QGIS's own libraries."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from qgis.core import QgsApplication

from . import settings
from .installation import Installation, python_in
from .locations import ROOT
from .process import BackendError

_DROPPED_PREFIXES = ("PYTHON", "QT_", "QGIS_", "CONDA_")
_DROPPED = {
    "PROJ_LIB",
    "PROJ_DATA",
    "PROJ_NETWORK",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "GDAL_PAM_PROXY_DIR",
    "GEOTIFF_CSV",
    "VIRTUAL_ENV",
}
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH")
_SYSTEM_PREFIXES = (Path("/"), Path("/usr"), Path("/usr/local"))


def own_installation() -> Installation:
    return Installation(Path(QgsApplication.qgisSettingsDirPath(), "floodxai"))


def chosen_python() -> str:
    return os.environ.get("FLOODXAI_PYTHON") or settings.read("python")


def backend_python() -> str:
    """FLOODXAI_PYTHON, else the user's setting, else the one set up here, else a checkout's own."""
    if chosen := chosen_python():
        if not (python := Path(chosen).expanduser().absolute()).is_file():
            raise BackendError(
                f"There is no Python at {python}. Correct or clear it under Settings > Options > "
                "Flood XAI, or in the environment variable FLOODXAI_PYTHON."
            )
        return str(python)
    installation, checkout = own_installation(), python_in(ROOT / ".venv")
    if (state := installation.state()) == "ready":
        return str(installation.python)
    if checkout.is_file():
        return str(checkout)
    problem = "is not set up" if state == "missing" else "is from another version of the plugin"
    raise BackendError(
        f"The backend {problem}. Choose Plugins > Flood XAI > Set up backend, or run "
        "'qgis_process run floodxai:setup_backend'."
    )


def child_environment(private_folder: Path) -> dict[str, str]:
    folders = [QgsApplication.prefixPath(), sys.prefix, os.environ.get("OSGEO4W_ROOT", "")]
    environment = without_qgis(os.environ, [Path(folder) for folder in folders if folder])
    return {**environment, **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(private_folder))}


def without_qgis(environment: Mapping[str, str], qgis_folders: Sequence[Path]) -> dict[str, str]:
    """Drop what would make the child load QGIS's Python, GDAL, PROJ or Qt; keep all else."""
    own = [folder for folder in qgis_folders if folder not in _SYSTEM_PREFIXES]
    kept = {
        name: value
        for name, value in environment.items()
        if name.upper() not in _DROPPED and not name.upper().startswith(_DROPPED_PREFIXES)
    }
    for name in _SEARCH_PATHS:
        if name in kept:
            entries = kept[name].split(os.pathsep)
            outside = [e for e in entries if not any(map(Path(e).is_relative_to, own))]
            kept[name] = os.pathsep.join(outside)
    return kept
