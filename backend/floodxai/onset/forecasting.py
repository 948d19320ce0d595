"""One issue date's forecast for every gauge."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from floodxai.explain import packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.learn.model_file import Feature
from floodxai.onset import forecast_predictors as known
from floodxai.onset.calibration import of_onset_day
from floodxai.onset.normals import MINIMUM_ONSETS, Gauge, Normals, describe_gauges
from floodxai.onset.predictors import Cases, describe
from floodxai.onset.rule import find_onsets
from floodxai.onset.station_years import StationYears, to_date
from floodxai.onset.stored import PLAIN, WITH_WEATHER, Forecaster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.sites import match_ids

_REASONS, _SMALLEST_REASON_DAYS = 3, 0.3
_DAYS = {"predicted": "onset_day", "low": "onset_low", "high": "onset_high"}


@dataclass(frozen=True)
class Forecast:
    table: pd.DataFrame
    features: list[Feature]


def forecast(
    model: Forecaster,
    record: StationYears,
    issue_date: date,
    weather: pd.DataFrame | None,
    package: packages.Package = "floodxai",
) -> Forecast:
    """``record`` must end on the issue date; ``weather`` is a series table of the days after it."""
    rule, day = model.details.rule, issue_date.timetuple().tm_yday
    years = record.take(np.flatnonzero(record.year == issue_date.year))
    packages.check(package, len(years), has_quartiles=bool(model.fitted[PLAIN].quartiles))
    normals = Normals.of(_gauges(model, record, years), years)
    cases = known.forecast_cases(years, normals, rule, [day])
    coming = _coming_weather(weather, years.site, issue_date)
    has_weather = np.isfinite(coming).any(axis=(0, 2))
    if has_weather.any() and WITH_WEATHER not in model.fitted:
        raise InputError(
            "The model was trained without weather, so it cannot use a forecast of it."
        )
    cases = known.with_weather_forecast(cases, normals, *coming)
    about, reasons = cases.about, _why_not(years, cases, day > rule.search_end)
    started = about["started_day"].notna() & about["usual"].notna()
    waiting = ~started & (reasons == "")
    if not (started | waiting).any():
        raise InputError(
            f"No gauge can be forecast on {issue_date}. At {years.site[0]}: {reasons[0]}"
        )
    _warn_of_gaps(model, years.site, cases, waiting, day)
    variants = {PLAIN: waiting & ~has_weather, WITH_WEATHER: waiting & has_weather}
    variant = WITH_WEATHER if has_weather.any() else PLAIN
    names = list({**model.fitted[PLAIN].medians, **model.fitted[variant].medians})
    parts = [
        _predict(model, name, cases.where(rows), names, package)
        for name, rows in variants.items()
        if rows.any()
    ]
    parts.append(_started(model, about[started]))
    columns = [*_DAYS, "reasons", *(PREFIX + name for name in names), BASE]
    found = pd.concat(parts).reindex(index=about.index, columns=columns)
    for reason, sites in pd.Series(years.site)[found["predicted"].isna()].groupby(reasons):
        feedback.warn(f"No forecast for {some_of(sites.tolist())}. {reason}")
    table = pd.DataFrame(
        {
            "site": years.site,
            **{name: found[key].astype("Int64") for key, name in _DAYS.items()},
            "started": started,
            **{
                f"{n}_date".replace("_day", ""): to_date(years.year, found[k])
                for k, n in _DAYS.items()
            },
            "days_ahead": (found["predicted"] - day).astype("Int64"),
            "usual_day": about["usual"],
            "issue_date": issue_date.isoformat(),
            "last_reading": to_date(years.year, about["last_reading"].replace(0, np.nan)),
            "reasons": found["reasons"].astype("str").fillna(reasons),
        }
    )
    explained = found[columns[len(_DAYS) + 1 :]].astype(float)
    return Forecast(pd.concat([table, cases.x[names], explained], axis=1), describe(names))


def _gauges(model: Forecaster, record: StationYears, years: StationYears) -> dict[str, Gauge]:
    """The model's normals, and for gauges that it does not know, those of their earlier years."""
    stored = model.details.gauges
    gauges, ids, new = dict(stored), list(stored), []
    rows = match_ids(pd.Index(years.site, dtype="str"), pd.Index(ids, dtype="str"))
    for site, variable, row in zip(years.site, years.variable, rows, strict=True):
        gauge = gauges.pop(ids[row], None) if row >= 0 else None
        if gauge and (variable in gauge.amplitude or not gauge.amplitude):
            gauges[site] = gauge
        else:
            new.append(site)
    past = record.take(np.flatnonzero(np.isin(record.site, new) & (record.year < years.year[0])))
    if len(past) and np.isfinite((onsets := find_onsets(past, model.details.rule)).day).any():
        described = describe_gauges(past, onsets, np.flatnonzero(np.isfinite(onsets.day)))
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


def _why_not(years: StationYears, cases: Cases, too_late: bool) -> pd.Series:
    """Why a gauge that has not started gets no forecast; empty if it gets one."""
    silent = np.isnan(years.daily["river"]).all(axis=1) & ~years.daily["stable_ice"].any(axis=1)
    reasons = {
        "The gauge has no reading since 1 September.": silent,
        f"The model does not know the gauge, and the series have fewer than {MINIMUM_ONSETS} "
        "earlier onsets of it.": cases.about["usual"].isna().to_numpy(),
        "The season is over, and no rise was seen.": np.full(len(years), too_late),
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""))


def _warn_of_gaps(
    model: Forecaster, sites: np.ndarray, cases: Cases, waiting: pd.Series, day: int
) -> None:
    if (stale := waiting & (day - cases.about["last_reading"] > known.FRESH_DAYS)).any():
        feedback.warn(
            f"There is no reading in the last {known.FRESH_DAYS} days at "
            f"{some_of(list(sites[stale]))}, so a rise could have started unseen."
        )
    weather = [
        n for n in ("temperature_5d", "winter_precipitation") if n in model.fitted[PLAIN].medians
    ]
    if (lacking := waiting & cases.x[weather].isna().any(axis=1)).any():
        feedback.warn(
            f"Recent temperature or the winter's precipitation is missing at "
            f"{some_of(list(sites[lacking]))}, and is taken to be usual."
        )


def _predict(
    model: Forecaster, name: str, cases: Cases, names: list[str], package: packages.Package
) -> pd.DataFrame:
    fitted, calibration = model.fitted[name], model.calibrations[name]
    shift = fitted.shift(cases.x)
    days = calibration.apply(cases.about, shift, model.details.rule)
    labels = {PREFIX + feature.name: feature.label for feature in describe(names)}
    why = fitted.explain(cases.x, package).to_frame().reindex(columns=[*labels, BASE], fill_value=0)
    why = of_onset_day(why, shift, days)
    reasons = why[list(labels)].rename(columns=labels).apply(_sentence, axis=1)
    passed = days["predicted"] < cases.about["issue_day"]
    reasons = reasons.mask(passed, "The rise has probably begun, but is not confirmed. " + reasons)
    return days.join(why).assign(reasons=reasons)


def _sentence(contributions: pd.Series) -> str:
    largest = contributions[contributions.abs().nlargest(_REASONS).index]
    parts = [
        f"{label}: {abs(days):.1f} days {'later' if days > 0 else 'earlier'}."
        for label, days in largest.items()
        if abs(days) >= _SMALLEST_REASON_DAYS
    ]
    return " ".join(parts) or "Nothing known today moves it from the usual date of such years."


def _started(model: Forecaster, about: pd.DataFrame) -> pd.DataFrame:
    rule, (low, high), day = model.details.rule, model.details.started_bounds, about["started_day"]
    days = pd.DataFrame({"predicted": day, "low": day + low, "high": day + high})
    reason = "The rise has started. Its day is final only once the year's peak is known."
    return days.clip(rule.search_start, rule.search_end).round().assign(reasons=reason)


def outlook(table: pd.DataFrame) -> np.ndarray:
    """How soon each gauge's rise comes, in the few words that a map can show."""
    ahead = table["days_ahead"].to_numpy(float, na_value=np.nan)
    classes = {
        "started": table["started"],
        "within a week": ahead <= 7,
        "within 2 weeks": ahead <= 14,
        "within 4 weeks": ahead <= 28,
        "later": ahead > 28,
    }
    return np.select(list(classes.values()), list(classes), "none")
