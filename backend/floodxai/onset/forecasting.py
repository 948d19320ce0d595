"""One issue date's forecast for every gauge."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from floodxai.explain import packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.onset import forecast_predictors as known
from floodxai.onset.fitting import PLAIN, WITH_WEATHER, Fitted, Variant, with_interval
from floodxai.onset.forecast_predictors import MINIMUM_ONSETS, Gauge
from floodxai.onset.rule import OnsetRule, find_onsets
from floodxai.onset.station_years import StationYears, to_date
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.sites import match_ids

_REASONS, _SMALLEST_REASON_DAYS = 3, 0.3
_LABELS = {name: label for name, (label, _) in (known.ON_ISSUE_DATE | known.COMING).items()}
_STARTED = "The rise has started. Its day is final only once the year's peak is known."
_NO_REASON = "Nothing known today moves it from the usual date of such years."


@dataclass(frozen=True)
class Forecaster:
    """``started_bounds`` are the days from a flagged start to the ends of its interval."""

    rule: OnsetRule
    gauges: Mapping[str, Gauge]
    fitted: Mapping[str, Fitted]
    started_bounds: tuple[float, float]


def forecast(
    model: Forecaster,
    record: StationYears,
    issue_date: date,
    weather: pd.DataFrame | None,
    package: packages.Package,
) -> pd.DataFrame:
    """``record`` must end on the issue date; ``weather`` is a series table of the days after it."""
    plain = model.fitted[PLAIN].variant
    rule, day = model.rule, issue_date.timetuple().tm_yday
    years = record.take(record.year == issue_date.year)
    packages.check(package, len(years), has_quartiles=bool(plain.quartiles))
    normals = known.Normals.of(_gauges(model, record, years), years)
    coming = _coming_weather(weather, years.site, issue_date)
    has_weather = np.isfinite(coming).any(axis=(0, 2))
    if has_weather.any() and WITH_WEATHER not in model.fitted:
        raise InputError(
            "The model was trained without weather, so it cannot use a forecast of it."
        )
    cases = known.forecast_cases(years, normals, rule, [day])
    cases = known.with_weather_forecast(cases, normals, *coming).assign(site=years.site)

    obstacles = _obstacles(years, cases, too_late=day > rule.search_end)
    started = cases["started_day"].notna() & cases["usual_onset"].notna()
    waiting = ~started & (obstacles == "")
    if not (started | waiting).any():
        raise InputError(
            f"No gauge can be forecast on {issue_date}. At {years.site[0]}: {obstacles[0]}"
        )
    _warn_of_gaps(cases[waiting], plain)
    for obstacle, sites in cases["site"][~(started | waiting)].groupby(obstacles):
        feedback.warn(f"No forecast for {some_of(sites.tolist())}. {obstacle}")

    variant = np.where(has_weather, WITH_WEATHER, PLAIN)
    widest = WITH_WEATHER if has_weather.any() else PLAIN
    names = list({**plain.medians, **model.fitted[widest].variant.medians})
    why = [*(PREFIX + name for name in names), BASE]
    parts = [with_interval(cases["started_day"][started], *model.started_bounds, rule)]
    for name, own in cases[waiting].groupby(variant[waiting]):
        parts.append(model.fitted[str(name)].predict(own, rule, package))
    found = pd.concat(parts).reindex(index=cases.index, columns=["predicted", "low", "high", *why])
    # A predictor that a gauge's learner does not have adds nothing.
    found.loc[waiting, why] = found.loc[waiting, why].fillna(0)

    reasons = in_words(found, _LABELS).replace("", _NO_REASON)
    overdue = "The rise has probably begun, but is not confirmed. " + reasons
    reasons = reasons.mask(found["predicted"] < day, overdue).where(waiting, obstacles)
    days = found[["predicted", "low", "high"]].astype("Int64")
    columns = {
        "site": years.site,
        "onset_day": days["predicted"],
        "onset_low": days["low"],
        "onset_high": days["high"],
        "started": started,
        "onset_date": to_date(years.year, found["predicted"]),
        "onset_low_date": to_date(years.year, found["low"]),
        "onset_high_date": to_date(years.year, found["high"]),
        "outlook": _outlook(started, found["predicted"] - day),
        "days_ahead": days["predicted"] - day,
        "usual_day": cases["usual_onset"],
        "issue_date": issue_date.isoformat(),
        "last_reading": to_date(years.year, cases["last_reading"].replace(0, np.nan)),
        "reasons": reasons.mask(started, _STARTED),
    }
    return pd.concat([pd.DataFrame(columns), cases[names], found[why]], axis=1)


def in_words(why: pd.DataFrame, labels: Mapping[str, str]) -> pd.Series:
    """Each row's largest contributions as sentences, which are empty if none is large enough."""

    def sentences(contributions: pd.Series) -> str:
        largest = contributions[contributions.abs().nlargest(_REASONS).index]
        return " ".join(
            f"{labels[str(name)]}: {abs(days):.1f} days {'later' if days > 0 else 'earlier'}."
            for name, days in largest.items()
            if abs(days) >= _SMALLEST_REASON_DAYS
        )

    names = {PREFIX + name: name for name in labels}
    return why.loc[:, why.columns.isin(names)].rename(columns=names).apply(sentences, axis=1)


def _gauges(model: Forecaster, record: StationYears, years: StationYears) -> dict[str, Gauge]:
    """The model's normals, and for gauges that it does not know, those of their earlier years."""
    gauges = dict(model.gauges)
    for site, variable in zip(years.site, years.variable, strict=True):
        if site in gauges and gauges[site].amplitude and variable not in gauges[site].amplitude:
            del gauges[site]
    past = record.take(~np.isin(record.site, list(gauges)) & (record.year < years.year[0]))
    if len(past) and np.isfinite((onsets := find_onsets(past, model.rule)).day).any():
        described = known.describe_gauges(past, onsets, np.flatnonzero(np.isfinite(onsets.day)))
        if learnt := {s: g for s, g in described.items() if len(g.onsets) >= MINIMUM_ONSETS}:
            gauges |= learnt
            feedback.warn(
                f"The model was not trained or validated on {some_of(list(learnt))}. What is "
                "usual there comes from the earlier years of the series."
            )
    if not gauges:
        raise InputError(
            "The model knows these gauges by another variable (level, discharge or runoff). Give "
            f"the one that it was trained on, or {MINIMUM_ONSETS} earlier years of this one."
        )
    return gauges


def _coming_weather(
    weather: pd.DataFrame | None, sites: np.ndarray, issue_date: date
) -> np.ndarray:
    """(temperature or precipitation, site, day after the issue date)."""
    coming = np.full((2, len(sites), known.FORECAST_DAYS), np.nan)
    if weather is None:
        return coming
    ids = pd.Index(weather["site"].unique())
    site = match_ids(ids, pd.Index(sites, dtype="str"))[ids.get_indexer(weather["site"])]
    lead = (weather["date"] - pd.Timestamp(issue_date)).dt.days.to_numpy()
    used = (site >= 0) & (lead >= 1) & (lead <= known.FORECAST_DAYS)
    values = weather.reindex(columns=["temperature", "precipitation"]).to_numpy(float)
    coming[:, site[used], lead[used] - 1] = values[used].T
    lacking = ~np.isfinite(coming).any(axis=(0, 2))
    if lacking.all():
        raise InputError(
            f"The weather forecast has no temperature or precipitation for these gauges in the "
            f"{known.FORECAST_DAYS} days after {issue_date}. Check its sites and dates."
        )
    if lacking.any():
        feedback.warn(f"The weather forecast lacks {some_of(list(sites[lacking]))}.")
    return coming


def _obstacles(years: StationYears, cases: pd.DataFrame, too_late: bool) -> pd.Series:
    """Why a gauge that has not started gets no forecast; empty if it gets one."""
    silent = np.isnan(years.daily["river"]).all(axis=1) & ~years.daily["stable_ice"].any(axis=1)
    reasons = {
        "The gauge has no reading since 1 September.": silent,
        f"The model does not know the gauge, and the series have fewer than {MINIMUM_ONSETS} "
        "earlier onsets of it.": cases["usual_onset"].isna().to_numpy(),
        "The season is over, and no rise was seen.": np.full(len(years), too_late),
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""))


def _warn_of_gaps(cases: pd.DataFrame, variant: Variant) -> None:
    is_stale = cases["issue_day"] - cases["last_reading"] > known.FRESH_DAYS
    if stale := cases["site"][is_stale].tolist():
        feedback.warn(
            f"There is no reading in the last {known.FRESH_DAYS} days at {some_of(stale)}, so a "
            "rise could have started unseen."
        )
    used = [name for name in ("temperature_5d", "winter_precipitation") if name in variant.medians]
    if lacking := cases["site"][cases[used].isna().any(axis=1)].tolist():
        feedback.warn(
            f"Recent temperature or the winter's precipitation is missing at {some_of(lacking)}, "
            "and is taken to be usual."
        )


def _outlook(started: pd.Series, days_ahead: pd.Series) -> np.ndarray:
    """How soon each gauge's rise comes, in the few words that a map can show."""
    classes = {
        "started": started,
        "within a week": days_ahead <= 7,
        "within 2 weeks": days_ahead <= 14,
        "within 4 weeks": days_ahead <= 28,
        "later": days_ahead > 28,
    }
    return np.select(list(classes.values()), list(classes), "none")
