"""Draws one event of a layer that holds several at each place.

The choice is in the layer's symbols and not in its filter, so a tool still gets every event.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from qgis.core import (
    Qgis,
    QgsExpression,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProperty,
    QgsRenderContext,
    QgsSymbolLayer,
    QgsVectorLayer,
)

_VARIABLE = "flood_xai_event"
_COLUMNS = ("event", "storm")
# The first of these that a layer has tells its worst event.
_SIZES = ("flooded", "predicted_peak", "reported", "depth")


def events_of(layer: QgsMapLayer | None) -> list[str]:
    """The names of a layer's events, if it has more than one."""
    if not (column := _column(layer)):
        return []
    values = layer.uniqueValues(layer.fields().indexOf(column))  # type: ignore[union-attr]
    names = sorted(value for value in values if isinstance(value, str))
    return names if len(names) > 1 else []


def shown(layer: QgsMapLayer) -> str:
    """The event that is drawn, or nothing if all are."""
    return QgsExpressionContextUtils.layerScope(layer).variable(_VARIABLE) or ""


def show(layer: QgsVectorLayer, event: str) -> None:
    QgsExpressionContextUtils.setLayerVariable(layer, _VARIABLE, event)
    column = QgsExpression.quotedColumnRef(_column(layer))
    # A legend's symbol has no feature, and is drawn too.
    is_drawn = f"coalesce(@{_VARIABLE}, '') = '' OR @feature IS NULL OR {column} = @{_VARIABLE}"
    for symbol in layer.renderer().symbols(QgsRenderContext()):
        for part in symbol.symbolLayers():
            switch = QgsSymbolLayer.Property.LayerEnabled
            part.setDataDefinedProperty(switch, QgsProperty.fromExpression(is_drawn))
    layer.triggerRepaint()


def show_worst(layer: QgsMapLayer) -> None:
    if not (names := events_of(layer)):
        return
    column, totals = _column(layer), Counter(dict.fromkeys(names, 0))
    if size := next((name for name in _SIZES if name in layer.fields().names()), None):
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes([column, size], layer.fields())
        request.setFilterExpression(f'"{size}" > 0 AND "{column}" IS NOT NULL')
        for feature in layer.getFeatures(request):
            with suppress(TypeError):  # the user's own column of that name may hold text
                totals[feature[column]] += feature[size]
    show(layer, totals.most_common(1)[0][0])


def _column(layer: QgsMapLayer | None) -> str:
    if not (isinstance(layer, QgsVectorLayer) and layer.isSpatial()):
        return ""
    return next((name for name in _COLUMNS if name in layer.fields().names()), "")
