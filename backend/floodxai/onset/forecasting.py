"""One issue date's forecast for every gauge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from floodxai.explain import packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.onset import forecast_predictors as known
from floodxai.onset import hazard, links, reasons, units
from floodxai.onset.fitting import PLAIN, ROUNDING, WITH_WEATHER, Fitted, with_interval
from floodxai.onset.hazard import Hazard
from floodxai.onset.melt import Melt
from floodxai.onset.normals import MINIMUM_ONSETS, Gauge, Normals, describe_gauges
from floodxai.onset.rule import NO_SNOW, OnsetRule, find_onsets
from floodxai.onset.scoring import CHANCES
from floodxai.onset.slips import without_latest_leaps
from floodxai.onset.station_years import StationYears, row_means
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.sites import match_ids

_STARTED = "The rise has started. Its day is final only once the year's peak is known."
_STARTED_UNSEEN = "The rise started while the gauge gave no readings."
_PROBABLY = "The rise has probably begun, but is not confirmed. If it has not: "
_LEAPT = "The latest reading leaps, but is not confirmed. If it is mistyped: "
_UNSEEN = "The gauge has no recent reading. If its rise has not begun unseen: "
_NO_REASON = "Nothing known today moves it from the usual date."


@dataclass(frozen=True)
class Forecaster:
    """A ``hazard``, or the learners in ``fitted``.

    ``started_bounds`` are the days from a flagged start to the ends of its interval.
    """

    rule: OnsetRule
    gauges: Mapping[str, Gauge]
    fitted: Mapping[str, Fitted]
    hazard: Hazard | None
    started_bounds: tuple[float, float]

    def predictors(self, with_weather: bool) -> list[str]:
        if self.hazard:
            return [n for n in self.hazard.predictors if with_weather or n != "coming_weather"]
        widest = self.fitted.get(WITH_WEATHER if with_weather else PLAIN, self.fitted[PLAIN])
        return list(dict.fromkeys(self.fitted[PLAIN].predictors + widest.predictors))


def forecast(
    model: Forecaster,
    record: StationYears,
    issue_date: date,
    weather: Sequence[pd.DataFrame] | None,
    package: packages.Package,
) -> pd.DataFrame:
    """``record`` must end on the issue date; ``weather`` has a series table for each member."""
    _check(model, package, len(set(record.site)), with_weather=weather is not None)
    record = record.take(record.new_year <= np.datetime64(issue_date))
    is_current = np.append(record.site[1:] != record.site[:-1], True)
    years = record.take(is_current)
    gauges, snowless = _gauges(model, record.take(~is_current), years)
    normals = Normals.of(gauges, years)
    units.check_levels(years, normals)
    years, has_leapt = without_latest_leaps(years, normals.amplitude)
    coming = _coming_weather(weather, years.site, issue_date)
    # The hemispheres are half a year apart.
    day = (np.datetime64(issue_date) - years.new_year).astype(int) + 1
    cases = known.forecast_cases(years, normals, model.rule, np.unique(day).tolist())
    cases = cases[cases["issue_day"] == day[cases["row"]]].sort_values("row", ignore_index=True)
    cases = cases.assign(site=years.site, year=years.year, is_south=years.is_south)
    units.check_weather_forecast(coming[0], cases, normals)
    units.check_amounts(years, cases, normals)

    obstacles = _obstacles(years, cases, normals, model.rule, snowless)
    started = cases["started"] & cases["usual_onset"].notna()
    waiting = ~started & (obstacles == "")
    if not (started | waiting).any():
        raise InputError(
            f"No gauge can be forecast on {issue_date}. At {years.site[0]}: {obstacles[0]}"
        )
    names = model.predictors(with_weather=weather is not None)
    _warn_of_gaps(cases[waiting], names, model.rule)
    if absent := sorted(model.gauges.keys() - set(years.site)):
        feedback.warn(f"No forecast for {some_of(absent)}, which the series lack.")
    for obstacle, sites in cases["site"][~(started | waiting)].groupby(obstacles):
        feedback.warn(f"No forecast for {some_of(sites.tolist())}. {obstacle}")

    parts = [with_interval(cases["started_day"][started], *model.started_bounds, model.rule)]
    if model.hazard:
        cases = _for_hazard(cases, model.hazard, gauges, normals, coming)
        melt = Melt(years, gauges, normals, np.unique(day).tolist())
        given = None if weather is None else coming[:, waiting]
        for outlook in hazard.outlooks(model.hazard, cases[waiting], melt, model.rule, given):
            days = hazard.summarise(
                outlook.distribution(), cases["issue_day"], model.hazard.widening
            )
            parts.append(days.join(outlook.why(package)))
    else:
        cases = _for_learners(cases, normals, coming)
        variant = np.where(np.isfinite(coming).any(axis=(0, 2, 3)), WITH_WEATHER, PLAIN)
        for name, own in cases[waiting].groupby(variant[waiting]):
            parts.append(model.fitted[str(name)].predict(own, model.rule, package))
    why = [*(PREFIX + name for name in (*names, ROUNDING)), BASE]
    found = pd.concat(parts).reindex(
        cases.index, columns=["predicted", "low", "high", *CHANCES, *why]
    )
    # A predictor that a gauge's learner does not have adds nothing.
    found.loc[waiting, why] = found.loc[waiting, why].fillna(0)

    words = reasons.of_forecast(found[why], cases).replace("", _NO_REASON)
    has_leapt &= ((cases["issue_day"] >= model.rule.search_start) & ~_is_stale(cases)).to_numpy()
    cases["probably_started"] |= has_leapt & ~started
    doubts = [has_leapt, cases["probably_started"], _may_have_started(cases, model.rule)]
    words = (np.select(doubts, [_LEAPT, _PROBABLY, _UNSEEN], "") + words).where(waiting, obstacles)
    words = words.mask(started, np.where(cases["started_day"].notna(), _STARTED, _STARTED_UNSEEN))
    table = _table(years, cases.assign(started=started), found, issue_date)
    return pd.concat([table.assign(reasons=words), cases[names], found[why]], axis=1)


def _check(model: Forecaster, package: packages.Package, gauges: int, with_weather: bool) -> None:
    if model.hazard and package == "lime":
        raise InputError(
            "LIME explains a learner, and this model is a daily hazard. Explain it with floodxai "
            "or shap, or train a model with a learner such as catboost."
        )
    packages.check(package, gauges, all(own.variant.quartiles for own in model.fitted.values()))
    if with_weather and model.predictors(True) == model.predictors(False):
        raise InputError(
            "The model was trained without weather, so it cannot use a forecast of it."
        )


def _for_hazard(
    cases: pd.DataFrame,
    fitted: Hazard,
    gauges: Mapping[str, Gauge],
    normals: Normals,
    coming: np.ndarray,
) -> pd.DataFrame:
    linked = links.with_links(cases[cases["usual_onset"].notna()], gauges, fitted.stages)
    normal = known.coming_days(normals.temperature, cases)[:, None, :7]
    warmth = row_means((coming[0, :, :, :7] - normal).reshape(len(cases), -1), 1e-9)
    cases = cases.join(linked.drop(columns=cases.columns))
    return cases.assign(recent_weather=cases["temperature_5d"], coming_weather=warmth)


def _for_learners(cases: pd.DataFrame, normals: Normals, coming: np.ndarray) -> pd.DataFrame:
    """They take an ensemble's mean."""
    by_member = np.moveaxis(coming, 2, 3)
    means = row_means(by_member.reshape(-1, coming.shape[2]), 1e-9).reshape(by_member.shape[:3])
    return known.with_weather_forecast(cases, normals, *means)


def _table(
    years: StationYears, cases: pd.DataFrame, found: pd.DataFrame, issue_date: date
) -> pd.DataFrame:
    days = found[["predicted", "low", "high"]].astype("Int64")
    columns = {
        "site": years.site,
        "onset_day": days["predicted"],
        "onset_low": days["low"],
        "onset_high": days["high"],
        "started": cases["started"],
        "onset_date": years.dates(found["predicted"]),
        "onset_low_date": years.dates(found["low"]),
        "onset_high_date": years.dates(found["high"]),
        **{name: found[name].round(3) for name in CHANCES},
        "outlook": _outlook(cases, found["predicted"] - cases["issue_day"]),
        "days_ahead": days["predicted"] - cases["issue_day"],
        "usual_day": cases["usual_onset"],
        "hemisphere": years.hemisphere,
        "issue_date": issue_date.isoformat(),
        "last_reading": years.dates(cases["last_reading"].replace(0, np.nan)),
    }
    return pd.DataFrame(columns)


def _gauges(
    model: Forecaster, earlier: StationYears, years: StationYears
) -> tuple[dict[str, Gauge], np.ndarray]:
    """The model's normals, and for gauges that it does not know, those of their earlier years.

    It also gives the new gauges that have no snow season.
    """
    gauges, snowless = dict(model.gauges), np.array([])
    for site, variable in zip(years.site, years.variable, strict=True):
        if site in gauges and gauges[site].amplitude and variable not in gauges[site].amplitude:
            del gauges[site]
    past = earlier.take(~np.isin(earlier.site, list(gauges)))
    if len(past):
        onsets = find_onsets(past, model.rule)
        snowless = past.site[onsets.basis == NO_SNOW]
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
    return gauges, snowless


def _coming_weather(
    members: Sequence[pd.DataFrame] | None, sites: np.ndarray, issue_date: date
) -> np.ndarray:
    """(temperature or precipitation, site, member, day after the issue date)."""
    coming = np.full((2, len(sites), len(members or [None]), known.FORECAST_DAYS), np.nan)
    if members is None:
        return coming
    for member, weather in enumerate(members):
        ids = pd.Index(weather["site"].unique())
        site = match_ids(ids, pd.Index(sites, dtype="str"))[ids.get_indexer(weather["site"])]
        lead = (weather["date"] - pd.Timestamp(issue_date)).dt.days.to_numpy()
        used = (site >= 0) & (lead >= 1) & (lead <= known.FORECAST_DAYS)
        values = weather.reindex(columns=["temperature", "precipitation"]).to_numpy(float)
        coming[:, site[used], member, lead[used] - 1] = values[used].T
    lacking = ~np.isfinite(coming).any(axis=(0, 2, 3))
    if lacking.all():
        raise InputError(
            f"The weather forecast has no temperature or precipitation for these gauges in the "
            f"{known.FORECAST_DAYS} days after {issue_date}. Check its sites and dates."
        )
    if lacking.any():
        feedback.warn(f"The weather forecast lacks {some_of(list(sites[lacking]))}.")
    return coming


def _obstacles(
    years: StationYears,
    cases: pd.DataFrame,
    normals: Normals,
    rule: OnsetRule,
    snowless: np.ndarray,
) -> pd.Series:
    """Why a gauge that has not started gets no forecast; empty if it gets one."""
    silent = np.isnan(years.daily["river"]).all(axis=1) & ~years.daily["stable_ice"].any(axis=1)
    day, last = cases["issue_day"].to_numpy(), cases["last_reading"].to_numpy()
    unseen = _is_stale(cases) & (normals.climatology(last) <= day) & (day >= rule.search_start)
    causes = {
        "The river has no snow season.": np.isin(years.site, snowless),
        "The gauge has no reading since the autumn.": silent & ~years.daily["breakup"].any(axis=1),
        f"The model does not know the gauge, and the series have fewer than {MINIMUM_ONSETS} "
        "earlier onsets of it.": cases["usual_onset"].isna().to_numpy(),
        "The season is over, and no rise was seen.": day >= rule.search_end,
        "The gauge has no recent reading, and in most years its rise would have started since its "
        "last.": unseen & (cases["ice_gone"] != 0),
    }
    return pd.Series(np.select(list(causes.values()), list(causes), ""))


def _is_stale(cases: pd.DataFrame) -> pd.Series:
    return cases["issue_day"] - cases["last_reading"] > known.FRESH_DAYS


def _may_have_started(cases: pd.DataFrame, rule: OnsetRule) -> pd.Series:
    return _is_stale(cases) & (cases["issue_day"] >= rule.search_start)


def _warn_of_gaps(cases: pd.DataFrame, predictors: Sequence[str], rule: OnsetRule) -> None:
    if stale := cases["site"][_may_have_started(cases, rule)].tolist():
        feedback.warn(
            f"There is no reading in the last {known.FRESH_DAYS} days at {some_of(stale)}, so a "
            "rise could have started unseen."
        )
    needs = {
        "temperature_5d": {"temperature_5d", "recent_weather"},
        "winter_precipitation": {"winter_precipitation", "snow_store"},
    }
    used = [name for name, users in needs.items() if users & set(predictors)]
    if lacking := cases["site"][cases[used].isna().any(axis=1)].tolist():
        feedback.warn(
            f"Recent temperature or the winter's precipitation is missing at {some_of(lacking)}, "
            "and is taken to be usual."
        )


def _outlook(cases: pd.DataFrame, days_ahead: pd.Series) -> np.ndarray:
    """How soon each gauge's rise comes, in the few words that a map can show."""
    classes = {
        "started": cases["started"],
        "probably started": cases["probably_started"] & days_ahead.notna(),
        "within a week": days_ahead <= 7,
        "within 2 weeks": days_ahead <= 14,
        "within 4 weeks": days_ahead <= 28,
        "later": days_ahead > 28,
    }
    return np.select(list(classes.values()), list(classes), "none")
