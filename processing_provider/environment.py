"""Keeps QGIS's own libraries out of a child's environment variables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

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
