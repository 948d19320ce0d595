"""What flood-mechanisms and cluster-mechanisms share: from contributions to mechanisms."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd

from floodxai.io.tables import write_table
from floodxai.mechanisms import clusters, event_table, regimes, seasonality
from floodxai.mechanisms.cluster_file import save_clusters
from floodxai.mechanisms.legend import write_legend
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.words import listed

GROUP = "Flood mechanisms"
RESULTS = {
    "catchments": "Catchments classified",
    "floods": "Floods classified",
    **{f"share_{name}": f"Share of floods: {regimes.label(name)}" for name in regimes.MECHANISMS},
}
MISSED_SHARE = 0.5


class ClusterSettings(declare.Parameters):
    clusters: int = declare.option(
        "Clusters",
        "How many clusters k-means forms. Each is named from its centroid, so two may be one "
        "mechanism.",
        3,
        minimum=2,
        maximum=8,
    )
    trained_model: Path | None = declare.file(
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


@dataclass(frozen=True)
class Classification:
    events: pd.DataFrame
    clusters: clusters.Clusters
    silhouettes: dict[int, float]
    recent_days: int

    def save(self, events: Path | None, centroids: Path | None, seed: int) -> None:
        if events:
            event_table.write_events(self.events, events)
        if centroids:
            silhouette = self.silhouettes.get(len(self.clusters.centroids))
            save_clusters(centroids, self.clusters, self.recent_days, silhouette, seed)

    def per_site(self) -> pd.DataFrame:
        return regimes.summarise(self.events).join(seasonality.seasons(self.events))

    def shares(self) -> dict[str, float]:
        return {name: (self.events["mechanism"] == name).mean() for name in regimes.MECHANISMS}

    def values(self) -> dict[str, Any]:
        return {
            "catchments": self.events["site"].nunique(),
            "floods": len(self.events),
            **{f"share_{name}": share for name, share in self.shares().items()},
            "cluster_mechanisms": list(self.clusters.mechanisms),
            "silhouettes": self.silhouettes,
        }

    def finding(self) -> str:
        ranked = sorted(self.shares().items(), key=lambda pair: -pair[1])
        causes = listed(
            [f"{share:.0%} to {regimes.label(n).lower()}" for n, share in ranked if share]
        )
        sites = self.per_site()
        where = f"at {sites.index[0]}" if len(sites) == 1 else f"in {len(sites):,} catchments"
        mixed = (sites["dominant"] == regimes.MIXTURE).sum()
        if len(sites) == 1:
            rule = f"{'No one' if mixed else 'One'} mechanism dominates."
        else:
            rule = f"One mechanism dominates in {len(sites) - mixed:,}, a mixture in {mixed:,}."
        floods = f"{len(self.events):,} annual floods {where}"
        return f"Of {floods}, the networks attribute {causes}. {rule}"


def classify(
    events: pd.DataFrame, settings: ClusterSettings, saved: clusters.Clusters | None
) -> Classification:
    found = saved or clusters.fit(events, settings.clusters, settings.seed)
    events = clusters.assign(events, found)
    if {"simulated_peak", "observed_peak"} <= set(events):
        error = (events["simulated_peak"] - events["observed_peak"]).abs()
        events["missed"] = error >= MISSED_SHARE * events["observed_peak"]
        if (missed := events["missed"].mean()) > 0.25:
            feedback.warn(
                f"The networks miss {missed:.0%} of the peaks by half or more. Those floods are "
                "flagged as missed, and their mechanisms are less certain."
            )
    silhouettes = {} if saved else clusters.silhouettes(events, settings.seed)
    return Classification(events, found, silhouettes, int(events["recent_days"].iloc[0]))


def site_table(places: geopandas.GeoDataFrame, per_site: pd.DataFrame) -> geopandas.GeoDataFrame:
    """The results beside each site's position and geometry."""
    table = places[["site"]].join(per_site, on="site")
    table = table.join(places[event_table.POSITION])
    return geopandas.GeoDataFrame(table, geometry=places.geometry.values)


def write_sites(table: geopandas.GeoDataFrame, path: Path, related: Mapping[str, Path]) -> None:
    """``related`` names the tables of floods in which the explanation panel looks a site up."""
    write_table(table.astype({"floods": "Int64"}), path, regimes.style("regime"))
    write_legend(path, related)
