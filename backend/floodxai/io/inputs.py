"""All the data that a run's inputs stand for, so that no output replaces any of it."""

import html
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from floodxai.io import geopackage
from floodxai.io.ownership import Record, related_files
from floodxai.io.paths import plain_sidecar, split_layer, with_layer

_PART_ENDINGS = (".shx", ".dbf", ".prj", ".cpg", ".tfw", ".hdr", ".csvt")
_VRT_SOURCE = re.compile(r"<(?:SourceFilename|SourceDataset|SrcDataSource)[^>]*>([^<]+)<", re.I)
# As in NETCDF:"rain.nc":tp or GPKG:tiles.gpkg:dem.
_SUBDATASET = re.compile(r'\w{2,}:"?(.+?)"?:[^:]+')


class InputData:
    """Files are told apart by the file system's identity, which sees through links and case."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._layers: dict[object, list[str | None]] = {}
        self._whole_files: set[object] = set()
        self.styles_and_legends: set[Path] = set()
        for path in paths:
            file, layer = split_layer(path)
            self._layers.setdefault(_identity(file), []).append(layer)
            if file.is_file():
                self.styles_and_legends |= {
                    plain_sidecar(with_layer(file.resolve(), layer), ending)
                    for ending in (".qml", ".why.json")
                }
            for part in _parts(path):
                self._add_whole(part)

    def holds(self, output: Path) -> bool:
        """Whether writing ``output`` would replace an input. A new layer beside one does not."""
        file, layer = split_layer(output)
        if not file.is_file():
            return False
        if _identity(file) in self._whole_files:
            return True
        read = self._layers.get(_identity(file), [])
        if not (read and layer and geopackage.is_geopackage(file)):
            return bool(read)
        return any(layer.lower() in _layers_meant(file, each) for each in read)

    def _add_whole(self, file: Path) -> None:
        if file.is_file() and _identity(file) not in self._whole_files:
            self._whole_files.add(_identity(file))
            for source in _vrt_sources(file):
                self._add_whole(source)


def _identity(file: Path) -> object:
    status = file.stat()
    # Some network drives number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else file.resolve()


def _parts(path: Path) -> Iterator[Path]:
    """The other files that are read with ``path``, or that belong to it. Some may not exist."""
    file, layer = split_layer(path)
    if file.is_dir():
        yield from file.rglob("*")
        return
    yield from (file.with_suffix(ending) for ending in _PART_ENDINGS)
    yield from _vrt_sources(file)
    yield from related_files(path)
    yield from Record(file.resolve().parent).side_files(with_layer(file.resolve(), layer))


def _vrt_sources(file: Path) -> Iterator[Path]:
    # GDAL lists neither a vector VRT's sources nor those of a VRT inside another.
    if file.suffix.lower() == ".vrt":
        for escaped in _VRT_SOURCE.findall(file.read_text(encoding="utf-8", errors="replace")):
            name = html.unescape(escaped).strip()
            if subdataset := _SUBDATASET.fullmatch(name):
                name = subdataset[1]
            yield from (file.resolve().parent / name, Path(name))


def _layers_meant(file: Path, layer: str | None) -> list[str]:
    """With no layer named, a reader takes the only one, or the one called after the file."""
    if layer:
        return [layer.lower()]
    with suppress(sqlite3.Error):
        layers = geopackage.list_layers(file)
        if file.stem.lower() not in layers:
            return [file.stem.lower(), *layers]
    return [file.stem.lower()]
