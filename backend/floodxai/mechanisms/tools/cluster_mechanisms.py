from pathlib import Path

from floodxai.io.tables import Column
from floodxai.mechanisms import classification, contributions
from floodxai.mechanisms.cluster_file import load_clusters
from floodxai.mechanisms.event_table import places_of, read_events
from floodxai.mechanisms.reports import cluster_report
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SiteColumns, column_names

_COLUMNS = {
    **dict.fromkeys([*contributions.WHY_COLUMNS, "recent_days"], Column("number")),
    "snowfall": Column("number", unit="mm"),
    **dict.fromkeys(["nse", "observed_peak", "simulated_peak"], Column("number", required=False)),
    contributions.MEMBERS_COLUMN: Column("text", required=False),
}


class Parameters(classification.ClusterSettings, SiteColumns, declare.Reported):
    events: Path = declare.table(
        "Annual floods", "From flood-mechanisms: all, some, or merged runs."
    )
    sites: Path | None = declare.table(
        "Sites", "Catchment outlines, to map in place of points.", None
    )
    jobs: int | None = declare.jobs()
    output: Path = classification.catchments_output()
    events_output: Path | None = declare.table_output(
        "Reclassified floods", "The floods with their new mechanisms.", None
    )
    model_output: Path | None = classification.centroids_output()


@tool(
    "Recluster flood mechanisms",
    group=classification.GROUP,
    tags=["k-means", "silhouette", "centroids"],
    results=classification.RESULTS,
)
def cluster_mechanisms(p: Parameters) -> Result:
    """Clusters saved floods again, or assigns them to saved centroids, without retraining.

    Use it to try another number of clusters, to cluster one region or several runs together, or to
    classify new catchments as an earlier study did.
    """
    events = read_events(p.events, _COLUMNS).astype({"recent_days": int})
    if len(periods := events["recent_days"].unique()) > 1:
        raise InputError(
            f"Some floods count {periods[0]} days as recent and others {periods[1]}, so their "
            "contributions do not compare. Cluster them apart."
        )
    saved = load_clusters(p.trained_model, periods[0]) if p.trained_model else None
    places = places_of(events, p.sites, column_names(p))
    classified = classification.classify(events, p, saved)
    skill = events.drop_duplicates("site").set_index("site").filter(["nse"])
    sites = classification.site_table(places, skill.join(classified.per_site()))
    classification.write_sites(
        sites, p.output, {"events": p.events_output} if p.events_output else {}
    )
    classified.save(p.events_output, p.model_output, p.seed)
    sections = [
        cluster_report.overview(sites, classified),
        cluster_report.clusters(classified),
        cluster_report.catchments(sites),
    ]
    return Result(classified.finding(), classified.values(), sections, attributions=True)
