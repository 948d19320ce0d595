"""The parameters that the road tools share."""

from floodxai.roads import factors
from floodxai.runtime import parameters as declare


def sea_level() -> float:
    help = "In the DEM's datum. Lower ground open to the edge is sea."
    return declare.option("Sea level", help, 0.0, unit="m")


def highest_ground() -> float | None:
    help = "Higher cells, such as buildings, are left out."
    return declare.option("Highest ground", help, None, unit="m")


def flood_depth() -> float:
    help = "From this depth a road is flooded."
    return declare.option("Flood depth", help, factors.FLOOD_DEPTH_M, unit="m", minimum=0.001)


def _picker(label: str, help: str, default: str) -> str:
    return declare.column(f"{label} column", help, default, of="table")


class EventColumns(declare.Reported):
    """The column pickers of a tool that reads a road events ``table``."""

    segment_column: str = _picker("Segment", "The segment's id.", "segment")
    event_column: str = _picker("Event", "The event's name.", "event")
    depth_column: str = _picker("Depth", "The greatest depth of water, in metres.", "depth")
    max_1hr_column: str = _picker("Max_1HR", "Peak hourly rain, in mm.", "Max_1HR")
    max_1hr_2_column: str = _picker("Max_1HR_2", "Rain in the 2 hours before.", "Max_1HR_2")
    max_1hr_72_column: str = _picker("Max_1HR_72", "Rain in the 72 hours before.", "Max_1HR_72")
    rh_count_column: str = _picker("RH_Count", "Hours of rain.", "RH_Count")
    max_1td_column: str = _picker("Max_1TD", "Peak tide, in metres.", "Max_1TD")
    td_count_column: str = _picker("TD_Count", "Hours of high tide.", "TD_Count")
    ev_column: str = _picker("EV", "Elevation, in metres.", "EV")
    dtw_column: str = _picker("DTW", "Depth to water, in centimetres.", "DTW")
    twi_column: str = _picker("TWI", "Topographic wetness index.", "TWI")

    def headers(self) -> dict[str, str]:
        keys = ("segment", "event", "depth", *factors.NAMES)
        return {key: getattr(self, f"{key.lower()}_column") for key in keys}
