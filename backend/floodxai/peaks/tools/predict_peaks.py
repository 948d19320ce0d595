from pathlib import Path

import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.explain.explanation import PREFIX, main_contributions
from floodxai.io.frames import index_of
from floodxai.io.outputs import Legend, TableOutput
from floodxai.io.points import has_geometry
from floodxai.peaks.columns import WETNESS, group_of
from floodxai.peaks.evaluation import gauged_scores, storm_scores
from floodxai.peaks.inputs import has_outcome
from floodxai.peaks.model import PeakModel, Question, read_rows, share_out
from floodxai.peaks.prediction import Rows
from floodxai.peaks.reports import events_report, methods, prediction_report
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.attributes import AREA
from floodxai.series.options import column_names
from floodxai.series.sites import with_points


class Parameters(declare.Reported):
    trained_model: Input = declare.trained_model("train-peak-model")
    table: Input = declare.table("Storms", "A row per basin and storm, as flood-events writes.")
    question: Question = declare.option(
        "Question",
        "storm gives the peak whether or not the storm floods, and flood the peak given that it "
        "does. auto asks the second only of rows that are known floods.",
        "auto",
    )
    site_column: str = declare.column("Site column", "The basin's id.", "site", of="table")
    area_column: str = declare.column(
        "Area column", "In km², unless it states a unit.", AREA, of="table"
    )
    explain_with: packages.Package = explaining.explain_with()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Peaks", "The rows, with their peaks and reasons.")


@tool(
    "Predict peak discharge",
    group="Peak discharge",
    tags=["ungauged", "design flood", "interval", "shap"],
    results={"rows": "Rows with a peak", "outside_range": "Rows outside the training range"},
)
def predict_peaks(p: Parameters) -> Result:
    """Predicts each storm's peak, with a 90% interval, the chance of a flood and what drives it.

    A row that is a known flood gets the peak given a flood instead. The interval was calibrated on
    held-out basins, and may not hold for rows flagged as outside the training range. A model of
    daily data gives daily-mean peaks.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> floods = floodxai.flood_events(**given).table
        >>> model = floodxai.train_peak_model(table=floods, folds=2).model
        >>> sites = "sample/peaks/ungauged.gpkg"
        >>> storms = floodxai.flood_events(sites=sites, design_depth=60).table
        >>> floodxai.predict_peaks(trained_model=model, table=storms).rows
        3
    """
    model = PeakModel.load(p.trained_model)
    rows = read_rows(model, p.table, column_names(p), p.question)
    with feedback.step("Predicting", 0.1, 0.8):
        explanation = rows.explain(model.features, p.explain_with, model.details.quartiles)
        peaks, elasticities = rows.predict(), rows.elasticities().dropna()
    reasons = main_contributions(explanation, model.logarithmic)
    peaks.insert(peaks.columns.get_loc("model_used"), "main_contributions", reasons)
    stated = {} if WETNESS in rows.table else rows.values.filter([WETNESS])
    table = _output_table(rows.table.assign(**stated), peaks, explanation.to_frame())
    predicted = pd.DataFrame(table[table["predicted_peak"].notna()])
    gauged = predicted[predicted["peak"] > 0] if "peak" in predicted else predicted[:0]
    scores = gauged_scores(gauged) if len(gauged) > 1 else {}
    of_storms = _score_storms(model, rows)
    explains = "natural logarithm of the peak in m³/s" if model.logarithmic else "peak in m³/s"
    causes = {feature.name: group_of(feature.name) for feature in model.features}
    credited = packages.credited(explains, p.explain_with)
    legend = Legend(model.features, "value", credited, causes=causes)
    style = events_report.size_style(table, "predicted_peak", "m³/s")
    return Result(
        prediction_report.finding(predicted, model),
        {
            "rows": len(predicted),
            "outside_range": int(predicted["outside_range"].sum()),
            "elasticity": elasticities.median(),
            **scores,
            **{f"storm_{name}": score for name, score in of_storms.items()},
        },
        [
            *prediction_report.sections(predicted, model),
            *(
                [prediction_report.growth(table.loc[elasticities.index], elasticities)]
                if len(elasticities)
                else []
            ),
            *([prediction_report.against_observed(gauged, scores)] if scores else []),
            *([prediction_report.storms_against_observed(of_storms)] if of_storms else []),
            *packages.sections(p.explain_with),
        ],
        attributions=True,
        methods=methods.of_prediction(model, predicted),
        tables={"output": TableOutput(table, style, legend, index=index_of(p.table))},
    )


def _score_storms(model: PeakModel, rows: Rows) -> dict[str, float]:
    """The large storms of gauged rows, with none answered as a known flood."""
    gauged = has_outcome(rows.table) & (rows.values[AREA] > 0)
    if model.details.storms is None or gauged.sum() < 2:
        return {}
    table = rows.table[gauged]
    answers = share_out(model, table, rows.values[gauged], "storm").answers()
    return storm_scores(table.assign(**answers)) | {"count": len(table)}


def _output_table(rows: pd.DataFrame, peaks: pd.DataFrame, why: pd.DataFrame) -> pd.DataFrame:
    """The rows' names and peaks first. Columns of an earlier prediction are replaced."""
    earlier = [name for name in rows if name.lower() in peaks or name.lower().startswith(PREFIX)]
    table = pd.concat([rows.drop(columns=earlier), peaks, why], axis=1)
    leading = [*(name for name in ("site", "date", "storm") if name in table), *peaks.columns]
    table = table[[*leading, *table.columns.drop(leading)]]
    if not has_geometry(table) and has_geometry(placed := with_points(table, "the table")):
        return table.set_geometry(placed.geometry.values)
    return table
