"""Which files a model was made from, so that they can be found again and shown to be unchanged.

A model may be shared, so it holds no absolute path: only each file's name, size and digest, and
the way to it from the model if it is near. Where other files lie is noted in the user's own cache.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field, field_validator

from floodxai.io.paths import split_layer, with_layer
from floodxai.learn.model_file import Record
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input

_MOST_STEPS_UP = 2
# The files beside it that change how a file is read.
_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".tfw", ".hdr", ".gpkg-wal")
# Such a file only points at others, of which its digest says nothing.
_VIRTUAL = re.compile(rb"<(VRTDataset|OGRVRT|GDAL_W|GDALTileIndex|WCS_GDAL)|gdal_streamed_alg")


class InputFile(Record):
    """``path`` leads from the model's folder, or is the bare name. No digest: not to be reused."""

    path: str
    layer: str | None = None
    size: int = 0
    sha256: str = Field(default="", pattern="^([0-9a-f]{64})?$")

    @field_validator("path")
    @classmethod
    def _stays_near(cls, path: str) -> str:
        if not _is_near(path):
            raise ValueError("a path leads far from the model")
        return path

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def key(self) -> str:
        """Copies under other names are other factors, so the name counts too."""
        return hashlib.sha256(f"{self.sha256} {self.name}".encode()).hexdigest()

    def is_at(self, file: Path) -> bool:
        with suppress(OSError):
            is_alike = file.is_file() and file.stat().st_size == self.size
            return bool(self.sha256) and is_alike and _digest(file) == self.sha256
        return False


Role = Literal[
    "dem",
    "factor_stack",
    "extra_factors",
    "class_factors",
    "vector_factors",
    "study_area",
    "rivers",
    "inflows",
    "inventory",
    "surveyed_area",
    "permanent_water",
]


class Reading(Record):
    """How the files were read. Nothing here can name a file."""

    elevation_unit: str = "auto"
    inflow_area_column: str = "area_km2"
    class_columns: list[str] = Field(default_factory=list)
    flood_values: list[str] = Field(default_factory=list)
    dry_values: list[str] = Field(default_factory=list)
    label_column: str | None = None
    all_flooded: bool = False


class Provenance(Record):
    files: dict[Role, list[InputFile]] = Field(default_factory=dict)
    reading: Reading = Reading()

    def seen_from(self, folder: Path, places: Mapping[str, Path]) -> "Provenance":
        """As it is saved in ``folder``. ``places`` says where the files are, by their keys."""

        def moved(entry: InputFile) -> InputFile:
            if entry.key not in places:
                return entry
            way = _way(places[entry.key], folder.resolve())
            if way is None:
                _note_place(entry, places[entry.key])
            return entry.model_copy(update={"path": way or entry.name})

        files = {role: list(map(moved, entries)) for role, entries in self.files.items()}
        return self.model_copy(update={"files": files})


def describe(
    inputs: Mapping[Role, Sequence[Input]],
) -> tuple[dict[Role, list[InputFile]], dict[str, Path]]:
    """The inputs as a model holds them, and where each is now, by its key."""
    files: dict[Role, list[InputFile]] = {}
    places = {}
    for role, sources in inputs.items():
        for source in sources:
            file, layer = split_layer(source)
            entry = InputFile(path=re.sub(r"[\\:]", "_", file.name), layer=layer)
            if not isinstance(source, InMemory) and (digest := _digest(file)):
                entry = entry.model_copy(update={"size": file.stat().st_size, "sha256": digest})
                places[entry.key] = file.parent.resolve() / file.name
            files.setdefault(role, []).append(entry)
    return files, places


def find_all(
    files: Mapping[Role, Sequence[InputFile]], folder: Path | None, places: Mapping[str, Path]
) -> dict[str, list[Path]]:
    """The same files as ``describe`` was given, or an error that names those that are not."""
    found: dict[str, list[Path]] = {}
    lost = []
    for role, entries in files.items():
        for entry in entries:
            if path := _find(entry, folder, places):
                feedback.say(f"Using {path}, as the model did.")
                found.setdefault(role, []).append(path)
            else:
                lost.append(f"{entry.name} ({role})")
    if lost:
        raise InputError(
            f"Of the model's inputs, these have changed or cannot be found: {', '.join(lost)}. "
            f"Give them. With a DEM or a factor stack, give all: {', '.join(files)}."
        )
    return found


def _find(entry: InputFile, folder: Path | None, places: Mapping[str, Path]) -> Path | None:
    """The unchanged file: by the way from the model's ``folder``, or where this user had it."""
    for file in _candidates(entry, folder, places):
        if entry.is_at(file):
            return with_layer(file, entry.layer)
    return None


def _candidates(
    entry: InputFile, folder: Path | None, places: Mapping[str, Path]
) -> Iterator[Path]:
    if not entry.sha256:
        return
    if entry.key in places:
        yield places[entry.key]
    if folder:
        file = Path(os.path.normpath(folder.resolve() / entry.path))
        if file.is_file() and not file.resolve().is_relative_to(folder.resolve()):
            feedback.warn(f"The model names a file outside its own folder: {file.resolve()}.")
        yield file
    with suppress(OSError):
        yield Path(os.fsdecode(_note_of(entry).read_bytes()))


def _digest(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open("rb") as stream:
        if _VIRTUAL.search(stream.read(4096)):
            return ""
    whole = hashlib.sha256()
    for part in (file, *map(file.with_suffix, _PARTS)):
        if part.is_file() and part.stat().st_size:
            with part.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()


def _is_near(path: str) -> bool:
    parts = PurePosixPath(path).parts
    is_relative = not path.startswith("/") and not re.search(r"[\\:\0]", path)
    return is_relative and parts.count("..") <= _MOST_STEPS_UP


def _way(file: Path, folder: Path) -> str | None:
    """None unless both are in one project: the way from further up would spell out its place."""
    shared = next((up for up in (folder, *folder.parents) if file.is_relative_to(up)), None)
    if shared is None or shared == Path(shared.anchor) or shared in Path.home().parents:
        return None
    if shared == Path.home() != folder:
        return None
    way = Path(os.path.relpath(file, folder)).as_posix()
    return way if _is_near(way) else None


def _note_of(entry: InputFile) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("floodxai") / "inputs" / entry.key


def _note_place(entry: InputFile, file: Path) -> None:
    # Without a cache the file is merely asked for again.
    with suppress(OSError):
        _note_of(entry).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _note_of(entry).write_bytes(os.fsencode(file))
