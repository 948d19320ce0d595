"""Gives each row to the regression that suits it, for its peak, interval, flags and reasons."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from floodxai.explain import Explanation, packages
from floodxai.explain.lime import Quartiles
from floodxai.learn.model_file import Feature
from floodxai.peaks.columns import ANSWERS, FROM_A_RECORD, LACKING, WETNESS
from floodxai.peaks.regression import Interval, PeakRegression
from floodxai.peaks.storm_regression import Outlook, StormRegression
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of


@dataclass(frozen=True)
class GivenFlood:
    regression: PeakRegression
    interval: Interval

    def answers(self, rows: pd.DataFrame) -> np.ndarray:
        peak = self.regression.predict(rows)
        low, high = peak * np.exp(self.interval.log_bounds(self.regression.distance(rows))).T
        return np.column_stack([peak, low, high, np.full(len(peak), np.nan)])


@dataclass(frozen=True)
class AnyStorm:
    regression: StormRegression
    outlook: Outlook

    def answers(self, rows: pd.DataFrame) -> np.ndarray:
        x = self.regression.per_mm.matrix(self.regression.bounds.soaked(rows))
        peak = self.regression.predict(rows)
        return self.outlook.of(x, peak, self.regression.shortfall(rows, peak))


@dataclass(frozen=True)
class Share:
    """The positions of the rows that one variant answers, and its predictors' training ranges."""

    variant: str
    rows: np.ndarray
    answerer: GivenFlood | AnyStorm
    features: Sequence[Feature]
    often_missing: Sequence[str]

    @property
    def predictors(self) -> list[str]:
        return list(self.answerer.regression.predictors)


def fullest_variants(
    variants: Mapping[str, Sequence[str]], gaps: pd.DataFrame, asked: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """The ``asked`` rows by variant: the fullest whose weather they have, or else the main one."""
    chosen = np.full(len(gaps), "main", object)
    for name in (name for name in reversed(LACKING) if name in variants):
        chosen[~gaps[[n for n in variants[name] if n in FROM_A_RECORD]].any(axis=1)] = name
    for name in variants:
        if (rows := np.flatnonzero((chosen == name) & asked)).size:
            yield name, rows


def unexpected_gaps(values: pd.DataFrame, often_missing: Sequence[str]) -> pd.DataFrame:
    return values.isna() & ~values.columns.isin(often_missing)


@dataclass(frozen=True)
class Rows:
    """A table as it was read, its values of the model's predictors, and who answers each row."""

    table: pd.DataFrame
    values: pd.DataFrame
    shares: Sequence[Share]

    def answers(self) -> pd.DataFrame:
        found = np.full((len(self.values), len(ANSWERS)), np.nan)
        for share in self.shares:
            found[share.rows] = share.answerer.answers(self.values.iloc[share.rows])
            if not np.isfinite(found[share.rows, :3]).all():
                raise InputError(
                    "The model gives no finite peak for these rows. Check their units."
                )
        return pd.DataFrame(found, self.values.index, ANSWERS)

    def predict(self) -> pd.DataFrame:
        """Peaks, intervals, chances and flags."""
        values = self.values
        model_used, given_flood = np.full(len(values), "", object), np.zeros(len(values), bool)
        outside = np.zeros(values.shape, bool)
        for share in self.shares:
            model_used[share.rows] = share.variant
            given_flood[share.rows] = isinstance(share.answerer, GivenFlood)
            part = values.iloc[share.rows]
            beyond = np.column_stack([f.outside(part[f.name].to_numpy()) for f in share.features])
            unlike = beyond | unexpected_gaps(part, share.often_missing).to_numpy()
            outside[share.rows] = unlike & values.columns.isin(share.predictors)
        if (flagged := outside.any(axis=1)).any():
            counts = pd.Series(outside.sum(axis=0), values.columns)
            counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
            sites = self.table["site"][flagged].dropna().unique() if "site" in self.table else []
            where = f", at {some_of(sites)}" if len(sites) else ""
            feedback.warn(
                f"{flagged.sum():,} of {(model_used != '').sum():,} rows have predictors that are "
                f"missing or outside the training range ({', '.join(counts.index[:5])}){where}. "
                "Their intervals may be too narrow."
            )
        names = list(values.columns)
        return self.answers().assign(
            given_flood=given_flood,
            outside_range=flagged,
            outside_predictors=[", ".join(compress(names, row)) for row in outside.tolist()],
            model_used=model_used.astype(str),
        )

    def elasticities(self) -> pd.Series:
        """Of the rows that the storm model answers from their rain alone, as for design storms."""
        found = pd.Series(np.nan, self.values.index)
        for share in self.shares:
            from_weather = LACKING["design"].intersection(share.predictors) - {WETNESS}
            if isinstance(share.answerer, AnyStorm) and not from_weather:
                rows = self.values.iloc[share.rows]
                found.iloc[share.rows] = share.answerer.regression.elasticity(rows)
        return found

    def explain(
        self,
        features: Sequence[Feature],
        package: packages.Package,
        quartiles: Mapping[str, Quartiles],
    ) -> Explanation:
        """Contributions, which are NaN for a row without a peak."""
        values = self.values
        packages.check(package, len(values), has_quartiles=bool(quartiles))
        contributions, base = np.full(values.shape, np.nan), np.full(len(values), np.nan)
        for share in self.shares:
            own_quartiles = [quartiles[name] for name in share.predictors if quartiles]
            part = share.answerer.regression.explain(
                values.iloc[share.rows], package, own_quartiles
            )
            cells = np.ix_(share.rows, values.columns.get_indexer(share.predictors))
            contributions[share.rows] = 0
            contributions[cells], base[share.rows] = part.contributions, part.base
        whole = Explanation(contributions, base, "value", values.to_numpy(), part.method)
        return whole.named(features, values.index)
