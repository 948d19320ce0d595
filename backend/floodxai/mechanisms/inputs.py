"""Reads the table of floods, which flood-mechanisms makes, and its sites and regions."""

import json
from collections.abc import Mapping

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.io.paths import split_layer
from floodxai.io.points import WGS84, at_points
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.io.vectors import clean_geometry
from floodxai.mechanisms.contributions import NAMES, NETWORKS_COLUMN, WHY_COLUMNS
from floodxai.mechanisms.regimes import CLASSES
from floodxai.mechanisms.trends import DRIVERS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import match_ids, read_sites, sites_in_order, with_points

POSITION = ["latitude", "longitude"]
_EXPLAINED = {
    **dict.fromkeys([*WHY_COLUMNS, "recent_days"], Column("number")),
    "snowfall": Column("number", unit="mm"),
    **dict.fromkeys(
        [
            "nse",
            "observed_peak",
            "simulated_peak",
            "snow_share",
            "memory_days",
            "baseline_temperature",
        ],
        Column("number", required=False),
    ),
    NETWORKS_COLUMN: Column("text", required=False),
}


def _read_events(source: Input, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Without geometry, and indexed by row number. Required columns may have no empty cell."""
    name = split_layer(source)[0].name
    site = Column("text", aliases=SITE_NAMES)
    wanted = {"site": site, "date": Column("date"), "year": Column("number", required=False)}
    table = with_points(read_table(source, wanted | dict(columns)), name)
    table = pd.DataFrame(table.drop(columns=table.geometry.name))
    table["date"] = table["date"].dt.tz_localize(None)
    if "year" not in table:
        table["year"] = table["date"].dt.year
    needed = [*wanted, *(key for key, column in columns.items() if column.required)]
    if (empty := table[needed].isna()).to_numpy().any():
        row = empty.any(axis=1).idxmax()
        raise InputError(f"Row {row} of {name} has no {empty.loc[row].idxmax()}.")
    if (astray := (table["year"] - table["date"].dt.year).abs() > 1).any():
        raise InputError(f"In row {astray.idxmax()} of {name}, the year does not fit the date.")
    return table.astype({"year": int})


def each_once(events: pd.DataFrame, source: Input) -> pd.DataFrame:
    """Sorted by site and date, and without the repeats that merged runs have."""
    return unique_rows(events, ["site", "date"], split_layer(source)[0].name)


def read_explained(source: Input, **more: Column) -> pd.DataFrame:
    """Floods with their six contributions, a row for each of the table's."""
    events = _read_events(source, _EXPLAINED | more).astype({"recent_days": int})
    if "memory_days" in events:
        events["memory_days"] = events["memory_days"].round().astype("Int64")
    if len(periods := events["recent_days"].unique()) > 1:
        raise InputError(
            f"Some floods count {periods[0]} days as recent and others {periods[1]}, so their "
            "contributions do not compare. Cluster them apart."
        )
    return events


def parse_networks(cells: pd.Series) -> list[np.ndarray]:
    """Each flood's scaled contributions, as (network, 6)."""
    try:
        return [np.array(json.loads(cell), float).reshape(-1, len(NAMES)) for cell in cells]
    except (ValueError, TypeError):
        raise InputError(
            f"The column {NETWORKS_COLUMN} has been cut short or edited, as a shapefile would do. "
            "Use the events as flood-mechanisms wrote them, or delete that column."
        ) from None


def read_classified(source: Input) -> pd.DataFrame:
    """Floods with their mechanisms, each once."""
    optional = {
        name: Column("number", required=False, unit=unit, fill_values=NEGATIVE_FILL_VALUES)
        for name, (_, unit) in DRIVERS.items()
    }
    optional["observed_peak"] = Column("number", required=False, fill_values=NEGATIVE_FILL_VALUES)
    events = each_once(_read_events(source, {"mechanism": Column("text"), **optional}), source)
    events = events.reset_index(drop=True)
    names = events["mechanism"].str.lower().str.replace(r"[\s-]+", "_", regex=True)
    if (unknown := ~names.isin(CLASSES)).any():
        raise InputError(
            f"{events['mechanism'][unknown].iloc[0]!r} is not a mechanism. They are "
            f"{', '.join(CLASSES)}."
        )
    return events.assign(mechanism=names)


def places_of(
    events: pd.DataFrame, sites: Input | None, columns: Mapping[str, str]
) -> geopandas.GeoDataFrame:
    """A row for each site of the events: from a sites table, or else at the events' position."""
    if sites:
        return sites_in_order(read_sites(sites, columns), events["site"].unique().tolist())
    firsts = events.drop_duplicates("site").filter(["site", *POSITION])
    return with_points(firsts.reset_index(drop=True), "the events")


def read_regions(source: Input, column: str, places: pd.DataFrame) -> dict[str, list[str]]:
    """The sites of each region, from a table with a site column, or else from polygons."""
    site = Column("text", required=False, aliases=SITE_NAMES)
    table = read_table(source, {"region": Column("text", column), "site": site})
    if "site" in table:
        rows = match_ids(pd.Index(table["site"]), pd.Index(places["site"]))
        pairs = table[rows >= 0].assign(site=places["site"].to_numpy()[rows[rows >= 0]])
    else:
        shapes = clean_geometry(table, "regions layer, which has no site column,", ["polygon"])
        points = at_points(places[["site"]], places["longitude"], places["latitude"], WGS84)
        sites = points.to_crs(shapes.crs)
        pairs = sites.sjoin(shapes[["region", shapes.geometry.name]])
    if (pairs := pairs.dropna(subset="region")).empty:
        raise InputError(f"None of the floods' sites is in a region of {source.name}.")
    outside = (~places["site"].isin(pairs["site"])).sum()
    feedback.drop("catchments from the regional series", outside, "in no region")
    return {str(name): own["site"].unique().tolist() for name, own in pairs.groupby("region")}
