"""What predict-peaks tells its user."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.peaks.columns import ANTECEDENT, RAIN
from floodxai.peaks.model import PeakModel
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY, ORANGE
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import short_number

_MOST_BARS, _MOST_ROWS, _MOST_REASONS = 25, 50, 10
_MOST_PANELS, _MOST_TICKS = 6, 4
_HEADINGS = {
    "row_name": "Storm",
    "predicted_peak": "Peak",
    "peak_low": "Low",
    "peak_high": "High",
    "chance_words": "Chance of a flood",
    "main_contributions": "Main contributions",
    "outside_predictors": "Outside the range",
}


def finding(rows: pd.DataFrame, model: PeakModel) -> str:
    top = rows.loc[rows["predicted_peak"].idxmax()]
    peak, low, high = (short_number(top[n]) for n in ("predicted_peak", "peak_low", "peak_high"))
    subject = f"Of {len(rows):,} predicted peaks, the largest" if len(rows) > 1 else "The peak"
    outcome = "It holds given that a flood occurs."
    if not top["given_flood"]:
        outcome = f"The chance that this storm floods is {_percent(top['flood_chance'])}."
    river = f"{top['name']}, " if isinstance(top.get("name"), str) else ""
    if top["outside_range"]:
        outcome += " This row lies outside the training range."
    return (
        f"{subject} is {peak} m³/s ({river}{_name(top)}), with a 90% interval of {low} to {high}. "
        f"{outcome} {model.details.resolution.caveat}"
    ).strip()


def _percent(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def sections(rows: pd.DataFrame, model: PeakModel) -> list[Section]:
    largest = rows.nlargest(_MOST_ROWS, "predicted_peak")
    largest = largest.assign(row_name=[_name(row) for _, row in largest.iterrows()])
    if not largest["given_flood"].all():
        largest["chance_words"] = largest["flood_chance"].map(_percent, na_action="ignore")
    top, drawn = largest.iloc[0], largest[:_MOST_BARS]
    ranked = "The largest peaks and their 90% intervals; in orange if outside the training range."
    drivers = f"What drives the peak of {top['row_name']}."
    parts: list[Figure | Table] = [
        charts.on_axes(ranked, charts.size_for(len(drawn)), _intervals, drawn),
        charts.on_axes(drivers, (8, 3.2), _reasons, top, model),
        frame_table("The largest peaks, in m³/s.", largest, _HEADINGS),
    ]
    return [
        Section("Peaks", parts),
        Section("The model", [*_skill(rows, model), *_fallbacks(rows)]),
    ]


def growth(rows: pd.DataFrame, elasticities: pd.Series) -> Section:
    """Of the rows that have an elasticity."""
    text = (
        f"For 1% more rain, these peaks typically grow by {elasticities.median():.1f}% (from "
        f"{elasticities.min():.1f} to {elasticities.max():.1f}%). This is their elasticity. Beyond "
        "the training storms it falls towards 1."
    )
    parts: list[str | Figure] = [text]
    rows = rows[rows.reindex(columns=["site", "storm", ANTECEDENT]).notna().all(axis=1)]
    if len(rows) and rows["site"].duplicated().any():
        caption = "Design peaks and their 90% intervals, at the sites with the largest."
        sites = rows.groupby("site")["predicted_peak"].max().nlargest(_MOST_PANELS).index
        size = (8, 2.9 * math.ceil(len(sites) / 3))
        parts.append(Figure(caption, partial(_growth_panels, rows, list(sites)), size))
    return Section("Growth with rain", parts)


def _growth_panels(rows: pd.DataFrame, sites: list[str], figure: Any) -> None:
    panels, rows = charts.panel_grid(figure, len(sites)), rows.sort_values(RAIN)
    place, storms = pd.factorize(rows["storm"].astype("str").str.split(",").str[0])
    ticks = range(0, len(storms), math.ceil(len(storms) / _MOST_TICKS) or 1)
    for axes, site in zip(panels, sites, strict=True):
        for state, colour, shift in (("dry", ORANGE, -0.2), ("usual", GREY, 0), ("wet", BLUE, 0.2)):
            if (chosen := (rows["site"] == site) & (rows[ANTECEDENT] == state)).any():
                peak = rows["predicted_peak"][chosen]
                reach = [peak - rows["peak_low"][chosen], rows["peak_high"][chosen] - peak]
                axes.errorbar(
                    place[chosen] + shift, peak, reach, fmt="o", color=colour, label=state
                )
        axes.set_xticks(ticks, [storms[tick][:20].replace(" in ", "\n") for tick in ticks])
        axes.set(title=site[:30], xlim=(-0.5, len(storms) - 0.5), ylim=(0, None))
    panels[0].set(ylabel="Peak (m³/s)")
    panels[0].legend(title="Ground", loc="upper left")


def storms_against_observed(scores: dict[str, float]) -> Section:
    text = (
        f"Predicted as if their outcome were unknown, {scores['count']:,} large storms have a "
        f"median error of {scores['median_ape']:.0f}%, and {scores['coverage']:.0f}% are inside "
        "their interval. The median of predicted over observed is "
        f"{scores['median_ratio']:.2f}. Their mean chance of a flood is {scores['chance']:.0f}%, "
        f"and {scores['flooded']:.0f}% flooded."
    )
    return Section("Against the observed storms", [text])


def against_observed(rows: pd.DataFrame, scores: dict[str, float]) -> Section:
    text = (
        f"The rows hold {len(rows):,} observed floods: R² is {scores['r2']:.2f}, the median error "
        f"{scores['median_ape']:.0f}%, and {scores['coverage']:.0f}% are inside their interval. "
        "This is a test only if these basins were not in training."
    )
    peaks = rows["peak"].to_numpy(), rows["predicted_peak"].to_numpy()
    caption = "Predicted against observed peaks."
    plot = charts.on_axes(caption, (5, 4.5), charts.against_observed, *peaks, "peak (m³/s)")
    return Section("Against the observed floods", [text, plot])


def _fallbacks(rows: pd.DataFrame) -> list[str]:
    simpler = int((rows["model_used"] != "main").sum())
    text = (
        f"{simpler:,} of {len(rows):,} rows lack rain grids, the weather before the storm or a "
        "long record. Each was predicted by a model trained without those, with that model's own "
        "interval; the column model_used names it."
    )
    return [text] if simpler else []


def _name(row: pd.Series) -> str:
    known = [row[name] for name in ("site", "date", "storm") if name in row and pd.notna(row[name])]
    words = (str(value).removesuffix("+00:00").removesuffix(" 00:00:00") for value in known)
    return ", ".join(word[:40] for word in words) or f"row {row.name}"


def _intervals(axes: Any, rows: pd.DataFrame) -> None:
    low, peak, high = rows["peak_low"], rows["predicted_peak"], rows["peak_high"]
    colours = np.where(rows["outside_range"], ORANGE, BLUE)
    charts.intervals(axes, list(rows["row_name"]), low, peak, high, colours)
    axes.set(xlabel="Peak (m³/s)", xlim=(0, None))


def _reasons(axes: Any, row: pd.Series, model: PeakModel) -> None:
    strongest = sorted(model.features, key=lambda f: -abs(row[PREFIX + f.name]))
    bars = {}
    for feature in strongest[:_MOST_REASONS]:
        if size := row[PREFIX + feature.name]:
            value = "missing" if pd.isna(row.get(feature.name)) else short_number(row[feature.name])
            label = f"{feature.label}: {value} {feature.unit}".strip()
            bars[label] = 100 * np.expm1(size) if model.logarithmic else size
    base = short_number(np.exp(row[BASE]) if model.logarithmic else row[BASE])
    unit = "%, and they multiply" if model.logarithmic else "m³/s"
    charts.ranked_bars(axes, bars, f"Change from a typical peak of {base} m³/s ({unit})")


def _skill(rows: pd.DataFrame, model: PeakModel) -> list[str]:
    scores, texts = model.card.scores, [model.card.validation]
    if not rows["given_flood"].all():
        texts.append(
            f"For all large storms there, the median error was {scores['storm_median_ape']:.0f}% "
            f"with the weather before them, and {scores['design_median_ape']:.0f}% as design "
            "storms. The interval on usual ground allows for it being wetter or drier. A flood is "
            "a flow above the kind of threshold that the training gauges had."
        )
    r2, error = scores.get("r2"), scores.get("median_ape")
    if rows["given_flood"].any() and r2 and error:
        texts.append(
            f"For floods there, R² was {r2:.2f} and the median error {error:.0f}%. The column "
            "given_flood marks the rows whose peak holds given that a flood occurs."
        )
    return texts
