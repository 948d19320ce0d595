"""Unpacks zip, tar and gzip files, which are known by their content whatever they are called."""

import gzip
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from floodxai.runtime.errors import InputError

ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_ZIP, _COMPRESSED = b"PK\x03\x04", (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_BLOCK = 2**20


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def is_archive(start: bytes) -> bool:
    """``start`` is the file's ``first_bytes``."""
    return start.startswith((_ZIP, *_COMPRESSED)) or start[257:262] == b"ustar"


def unpack(archive: Path, folder: Path, endings: Sequence[str]) -> list[Path]:
    """The members with one of the endings. They lose their folders, so none can land elsewhere."""
    room, files = shutil.disk_usage(folder).free // 2, dict[Path, None]()
    try:
        for full_name, content in _members(archive):
            name = re.sub(r"[^\w.-]", "_", PurePosixPath(full_name.replace("\\", "/")).name)
            if name.startswith(".") or not name.lower().endswith(tuple(endings)):
                continue
            path = folder / name
            if path.exists():
                path = folder / str(len(files)) / name
                path.parent.mkdir()
            with path.open("wb") as file:
                while block := content.read(_BLOCK):
                    if (room := room - file.write(block)) < 0:
                        raise InputError(f"{archive.name} unpacks to over half of the free disk.")
            files[path] = None
    except (
        *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile),
        *(zlib.error, EOFError, NotImplementedError),
    ) as error:
        raise InputError(f"{archive.name} cannot be unpacked: {error}") from None
    return list(files)


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    if first_bytes(archive).startswith(_ZIP):
        with zipfile.ZipFile(archive) as zipped:
            for entry in (entry for entry in zipped.infolist() if not entry.is_dir()):
                if entry.flag_bits & 1:
                    raise InputError(f"{archive.name} needs a password. Unpack it first.")
                with zipped.open(entry) as opened:
                    yield entry.filename, opened
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive, "r|*") as members:
            for member in members:
                if member.isfile() and (content := members.extractfile(member)):
                    yield member.name, content
    else:
        with gzip.open(archive) as single:
            yield archive.name.removesuffix(".gz"), single
