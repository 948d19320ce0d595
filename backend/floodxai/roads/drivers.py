"""The driver of each flood, and the flooded length and area by driver and by street."""

import geopandas
import numpy as np
import pandas as pd
import shapely

from floodxai.explain import Explanation
from floodxai.learn.scores import classification_scores
from floodxai.roads import factors
from floodxai.roads.segments import Lines
from floodxai.runtime import feedback

DRIVERS = ("rain", "tide", "undetermined")
OUTCOMES = ("TP", "FP", "TN", "FN")
NO_NAME = "(no name)"
_COLUMNS = [
    *("probability", "flooded", "driver", "compound", "top_factor"),
    *(f"{group}_contribution" for group in factors.GROUPS),
    *("beyond_range", "driver_lime", "driver_shap", "status", "predicts", "outcome"),
]
# Below this a contribution is rounding error.
_LEAST_CONTRIBUTION = 1e-6


def dominant(why: Explanation) -> pd.DataFrame:
    """The paper's rule: the rain or tide factor with the largest positive contribution decides.

    Gives ``driver`` and that ``top_factor``; "undetermined" and none where none is positive.
    """
    weather = why.contributions[:, : len(factors.WEATHER_NAMES)]
    top, decided = weather.argmax(axis=1), weather.max(axis=1) > _LEAST_CONTRIBUTION
    driver = np.where(top < len(factors.RAIN), "rain", "tide")
    columns = {"driver": driver, "top_factor": np.array(factors.WEATHER_NAMES)[top]}
    named = pd.DataFrame(columns, why.index, dtype="str")
    named.loc[~decided] = ["undetermined", None]
    return named


def attribute(floods: pd.DataFrame, why: Explanation) -> pd.DataFrame:
    """Add the driver and the status to ``RoadModel.floods``. ``why`` covers the flooded rows."""
    verdict = floods.join(dominant(why))
    verdict.loc[verdict["flooded"] == 0, ["driver", "top_factor"]] = None
    return verdict.assign(status=_status(verdict)).filter(_COLUMNS)


def group_contributions(why: Explanation) -> pd.DataFrame:
    """What the rain, the tide and the terrain add in all."""
    sums = {name: why.contributions[:, own].sum(axis=1) for name, own in factors.GROUPS.items()}
    return pd.DataFrame(sums, why.index).add_suffix("_contribution")


def outcomes(flooded: pd.Series, observed: np.ndarray) -> pd.Series:
    """TP, FP, FN or TN; empty where the prediction or the observation is."""
    predicted = flooded.astype(float)
    sign = predicted.map({1.0: "P", 0.0: "N"}).astype("str")
    return ("T" + sign).where(predicted == observed, "F" + sign).mask(np.isnan(observed))


def _status(verdict: pd.DataFrame) -> pd.Series:
    """Each row's verdict as one class: dry, not assessed, or its driver and whether compound."""
    compound = (verdict["compound"].fillna(0) == 1) & (verdict["driver"] != "undetermined")
    named = verdict["driver"].mask(compound, verdict["driver"] + ", compound").fillna("dry")
    return named.mask(verdict["flooded"].isna(), "not assessed")


def against_labels(scored: pd.DataFrame) -> dict[str, float]:
    """The scores of attributed rows that have an outcome, and the count of each outcome."""
    observed = scored["outcome"].isin(["TP", "FN"]).to_numpy()
    predicted = scored["flooded"].to_numpy(int)
    scores = classification_scores(observed, scored["probability"].to_numpy(), predicted)
    return scores | {name.lower(): int((scored["outcome"] == name).sum()) for name in OUTCOMES}


def with_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Make sure of ``length_m`` and ``width_m``: the table's, else the lines', else the paper's."""
    if "length_m" not in rows:
        rows = rows.assign(length_m=_lengths_m(rows))
    return rows if "width_m" in rows else rows.assign(width_m=factors.SEGMENT_WIDTH_M)


def _lengths_m(rows: pd.DataFrame) -> np.ndarray | float:
    if isinstance(rows, geopandas.GeoDataFrame) and rows.crs:
        parts, owner = shapely.get_parts(rows.geometry.to_numpy(), return_index=True)
        if (shapely.get_dimensions(parts) == 1).all() and not shapely.is_empty(parts).any():
            return np.bincount(owner, Lines(parts, rows.crs).lengths_m, len(rows))
    feedback.say(f"The table has no length_m, so a segment counts {factors.SEGMENT_LENGTH_M:g} m.")
    return factors.SEGMENT_LENGTH_M


def _lengths(rows: pd.DataFrame) -> pd.DataFrame:
    """What each row adds to every total."""
    length, flooded = rows["length_m"], rows["flooded"].fillna(0).astype(int)
    parts = {"segments": flooded, "flooded_m": length * flooded}
    parts |= {f"{driver}_m": length * (rows["driver"] == driver) for driver in DRIVERS}
    parts["compound_m"] = length * rows["compound"].fillna(0).astype(int)
    for name in ("flooded", *DRIVERS):
        parts[f"{name}_m2"] = parts[f"{name}_m"] * rows["width_m"]
    return pd.DataFrame(parts)


def by_event(rows: pd.DataFrame) -> pd.DataFrame:
    """Flooded segments, and metres and square metres in all and by driver."""
    return _lengths(rows).groupby(rows["event"], sort=False).sum().round(1)


def by_street(rows: pd.DataFrame) -> pd.DataFrame:
    """Each event's flooded streets, the longest flooding first, with the driver of most of it."""
    wet = rows[rows["flooded"].fillna(0) == 1]
    street = wet["street"] if "street" in wet else pd.Series(None, wet.index, "str", "street")
    keys = [wet["event"], street.fillna(NO_NAME)]
    streets = _lengths(wet).groupby(keys).sum().round(1)
    lengths = streets[[f"{driver}_m" for driver in DRIVERS]].to_numpy()
    streets.insert(0, "driver", np.array(DRIVERS)[lengths.argmax(axis=1)])
    streets["highest_probability"] = wet["probability"].groupby(keys).max()
    streets = streets.reset_index().sort_values(
        ["event", "flooded_m", "highest_probability"], ascending=[True, False, False], kind="stable"
    )
    streets.insert(1, "rank", streets.groupby("event").cumcount() + 1)
    return streets.reset_index(drop=True)
