"""Hands layers to the backend as the user sees them, not as they are on disk."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405: writes, never parses

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProviderRegistry,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

_TABLE_FILES = (".csv", ".tsv", ".txt", ".xlsx")
_LAYER_FILES = (".gpkg", ".shp", ".geojson", ".parquet")


def _decoded(layer: QgsMapLayer) -> dict[str, str]:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())


def _file_in(folder: Path, name: str, extension: str) -> Path:
    folder.mkdir()
    return folder / ((re.sub(r"[^\w -]", "_", name)[:80] or "layer") + extension)


def original_file(layer: QgsVectorLayer) -> str | None:
    """The layer's own file, if the file holds all that the user sees.

    This matters most for CSV: QGIS's reader drops leading zeros and takes a title for the header.
    """
    parts = _decoded(layer)
    file = Path(parts.get("path") or "")
    changed = layer.isModified() or layer.subsetString()
    added_fields = layer.fields().count() != layer.dataProvider().fields().count()
    if changed or added_fields or not file.is_file() or parts.get("geometryType"):
        return None
    if layer.isSpatial():
        same_crs = layer.crs() == layer.dataProvider().crs()
        if not same_crs or file.suffix.lower() not in _LAYER_FILES or parts.get("layerId"):
            return None
    elif file.suffix.lower() not in _TABLE_FILES + _LAYER_FILES:
        return None
    named = file.suffix.lower() in (".gpkg", ".xlsx") and parts.get("layerName")
    return str(file.absolute()) + (f"|layername={named}" if named else "")


def features(
    source: QgsProcessingFeatureSource, name: str, folder: Path, context: QgsProcessingContext
) -> str:
    """Write features to a GeoPackage, with their selection, filter, edits and assigned CRS."""
    file = _file_in(folder, name, ".gpkg")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "GPKG", "features"
    # The layer may have a field called fid whose values repeat.
    options.layerOptions = ["FID=floodxai_fid"]
    writer = QgsVectorFileWriter.create(
        str(file),
        source.fields(),
        source.wkbType(),
        source.sourceCrs(),
        context.transformContext(),
        options,
    )
    # The backend repairs invalid geometries, and says so.
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    written = all(map(writer.addFeature, source.getFeatures(QgsFeatureRequest(), unchecked)))
    problem = writer.errorMessage()
    del writer
    if not written or problem:
        raise QgsProcessingException(f"The layer {name} could not be exported: {problem}")
    return str(file)


def raster(layer: QgsRasterLayer, folder: Path) -> str:
    """The raster's own file, or a copy if QGIS has given it another CRS or nodata."""
    provider = layer.dataProvider()
    bands = range(1, layer.bandCount() + 1)
    own_nodata = any(
        provider.userNoDataValues(band)
        or (provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band))
        for band in bands
    )
    source = Path(layer.source())
    is_file = layer.providerType() == "gdal" and source.exists()
    if is_file and layer.crs() == provider.crs() and not own_nodata:
        return str(source.absolute())
    if not provider.xSize():
        raise QgsProcessingException(f"{layer.name()} is a picture service, not a grid of values.")
    file = _file_in(folder, source.stem if is_file else layer.name(), ".tif")
    _copy_raster(layer, file)
    _keep_band_names(layer, file)
    return str(file)


def _copy_raster(layer: QgsRasterLayer, file: Path) -> None:
    provider = layer.dataProvider().clone()
    pipe = QgsRasterPipe()
    pipe.set(provider)
    outcome = QgsRasterFileWriter(str(file)).writeRaster(
        pipe,
        provider.xSize(),
        provider.ySize(),
        provider.extent(),
        layer.crs(),
        layer.transformContext(),
    )
    if outcome != Qgis.RasterFileWriterResult.Success:
        raise QgsProcessingException(f"The layer {layer.name()} could not be exported.")


def _keep_band_names(layer: QgsRasterLayer, file: Path) -> None:
    root = Element("PAMDataset")
    for band in range(1, layer.bandCount() + 1):
        entry = SubElement(root, "PAMRasterBand", band=str(band))
        SubElement(entry, "Description").text = layer.dataProvider().bandDescription(band)
    Path(f"{file}.aux.xml").write_text(tostring(root, encoding="unicode"), encoding="utf-8")
