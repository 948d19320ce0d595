"""Peaks for new rows, with intervals, reasons and flags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.explain import packages
from floodxai.learn.model_file import Feature
from floodxai.peaks.columns import AREA, FROM_A_RECORD, LACKING
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.stored import StoredPeaks
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

REASONS = 3


@dataclass(frozen=True)
class Predictions:
    """``why`` has a column per predictor and one for the base. A row with no area has NaN."""

    peaks: pd.DataFrame
    why: np.ndarray


def check_resolution(trained_on: Resolution, given: Resolution) -> None:
    other = set(given.rain_steps_h) - set(trained_on.rain_steps_h)
    if other and trained_on.rain_steps_h:
        step = trained_on.rain_steps_h[0]
        raise InputError(
            f"The model learned from rain in steps of {step:g} h, and these rows have steps of "
            f"{min(other):g} h, so their rain is not comparable. Build them again in flood-events "
            f"with a rain step of {step:g} h."
        )
    if trained_on.observed_windows != given.observed_windows and given.rain_steps_h:
        whose = "model's" if trained_on.observed_windows else "rows'"
        feedback.warn(
            f"Only the {whose} rain windows were placed by observed peaks, so errors may be larger "
            "than the intervals say."
        )


def predict(
    stored: StoredPeaks, values: pd.DataFrame, package: packages.Package = "floodxai"
) -> Predictions:
    """``values`` has a column of floats for each predictor on the card, in its order."""
    features, quartiles = stored.card.features, stored.details.quartiles
    packages.check(package, len(values), has_quartiles=bool(quartiles))
    unexpected_gap = values.isna() & ~values.columns.isin(stored.details.often_missing)
    variant = np.full(len(values), "main", object)
    for name in (name for name in reversed(LACKING) if name in stored.models):
        needed = [n for n in stored.models[name].predictors if n in FROM_A_RECORD]
        variant[~unexpected_gap[needed].any(axis=1)] = name
    variant = np.where(values[AREA] > 0, variant, "")
    peaks, why = (
        np.full((len(values), 3), np.nan),
        np.full((len(values), len(features) + 1), np.nan),
    )
    used = np.zeros(values.shape, bool)
    for name, details in stored.details.variants.items():
        if (rows := np.flatnonzero(variant == name)).size:
            model, part = stored.models[name], values.iloc[rows]
            own = np.ix_(rows, values.columns.get_indexer(model.predictors))
            factors = np.exp(details.interval.log_bounds(model.distance(part)))
            peaks[rows] = model.predict(part)[:, None] * np.insert(factors, 0, 1, axis=1)
            attributions = model.explain(
                part, package, [quartiles[n] for n in model.predictors if quartiles]
            )
            why[rows] = 0
            why[own], why[rows, -1], used[own] = attributions.contributions, attributions.base, True
    if not np.isfinite(peaks[variant != ""]).all():
        raise InputError("The model gives no finite peak for these rows. Check their units.")
    beyond = np.column_stack([f.outside(values[f.name].to_numpy()) for f in features])
    outside = (beyond | unexpected_gap.to_numpy()) & used
    table = pd.DataFrame(peaks, values.index, ["predicted_peak", "peak_low", "peak_high"])
    return Predictions(
        table.assign(
            outside_range=outside.any(axis=1),
            outside_predictors=[
                ", ".join(values.columns[row]) if row.any() else "" for row in outside
            ],
            main_contributions=_reasons(why[:, :-1], features, bool(stored.models["main"].trend)),
            model_used=variant.astype(str),
        ),
        why,
    )


def _reasons(why: np.ndarray, features: Sequence[Feature], logarithmic: bool) -> list[str]:
    """Such as "Storm rain ×1.62; Basin area ×0.71": against the typical training flood."""
    largest = np.argsort(-np.abs(why), axis=1, kind="stable")[:, :REASONS]
    sizes = np.take_along_axis(why, largest, axis=1)
    labels = [feature.label or feature.name for feature in features]
    pattern, sizes = ("{} ×{:.2f}", np.exp(sizes)) if logarithmic else ("{} {:+.3g} m³/s", sizes)
    return [
        "; ".join(
            pattern.format(labels[index], size)
            for index, size in zip(indices, row, strict=True)
            if size == size
        )
        for indices, row in zip(largest.tolist(), sizes.tolist(), strict=True)
    ]
