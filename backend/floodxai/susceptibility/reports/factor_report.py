"""The sections on the factors: their screening, and the map of why."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Categories
from floodxai.learn.model_file import Feature
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE
from floodxai.report.words import (
    frame_table,
)
from floodxai.runtime.result import Figure, Section, Table
from floodxai.susceptibility.why_map import OTHER_COLOUR, WhyMap

_CURVES = 6
_CURVE_BINS = 25
_SCREENING_HEADINGS = {
    "factor": "Factor",
    "vif": "VIF",
    "collinear": "Collinear",
    "relieff": "ReliefF",
    "closest_factor": "Most like",
    "correlation": "Correlation",
    "recommended": "Keep",
    "reason": "Why not",
}


def screening_section(table: pd.DataFrame, names: list[str], correlation: np.ndarray) -> Section:
    weights = dict(zip(table["factor"], table["relieff"], strict=True))
    caption = "How well each factor separates flooded from dry neighbours."
    size = charts.size_for(min(len(table), 40))
    parts: list[str | Figure | Table] = [
        "The screening saw every sample, so a map validated on the same floods with this set "
        "scores a little better than it should. Trees lose little to collinear factors; the set "
        "matters most for reading importances.",
        frame_table("Class factors have no VIF or correlation.", table, _SCREENING_HEADINGS),
        charts.on_axes(caption, size, charts.ranked_bars, weights, "ReliefF weight", most=40),
    ]
    if names:
        size = (8, min(2 + 0.3 * len(names), 7))
        parts.append(charts.on_axes("Rank correlations.", size, _heat_map, names, correlation))
    return Section("The factors", parts)


def _heat_map(axes: Any, names: list[str], correlation: np.ndarray) -> None:
    image = axes.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    axes.figure.colorbar(image, shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)


def why_section(why: WhyMap, jackknife: Sequence[dict[str, Any]]) -> Section:
    importance = {c.label: value for c, value in zip(why.causes, why.importance, strict=True)}
    size = charts.size_for(min(len(importance), 20))
    label = f"Mean absolute contribution ({why.scale})"
    members = [
        {"Cause": c.label, "Factors": [why.trained.scorer.features[i].name for i in c.factors]}
        for c in why.causes
        if len(c.factors) > 1
    ]
    dominant = "What raises the score most, where susceptibility is moderate or higher."
    ranked = "How much each cause moves the score, over the whole area."
    curves = (
        "Response curves of the strongest factors: the median contribution at each value, and the "
        "range of the middle 80% of cells."
    )
    parts: list[str | Figure | Table] = [
        f"Contributions are {why.method}. With the base value they add up to each cell's "
        f"score, as {why.scale}.",
        charts.on_axes(dominant, (8, 5), _dominant_map, why),
        charts.on_axes(ranked, size, charts.ranked_bars, importance, label),
        Table("The factors that were read as one cause.", members),
        Figure(curves, partial(_response_curves, why), (8, 4.6 if len(why.values) > 3 else 2.6)),
    ]
    if jackknife:
        losses = {row["cause"]: row["decrease_percent"] for row in jackknife}
        caption = (
            f"The jackknife: how much of the held-out AUC of {jackknife[0]['auc']:.3f} is lost "
            "when the model is retrained without a cause. Below zero it does better without. A "
            "cause that others can stand in for loses little, however real it is."
        )
        parts.append(
            charts.on_axes(caption, size, charts.ranked_bars, losses, "Decrease in AUC (%)")
        )
    return Section(f"Why: {why.trained.title}", parts)


def _dominant_map(axes: Any, why: WhyMap) -> None:
    codes, prone = why.preview.bands
    shares, colours = why.dominated / max(why.dominated.sum(), 1), why.colours
    leading = [int(code) for code in np.argsort(-shares)[:10] if code and shares[code] >= 0.005]
    entries = [(n, colours[n], f"{why.causes[n - 1].label} ({shares[n]:.0%})") for n in leading]
    others = len(colours)
    shown = codes * prone
    shown[(shown > 0) & ~np.isin(shown, leading)] = others
    entries += [(others, OTHER_COLOUR, "Other causes"), (0, colours[0], "Low susceptibility")]
    maps.draw(axes, maps.Band(why.preview.grid, shown), Categories(entries))


def _response_curves(why: WhyMap, figure: Any) -> None:
    strongest = np.argsort(-np.abs(why.contributions).mean(axis=1))[:_CURVES]
    features = [why.trained.scorer.features[index] for index in strongest]
    panels = charts.effect_panels(figure, features, f"Contribution ({why.scale})")
    for axes, feature, index in zip(panels, features, strongest, strict=True):
        _curve(axes, feature, why.values[index], why.contributions[index])


def _curve(axes: Any, feature: Feature, values: np.ndarray, contributions: np.ndarray) -> None:
    edges = np.unique(np.quantile(values, np.linspace(0, 1, _CURVE_BINS + 1)))
    bins = np.digitize(values, edges[1:-1]) if feature.classes is None else values
    groups = [bins == each for each in np.unique(bins)]
    centres = [np.median(values[group]) for group in groups]
    low, middle, high = np.transpose(
        [np.quantile(contributions[g], [0.1, 0.5, 0.9]) for g in groups]
    )
    if feature.classes is None:
        axes.fill_between(centres, low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(centres, middle, color=BLUE)
    else:
        codes = [f"{code:g}" for code in centres]
        axes.errorbar(codes, middle, [middle - low, high - middle], fmt="o", color=BLUE)
