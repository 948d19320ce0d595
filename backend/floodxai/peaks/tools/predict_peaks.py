from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.explain.attributions import save_legend, stored_names
from floodxai.explain.explanation import PREFIX
from floodxai.io.paths import split_layer
from floodxai.io.points import has_geometry
from floodxai.io.tables import Column, read_table, write_table
from floodxai.peaks import event_table, stored
from floodxai.peaks.columns import AREA, FROM_A_RECORD, predictor_columns
from floodxai.peaks.prediction import check_resolution, predict
from floodxai.peaks.reports import events_report, prediction_report
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.readings import SITE_NAMES
from floodxai.series.sites import area_column, check_areas, with_points


class Parameters(declare.Reported):
    trained_model: Path = declare.trained_model("train-peak-model")
    table: Path = declare.table("Storms", "A row per basin and storm, as flood-events writes.")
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
    """Predicts each storm's peak, with a 90% interval and what drives it.

    The interval was calibrated on held-out basins, and does not hold for rows flagged as outside
    the training range. Predictions hold given that a flood occurs, and a model of daily data gives
    daily-mean peaks.
    """
    model = stored.load(p.trained_model)
    features = model.card.features
    names = [feature.name for feature in features]
    rows = _read_rows(p, names)
    check_resolution(model.details.resolution, event_table.Resolution.of(rows))
    with feedback.step("Predicting", 0.1, 0.8):
        predictions = predict(
            model, event_table.without_fill_values(rows.reindex(columns=names)), p.explain_with
        )
    why = pd.DataFrame(predictions.why, rows.index, stored_names(features))
    own = [n for n in rows if n.lower() in predictions.peaks or n.lower().startswith(PREFIX)]
    table = pd.concat([rows.drop(columns=own), predictions.peaks, why], axis=1)
    leading = [name for name in ("site", "date", "storm") if name in table]
    leading += list(predictions.peaks.columns)
    table = table[[*leading, *table.columns.drop(leading)]]
    if not has_geometry(table) and has_geometry(placed := with_points(table, "the table")):
        table = table.set_geometry(placed.geometry.values)
    style = events_report.size_style(table, "predicted_peak", "m³/s")
    write_table(table, p.output, style)
    explains = (
        "natural logarithm of the peak in m³/s" if model.models["main"].trend else "peak in m³/s"
    )
    save_legend(p.output, features, "value", packages.credited(explains, p.explain_with))
    result = prediction_report.result(table, model)
    result.sections = [*result.sections, *packages.sections(p.explain_with)]
    return result


def _read_rows(p: Parameters, names: Sequence[str]) -> pd.DataFrame:
    source = split_layer(p.table)[0].name
    wanted = {"site": Column("text", p.site_column, required=False, aliases=SITE_NAMES)}
    wanted |= predictor_columns(names) | {"peak": event_table.peak_column(required=False)}
    wanted |= {AREA: area_column(p.area_column), **event_table.HOW_ROWS_WERE_MADE}
    rows = read_table(p.table, wanted)
    if position := [
        name for name in ("latitude", "longitude") if name in names and name not in rows
    ]:
        rows = rows.join(with_points(rows, source)[position].dropna(axis=1, how="all"))
    if absent := [name for name in names if name not in rows and name not in FROM_A_RECORD]:
        raise InputError(
            f"{source} lacks these predictors of the model: {', '.join(absent)}. Add them, or "
            "train again with them excluded."
        )
    check_areas(rows[AREA], source)
    if (no_area := ~(rows[AREA] > 0)).all():
        raise InputError(f"No row of {source} has an area above zero.")
    feedback.drop("predictions", no_area.sum(), "the row has no area above zero")
    return rows
