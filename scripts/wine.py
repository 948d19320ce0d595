"""A Windows under Wine whose user is José, and whose only Python is laid out as OSGeo4W's is.

It imitates the layout of a Windows QGIS, without QGIS. Wine is not Windows.
"""

import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from scripts import conda

USER = "José"
_MOST_SECONDS = 30 * 60
_SWITCHED_OFF = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox"
# Wine's own versions lack functions that micromamba and the wheels call.
_CPP_RUNTIME = ("msvcp140", "vcruntime140", "vcruntime140_1")
_MICROSOFTS = ("ucrtbase", *_CPP_RUNTIME)
_SITECUSTOMIZE = 'import os\nos.add_dll_directory(r"C:\\OSGeo4W\\bin")\n'
_PROCESS_PRNG = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


class Windows:
    def __init__(self, folder: Path) -> None:
        self.drive = folder / "drive_c"
        self.home = self.drive / "users" / USER
        self.qgis_python = self.drive / "OSGeo4W/apps/Python312/python.exe"
        host_only = ("DISPLAY", "OPENBLAS_", "PYTHON", "PIP_FIND_LINKS", "XDG_")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(host_only)},
            "WINEPREFIX": str(folder),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"{_SWITCHED_OFF}=;{','.join(_MICROSOFTS)}=n,b",
            "WINEPATH": r"C:\OSGeo4W\bin",
            "OSGEO4W_ROOT": r"C:\OSGeo4W",
            "LANG": "C.UTF-8",
            "USER": USER,
        }
        # A crash opens a dialog that nobody will close.
        self._deadline = threading.Timer(_MOST_SECONDS, self.shut_down)
        self._deadline.daemon = True
        self._deadline.start()
        self.run("winecfg", "-v", "win10").check_returncode()
        # Wine links Documents and the like to the real home folder.
        for link in filter(Path.is_symlink, list((self.drive / "users").rglob("*"))):
            link.unlink()
        self._add_process_prng()
        self._add_osgeo4w()

    def path(self, path: Path) -> str:
        return "C:\\" + "\\".join(path.relative_to(self.drive).parts)

    def start(self, *words: Any, folder: Path | None = None, **variables: str) -> Any:
        """Paths among the words are given as Windows sees them."""
        command = [self.path(word) if isinstance(word, Path) else word for word in words]
        return subprocess.Popen(
            ["wine", *command],
            cwd=folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *words: Any, **options: Any) -> subprocess.CompletedProcess[str]:
        with self.start(*words, **options) as process:
            said = process.stdout.read()
        return subprocess.CompletedProcess(words, process.returncode, said)

    def shut_down(self) -> None:
        self._deadline.cancel()
        subprocess.run(["wineserver", "--kill"], env=self.environment)

    def _add_process_prng(self) -> None:
        """Wheels written in Rust import this function, which Wine 8 lacks."""
        library = self.drive / "windows/system32/bcryptprimitives.dll"
        if not library.exists():
            (exports := self.drive / "prng.def").write_text(_PROCESS_PRNG)
            link = ["ld", "-m", "i386pep", "--shared", "-e", "0", "-o", str(library), str(exports)]
            subprocess.run(link, check=True)

    def _add_osgeo4w(self) -> None:
        """SQLite and the C++ runtime are in OSGeo4W\\bin, which only this Python knows of."""
        python, shared = self.qgis_python.parent, self.drive / "OSGeo4W/bin"
        shutil.copytree(conda.python("3.12", platform="win-64"), python)
        shared.mkdir()
        shutil.move(python / "Library/bin/sqlite3.dll", shared)
        system = self.drive / "windows/system32"
        shutil.copy(python / "ucrtbase.dll", system)
        for name in _CPP_RUNTIME:
            shutil.copy(python / f"{name}.dll", shared)
            (system / f"{name}.dll").unlink()
        (python / "Lib/site-packages/sitecustomize.py").write_text(_SITECUSTOMIZE)
