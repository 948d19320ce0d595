"""Finds the backend's Python, and gives it an environment free of QGIS's own libraries."""

import os
import sys
from pathlib import Path

from qgis.core import QgsApplication

from . import settings
from .environment import without_qgis
from .installation import Installation, python_in
from .locations import ROOT
from .process import BackendError


def own_installation() -> Installation:
    return Installation.of_profile(QgsApplication.qgisSettingsDirPath())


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
    state, (environment, _) = installation.state(), installation.current()
    if environment and state == "ready":
        return str(environment.python)
    if checkout.is_file():
        return str(checkout)
    problem = "is not set up" if state == "missing" else "is from another version of the plugin"
    raise BackendError(
        f"The backend {problem}. Choose Plugins > Flood XAI > Set up backend, or run "
        "'qgis_process run floodxai:setup_backend'."
    )


def backend_variables(python: str) -> dict[str, str]:
    """What the environment that was set up here needs. A user's own Python gets none."""
    environment, _ = own_installation().current()
    return environment.variables() if environment and Path(python) == environment.python else {}


def child_environment(private_folder: Path) -> dict[str, str]:
    folders = [QgsApplication.prefixPath(), sys.prefix, os.environ.get("OSGEO4W_ROOT", "")]
    environment = without_qgis(os.environ, [Path(folder) for folder in folders if folder])
    return {**environment, **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(private_folder))}
