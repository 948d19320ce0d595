"""The trained peak model, and which of its regressions answers each row."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from floodxai.explain import Explanation, packages
from floodxai.io.frames import as_input, with_index_of
from floodxai.learn.model import require
from floodxai.learn.trained_model import TrainedModel
from floodxai.peaks.card import STORM_PREFIX, PeakDetails, StormDetails
from floodxai.peaks.columns import ANTECEDENT, RAIN, WETNESS, WINDOW_LAG
from floodxai.peaks.design import WETNESS_OF
from floodxai.peaks.inputs import Resolution, known_floods, read_storms
from floodxai.peaks.prediction import (
    AnyStorm,
    GivenFlood,
    Rows,
    Share,
    fullest_variants,
    unexpected_gaps,
)
from floodxai.peaks.storm_regression import StormRegression
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.session import library_call
from floodxai.series.attributes import AREA
from floodxai.series.predictors import without_fill_values

Question = Literal["auto", "storm", "flood"]
_ONLY_FLOODS = (
    "This model learned only from floods, so it would make small storms too large and large ones "
    "too small. Build the gauges' events again with flood-events, which adds the storms that did "
    "not flood, and train on them with the default preset. For the peak given that a flood occurs, "
    "set the question to flood."
)


class PeakModel(TrainedModel[PeakDetails]):
    """Predicts a storm's peak discharge in a basin without a gauge, and the chance that it floods.

    A row that is known to have flooded gets the peak given a flood, from a second regression. A
    row that lacks rain grids, the weather before its storm or a climate goes to a variant that was
    trained without them, and that has its own interval. Get a model from ``train_peak_model`` or
    ``load_model``.

    Args:
        card: The predictors, and the scores on held-out basins.
        details: Each variant's power law and interval.
        weights: Each variant's trees.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> floods = floodxai.flood_events(**given).table
        >>> model = floodxai.train_peak_model(table=floods, folds=2).model
        >>> storms = floodxai.flood_events(sites=given["sites"], design_depth=60).table
        >>> peaks = model.predict(storms)
        >>> len(peaks), set(peaks["model_used"])
        (40, {'no_record'})
        >>> np.allclose(np.exp(model.explain(storms).total()), peaks["predicted_peak"], rtol=1e-4)
        True
    """

    workflow = "peaks"
    details_type = PeakDetails

    def check(self) -> None:
        """Raise ValueError unless each variant's parts have the predictors that it names."""
        names, main = self.predictors, self.details.variants.get("main")
        if (
            not main
            or main.predictors != names[: len(main.predictors)]
            or len(set(names)) < len(names)
        ):
            raise ValueError("its predictors are not those on its card")
        quartiles = list(self.details.quartiles)
        require(quartiles in ([], names), "its quartiles are not those of its predictors")
        variants: dict[Any, Any] = dict(self.details.variants)
        if storms := self.details.storms:
            complete = "main" in storms.variants and [f.name for f in storms.features] == names
            require(complete, "its storm model is not whole")
            variants |= {STORM_PREFIX + name: own for name, own in storms.variants.items()}
        for name, own in variants.items():
            fits = own.fits(self.weights.get(name), names) and bool(own.trend) == bool(main.trend)
            require(fits, f"its {name} model does not fit its predictors")

    @property
    def predictors(self) -> list[str]:
        """The columns that the model reads, the area first."""
        return [entry.name for entry in self.features]

    @property
    def logarithmic(self) -> bool:
        """Whether contributions add up to the peak's logarithm; not so with the paper preset."""
        return self.details.variants["main"].trend is not None

    @library_call()
    def predict(
        self, table: object, *, area_column: str = AREA, question: Question = "auto"
    ) -> pd.DataFrame:
        """Each row's peak in m³/s, its 90% interval, and its flags. The class has an example.

        Args:
            table: A DataFrame or a path, with a row for each basin and storm, as ``flood_events``
                gives.
            area_column: The basin's area, in km² unless it states a unit.
            question: ``storm`` for the peak whether or not it floods, ``flood`` for the peak given
                a flood, or ``auto`` for the second only where a row is known to have flooded.

        Returns:
            ``predicted_peak``, ``peak_low``, ``peak_high``, ``flood_chance``, ``given_flood``,
            ``outside_range``, ``outside_predictors`` and ``model_used``, as ``predict_peaks`` gives
            them, on the table's index. A row without an area has no peak.
        """
        source = as_input(table, "table")
        return with_index_of(
            source, read_rows(self, source, {"area": area_column}, question).predict()
        )

    @library_call()
    def explain(
        self,
        table: object,
        *,
        area_column: str = AREA,
        question: Question = "auto",
        explain_with: packages.Package = "floodxai",
    ) -> Explanation:
        """Each predictor's part in the natural logarithm of each peak. The class has an example.

        With the paper preset the parts add up to the peak itself, before its floor. A predictor
        that a row's variant does not use adds nothing.

        Args:
            table: As for ``predict``.
            area_column: As for ``predict``.
            question: As for ``predict``.
            explain_with: ``shap`` or ``lime`` runs that published package in place of our kernels.
        """
        source = as_input(table, "table")
        rows = read_rows(self, source, {"area": area_column}, question)
        rows = replace(rows, values=with_index_of(source, rows.values))
        return rows.explain(self.features, explain_with, self.details.quartiles)


def read_rows(
    model: PeakModel, source: Input, names: Mapping[str, str], question: Question
) -> Rows:
    table = read_storms(source, model.predictors, names)
    _check_resolution(model.details.resolution, Resolution.of(table))
    return share_out(
        model, table, without_fill_values(table.reindex(columns=model.predictors)), question
    )


def share_out(
    model: PeakModel, table: pd.DataFrame, values: pd.DataFrame, question: Question
) -> Rows:
    """Decide which regression answers each row that has an area."""
    has_area, storms = (values[AREA] > 0).to_numpy(), model.details.storms
    as_flood = (
        known_floods(table).to_numpy()
        if question == "auto"
        else np.full(len(table), question == "flood")
    )
    if storms is None and question == "auto":
        # A table from elsewhere is taken to hold what the model was trained on.
        as_flood = as_flood | table.reindex(columns=[WINDOW_LAG])[WINDOW_LAG].isna().to_numpy()
    shares = list(_flood_shares(model, values, has_area & as_flood))
    as_storm = has_area & ~as_flood
    if storms is None:
        if not shares:
            raise InputError(_ONLY_FLOODS)
        feedback.drop(
            "predictions", as_storm.sum(), "the model knows only floods, and these are not"
        )
        return Rows(table, values, shares)
    has_rain = (values[RAIN] >= 0).to_numpy()
    feedback.drop("predictions", (as_storm & ~has_rain).sum(), f"the storm has no {RAIN}")
    values, any_ground = _with_wetness(table, values, as_storm)
    shares += _storm_shares(model, storms, values, as_storm & has_rain, any_ground)
    if not shares:
        raise InputError(f"No storm has both an area and a {RAIN}.")
    return Rows(table, values, shares)


def _flood_shares(model: PeakModel, values: pd.DataFrame, asked: np.ndarray) -> Iterator[Share]:
    variants: Mapping[Any, Any] = model.details.variants
    often_missing = model.details.often_missing
    predictors = {name: own.predictors for name, own in variants.items()}
    for name, rows in fullest_variants(predictors, unexpected_gaps(values, often_missing), asked):
        answerer = GivenFlood(
            variants[name].with_trees(model.weights[name]), variants[name].interval
        )
        yield Share(name, rows, answerer, model.features, often_missing)


def _storm_shares(
    model: PeakModel,
    storms: StormDetails,
    values: pd.DataFrame,
    asked: np.ndarray,
    any_ground: np.ndarray,
) -> Iterator[Share]:
    variants: Mapping[Any, Any] = storms.variants
    predictors = {name: own.predictors for name, own in variants.items()}
    for name, rows in fullest_variants(
        predictors, unexpected_gaps(values, storms.often_missing), asked
    ):
        own = variants[name]
        regression = StormRegression(own.with_trees(model.weights[STORM_PREFIX + name]), own.bounds)
        for outlook, chosen in (
            (own.outlook, ~any_ground[rows]),
            (own.any_ground, any_ground[rows]),
        ):
            if chosen.any():
                answerer = AnyStorm(regression, outlook)
                yield Share(name, rows[chosen], answerer, storms.features, storms.often_missing)


def _with_wetness(
    table: pd.DataFrame, values: pd.DataFrame, as_storm: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """The values with each storm's wetness, and which storms may fall on any ground."""
    stated = table.reindex(columns=[ANTECEDENT])[ANTECEDENT].astype("str").str.strip().str.lower()
    stated = stated.where(as_storm)
    if (unknown := stated.notna() & ~stated.isin(WETNESS_OF)).any():
        raise InputError(
            f"The antecedent state {stated[unknown].iloc[0]!r} is not dry, usual or wet."
        )
    if WETNESS not in values:
        if stated.isin(["dry", "wet"]).any():
            raise InputError(
                "This model cannot tell dry ground from wet, which takes three years of rain at "
                "its gauges. Ask for the usual antecedent state."
            )
        return values, as_storm
    wetness = stated.map(WETNESS_OF).astype(float).fillna(values[WETNESS])
    any_ground = as_storm & (wetness.isna() | stated.eq("usual")).to_numpy()
    return values.assign(**{WETNESS: wetness.mask(any_ground, WETNESS_OF["usual"])}), any_ground


def _check_resolution(trained_on: Resolution, given: Resolution) -> None:
    other = set(given.rain_steps_h) - set(trained_on.rain_steps_h)
    if other and trained_on.rain_steps_h:
        step = trained_on.rain_steps_h[0]
        raise InputError(
            f"The model learned from rain in steps of {step:g} h, and these rows have steps of "
            f"{min(other):g} h, so their rain is not comparable. Build them again in flood-events "
            f"with a rain step of {step:g} h."
        )
    if trained_on.observed_windows != given.observed_windows and given.rain_steps_h:
        whose = "model's" if trained_on.observed_windows else "rows'"
        feedback.warn(
            f"Only the {whose} rain windows were placed by observed peaks, so errors may be larger "
            "than the intervals say."
        )
