from pathlib import Path
from typing import Any

import geopandas
import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.io.frames import index_of
from floodxai.io.outputs import Legend, TableOutput
from floodxai.roads import drivers, factors
from floodxai.roads.inputs import tables
from floodxai.roads.model import Explainer, RoadModel
from floodxai.roads.reports import model as report
from floodxai.roads.reports import model_methods
from floodxai.roads.tools._options import EventColumns
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool


class Settings(declare.Parameters):
    trained_model: Input = declare.trained_model("train-road-model")
    table: Input = declare.table("Road events", "From road-events: a forecast, or past events.")
    event: list[str] = declare.option("Events", "Only these. By default, all.", [], advanced=False)
    explainer: Explainer = declare.option(
        "Explainer", "SHAP names the driver more reliably than LIME.", "shap", advanced=False
    )
    explain_with: packages.Package = explaining.explain_with()
    compare: bool = declare.option(
        "Compare SHAP and LIME", "Add the other's driver, and map both in the report.", False
    )
    segments: Input | None = declare.table(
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


class Parameters(EventColumns, Settings):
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

    The driver is the one that floods the road alone, or else the one that contributes more. A
    flood is compound if the model predicts none without the rain, and none with a calm tide. A road
    that the sea covers by a clear margin is flooded whatever the model says, and one that nothing
    vouches for in record rain or tide is unknown. Segments with a missing factor, such as bridges,
    are marked as not assessed.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> past = "sample/roads/road_events.csv"
        >>> model = floodxai.train_road_model(table=past, folds=2).model
        >>> tonight = floodxai.road_events(
        ...     segments="sample/roads/segments.gpkg",
        ...     rain="sample/roads/forecast_rain.csv",
        ...     tide="sample/roads/forecast_tide.csv",
        ...     earlier_rain=0,
        ... ).table
        >>> found = floodxai.attribute_roads(trained_model=model, table=tonight)
        >>> found.rain_km > 0, found.tide_km > 0, list(found.tables)
        (True, True, ['output', 'streets'])
    """
    model = RoadModel.load(p.trained_model)
    if p.threshold is not None:
        model = model.with_threshold(p.threshold)
    rows = _read_rows(p)
    model.check_rows(rows, p.table)
    explainer = p.explainer if p.explain_with == "floodxai" else p.explain_with
    with feedback.step(f"Explaining with {explainer.upper()}", 0.2, 0.8):
        why = model.explain_rows(rows, p.explainer, p.explain_with, p.seed)
    floods = model.floods(rows).join(drivers.group_contributions(why))
    other: Explainer = "lime" if explainer == "shap" else "shap"
    if p.compare:
        with feedback.step(f"Explaining with {other.upper()}", 0.8, 0.9):
            second = model.explain_rows(rows[floods["flooded"] == 1], other, seed=p.seed)
        floods[f"driver_{other}"] = model.drivers(floods, second)["driver"]
    keys = ["segment", "event"]
    given = rows.drop(columns=[*keys, *tables.SETTINGS], errors="ignore")
    # The model makes some factors itself, and the panel shows each one's value from this table.
    values_used = pd.DataFrame(why.values, why.index, why.names)
    given = given.assign(**values_used.drop(columns=model.columns))
    verdict = drivers.attribute(floods, model.drivers(floods, why))
    mapped = pd.concat([rows[keys], verdict, given, why.to_frame()], axis=1)
    if isinstance(rows, geopandas.GeoDataFrame):
        mapped = geopandas.GeoDataFrame(mapped, crs=rows.crs)

    worst = report.WorstEvent(mapped, model.predicts)
    values = _totals(mapped, worst.events) | {"threshold": model.details.threshold}
    values["predicts"] = model.predicts
    sections = worst.sections()
    index, legend = index_of(p.table), _legend(p, model, why.scale)
    outputs = {
        "output": TableOutput(mapped, worst.style, legend, index=index),
        "streets_output": TableOutput(lambda: drivers.by_street(mapped)),
    }
    if p.compare:
        wet = mapped[mapped["driver"].notna()]
        values["agreement"] = (wet["driver"] == wet[f"driver_{other}"]).mean()
        sections.append(worst.comparison(wet, explainer, other, values["agreement"]))
    if "outcome" in mapped:
        scored = mapped[mapped["outcome"].notna()]
        names = [*keys, "outcome", "probability", *tables.LABELS, "street", "geometry"]
        outputs["outcomes_output"] = TableOutput(
            scored.filter(names), report.OUTCOME_STYLE, index=index
        )
        if len(scored):
            _warn_of_training_events(model, scored)
            values |= drivers.against_labels(scored)
            sections.append(worst.against_labels(values))
    elif p.outcomes_output:
        feedback.warn("The table has no labels, so there is no map of hits and misses.")
    sections += [report.model_section(model, explainer), *packages.sections(p.explain_with)]
    text = model_methods.attribution(model, explainer, why.method)
    return Result(
        worst.finding(), values, sections, attributions=True, tables=outputs, methods=text
    )


def _read_rows(p: Parameters) -> pd.DataFrame:
    rows = tables.read_road_events(p.table, p.headers())
    if absent := set(p.event) - set(names := rows["event"].unique()):
        has = ", ".join(names[:40])
        raise InputError(f"{p.table.name} has no event {min(absent)}. Its events are: {has}.")
    if p.event:
        rows = rows[rows["event"].isin(p.event)]
    if p.segments:
        rows = tables.with_segments(rows, tables.read_segments(p.segments, terrain=False))
    return drivers.with_sizes(rows)


def _totals(mapped: pd.DataFrame, events: pd.DataFrame) -> dict[str, Any]:
    sums = events.sum()
    return {
        "flooded": int(sums["segments"]),
        **{f"{n}_km": sums[f"{n}_m"] / 1000 for n in ("flooded", *drivers.DRIVERS, "compound")},
        **{f"{n}_area_m2": sums[f"{n}_m2"] for n in ("flooded", *drivers.DRIVERS)},
        "not_assessed": (mapped["status"] == "not assessed").sum(),
        "unknown": (mapped["status"] == "unknown").sum(),
        "beyond_range": mapped["beyond_range"].count(),
    }


def _legend(p: Parameters, model: RoadModel, scale: str) -> Legend:
    explains = "Flooding" if model.predicts == "floods" else "A flood report"
    is_ours = p.explain_with == "floodxai"
    method = p.explainer.upper() if is_ours else packages.credit(p.explain_with)
    causes = {name: group.capitalize() for group, own in factors.GROUPS.items() for name in own}
    return Legend(model.features, scale, f"{explains} ({method})", causes=causes)


def _warn_of_training_events(model: RoadModel, scored: pd.DataFrame) -> None:
    if seen := set(scored["event"].unique()) & set(model.details.events):
        feedback.warn(
            f"The model was trained on {len(seen)} of these events, such as {min(seen)}, so their "
            "hits and misses flatter it."
        )
