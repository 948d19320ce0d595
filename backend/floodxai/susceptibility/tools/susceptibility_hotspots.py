from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.cell_shares import known_shares, zonal_means
from floodxai.io.frames import index_of
from floodxai.io.outputs import TableOutput
from floodxai.io.rasters import open_raster
from floodxai.io.styles import Categories
from floodxai.io.vectors import read_vector
from floodxai.report import charts, maps
from floodxai.report.words import frame_table
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result, Section
from floodxai.runtime.tool import tool
from floodxai.susceptibility import hotspots, methods
from floodxai.susceptibility.map_raster import BANDS, with_caveat

FEWEST_ZONES, ADVISED_ZONES = 8, 30
# The mean of a sliver along the map's edge says nothing of its zone.
_LEAST_ASSESSED_SHARE = 0.1
_ADDED_COLUMNS = ("susceptibility", "scored_share", "gi_z", "gi_p", "gi_q", "gi_bin", "hotspot")
_STYLE = Categories(
    [(label, colour, label) for label, colour in reversed(hotspots.CLASSES)], "hotspot"
)
_HEADINGS = {
    "susceptibility": "Mean score",
    "scored_share": "Share scored",
    "gi_z": "z",
    "gi_q": "Corrected p",
}


class Parameters(declare.Reported):
    susceptibility: Path = declare.raster("Susceptibility", "A map; its first band is used.")
    zones: Input = declare.vector("Zones", "Districts, townships or a grid.", geometry=["polygon"])
    neighbours: int | None = declare.option(
        "Nearest neighbours",
        "Use this many nearest zones. By default, the zones that touch.",
        None,
        minimum=1,
    )
    output: Path = declare.table_output(
        "Hot spots",
        "The zones with their mean score, share scored, Gi* z-score, p, corrected p and class.",
    )


@tool(
    "Susceptibility hot spots",
    group="Susceptibility",
    tags=["getis", "ord", "cluster", "zones"],
    results={
        "hot_spots": "Hot spots at 95% confidence",
        "cold_spots": "Cold spots at 95% confidence",
    },
)
def susceptibility_hotspots(p: Parameters) -> Result:
    """Finds clusters of zones with high or low susceptibility, by Getis-Ord Gi*.

    Significance is corrected for testing many zones at once, by the false discovery rate.

    Source:
        Ord and Getis (1995, doi:10.1111/j.1538-4632.1995.tb00912.x).

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> mapped = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).raster
        >>> zones = "sample/susceptibility/districts.gpkg"
        >>> list(floodxai.susceptibility_hotspots(susceptibility=mapped, zones=zones).table)[-5:]
        ['gi_z', 'gi_p', 'gi_q', 'gi_bin', 'hotspot']
    """
    raster = open_raster(p.susceptibility, "susceptibility map")
    zones = read_vector(p.zones, "zone layer", ["polygon"], numbered=True)
    zones = zones.drop(columns=[name for name in zones if name.lower() in _ADDED_COLUMNS])
    with feedback.step("Averaging each zone", 0, 0.8):
        zones["susceptibility"] = zonal_means(raster, zones.geometry)
        share = known_shares(raster, zones.geometry)
        zones["scored_share"] = share.clip(max=1).round(4)
        is_small = share < _LEAST_ASSESSED_SHARE
        # Permanent water has a class and no score, and is no gap in the map.
        if [band.name for band in raster.bands] == list(BANDS) and is_small.any():
            share[is_small] = known_shares(raster, zones.geometry[is_small], band=2)
    scored = zones["susceptibility"].notna()
    is_sliver = scored & (share < _LEAST_ASSESSED_SHARE)
    feedback.drop("zones", (~scored).sum(), "no cell of the map")
    feedback.drop("zones", is_sliver.sum(), f"under {_LEAST_ASSESSED_SHARE:.0%} lies on the map")
    zones = zones[scored & ~is_sliver].copy()
    if len(zones) < FEWEST_ZONES:
        raise InputError(f"{len(zones)} zones lie on the map, and hot spots need {FEWEST_ZONES}.")
    if len(zones) < ADVISED_ZONES:
        feedback.warn(f"With fewer than {ADVISED_ZONES} zones, the confidence levels are rough.")
    shapes = zones.geometry.to_crs(zones.estimate_utm_crs())
    links = hotspots.neighbourhoods(shapes.to_numpy(), raster.grid.cell_size_m / 2, p.neighbours)
    zones["gi_z"] = hotspots.gi_star(zones["susceptibility"].to_numpy(), links)
    zones["gi_p"], zones["gi_q"], zones["gi_bin"] = hotspots.significance(zones["gi_z"].to_numpy())
    labels = np.array([label for label, _ in hotspots.CLASSES])
    zones["hotspot"] = labels[zones["gi_bin"] + 3]
    hot, cold = int((zones["gi_bin"] >= 2).sum()), int((zones["gi_bin"] <= -2).sum())
    finding = (
        f"Of {len(zones):,} zones, {hot:,} are hot spots and {cold:,} are cold spots at 95% "
        "confidence, after controlling false discoveries."
    )
    values = {"hot_spots": hot, "cold_spots": cold}
    tables = {"output": TableOutput(zones, _STYLE, index=index_of(p.zones))}
    return Result(
        with_caveat(finding, raster),
        values,
        [_section(zones)],
        tables=tables,
        methods=methods.hot_spots(len(zones), p.neighbours),
    )


def _section(zones: pd.DataFrame) -> Section:
    caption = "A hot spot is a zone whose neighbourhood, itself included, scores high."
    drawn = charts.on_axes(caption, (8, 5), maps.draw, zones, _STYLE)
    name, hottest = zones.select_dtypes("str").columns[0], zones.nlargest(15, "gi_z")
    headings = {name: name.capitalize(), **_HEADINGS}
    table = frame_table("The zones with the highest z-scores.", hottest, headings)
    return Section("Hot spots", [drawn, table])
