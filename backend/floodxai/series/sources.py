"""Finds the files that the user means, and opens compressed ones."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from floodxai.io.paths import split_layer
from floodxai.runtime.errors import InputError
from floodxai.series.formats.delivery import Choices, Source

MAX_UNPACKED_BYTES = 2**30
_HEAD_BYTES = 32_768


def list_files(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was only found in a folder. Hidden ones are passed over."""
    files: dict[Path, bool] = {}
    for path in (split_layer(path)[0] for path in paths):
        if not path.is_dir():
            files[path] = False
            continue
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            if file.is_file() and not hidden:
                files.setdefault(file, True)
    return files


@contextmanager
def opened(file: Path, in_folder: bool, choices: Choices, scratch: Path) -> Iterator[Source]:
    path = _unpacked(file, scratch) if file.suffix.lower() == ".gz" else file
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
    try:
        yield Source(path, file, head, choices, in_folder)
    finally:
        if path != file:
            path.unlink()


def _unpacked(file: Path, scratch: Path) -> Path:
    path = scratch / file.stem
    try:
        with gzip.open(file) as packed, path.open("wb") as unpacked:
            while chunk := packed.read(2**22):
                unpacked.write(chunk)
                if unpacked.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(f"{file.name} unpacks to more than 1 GiB. Unpack it yourself.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file.name} cannot be unpacked: {error}.") from None
    return path
