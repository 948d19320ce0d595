"""What the onset tools show: layer styles, findings and report sections."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from floodxai.explain.effects import partial_dependence
from floodxai.explain.explanation import PREFIX
from floodxai.io.styles import Categories, Ranges
from floodxai.onset.rule import OnsetRule, Onsets
from floodxai.onset.station_years import StationYears
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, ORANGE, SKY
from floodxai.report.words import day_name, frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.series.variables import VARIABLES

if TYPE_CHECKING:
    from floodxai.onset.model import OnsetModel
    from floodxai.onset.training import Trained

_WARM = ("#ffffb2", "#fecc5c", "#fd8d3c", "#f03b20", "#bd0026")
OUTLOOK = Categories(
    [
        ("none", "#ffffff", "No forecast"),
        ("later", "#ffffb2", "In more than 4 weeks"),
        ("within 4 weeks", "#fecc5c", "Within 4 weeks"),
        ("within 2 weeks", "#fd8d3c", "Within 2 weeks"),
        ("within a week", "#bd0026", "Within a week"),
        ("started", "#0072b2", "Started"),
    ],
    "outlook",
)
_MODES = {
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
_FORECAST_HEADINGS = {
    "site": "gauge",
    "onset_date": "onset",
    "onset_low_date": "from",
    "onset_high_date": "to",
    "reasons": "reasons",
}
_WITH_WEATHER = "MAE with weather forecast"
_EXAMPLES, _PANELS, _MOST_RIVERS, _MOST_GAUGES_DRAWN = 6, 6, 40, 60


def error_style(by_gauge: pd.DataFrame) -> Ranges | None:
    return Ranges.by_quantile(by_gauge["mae"], "mae", "days of error", _WARM)


def onset_style(table: pd.DataFrame, column: str) -> Ranges | None:
    return Ranges.by_quantile(
        table[column].astype(float).dropna(), column, whole=True, name=day_name
    )


def table_sections(
    table: pd.DataFrame,
    by_gauge: pd.DataFrame,
    years: StationYears,
    onsets: Onsets,
    rule: OnsetRule,
) -> list[Section]:
    definition = (
        f"On the {rule.smoothing_days}-day centred mean, the onset is the first day from "
        f"{rule.search_start} to {rule.search_end} on which the river is above its winter median "
        f"by {rule.rise_fraction:g} of the year's amplitude, has been rising, and goes on rising. "
        f"It is at most {rule.breakup_lead_days} days before the first breakup; without a rise, it "
        "is the breakup day."
    )
    basis = table["basis"].value_counts().rename("station-years").reset_index()
    examples = Figure(
        "Station-years from the earliest onset to the latest: readings (grey), their smoothed "
        "curve (blue), the threshold (dotted), stable ice (shaded) and the onset (orange).",
        lambda figure: _draw_examples(figure, table, years, onsets, rule),
        (9, 4.6),
    )
    caption = "Each gauge's onset, and the median of all."
    figures = [examples, charts.on_axes(caption, (9, 3.2), _draw_years, table)]
    caption = (
        f"Days of the year. An early rise began before day {rule.search_start}, so its onset is "
        "later than its true start."
    )
    tables = [
        Table("What each onset rests on, or why there is none.", basis.to_dict("records")),
        frame_table(caption, by_gauge, {name: name.replace("_", " ") for name in by_gauge}),
    ]
    return [
        Section("The onsets", [definition, *(figures if table["onset_day"].count() else [])]),
        Section("By gauge", tables),
    ]


def _draw_examples(
    figure: Any, table: pd.DataFrame, years: StationYears, onsets: Onsets, rule: OnsetRule
) -> None:
    ordered = np.argsort(onsets.day, kind="stable")[: np.isfinite(onsets.day).sum()]
    ranks = (np.linspace(0.02, 0.98, _EXAMPLES) * len(ordered)).astype(int)
    chosen = ordered[np.unique(ranks)]
    first, last = max(rule.search_start - 45, 1), rule.search_end
    days = np.arange(first, last + 1)
    for axes, row in zip(charts.panel_grid(figure, len(chosen)), chosen, strict=True):
        ice = years.days("stable_ice", first, last)[row]
        top_to_bottom = axes.get_xaxis_transform()
        axes.fill_between(days, 0, 1, ice, color=SKY, alpha=0.2, lw=0, transform=top_to_bottom)
        axes.plot(days, years.days("river", first, last)[row], ".", color=GREY, markersize=2)
        axes.plot(days, onsets.hydrographs.smooth[row, first - 1 : last], color=BLUE, linewidth=1.2)
        axes.axhline(table["threshold"][row], color=GREY, linestyle=":", linewidth=1)
        axes.axvline(onsets.day[row], color=ORANGE)
        variable = years.variable[row]
        axes.set(title=f"{years.site[row][:24]}, {years.year[row]}", xlabel="Day of year")
        axes.set_ylabel(f"{variable.capitalize()} ({VARIABLES[variable].unit})")


def _draw_years(axes: Any, table: pd.DataFrame) -> None:
    days = table["onset_day"].astype(float)
    axes.plot(table["year"], days, ".", color=SKY, markersize=4)
    axes.plot(days.groupby(table["year"]).median(), "o-", color=BLUE, markersize=3)
    axes.yaxis.set_major_formatter(lambda day, _: day_name(day))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.ticklabel_format(axis="x", useOffset=False)


def training_finding(model: OnsetModel) -> str:
    mode, found = model.details.mode, model.card.scores
    text = (
        f"{_MODES[mode]} On held-out years it missed the onset by {found['mae']:.1f} days on "
        f"average, against {found['climatology_mae']:.1f} for climatology."
    )
    if mode == "forecast":
        text += f" Its 90% intervals held {found['coverage']:.0%} of the onsets."
    return text


def training_sections(
    trained: Trained, model: OnsetModel, scores: Mapping[str, pd.DataFrame]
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
    if (rivers["mae"] > 0).any():
        caption = "By river, or by gauge if it has none. Area is MAE × log(1 + station-years)."
        places.append(charts.on_axes(caption, (8, 4.2), _draw_treemap, rivers.set_index("river")))
    if set(rivers["river"]) != set(gauges["site"]):
        places.append(_score_table("By river.", rivers, "river"))
    places.append(_score_table("By gauge.", gauges, "site"))
    return [
        *([_issue_date_section(model)] if model.details.mode == "forecast" else []),
        Section("Held-out years", overall),
        Section("By gauge and river", places),
        _explanation_section(trained, model),
    ]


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
    features, cases = model.features, trained.scored[trained.scored["weight"] > 0]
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

    def draw_partial(figure: Any) -> None:
        samples = trained.fitted.matrix(cases)
        for axes, index in panels(figure):
            values, curve = partial_dependence(trained.fitted.model, samples, index)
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
        charts.on_axes("Each dot is a case in which the learner had a say.", size, *swarm),
        charts.on_axes("The predictors by their average effect.", size, *bars),
        Figure("SHAP dependence of the leading predictors.", draw_dependence, (9, 5)),
        Figure("Partial dependence of the final learner, centred on zero.", draw_partial, (9, 5)),
    ]
    return Section("What moves the onset", parts)


def forecast_finding(table: pd.DataFrame, issue_date: date, with_weather: bool) -> str:
    known = "the weather forecast and what was known" if with_weather else "only what was known"
    text = (
        f"Forecast mode, using {known} on {issue_date}. The rise has started at "
        f"{table['started'].sum()} of {len(table)} gauges."
    )
    if len(waiting := table["onset_day"][~table["started"]].dropna()):
        first = table.loc[waiting.idxmin()]
        text += (
            f" Next is {first['site']}, on {first['onset_date']} (90% interval: "
            f"{first['onset_low_date']} to {first['onset_high_date']})."
        )
    return text


def forecast_sections(table: pd.DataFrame, issue_date: date, model: OnsetModel) -> list[Section]:
    ordered = table.sort_values("onset_day", kind="stable")
    drawn = ordered.dropna(subset="onset_day").head(_MOST_GAUGES_DRAWN)
    figure = Figure(
        "Onsets with their 90% intervals, earliest first. The dotted line is the issue date.",
        partial(_draw_forecast, drawn, issue_date),
        charts.size_for(len(drawn) + 1),
    )
    caption = "Reasons are shifts from the onset that is usual in years not yet started."
    return [
        Section("The forecast", [figure, frame_table(caption, ordered, _FORECAST_HEADINGS)]),
        _issue_date_section(model),
    ]


def _draw_forecast(table: pd.DataFrame, issue_date: date, figure: Any) -> None:
    axes, started = figure.subplots(), table["started"].to_numpy()
    low, day, high = (table[f"onset_{end}"].to_numpy(float) for end in ("low", "day", "high"))
    names = [site[:24] for site in table["site"]]
    charts.intervals(axes, names, low, day, high, np.where(started, BLUE, ORANGE))
    for label, rows, colour in (("Started", started, BLUE), ("Forecast", ~started, ORANGE)):
        if rows.any():
            axes.plot([], [], "o-", color=colour, label=label)
    axes.plot(table["usual_day"], range(len(table)), "|k", label="Usual onset", zorder=4)
    axes.axvline(issue_date.timetuple().tm_yday, color=GREY, linestyle=":")
    axes.xaxis.set_major_formatter(lambda day, _: day_name(day, issue_date.year))
    figure.legend(loc="outside upper center", ncols=3)


def _issue_date_section(model: OnsetModel) -> Section:
    variants = model.details.variants
    plain, with_weather = variants["plain"].skill, variants.get("with_weather")
    weather_mae = {row.issue_day: row.mae for row in with_weather.skill} if with_weather else {}
    skill = [
        {
            "issued": day_name(row.issue_day),
            "years not started": row.cases,
            "MAE": row.mae,
            "climatology's MAE": row.climatology_mae,
            "ratio": row.mae / (row.climatology_mae or np.nan),
            "inside the interval": row.coverage,
            "its width": row.interval_days,
            **({_WITH_WEATHER: weather_mae.get(row.issue_day)} if weather_mae else {}),
        }
        for row in plain
    ]
    flags = [
        {
            "issued": day_name(row.issue_day),
            "flagged as started": row.flagged,
            "of which the onset came later": row.flagged_too_early,
            "not flagged": row.cases,
            "of which the onset had passed": row.started_unflagged,
        }
        for row in plain
        if row.flagged or row.started_unflagged
    ]
    caption = (
        "In days, over every held-out station-year that was not flagged as started. Climatology is "
        "the gauge's median onset among its training years that had not started by that date."
    )
    if weather_mae:
        caption += (
            " The weather forecasts are simulated: the weather that came, for 3 to 14 days, with "
            "errors added. Real forecasts were not tested."
        )
    flag_caption = (
        "The flag uses past data only. The final onset also depends on the year's peak, so the "
        "two can disagree."
    )
    return Section("Skill by issue date", [Table(caption, skill), Table(flag_caption, flags)])
