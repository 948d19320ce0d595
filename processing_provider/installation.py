"""The backend's private environment: whether it is ready, and how it is built."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .locations import ROOT
from .process import BackendError, CancelledError, run_process

_SOURCE_FILES = ("pyproject.toml", "constraints.txt", "README.md", "LICENSE")
_LOG_LINES_SHOWN = 12


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def source_fingerprint() -> str:
    """Changes whenever the plugin brings another backend or other pins."""
    digest = hashlib.sha256((ROOT / "constraints.txt").read_bytes())
    for file in sorted((ROOT / "backend" / "floodxai").rglob("*")):
        if file.suffix in (".py", ".json", ".html"):
            digest.update(file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Installation:
    folder: Path

    @property
    def python(self) -> Path:
        return python_in(self.folder / "environment")

    @property
    def log(self) -> Path:
        return self.folder / "setup.log"

    @property
    def _mark(self) -> Path:
        return self.folder / "ready.json"

    def state(self) -> Literal["missing", "outdated", "ready"]:
        if not (self._mark.is_file() and self.python.is_file()):
            return "missing"
        return "ready" if source_fingerprint() in self._mark.read_text() else "outdated"

    def build(
        self,
        base_python: str,
        extras: Sequence[str],
        environment: Mapping[str, str],
        work: Path,
        tell: Callable[[str, float | None], None],
        is_cancelled: Callable[[], bool],
    ) -> None:
        """Bring the environment up to date, or build it afresh if that fails.

        ``tell`` takes a line and the percent done. Success is marked last, after real imports.
        """
        was_whole = self.state() != "missing"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._mark.unlink(missing_ok=True)
        # pip builds inside the source folder, which must not be the plugin's.
        source = work / "source"
        shutil.copytree(
            ROOT / "backend",
            source / "backend",
            ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"),
        )
        for name in _SOURCE_FILES:
            shutil.copy(ROOT / name, source)
        python = [str(self.python), "-I", "-X", "utf8", "-m"]
        pinned = [
            "--constraint",
            "constraints.txt",
            "--only-binary",
            ":all:",
            # lime has no wheel, and is plain Python.
            "--no-binary",
            "lime",
            "--progress-bar",
            "off",
        ]
        steps = [
            (
                "Creating the environment",
                2,
                [base_python, "-I", "-m", "venv", "--clear", str(self.folder / "environment")],
            ),
            (
                "Downloading and installing",
                5,
                [
                    *python,
                    "pip",
                    "install",
                    "--no-input",
                    *pinned,
                    f".[{','.join(extras)}]" if extras else ".",
                ],
            ),
            ("Loading every library", 85, [*python, "floodxai", "doctor"]),
        ]
        with self.log.open("w", encoding="utf-8", buffering=1) as log:

            def run(title: str, percent: float, command: list[str]) -> None:
                said: list[str] = []

                def hear(line: str) -> None:
                    said.append(line)
                    print(line, file=log)
                    tell(line, percent + (99 - percent) * len(said) / (len(said) + 250))

                hear(f"{title}...")
                if run_process(command, environment, source, hear, is_cancelled):
                    last = "\n".join(said[-_LOG_LINES_SHOWN:])
                    raise BackendError(f"{title} failed. The whole log is {self.log}.\n{last}")

            try:
                for step in steps[was_whole:]:
                    run(*step)
            except BackendError as error:
                if not was_whole or isinstance(error, CancelledError):
                    raise
                tell("The old environment is broken, so it is built afresh.", None)
                for step in steps:
                    run(*step)
        self._mark.write_text(json.dumps({"source": source_fingerprint(), "extras": list(extras)}))
