"""The variables of a series table."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Variable:
    """``low`` and ``high`` bound what is possible. An amount adds up over a day; others average.

    ``aliases`` are other usual names of its column. Agencies use them with all kinds of units, so
    they count only beside a unit.
    """

    unit: str
    low: float
    high: float
    is_amount: bool = False
    aliases: str = ""

    @property
    def is_stepped(self) -> bool:
        """Whether a file may give it either as a rate or as the amount of each step."""
        return self.is_amount or "/" in self.unit


VARIABLES = {
    "precipitation": Variable(
        "mm", 0, 1900, True, "precip total_precip total_precipitation prcp prec ppt rainfall rain p"
    ),
    "temperature": Variable("°C", -90, 60, aliases="temp air_temperature temperature_2m t"),
    "radiation": Variable("MJ/m²", 0, 50, True, "solar_radiation shortwave_radiation srad"),
    "discharge": Variable("m³/s", 0, 400_000, aliases="flow streamflow q mean_discharge runoff"),
    "runoff": Variable("mm/day", 0, 3000, aliases="specific_discharge discharge flow streamflow q"),
    "level": Variable("cm", -50_000, 600_000, aliases="water_level stage gauge_height gage_height"),
}
# The middle of these stands in where there is no mean temperature.
EXTREMES = {
    "minimum_temperature": replace(VARIABLES["temperature"], aliases=""),
    "maximum_temperature": replace(VARIABLES["temperature"], aliases=""),
}
READINGS = VARIABLES | EXTREMES
ICE_CODE = "ice_code"
