"""How segment-roads and forecast-roads cut their ``roads``."""

import geopandas

from floodxai.roads import factors
from floodxai.roads.segments import segments_of
from floodxai.runtime import parameters as declare


class Cutting(declare.Reported):
    street_column: str | None = declare.column(
        "Street name column", "By default, street or name.", None, of="roads", advanced=False
    )
    bridge_columns: list[str] = declare.column(
        "Bridge and tunnel columns",
        "They mark roads that are not on the ground. By default, bridge and tunnel.",
        [],
        of="roads",
        advanced=False,
    )
    bridge_values: list[str] = declare.option(
        "Bridge and tunnel values", "By default, anything but empty, no, false, F or 0.", []
    )
    length: float = declare.option(
        "Segment length",
        "Each road is cut into equal pieces as close to this as can be.",
        factors.SEGMENT_LENGTH_M,
        unit="m",
        minimum=1,
    )
    width: float = declare.option(
        "Segment width",
        "The width over which rasters are read, and areas are counted.",
        factors.SEGMENT_WIDTH_M,
        unit="m",
        minimum=0.1,
        maximum=200,
    )

    def cut(self, roads: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
        return segments_of(
            roads,
            length_m=self.length,
            width_m=self.width,
            street_column=self.street_column,
            bridge_columns=self.bridge_columns,
            bridge_values=self.bridge_values,
        )
