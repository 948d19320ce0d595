"""Joins pieces of series into one table, and gives gauges the weather of a point near them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.table_order import site_codes
from floodxai.series.variables import ICE_CODE, READINGS

_TEXT_COLUMNS = (ICE_CODE, "ice_symbols")


class Piece(NamedTuple):
    """Screened rows, sorted by ``site`` and ``date``, and the name of their file."""

    series: pd.DataFrame
    source: str


def merge(pieces: Sequence[Piece], prefer_first: bool = False) -> pd.DataFrame:
    """A row per site and date. Pieces that disagree are an error, unless the first is to win.

    ``site`` is categorical, since millions of rows of text are slow to group.
    """
    rows = pd.concat([piece.series.drop(columns="site") for piece in pieces], ignore_index=True)
    coded = [site_codes(piece.series["site"]) for piece in pieces]
    names = pd.Index(sorted({name for _, own in coded for name in own}), dtype="str")
    places = [names.get_indexer(own).astype(np.int32) for _, own in coded]
    site = np.concatenate([place[codes] for place, (codes, _) in zip(places, coded, strict=True)])
    rows.insert(0, "site", pd.Categorical.from_codes(site, names, validate=False))
    held = [n for n in (*READINGS, *_TEXT_COLUMNS) if n in rows and rows[n].notna().any()]
    if len(order := np.concatenate(places)) == len(names):
        # Each site is in one piece, in which it is in order already.
        rows = rows[["site", "date", *held]]
        is_sorted = (np.diff(order) > 0).all()
        return rows if is_sorted else rows.take(site.argsort(kind="stable")).reset_index(drop=True)
    origin = np.repeat(np.arange(len(pieces)), [len(piece.series) for piece in pieces])
    time, times = pd.factorize(rows["date"], sort=True)
    key = site.astype(np.int64) * len(times) + time
    _, first, slot = np.unique(key, return_index=True, return_inverse=True)
    merged = rows[["site", "date"]].take(first).reset_index(drop=True)
    for name in held:
        known = np.flatnonzero(rows[name].notna())
        winner = np.full(len(first), len(rows))
        np.minimum.at(winner, slot[known], known)
        merged[name] = rows[name].array.take(
            np.where(winner < len(rows), winner, -1), allow_fill=True
        )
        repeats = known[winner[slot[known]] != known]
        if name in READINGS and repeats.size:
            values, rivals = rows[name].to_numpy(), winner[slot[repeats]]
            # Copies of one record differ in their rounding.
            differ = ~np.isclose(values[repeats], values[rivals], rtol=1e-3, atol=_rounding(name))
            if differ.any() and not prefer_first:
                one, other = rivals[differ][0], repeats[differ][0]
                raise InputError(
                    f"{pieces[origin[one]].source} and {pieces[origin[other]].source} disagree "
                    f"about the {name} of site {rows['site'][one]} on {rows['date'][one]:%Y-%m-%d} "
                    f"({values[one]:g} and {values[other]:g}). Leave one out, or set prefer_first."
                )
            feedback.drop(f"{name} values", differ.sum(), "an earlier file has another value")
    return merged


def _rounding(variable: str) -> float:
    return 1e-6 if variable in ("discharge", "runoff") else 0.011


# Half the diagonal of one of NASA POWER's cells is at most 45 km.
WEATHER_REACH_KM = 45


def gauges_of_points(points: pd.DataFrame, gauges: pd.DataFrame) -> dict[str, list[str]]:
    """The gauges to which each point is the nearest. Files of one place all serve them."""
    import pyproj

    earth = pyproj.Geod(ellps="WGS84")
    latitudes, longitudes = points[["latitude", "longitude"]].to_numpy(float).T
    placed = gauges.reindex(columns=["site", "latitude", "longitude"]).dropna()
    served: dict[str, list[str]] = {}
    for site, latitude, longitude in placed.itertuples(index=False):
        here = np.full_like(longitudes, longitude), np.full_like(latitudes, latitude)
        distance_km = earth.inv(*here, longitudes, latitudes)[2] / 1000
        if (nearest := distance_km.min()) <= WEATHER_REACH_KM:
            for point in points["site"][distance_km == nearest].unique():
                feedback.say(f"Site {site} takes the weather of {point}, {nearest:.0f} km away.")
                served.setdefault(point, []).append(site)
    return served
