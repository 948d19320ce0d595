"""Reads an algorithm's parameters into the arguments of a backend job."""

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProperty,
    QgsRasterLayer,
    QgsVariantUtils,
    QgsVectorLayer,
)

from . import export


class Arguments:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        folder: Path,
    ) -> None:
        self._algorithm, self._parameters = algorithm, parameters
        self._context, self._folder = context, folder

    def of(self, declared: list[dict[str, Any]]) -> dict[str, Any]:
        """Unset parameters are left out, because QGIS would read them as 0 or as ['']."""
        return {p["name"]: self._value(p) for p in declared if self._is_set(p["name"].upper())}

    def _is_set(self, name: str) -> bool:
        value = self._parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self._context.expressionContext())[0]
        if isinstance(value, (str, list)):
            return value not in ("", [], [""])
        return value is not None and not QgsVariantUtils.isNull(value)

    def _as(self, kind: str, name: str, value: Any = None) -> Any:
        """Read a parameter, or ``value`` in its place, as QGIS reads that kind."""
        read = getattr(self._algorithm, f"parameterAs{kind}")
        return read(self._parameters if value is None else {name: value}, name, self._context)

    def _value(self, p: dict[str, Any]) -> Any:
        name = p["name"].upper()
        kind, multiple = p["kind"], p["multiple"]
        if kind in ("raster_output", "table_output"):
            return _absolute(self._as("OutputLayer", name))
        if kind in ("file_output", "folder_output"):
            return _absolute(self._as("FileOutput", name))
        if kind == "file" and multiple:
            return [_absolute(file) for file in self._as("FileList", name)]
        if kind in ("file", "folder"):
            return _absolute(self._as("File", name))
        if kind == "raster" and multiple:
            layers = enumerate(self._as("LayerList", name))
            return [export.raster(layer, self._folder / f"{name}{i}") for i, layer in layers]
        if kind == "vector" and multiple:
            layers = enumerate(self._as("LayerList", name))
            return [self._whole_layer(layer, self._folder / f"{name}{i}") for i, layer in layers]
        if kind == "column":
            return self._as("Strings" if multiple else "String", name)
        if kind == "option":
            return self._option(p, name)
        return self._layer(p, name)

    def _option(self, p: dict[str, Any], name: str) -> Any:
        if "choices" in p:
            return self._as("EnumStrings" if p["multiple"] else "EnumString", name)
        if p["multiple"]:
            value = self._parameters[name]
            items = value if isinstance(value, list) else self._as("String", name).split(",")
            return [text for item in items if (text := str(item).strip())]
        if p["type"] == "date":
            value = self._parameters[name]
            if isinstance(value, str):
                return value.removesuffix("T00:00:00")
            definition = self._algorithm.parameterDefinition(name)
            date = QgsProcessingParameters.parameterAsDate(definition, value, self._context)
            return date.toString("yyyy-MM-dd")
        kinds = {"boolean": "Boolean", "integer": "Int", "number": "Double", "text": "String"}
        return self._as(kinds[p["type"]], name)

    def _whole_layer(self, layer: QgsVectorLayer, folder: Path) -> str:
        features = QgsProcessingFeatureSource(layer, self._context)
        original = export.original_file(layer)
        return original or export.features(features, layer.name(), folder, self._context)

    def _layer(self, p: dict[str, Any], name: str) -> str:
        given, restricted = self._parameters[name], False
        reference = given
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            reference = given.source
            limited = given.featureLimit >= 0 or bool(given.filterExpression)
            restricted = given.selectedFeaturesOnly or limited
        kind = {"raster": "RasterLayer", "layer": "Layer"}.get(p["kind"], "VectorLayer")
        layer = self._as(kind, name, reference)
        if layer is None:
            raise QgsProcessingException(f"{p['label']}: QGIS cannot open {reference}.")
        if isinstance(layer, QgsRasterLayer):
            return export.raster(layer, self._folder / name)
        if p["kind"] == "layer" and self._as("Boolean", f"{name}_SELECTED"):
            given = QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
        elif not restricted and (original := export.original_file(layer)):
            return original
        features = self._as("Source", name, given)
        return export.features(features, layer.name(), self._folder / name, self._context)


def _absolute(path: str) -> str:
    return str(Path(path).absolute())
