"""What predict-peaks tells its user."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.peaks.model import PeakModel
from floodxai.report import charts
from floodxai.report.theme import BLUE, ORANGE
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import short_number

_MOST_BARS, _MOST_ROWS, _MOST_REASONS = 25, 50, 10
_HEADINGS = {
    "row_name": "Storm",
    "predicted_peak": "Peak",
    "peak_low": "Low",
    "peak_high": "High",
    "main_contributions": "Main contributions",
    "outside_predictors": "Outside the range",
}


def finding(rows: pd.DataFrame, model: PeakModel) -> str:
    top = rows.loc[rows["predicted_peak"].idxmax()]
    peak, low, high = (short_number(top[n]) for n in ("predicted_peak", "peak_low", "peak_high"))
    subject = f"Of {len(rows):,} predicted peaks, the largest" if len(rows) > 1 else "The peak"
    return (
        f"{subject} is {peak} m³/s ({_name(top)}), with a 90% interval of {low} to {high}. "
        f"{model.details.resolution.caveat}"
    )


def sections(rows: pd.DataFrame, model: PeakModel) -> list[Section]:
    largest = rows.nlargest(_MOST_ROWS, "predicted_peak")
    largest = largest.assign(row_name=[_name(row) for _, row in largest.iterrows()])
    top, drawn = largest.iloc[0], largest[:_MOST_BARS]
    ranked = "The largest peaks and their 90% intervals; in orange if outside the training range."
    drivers = f"What drives the peak of {top['row_name']}."
    parts: list[Figure | Table] = [
        charts.on_axes(ranked, charts.size_for(len(drawn)), _intervals, drawn),
        charts.on_axes(drivers, (8, 3.2), _reasons, top, model),
        frame_table("The largest peaks, in m³/s.", largest, _HEADINGS),
    ]
    return [Section("Peaks", parts), Section("The model", [_skill(model), *_fallbacks(rows)])]


def against_observed(rows: pd.DataFrame, scores: dict[str, float]) -> Section:
    text = (
        f"The rows hold {len(rows):,} observed peaks: R² is {scores['r2']:.2f}, the median error "
        f"{scores['median_ape']:.0f}%, and {scores['coverage']:.0f}% are inside their interval. "
        "This is a test only if these basins were not in training."
    )
    peaks = rows["peak"].to_numpy(), rows["predicted_peak"].to_numpy()
    caption = "Predicted against observed peaks."
    plot = charts.on_axes(caption, (5, 4.5), charts.against_observed, *peaks, "peak (m³/s)")
    return Section("Against the observed peaks", [text, plot])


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
            value = "missing" if pd.isna(row[feature.name]) else short_number(row[feature.name])
            label = f"{feature.label}: {value} {feature.unit}".strip()
            bars[label] = 100 * np.expm1(size) if model.logarithmic else size
    base = short_number(np.exp(row[BASE]) if model.logarithmic else row[BASE])
    unit = "%, and they multiply" if model.logarithmic else "m³/s"
    charts.ranked_bars(axes, bars, f"Change from a typical flood of {base} m³/s ({unit})")


def _skill(model: PeakModel) -> str:
    r2, error = (model.card.scores.get(name) for name in ("r2", "median_ape"))
    scores = f" There, R² was {r2:.2f} and the median error {error:.0f}%." if r2 and error else ""
    return model.card.validation + scores
