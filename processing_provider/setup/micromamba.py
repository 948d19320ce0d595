"""Brings a Python from conda-forge, with the SQLite, OpenMP and C++ libraries that wheels need.

QGIS's own Python will not do as a base: on Windows it finds SQLite only inside QGIS, on macOS it
may be 3.9, and it goes when QGIS is upgraded.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..process import BackendError
from .platforms import Platform
from .steps import Steps

VERSION, BUILD = "2.9.0", "0"
RELEASE = f"https://github.com/mamba-org/micromamba-releases/releases/download/{VERSION}-{BUILD}"
_CHECKSUMS = Path(__file__).with_name("micromamba.sha256")


def file_name(platform: Platform) -> str:
    return f"micromamba-{platform.name}"


def fetch_python(prefix: Path, files: Path, platform: Platform, steps: Steps) -> None:
    """Make the environment from the network, and leave in ``files`` what it was made from."""
    steps.begin("Downloading micromamba", percents=(1, 3))
    release = steps.host.environment.get("FLOODXAI_MICROMAMBA_MIRROR") or RELEASE
    program = steps.host.download(f"{release.rstrip('/')}/{file_name(platform)}")
    (files / file_name(platform)).write_bytes(program)
    with _cache_folder(steps.work) as cache:
        steps.begin("Downloading and installing Python", percents=(3, 12))
        channel = ["--override-channels", "--channel", "conda-forge"]
        _create(prefix, [*channel, *platform.conda_packages], files, cache, platform, steps)
        for archive in _archives(cache.rglob("*")):
            shutil.copyfile(archive, files / archive.name)


def unpack_python(prefix: Path, saved: list[Path], platform: Platform, steps: Steps) -> None:
    """Make the environment from what ``fetch_python`` left, with no network."""
    if not (archives := _archives(saved)):
        raise BackendError(
            'The ready files hold no Python. Give a "Python to build on" of the version that '
            "they were saved with."
        )
    steps.begin("Installing Python", percents=(3, 12))
    with _cache_folder(steps.work) as cache:
        copies = [str(shutil.copyfile(archive, cache / archive.name)) for archive in archives]
        _create(prefix, ["--offline", *copies], archives[0].parent, cache, platform, steps)


def _archives(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.name.endswith((".conda", ".tar.bz2"))]


def _create(
    prefix: Path, packages: list[str], files: Path, cache: Path, platform: Platform, steps: Steps
) -> None:
    program = steps.work / ("micromamba.exe" if sys.platform == "win32" else "micromamba")
    program.write_bytes(_verified(files / file_name(platform)))
    program.chmod(0o700)
    variables = {
        "CONDA_PKGS_DIRS": str(cache / "pkgs"),
        "MAMBA_ROOT_PREFIX": str(cache),
        "MAMBA_REGISTER_ENVS": "false",
    }
    if sys.platform == "win32":
        # micromamba needs the C++ runtime, and the only one may be in QGIS's folders.
        variables["PATH"] = os.environ["PATH"]
    options = ["--yes", "--no-pyc", "--always-copy", "--platform", platform.name]
    # Its advice, such as to activate the environment, is not for the plugin's user.
    command = [program, "create", *options, "--prefix", prefix, *packages]
    steps.run(command, variables=variables, log_only=True)


def _verified(file: Path) -> bytes:
    program = file.read_bytes()
    line = f"{hashlib.sha256(program).hexdigest()}  {file.name}"
    if line not in _CHECKSUMS.read_text(encoding="ascii").splitlines():
        raise BackendError(
            f"{file.name} is not micromamba {VERSION}: its checksum differs, so it was not run. "
            "A proxy or a sign-in page may have answered in its place."
        )
    return program


@contextmanager
def _cache_folder(work: Path) -> Iterator[Path]:
    """On Windows micromamba cannot read packages from a path such as C:\\Users\\José."""
    needs_ascii = sys.platform == "win32" and not str(work).isascii()
    parent = Path(os.environ["PROGRAMDATA"]) if needs_ascii else work
    prefix = f"floodxai-{work.parent.name}-"
    for left_by_a_kill in parent.glob(f"{prefix}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    cache = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        yield cache
    finally:
        shutil.rmtree(cache, ignore_errors=True)
