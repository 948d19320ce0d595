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
# The record itself, once stored as float32, must not count as beyond the record.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class ChosenFlood:
    """One row like those of the events, its ``daily`` attributions, and the flow around it."""

    event: pd.DataFrame
    daily: pd.DataFrame
    hydrograph: pd.DataFrame


def with_forecast(
    series: pd.DataFrame, forecast: pd.DataFrame, model: MechanismModel
) -> pd.DataFrame:
    """The series, with the forecast's weather where they have none."""
    own, ids = (pd.Index(table["site"].unique()) for table in (series, forecast))
    rows = match_ids(ids, own)
    # One site's forecast needs no id, but must not be that of another gauge.
    if len(own) == len(ids) == 1 and match_ids(ids, pd.Index(list(model.details.gauges)))[0] < 0:
        rows[0] = 0
    if (rows < 0).all():
        raise InputError(
            f"No site of the weather forecast ({some_of(ids, 3)}) is in the series "
            f"({some_of(own, 3)})."
        )
    names, keys = pd.Series(own[rows].where(rows >= 0, ids), ids), ["site", "date"]
    weather = forecast.assign(site=forecast["site"].map(names)).set_index(keys)
    weather = weather.drop(columns=list(FLOWS), errors="ignore")
    return series.set_index(keys).combine_first(weather).reset_index()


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
        near = np.flatnonzero(abs(catchment.dates - date).days <= search_days)
        days = near[floods.has_weather(catchment, details.recent_days)[near]]
        if fault := _fault(catchment, date, near, days):
            lacking[site] = fault
            continue
        periods = {"recent_days": details.recent_days, "memory_days": details.memory_days}
        flood = _explain(catchment, gauge, networks, days, **periods)
        following = flood.event["date"] + pd.Timedelta(days=1)
        is_searched = (following - date).dt.days <= search_days
        flood.event["still_rising"] = is_searched & ~following.isin(catchment.dates[days])
        chosen.append(flood)
    need = f"{WINDOW_DAYS} days of unbroken weather up to {date:%Y-%m-%d}"
    if lacking:
        site, fault = next(iter(lacking.items()))
        if not chosen:
            raise InputError(f"No site has {need}. At {site}, {fault}.")
        reason = f"they lack {need} ({some_of(lacking)}); at {site}, {fault}"
        feedback.drop("sites", len(lacking), reason)
    return chosen


def _fault(catchment: Catchment, date: pd.Timestamp, near: np.ndarray, days: np.ndarray) -> str:
    """Why the flood cannot be found, if only ``days`` of those ``near`` the date have weather.

    The highest of the days that happen to have it would be another flood, or this one's rise.
    """
    dates, flow = catchment.dates, np.nan_to_num(catchment.discharge, nan=-1)
    day = int(dates.get_indexer(pd.DatetimeIndex([date]))[0])
    if day in days or (day >= 0 and (flow[near] >= 0).all()):
        if len(days) and flow[days].max() == flow[near].max():
            return ""
        day = near[flow[near].argmax()]
    if day < WINDOW_DAYS - 1:
        return f"the series run from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    missing = np.isnan(catchment.forcings[: day + 1])
    missing[:, 0] |= catchment.filled[: day + 1, 0] & catchment.has_window[day]
    gaps, forcings = np.nonzero(missing)
    last = gaps.argmax()
    return f"{catchment.names[forcings[last]]} is missing on {dates[gaps[last]]:%Y-%m-%d}"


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
    is_measured = np.isfinite(flows).all()
    day = days[[(flows if is_measured else simulated[days]).argmax()]]
    weather, everyone = catchment.weather(day, memory_days), np.arange(len(networks.members))
    found = contributions.integrated_gradients(
        networks.members, everyone[None], weather, networks.baseline[None], engine_for("cpu")
    )
    peak, observed = found.simulated.mean(), catchment.discharge[day[0]]
    # Beyond their training, the networks cannot be trusted to pick the day either.
    severity = floods.severity(catchment, recent_days)[day if is_measured else days]
    is_severe = (severity - networks.severest > _ROUNDING * abs(networks.severest)).any()
    beyond = is_severe or np.fmax(peak, observed) > gauge.largest_flood
    known_peak = observed if beyond else np.fmax(peak, observed)
    event = floods.describe(catchment, day, recent_days).assign(
        simulated_low=found.simulated.min(),
        simulated_high=found.simulated.max(),
        beyond_training=beyond,
        below_floods=known_peak < gauge.smallest_flood,
        nse=gauge.nse,
        latitude=gauge.latitude,
        longitude=np.nan if gauge.longitude is None else gauge.longitude,
        baseline_temperature=round(float(networks.baseline[1]), 2),
        **contributions.columns(found, weather, recent_days, catchment.names),
    )
    daily = contributions.daily_table(event, weather, found.daily.mean(axis=1), catchment.names)
    both = {"observed": catchment.discharge, "simulated": simulated}
    return ChosenFlood(event, daily, pd.DataFrame({"date": catchment.dates, **both}))
