"""The onset model, and the schema of its card."""

from collections.abc import Iterable
from datetime import date
from typing import Any, get_args

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from floodxai.explain import Explanation, methods, packages
from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.frames import as_input
from floodxai.learn.model_file import Feature, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.onset import forecasting, inputs, reasons
from floodxai.onset import hindcast_predictors as past
from floodxai.onset.fitting import PLAIN, ROUNDING, WITH_WEATHER, Fitted, Mode, Variant
from floodxai.onset.forecast_predictors import COMING, FOR_HAZARD, ON_ISSUE_DATE
from floodxai.onset.hazard import Hazard
from floodxai.onset.normals import Gauge
from floodxai.onset.rule import OnsetRule, find_onsets
from floodxai.onset.station_years import StationYears, year_of
from floodxai.onset.weather_forecast import read_weather_forecast
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import as_builtin
from floodxai.runtime.session import library_call
from floodxai.runtime.words import some_of

LEARNERS_PREDICTORS = past.PAPER | past.HINDCAST | ON_ISSUE_DATE | COMING
PREDICTORS = LEARNERS_PREDICTORS | FOR_HAZARD | {ROUNDING: ("Rounding to a day to come", "")}
_ISSUE_DATE: TypeAdapter[date | None] = TypeAdapter(date | None)


def describe(names: Iterable[str]) -> list[Feature]:
    """Those of the names that are predictors, with their labels and units."""
    known = (name for name in names if name in PREDICTORS)
    return [Feature(name=n, label=PREDICTORS[n][0], unit=PREDICTORS[n][1]) for n in known]


def explained(table: pd.DataFrame) -> list[Feature]:
    """The predictors that a table has ``why_`` columns of."""
    return describe(name.removeprefix(PREFIX) for name in table if name.startswith(PREFIX))


class OnsetDetails(Record):
    """A forecast's normals are ``gauges``, a hindcast's ``springs``, the paper's ``rivers``.

    A forecast has a ``hazard`` or, like the other modes, the ``variants`` of a learner.
    """

    mode: Mode
    rule: OnsetRule
    years: list[int]
    variants: dict[str, Variant]
    gauges: dict[str, Gauge] = Field(default_factory=dict)
    springs: dict[str, past.SpringNormals] = Field(default_factory=dict)
    rivers: past.RiverNormals | None = None
    hazard: Hazard | None = None
    southern: list[str] = Field(default_factory=list)
    started_bounds: tuple[FiniteFloat, FiniteFloat] = (0, 0)

    @property
    def is_south(self) -> dict[str, bool]:
        """For each gauge that it knows."""
        sites = self.rivers.sites if self.rivers else self.gauges or self.springs
        return {site: site in self.southern for site in sites}


class OnsetModel(TrainedModel[OnsetDetails]):
    """When each gauge starts its spring rise, as ``train_onset_model`` learnt it.

    A model of forecast mode gives each gauge's onset from what was known on an issue date. One of
    hindcast or paper mode estimates each station-year's onset afterwards.

    Args:
        card: Its predictors, and its scores on held-out years.
        details: Its ``mode``, and the ``rule`` that defines the onset.
        weights: Its fitted learners, if it has any. A hazard is part of the details.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai
        >>> series = "sample/onset/series.csv"
        >>> model = floodxai.train_onset_model(series=series, compare=False, folds=2).model
        >>> model.predict(series, "2024-04-01")["started"].any().item()
        False
        >>> model.explain(series, "2024-04-01").index[:2].tolist()
        ['07001', '07002']
    """

    workflow = "onset"
    details_type = OnsetDetails

    def check(self) -> None:
        is_forecast = self.details.mode == "forecast"
        gauges, has_hazard = self.details.gauges, is_forecast and self.details.hazard is not None
        if has_hazard and not all(gauge.years for gauge in gauges.values()):
            raise ValueError("its onsets have no years")
        if has_hazard == (PLAIN in self.details.variants) or (is_forecast and not gauges):
            raise ValueError(f"it has no {self.details.mode} model")
        for name, variant in self.details.variants.items():
            on_issue_date = ON_ISSUE_DATE | (COMING if name == WITH_WEATHER else {})
            fits = (
                name in self.weights
                and self.weights[name].width == len(variant.medians)
                and variant.medians.keys()
                <= (on_issue_date if is_forecast else LEARNERS_PREDICTORS).keys()
                and len(variant.quartiles) in (0, len(variant.medians))
                and is_forecast == (variant.calibration is not None)
            )
            if not fits:
                raise ValueError("its weights do not fit its predictors")

    def predict(
        self,
        series: Any,
        issue_date: date | str | None = None,
        weather_forecast: Any = None,
        sites: Any = None,
    ) -> pd.DataFrame:
        """The table of ``forecast_onset``: each gauge's onset, interval, chances and reasons.

        In hindcast and paper mode it has a row for each station-year: the estimate ``onset_day``,
        the ``observed`` day and the reasons. For a year of the training that is a fit, not a test.

        Args:
            series: A series table, as a path or a DataFrame, back to 1 September.
            issue_date: No later observation is used. By default, the series' last day with one.
            weather_forecast: Site, date, temperature and precipitation for up to 14 days after it.
                Without a site column it holds for every gauge.
                A column ``member`` makes it an ensemble.
            sites: The gauges' positions, which make the result a GeoDataFrame.
        """
        return self.table(series, issue_date, weather_forecast, sites, package="floodxai")

    def explain(
        self,
        series: Any,
        issue_date: date | str | None = None,
        weather_forecast: Any = None,
        sites: Any = None,
        *,
        explain_with: packages.Package = "floodxai",
    ) -> Explanation:
        """The days by which each predictor moves the ``onset_day`` of ``predict``.

        It has a row for each gauge that has a forecast, indexed by site; a rise that has started is
        seen, not forecast. In hindcast and paper mode the index is the site and the year.

        Args:
            series: As in ``predict``, like the next three.
            issue_date: No later observation is used.
            weather_forecast: The weather of the coming days.
            sites: The gauges' table.
            explain_with: ``shap`` or ``lime`` runs that published package.
        """
        table = self.table(series, issue_date, weather_forecast, sites, package=explain_with)
        keys = ["site"] if self.details.mode == "forecast" else ["site", "year"]
        rows, features = table.dropna(subset=BASE).set_index(keys), explained(table)
        return Explanation(
            contributions=rows[[PREFIX + feature.name for feature in features]].to_numpy(float),
            base=rows[BASE].to_numpy(float),
            scale="value",
            values=rows.reindex(columns=[feature.name for feature in features]).to_numpy(float),
            method=self.method(explain_with),
        ).named(features, rows.index)

    def method(self, package: packages.Package = "floodxai") -> str:
        """What makes its attributions, in words."""
        if PLAIN in self.weights:
            return methods.method_name(self.weights[PLAIN], package=package)
        is_ours = package == "floodxai"
        return "Shapley values from two orders" if is_ours else packages.credit(package)

    @library_call()
    def table(
        self,
        series: Any,
        issue_date: date | str | None,
        weather_forecast: Any,
        sites: Any,
        *,
        package: packages.Package,
        columns: inputs.Columns = None,
        hemisphere: inputs.Hemisphere = "auto",
    ) -> pd.DataFrame:
        """As ``predict``, with a choice of ``package`` and the tables' own names of ``columns``."""
        if package not in get_args(packages.Package):
            raise InputError(f"explain_with must be floodxai, shap or lime, not {package!r}.")
        is_forecast = self.details.mode == "forecast"
        if not is_forecast and (issue_date is not None or weather_forecast is not None):
            raise InputError(
                f"The model was trained in {self.details.mode} mode, on things that are known only "
                "after the onset, so it cannot forecast. Train a model in forecast mode."
            )
        try:
            until = _ISSUE_DATE.validate_python(as_builtin(issue_date))
        except ValidationError:
            raise InputError(f"issue_date must be like 2024-04-15, not {issue_date!r}.") from None
        series, sites = (
            as_input(series, "series"),
            None if sites is None else as_input(sites, "sites"),
        )
        record, gauges = inputs.read_record(
            series,
            sites,
            columns,
            until=until,
            to_last_year=is_forecast,
            hemisphere=hemisphere,
            known_south=self.details.is_south,
        )
        if is_forecast:
            issued = until or record.last_day()
            table = self._forecast(record, gauges, issued, weather_forecast, package, columns)
        else:
            table = self._estimates(record, gauges, package)
        return inputs.on_map(table, gauges)

    def _forecast(
        self,
        record: StationYears,
        gauges: pd.DataFrame,
        issue_date: date,
        weather: Any,
        package: packages.Package,
        columns: inputs.Columns,
    ) -> pd.DataFrame:
        details = self.details
        if year_of(np.array([issue_date], "datetime64[D]"), record.is_south).min() <= max(
            details.years, default=0
        ):
            feedback.warn(
                f"The model was trained on years up to {max(details.years)}, so this is no test "
                "of it. Its held-out skill is in the report."
            )
        if weather is not None:
            weather = read_weather_forecast(as_input(weather, "weather_forecast"), gauges, columns)
        forecaster = forecasting.Forecaster(
            rule=details.rule,
            gauges=inputs.under_series_ids(details.gauges, record.site),
            fitted={
                name: Fitted(self.weights[name], own) for name, own in details.variants.items()
            },
            hazard=details.hazard,
            started_bounds=details.started_bounds,
        )
        return forecasting.forecast(forecaster, record, issue_date, weather, package)

    def _estimates(
        self, years: StationYears, gauges: pd.DataFrame, package: packages.Package
    ) -> pd.DataFrame:
        details, fitted = self.details, Fitted(self.weights[PLAIN], self.details.variants[PLAIN])
        onsets = find_onsets(years, details.rule)
        if details.rivers:
            stored = inputs.under_series_ids(details.rivers.sites, years.site)
            gauges = pd.DataFrame(gauges).combine_first(pd.DataFrame.from_dict(stored, "index"))
            if new := [site for site in pd.unique(years.site) if site not in stored]:
                feedback.warn(f"The model was not trained or validated on {some_of(new)}.")
            predictors = past.paper_predictors(years, onsets, details.rule, gauges)
            cases = details.rivers.cases(predictors, years.site, gauges)
            obstacles = np.where(np.isnan(onsets.day), "No onset: " + onsets.basis + ".", "")
        elif details.springs:
            normals = inputs.under_series_ids(details.springs, years.site)
            cases = past.Springs.of(years, details.rule).cases(normals)
            obstacles = np.select(
                [~np.isin(years.site, list(normals)), ~past.has_weather(years, details.rule)],
                ["The model does not know the gauge.", "The spring's temperature is missing."],
                "",
            )
        else:
            raise InputError(
                f"This {details.mode} model is from Flood XAI 0.1.0, which did not store what is "
                "usual at its gauges, so it cannot estimate onsets. Train it again."
            )
        if (obstacles != "").all():
            raise InputError(f"No onset can be estimated. At {years.site[0]}: {obstacles[0]}")
        cases = cases.reindex(np.flatnonzero(obstacles == ""))
        found = fitted.predict(cases, details.rule, package).reindex(range(len(years)))
        features = describe(fitted.variant.medians)
        predictors = cases.reindex(columns=list(fitted.variant.medians))
        if lacking := [
            feature.label for feature in features if predictors[feature.name].isna().all()
        ]:
            feedback.warn(f"These predictors are missing, and taken as usual: {some_of(lacking)}.")
        labels = {feature.name: feature.label for feature in features}
        words = reasons.in_words(found, predictors.reindex(found.index), labels)
        words = words.replace("", "Nothing moves it from the usual date.")
        columns = {
            "site": years.site,
            "year": years.year,
            "onset_day": found["predicted"],
            "onset_date": years.dates(found["predicted"].round()),
            "observed": onsets.day,
            "reasons": words.where(obstacles == "", obstacles),
        }
        return pd.DataFrame(columns).join([predictors, found.filter(like=PREFIX)])
