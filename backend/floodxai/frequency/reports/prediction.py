"""What predict-frequency tells its user."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.frequency.floods import kind_in_words
from floodxai.frequency.model import DONORS, FrequencyModel
from floodxai.frequency.reports import curves
from floodxai.frequency.reports.curves import estimate, flood_name, site_name
from floodxai.frequency.reports.training import score_words
from floodxai.report import charts
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import short_number

_MOST_REASONS = 10
_HEADINGS = {
    "title": "Site",
    "design_discharge": "Flood",
    "design_low": "Low",
    "design_high": "High",
    "main_contributions": "Main contributions",
    "donors": "Donors",
    "outside_predictors": "Outside the range",
}


def finding(sites: pd.DataFrame, model: FrequencyModel) -> str:
    """``sites``, here and below, are those with a curve, by id."""
    top = sites.loc[sites["design_discharge"].idxmax()]
    flood, name = flood_name(top["design_period"]), site_name(sites, top.name)
    kind = kind_in_words(model.details.peak_kinds)
    if len(sites) == 1:
        return f"The {flood} of {name} is {estimate(top)}. {kind}"
    return f"Of {len(sites):,} sites, {name} has the largest {flood}: {estimate(top)}. {kind}"


def sections(rows: pd.DataFrame, sites: pd.DataFrame, model: FrequencyModel) -> list[Section]:
    top, period = sites["design_discharge"].idxmax(), sites["design_period"].iloc[0]
    flood, row = flood_name(period), rows[(rows["site"] == top) & (rows["return_period"] == period)]
    titled = pd.DataFrame(sites).assign(title=[site_name(sites, site) for site in sites.index])
    floods: list[Figure | Table] = [
        *curves.site_map(f"The {flood}.", sites, curves.design_style(sites), flood),
        curves.site_plots("The predicted curves.", sites, partial(_curve, rows)),
        curves.curve_table(rows, sites),
    ]
    drivers = f"What drives the {flood} of {site_name(sites, top)}."
    reasons: list[Figure | Table] = [
        charts.on_axes(drivers, (8, 3.2), _reasons, row.iloc[0], model),
        frame_table(f"The {flood} in m³/s, its 90% interval, and its reasons.", titled, _HEADINGS),
    ]
    return [
        Section("Frequency curves", floods),
        Section("Why", reasons),
        Section("The model", [f"{model.card.validation} {score_words(model)}"]),
    ]


def _curve(rows: pd.DataFrame, axes: Any, site: str) -> None:
    own = rows[rows["site"] == site]
    curves.band(axes, own["return_period"], own["discharge"], own["low"], own["high"], "Prediction")
    axes.scatter(curves.position(own["return_period"]), own["discharge"], s=10)


def _reasons(axes: Any, row: pd.Series, model: FrequencyModel) -> None:
    sizes = {DONORS.label: row[PREFIX + DONORS.name]}
    for feature in model.features:
        value = "missing" if pd.isna(row[feature.name]) else short_number(row[feature.name])
        sizes[f"{feature.label}: {value} {feature.unit}".strip()] = row[PREFIX + feature.name]
    strongest = sorted(sizes, key=lambda label: -abs(sizes[label]))[:_MOST_REASONS]
    meaning = f"Factor on a typical gauge's {short_number(np.exp(row[BASE]))} m³/s"
    charts.ranked_bars(axes, {label: sizes[label] for label in strongest}, meaning)
    axes.xaxis.set_major_formatter(lambda size, _: f"×{short_number(np.exp(size))}")
