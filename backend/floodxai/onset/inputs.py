"""The inputs that the three onset tools share."""

from datetime import date
from pathlib import Path

import pandas as pd

from floodxai.onset.station_years import RIVER_VARIABLES, WEATHER, StationYears, station_years
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.series.options import SeriesInput, SiteColumns, column_names, variable_column
from floodxai.series.sites import check_catchment_balance, read_sites, sites_in_order
from floodxai.series.table import read_series
from floodxai.series.variables import ICE_CODE


class OnsetInput(SiteColumns, SeriesInput):
    sites: Path | None = declare.table(
        "Sites", "The gauges' positions, for the map, and optionally their rivers.", None
    )
    level_column: str = variable_column("level")
    radiation_column: str = variable_column("radiation")
    ice_code_column: str = declare.column(
        "Ice code column", "River states, or Form 14 or HYDAT symbols.", ICE_CODE, of="series"
    )
    river_column: str = declare.column("River column", "The river's name.", "river", of="sites")


def read_years(p: OnsetInput, until: date | None = None) -> StationYears:
    variables = (*RIVER_VARIABLES, *WEATHER, ICE_CODE)
    series = read_series(p.series, (), variables, column_names(p), until=until)
    if p.sites:
        check_catchment_balance(series, read_sites(p.sites, column_names(p)))
    return station_years(series, until.year if until else None)


def read_gauges(p: OnsetInput, years: StationYears) -> pd.DataFrame:
    """A row for each site of ``years``, indexed by its id; with geometry if there are sites."""
    ids = pd.unique(years.site)
    if p.sites is None:
        return pd.DataFrame(index=pd.Index(ids, name="site"))
    sites = sites_in_order(read_sites(p.sites, column_names(p)), list(ids)).set_index("site")
    if (unplaced := sites.geometry.isna()).any():
        feedback.warn(f"{unplaced.sum()} of the gauges have no position, and are not on the map.")
    return sites


def on_map(table: pd.DataFrame, gauges: pd.DataFrame) -> pd.DataFrame:
    """The table with the geometry of each row's site, if the gauges have any."""
    if not hasattr(gauges, "crs"):
        return table
    return table.set_geometry(gauges.geometry.reindex(table["site"]).values)
