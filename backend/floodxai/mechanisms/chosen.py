"""One flood of each site, chosen by its date and explained by saved networks."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from floodxai.mechanisms import contributions, drivers, floods
from floodxai.mechanisms.catchment import FLOWS, Catchment, from_rows
from floodxai.mechanisms.lstm import WINDOW_DAYS, engine_for
from floodxai.mechanisms.model import MechanismModel
from floodxai.mechanisms.networks import Gauge, Networks
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.sites import match_ids
from floodxai.series.variables import VARIABLES

SHOWN_DAYS = 60


@dataclass(frozen=True)
class ChosenFlood:
    """One row like those of the events, its ``daily`` attributions, and the flow around it."""

    event: pd.DataFrame
    daily: pd.DataFrame
    hydrograph: pd.DataFrame


def explain_floods(
    model: MechanismModel, series: pd.DataFrame, date: pd.Timestamp, search_days: int
) -> list[ChosenFlood]:
    """A flood for each site of the series that has networks, and weather up to the date."""
    details, ids = model.details, pd.Index(series["site"].unique())
    known = pd.Index(list(details.gauges))
    rows_of_known = zip(ids, match_ids(ids, known), strict=True)
    if not (matched := [(site, known[row]) for site, row in rows_of_known if row >= 0]):
        raise InputError(
            f"No site of the series ({some_of(ids, 3)}) has networks in the model "
            f"({some_of(known, 3)})."
        )
    if len(without := ids.difference([site for site, _ in matched])):
        feedback.drop("sites", len(without), f"the model has no networks ({some_of(without)})")
    by_site, chosen, lacking = series.groupby("site"), [], {}
    for site, name in matched:
        gauge, networks = details.gauges[name], cast(Networks, model.weights[name])
        # A flow in another unit than the networks' cannot be set beside theirs.
        others = [flow for flow in FLOWS if VARIABLES[flow].unit != gauge.unit]
        rows = by_site.get_group(site).drop(columns=others, errors="ignore")
        catchment = from_rows(name, rows, gauge.latitude, drivers.names_of(details.drivers))
        near = abs(catchment.dates - date).days <= search_days
        days = np.flatnonzero(near & floods.has_weather(catchment, details.recent_days))
        if len(days):
            periods = {"recent_days": details.recent_days, "memory_days": details.memory_days}
            chosen.append(_explain(catchment, gauge, networks, days, **periods))
        else:
            lacking[site] = catchment.dates
    _report_lacking(lacking, date, any_left=bool(chosen))
    return chosen


def _report_lacking(
    lacking: dict[str, pd.DatetimeIndex], date: pd.Timestamp, any_left: bool
) -> None:
    need = f"{WINDOW_DAYS} days of unbroken weather up to {date:%Y-%m-%d}"
    if not any_left:
        site, dates = next(iter(lacking.items()))
        raise InputError(
            f"No site has {need}. The series of {site} run from {dates[0]:%Y-%m-%d} to "
            f"{dates[-1]:%Y-%m-%d}."
        )
    feedback.drop("sites", len(lacking), f"they lack {need} ({some_of(lacking)})")


def _explain(
    catchment: Catchment,
    gauge: Gauge,
    networks: Networks,
    days: np.ndarray,
    *,
    recent_days: int,
    memory_days: int,
) -> ChosenFlood:
    """Explain the highest of some days: as measured, or as simulated if any of them has no flow."""
    catchment = replace(catchment, normal=networks.normal, unit=gauge.unit)
    shown = np.arange(max(days[0] - SHOWN_DAYS, 0), days[-1] + 1)
    simulated = np.full(len(catchment.dates), np.nan)
    simulated[shown] = networks.margin(catchment.weather(shown, memory_days))
    flows = catchment.discharge[days]
    day = days[[(flows if np.isfinite(flows).all() else simulated[days]).argmax()]]
    weather, everyone = catchment.weather(day, memory_days), np.arange(len(networks.members))
    found = contributions.integrated_gradients(
        networks.members, everyone[None], weather, networks.baseline[None], engine_for("cpu")
    )
    rain, peak = weather[0, -recent_days:, 0].astype(float), found.simulated.mean()
    event = floods.describe(catchment, day, recent_days).assign(
        simulated_low=found.simulated.min(),
        simulated_high=found.simulated.max(),
        beyond_training=rain.max() > gauge.most_daily_precipitation
        or rain.sum() > gauge.most_recent_precipitation + 1e-6
        or peak > gauge.largest_flood,
        below_floods=np.fmax(peak, catchment.discharge[day]) < gauge.smallest_flood,
        nse=gauge.nse,
        latitude=gauge.latitude,
        longitude=np.nan if gauge.longitude is None else gauge.longitude,
        baseline_temperature=round(float(networks.baseline[1]), 2),
        **contributions.columns(found, weather, recent_days, catchment.names),
    )
    daily = contributions.daily_table(event, weather, found.daily.mean(axis=1), catchment.names)
    both = {"observed": catchment.discharge, "simulated": simulated}
    return ChosenFlood(event, daily, pd.DataFrame({"date": catchment.dates, **both}))
