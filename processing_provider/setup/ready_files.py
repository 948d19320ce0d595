"""A folder of what a set-up downloaded, with its checksums, for computers that have no network."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..process import BackendError
from .platforms import Platform
from .steps import Steps

_BLOCK_BYTES = 2**20


def save(files: Iterable[Path], folder: Path, platform: Platform, steps: Steps) -> None:
    """The checksums are those of the originals, so a copy that goes wrong here shows too."""
    lines = []
    for file in sorted(files):
        steps.stop_if_cancelled()
        shutil.copyfile(file, folder / file.name)
        lines.append(f"{_checksum(file)}  {file.name}\n")
    _list_in(folder, platform).write_text("".join(lines), encoding="utf-8")


def checked(folder: Path, platform: Platform, steps: Steps) -> list[Path]:
    """The files that were saved for this platform, once each is seen to be whole."""
    if not (listing := _list_in(folder, platform)).is_file():
        raise BackendError(
            f"{folder} holds no ready files for {platform.title}, or lacks their list, "
            f'{listing.name}. Make them by setting up such a computer with "Save the files to".'
        )
    files, faults = [], []
    for line in listing.read_text(encoding="utf-8", errors="replace").splitlines():
        steps.stop_if_cancelled()
        checksum, _, name = line.partition("  ")
        files.append(file := folder / name)
        if not name:
            faults.append(f"{listing.name} is damaged")
        elif not file.is_file():
            faults.append(f"{name} is missing")
        elif _checksum(file) != checksum:
            faults.append(f"{name} is damaged")
    if faults:
        others = f" (the first of {len(faults)} faults)" if len(faults) > 1 else ""
        raise BackendError(f"In {folder}, {faults[0]}{others}. Copy the ready files again.")
    return files


def _list_in(folder: Path, platform: Platform) -> Path:
    return folder / f"files-{platform.name}.sha256"


def _checksum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
