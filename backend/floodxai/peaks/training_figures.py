"""The figures of the training report."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.effects import accumulated_local_effects
from floodxai.peaks import figures
from floodxai.peaks.columns import AREA, feature, group_of
from floodxai.peaks.model import PeakModel, thinned
from floodxai.peaks.scoring import BIAS_BINS, conditional_bias
from floodxai.peaks.training import HeldOut
from floodxai.report import charts
from floodxai.report.theme import GREY, PALETTE

_EXPLAINED_ROWS = 1500


def scatter(figure: Any, events: pd.DataFrame, held_out: HeldOut) -> None:
    peaks, per_area = figure.subplots(1, 2)
    observed, predicted, area = held_out.observed, held_out.predicted, events[AREA].to_numpy()
    figures.against_observed(peaks, observed, predicted, "peak (m³/s)")
    figures.against_observed(per_area, observed / area, predicted / area, "peak (m³/s per km²)")


def importance(figure: Any, shares: pd.DataFrame, names: Sequence[str]) -> None:
    axes, percent = figure.subplots(), 100 * shares.loc[list(names)[::-1]]
    groups, rows = np.array([group_of(name) for name in percent.index]), np.arange(len(percent))
    for colour, group in zip(PALETTE, dict.fromkeys(groups[::-1]), strict=False):
        own = groups == group
        axes.barh(rows[own], percent.mean(axis=1)[own], color=colour, label=group)
    axes.hlines(rows, percent.min(axis=1), percent.max(axis=1), color="#222222", linewidth=1)
    axes.axvline(100 / len(shares), color=GREY, linestyle=":", label="Mean importance")
    axes.set_yticks(rows, [feature(name).label for name in percent.index])
    axes.set(xlabel="Share of the mean absolute SHAP value (%)")
    axes.margins(y=0.01)
    axes.legend(loc="lower right")


def bias(figure: Any, events: pd.DataFrame, held_out: HeldOut, names: Sequence[str]) -> None:
    peaks = held_out.observed, held_out.predicted
    table = np.array([conditional_bias(events[name].to_numpy(float), *peaks) for name in names])
    axes = figure.subplots()
    extent = (0, 100, len(names) - 0.5, -0.5)
    image = axes.imshow(table, cmap="RdBu", vmin=-60, vmax=60, aspect="auto", extent=extent)
    for row, tenth in np.argwhere(np.isfinite(table)):
        percent = round(table[row, tenth])
        style = {"color": "white" if abs(percent) > 35 else "black", "fontsize": 7}
        across = (tenth + 0.5) * 100 / BIAS_BINS
        axes.text(across, row, percent, ha="center", va="center", in_layout=False, **style)
    axes.set_yticks(range(len(names)), [feature(name).label for name in names])
    axes.set(xlabel="Percentile of the predictor")
    figure.colorbar(image, aspect=40, label="Mean relative error (%)", extend="both")


def local_effects(
    figure: Any, events: pd.DataFrame, model: PeakModel, names: Sequence[str]
) -> None:
    x = model.matrix(thinned(events, _EXPLAINED_ROWS))
    panels = figure.subplots(math.ceil(len(names) / 3), 3, sharey=True, squeeze=False).ravel()
    for axes, name in zip(panels, names, strict=False):
        found = accumulated_local_effects(model.margin, x, model.predictors.index(name))
        axes.plot(found.edges, np.exp(found.effect) if model.trend else found.effect, marker=".")
        axes.axhline(1 if model.trend else 0, color=GREY, linewidth=0.8)
        described = feature(name)
        unit = f" ({described.unit})" if described.unit else ""
        axes.set_xlabel(textwrap.fill(described.label + unit, 32))
        axes.locator_params(axis="x", nbins=4)
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    if model.trend:
        figures.plain_log_axes(panels[0], "y")
    figure.supylabel("Factor on the peak" if model.trend else "Change in the peak (m³/s)", size=9)


def beeswarm(figure: Any, events: pd.DataFrame, model: PeakModel) -> None:
    rows = thinned(events, _EXPLAINED_ROWS)
    scale = "the natural logarithm of the peak" if model.trend else "the peak (m³/s)"
    charts.beeswarm(
        figure.subplots(),
        model.explain(rows).contributions,
        model.matrix(rows),
        [feature(name).label for name in model.predictors],
        f"Contribution to {scale}",
    )
