"""Gets programs for the tests from conda-forge, and keeps them between runs."""

import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "floodxai"
PROGRAM = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), "")


def create(prefix: Path, *words: str, **variables: str) -> str:
    """Make an environment, and return what the program printed."""
    channel = ["--override-channels", "-c", "conda-forge"]
    command = [PROGRAM, "create", "-y", "-q", "-p", str(prefix), *channel, *words]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def python(version: str, platform: str = "") -> Path:
    """The folder of a bare Python, for this platform or for one such as win-64."""
    prefix = CACHE / "-".join(filter(None, ("python", version, platform)))
    if not any(prefix.glob("conda-meta/python-*.json")):
        create(prefix, f"python={version}", *(["--platform", platform] if platform else []))
    return prefix


def micromamba(version: str, build: str, platform: str) -> Path:
    """The program as it is packaged, which is the file that its makers' release page has.

    An installed copy differs, because its folder is written into it.
    """
    packages = CACHE / f"micromamba-{version}-{build}-{platform}"
    program = "bin/micromamba.exe" if platform == "win-64" else "bin/micromamba"
    pattern = f"**/micromamba-{version}-{build}/**/{program}"
    if not any(packages.glob(pattern)):
        words = [f"micromamba={version}={build}", "--no-deps", "--platform", platform]
        create(packages / "installed", *words, CONDA_PKGS_DIRS=str(packages))
    return next(packages.glob(pattern))
