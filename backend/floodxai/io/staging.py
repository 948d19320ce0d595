"""Outputs appear whole or not at all.

A run writes into hidden folders beside its destinations, on the same file system, and the files
are renamed into place only once all of them are finished.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from floodxai.io.paths import split_layer
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

# GDAL would show the previous raster's statistics and overviews from these.
_STALE_ENDINGS = (".aux.xml", ".ovr")


class Staging:
    def __init__(self) -> None:
        self.folders: dict[Path, Path] = {}
        self._made_parents: list[Path] = []

    def redirect(self, destination: Path) -> Path:
        """Where to write so that the file ends up at ``destination``."""
        file, _ = split_layer(destination)
        staged = self._folder_for(file.parent) / destination.name
        staged_file, _ = split_layer(staged)
        if _is_geopackage(file) and not staged_file.exists():
            _copy_database(file, staged_file)
        return staged

    def destination(self, staged: Path) -> Path:
        return next(
            parent / staged.relative_to(folder)
            for parent, folder in self.folders.items()
            if staged.is_relative_to(folder)
        )

    def files(self) -> list[tuple[Path, Path]]:
        """Every file written so far, with its destination."""
        staged = (path for folder in self.folders.values() for path in sorted(folder.rglob("*")))
        return [(path, self.destination(path)) for path in staged if path.is_file()]

    def publish(self) -> None:
        # A GeoPackage can be locked, so it goes first: then a refusal has changed nothing.
        for staged, destination in sorted(self.files(), key=lambda f: not _is_geopackage(f[1])):
            _put_in_place(staged, destination)

    def discard(self) -> None:
        for folder in self.folders.values():
            shutil.rmtree(folder.parent, ignore_errors=True)
        for parent in sorted(self._made_parents, reverse=True):
            with suppress(OSError):
                parent.rmdir()

    def _folder_for(self, parent: Path) -> Path:
        if parent not in self.folders:
            self._made_parents += [p for p in (parent, *parent.parents) if not p.exists()]
            try:
                parent.mkdir(parents=True, exist_ok=True)
                hidden = Path(tempfile.mkdtemp(prefix=".floodxai-", dir=parent))
            except OSError as error:
                raise InputError(f"Cannot write to {parent}: {error.strerror}.") from None
            self.folders[parent] = hidden / "outputs"
            # If this process has to be killed, its parent removes the folder.
            feedback.emit({"type": "staging", "path": str(hidden)})
            self.folders[parent].mkdir()
        return self.folders[parent]


_current: ContextVar[Staging | None] = ContextVar("staging", default=None)


@contextmanager
def staging() -> Iterator[Staging]:
    """Publish what was written if the block succeeds, and leave no trace if it does not."""
    area = Staging()
    token = _current.set(area)
    try:
        yield area
        area.publish()
    finally:
        _current.reset(token)
        area.discard()


def final_path(staged: Path) -> Path:
    """Where a file that is being written will end up."""
    area = _current.get()
    return area.destination(staged) if area else staged


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Room for working files on the main output's disk; the system's may be small, or memory."""
    area = _current.get()
    beside = next(iter(area.folders.values())).parent if area and area.folders else None
    with tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _is_geopackage(file: Path) -> bool:
    return file.suffix.lower() == ".gpkg" and file.is_file() and file.stat().st_size > 0


def _copy_database(source: Path, target: Path) -> None:
    # One SQLite transaction, which is safe while QGIS has the file open; a rename is not.
    def refuse_to_wait(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program is writing to it")

    try:
        with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
            reader.backup(writer, progress=refuse_to_wait)
    except sqlite3.Error as error:
        raise InputError(f"Cannot add a layer to {target.name}: {error}.") from None


def _put_in_place(staged: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if _is_geopackage(destination):
        _copy_database(staged, destination)
        return
    staged.replace(destination)
    for ending in _STALE_ENDINGS:
        destination.with_name(destination.name + ending).unlink(missing_ok=True)
