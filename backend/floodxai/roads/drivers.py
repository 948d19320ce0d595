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
DRY = {"floods": "dry", "reports": "no report expected"}
NO_NAME = "(no name)"
_COLUMNS = [
    *("probability", "flooded", "driver", "compound", "top_factor", "decided_by"),
    *(f"{group}_contribution" for group in factors.GROUPS),
    *("beyond_range", "driver_lime", "driver_shap", "status", "predicts", "outcome"),
]
# Below this a contribution is rounding error.
_LEAST_CONTRIBUTION = 1e-6


def name_drivers(floods: pd.DataFrame, why: Explanation, *, by_top_factor: bool) -> pd.DataFrame:
    """The ``driver`` of each flooded row, and the ``top_factor`` of that driver.

    Where only one of rain and tide floods the road alone, it is the driver. Otherwise the one that
    contributes more is, and "undetermined" if neither adds anything. Rain that never fell is never
    the driver.

    Args:
        floods: From ``RoadModel.floods``.
        why: Of the flooded rows at least.
        by_top_factor: The paper's rule, which compares the largest factors and not the sums.
    """
    wet = floods[floods["flooded"] == 1]
    contributions = pd.DataFrame(why.contributions, why.index, why.names).loc[wet.index]
    own = {name: contributions.filter(factors.GROUPS[name]) for name in ("rain", "tide")}
    rain, tide = (part.agg("max" if by_top_factor else "sum", axis=1) for part in own.values())
    rain_alone, tide_alone, rainless = (
        wet[name].to_numpy(bool) for name in ("rain_alone", "tide_alone", "rainless")
    )
    may_be_rain = ~rainless & (rain_alone | (rain > _LEAST_CONTRIBUTION))
    may_be_tide = tide_alone | (tide > _LEAST_CONTRIBUTION)
    rain_leads = np.where(rain_alone == tide_alone, rain >= tide, rain_alone)
    is_rain = may_be_rain & (rain_leads | ~may_be_tide)
    driver = np.select([is_rain, may_be_tide], ["rain", "tide"], "undetermined")
    named = pd.DataFrame({"driver": driver, "top_factor": None}, wet.index, dtype="str")
    for name, part in own.items():
        adds = (driver == name) & (part.max(axis=1) > _LEAST_CONTRIBUTION)
        named.loc[adds, "top_factor"] = part.columns[part[adds].to_numpy().argmax(axis=1)]
    return named


def attribute(floods: pd.DataFrame, named: pd.DataFrame) -> pd.DataFrame:
    """The columns that a user gets, from ``RoadModel.floods`` and ``RoadModel.drivers``."""
    verdict = floods.join(named)
    verdict["status"] = _status(verdict)
    # A spreadsheet would read a 0 as dry. The outcome stays, so that a miss still counts.
    verdict.loc[verdict["status"] == "unknown", ["flooded", "compound"]] = pd.NA
    return verdict.filter(_COLUMNS)


def group_contributions(why: Explanation) -> pd.DataFrame:
    """What the rain, the tide and the terrain add in all."""
    contributions = pd.DataFrame(why.contributions, why.index, why.names)
    sums = {name: contributions.filter(own).sum(axis=1) for name, own in factors.GROUPS.items()}
    return pd.DataFrame(sums).add_suffix("_contribution")


def outcomes(flooded: pd.Series, observed: np.ndarray) -> pd.Series:
    """TP, FP, FN or TN; empty where the prediction or the observation is."""
    predicted = flooded.astype(float)
    sign = predicted.map({1.0: "P", 0.0: "N"}).astype("str")
    return ("T" + sign).where(predicted == observed, "F" + sign).mask(np.isnan(observed))


def _status(verdict: pd.DataFrame) -> pd.Series:
    """Each row's verdict as one class: its driver and whether compound, or why it has none."""
    compound = (verdict["compound"].fillna(0) == 1) & (verdict["driver"] != "undetermined")
    named = verdict["driver"].mask(compound, verdict["driver"] + ", compound")
    named = named.fillna(verdict["predicts"].map(DRY)).mask(verdict["unknown"].eq(True), "unknown")
    return named.mask(verdict["flooded"].isna(), "not assessed")


def against_labels(scored: pd.DataFrame) -> dict[str, float]:
    """The scores of attributed rows that have an outcome, and the count of each outcome."""
    observed = scored["outcome"].isin(["TP", "FN"]).to_numpy()
    predicted = scored["flooded"].fillna(0).to_numpy(int)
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
