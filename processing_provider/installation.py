"""The backend's private folder: which environment is current, and whether it is ready.

The folder holds ``env-N`` folders, each a Python with its libraries, and ``ready.json``, which
names the current one. An environment holds copies of the backend, and a ``.pth`` file that names
the current copy. Each switch replaces one of those two files, so it happens whole or not at all.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import shutil
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from . import locks
from .locations import BACKEND, CONSTRAINTS, PROJECT

_OPENMP = "libomp.dylib"


def python_in(environment: Path) -> Path:
    if sys.platform != "win32":
        return environment / "bin" / "python"
    from_conda = environment / "python.exe"
    return from_conda if from_conda.is_file() else environment / "Scripts" / "python.exe"


def source_fingerprint() -> str:
    """Changes whenever the plugin brings another backend or other pins."""
    digest = hashlib.sha256()
    for file in (CONSTRAINTS, PROJECT, *sorted(BACKEND.rglob("*"))):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:10]


@dataclass(frozen=True)
class Contents:
    """What an environment was built with, besides the pinned libraries."""

    extras: list[str] = field(default_factory=list)
    conda_packages: list[str] = field(default_factory=list)
    base_python: str = ""


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def python(self) -> Path:
        return python_in(self.folder)

    @property
    def code(self) -> Path:
        """Where this plugin's backend goes."""
        return self.folder / f"code-{source_fingerprint()}"

    @property
    def _pointer(self) -> Path:
        pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/python3.*/site-packages"
        return next(self.folder.glob(pattern), self.folder) / "floodxai.pth"

    def current_code(self) -> Path | None:
        if not self._pointer.is_file():
            return None
        return self.folder / Path(self._pointer.read_text(encoding="ascii").strip()).name

    def share_openmp(self) -> None:
        """On a Mac, put the environment's OpenMP in a folder that holds no other library."""
        library, link = self.folder / "lib" / _OPENMP, self._openmp_folder / _OPENMP
        if library.is_file() and not link.is_file():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(os.path.relpath(library, link.parent))

    def variables(self) -> dict[str, str]:
        """What its Python is run with.

        On a Mac, PyTorch, scikit-learn and Homebrew each have an OpenMP, and two in one process
        crash LightGBM and XGBoost. The loader looks here first, whichever path a library names.
        """
        folder = self._openmp_folder
        return {"DYLD_LIBRARY_PATH": str(folder)} if folder.is_dir() else {}

    @property
    def _openmp_folder(self) -> Path:
        return self.folder / "openmp"

    def switch_code(self) -> None:
        # Relative, because Python reads this file in the code page and not as UTF-8.
        _replace(self._pointer, os.path.relpath(self.code, self._pointer.parent))


@dataclass(frozen=True)
class Installation:
    folder: Path

    @classmethod
    def of_profile(cls, profile: str) -> Installation:
        """In local data: on Windows a profile roams, and is copied at every sign-in.

        The names are short because some libraries' paths come near Windows' limit of 260 letters.
        """
        if sys.platform == "win32":
            local = Path(os.environ["LOCALAPPDATA"])
        elif sys.platform == "darwin":
            local = Path.home() / "Library" / "Application Support"
        else:
            local = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        key = hashlib.sha256(os.fsencode(Path(profile).resolve())).hexdigest()[:6]
        return cls(local / "floodxai" / key)

    @property
    def log(self) -> Path:
        return self.folder / "setup.log"

    @property
    def _mark(self) -> Path:
        return self.folder / "ready.json"

    def current(self) -> tuple[Environment | None, Contents]:
        try:
            mark = json.loads(self._mark.read_text(encoding="utf-8"))
            return Environment(self.folder / mark["environment"]), Contents(**mark["contents"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None, Contents()

    def state(self) -> Literal["missing", "outdated", "ready"]:
        environment, contents = self.current()
        if not environment or not environment.python.is_file():
            return "missing"
        if contents.base_python and not Path(contents.base_python).is_file():
            return "missing"
        return "ready" if environment.current_code() == environment.code else "outdated"

    def in_use(self) -> AbstractContextManager[None]:
        """While this is held, a set-up leaves the files of the present backend in place."""
        environment, _ = self.current()
        return locks.shared(environment.folder) if environment else nullcontext()

    def unused_environment(self) -> Environment:
        folders = (self.folder / f"env-{number}" for number in itertools.count(1))
        return Environment(next(folder for folder in folders if not folder.exists()))

    def switch_to(self, environment: Environment, contents: Contents) -> None:
        mark = {"environment": environment.folder.name, "contents": asdict(contents)}
        _replace(self._mark, json.dumps(mark))

    def tidy(self) -> None:
        """Delete what is replaced or unfinished. What a tool is running from waits its turn."""
        current, _ = self.current()
        for environment in map(Environment, self.folder.glob("env-*")):
            if locks.is_in_use(environment.folder, program=environment.python):
                continue
            stale = {environment.folder}
            if environment == current:
                stale = set(environment.folder.glob("code-*")) - {environment.current_code()}
            for folder in stale:
                shutil.rmtree(folder, ignore_errors=True)


def _replace(file: Path, text: str) -> None:
    draft = file.with_suffix(".new")
    with draft.open("w", encoding="utf-8") as stream:
        print(text, file=stream, flush=True)
        os.fsync(stream.fileno())
    draft.replace(file)
