"""The result and report of predict-peaks."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.peaks.scoring import peak_scores
from floodxai.peaks.stored import StoredPeaks
from floodxai.report import charts
from floodxai.report.theme import BLUE, ORANGE
from floodxai.report.words import (
    frame_table,
)
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table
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


def result(table: pd.DataFrame, model: StoredPeaks) -> Result:
    rows = pd.DataFrame(table[table["predicted_peak"].notna()])
    _warn(rows)
    largest = rows.nlargest(_MOST_ROWS, "predicted_peak")
    largest = largest.assign(row_name=[_name(row) for _, row in largest.iterrows()])
    top = largest.iloc[0]
    peak, low, high = (short_number(top[n]) for n in ("predicted_peak", "peak_low", "peak_high"))
    subject = f"Of {len(rows):,} predicted peaks, the largest" if len(rows) > 1 else "The peak"
    finding = (
        f"{subject} is {peak} m³/s ({top['row_name']}), with a 90% interval of {low} to {high}. "
        f"{model.details.resolution.caveat}"
    )
    values: dict[str, Any] = {"rows": len(rows), "outside_range": int(rows["outside_range"].sum())}
    shown = largest[:_MOST_BARS]
    ranked = "The largest peaks and their 90% intervals; in orange if outside the training range."
    parts: list[Figure | Table] = [
        charts.on_axes(ranked, charts.size_for(len(shown)), _intervals, shown),
        charts.on_axes(
            f"What drives the peak of {top['row_name']}.", (8, 3.2), _reasons, top, model
        ),
        frame_table("The largest peaks, in m³/s.", largest, _HEADINGS),
    ]
    sections = [Section("Peaks", parts), Section("The model", [_about(model), *_fallbacks(rows)])]
    if "peak" in rows and len(gauged := rows[rows["peak"] > 0]) > 1:
        scores, section = _against_observed(gauged)
        values, sections = values | scores, [*sections, section]
    return Result(finding, values, sections, attributions=True)


def _warn(rows: pd.DataFrame) -> None:
    if (outside := rows["outside_range"]).any():
        names = rows["outside_predictors"][outside].str.split(", ").explode().value_counts()
        feedback.warn(
            f"{outside.sum():,} of {len(rows):,} rows have predictors that are missing or outside "
            f"the training range ({', '.join(names.index[:5])}). Their intervals may be too "
            "narrow, and the peak of a storm beyond that range too low."
        )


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


def _reasons(axes: Any, row: pd.Series, model: StoredPeaks) -> None:
    logarithmic = bool(model.models["main"].trend)
    strongest = sorted(model.card.features, key=lambda f: -abs(row[PREFIX + f.name]))
    bars = {}
    for feature in strongest[:_MOST_REASONS]:
        if size := row[PREFIX + feature.name]:
            value = "missing" if pd.isna(row[feature.name]) else short_number(row[feature.name])
            label = f"{feature.label}: {value} {feature.unit}".strip()
            bars[label] = 100 * np.expm1(size) if logarithmic else size
    base = short_number(np.exp(row[BASE]) if logarithmic else row[BASE])
    unit = "%, and they multiply" if logarithmic else "m³/s"
    charts.ranked_bars(axes, bars, f"Change from a typical flood of {base} m³/s ({unit})")


def _about(model: StoredPeaks) -> str:
    r2, error = (model.card.scores.get(name) for name in ("r2", "median_ape"))
    scores = f" There, R² was {r2:.2f} and the median error {error:.0f}%." if r2 and error else ""
    return model.card.validation + scores


def _against_observed(rows: pd.DataFrame) -> tuple[dict[str, float], Section]:
    observed, predicted = rows["peak"].to_numpy(), rows["predicted_peak"].to_numpy()
    inside = rows["peak"].between(rows["peak_low"], rows["peak_high"])
    scores = peak_scores(observed, predicted) | {"coverage": 100 * float(inside.mean())}
    text = (
        f"The rows hold {len(rows):,} observed peaks: R² is {scores['r2']:.2f}, the median error "
        f"{scores['median_ape']:.0f}%, and {scores['coverage']:.0f}% are inside their interval. "
        "This is a test only if these basins were not in training."
    )
    caption = "Predicted against observed peaks."
    plot = charts.on_axes(
        caption, (5, 4.5), charts.against_observed, observed, predicted, "peak (m³/s)"
    )
    return scores, Section("Against the observed peaks", [text, plot])
