"""Paths that may name a layer inside a file, as QGIS writes them: ``data.gpkg|layername=roads``."""

from pathlib import Path

_LAYER_MARK = "|layername="


def split_layer(path: Path) -> tuple[Path, str | None]:
    file, _, layer = str(path).partition(_LAYER_MARK)
    return Path(file), layer or None


def sidecar(path: Path, ending: str) -> Path:
    """A file beside ``path`` that belongs to it, or to its layer: ``map.tif``, ``map.qml``."""
    file, layer = split_layer(path)
    own_layer = f"_{layer}" if layer and layer != file.stem else ""
    return file.with_name(file.stem + own_layer + ending)
