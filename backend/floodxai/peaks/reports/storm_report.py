"""What train-peak-model says about the model of all large storms."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.peaks.columns import FLOODED, RAIN
from floodxai.peaks.evaluation import scores_by_quarter, storm_scores
from floodxai.peaks.storm_regression import observed_peaks
from floodxai.peaks.storm_training import StormFit
from floodxai.report import charts
from floodxai.report.theme import BLUE, GREY, ORANGE
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section
from floodxai.series.attributes import AREA

_HEADINGS = {
    "name": "Storms",
    "median_ratio": "Median of predicted over observed",
    "median_ape": "Median absolute error (%)",
    "coverage": "Inside the 90% interval (%)",
    "chance": "Mean chance of a flood (%)",
    "flooded": "Flooded (%)",
}
_RAIN_EDGES = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.995, 1]
_FEWEST_IN_A_BIN = 10


def skill(fit: StormFit) -> Section:
    summary, design = fit.summary, fit.design.table
    text = (
        f"{len(design):,} large storms were chosen by their rain alone, and "
        f"{summary['storm_flooded']:.0f}% of them flooded. On held-out basins, a design peak "
        f"typically grows by {summary['elasticity']:.1f}% for 1% more rain. This elasticity "
        f"is {summary['observed_elasticity']:.1f} for the gauges' own peaks."
    )
    quarters = scores_by_quarter(design, design[RAIN])
    quarters["name"] = [f"{q.least_mm:.0f} to {q.most_mm:.0f} mm" for q in quarters.itertuples()]
    cases = {
        "Weather before the storm is known": ("main", True),
        "Design storm, wetness is known": (fit.design_variant, True),
        "Design storm on usual ground": (fit.design_variant, False),
        "The same without a weather record": ("no_record", False),
    }
    by_case = [
        {"name": name, **storm_scores(fit.of(variant, wetness_known=known).table)}
        for name, (variant, known) in cases.items()
        if variant in fit.regressions
    ]
    drawn = (
        "Held-out storms as design storms on usual ground: median peaks, and the chance of a flood."
    )
    by_size = "The same storms, in quarters by their rain."
    return Section(
        "Design storms",
        [
            text,
            Figure(drawn, partial(_draw, design), (8, 3.4)),
            frame_table(by_size, quarters, _HEADINGS),
            frame_table(
                "All held-out storms, by what is known of them.", pd.DataFrame(by_case), _HEADINGS
            ),
        ],
    )


def _draw(storms: pd.DataFrame, figure: Any) -> None:
    growth, reliability = figure.subplots(1, 2)
    peaks = pd.DataFrame(
        {"Observed": observed_peaks(storms), "Predicted": storms["predicted_peak"]}
    )
    peaks = peaks.div(storms[AREA], axis=0).assign(rain=storms[RAIN])
    by_rain = _bins(peaks, pd.cut(storms[RAIN].rank(pct=True), _RAIN_EDGES), "median")
    for name, colour in (("Observed", ORANGE), ("Predicted", BLUE)):
        growth.plot(by_rain["rain"], by_rain[name], marker="o", color=colour, label=name)
    growth.set(xlabel="Storm rain (mm)", ylabel="Peak (m³/s per km²)")
    charts.log_axes(growth)
    growth.legend()
    percent = 100 * storms[["flood_chance", FLOODED]]
    by_chance = _bins(percent, np.ceil(percent["flood_chance"] / 10), "mean")
    reliability.plot([0, 100], [0, 100], color=GREY, linestyle=":")
    reliability.plot(by_chance["flood_chance"], by_chance[FLOODED], marker="o", color=BLUE)
    reliability.set(xlabel="Chance of a flood (%)", ylabel="Storms that flooded (%)")


def _bins(values: pd.DataFrame, bins: pd.Series, statistic: str) -> pd.DataFrame:
    grouped = values.groupby(bins, observed=True)
    return grouped.agg(statistic)[grouped.size() >= _FEWEST_IN_A_BIN]
