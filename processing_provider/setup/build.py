"""Sets the backend up beside the one in use, and switches only once the new one has passed."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import locks
from ..installation import Contents, Environment, Installation
from ..locations import BACKEND
from ..process import BackendError, CancelledError
from . import micromamba, ready_files
from .platforms import Platform, check_system, this_platform
from .steps import Host, StepError, Steps
from .wheels import Wheels

_CHECK_PYTHON = (
    "import sqlite3, ssl, sys; sys.exit(sys.version_info < (3, 11) or sys.maxsize < 2**32)"
)


@dataclass(frozen=True)
class Choices:
    """``ready_files`` is a folder that ``save_files`` filled, and stands in for the network."""

    extras: Sequence[str] = ()
    base_python: str = ""
    ready_files: Path | None = None
    save_files: Path | None = None
    afresh: bool = False


def set_up(installation: Installation, choices: Choices, host: Host) -> Environment:
    """Return the environment that is now current. However this ends, the old one is unharmed."""
    platform = this_platform()
    check_system(platform)
    if lacking := sorted(set(choices.extras) - set(platform.extras)):
        raise BackendError(f"The {lacking[0]} extra has no build for {platform.title}.")
    contents = Contents(
        extras=sorted(choices.extras),
        conda_packages=[] if choices.base_python else platform.conda_packages,
        base_python=choices.base_python,
    )
    installation.folder.mkdir(parents=True, exist_ok=True)
    work = installation.folder / "work"

    def tidy() -> None:
        shutil.rmtree(work, ignore_errors=True)
        installation.tidy()

    busy = "Another set-up of this backend is running. Wait for it to end."
    with (
        locks.exclusive(installation.folder / "setup.lock", refusal=busy),
        installation.log.open("w", encoding="utf-8", buffering=1) as log,
    ):
        tidy()
        work.mkdir(exist_ok=True)
        steps = Steps(host, work, log)
        try:
            current, built_with = installation.current()
            may_keep = built_with == contents and not (choices.afresh or choices.save_files)
            if current and may_keep and _update(current, contents, steps):
                return current
            fresh = installation.unused_environment()
            _build(fresh, choices, platform, steps)
            installation.switch_to(fresh, contents)
            return fresh
        finally:
            tidy()


def _update(environment: Environment, contents: Contents, steps: Steps) -> bool:
    """Keep the libraries, if they are the pinned ones and load. This needs no network."""
    steps.begin("Checking the installed libraries", percents=(0, 1))
    try:
        if Wheels(environment.python, contents.extras, steps).are_installed():
            _add_backend(environment, steps)
            return True
    except CancelledError:
        raise
    except BackendError as error:
        steps.host.feedback.pushConsoleInfo(str(error))
    steps.host.feedback.pushInfo("They will not do, so a new environment is built beside them.")
    return False


def _build(environment: Environment, choices: Choices, platform: Platform, steps: Steps) -> None:
    size = platform.size(choices.extras)
    free_gb = shutil.disk_usage(steps.work).free / 1e9
    # The downloads are held twice for a while: as files, and in pip's cache.
    if free_gb < (needed_gb := size.disk_gb + 2 * size.download_gb):
        raise BackendError(
            f"Set-up needs {needed_gb:.1f} GB of free space in {environment.folder.parent}, and "
            f"there are {free_gb:.1f} GB."
        )
    if choices.save_files:
        _check_writable(choices.save_files)
    files, saved = choices.ready_files or steps.work / "files", []
    if choices.ready_files:
        steps.begin("Checking the ready files", percents=(1, 1))
        saved = ready_files.checked(files, platform, steps)
    else:
        steps.host.feedback.pushInfo(f"The backend is {size}, in {environment.folder}.")
        files.mkdir(exist_ok=True)
    if choices.base_python:
        _make_venv(choices.base_python, environment, steps)
    elif choices.ready_files:
        micromamba.unpack_python(environment.folder, saved, platform, steps)
    else:
        micromamba.fetch_python(environment.folder, files, platform, steps)
    wheels = Wheels(environment.python, choices.extras, steps)
    if not choices.ready_files:
        wheels.download(files)
    wheels.install(files)
    if choices.save_files and choices.save_files != files:
        steps.begin(f"Saving the files to {choices.save_files}", percents=(75, 75))
        ready_files.save(saved or files.iterdir(), choices.save_files, platform, steps)
    _add_backend(environment, steps)


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (trial := folder / ".floodxai-trial").touch()
        trial.unlink()
    except OSError as error:
        raise BackendError(f"The files cannot be saved to {folder}: {error.strerror}.") from None


def _make_venv(base_python: str, environment: Environment, steps: Steps) -> None:
    """The check runs inside the venv, where QGIS's Python on Windows no longer finds SQLite."""
    steps.begin(f"Making an environment with {base_python}", percents=(1, 12))
    try:
        steps.run([base_python, "-I", "-m", "venv", "--without-pip", environment.folder])
        steps.run([environment.python, "-I", "-c", _CHECK_PYTHON])
        steps.run([environment.python, "-I", "-m", "ensurepip"])
    except CancelledError:
        raise
    except BackendError as error:
        raise BackendError(
            f"{base_python} is not 64-bit Python 3.11 or later with venv and sqlite3. Clear "
            f'"Python to build on", and set-up brings its own.\n{error}'
        ) from None


def _add_backend(environment: Environment, steps: Steps) -> None:
    """Copy this plugin's backend into the environment, try it, and then make it current."""
    code = environment.code
    if is_new := code != environment.current_code():
        _copy_folder(BACKEND, code / BACKEND.name)
    # PYTHONPATH comes before the .pth file, which still names the copy in use.
    run_module = [environment.python, "-s", "-X", "utf8", "-m"]
    environment.share_openmp()
    variables = {"PYTHONPATH": str(code), **environment.variables()}
    steps.begin("Loading every library", percents=(75, 82))
    steps.run([*run_module, "floodxai", "doctor"], variables=variables)
    if is_new:
        steps.begin("Compiling the kernels, by mapping a simulated valley", percents=(82, 99))
        try:
            steps.run([*run_module, "floodxai.app.warm_up"], variables=variables, log_only=True)
        except StepError as error:
            # The other learners and tools still work if the default learner cannot load.
            steps.host.feedback.pushWarning(str(error))
    steps.stop_if_cancelled()
    environment.switch_code()


def _copy_folder(source: Path, destination: Path) -> None:
    """Contents only: a read-only copy could not be deleted on Windows."""
    shutil.copytree(
        source,
        destination,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
