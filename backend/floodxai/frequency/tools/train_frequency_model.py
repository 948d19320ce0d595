from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.frequency import inputs, layers, regional, training, validation
from floodxai.frequency.distributions import DISTRIBUTIONS, Name
from floodxai.frequency.model import build_model
from floodxai.frequency.reports import training as report
from floodxai.frequency.tools import _options
from floodxai.io.outputs import TableOutput
from floodxai.learn.validation import group_folds
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.attributes import AREA, BASIN_GROUP
from floodxai.series.gauge_groups import gauges_of
from floodxai.series.options import column_names

FEWEST_GROUPS, MANY_GAUGES = 5, 300


class Parameters(_options.Gauged, declare.Reported):
    sites: Input = declare.table(
        "Gauged basins",
        "A row per gauge with its area and other attributes, as basin-descriptors writes.",
    )
    distribution: Name = _options.distribution()
    predictors: list[str] = declare.column(
        "Predictors",
        "Besides the area. By default every numeric column, except ids and those that come from "
        "discharge, by their name or by how closely they follow the floods.",
        [],
        of="sites",
    )
    exclude: list[str] = declare.column(
        "Columns to exclude", "Whatever an ungauged basin will not have.", [], of="sites"
    )
    group_column: str = declare.column(
        "Group column",
        "Basins with the same value are held out together. Without it, those are whose polygons "
        "overlap, or else whose gauges are near one another.",
        BASIN_GROUP,
        of="sites",
    )
    folds: int | None = declare.option(
        "Folds",
        f"Of held-out basins: 10, or 5 with over {MANY_GAUGES} gauges.",
        None,
        minimum=2,
        maximum=20,
    )
    seed: int = declare.seed()
    jobs: int | None = declare.jobs()
    model_output: Path = declare.model_output()
    errors_output: Path | None = declare.table_output(
        "Errors by gauge", "Each gauge's 100-year flood, and its error when it was held out.", None
    )
    held_out_output: Path | None = declare.table_output(
        "Held-out curves", "Each gauge's floods, predicted without its group.", None, advanced=True
    )


@tool(
    "Train a regional frequency model",
    group=_options.GROUP,
    needed_unless=_options.ONE_RECORD,
    tags=["ungauged", "regional", "return period", "index flood", "kriging", "shap"],
    results={
        "median_ape": "Median absolute error of the 100-year flood of held-out basins, %",
        "power_law_median_ape": "The same of a power law, %",
        "coverage": "Gauges' 100-year floods inside the 90% interval, %",
    },
)
def train_frequency_model(p: Parameters) -> Result:
    """Learns frequency curves from gauged basins, for use in ungauged ones.

    A power law in the basins' attributes is corrected by a Gaussian process, in which similar and
    nearby gauges act as donors, and is blended with extra trees. Scores and the 90% interval come
    from basins that were held out, nested ones together, and stand beside a plain power law's.

    Source:
        The index-flood method, with kriging. Intervals follow Lei et al. 2018, JASA 113, 1094.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> result = floodxai.train_frequency_model(**given)
        >>> result.gauges, result.model.predictors[0]
        (40, 'area_km2')
    """
    with feedback.step("Fitting the gauges' curves", 0, 0.1):
        places = inputs.read_gauged_sites(p.sites, column_names(p))
        annual = inputs.read_floods(_options.records(p), places)
        gauges = training.usable_gauges(annual, places, DISTRIBUTIONS[p.distribution])
        grouped, grouped_by = gauges_of(
            gauges.table.rename_axis("site").reset_index(), None, "site"
        )
        only = [AREA if name == p.area_column else name for name in p.predictors]
        gauges, predictors = training.with_predictors(gauges, only, p.exclude)
    groups = grouped[BASIN_GROUP].to_numpy()
    if (group_count := len(set(groups))) < FEWEST_GROUPS:
        raise InputError(
            f"By {grouped_by}, the {len(groups)} basins form only {group_count} independent "
            f"groups. A model for ungauged basins needs gauges on {FEWEST_GROUPS} rivers or more."
        )
    with feedback.step("Holding out basins", 0.1, 0.8):
        folds = group_folds(groups, p.folds or (5 if len(groups) > MANY_GAUGES else 10), p.seed)
        held_out = validation.hold_out(gauges, predictors, groups, folds, p.seed)
    with feedback.step("Fitting on all basins", 0.8, 1):
        regression = regional.fit(gauges, predictors, p.seed, held_out.tree_share)
        trees = regional.fit_trees(regression, gauges, p.seed)
    scores = held_out.scores()
    headline = scores.loc[regional.RARE_PERIOD].to_dict()
    cautions = training.cautions(gauges, group_count, scores)
    for caution in cautions:
        feedback.warn(caution)
    model = build_model(
        regional.Region.of(regression, trees, gauges),
        held_out,
        distribution=p.distribution,
        peak_kinds=annual.sites["peak_kind"][gauges.table.index].tolist(),
        cautions=cautions,
        validation=f"{len(groups):,} gauges in {group_count:,} groups (from {grouped_by}) were "
        f"held out in {len(folds)} folds.",
        scores=headline,
        seed=p.seed,
    )
    curves = held_out.table(gauges.table.index)
    errors = layers.placed(_errors(curves, groups), places)
    values = {"gauges": len(groups), "basin_groups": group_count, "predictors": predictors}
    return Result(
        report.finding(model),
        headline | values | {"scores": scores.reset_index().to_dict("records")},
        [report.skill(model, scores, errors), report.drivers(model)],
        attributions=True,
        tables={
            "errors_output": TableOutput(errors.reset_index(), report.ERROR_STYLE),
            "held_out_output": TableOutput(curves),
        },
        model=model,
        methods=report.methods(model),
        skill=report.score_words(model),
    )


def _errors(curves: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    rare = curves[curves["return_period"] == regional.RARE_PERIOD].set_index("site")
    error = 100 * (rare["discharge"] / rare["gauged_discharge"] - 1)
    return rare.assign(error_percent=error, **{BASIN_GROUP: groups})
