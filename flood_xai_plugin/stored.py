"""Reads the attributions that the backend stored with a layer. It touches no interface."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsExpression,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsPointXY,
    QgsRasterLayer,
    QgsRectangle,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt

from . import side_files

Record = dict[str, Any]

PREFIX, BASE = "why_", "why_base"
_MOST_RECORDS = 5000


@dataclass(frozen=True)
class Legend:
    """The contents of a layer's .why.json. Those of release 0.1.0 have no causes or classes."""

    file: Path
    explains: str
    scale: str
    features: list[dict[str, str]]
    related: Mapping[str, str]
    causes: Mapping[str, str] = field(default_factory=dict)
    classes: Mapping[str, float] = field(default_factory=dict)
    step: int = 1

    def beside(self, role: str) -> str | None:
        """The source of a related output, if it is still there."""
        source = str(self.file.parent / self.related.get(role, ""))
        return source if Path(source.partition("|")[0]).is_file() else None


@dataclass(frozen=True)
class Found:
    """A catchment's records are its floods, and ``daily`` their attributions by day.

    Those of a site with a frequency curve are its return periods.
    """

    legend: Legend
    records: list[Record]
    layer_id: str = ""
    daily: list[Record] = field(default_factory=list)
    annual_floods: list[Record] = field(default_factory=list)


def legend_of(layer: QgsMapLayer) -> Legend | None:
    file = side_files.file_of(layer, side_files.WHY)
    read = side_files.read(file)
    if file and {"explains", "scale", "features", "related"} <= set(read):
        known = ("explains", "scale", "features", "related", "causes", "classes", "step")
        return Legend(file, **{name: read[name] for name in known if name in read})
    if side_files.about(layer).get("tool") == "forecast-roads" and isinstance(
        layer, QgsVectorLayer
    ):
        # A water balance has no attributions, but its columns say what closes a road.
        return Legend(Path(), "", "value", [], {})
    return None


def reader_at(layer: QgsMapLayer, legend: Legend, near: QgsRectangle) -> Callable[[], Found | None]:
    """A function that reads what lies in ``near``, in the layer's CRS. Any thread may call it."""
    layer_id = layer.id()
    if isinstance(layer, QgsRasterLayer):
        sources = [layer.source(), *filter(None, [legend.beside("values")])]
        return lambda: _with_related(legend, _cell(sources, near.center()), layer_id)
    source = QgsVectorLayerFeatureSource(layer)

    def nearest() -> Found | None:
        click = QgsGeometry.fromPointXY(near.center())
        found = [
            (f.geometry().distance(click), f) for f in source.getFeatures(QgsFeatureRequest(near))
        ]
        least = min((distance for distance, _ in found), default=math.inf)
        # One place may have many rows: a segment's events, or a gauge's storms.
        own = [f for distance, f in found if distance == least <= near.width()]
        return _with_related(legend, list(map(_record, own[:_MOST_RECORDS])), layer_id)

    return nearest


def _with_related(legend: Legend, records: list[Record], layer_id: str) -> Found | None:
    if not records:
        return None

    def related(role: str) -> list[Record]:
        source = legend.beside(role)
        return rows_of_site(source, records[0]["site"]) if source else []

    if "events" in legend.related and not legend.beside("events"):
        raise FileNotFoundError(f"{legend.related['events']} is no longer beside the layer.")
    floods = related("events") or records
    return Found(legend, floods, layer_id, related("daily"), related("annual_floods"))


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
        if isinstance(value, QDateTime):
            has_zone = value.timeSpec() != Qt.TimeSpec.LocalTime
            return value.toString("yyyy-MM-dd HH:mm t" if has_zone else "yyyy-MM-dd HH:mm")
        return value.toString("yyyy-MM-dd") if isinstance(value, QDate) else value

    return {name: plain(value) for name, value in feature.attributeMap().items()}
