"""The algorithm that sets up the backend, so that servers can do it with qgis_process."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingOutputString

from ..base import DeclaredAlgorithm
from ..installation import Contents
from ..interpreter import child_environment, chosen_python, own_installation
from ..translation import tr
from . import network
from .build import Choices, set_up
from .platforms import Platform, has_nvidia_card, this_platform
from .steps import Host

_EXTRAS = {
    "deep": (
        tr("Deep learning"),
        tr("Adds PyTorch, for the DNN, CNN and Swin learners and for a GPU"),
    ),
    "cuda": (tr("Deep learning on an NVIDIA card"), tr("Takes PyTorch's own CUDA build")),
    "cluster": (tr("Cluster"), tr("Adds Dask, for sending work to a cluster")),
    "lime": (
        tr("The lime package"),
        tr("Adds the published lime package, for those who must cite it"),
    ),
}


class SetupAlgorithm(DeclaredAlgorithm):
    @classmethod
    def for_this_computer(cls) -> SetupAlgorithm:
        return cls(_declaration(this_platform(), installed=own_installation().current()[1]))

    def createInstance(self) -> SetupAlgorithm:
        """Declared again each time, so that the defaults are what is installed now."""
        return self.for_this_computer()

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
        def is_ticked(name: str) -> bool:
            return self.parameterAsBoolean(parameters, name.upper(), context)

        def path(name: str) -> Path | None:
            # QGIS would give the default, the last Python built on, for a box that was cleared.
            if name.upper() in parameters and not parameters[name.upper()]:
                return None
            given = self.parameterAsFile(parameters, name.upper(), context)
            return Path(given).absolute() if given else None

        extras = [name for name in _EXTRAS if is_ticked(name)]
        choices = Choices(
            extras=[name for name in extras if name != "cuda" or "deep" in extras],
            base_python=str(path("python") or ""),
            ready_files=path("files"),
            save_files=path("save_files"),
            afresh=is_ticked("afresh"),
        )
        host = Host(
            environment=child_environment(folder) | network.proxy_variables(),
            download=lambda url: network.download(url, feedback),
            feedback=feedback,
        )
        environment = set_up(own_installation(), choices, host)
        feedback.setProgress(100)
        feedback.pushInfo("The backend is ready. Try Plugins > Flood XAI > Open sample project.")
        if chosen := chosen_python():
            feedback.pushWarning(f"The tools use {chosen} for as long as your settings name it.")
        return {"BACKEND_PYTHON": str(environment.python)}


def _declaration(platform: Platform, installed: Contents) -> dict[str, Any]:
    ticked = set(installed.extras)
    offers_cuda = "cuda" in platform.extras and has_nvidia_card()
    if offers_cuda and "deep" not in ticked:
        ticked.add("cuda")
    shown = {"deep", "cuda"} if offers_cuda else {"deep"}
    extras = []
    for name, (label, help) in _EXTRAS.items():
        size = platform.extras.get(name, f"there is no build for {platform.title}")
        switch = _switch(name, label, f"{help}: {size}.", default=name in ticked)
        if name != "cuda" or name in platform.extras:
            extras.append(switch | {"advanced": name not in shown})
    base_python = installed.base_python if Path(installed.base_python).is_file() else None
    return {
        "id": "setup_backend",
        "label": tr("Set up backend"),
        "group": "Getting started",
        "step": 1,
        "optional": False,
        "manual": "desktop",
        "tags": ["install", "repair", "update", "python", "offline"],
        "help": tr(
            "Installs, updates or repairs the environment that the tools run in.\n\n"
            "It brings a Python of its own and pinned libraries: {size}. It needs no "
            "administrator, and does not change QGIS. A backend that works stays in use until "
            "the new one has passed its check."
        ).format(size=platform.base),
        "parameters": [
            *extras,
            _switch(
                "afresh", tr("Build afresh"), tr("Replaces libraries that seem to be in order.")
            ),
            _path("files", tr("Folder of ready files"), tr("Sets up from these, with no network.")),
            _path("save_files", tr("Save the files to"), tr("For computers that have no network.")),
            _path(
                "python",
                tr("Python to build on"),
                tr("3.11 or later, in place of a downloaded one."),
            )
            | {"kind": "file", "default": base_python},
        ],
    }


def _parameter(name: str, label: str, help: str) -> dict[str, Any]:
    flags = {"output": False, "multiple": False, "required": False, "advanced": True}
    return {"name": name, "label": label, "help": help, **flags}


def _switch(name: str, label: str, help: str, default: bool = False) -> dict[str, Any]:
    return _parameter(name, label, help) | {"kind": "option", "type": "boolean", "default": default}


def _path(name: str, label: str, help: str) -> dict[str, Any]:
    return _parameter(name, label, help) | {"kind": "folder", "default": None}
