"""The files that a path means. It may be a folder or a pattern, or name a layer as QGIS does.

``data.gpkg|layername=roads`` is the layer ``roads`` of ``data.gpkg``.
"""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import InMemory, Input
from floodxai.runtime.result import in_sentence

Source = TypeVar("Source", bound=Input)

_LAYER_MARK = "|layername="
_WILDCARDS = "*?["
# Office keeps a ~$ file beside each document that it has open.
_HIDDEN_PREFIXES = (".", "~$")


def split_layer(path: Input) -> tuple[Path, str | None]:
    """The file and the layer. An object in memory has only its name."""
    file, _, layer = str(path).partition(_LAYER_MARK)
    return Path(file), layer or None


def with_layer(file: Path, layer: str | None) -> Path:
    return Path(f"{file}{_LAYER_MARK}{layer}") if layer else file


def plain_sidecar(path: Path, ending: str) -> Path:
    """The usual name of a file that belongs to ``path`` or its layer: ``map.tif``, ``map.qml``."""
    file, layer = split_layer(path)
    own_layer = f"_{layer}" if layer and layer != file.stem else ""
    return file.with_name(file.stem + own_layer + ending)


sidecar_namer: ContextVar[Callable[[Path, str], Path]] = ContextVar(
    "sidecar_namer", default=plain_sidecar
)


def sidecar(path: Path, ending: str) -> Path:
    """Where to write a file that belongs to ``path``. In a run, never over someone else's file."""
    return sidecar_namer.get()(path, ending)


def expand(
    paths: Iterable[Source], *, endings: Sequence[str] = (), recursive: bool = True
) -> dict[Source | Path, bool]:
    """Each file that the paths mean, once and in order, and whether it was only found in a folder.

    A file that is named, or matched by a wildcard, is taken whatever its ending, and keeps its
    layer. A folder gives those of its files that have one of the lower-case ``endings``, if any
    are given, and are not hidden. A reader may pass over a file that was only found, but should
    refuse one that was named. An object in memory counts as a file that was named.
    """
    files: dict[Any, bool] = {}
    named: list[Sequence[Input]] = [matches(p) if isinstance(p, Path) else [p] for p in paths]
    for path in chain.from_iterable(named):
        if isinstance(path, InMemory) or not path.is_dir():
            files[path] = False
            continue
        inside = [
            file
            for file in _visible(path, "**/*" if recursive else "*")
            if file.is_file() and file.name.lower().endswith(tuple(endings) or "")
        ]
        if not inside:
            wanted = f"{' or '.join(endings)} file" if endings else "files"
            raise InputError(f"The folder {path.name} holds no {wanted}.")
        for file in inside:
            files.setdefault(file, True)
    return files


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what its wildcards match, which Windows shells leave alone.

    A file or folder whose name really holds ``[`` or ``*`` is never taken for a pattern.
    """
    file, layer = split_layer(path)
    if file.exists():
        return [path]
    folder = next((parent for parent in file.parents if parent.is_dir()), file.parent)
    pattern = str(file.relative_to(folder))
    if not any(wildcard in pattern for wildcard in _WILDCARDS):
        raise InputError(f"There is no file {file}.")
    try:
        found = _visible(folder, pattern)
    except ValueError:  # such as ** inside a name
        found = []
    if not found:
        raise InputError(f"There is no file that matches {file}.")
    return [with_layer(match, layer) for match in found]


def all_matches(path: Path, label: str) -> list[Path]:
    """As ``matches``, made absolute, for the input that ``label`` names in messages."""
    try:
        return matches(path.expanduser().absolute())
    except InputError as error:
        raise InputError(f"{label}: {in_sentence(str(error))}") from None


def only_match(path: Path, label: str) -> Path:
    first, *others = all_matches(path, label)
    if others:
        raise InputError(
            f"{label} takes one file, but {path.name} matches {len(others) + 1}, such as "
            f"{first.name} and {others[0].name}. Name one."
        )
    return first


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.glob(pattern)
        if not any(part.startswith(_HIDDEN_PREFIXES) for part in path.relative_to(folder).parts)
    )
