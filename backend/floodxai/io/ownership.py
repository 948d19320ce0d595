"""Whose each file is: an input's, one that Flood XAI wrote for an output, or someone else's.

A hidden record in the folder gives each side file's output and checksum. A file that is not in
the record, such as one from release 0.1.0, counts only if its content shows whose it is.
"""

import hashlib
import html
import itertools
import json
import re
import shlex
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from floodxai.io import geopackage
from floodxai.io.geopackage import is_geopackage, list_layers
from floodxai.io.paths import plain_sidecar, split_layer, with_layer
from floodxai.runtime.inputs import TABLE_EXTENSIONS

RECORD_NAME = ".floodxai.json"
_QML_START = '<qgis version="3.40" styleCategories="Symbology"><pipe>'
_ABOUT_START = '{\n "format_version": 1,\n "title":'
_REPORT_COMMAND = re.compile(r"<pre>(floodxai [^<]*)</pre>.*<footer>Flood XAI ", re.DOTALL)
_MAX_RECOGNISED_BYTES = 2**26


class Record:
    """The side files of one folder, and of the output folders in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries = self._read()

    def may_replace(self, file: Path, output: Path, beside: Path) -> bool:
        """Whether ``file``, named after ``beside``, is free or is still what ``output`` left."""
        if not file.exists():
            return not file.is_symlink()
        if not file.is_file():
            return False
        entry = self._entries.get(self._key(file))
        if entry is None:
            return _is_recognised(file, output, beside)
        # Of a GeoPackage only our layer is replaced, and opening one can change its bytes.
        is_replaceable = is_geopackage(file) or entry["sha256"] == _checksum(file)
        return self._is_for(entry, output) and is_replaceable

    def side_files(self, output: Path) -> list[Path]:
        """The files that were written for ``output`` and still exist."""
        keys = [key for key, entry in self._entries.items() if self._is_for(entry, output)]
        return [self.folder / key for key in keys if (self.folder / key).is_file()]

    def is_anothers(self, file: Path, output: Path) -> bool:
        """Whether ``file`` is known to have been written for another output."""
        entry = self._entries.get(self._key(file))
        return entry is not None and not self._is_for(entry, output)

    def is_unchanged(self, file: Path) -> bool:
        if self._entries[self._key(file)]["sha256"] != _checksum(file):
            return False
        # A rerun keeps layers that the user added, so the checksum may include them.
        return not is_geopackage(file) or not (
            Path(f"{file}-wal").exists() or len(list_layers(file)) > 1
        )

    def update(self, outputs: Mapping[Path, Path | None]) -> None:
        """Note the output that each file was written for; None for a file that is one itself."""
        written = {
            self._key(file): {"output": self._key(output), "sha256": _checksum(file)}
            for file, output in outputs.items()
            if output
        }
        # Read again and at the last moment, since other runs may have written here.
        recorded, replaced = self._read(), set(map(self._key, outputs))
        entries = written | {
            key: entry
            for key, entry in recorded.items()
            if key not in replaced and (self.folder / key).exists()
        }
        if not entries:
            (self.folder / RECORD_NAME).unlink(missing_ok=True)
        elif entries != recorded:
            draft = self.folder / f"{RECORD_NAME}.{uuid.uuid4().hex}"
            try:
                draft.write_text(json.dumps(entries, indent=1, sort_keys=True), encoding="utf-8")
                draft.replace(self.folder / RECORD_NAME)
            finally:
                draft.unlink(missing_ok=True)

    def _read(self) -> dict[str, dict[str, str]]:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads((self.folder / RECORD_NAME).read_text(encoding="utf-8"))
            return {
                key: {"output": str(entry["output"]), "sha256": str(entry["sha256"])}
                for key, entry in stored.items()
                # A record that came with someone else's folder cannot reach outside it.
                if (self.folder / key).resolve().is_relative_to(self.folder.resolve())
            }
        return {}

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _is_for(self, entry: Mapping[str, str], output: Path) -> bool:
        return _whole_name(self.folder / entry["output"]) == _whole_name(output)


def related_files(output: Path) -> list[Path]:
    """The files that an output's legend names, such as the values behind its attributions."""
    legend = plain_sidecar(output, ".why.json")
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        names = json.loads(_text(legend))["related"].values()
        return [split_layer(legend.parent / name)[0] for name in names]
    return []


def _whole_name(output: Path) -> Path:
    """``a.gpkg`` and ``a.gpkg|layername=a`` are one output."""
    file, layer = split_layer(output)
    return with_layer(file, layer or file.stem)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _text(file: Path) -> str:
    is_readable = file.is_file() and file.stat().st_size < _MAX_RECOGNISED_BYTES
    return file.read_text(encoding="utf-8", errors="replace") if is_readable else ""


def _is_recognised(file: Path, output: Path, beside: Path) -> bool:
    if output.is_dir():
        return _is_sample_file(file, output)
    if file.suffix == ".qml":
        return _text(file).startswith(_QML_START)
    if file.suffix == ".html":
        return _is_report_of(file, output)
    data, _ = split_layer(beside)
    if file.name.endswith(".about.json"):
        text = _text(file)
        return text.startswith(_ABOUT_START) and f'"suffix": "{data.suffix.lower()}"' in text
    # map.why.json does not say whether it describes map.tif or map.gpkg.
    namesakes = {data.with_suffix(ending) for ending in (".tif", *TABLE_EXTENSIONS)} - {data}
    is_only_candidate = not any(map(Path.exists, namesakes))
    if file.name.endswith(".why.json"):
        return is_only_candidate and _is_legend(file)
    if file in related_files(beside):
        return is_only_candidate
    is_our_raster = file.suffix == ".tif" and (
        _text(file.with_suffix(".qml")).startswith(_QML_START)
        or _is_legend(file.with_suffix(".why.json"))
    )
    # A raster with a report of its own was some run's main output.
    is_side_raster = is_our_raster and not plain_sidecar(file, "_report.html").exists()
    return is_side_raster and data.exists()


def _is_legend(file: Path) -> bool:
    return _text(file).startswith('{\n "format_version": 1,\n "explains":')


def _is_report_of(file: Path, output: Path) -> bool:
    if command := _REPORT_COMMAND.search(_text(file)):
        with suppress(ValueError):
            words = shlex.split(html.unescape(command[1]))
            return any(
                flag.endswith("-output") and PureWindowsPath(value).name == output.name
                for flag, value in itertools.pairwise(words)
            )
    return False


def _is_sample_file(file: Path, folder: Path) -> bool:
    """The sample's README names its workflows and is written last, so a newer file was edited."""
    readme = folder / "README.txt"
    text, workflow = _text(readme), file.relative_to(folder).parts[0]
    is_listed = text.startswith("SIMULATED DATA. ") and (file == readme or f"{workflow}/" in text)
    return is_listed and file.stat().st_mtime_ns <= readme.stat().st_mtime_ns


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
    record, own = Record(file.resolve().parent), with_layer(file.resolve(), layer)
    # The legend beside an input sites.csv may be that of an output sites.gpkg.
    if not record.is_anothers(plain_sidecar(own, ".why.json"), own):
        yield from related_files(path)
    yield from record.side_files(own)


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
