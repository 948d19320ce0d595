from pathlib import Path

import pandas as pd

from floodxai.explain.explanation import main_contributions
from floodxai.frequency import inputs, layers
from floodxai.frequency.floods import DISCHARGE_UNIT
from floodxai.frequency.gauged import design_floods
from floodxai.frequency.model import FrequencyModel, explain_sites, predict_sites
from floodxai.frequency.reports import prediction as report
from floodxai.frequency.reports.curves import design_style
from floodxai.frequency.reports.training import methods, score_words
from floodxai.frequency.tools import _options
from floodxai.io.outputs import Legend, TableOutput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SiteColumns, column_names


class Inputs(declare.Parameters):
    trained_model: Input = declare.trained_model("train-frequency-model")
    sites: Input = declare.table(
        "Ungauged basins",
        "A row per site with the model's predictors, as basin-descriptors writes.",
    )


class Parameters(SiteColumns, _options.Periods, Inputs, declare.Reported):
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output(
        "Frequency curves",
        "A row per site and return period, with its 90% interval and its reasons.",
    )
    summary_output: Path | None = declare.table_output(
        "Summary by site", "A row per site, with its floods side by side.", None
    )


@tool(
    "Flood frequency at ungauged sites",
    group=_options.GROUP,
    tags=["ungauged", "return period", "100-year flood", "design flood", "shap"],
    results={
        "curves": "Sites with a curve",
        "design_discharge": "Design flood in m³/s; of several sites, the largest",
        "outside_range": "Sites outside the gauges' range",
    },
)
def predict_frequency(p: Parameters) -> Result:
    """Estimates the flood of each return period where there is no gauge, and says why.

    The 90% interval was calibrated on held-out basins, and may not hold for a site that is flagged
    as outside the gauges' range. A model of daily data gives daily-mean floods.

    Source:
        The index-flood method, with kriging. SHAP values follow Lundberg and Lee 2017,
        arXiv:1705.07874.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> model = floodxai.train_frequency_model(**given).model
        >>> floodxai.predict_frequency(trained_model=model, sites=given["sites"]).curves
        40
    """
    model, (periods, design_period) = FrequencyModel.load(p.trained_model), _options.periods(p)
    places, values = inputs.read_ungauged(p.sites, model.predictors, column_names(p))
    with feedback.step("Predicting", 0.05, 0.9):
        curves = predict_sites(model, values, periods)
        explanation = explain_sites(model, values, periods)
    curves["main_contributions"] = main_contributions(explanation, logarithmic=True)
    at_design = curves["return_period"] == design_period
    flags = curves[at_design].set_index("site").iloc[:, 4:]
    sites = design_floods(curves, design_period).assign(unit=DISCHARGE_UNIT).join(flags)
    sites = layers.placed(sites, places)
    known = sites[sites["design_discharge"].notna()]
    reasons = explanation.to_frame()
    explained = pd.concat([curves.join(values[model.predictors], on="site"), reasons], axis=1)
    legend = Legend(explanation.features, "value", "natural logarithm of the flood in m³/s")
    return Result(
        report.finding(known, model),
        {
            "curves": len(known),
            "design_period": design_period,
            "design_discharge": known["design_discharge"].max(),
            "outside_range": int(sites["outside_range"].sum()),
        },
        report.sections(explained, known, model),
        attributions=True,
        tables={
            "output": TableOutput(
                layers.curve_layer(explained, sites), design_style(known), legend
            ),
            "summary_output": TableOutput(layers.summary_layer(curves, sites), design_style(known)),
        },
        methods=methods(model),
        skill=score_words(model),
    )
