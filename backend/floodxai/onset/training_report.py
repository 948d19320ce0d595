"""The report of train-onset-model."""

import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.effects import partial_dependence
from floodxai.explain.explanation import PREFIX
from floodxai.learn.model_file import Feature
from floodxai.onset import skill
from floodxai.onset.fitting import Mode
from floodxai.onset.predictors import describe
from floodxai.onset.training import Trained
from floodxai.onset.treemap import squarify
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY
from floodxai.runtime.result import Figure, Section, Table

MODES = {
    "forecast": "Forecast mode: each prediction uses only what was known on its issue date.",
    "hindcast": "Hindcast mode: the model sees the whole spring's weather, and nothing that the "
    "river did that year. It shows what controls the onset; its error is not a forecast's.",
    "paper": "Paper mode: the predictors include the dates that the onset is built from, and "
    "others known only afterwards. Its error is not a forecast's, and it cannot forecast.",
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
    if "latitude" in gauges and gauges["latitude"].notna().any():
        caption = "Mean absolute error at each gauge."
        places.append(Figure(caption, partial(_draw_map, stations, gauges), (8, 4.5)))
    if any(row["mae"] > 0 for row in rivers):
        caption = "By river, or by gauge if it has none. Area is MAE × log(1 + station-years)."
        places.append(Figure(caption, partial(_draw_treemap, scored), (8, 4.2)))
    if scored["river"].ne(scored["site"]).any():
        places.append(_table("By river.", rivers, "river"))
    return [
        Section(
            "Held-out years",
            [
                _table("Errors in days. The first learner is the one kept.", learners, "learner"),
                Figure(
                    "The learners beside climatology, and the kept one's predictions.",
                    partial(_draw_comparison, scored, learners),
                    (8, 3.4),
                ),
                _table(
                    "By fold. A fold holds out whole years.",
                    skill.scores_by(scored, "fold"),
                    "fold",
                ),
            ],
        ),
        Section("By gauge and river", [*places, _table("By gauge.", stations, "site")]),
    ]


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
    height = 1.2 + 0.24 * min(len(features), 15)

    def draw_swarm(figure: Any) -> None:
        charts.beeswarm(figure.subplots(), why, x, labels, "Days later (SHAP value)")

    def draw_bars(figure: Any) -> None:
        importance = dict(zip(labels, np.abs(why).mean(axis=0), strict=True))
        charts.ranked_bars(figure.subplots(), importance, "Mean absolute SHAP value (days)", 15)

    def draw_dependence(figure: Any) -> None:
        for axes, index in zip(_panels(figure, top), top, strict=True):
            charts.dependence(axes, x[:, index], why[:, index])
            axes.set_xlabel(_axis(features[index]))

    def draw_partial(figure: Any) -> None:
        samples = trained.fitted.matrix(trained.x.loc[rows])
        for axes, index in zip(_panels(figure, top), top, strict=True):
            values, curve = partial_dependence(trained.fitted.model, samples, index)
            axes.plot(values, curve - curve.mean(), color=BLUE)
            axes.set_xlabel(_axis(features[index]))

    origin = {
        "forecast": "the onset that is usual in years not yet started",
        "hindcast": "the gauge's usual onset, from which the predictors' days are also counted",
        "paper": "the median onset",
    }
    return Section(
        "What moves the onset",
        [
            f"A SHAP value is how many days a predictor moved a held-out case from {origin[mode]}.",
            Figure("Each dot is a case in which the learner had a say.", draw_swarm, (8, height)),
            Figure("The predictors by their average effect.", draw_bars, (8, height)),
            Figure("SHAP dependence of the leading predictors.", draw_dependence, (9, 5)),
            Figure(
                "Partial dependence of the final learner, centred on zero.", draw_partial, (9, 5)
            ),
        ],
    )


def _table(caption: str, rows: Sequence[dict[str, Any]], key: str) -> Table:
    return Table(caption, [{key: r[key], **{h: r[k] for k, h in _HEADINGS.items()}} for r in rows])


def _axis(feature: Feature) -> str:
    label = feature.label if len(feature.label) < 38 else feature.label[:36] + "…"
    return f"{label}\n({feature.unit})" if feature.unit else label


def _panels(figure: Any, shown: np.ndarray) -> list[Any]:
    figure.supylabel("Days later", fontsize=9)
    return [figure.add_subplot(2, _PANELS // 2, index + 1) for index in range(len(shown))]


def _draw_comparison(scored: pd.DataFrame, learners: list[dict[str, Any]], figure: Any) -> None:
    left, right = figure.subplots(1, 2)
    errors = {row["learner"]: row["mae"] for row in learners}
    errors["climatology"] = learners[0]["climatology_mae"]
    bars = left.barh(list(errors), list(errors.values()), color=[BLUE] * len(learners) + [GREY])
    left.bar_label(bars, fmt="%.2f", padding=3)
    left.invert_yaxis()
    left.set_xlabel("Mean absolute error (days)")
    right.plot(scored["observed"], scored["predicted"], ".", color=BLUE, markersize=3, alpha=0.35)
    right.axline((scored["observed"].mean(),) * 2, slope=1, color=GREY, linewidth=1)
    right.set(xlabel="Observed onset (day of year)", ylabel="Predicted")


def _draw_map(stations: list[dict[str, Any]], gauges: pd.DataFrame, figure: Any) -> None:
    table = pd.DataFrame(stations).join(gauges[["latitude", "longitude"]], on="site")
    longitude = table["longitude"]
    if longitude.max() - longitude.min() > 180:
        longitude = longitude % 360
    axes = figure.subplots()
    dots = axes.scatter(
        longitude, table["latitude"], c=table["mae"], cmap="YlOrRd", s=60, edgecolors="#333333"
    )
    axes.set_aspect(1 / np.cos(np.radians(gauges["latitude"].abs().clip(0, 80).mean())), "datalim")
    axes.set(xlabel="Longitude", ylabel="Latitude")
    figure.colorbar(dots, label="Mean absolute error (days)")


def _draw_treemap(scored: pd.DataFrame, figure: Any) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Rectangle

    errors = scored.assign(error=(scored["predicted"] - scored["observed"]).abs())
    rivers = errors.groupby("river").agg(mae=("error", "mean"), years=("row", "nunique"))
    sizes = (rivers["mae"] * np.log1p(rivers["years"])).nlargest(_MOST_RIVERS)
    sizes = sizes[sizes > 0]
    mae, boxes = rivers["mae"][sizes.index], squarify(sizes.tolist(), 100, 60)
    axes = figure.subplots()
    tiles = [Rectangle((x, y), width, height) for x, y, width, height in boxes]
    patches = PatchCollection(tiles, cmap="YlOrRd", edgecolor="white", array=mae.to_numpy())
    patches.set_clim(0, mae.max())
    axes.add_collection(patches)
    for (name, error), (x, y, width, height) in zip(mae.items(), boxes, strict=True):
        if width > 7 and height > 5:
            label = textwrap.fill(name, int(width * 1.05), max_lines=2, placeholder="…")
            colour = "white" if error > 0.65 * mae.max() else "black"
            axes.text(
                x + width / 2,
                y + height / 2,
                f"{label}\n{error:.1f}",
                ha="center",
                va="center",
                fontsize=7,
                color=colour,
            )
    axes.set(xlim=(0, 100), ylim=(60, 0))
    axes.set_axis_off()
    figure.colorbar(patches, label="Mean absolute error (days)")
