"""The tables that users get: curves and summaries, on their sites' geometry."""

from collections.abc import Sequence

import geopandas
import pandas as pd

from floodxai.io.points import has_geometry
from floodxai.series.sites import site_names


def placed(sites: pd.DataFrame, places: geopandas.GeoDataFrame | None) -> pd.DataFrame:
    """Rows that are indexed by site, with any ``name`` and geometry that ``places`` gives them."""
    if places is None:
        return sites
    own = places.set_index("site").reindex(sites.index)
    if (names := site_names(own)) is not None:
        sites = pd.concat([names, sites], axis=1)
    return (
        geopandas.GeoDataFrame(sites, geometry=own.geometry.values) if has_geometry(own) else sites
    )


def curve_layer(
    curves: pd.DataFrame, sites: pd.DataFrame, more: Sequence[str] = ()
) -> pd.DataFrame:
    """Each row repeats its site's design flood, so that the rows of one place share a colour."""
    repeated = sites.filter(["unit", "name", "design_period", "design_discharge", *more])
    rows = pd.DataFrame(repeated).loc[curves["site"]].set_axis(curves.index)
    table = pd.concat([curves.iloc[:, :5], rows, curves.iloc[:, 5:]], axis=1)
    if not has_geometry(sites):
        return table
    return geopandas.GeoDataFrame(table, geometry=sites.geometry.loc[curves["site"]].values)


def summary_layer(curves: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """A row for each site, with its floods side by side as ``q2``, ``q5`` and so on."""
    wide = curves.pivot(index="site", columns="return_period", values="discharge")
    wide.columns = pd.Index([f"q{period:.10g}".replace(".", "_") for period in wide.columns])
    table = sites.join(wide).rename_axis("site").reset_index()
    leading = [*table.filter(["site", "name", "unit"]), *wide]
    return table[[*leading, *table.columns.drop(leading)]]
