"""Downloads the pinned libraries, and installs them, with the environment's own pip."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path

from ..locations import CONSTRAINTS, PROJECT
from .steps import StepError, Steps

# The usual PyTorch for Windows has no CUDA; only its makers publish one that has.
_CUDA = "cu130"
_CUDA_BUILDS = f"https://download.pytorch.org/whl/{_CUDA}"
_HAVE_CUDA_BUILDS = ("torch", "torchvision")
# Run by the environment's Python, because that of QGIS may be too old to read TOML.
_TOML_TO_JSON = (
    "import json, sys, tomllib; from pathlib import Path; toml, copy = map(Path, sys.argv[1:]); "
    "copy.write_text(json.dumps(tomllib.loads(toml.read_text('utf-8'))))"
)
# The user's settings say where to download from, and must not redirect an install.
_NO_SETTINGS = {"PIP_CONFIG_FILE": os.devnull}
_OFFLINE = ("--isolated", "--no-index")


class Wheels:
    def __init__(self, python: Path, extras: Collection[str], steps: Steps) -> None:
        self._python, self._extras, self._steps = python, extras, steps
        copy = steps.work / "project.json"
        steps.run([python, "-I", "-c", _TOML_TO_JSON, PROJECT, copy])
        project = json.loads(copy.read_text(encoding="utf-8"))["project"]
        self._requirements = requirements(project, extras)

    def download(self, files: Path) -> None:
        self._steps.begin("Downloading the libraries", percents=(12, 50))
        # lime has no wheel, but is pure Python and so needs no compiler.
        options: list[object] = ["--wheel-dir", files, "--no-binary=lime"]
        if "cuda" in self._extras:
            options += [f"--find-links={_CUDA_BUILDS}/{name}/" for name in _HAVE_CUDA_BUILDS]
        self._pip("wheel", options, variables={"PIP_REQUIRE_VIRTUALENV": "false"})

    def install(self, files: Path) -> None:
        self._steps.begin("Installing the libraries", percents=(50, 75))
        # Only the modules in use are compiled, as they load.
        options = ["--no-compile", "--no-warn-script-location", "--root-user-action=ignore"]
        self._pip("install", [*_OFFLINE, "--find-links", files, *options], variables=_NO_SETTINGS)

    def are_installed(self) -> bool:
        """With nowhere to fetch from, an install succeeds only if every pin is already met."""
        try:
            self._pip("install", [*_OFFLINE, "--dry-run", "--quiet"], variables=_NO_SETTINGS)
        except StepError:
            return False
        return True

    def _pip(self, action: str, options: list[object], variables: dict[str, str]) -> None:
        pip = [self._python, "-I", "-X", "utf8", "-m", "pip", action]
        unattended = ["--no-input", "--disable-pip-version-check", "--progress-bar=off"]
        pinned = ["--constraint", CONSTRAINTS, "--only-binary=:all:"]
        command = [*pip, *unattended, *pinned, *options, *self._requirements]
        self._steps.run(command, variables=variables)


def requirements(project: dict, extras: Collection[str]) -> list[str]:
    """From the ``project`` table of pyproject.toml. The extra ``cuda`` picks PyTorch's build."""
    wanted = list(project["dependencies"])
    for name, more in project["optional-dependencies"].items():
        wanted += more if name in extras else []
    if "cuda" not in extras:
        return wanted
    return [f"{r}+{_CUDA}" if r.partition("==")[0] in _HAVE_CUDA_BUILDS else r for r in wanted]
