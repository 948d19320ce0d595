"""Outputs appear whole or not at all, and replace nothing but what they were asked to.

A run writes into hidden folders beside its destinations, on the same file system, and the files
are published only once all of them are finished.
"""

import itertools
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock

from floodxai.io import publishing
from floodxai.io.ownership import InputData, Record
from floodxai.io.paths import plain_sidecar, sidecar_namer, split_layer, with_layer
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

_PREFIX, _NEW, _OLD, _LOCK = ".floodxai-", "outputs", "previous", "lock"
# A folder without a lock shows only by its age that its run is over.
_UNLOCKED_KEPT_SECONDS = 7 * 86_400
# GDAL would show the previous raster's statistics and overviews from these.
_GDAL_CACHE_ENDINGS = (".aux.xml", ".ovr")


class Staging:
    def __init__(self, inputs: InputData) -> None:
        self.folders: dict[Path, Path] = {}
        self._inputs = inputs
        self._records: dict[Path, Record] = {}
        self._outputs: list[Path] = []
        # Each side file, with the output or side file that it is named after.
        self._named_after: dict[Path, Path] = {}
        self._made_parents: list[Path] = []
        self._locks = ExitStack()

    def redirect(self, destination: Path) -> Path:
        """Where to write so that the file ends up at ``destination``."""
        file, layer = split_layer(destination)
        folder = self._folder_for(file.parent)
        publishing.check_replaceable(destination)
        if not file.is_dir():
            for side_file in self._records[file.parent].side_files(destination):
                publishing.check_replaceable(side_file)
        self._outputs.append(destination)
        return with_layer(folder / file.name, layer)

    def destination(self, staged: Path) -> Path:
        return next(
            parent / staged.relative_to(folder)
            for parent, folder in self.folders.items()
            if staged.is_relative_to(folder)
        )

    def holds(self, path: Path) -> bool:
        """Whether a file that is being written has a destination."""
        return any(path.is_relative_to(folder) for folder in self.folders.values())

    def sidecar(self, staged: Path, ending: str) -> Path:
        """A side file's usual name, unless a file that is not ours to replace has it.

        Then ``map_report.html`` becomes ``map_tif_report.html``. A style has no other name under
        which QGIS would find it.
        """
        folder = split_layer(staged)[0].parent
        if folder not in self.folders.values():
            return plain_sidecar(staged, ending)
        beside = self.destination(staged)
        for file in _candidate_names(beside, ending):
            is_named_already = self._named_after.get(file) == beside
            if is_named_already or ending == ".qml" or self._is_free(file, beside):
                self._named_after[file] = beside
                break
        return folder / file.name

    def publish(self) -> None:
        files = {
            self.destination(staged): staged
            for folder in self.folders.values()
            for staged in sorted(folder.rglob("*"))
            if staged.is_file()
        }
        named = {split_layer(output)[0] for output in self._outputs}
        owners = {file: self._owner(file) for file in files if file not in named}
        # Again, because a file may have been saved or edited during the run.
        for file, owner in list(owners.items()):
            if not self._may_replace(file, owner, beside=self._named_after.get(file, owner)):
                if file.suffix != ".qml":
                    raise InputError(
                        f"{file} would be overwritten, and is an input, was edited or was not "
                        f"written for {owner.name}. Move it, or choose another name for the output."
                    )
                feedback.say(f"Kept your own style, {file.name}.")
                del files[file], owners[file]
        stale = self._stale_files(written=set(files))
        aside = {file: self._aside(file) for file in (*files, *stale)}
        publishing.publish(files, stale, aside)
        for parent, record in self._records.items():
            here = [file for file in files if self._parent_of(file) == parent]
            # The outputs are in place. Without the record, a rerun is only more careful.
            with suppress(OSError):
                record.update({file: owners.get(file) for file in here})

    def discard(self) -> None:
        self._locks.close()
        for folder in self.folders.values():
            shutil.rmtree(folder.parent, ignore_errors=True)
        for parent in sorted(self._made_parents, reverse=True):
            with suppress(OSError):
                parent.rmdir()

    def _is_free(self, file: Path, beside: Path) -> bool:
        if file in self._named_after or file in self._outputs:
            return False
        return self._may_replace(file, self._owner(beside), beside)

    def _may_replace(self, file: Path, owner: Path, beside: Path) -> bool:
        record = self._records[self._parent_of(owner)]
        return not self._inputs.holds(file) and record.may_replace(file, owner, beside)

    def _owner(self, path: Path) -> Path:
        """The output that a file is written for."""
        while path in self._named_after:
            path = self._named_after[path]
        parent = self._parent_of(path)
        nearby = [output for output in self._outputs if split_layer(output)[0].parent == parent]
        return next((output for output in nearby if path.is_relative_to(output)), nearby[0])

    def _stale_files(self, written: set[Path]) -> set[Path]:
        """What an earlier run left beside the outputs that are now replaced, and is untouched."""
        stale = set()
        for output in self._outputs:
            if (file := split_layer(output)[0]) in written:
                record = self._records[file.parent]
                stale |= set(filter(record.is_unchanged, set(record.side_files(output)) - written))
        stale -= self._inputs.styles_and_legends
        rasters = [file for file in written | stale if file.suffix.lower() in (".tif", ".tiff")]
        stale |= {Path(f"{file}{ending}") for file in rasters for ending in _GDAL_CACHE_ENDINGS}
        return {file for file in stale if file.is_file() and not self._inputs.holds(file)}

    def _parent_of(self, path: Path) -> Path:
        return next(parent for parent in split_layer(path)[0].parents if parent in self.folders)

    def _aside(self, file: Path) -> Path:
        parent = self._parent_of(file)
        return self.folders[parent].with_name(_OLD) / file.relative_to(parent)

    def _folder_for(self, parent: Path) -> Path:
        if parent not in self.folders:
            self._made_parents += [p for p in (parent, *parent.parents) if not p.exists()]
            try:
                parent.mkdir(parents=True, exist_ok=True)
                _clear_abandoned(parent)
                hidden = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            except OSError as error:
                raise InputError(f"Cannot write to {parent}: {error.strerror}.") from None
            self.folders[parent], self._records[parent] = hidden / _NEW, Record(parent)
            # If this process has to be killed, its parent removes the folder.
            feedback.emit({"type": "staging", "path": str(hidden)})
            # The system frees the lock when its process dies. Some network drives have no locks.
            with suppress(OSError, NotImplementedError):
                self._locks.enter_context(FileLock(hidden / _LOCK, blocking=False))
            self.folders[parent].mkdir()
        return self.folders[parent]


_current: ContextVar[Staging | None] = ContextVar("staging", default=None)


@contextmanager
def staging(inputs: InputData | None = None) -> Iterator[Staging]:
    """Publish what was written if the block succeeds, and leave no trace if it does not."""
    area = Staging(inputs or InputData())
    area_token, namer_token = _current.set(area), sidecar_namer.set(area.sidecar)
    try:
        yield area
        area.publish()
    finally:
        sidecar_namer.reset(namer_token)
        _current.reset(area_token)
        area.discard()


def final_path(staged: Path) -> Path:
    """Where a file that is being written will end up."""
    area = _current.get()
    return area.destination(staged) if area and area.holds(staged) else staged


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Room for working files on the main output's disk; the system's may be small, or memory."""
    area = _current.get()
    beside = next(iter(area.folders.values())).parent if area and area.folders else None
    with tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _candidate_names(output: Path, ending: str) -> Iterator[Path]:
    yield plain_sidecar(output, ending)
    extension = split_layer(output)[0].suffix.removeprefix(".")
    yield plain_sidecar(output, f"_{extension}{ending}")
    for number in itertools.count(2):
        yield plain_sidecar(output, f"_{extension}_{number}{ending}")


def _clear_abandoned(parent: Path) -> None:
    """Remove the hidden folders of killed runs. A live run holds the lock in its own."""
    for hidden in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, NotImplementedError):  # a lock that is held raises TimeoutError
            # A run takes its lock before it makes this folder.
            if hidden.is_symlink() or not (hidden / _NEW).is_dir():
                continue
            is_recent = time.time() - hidden.stat().st_mtime < _UNLOCKED_KEPT_SECONDS
            if is_recent and not (hidden / _LOCK).exists():
                continue
            with FileLock(hidden / _LOCK, blocking=False):
                # A run that was killed while publishing may have moved an old file aside.
                for old in sorted((hidden / _OLD).rglob("*")):
                    if not (home := parent / old.relative_to(hidden / _OLD)).exists():
                        old.replace(home)
            shutil.rmtree(hidden, ignore_errors=True)
