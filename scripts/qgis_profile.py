"""A clean QGIS profile with the built zip installed, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from scripts.build_zip import ROOT, build_zip
from scripts.qgis_install import find_qgis

SETTINGS = """\
[PythonPlugins]
flood_xai=true
processing=true
[qgis]
checkVersion=false
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
[fonts]
downloadMissingFonts=false
"""
_STARTER = """\
import os, runpy, sys, traceback
sys.path.insert(0, {root!r})
try:
    runpy.run_path({script!r})
except Exception:
    traceback.print_exc(file=sys.__stderr__)
    os._exit(1)
os._exit(0)
"""


def install_plugin(folder: Path) -> Path:
    """Build the zip in ``folder`` and unpack it there. Return the folder of plugins."""
    build_zip(folder / "flood_xai.zip")
    with zipfile.ZipFile(folder / "flood_xai.zip") as plugin:
        plugin.extractall(folder / "plugins")
    return folder / "plugins"


class Profile:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder = programs, folder
        install_plugin(folder)
        settings = folder / "profiles/default/QGIS"
        settings.mkdir(parents=True)
        for name in ("QGIS3.ini", "QGIS4.ini"):
            (settings / name).write_text(SETTINGS)
        self.environment = {
            **os.environ,
            "QGIS_CUSTOM_CONFIG_PATH": str(folder),
            "QGIS_PLUGINPATH": str(folder / "plugins"),
            "XDG_DATA_HOME": str(folder / "local"),
            "QT_QPA_PLATFORM": "offscreen",
            "PROJ_NETWORK": "OFF",
            "FLOODXAI_PYTHON": sys.executable,
        }
        if (prefix := programs.parent).joinpath("conda-meta").exists():
            # What activating the conda environment would set.
            self.environment |= {
                "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
                "QGIS_PREFIX_PATH": str(prefix),
                "PYTHONPATH": f"{prefix}/share/qgis/python:{prefix}/share/qgis/python/plugins",
                "PROJ_DATA": str(prefix / "share/proj"),
                "GDAL_DATA": str(prefix / "share/gdal"),
                "GDAL_DRIVER_PATH": str(prefix / "lib/gdalplugins"),
            }

    def call(self, *words: Any, stdin: str = "", **environment: str) -> Any:
        """Run qgis_process with these words, and return the finished process."""
        return subprocess.run(
            [self.programs / "qgis_process", *map(str, words)],
            input=stdin,
            env=self.environment | environment,
            capture_output=True,
            text=True,
        )

    def run(self, algorithm: str, **parameters: Any) -> dict[str, Any]:
        """Run an algorithm (``map_susceptibility``) or a model file, and return its results."""
        name = algorithm if algorithm.endswith(".model3") else f"floodxai:{algorithm}"
        inputs = json.dumps({"inputs": parameters}, default=str)
        done = self.call("run", name, "-", stdin=inputs)
        if done.returncode:
            raise RuntimeError(done.stderr + done.stdout[-2000:])
        return json.loads(done.stdout)["results"]

    def desktop(self, script: Path, seconds: float = 600, **environment: str) -> Any:
        """Start the QGIS desktop under Xvfb and run a Python script, which must end the process."""
        qgis = [self.programs / "qgis", "--nologo", "--noversioncheck", "--code", script]
        return subprocess.run(
            ["xvfb-run", "-a", "-s", "-screen 0 1500x950x24", *qgis],
            env=self.environment | {"QT_QPA_PLATFORM": "xcb"} | environment,
            capture_output=True,
            text=True,
            timeout=seconds,
        )


def main() -> None:
    """Run a script inside a fresh QGIS desktop that has the plugin, then quit."""
    with tempfile.TemporaryDirectory() as folder:
        starter = Path(folder, "start.py")
        starter.write_text(_STARTER.format(script=str(Path(sys.argv[1]).resolve()), root=str(ROOT)))
        done = Profile(find_qgis() or sys.exit("QGIS was not found."), Path(folder)).desktop(
            starter
        )
    sys.exit(done.returncode and done.stdout + done.stderr)


if __name__ == "__main__":
    main()
