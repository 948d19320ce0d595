"""The report's section for a map of why."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from floodxai.learn.model_file import Feature
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY
from floodxai.runtime.result import Figure, Section, Table
from floodxai.susceptibility.preview import add_legend
from floodxai.susceptibility.why_map import WhyMap

_CURVES = 6
_CURVE_BINS = 25


def why_section(why: WhyMap, jackknife: Sequence[dict[str, Any]]) -> Section:
    importance = {c.label: value for c, value in zip(why.causes, why.importance, strict=True)}
    height = 1 + 0.2 * min(len(importance), 20)
    label = f"Mean absolute contribution ({why.scale})"
    members = [
        {"Cause": c.label, "Factors": [why.trained.scorer.features[i].name for i in c.factors]}
        for c in why.causes
        if len(c.factors) > 1
    ]
    parts: list[Any] = [
        f"Contributions are {why.method}. With the base value they add up to each cell's "
        f"score, as {why.scale}.",
        Figure(
            "What raises the score most, where susceptibility is moderate or higher.",
            lambda figure: _dominant_map(figure, why),
            (8, 5),
        ),
        Figure(
            "How much each cause moves the score, over the whole area.",
            lambda figure: charts.ranked_bars(figure.subplots(), importance, label),
            (8, height),
        ),
        Table("The factors that were read as one cause.", members),
        Figure(
            "Response curves of the strongest factors: the median contribution at each value, and "
            "the range of the middle 80% of cells.",
            lambda figure: _response_curves(figure, why),
            (8, 4.6),
        ),
    ]
    if jackknife:
        losses = {row["cause"]: row["decrease_percent"] for row in jackknife}
        parts.append(
            Figure(
                f"The jackknife: how much of the held-out AUC of {jackknife[0]['auc']:.3f} is lost "
                "when the model is retrained without a cause. Below zero it does better without. A "
                "cause that others can stand in for loses little, however real it is.",
                lambda figure: charts.ranked_bars(figure.subplots(), losses, "Decrease in AUC (%)"),
                (8, height),
            )
        )
    return Section(f"Why: {why.trained.title}", parts)


def _dominant_map(figure: Any, why: WhyMap) -> None:
    codes, prone = why.preview.bands
    why.preview.draw(figure.subplots(), codes * prone, why.colours)
    shares = why.dominated / max(why.dominated.sum(), 1)
    shown = [code for code in np.argsort(-shares)[:10] if code and shares[code] >= 0.005]
    labels = [f"{why.causes[code - 1].label} ({shares[code]:.0%})" for code in shown]
    add_legend(figure, [why.colours[code] for code in [*shown, 0]], [*labels, "Low susceptibility"])


def _response_curves(figure: Any, why: WhyMap) -> None:
    strongest = np.argsort(-np.abs(why.contributions).mean(axis=1))[:_CURVES]
    panels = figure.subplots(2, 3, sharey=True).ravel()
    for axes, index in zip(panels, strongest, strict=False):
        _curve(
            axes, why.trained.scorer.features[index], why.values[index], why.contributions[index]
        )
    for axes in panels[len(strongest) :]:
        axes.remove()
    figure.supylabel(f"Contribution ({why.scale})", fontsize=9)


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
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set_xlabel(feature.label + (f" ({feature.unit})" if feature.unit else ""), fontsize=8)
