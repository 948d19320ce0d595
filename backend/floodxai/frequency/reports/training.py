"""What train-frequency-model tells its user."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.frequency.distributions import DISTRIBUTIONS
from floodxai.frequency.floods import kind_in_words
from floodxai.frequency.model import FrequencyModel, explain_sites
from floodxai.frequency.regional import RARE_PERIOD
from floodxai.frequency.reports import curves
from floodxai.io.styles import Ranges
from floodxai.report import charts
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted

ERROR_STYLE = Ranges(
    (-100, -50, -20, 25, 100, 1e9),
    ("#d55e00", "#f3c79b", "#f7f7f7", "#9ecae1", "#0072b2"),
    ("Under half", "Too low", "Within a factor of 1.25", "Too high", "Over double"),
    "error_percent",
)
_EXPLAINED_GAUGES = 300
_SCORE_HEADINGS = {
    "return_period": "Return period",
    "median_ape": "Error",
    "donor_median_ape": "With gauges of its own group",
    "power_law_median_ape": "Power law",
    "area_median_ape": "Area alone",
    "bias": "Bias",
    "coverage": "In the interval",
}


def score_words(model: FrequencyModel) -> str:
    scores = model.card.scores
    return (
        f"The median error of the {curves.flood_name(RARE_PERIOD)} in held-out basins is "
        f"{scores['median_ape']:.0f}%, against {scores['power_law_median_ape']:.0f}% for a power "
        f"law, and {scores['coverage']:.0f}% of the gauges' own estimates lie in the 90% interval."
    )


def finding(model: FrequencyModel) -> str:
    gauges, kind = len(model.details.gauges), kind_in_words(model.details.peak_kinds)
    return f"Trained on {gauges:,} gauges. {score_words(model)} {kind}"


def skill(model: FrequencyModel, scores: pd.DataFrame, errors: pd.DataFrame) -> Section:
    flood = curves.flood_name(RARE_PERIOD)
    text = (
        f"{model.card.validation} The error is the median of the absolute ones, against each "
        "gauge's own curve, which is itself uncertain. A site on a gauged river can draw on the "
        "gauges of its own group; the other columns are for a river that has none."
    )
    floods = errors["gauged_discharge"].to_numpy(), errors["discharge"].to_numpy()
    caption = f"The {flood} of each held-out gauge, against that of its own record."
    parts: list[Figure | Table] = [
        frame_table("Scores on held-out basins, in %.", scores.reset_index(), _SCORE_HEADINGS),
        charts.on_axes(caption, (5, 4.5), charts.against_observed, *floods, f"{flood} (m³/s)"),
        *curves.site_map(f"The error of each held-out {flood}.", errors, ERROR_STYLE, "Prediction"),
    ]
    return Section("Skill without a gauge", [text, *parts])


def drivers(model: FrequencyModel) -> Section:
    flood, table = curves.flood_name(RARE_PERIOD), model.region.table

    def swarm(axes: Any) -> None:
        some = table[:: -(-len(table) // _EXPLAINED_GAUGES)]
        found = explain_sites(model, some, np.array([RARE_PERIOD]))
        label = f"SHAP value (natural logarithm of the {flood})"
        charts.beeswarm(axes, found.contributions, found.values, found.labels, label)

    text = (
        f"The predictors are {', '.join(model.predictors)}. Those that say the same thing share "
        "its effect."
    )
    if table["latitude"].notna().any():
        reach = model.details.regression.index.donor_range_km
        text += f" A donor's weight halves every {np.log(2) * reach:.0f} km."
    else:
        text += " The gauges have no positions, so none can act as a donor."
    size = charts.size_for(min(len(model.predictors) + 4, charts.MOST_SWARM_ROWS + 3))
    return Section(
        "What drives the floods",
        [text, charts.on_axes(f"What moves the gauges' {flood}.", size, swarm)],
    )


def methods(model: FrequencyModel) -> str:
    details, attributes = model.details, counted(len(model.predictors), "basin attribute")
    years = np.median([gauge.years for gauge in details.gauges])
    return (
        f"A {DISTRIBUTIONS[details.distribution].label} distribution was fitted to the annual "
        f"maxima of each of {len(details.gauges):,} gauges, with a median of {years:.0f} years. "
        f"{kind_in_words(details.peak_kinds)} The logarithms of the 2-year flood and of its growth "
        f"to the 100-year flood were regressed on {attributes} "
        "by Gaussian processes, each the sum of a power law, a smooth correction, and a term for "
        "similar gauges nearby. Extra trees on the same attributes had a weight of up to "
        f"{details.regression.tree_share:.1f}. Other return periods followed one regional shape. "
        f"{model.card.validation} Their errors gave conformal 90% intervals (Lei et al. 2018, JASA "
        "113, 1094). Predictions were explained by SHAP values (Lundberg and Lee 2017, "
        "arXiv:1705.07874)."
    )
