"""The report of train-onset-model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.effects import partial_dependence
from floodxai.explain.explanation import PREFIX
from floodxai.onset import skill
from floodxai.onset.fitting import Mode
from floodxai.onset.inputs import on_map
from floodxai.onset.predictors import describe
from floodxai.onset.reports import styles, treemap
from floodxai.onset.training import Trained
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY
from floodxai.report.words import (
    frame_table,
)
from floodxai.runtime.result import Figure, Section, Table

MODES = {
    "forecast": "Forecast mode: each prediction uses only what was known on its issue date.",
    "hindcast": "Hindcast mode: the model sees the whole spring's weather, and nothing that the "
    "river did that year. It shows what controls the onset; its error is not a forecast's.",
    "paper": "Paper mode: the predictors include the dates that the onset is built from, and "
    "others known only afterwards. Its error is not a forecast's, and it cannot forecast.",
}
_ORIGINS = {
    "forecast": "the onset that is usual in years not yet started",
    "hindcast": "the gauge's usual onset, from which the predictors' days are also counted",
    "paper": "the median onset",
}
_HEADINGS = {
    "cases": "cases",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "climatology_mae": "climatology's MAE",
    "climatology_rmse": "its RMSE",
    "climatology_r2": "its R²",
    "ratio": "MAE ratio",
}
_PANELS, _MOST_RIVERS = 6, 40


def finding(mode: Mode, found: dict[str, float]) -> str:
    text = (
        f"{MODES[mode]} On held-out years it missed the onset by {found['mae']:.1f} days on "
        f"average, against {found['climatology_mae']:.1f} for climatology."
    )
    if mode == "forecast":
        text += f" Its 90% intervals held {found['coverage']:.0%} of the onsets."
    return text


def score_sections(
    scored: pd.DataFrame, learners: list[dict[str, Any]], gauges: pd.DataFrame
) -> list[Section]:
    stations, rivers = skill.scores_by(scored, "site"), skill.scores_by(scored, "river")
    places: list[Figure | Table] = []
    if hasattr(gauges, "crs") and gauges.geometry.notna().any():
        errors = maps.as_points(on_map(pd.DataFrame(stations), gauges))
        caption, style = "Mean absolute error at each gauge.", styles.error_style(errors["mae"])
        places.append(charts.on_axes(caption, (8, 4.5), maps.draw, errors, style))
    if any(row["mae"] > 0 for row in rivers):
        caption = "By river, or by gauge if it has none. Area is MAE × log(1 + station-years)."
        places.append(charts.on_axes(caption, (8, 4.2), _draw_rivers, scored))
    if scored["river"].ne(scored["site"]).any():
        places.append(_table("By river.", rivers, "river"))
    caption = "The learners beside climatology, and the kept one's predictions."
    overall: list[Figure | Table] = [
        _table("Errors in days. The first learner is the one kept.", learners, "learner"),
        Figure(caption, partial(_draw_comparison, scored, learners), (8, 3.4)),
        _table("By fold. A fold holds out whole years.", skill.scores_by(scored, "fold"), "fold"),
    ]
    places.append(_table("By gauge.", stations, "site"))
    return [Section("Held-out years", overall), Section("By gauge and river", places)]


def explanation_section(trained: Trained, rows: pd.Index, mode: Mode) -> Section:
    features = describe(trained.x.columns)
    rows = rows[trained.held_out["trust"][rows] > 0]
    x = trained.x.loc[rows].to_numpy()
    why = trained.why.loc[rows, [PREFIX + feature.name for feature in features]].to_numpy()
    if not why.any():
        text = "No learner's shift beat climatology reliably, so the forecast is the climatology."
        return Section("What moves the onset", [text])
    top = np.argsort(-np.abs(why).mean(axis=0), kind="stable")[:_PANELS]
    labels = [feature.label for feature in features]
    leading = [features[index] for index in top]
    importance = dict(zip(labels, np.abs(why).mean(axis=0), strict=True))
    size = charts.size_for(min(len(features), charts.MOST_SWARM_ROWS))

    def draw_swarm(axes: Any) -> None:
        charts.beeswarm(axes, why, x, labels, "Days later (SHAP value)")

    def draw_bars(axes: Any) -> None:
        label = "Mean absolute SHAP value (days)"
        charts.ranked_bars(axes, importance, label, most=charts.MOST_SWARM_ROWS)

    def draw_dependence(figure: Any) -> None:
        for axes, index in zip(
            charts.effect_panels(figure, leading, "Days later"), top, strict=True
        ):
            charts.dependence(axes, x[:, index], why[:, index])

    def draw_partial(figure: Any) -> None:
        samples = trained.fitted.matrix(trained.x.loc[rows])
        for axes, index in zip(
            charts.effect_panels(figure, leading, "Days later"), top, strict=True
        ):
            values, curve = partial_dependence(trained.fitted.model, samples, index)
            axes.plot(values, curve - curve.mean(), color=BLUE)

    parts: list[str | Figure] = [
        f"A SHAP value is how many days a predictor moved a held-out case from {_ORIGINS[mode]}.",
        charts.on_axes("Each dot is a case in which the learner had a say.", size, draw_swarm),
        charts.on_axes("The predictors by their average effect.", size, draw_bars),
        Figure("SHAP dependence of the leading predictors.", draw_dependence, (9, 5)),
        Figure("Partial dependence of the final learner, centred on zero.", draw_partial, (9, 5)),
    ]
    return Section("What moves the onset", parts)


def _table(caption: str, rows: Sequence[dict[str, Any]], key: str) -> Table:
    return frame_table(caption, pd.DataFrame(rows), {key: key, **_HEADINGS})


def _draw_comparison(scored: pd.DataFrame, learners: list[dict[str, Any]], figure: Any) -> None:
    left, right = figure.subplots(1, 2)
    errors = {row["learner"]: row["mae"] for row in learners}
    errors["climatology"] = learners[0]["climatology_mae"]
    bars = left.barh(list(errors), list(errors.values()), color=[BLUE] * len(learners) + [GREY])
    left.bar_label(bars, fmt="%.2f", padding=3)
    left.invert_yaxis()
    left.set_xlabel("Mean absolute error (days)")
    observed, predicted = scored["observed"], scored["predicted"]
    charts.against_observed(right, observed, predicted, "onset (day of year)", log=False)


def _draw_rivers(axes: Any, scored: pd.DataFrame) -> None:
    errors = scored.assign(error=(scored["predicted"] - scored["observed"]).abs())
    rivers = errors.groupby("river").agg(mae=("error", "mean"), years=("row", "nunique"))
    sizes = (rivers["mae"] * np.log1p(rivers["years"])).nlargest(_MOST_RIVERS)
    treemap.draw(axes, sizes[sizes > 0], rivers["mae"], "Mean absolute error (days)")
