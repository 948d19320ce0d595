from pathlib import Path
from typing import Any, Literal

import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.learn.model_file import MAX_UNPACKED_BYTES
from floodxai.mechanisms import drivers, lstm, networks, regimes, study
from floodxai.mechanisms.catchment import FLOWS, MAX_MEMORY_DAYS, RESPONSE_DAYS
from floodxai.mechanisms.inputs import POSITION
from floodxai.mechanisms.lstm import WINDOW_DAYS, training
from floodxai.mechanisms.model import (
    MAX_RECENT_DAYS,
    NO_REFERENCE,
    REFERENCE_DAYS,
    MechanismModel,
    classify,
    reference,
)
from floodxai.mechanisms.reports import attributes, hydrographs, methods
from floodxai.mechanisms.reports import mechanisms as report
from floodxai.mechanisms.screening import MIN_YEARS, screen
from floodxai.mechanisms.tools import _options
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device, Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.runtime.words import listed
from floodxai.series.options import SeriesInput, SiteColumns, column_names
from floodxai.series.sites import check_catchment_balance, read_sites, sites_in_order
from floodxai.series.table import read_series

_PAPER_FOLDS, _PAPER_CLUSTERS = 10, 3


class Parameters(_options.ClusterOptions, SiteColumns, SeriesInput, declare.Reported):
    sites: Input = declare.table("Sites", "Gauges or catchments. Their latitude gives day length.")
    peaks_per_year: float | None = declare.option(
        "Peaks over a threshold",
        "Explain each catchment's largest independent peaks, so many a year on average, in place "
        "of its annual maxima.",
        None,
        unit="a year",
        minimum=0.1,
        maximum=12,
        advanced=False,
    )
    year_start_month: int | None = declare.option(
        "First month of the year",
        "1 for calendar years, 10 for water years from October, named for their end. By default "
        "each catchment's year starts when its river is lowest.",
        None,
        minimum=1,
        maximum=12,
    )
    min_years: float = declare.option(
        "Shortest record",
        "Shorter records are left out.",
        MIN_YEARS,
        unit="years",
        minimum=3,
        maximum=200,
        advanced=False,
    )
    min_nse: float = declare.option(
        "NSE limit",
        "Catchments whose NSE on held-out days is not above this are left out.",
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
        maximum=MAX_RECENT_DAYS,
    )
    preset: Literal["default", "paper"] = declare.option(
        "Preset", "paper is the authors' method, which takes half an hour a catchment.", "default"
    )
    clusters: int | None = _options.clusters(
        "Form so many clusters of this run's floods, in place of the fixed reference. The paper "
        "preset forms 3.",
        None,
    )
    memory_days: int | None = declare.option(
        "Memory",
        f"How much weather a network reads: by default {training.MEMORY_DAYS} days, and "
        f"{WINDOW_DAYS} in the paper preset. Try 730 for a groundwater river.",
        None,
        unit="days",
        minimum=WINDOW_DAYS,
        maximum=MAX_MEMORY_DAYS,
    )
    drivers: list[str] = declare.column(
        "Further drivers",
        f"Up to {lstm.MAX_FURTHER_DRIVERS} more columns to learn from, such as radiation or a "
        "dam's release. Each gets its own contributions.",
        [],
        of="series",
    )
    folds: int | None = declare.option(
        "Folds",
        f"By default {study.FOLDS}, with {study.NETWORKS_PER_FOLD} networks each. The paper preset "
        f"has {_PAPER_FOLDS}, with one each.",
        None,
        minimum=2,
        maximum=20,
    )
    training_steps: int = declare.option(
        "Training steps",
        "Of fine-tuning, for each network of the default preset.",
        training.STEPS,
        minimum=10,
        maximum=100_000,
    )
    pages: int = declare.option(
        "Catchment pages",
        "The report shows the hydrographs of up to so many catchments, the worst fit first.",
        20,
        minimum=0,
        maximum=10_000,
    )
    device: Device = declare.option(
        "Device", "Where networks run. auto is the CPU, or any GPU for the paper preset.", "auto"
    )
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()
    work_folder: str | None = declare.work_folder()
    output: Path = _options.catchments_output()
    events: Path | None = declare.table_output(
        "Floods",
        "A row per flood, for cluster-mechanisms and mechanism-trends. By default it is written "
        "beside the main output, ending in _events.csv.",
        None,
    )
    networks_output: Path | None = declare.file_output(
        "Networks", "Each catchment's networks, for explain-flood.", None, extension=".fxai"
    )
    simulated_output: Path | None = declare.table_output(
        "Simulated hydrographs",
        "A row per site and day: the flow as measured, and from the networks that never saw it.",
        None,
        advanced=True,
    )
    daily_output: Path | None = _options.daily_output()
    model_output: Path | None = _options.centroids_output()


@tool(
    "Find flood mechanisms",
    group=_options.GROUP,
    tags=["LSTM", "integrated gradients", "snowmelt", "annual maximum", "catchment"],
    results={"median_nse": "Median test NSE", "median_kge": "Median test KGE", **_options.RESULTS},
)
def flood_mechanisms(p: Parameters) -> Result:
    """Finds what caused each annual flood: recent rain, earlier rain, or snowmelt.

    LSTMs that have seen a hundred other rivers are fine-tuned on each catchment's precipitation,
    temperature and discharge, and tested on years that they never saw. Integrated gradients split
    every flood among its drivers, and it gets the mechanism of the nearest fixed reference.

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
        >>> run.table.set_index("site").loc["simulated_alpine", "leading"]
        'snowmelt'
        >>> list(run.tables)
        ['output', 'events', 'daily', 'simulated']
    """
    centroids = _centroids(p)
    settings, further = _settings(p, centroids), drivers.names_of(p.drivers)
    with feedback.step("Reading the series", 0, 0.03):
        names = column_names(p)
        series = read_series(p.series, ["precipitation", "temperature"], FLOWS, names)
        series = drivers.with_drivers(series, p.series, p.drivers, names)
        drivers.refuse_copies_of_flow(series, p.drivers)
        places = sites_in_order(read_sites(p.sites, names), series["site"].unique().tolist())
        check_catchment_balance(series, places)
        positions = places.set_index("site")[POSITION]
        catchments, screened = screen(series, positions["latitude"], p.min_years, further)
    count = len(catchments) * settings.networks
    # A network's weights take 4 bytes each, and a tenth more is allowed for the rest.
    if p.networks_output and count > (most := int(MAX_UNPACKED_BYTES / (4.4 * lstm.SIZE))):
        raise InputError(f"A file holds {most:,} networks, not {count:,}. Run the sites in parts.")
    with feedback.step(f"Training and explaining {count:,} networks", 0.03, 0.96):
        found = study.run(catchments, screened, settings)
    values = {f"median_{score}": found.sites[score].median() for score in ("nse", "kge")}
    values["left_out"] = found.sites["left_out"].dropna().to_dict()
    score = "median NSE" if len(catchments) > 1 else "NSE"
    skill = f"The {score} on held-out years is {values['median_nse']:.2f}."
    if not found.explained:
        return _without_floods(p, found, places, skill, values)
    with feedback.step("Classifying the floods", 0.96, 1):
        events = found.events().join(positions, on="site")
        clusters = p.clusters or _PAPER_CLUSTERS
        classified = classify(events, count=clusters, seed=p.seed, saved=centroids)
    events, kept = classified.events, networks.kept(found, positions["longitude"])
    model = classified.model.with_networks(*kept, settings.memory_days, p.drivers)
    if p.networks_output:
        model.save(p.networks_output)
    if p.model_output:
        model.without_networks().save(p.model_output)
    described = regimes.summarise(events).join(regimes.seasons(events))
    per_site = found.sites[["nse"]].join([described, found.sites.drop(columns="nse")])
    sites = _options.site_table(places, per_site)
    values |= _options.result_values(classified)
    values["max_completeness_error"] = events["completeness_error"].max()
    sections = [
        report.overview(sites, events),
        hydrographs.examples(found, events),
        *attributes.sections(described, attributes.chosen(places)),
        hydrographs.skill(sites, events, p.min_nse),
        report.clusters(classified),
        report.catchments(sites),
        *hydrographs.pages(found, events, p.pages),
    ]
    tables = {
        "output": _options.catchments_table(sites, events, events="events", daily="daily_output"),
        "events": _options.events_table(events, beside="_events.csv"),
        "daily_output": TableOutput(found.all_daily, beside="_daily.gpkg"),
        "simulated_output": TableOutput(found.all_hydrographs),
    }
    return Result(
        f"{report.finding(events, sites)} {skill}",
        values,
        sections,
        attributions=True,
        tables=tables,
        model=model,
        methods=f"{methods.networks(found)} {methods.classes(classified)}",
    )


def _centroids(p: Parameters) -> MechanismModel | None:
    """None if the run's own floods are to be clustered."""
    if p.trained_model:
        saved = MechanismModel.load(p.trained_model)
        saved.check_recent_days(p.recent_days)
        return saved
    if p.clusters or p.preset == "paper":
        return None
    if p.recent_days not in REFERENCE_DAYS:
        feedback.warn(f"{NO_REFERENCE} So this run's floods are clustered, and depend on the pool.")
        return None
    return reference(p.recent_days)


def _settings(p: Parameters, centroids: MechanismModel | None) -> study.StudySettings:
    """Floods are explained as those of the centroids were, so that the two compare."""
    paper = p.preset == "paper"
    memory_days, freezing = WINDOW_DAYS if paper else training.MEMORY_DAYS, paper
    if centroids:
        memory_days, freezing = centroids.details.memory_days, centroids.details.freezing_baseline
    return study.StudySettings(
        preset=p.preset,
        folds=p.folds or (_PAPER_FOLDS if paper else study.FOLDS),
        steps=p.training_steps,
        seed=p.seed,
        device=study.choose_device(p.device, p.preset),
        min_nse=p.min_nse,
        first_month=p.year_start_month or (1 if paper else None),
        recent_days=p.recent_days,
        memory_days=p.memory_days or memory_days,
        peaks_per_year=p.peaks_per_year,
        freezing_baseline=freezing,
    )


def _without_floods(
    p: Parameters, found: study.Study, places: pd.DataFrame, skill: str, values: dict[str, Any]
) -> Result:
    none = pd.DataFrame(columns=["site", "mechanism"], dtype="str")
    sites = _options.site_table(places, found.sites.join(regimes.summarise(none)))
    reasons = listed(found.sites["left_out"].unique().tolist())
    feedback.warn(finding := f"No flood was classified. Every catchment is left out: {reasons}.")
    return Result(
        f"{finding} {skill}",
        values | {"catchments": 0, "floods": 0},
        [hydrographs.skill(sites, None, p.min_nse), *hydrographs.pages(found, None, p.pages)],
        tables={
            "output": _options.catchments_table(sites, none),
            "simulated_output": TableOutput(found.all_hydrographs),
        },
        methods=methods.networks(found),
    )
