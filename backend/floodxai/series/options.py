"""The parameters that the tools on series and sites share."""

from typing import Any

from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.series.variables import VARIABLES


def variable_column(name: str, of: str = "series") -> Any:
    """Declares the parameter ``<name>_column``."""
    help = f"The column with {name}, in {VARIABLES[name].unit} unless it states a unit."
    return declare.column(f"{name.capitalize()} column", help, name, of=of)


class SeriesInput(declare.Parameters):
    """The parameters that every tool on series shares. Add others with ``variable_column``."""

    series: Input = declare.table("Series", "A row per site and date, as import-series writes.")
    site_column: str = declare.column("Site column", "The site's id.", "site", of="series")
    date_column: str = declare.column("Date column", "The date.", "date", of="series")
    precipitation_column: str = variable_column("precipitation")
    temperature_column: str = variable_column("temperature")
    discharge_column: str = variable_column("discharge")
    runoff_column: str = variable_column("runoff")


def column_names(parameters: declare.Parameters) -> dict[str, str]:
    """The values of a tool's ``<name>_column`` parameters, by ``name``."""
    return {
        name.removesuffix("_column"): value
        for name, value in parameters
        if name.endswith("_column") and value
    }


class SiteColumns(declare.Parameters):
    """The column pickers of a tool that declares a parameter ``sites``."""

    site_id_column: str = declare.column(
        "Site column of the sites", "The id that the series use.", "site", of="sites"
    )
    latitude_column: str = declare.column(
        "Latitude column", "Degrees north, if the sites have no geometry.", "latitude", of="sites"
    )
    longitude_column: str = declare.column(
        "Longitude column", "Degrees east, if the sites have no geometry.", "longitude", of="sites"
    )
    area_column: str = declare.column(
        "Area column", "In km², unless it states a unit.", "area_km2", of="sites"
    )
