"""Finds QGIS 3.40 or later; run as a script, installs conda-forge's if there is none."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from scripts import conda

OLDEST = (3, 40)
CONDA_VERSION = os.environ.get("FLOODXAI_QGIS_VERSION", "")
PREFIX = conda.CACHE / f"qgis-{CONDA_VERSION or '3.44'}"


def find_qgis() -> Path | None:
    """The folder that holds qgis_process. FLOODXAI_QGIS_VERSION asks for a conda-forge version."""
    if (PREFIX / "bin" / "qgis_process").exists():
        return PREFIX / "bin"
    if CONDA_VERSION or not (found := shutil.which("qgis_process")):
        return None
    environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen"}
    said = subprocess.run([found, "--version"], capture_output=True, text=True, env=environment)
    version = re.search(r"QGIS (\d+)\.(\d+)", said.stdout)
    return Path(found).parent if version and tuple(map(int, version.groups())) >= OLDEST else None


def main() -> None:
    if not find_qgis() and conda.PROGRAM:
        package = PREFIX.name.replace("-", "=")
        print(f"Installing conda-forge's {package} into {PREFIX}", flush=True)
        conda.create(PREFIX, package)
    if found := find_qgis():
        print(f"Testing with the QGIS in {found}")
        return
    print(
        "Found neither QGIS 3.40+ nor micromamba, mamba or conda: the QGIS tests will be skipped."
    )
    sys.exit(1 if os.environ.get("CI") else 0)


if __name__ == "__main__":
    main()
