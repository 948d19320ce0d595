"""The parameters and results that the flood-mechanism tools share."""

from typing import Any

import geopandas
import pandas as pd

from floodxai.explain.explanation import BASE
from floodxai.io.outputs import Legend, TableOutput
from floodxai.mechanisms import regimes
from floodxai.mechanisms.contributions import NAMES, NETWORKS_COLUMN, SCALED_COLUMNS, WHY_COLUMNS
from floodxai.mechanisms.inputs import POSITION
from floodxai.mechanisms.model import FEATURES, MECHANISM_COLUMNS, Classification
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.series.sites import with_points

GROUP = "Flood mechanisms"
RESULTS = {
    "catchments": "Catchments classified",
    "floods": "Floods classified",
    **{f"share_{name}": f"Share of floods: {regimes.label(name)}" for name in regimes.MECHANISMS},
}
_EVENT_COLUMNS = [
    *("site", "date", "year", *MECHANISM_COLUMNS),
    *("observed_peak", "simulated_peak", "held_out_peak", "unit", "missed", "completeness_error"),
    *(*SCALED_COLUMNS, *WHY_COLUMNS, BASE, *NAMES),
    *("snowfall", "max_7day_precipitation", "spring_temperature", "prior_30day_precipitation"),
    *("nse", "recent_days", *POSITION, NETWORKS_COLUMN),
]


class ClusterOptions(declare.Parameters):
    clusters: int = declare.option(
        "Clusters",
        "How many clusters k-means forms. Each is named from its centroid, so two may be one "
        "mechanism.",
        3,
        minimum=2,
        maximum=8,
    )
    trained_model: Input | None = declare.file(
        "Saved centroids",
        "Assign the floods to the centroids of an earlier run, and form no new clusters.",
        None,
        extensions=[".fxai"],
        advanced=True,
    )
    seed: int = declare.seed()


def catchments_output() -> Any:
    help = "A row per catchment: its NSE, its shares and its dominant mechanism, or the mixture."
    return declare.table_output("Catchments", help)


def centroids_output() -> Any:
    help = "The clusters' centroids, to classify other floods alike."
    return declare.file_output("Centroids", help, None, extension=".fxai", advanced=True)


def outlines() -> Any:
    return declare.table("Sites", "Catchment outlines, to map in place of points.", None)


def result_values(classified: Classification) -> dict[str, Any]:
    mechanisms = classified.events["mechanism"]
    return {
        "catchments": classified.events["site"].nunique(),
        "floods": len(mechanisms),
        **{f"share_{name}": (mechanisms == name).mean() for name in regimes.MECHANISMS},
        "cluster_mechanisms": classified.model.mechanisms,
        "silhouettes": classified.silhouettes,
    }


def site_table(places: geopandas.GeoDataFrame, per_site: pd.DataFrame) -> geopandas.GeoDataFrame:
    """The results beside each site's position and geometry."""
    table = places[["site"]].join(per_site, on="site")
    table = table.join(places[POSITION])
    return geopandas.GeoDataFrame(table, geometry=places.geometry.values)


def catchments_table(sites: geopandas.GeoDataFrame, **related: str) -> TableOutput:
    """``related`` names the outputs in which the explanation panel looks a site's floods up."""
    return TableOutput(sites.astype({"floods": "Int64"}), regimes.REGIME_STYLE, _legend(related))


def events_table(
    events: pd.DataFrame, beside: str = "", index: pd.Index | None = None
) -> TableOutput:
    order = [*_EVENT_COLUMNS, *events.columns.difference(_EVENT_COLUMNS, sort=False)]
    rows = with_points(events.filter(order), "the events")
    return TableOutput(rows, regimes.MECHANISM_STYLE, _legend({}), beside, index)


def _legend(related: dict[str, str]) -> Legend:
    return Legend(FEATURES, "value", "simulated peak", related)
