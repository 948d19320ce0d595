from pathlib import Path
from typing import Literal

import pandas as pd

from floodxai.io.paths import sidecar
from floodxai.io.tables import write_table
from floodxai.mechanisms import batches, classification, ensemble, floods, regimes, study, training
from floodxai.mechanisms.catchment import FLOWS
from floodxai.mechanisms.cluster_file import load_clusters
from floodxai.mechanisms.event_table import POSITION
from floodxai.mechanisms.reports import cluster_report, network_report
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Device
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import listed
from floodxai.series.options import SeriesInput, SiteColumns, column_names
from floodxai.series.sites import check_catchment_balance, read_sites, sites_in_order
from floodxai.series.table import read_series


class Parameters(classification.ClusterSettings, SiteColumns, SeriesInput, declare.Reported):
    sites: Path = declare.table("Sites", "Gauges or catchments. Their latitude gives day length.")
    year_start_month: int = declare.option(
        "First month of the year",
        "1 for calendar years, 10 for water years from October. A year is named for its end.",
        1,
        minimum=1,
        maximum=12,
        advanced=False,
    )
    min_years: float = declare.option(
        "Shortest record",
        "Shorter records are left out.",
        20,
        unit="years",
        minimum=3,
        maximum=200,
        advanced=False,
    )
    min_nse: float = declare.option(
        "NSE limit",
        "Catchments whose mean test NSE is not above this are left out.",
        0.5,
        minimum=-100,
        maximum=1,
        advanced=False,
    )
    recent_days: int = declare.option(
        "Recent period",
        "The days up to the peak that count as recent.",
        floods.RESPONSE_DAYS,
        unit="days",
        minimum=1,
        maximum=60,
    )
    preset: Literal["default", "paper"] = declare.option(
        "Preset", "paper is the authors' training, which takes half an hour a catchment.", "default"
    )
    folds: int = declare.option(
        "Folds", "One network is trained for each.", 10, minimum=2, maximum=20
    )
    training_steps: int = declare.option(
        "Training steps",
        "For each network of the default preset.",
        training.STEPS,
        minimum=10,
        maximum=100_000,
    )
    device: Device = declare.device()
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()
    work_folder: str | None = declare.work_folder()
    output: Path = classification.catchments_output()
    events: Path | None = declare.table_output(
        "Annual floods",
        "A row per flood, for cluster-mechanisms and mechanism-trends. By default it is written "
        "beside the main output, ending in _events.csv.",
        None,
    )
    daily_output: Path | None = declare.table_output(
        "Daily attributions",
        "A row per flood and each of its 180 days, for the explanation panel. By default it is "
        "written beside the main output, ending in _daily.gpkg.",
        None,
        advanced=True,
    )
    model_output: Path | None = classification.centroids_output()


@tool(
    "Find flood mechanisms",
    group=classification.GROUP,
    tags=["LSTM", "integrated gradients", "snowmelt", "annual maximum", "catchment"],
    results={"median_nse": "Median test NSE", **classification.RESULTS},
)
def flood_mechanisms(p: Parameters) -> Result:
    """Finds what caused each annual flood: recent rain, earlier rain, or snowmelt.

    For each catchment, ten LSTMs learn daily discharge from precipitation, temperature and day
    length, and each is tested on years that it never saw. Integrated gradients split every annual
    maximum among these drivers, and k-means groups the floods. Method: Jiang et al. 2022.
    """
    saved = load_clusters(p.trained_model, p.recent_days) if p.trained_model else None
    with feedback.step("Reading the series", 0, 0.03):
        names = column_names(p)
        series = read_series(p.series, ["precipitation", "temperature"], FLOWS, names)
        places = sites_in_order(read_sites(p.sites, names), series["site"].unique().tolist())
        check_catchment_balance(series, places)
        positions = places.set_index("site")[POSITION]
        catchments, screened = study.screen(series, positions["latitude"], p.min_years)
    recipe = ensemble.Recipe(
        preset=p.preset,
        folds=p.folds,
        steps=p.training_steps,
        seed=p.seed,
        device=batches.choose_device(p.device, p.preset, len(catchments)),
        min_nse=p.min_nse,
        first_month=p.year_start_month,
        recent_days=p.recent_days,
    )
    with feedback.step(
        f"Training and explaining {len(catchments) * p.folds:,} networks", 0.03, 0.96
    ):
        found = study.run(catchments, screened, recipe)
    median_nse = found.sites["nse"].median()
    skill = (
        f"The {'median ' if len(catchments) > 1 else ''}NSE on held-out years is {median_nse:.2f}."
    )
    if not found.explained:
        blank = regimes.summarise(pd.DataFrame(columns=["site", "mechanism"], dtype="str"))
        sites = classification.site_table(places, found.sites.join(blank))
        classification.write_sites(sites, p.output, {})
        reasons = listed(found.sites["left_out"].unique().tolist())
        feedback.warn(
            finding := f"No flood was classified. Every catchment is left out: {reasons}."
        )
        values = {"median_nse": median_nse, "catchments": 0, "floods": 0}
        return Result(f"{finding} {skill}", values, [network_report.skill(sites, None, p.min_nse)])
    with feedback.step("Clustering the floods", 0.96, 1):
        classified = classification.classify(found.events().join(positions, on="site"), p, saved)
        per_site = found.sites[["nse"]].join(
            [classified.per_site(), found.sites.drop(columns="nse")]
        )
        sites = classification.site_table(places, per_site)
        events = p.events or sidecar(p.output, "_events.csv")
        classified.save(events, p.model_output, p.seed)
        if events.parent != p.output.parent:
            # The panel needs them after QGIS's temporary outputs are gone.
            classified.save(events := sidecar(p.output, "_events.csv"), None, p.seed)
        if events != p.events:
            feedback.say(f"The annual floods go to {events.name}, beside the main output.")
        daily = p.daily_output or sidecar(p.output, "_daily.gpkg")
        write_table(pd.concat(map(found.daily, found.explained)), daily)
        classification.write_sites(sites, p.output, {"events": events, "daily": daily})
    values = {
        "median_nse": median_nse,
        **classified.values(),
        "left_out": found.sites["left_out"].dropna().to_dict(),
        "max_completeness_error": classified.events["completeness_error"].max(),
    }
    sections = [
        cluster_report.overview(sites, classified),
        network_report.examples(found, classified),
        network_report.skill(sites, classified.events, p.min_nse),
        cluster_report.clusters(classified),
        cluster_report.catchments(sites),
    ]
    return Result(f"{classified.finding()} {skill}", values, sections, attributions=True)
