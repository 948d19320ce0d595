"""Writes the names of a result's gauges or basins on the map."""

from qgis.core import (
    QgsMapLayer,
    QgsPalLayerSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

_MOST_SITES, _MOST_ROWS = 60, 5000
# A site has a row for each storm or return period, and is named only once.
_ONCE = 'if(@id = minimum(@id, group_by := "site"), {}, NULL)'
_NAME_OR_ID = """coalesce(nullif("name", ''), "site")"""


def label_sites(layer: QgsMapLayer) -> None:
    """Unless it has labels already, or so many sites that names would bury them."""
    if not isinstance(layer, QgsVectorLayer) or layer.labeling():
        return
    column = layer.fields().indexOf("site")
    if column < 0 or layer.featureCount() > _MOST_ROWS:
        return
    if len(layer.uniqueValues(column, _MOST_SITES + 1)) > _MOST_SITES:
        return
    style, settings = QgsTextFormat(), QgsPalLayerSettings()
    style.setSize(7)
    style.buffer().setEnabled(True)
    style.buffer().setSize(0.6)
    settings.setFormat(style)
    has_names = layer.fields().indexOf("name") >= 0
    settings.fieldName = _ONCE.format(_NAME_OR_ID if has_names else '"site"')
    settings.isExpression, settings.dist = True, 2
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)
