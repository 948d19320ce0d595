"""The algorithm that sets up the backend, so that servers can do it with qgis_process."""

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingOutputString

from .base import DeclaredAlgorithm
from .interpreter import child_environment, chosen_python, own_installation
from .pythons import find_python

_DOWNLOAD = (
    "It downloads several hundred MB of libraries with pip (NumPy, rasterio, CatBoost and others, "
    "at pinned versions), which take 1.7 GB in your QGIS profile. QGIS's own Python is not changed."
)
_EXTRAS = {
    "deep": (
        "Deep learning",
        "Adds PyTorch, for the DNN, CNN and Swin learners and for a GPU. On Linux it takes 5 GB "
        "more. It can be added later.",
    ),
    "cluster": ("Cluster", "Adds Dask, for sending work to a cluster."),
    "lime": ("The lime package", "Adds the published lime package, for those who must cite it."),
}
_SETTING = {"output": False, "multiple": False, "required": False, "advanced": True}
SETUP_TOOL = {
    "id": "setup_backend",
    "label": "Set up backend",
    "group": "Getting started",
    "tags": ["install", "repair", "update", "python"],
    "help": f"Installs, updates or repairs the environment that the tools run in.\n\n{_DOWNLOAD}",
    "parameters": [
        *(
            _SETTING
            | {"name": name, "label": label, "help": help, "advanced": name != "deep"}
            | {"kind": "option", "type": "boolean", "default": False}
            for name, (label, help) in _EXTRAS.items()
        ),
        _SETTING
        | {"name": "python", "label": "Python to build on", "kind": "file", "default": None}
        | {"help": "A Python 3.11 or later. By default, one is looked for."},
    ],
}


class SetupAlgorithm(DeclaredAlgorithm):
    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputString("BACKEND_PYTHON", "The backend's Python"))

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        folder: Path,
    ) -> dict[str, Any]:
        def tell(line: str, percent: float | None) -> None:
            feedback.pushConsoleInfo(line)
            feedback.setProgress(max(percent or 0, feedback.progress()))

        environment, installation = child_environment(folder), own_installation()
        base = find_python(environment, self.parameterAsFile(parameters, "PYTHON", context))
        extras = [
            name for name in _EXTRAS if self.parameterAsBoolean(parameters, name.upper(), context)
        ]
        feedback.pushInfo(f"Setting up {installation.folder} with {base}. {_DOWNLOAD}")
        for name in extras:
            feedback.pushInfo(_EXTRAS[name][1])
        installation.build(base, extras, environment, folder, tell, feedback.isCanceled)
        feedback.setProgress(100)
        feedback.pushInfo("The backend is ready.")
        if chosen := chosen_python():
            feedback.pushWarning(f"The tools use {chosen} for as long as your settings name it.")
        return {"BACKEND_PYTHON": str(installation.python)}
