from pathlib import Path

import numpy as np

from floodxai.io.rasters import open_raster
from floodxai.io.tables import write_table
from floodxai.io.vectors import read_vector
from floodxai.io.zonal import zonal_means
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.susceptibility import hotspots
from floodxai.susceptibility.reports.area_report import HOTSPOT_STYLE, hotspot_section

FEWEST_ZONES, ADVISED_ZONES = 8, 30
_ADDED_COLUMNS = ("susceptibility", "gi_z", "gi_p", "gi_q", "gi_bin", "hotspot")


class Parameters(declare.Reported):
    susceptibility: Path = declare.raster("Susceptibility", "A map; its first band is used.")
    zones: Path = declare.vector("Zones", "Districts, townships or a grid.", geometry=["polygon"])
    neighbours: int | None = declare.option(
        "Nearest neighbours",
        "Use this many nearest zones. By default, the zones that touch.",
        None,
        minimum=1,
    )
    output: Path = declare.table_output(
        "Hot spots", "The zones with their mean score, Gi* z-score, p, corrected p and class."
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
    """
    raster = open_raster(p.susceptibility, "susceptibility map")
    zones = read_vector(p.zones, "zone layer", ["polygon"])
    zones = zones.drop(columns=[name for name in zones if name.lower() in _ADDED_COLUMNS])
    with feedback.step("Averaging each zone", 0, 0.8):
        zones["susceptibility"] = zonal_means(raster, zones.geometry)
    scored = zones["susceptibility"].notna()
    feedback.drop("zones", (~scored).sum(), "no cell of the map")
    zones = zones[scored].copy()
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
    write_table(zones, p.output, HOTSPOT_STYLE)
    hot, cold = int((zones["gi_bin"] >= 2).sum()), int((zones["gi_bin"] <= -2).sum())
    finding = (
        f"Of {len(zones):,} zones, {hot:,} are hot spots and {cold:,} are cold spots at 95% "
        "confidence, after controlling false discoveries."
    )
    return Result(finding, {"hot_spots": hot, "cold_spots": cold}, [hotspot_section(zones)])
