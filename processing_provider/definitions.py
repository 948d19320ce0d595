"""Turns a declared parameter into its Processing definition."""

from typing import Any

from qgis import core
from qgis.core import Qgis

from . import labels
from .translation import tr

_GEOMETRY = {
    "point": Qgis.ProcessingSourceType.VectorPoint,
    "line": Qgis.ProcessingSourceType.VectorLine,
    "polygon": Qgis.ProcessingSourceType.VectorPolygon,
}


def definition(p: dict[str, Any], tool: dict[str, Any]) -> core.QgsProcessingParameterDefinition:
    name, label = p["name"].upper(), labels.label_of(p, tool)
    build = _destination if p["output"] else _option if p["kind"] == "option" else _source
    made = build(p, name, label)
    made.setHelp(labels.help_of(p, tool))
    flags = made.flags()
    may_be_empty = p["default"] is None or p["multiple"] or p["kind"] in ("column", "file")
    if may_be_empty and not p["required"]:
        flags |= Qgis.ProcessingParameterFlag.Optional
    if p["advanced"]:
        flags |= Qgis.ProcessingParameterFlag.Advanced
    made.setFlags(flags)
    return made


def selection_switch(p: dict[str, Any]) -> core.QgsProcessingParameterDefinition:
    """QGIS offers "selected features only" for vector inputs, but not where a raster may do too."""
    label = tr("{label}: selected features only").format(label=tr(p["label"]))
    switch = core.QgsProcessingParameterBoolean(f"{p['name'].upper()}_SELECTED", label, False, True)
    switch.setFlags(switch.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return switch


def _file_filter(p: dict[str, Any]) -> str:
    if "extensions" not in p:
        # QGIS's own default is *.*, which refuses a program such as python3.
        return "All files (*)"
    return ";;".join(f"{e[1:].upper()} files (*{e})" for e in p["extensions"])


def _source(p: dict[str, Any], name: str, label: str) -> Any:
    types = Qgis.ProcessingSourceType
    kind, multiple = p["kind"], p["multiple"]
    if kind == "column":
        guess, parent = p["default"] or None, p["parent"].upper()
        return core.QgsProcessingParameterField(name, label, guess, parent, allowMultiple=multiple)
    if multiple:
        listed = {"raster": types.Raster, "vector": types.VectorAnyGeometry, "file": types.File}
        return core.QgsProcessingParameterMultipleLayers(name, label, listed[kind])
    if kind == "raster":
        return core.QgsProcessingParameterRasterLayer(name, label)
    if kind == "vector":
        geometry = [_GEOMETRY[shape] for shape in p["geometry"]]
        return core.QgsProcessingParameterFeatureSource(name, label, geometry)
    if kind == "table":
        return core.QgsProcessingParameterFeatureSource(name, label, [types.Vector])
    if kind == "layer":
        return core.QgsProcessingParameterMapLayer(name, label, types=[types.Raster, types.Vector])
    if kind == "file":
        return core.QgsProcessingParameterFile(
            name, label, defaultValue=p["default"], fileFilter=_file_filter(p)
        )
    if kind == "folder":
        behavior = Qgis.ProcessingFileParameterBehavior.Folder
        return core.QgsProcessingParameterFile(name, label, behavior)
    raise ValueError(f"QGIS has no parameter for a {kind}")


def _option(p: dict[str, Any], name: str, label: str) -> Any:
    default = p["default"]
    if "choices" in p:
        return core.QgsProcessingParameterEnum(
            name, label, p["choices"], p["multiple"], default or None, usesStaticStrings=True
        )
    if p["multiple"]:
        listed = ", ".join(map(str, default or ())) or None
        return core.QgsProcessingParameterString(name, label, listed)
    if p["type"] == "boolean":
        return core.QgsProcessingParameterBoolean(name, label, default)
    if p["type"] == "text":
        return core.QgsProcessingParameterString(name, label, default)
    if p["type"] == "date":
        kind = Qgis.ProcessingDateTimeParameterDataType.Date
        return core.QgsProcessingParameterDateTime(name, label, kind, default)
    kinds = Qgis.ProcessingNumberParameterType
    kind = kinds.Integer if p["type"] == "integer" else kinds.Double
    number = core.QgsProcessingParameterNumber(name, label, kind, default)
    minimum, maximum = p.get("range", (None, None))
    if minimum is not None:
        number.setMinimum(minimum)
    if maximum is not None:
        number.setMaximum(maximum)
    return number


def _destination(p: dict[str, Any], name: str, label: str) -> Any:
    if p["kind"] == "raster_output":
        made = core.QgsProcessingParameterRasterDestination(name, label)
    elif p["kind"] == "table_output":
        made = core.QgsProcessingParameterVectorDestination(name, label)
    elif p["kind"] == "folder_output":
        made = core.QgsProcessingParameterFolderDestination(name, label)
    else:
        made = core.QgsProcessingParameterFileDestination(name, label, _file_filter(p))
    made.setCreateByDefault(not p["advanced"] and p["name"] != "report")
    return made
