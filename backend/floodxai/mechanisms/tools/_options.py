"""The parameters and results that the flood-mechanism tools share."""

from dataclasses import replace
from typing import Any

import geopandas
import pandas as pd

from floodxai.explain.explanation import BASE
from floodxai.io.outputs import Legend, TableOutput
from floodxai.mechanisms import regimes
from floodxai.mechanisms.contributions import NAMES, NETWORKS_COLUMN, SCALED_COLUMNS, WHY_COLUMNS
from floodxai.mechanisms.inputs import POSITION
from floodxai.mechanisms.model import MECHANISM_COLUMNS, Classification, features_of
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.series.sites import with_points

GROUP = "Flood mechanisms"
RESULTS = {
    "catchments": "Catchments classified",
    "floods": "Floods classified",
    **{f"share_{name}": f"Share of floods: {regimes.label(name)}" for name in regimes.CLASSES},
}
_EVENT_COLUMNS = [
    *("site", "date", "year", *MECHANISM_COLUMNS, "rain_on_snow"),
    *("observed_peak", "simulated_peak", "simulated_low", "simulated_high", "held_out_peak"),
    *("unit", "missed", "beyond_training", "below_floods", "completeness_error"),
    *(*SCALED_COLUMNS, *WHY_COLUMNS, BASE, *NAMES),
    "snow_share",
    *("snowfall", "max_7day_precipitation", "spring_temperature", "prior_30day_precipitation"),
    *("nse", "recent_days", "memory_days", "baseline_temperature", *POSITION, NETWORKS_COLUMN),
]


class ClusterOptions(declare.Parameters):
    trained_model: Input | None = declare.file(
        "Saved centroids",
        "Assign the floods to the centroids of an earlier run.",
        None,
        extensions=[".fxai"],
        advanced=True,
    )
    seed: int = declare.seed()


def clusters(help: str, default: int | None) -> Any:
    naming = "Each is named from its centroid, so two may be one mechanism."
    return declare.option("Clusters", f"{help} {naming}", default, minimum=2, maximum=8)


def daily_output() -> Any:
    help = (
        "A row per flood and each day before it, for the explanation panel. By default it is "
        "written beside the main output, ending in _daily.gpkg."
    )
    return declare.table_output("Daily attributions", help, None, advanced=True)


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
        **{f"share_{name}": (mechanisms == name).mean() for name in regimes.CLASSES},
        "cluster_mechanisms": classified.model.mechanisms,
        "silhouettes": classified.silhouettes,
    }


def site_table(places: geopandas.GeoDataFrame, per_site: pd.DataFrame) -> geopandas.GeoDataFrame:
    """The results beside each site's position and geometry."""
    table = places.filter(["site", "name"]).join(per_site, on="site")
    table = table.join(places[POSITION])
    return geopandas.GeoDataFrame(table, geometry=places.geometry.values)


def catchments_table(
    sites: geopandas.GeoDataFrame, floods: pd.DataFrame, /, **related: str
) -> TableOutput:
    """``related`` names the outputs in which the explanation panel looks a site's floods up."""
    counts = {name: "Int64" for name in ("floods", "year_start_month") if name in sites}
    return TableOutput(sites.astype(counts), regimes.REGIME_STYLE, _legend(floods, related))


def events_table(
    events: pd.DataFrame, beside: str = "", index: pd.Index | None = None
) -> TableOutput:
    order = [*_EVENT_COLUMNS, *events.columns.difference(_EVENT_COLUMNS, sort=False)]
    rows = with_points(events.filter(order), "the events")
    return TableOutput(rows, regimes.MECHANISM_STYLE, _legend(events, {}), beside, index)


def chosen_floods_table(events: pd.DataFrame) -> TableOutput:
    """The panel finds a site's flood in the table itself, and its days beside it."""
    legend = _legend(events, {"events": "output", "daily": "daily_output"})
    return replace(events_table(events), legend=legend)


def _legend(events: pd.DataFrame, related: dict[str, str]) -> Legend:
    return Legend(features_of(events), "value", "simulated peak", related)
