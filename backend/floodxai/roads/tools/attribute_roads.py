from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.explain.attributions import save_legend
from floodxai.io.tables import write_table
from floodxai.roads import drivers, factors, table, totals
from floodxai.roads.drivers import Explainer
from floodxai.roads.reports import driver_report, styles
from floodxai.roads.road_model import RoadModel, load_road_model
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Settings(declare.Parameters):
    trained_model: Path = declare.trained_model("train-road-model")
    table: Path = declare.table("Road events", "From road-events: a forecast, or past events.")
    event: list[str] = declare.option("Events", "Only these. By default, all.", [], advanced=False)
    explainer: Explainer = declare.option(
        "Explainer", "SHAP names the driver more reliably than LIME.", "shap", advanced=False
    )
    explain_with: packages.Package = explaining.explain_with()
    compare: bool = declare.option(
        "Compare SHAP and LIME", "Add the other's driver, and map both in the report.", False
    )
    segments: Path | None = declare.table(
        "Segments", "Gives lines and street names to a table without them.", None, advanced=True
    )
    threshold: float | None = declare.option(
        "Threshold",
        "The probability from which a segment is flooded. By default, the model's.",
        None,
        minimum=0,
        maximum=1,
    )
    seed: int = declare.seed()
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output("Flooded roads", "Each segment's flooding and its driver.")
    streets_output: Path | None = declare.table_output(
        "Ranked streets", "Each event's flooded streets, the worst first.", None, advanced=True
    )
    outcomes_output: Path | None = declare.table_output(
        "Hits and misses", "TP, FP, TN or FN, if the table has labels.", None, advanced=True
    )


class Parameters(table.EventColumns, Settings):
    pass


@tool(
    "Map flooded roads and their drivers",
    group="Roads",
    tags=["street", "forecast", "compound flood", "rain", "tide", "shap", "lime"],
    results={
        "flooded": "Flooded segments",
        "flooded_km": "Flooded length (km)",
        "rain_km": "Flooded by rain (km)",
        "tide_km": "Flooded by tide (km)",
    },
)
def attribute_roads(p: Parameters) -> Result:
    """Predicts which road segments flood, and whether rain or tide is the driver.

    The driver is that of the rain or tide factor with the largest positive contribution. A flood is
    compound if the model predicts none without the rain, and none with a calm tide. Segments with a
    missing factor, such as bridges, are marked as not assessed. Inputs beyond the training range
    are flagged.
    """
    if p.explainer == "lime" and p.explain_with == "shap":
        raise InputError("The shap package gives no LIME weights. Explain with lime or floodxai.")
    model = load_road_model(p.trained_model)
    if p.threshold is not None:
        details = model.details.model_copy(update={"threshold": p.threshold})
        model = RoadModel(model.card, details, model.classifier)
    rows = _read_rows(p, model)
    x = table.factor_matrix(rows)
    assessed = np.flatnonzero(~np.isnan(x).any(axis=1))
    if not len(assessed):
        raise InputError(f"No row of {p.table.name} has all nine factors.")
    explainer = p.explainer if p.explain_with == "floodxai" else p.explain_with
    with feedback.step(f"Explaining with {explainer.upper()}", 0.2, 0.6):
        why = drivers.explain(model, x[assessed], explainer, p.seed, p.explain_with)
        verdict = drivers.attribute(model, why)
    if p.compare:
        other: Explainer = "lime" if explainer == "shap" else "shap"
        wet = np.flatnonzero(verdict["flooded"] == 1)
        with feedback.step(f"Explaining with {other.upper()}", 0.6, 0.7):
            contributions = drivers.explain(model, x[assessed[wet]], other, p.seed).contributions
        verdict[f"driver_{other}"] = pd.Series(drivers.dominant(contributions)[0], wet, "str")
    verdict = verdict.set_axis(assessed).reindex(rows.index)
    verdict["status"] = drivers.status(verdict)
    verdict["predicts"] = "floods" if model.details.label == "depth" else "reports"
    label, observed = table.observed(rows, model.details.flood_depth_m)
    if label:
        verdict["outcome"] = drivers.outcomes(verdict["flooded"], observed)
    elif p.outcomes_output:
        feedback.warn("The table has no labels, so there is no map of hits and misses.")
    why_columns = why.to_frame().set_axis(assessed)
    given = rows.drop(columns=["segment", "event", *table.SETTINGS], errors="ignore")
    mapped = pd.concat([rows[["segment", "event"]], verdict, given, why_columns], axis=1)
    if isinstance(rows, geopandas.GeoDataFrame):
        mapped = geopandas.GeoDataFrame(mapped, crs=rows.crs)
    with feedback.step("Writing the map", 0.7, 1):
        _write(p, mapped, model, why.scale)
    result = driver_report.result(model, mapped, explainer)
    result.sections = [*result.sections, *packages.sections(p.explain_with)]
    return result


def _read_rows(p: Parameters, model: RoadModel) -> pd.DataFrame:
    rows = table.read_road_events(p.table, p.sources())
    if absent := set(p.event) - set(names := rows["event"].unique()):
        has = ", ".join(names[:40])
        raise InputError(f"{p.table.name} has no event {min(absent)}. Its events are: {has}.")
    if p.event:
        rows = rows[rows["event"].isin(p.event)].reset_index(drop=True)
    given, trained = table.stated_setting(rows, "high_tide_m"), model.details.high_tide_m
    if given is not None and trained is not None and abs(given - trained) > 1e-6:
        raise InputError(
            f"The table counts hours of tide above {given:g} m, and the model was trained on hours "
            f"above {trained:g} m. Run road-events with a high tide of {trained:g}."
        )
    if p.segments:
        rows = table.with_segments(rows, table.read_segments(p.segments, terrain=False))
    return totals.with_sizes(rows)


def _write(p: Parameters, mapped: pd.DataFrame, model: RoadModel, scale: str) -> None:
    write_table(mapped, p.output, styles.DRIVERS)
    explains = "Flooding" if model.details.label == "depth" else "A flood report"
    method = (
        p.explainer.upper() if p.explain_with == "floodxai" else packages.credit(p.explain_with)
    )
    save_legend(p.output, factors.FEATURES, scale, f"{explains} ({method})")
    if p.streets_output:
        write_table(totals.by_street(mapped), p.streets_output)
    if p.outcomes_output and "outcome" in mapped:
        names = ("segment", "event", "outcome", "probability", *table.LABELS, "street", "geometry")
        scored = mapped.loc[mapped["outcome"].notna(), [n for n in names if n in mapped]]
        write_table(scored, p.outcomes_output, styles.OUTCOMES)
