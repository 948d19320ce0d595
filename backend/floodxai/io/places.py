"""The places that a warning is about, as a layer that the user can edit and hand back."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from floodxai.io.outputs import TableOutput
from floodxai.io.paths import sidecar
from floodxai.io.styles import Categories, vector_qml
from floodxai.runtime.feedback import Places

_WARNING_COLOUR = "#d55e00"


def places_table(places: Places) -> TableOutput:
    def rows() -> Any:
        import geopandas

        return geopandas.GeoDataFrame.from_features(_features(places), crs=4326)

    return TableOutput(rows)


def write_places(places: Places, beside: Path) -> Path:
    """As GeoJSON, since a rerun can tell that such a file was edited, and then leaves it alone."""
    path = sidecar(beside, f"_{places.name}.geojson")
    collection = {"type": "FeatureCollection", "features": _features(places)}
    path.write_text(json.dumps(collection, indent=1, ensure_ascii=False), encoding="utf-8")
    style = Categories([(None, _WARNING_COLOUR, places.label)], "place")
    sidecar(path, ".qml").write_text(vector_qml("Point", style, "triangle"), encoding="utf-8")
    return path


def _features(places: Places) -> list[Mapping[str, Any]]:
    return [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": {k: v for k, v in row.items() if k not in ("longitude", "latitude")},
        }
        for row in places.rows
    ]
