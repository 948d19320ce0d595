"""Finds a Python that can build the backend's environment."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .process import NO_WINDOW, BackendError

# The pinned libraries have wheels for these; the newest is tried first.
VERSIONS = ("3.13", "3.12", "3.11")

_CHECK = (
    "import ensurepip, ssl, sys, venv; print(sys.version_info >= (3, 11) and sys.maxsize > 2**32)"
)
_ADVICE = {
    "win32": "Install Python 3.13 (64-bit) from python.org or the Microsoft Store",
    "darwin": "Install Python 3.13 from python.org, or with 'brew install python@3.13'",
    "linux": "Install Python with its venv module, as with 'sudo apt install python3-venv'",
}


def find_python(environment: Mapping[str, str], chosen: str = "") -> str:
    for candidate in [chosen] if chosen else dict.fromkeys(_candidates(environment)):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [candidate, "-I", "-c", _CHECK]
            tried = subprocess.run(
                command, env=environment, capture_output=True, timeout=60, creationflags=NO_WINDOW
            )
            if tried.stdout.strip() == b"True":
                return candidate
    found = f"{chosen} is not" if chosen else "This computer has no"
    advice = _ADVICE.get(sys.platform, _ADVICE["linux"])
    raise BackendError(
        f"{found} 64-bit Python 3.11 or later that can make environments. {advice}, and try again."
    )


def _candidates(environment: Mapping[str, str]) -> Iterator[str]:
    """Never sys.executable, which may be QGIS itself. QGIS's own Python comes last, as a base."""
    local = Path(environment.get("LOCALAPPDATA", ""), "Programs", "Python")
    programs = Path(environment.get("PROGRAMFILES", ""))
    places: list[Path] = []
    for version in VERSIONS:
        if found := shutil.which(f"python{version}", path=environment.get("PATH")):
            yield found
        short = "Python" + version.replace(".", "")
        places += [local / short / "python.exe", programs / short / "python.exe"]
        places += [
            Path(folder, f"python{version}") for folder in ("/opt/homebrew/bin", "/usr/local/bin")
        ]
        places += [Path(f"/Library/Frameworks/Python.framework/Versions/{version}/bin/python3")]
    places += [Path(sys.prefix, "python.exe"), Path(sys.prefix, "bin", "python3")]
    yield from (str(place) for place in places if place.is_absolute() and place.is_file())
    if found := shutil.which("py" if os.name == "nt" else "python3", path=environment.get("PATH")):
        yield found
