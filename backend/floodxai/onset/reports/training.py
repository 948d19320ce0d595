"""The report of a training run: held-out errors, and what moves the onset."""

import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.effects import partial_dependence
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.styles import Ranges
from floodxai.learn import learners as registry
from floodxai.onset import scoring
from floodxai.onset.fitting import Fitted
from floodxai.onset.model import OnsetModel
from floodxai.onset.reports import skill
from floodxai.onset.reports.words import PAPER, definition
from floodxai.onset.training import Trained
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, ORANGE
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table

_WARM = ("#ffffb2", "#fecc5c", "#fd8d3c", "#f03b20", "#bd0026")
_MODES = {
    "forecast": "Forecast mode: each prediction uses only what was known on its issue date.",
    "hindcast": "Hindcast mode: the model sees the whole spring's weather, and nothing that the "
    "river did that year. It shows what controls the onset; its error is not a forecast's.",
    "paper": "Paper mode: the predictors include the dates that the onset is built from, and "
    "others known only afterwards. Its error is not a forecast's, and it cannot forecast.",
}
_ORIGINS = {
    "forecast": "the onset of a year with nothing unusual that has not yet started",
    "hindcast": "the gauge's usual onset, from which the predictors' days are also counted",
    "paper": "the median onset",
}
_ERROR_HEADINGS = {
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


def error_style(by_gauge: pd.DataFrame) -> Ranges | None:
    return Ranges.by_quantile(by_gauge["mae"], "mae", "days of error", _WARM)


def finding(model: OnsetModel) -> str:
    mode, found = model.details.mode, model.card.scores
    onsets = "onsets that were still to come" if mode == "forecast" else "years"
    text = (
        f"{_MODES[mode]} On held-out {onsets} it missed by {found['mae']:.1f} days on average, "
        f"against {found['climatology_mae']:.1f} for climatology."
    )
    if mode == "forecast":
        text += f" Its 90% intervals held {found['coverage']:.0%} of them."
    if pd.notna(found.get("near_mae")):
        text += (
            f" From two weeks before the usual onset it missed by {found['near_mae']:.1f} days, "
            f"against {found['near_climatology_mae']:.1f}."
        )
    return text


def methods(model: OnsetModel, station_years: int) -> str:
    details, learner = model.details, registry.label(model.card.learner)
    method = {
        "hindcast": f"Each onset's departure from its gauge's median was learnt by {learner} from "
        "the spring's weather and simulated snowmelt.",
        "paper": f"Onsets were learnt by {learner} from that paper's predictors, which include "
        "the dates that define them.",
    }.get(details.mode) or skill.method(model)
    return (
        f"Onsets were found in {station_years:,} station-years from {min(details.years)} to "
        f"{max(details.years)}, following {PAPER}. {definition(details.rule)} {method} It was "
        f"validated on {model.card.validation}, beside each gauge's climatology. Attributions are "
        f"{model.method()} (Lundberg and Lee 2017, arXiv:1705.07874)."
    )


def sections(
    trained: Trained,
    with_weather: Trained | None,
    model: OnsetModel,
    scores: Mapping[str, pd.DataFrame],
) -> list[Section]:
    """``scores`` are tables by ``fold``, by ``river`` and by ``site``, the last perhaps a layer."""
    rivers, gauges = scores["river"], scores["site"]
    caption = "The learners beside climatology, and the kept one's predictions."
    learners = pd.DataFrame(trained.by_learner)
    overall: list[Figure | Table] = [
        _score_table("Errors in days. The first learner is the one kept.", learners, "learner"),
        Figure(caption, partial(_draw_comparison, trained.scored, learners), (8, 3.4)),
        _score_table("By fold. A fold holds out whole years.", scores["fold"], "fold"),
    ]
    places: list[Figure | Table] = []
    if hasattr(gauges, "crs") and gauges.geometry.notna().any():
        caption, points = "Mean absolute error at each gauge.", maps.as_points(gauges)
        places.append(charts.on_axes(caption, (8, 4.5), maps.draw, points, error_style(points)))
    if (rivers["mae"] > 0).sum() > 1:
        caption = "By river, or by gauge if it has none. Area is MAE × log(1 + station-years)."
        places.append(charts.on_axes(caption, (8, 4.2), _draw_treemap, rivers.set_index("river")))
    if set(rivers["river"]) != set(gauges["site"]):
        places.append(_score_table("By river.", rivers, "river"))
    places.append(_score_table("By gauge.", gauges, "site"))
    return [
        *(
            [skill.section(model), *_chance_sections(trained, with_weather, model)]
            if model.details.mode == "forecast"
            else []
        ),
        Section("Held-out years", overall),
        Section("By gauge and river", places),
        _explanation_section(trained, model),
    ]


def _chance_sections(
    trained: Trained, with_weather: Trained | None, model: OnsetModel
) -> list[Section]:
    found, (youngest, oldest) = model.card.scores, scoring.RECENT_START_DAYS
    text = (
        f"Of the starts that were {youngest} to {oldest} days old, {found['starts_confirmed']:.0%} "
        f"were flagged as started, and {found['starts_seen']:.0%} at least as probably started. Of "
        f"the onsets still to come, {found['false_starts']:.1%} were wrongly flagged as started."
    )
    sections = [Section("Seeing the start", [text])] if pd.notna(found["starts_seen"]) else []
    if "chance_7d" not in trained.scored:
        return sections
    results = {"Without a weather forecast": trained, "With a simulated one": with_weather}
    caption = "The 7-day chance against how often the rise did start in those days."
    if with_weather:
        caption += " " + skill.SIMULATED
    curves = {label: own.scored for label, own in results.items() if own}
    figure = charts.on_axes(caption, (5, 4), _draw_reliability, curves)
    return [Section("Are the chances right?", [figure]), *sections]


def _draw_reliability(axes: Any, curves: Mapping[str, pd.DataFrame]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, label="Perfect")
    for (label, cases), colour in zip(curves.items(), (BLUE, ORANGE), strict=False):
        table = scoring.reliability(cases)
        axes.plot(table["chance"], table["came"], "o-", color=colour, label=label)
    axes.set(xlabel="Chance given", ylabel="Share that started", aspect="equal")
    axes.legend(fontsize=8)


def _score_table(caption: str, scores: pd.DataFrame, key: str) -> Table:
    return frame_table(caption, scores, {key: key, **_ERROR_HEADINGS})


def _draw_comparison(scored: pd.DataFrame, learners: pd.DataFrame, figure: Any) -> None:
    left, right = figure.subplots(1, 2)
    names = [*learners["learner"], "climatology"]
    errors = [*learners["mae"], learners["climatology_mae"][0]]
    bars = left.barh(names, errors, color=[BLUE] * len(learners) + [GREY])
    left.bar_label(bars, fmt="%.2f", padding=3)
    left.invert_yaxis()
    left.set_xlabel("Mean absolute error (days)")
    observed, predicted = scored["observed"], scored["predicted"]
    charts.against_observed(right, observed, predicted, "onset (day of year)", log=False)


def _draw_treemap(axes: Any, rivers: pd.DataFrame) -> None:
    import squarify
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Rectangle

    sizes = (rivers["mae"] * np.log1p(rivers["station_years"])).nlargest(_MOST_RIVERS)
    sizes = sizes[sizes > 0]
    boxes = squarify.squarify(squarify.normalize_sizes(sizes, 100, 60), 0, 0, 100, 60)
    tiles = [Rectangle((box["x"], box["y"]), box["dx"], box["dy"]) for box in boxes]
    errors = rivers["mae"][sizes.index]
    patches = PatchCollection(tiles, cmap="YlOrRd", edgecolor="white", array=errors.to_numpy())
    patches.set_clim(0, errors.max())
    axes.add_collection(patches)
    for (river, error), tile in zip(errors.items(), tiles, strict=True):
        if tile.get_width() > 7 and tile.get_height() > 5:
            name = textwrap.fill(str(river), int(tile.get_width()), max_lines=2, placeholder="…")
            colour = "white" if error > 0.65 * errors.max() else "black"
            text = f"{name}\n{error:.1f}"
            axes.text(*tile.get_center(), text, ha="center", va="center", size=7, c=colour)
    axes.set(xlim=(0, 100), ylim=(60, 0))
    axes.set_axis_off()
    axes.figure.colorbar(patches, label="Mean absolute error (days)")


def _explanation_section(trained: Trained, model: OnsetModel) -> Section:
    features, fitted = model.features, trained.fitted
    # A false start has no weight and no attributions, and a hazard needs no weight.
    cases = trained.scored.dropna(subset=BASE)
    cases = cases[cases["weight"] > 0] if isinstance(fitted, Fitted) else cases
    x = cases[[feature.name for feature in features]].to_numpy()
    why = cases[[PREFIX + feature.name for feature in features]].to_numpy()
    if not why.any():
        text = "No learner's shift beat climatology reliably, so the forecast is the climatology."
        return Section("What moves the onset", [text])
    labels, effects = [feature.label for feature in features], np.abs(why).mean(axis=0)
    leading = np.argsort(-effects, kind="stable")[:_PANELS]

    def panels(figure: Any) -> Any:
        grid = charts.effect_panels(figure, [features[index] for index in leading], "Days later")
        return zip(grid, leading, strict=True)

    def draw_dependence(figure: Any) -> None:
        for axes, index in panels(figure):
            charts.dependence(axes, x[:, index], why[:, index])

    def draw_partial(learnt: Fitted, figure: Any) -> None:
        samples = learnt.matrix(cases)
        for axes, index in panels(figure):
            values, curve = partial_dependence(learnt.model, samples, index)
            axes.plot(values, curve - curve.mean(), color=BLUE)

    size, origin = (
        charts.size_for(min(len(features), charts.MOST_SWARM_ROWS)),
        _ORIGINS[model.details.mode],
    )
    swarm = charts.beeswarm, why, x, labels, "Days later (SHAP value)"
    importance = dict(zip(labels, effects, strict=True))
    bars = charts.ranked_bars, importance, "Mean absolute SHAP value (days)", charts.MOST_SWARM_ROWS
    parts: list[str | Figure] = [
        f"A SHAP value is how many days a predictor moved a held-out case from {origin}.",
        charts.on_axes("Each dot is a case in which the model had a say.", size, *swarm),
        charts.on_axes("The predictors by their average effect.", size, *bars),
        Figure("SHAP dependence of the leading predictors.", draw_dependence, (9, 5)),
    ]
    if isinstance(fitted, Fitted):
        caption = "Partial dependence of the final learner, centred on zero."
        parts.append(Figure(caption, partial(draw_partial, fitted), (9, 5)))
    return Section("What moves the onset", parts)
