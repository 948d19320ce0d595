"""Reads the attributions that the backend stored with a layer. It touches no interface."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsExpression,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsPointXY,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRectangle,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QDate, QDateTime

Record = dict[str, Any]

PREFIX, BASE = "why_", "why_base"
_MOST_RECORDS = 200


@dataclass(frozen=True)
class Legend:
    """The contents of a layer's .why.json."""

    file: Path
    explains: str
    scale: str
    features: list[dict[str, str]]
    related: Mapping[str, str]

    def beside(self, role: str) -> str | None:
        """The source of a related output, if it is still there."""
        source = str(self.file.parent / self.related.get(role, ""))
        return source if Path(source.partition("|")[0]).is_file() else None


def legend_of(layer: QgsMapLayer) -> Legend | None:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not (layer.isValid() and layer.isSpatial() and parts.get("path")):
        return None
    data, own = Path(parts["path"]), parts.get("layerName")
    is_default_layer = own in (None, "", data.stem, f"layer_{data.stem}")
    stem = data.stem if is_default_layer else f"{data.stem}_{own}"
    # The longer name is used where the usual one was taken, as by map.tif beside map.gpkg.
    file = data.with_name(f"{stem}_{data.suffix.removeprefix('.')}.why.json")
    if not file.is_file():
        file = data.with_name(f"{stem}.why.json")
    try:
        read = json.loads(file.read_text(encoding="utf-8"))
        return Legend(file, read["explains"], read["scale"], read["features"], read["related"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def reader_at(layer: QgsMapLayer, legend: Legend, near: QgsRectangle) -> Callable[[], list[Record]]:
    """A function that reads what lies in ``near``, in the layer's CRS. Any thread may call it."""
    if isinstance(layer, QgsRasterLayer):
        sources = [layer.source(), *filter(None, [legend.beside("values")])]
        return lambda: _cell(sources, near.center())
    source = QgsVectorLayerFeatureSource(layer)

    def nearest() -> list[Record]:
        click = QgsGeometry.fromPointXY(near.center())
        found = [
            (f.geometry().distance(click), f) for f in source.getFeatures(QgsFeatureRequest(near))
        ]
        least = min((distance for distance, _ in found), default=math.inf)
        # One place may have many rows: a segment's events, or a gauge's storms.
        return [_record(f) for distance, f in found if distance == least <= near.width()][
            :_MOST_RECORDS
        ]

    return nearest


def rows_of_site(source: str, site: Any) -> list[Record]:
    table = QgsVectorLayer(source, "", "ogr", QgsVectorLayer.LayerOptions(False))
    request = QgsFeatureRequest().setFilterExpression(
        QgsExpression.createFieldEqualityExpression("site", str(site))
    )
    return [_record(feature) for feature in table.getFeatures(request)]


def number(value: Any) -> float | None:
    """A CSV's cells come as text."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def _cell(sources: list[str], point: QgsPointXY) -> list[Record]:
    record = {}
    for source in sources:
        raster = QgsRasterLayer(source, "", "gdal", QgsRasterLayer.LayerOptions(False))
        provider = raster.dataProvider()
        for band in range(1, raster.bandCount() + 1):
            record[provider.bandDescription(band)] = provider.sample(point, band)[0]
    return [record] if number(record.get(BASE)) is not None else []


def _record(feature: QgsFeature) -> Record:
    def plain(value: Any) -> Any:
        if QgsVariantUtils.isNull(value):
            return None
        return value.toString("yyyy-MM-dd") if isinstance(value, (QDate, QDateTime)) else value

    return {name: plain(value) for name, value in feature.attributeMap().items()}
