from pathlib import Path
from typing import Literal

import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.mechanisms import regimes, study
from floodxai.mechanisms.catchment import FLOWS, RESPONSE_DAYS, screen
from floodxai.mechanisms.inputs import POSITION
from floodxai.mechanisms.lstm import training
from floodxai.mechanisms.model import MechanismModel, classify
from floodxai.mechanisms.reports import mechanisms as report
from floodxai.mechanisms.tools import _options
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Device, Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import listed
from floodxai.series.options import SeriesInput, SiteColumns, column_names
from floodxai.series.sites import check_catchment_balance, read_sites, sites_in_order
from floodxai.series.table import read_series


class Parameters(_options.ClusterOptions, SiteColumns, SeriesInput, declare.Reported):
    sites: Input = declare.table("Sites", "Gauges or catchments. Their latitude gives day length.")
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
        RESPONSE_DAYS,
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
    output: Path = _options.catchments_output()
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
    model_output: Path | None = _options.centroids_output()


@tool(
    "Find flood mechanisms",
    group=_options.GROUP,
    tags=["LSTM", "integrated gradients", "snowmelt", "annual maximum", "catchment"],
    results={"median_nse": "Median test NSE", **_options.RESULTS},
)
def flood_mechanisms(p: Parameters) -> Result:
    """Finds what caused each annual flood: recent rain, earlier rain, or snowmelt.

    For each catchment, ten LSTMs learn daily discharge from precipitation, temperature and day
    length, and each is tested on years that it never saw. Integrated gradients split every annual
    maximum among these drivers, and k-means groups the floods.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=60,
        ... )
        >>> run.table.set_index("site").loc["simulated_alpine", "leading"]
        'snowmelt'
        >>> list(run.tables)
        ['output', 'events', 'daily']
    """
    saved = MechanismModel.load(p.trained_model) if p.trained_model else None
    if saved:
        saved.check_recent_days(p.recent_days)
    with feedback.step("Reading the series", 0, 0.03):
        names = column_names(p)
        series = read_series(p.series, ["precipitation", "temperature"], FLOWS, names)
        places = sites_in_order(read_sites(p.sites, names), series["site"].unique().tolist())
        check_catchment_balance(series, places)
        positions = places.set_index("site")[POSITION]
        catchments, screened = screen(series, positions["latitude"], p.min_years)
    settings = study.StudySettings(
        preset=p.preset,
        folds=p.folds,
        steps=p.training_steps,
        seed=p.seed,
        device=study.choose_device(p.device, p.preset, len(catchments)),
        min_nse=p.min_nse,
        first_month=p.year_start_month,
        recent_days=p.recent_days,
    )
    networks = len(catchments) * p.folds
    with feedback.step(f"Training and explaining {networks:,} networks", 0.03, 0.96):
        found = study.run(catchments, screened, settings)
    median_nse = found.sites["nse"].median()
    score = "median NSE" if len(catchments) > 1 else "NSE"
    skill = f"The {score} on held-out years is {median_nse:.2f}."
    if not found.explained:
        return _without_floods(found, places, skill, p.min_nse)
    with feedback.step("Clustering the floods", 0.96, 1):
        events = found.events().join(positions, on="site")
        classified = classify(events, count=p.clusters, seed=p.seed, saved=saved)
    events = classified.events
    described = [regimes.summarise(events), regimes.seasons(events)]
    per_site = found.sites[["nse"]].join([*described, found.sites.drop(columns="nse")])
    sites = _options.site_table(places, per_site)
    values = {
        "median_nse": median_nse,
        **_options.result_values(classified),
        "left_out": found.sites["left_out"].dropna().to_dict(),
        "max_completeness_error": events["completeness_error"].max(),
    }
    sections = [
        report.overview(sites, events),
        report.examples(found, events),
        report.skill(sites, events, p.min_nse),
        report.clusters(classified),
        report.catchments(sites),
    ]
    tables = {
        "output": _options.catchments_table(sites, events="events", daily="daily_output"),
        "events": _options.events_table(events, beside="_events.csv"),
        "daily_output": TableOutput(found.all_daily, beside="_daily.gpkg"),
    }
    text = f"{report.finding(events, sites)} {skill}"
    return Result(text, values, sections, attributions=True, tables=tables, model=classified.model)


def _without_floods(found: study.Study, places: pd.DataFrame, skill: str, min_nse: float) -> Result:
    blank = regimes.summarise(pd.DataFrame(columns=["site", "mechanism"], dtype="str"))
    sites = _options.site_table(places, found.sites.join(blank))
    reasons = listed(found.sites["left_out"].unique().tolist())
    feedback.warn(finding := f"No flood was classified. Every catchment is left out: {reasons}.")
    values = {"median_nse": found.sites["nse"].median(), "catchments": 0, "floods": 0}
    tables = {"output": _options.catchments_table(sites)}
    return Result(f"{finding} {skill}", values, [report.skill(sites, None, min_nse)], tables=tables)
