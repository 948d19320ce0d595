from pathlib import Path

from floodxai.io.frames import index_of
from floodxai.mechanisms import inputs, regimes
from floodxai.mechanisms.model import MechanismModel, classify, reference
from floodxai.mechanisms.reports import mechanisms as report
from floodxai.mechanisms.reports import methods
from floodxai.mechanisms.tools import _options
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SiteColumns, column_names


class Parameters(_options.ClusterOptions, SiteColumns, declare.Reported):
    events: Input = declare.table("Floods", "From flood-mechanisms: all, some, or merged runs.")
    clusters: int = _options.clusters("How many clusters k-means forms.", 3)
    use_reference: bool = declare.option(
        "Use the fixed reference", "Classify as flood-mechanisms does, and form no clusters.", False
    )
    sites: Input | None = _options.outlines()
    jobs: int | None = declare.jobs()
    output: Path = _options.catchments_output()
    events_output: Path | None = declare.table_output(
        "Reclassified floods", "The floods with their new mechanisms.", None
    )
    model_output: Path | None = _options.centroids_output()


@tool(
    "Recluster flood mechanisms",
    group=_options.GROUP,
    tags=["k-means", "silhouette", "centroids"],
    results=_options.RESULTS,
)
def cluster_mechanisms(p: Parameters) -> Result:
    """Clusters saved floods again, or assigns them to saved centroids, without retraining.

    Use it to cluster one region or several runs together as the paper does, to try another number
    of clusters, or to classify new catchments as an earlier study did. A flood's cluster depends
    on the floods that it is pooled with.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=20,
        ... )
        >>> again = floodxai.cluster_mechanisms(events=run.tables["events"], clusters=5)
        >>> again.model.centroids.shape
        (5, 6)
    """
    events = inputs.each_once(inputs.read_explained(p.events), p.events)
    if p.trained_model and p.use_reference:
        raise InputError("Give saved centroids or use the fixed reference, not both.")
    saved = MechanismModel.load(p.trained_model).without_networks() if p.trained_model else None
    if p.use_reference:
        saved = reference(int(events["recent_days"].iloc[0]))
    places = inputs.places_of(events, p.sites, column_names(p))
    classified = classify(events, count=p.clusters, seed=p.seed, saved=saved)
    events = classified.events
    skill = events.drop_duplicates("site").set_index("site").filter(["nse"])
    per_site = skill.join([regimes.summarise(events), regimes.seasons(events)])
    sites = _options.site_table(places, per_site)
    return Result(
        report.finding(events, sites),
        _options.result_values(classified),
        [report.overview(sites, events), report.clusters(classified), report.catchments(sites)],
        attributions=True,
        tables={
            "output": _options.catchments_table(sites, events, events="events_output"),
            "events_output": _options.events_table(events, index=index_of(p.events)),
        },
        model=classified.model,
        methods=methods.classes(classified),
    )
