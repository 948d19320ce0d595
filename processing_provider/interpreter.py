"""Finds the backend's Python, and gives it an environment free of QGIS's own libraries."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingException, QgsSettings

from .locations import ROOT

PYTHON_SETTING = "floodxai/python"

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


def backend_python() -> str:
    """FLOODXAI_PYTHON, else the user's setting, else the environment in the plugin's folder."""
    chosen = os.environ.get("FLOODXAI_PYTHON") or QgsSettings().value(PYTHON_SETTING, "", str)
    own = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    python = Path(chosen).expanduser().absolute() if chosen else own
    if python.is_file():
        return str(python)
    problem = f"There is no Python at {python}." if chosen else "The backend is not set up."
    raise QgsProcessingException(
        f"{problem} Run 'make setup' in {ROOT}, or set the environment variable FLOODXAI_PYTHON "
        "(Settings > Options > System) to a Python that has floodxai installed."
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
