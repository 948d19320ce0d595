"""From a model's attributions to the driver of each flood."""

from typing import Literal

import numpy as np
import pandas as pd

from floodxai.explain import Explanation, methods
from floodxai.explain.packages import Package
from floodxai.roads import factors
from floodxai.roads.road_model import RoadModel

Explainer = Literal["shap", "lime"]
DRIVERS = ("rain", "tide", "undetermined")
_WEATHER = np.array(factors.RAIN_NAMES + factors.TIDE_NAMES)
# Below this a contribution is rounding error.
_LEAST_CONTRIBUTION = 1e-6


def explain(
    model: RoadModel, x: np.ndarray, explainer: Explainer, seed: int, package: Package = "floodxai"
) -> Explanation:
    explain_rows = methods.explainer(
        model.classifier,
        explainer,
        package=package,
        background=np.array(model.details.background),
        quartiles=model.details.quartiles,
        seed=seed,
    )
    return explain_rows(x).named(factors.FEATURES)


def dominant(contributions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper's rule: the rain or tide factor with the largest positive contribution decides.

    Gives the driver and that factor, or "undetermined" and None where none is positive.
    """
    weather = contributions[:, : len(_WEATHER)]
    top, decided = weather.argmax(axis=1), weather.max(axis=1) > _LEAST_CONTRIBUTION
    driver = np.where(top < len(factors.RAIN), "rain", "tide")
    names = _WEATHER.astype(object)[top]
    names[~decided] = None
    return np.where(decided, driver, "undetermined"), names


def needs_both(model: RoadModel, x: np.ndarray) -> np.ndarray:
    """True where the model predicts no flood without the rain, and none with a calm tide."""
    no_rain, calm_tide = x.copy(), x.copy()
    no_rain[:, factors.GROUPS["rain"]] = 0
    tide = factors.GROUPS["tide"]
    calm_tide[:, tide] = np.minimum(x[:, tide], model.details.calm_tide)
    alone = np.maximum(model.classifier.predict(no_rain), model.classifier.predict(calm_tide))
    return alone < model.details.threshold


def beyond_range(model: RoadModel, x: np.ndarray) -> np.ndarray:
    """(row, factor): True outside the training range."""
    features = model.card.features
    return np.column_stack([f.outside(values) for f, values in zip(features, x.T, strict=True)])


def attribute(model: RoadModel, explanation: Explanation) -> pd.DataFrame:
    """The verdict on each explained row."""
    x, contributions = explanation.values, explanation.contributions
    probability = model.classifier.predict(x)
    flooded = probability >= model.details.threshold
    driver, top_factor = dominant(contributions)
    compound = np.zeros(len(x), int)
    compound[flooded] = needs_both(model, x[flooded])
    return pd.DataFrame(
        {
            "probability": probability,
            "flooded": pd.array(flooded.astype(int), "Int32"),
            "driver": pd.Series(driver, dtype="str").where(flooded),
            "compound": pd.array(compound, "Int32"),
            "top_factor": pd.Series(top_factor, dtype="str").where(flooded),
            **{f"{g}_contribution": contributions[:, s].sum(1) for g, s in factors.GROUPS.items()},
            "beyond_range": _names_of(beyond_range(model, x)),
        }
    )


def _names_of(flags: np.ndarray) -> pd.Series:
    """The flagged factors of each row, as text."""
    _, first, kind = np.unique(flags @ 2 ** np.arange(flags.shape[1]), True, True)
    texts = [", ".join(np.array(factors.NAMES)[row]) or None for row in flags[first]]
    return pd.Series(pd.array(texts, "str").take(kind))


def outcomes(flooded: pd.Series, observed: np.ndarray) -> pd.Series:
    """TP, FP, FN or TN; empty where the prediction or the observation is."""
    codes = 2 * flooded.astype(float) + observed
    return codes.map({0.0: "TN", 1.0: "FN", 2.0: "FP", 3.0: "TP"}).astype("str")


def status(verdict: pd.DataFrame) -> pd.Series:
    """Each row's verdict as one class: dry, not assessed, or its driver and whether compound."""
    compound = (verdict["compound"].fillna(0) == 1) & (verdict["driver"] != "undetermined")
    named = verdict["driver"].mask(compound, verdict["driver"] + ", compound").fillna("dry")
    return named.mask(verdict["flooded"].isna(), "not assessed")


def cross_count(first: pd.Series, second: pd.Series) -> pd.DataFrame:
    """Flooded rows by the driver that each of two explainers names."""
    return pd.crosstab(first, second).reindex(index=DRIVERS, columns=DRIVERS, fill_value=0)
