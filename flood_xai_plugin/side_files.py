"""Reads the JSON files that the backend writes beside an output."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProviderRegistry

from ..processing_provider import loading

WHY, ABOUT = ".why.json", ".about.json"
# The output that outlines unfamiliar land.
HATCHING = "hatching_output"


def file_of(layer: QgsMapLayer, ending: str) -> Path | None:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not (layer.isValid() and layer.isSpatial() and parts.get("path")):
        return None
    data, own = Path(parts["path"]), parts.get("layerName")
    is_default_layer = own in (None, "", data.stem, f"layer_{data.stem}")
    stem = data.stem if is_default_layer else f"{data.stem}_{own}"
    # The longer name is used where the usual one was taken, as by map.tif beside map.gpkg.
    names = f"{stem}_{data.suffix.removeprefix('.')}{ending}", stem + ending
    return next((file for name in names if (file := data.parent / name).is_file()), None)


def read(file: Path | None) -> dict[str, Any]:
    """Nothing, if there is no file or it is damaged."""
    try:
        content = json.loads(file.read_text(encoding="utf-8")) if file else {}
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def about(layer: QgsMapLayer) -> dict[str, Any]:
    """The title, finding, skill, caveat, warnings and date of the run that made a layer."""
    file = file_of(layer, ABOUT)
    record = read(file)
    # map.about.json may be that of map.gpkg, beside a map.tif of the user's own.
    suffix = loading.file_of(layer.source()).suffix.lower()
    return record if record.get("suffix") == suffix else {}


def is_result(layer: QgsMapLayer) -> bool:
    return bool(about(layer) or file_of(layer, WHY))


def is_hatching(layer: QgsMapLayer) -> bool:
    return about(layer).get("output") == HATCHING


def is_to_hand_back(layer: QgsMapLayer) -> bool:
    """The places of a warning, which are for the analyst to edit and not for a map's reader."""
    return loading.file_of(layer.source()).name.endswith("_inflows.geojson")
