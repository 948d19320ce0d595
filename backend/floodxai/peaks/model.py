"""The trained peak model: its card, and its peaks, intervals, flags and reasons for new rows."""

import math
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from floodxai.explain import Explanation, packages
from floodxai.explain.lime import Quartiles
from floodxai.io.frames import as_input, with_index_of
from floodxai.learn.model import Model, require
from floodxai.learn.model_file import Card, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.peaks.columns import FROM_A_RECORD, LACKING, feature
from floodxai.peaks.evaluation import HeldOut
from floodxai.peaks.inputs import Resolution, read_storms
from floodxai.peaks.regression import FiniteRecord, Interval, PeakRegression, Trend, Typical
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.session import library_call
from floodxai.series.attributes import AREA
from floodxai.series.predictors import without_fill_values

REASONS = 3
_PEAKS = ["predicted_peak", "peak_low", "peak_high"]
# Trees learn where to send a gap only if they met enough of them.
_LEARNABLE_GAP_SHARE = 0.05


class Variant(FiniteRecord):
    """A ``PeakRegression`` but for its trees, with its interval."""

    predictors: list[str]
    trend: Trend | None
    floor: float = Field(gt=0)
    typical: Typical
    interval: Interval


class PeakDetails(Record):
    variants: dict[Literal["main", "no_grids", "design", "no_record"], Variant]
    often_missing: list[str]
    resolution: Resolution
    quartiles: dict[str, Quartiles] = Field(default_factory=dict)


class PeakModel(TrainedModel[PeakDetails]):
    """Predicts a storm's peak discharge in a basin without a gauge, given that a flood occurs.

    A row that lacks rain grids, the weather before its storm or a climate goes to a variant that
    was trained without them, and that has its own interval. Get a model from ``train_peak_model``
    or ``load_model``.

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
        if not main or main.predictors != names or len(set(names)) < len(names):
            raise ValueError("its predictors are not those on its card")
        quartiles = list(self.details.quartiles)
        require(quartiles in ([], names), "its quartiles are not those of its predictors")
        for name, variant in self.details.variants.items():
            trees, trend, width = self.weights.get(name), variant.trend, len(variant.predictors)
            if (
                trees is None
                or (trees.width, trees.scale) != (width, "value")
                or {len(variant.typical.means), len(variant.typical.deviations)} != {width}
                or variant.predictors[:1] != [AREA]
                or not set(variant.predictors) <= set(names)
                or (trend is None) != (main.trend is None)
                or (trend and len(trend.terms) != width)
            ):
                raise ValueError(f"its {name} model does not fit its predictors")

    @property
    def predictors(self) -> list[str]:
        """The columns that the model reads, the area first."""
        return [entry.name for entry in self.features]

    @property
    def logarithmic(self) -> bool:
        """Whether contributions add up to the peak's logarithm; not so with the paper preset."""
        return self.details.variants["main"].trend is not None

    @library_call()
    def predict(self, table: object, *, area_column: str = AREA) -> pd.DataFrame:
        """Each row's peak in m³/s, its 90% interval, and its flags. The class has an example.

        Args:
            table: A DataFrame or a path, with a row for each basin and storm, as ``flood_events``
                gives.
            area_column: The basin's area, in km² unless it states a unit.

        Returns:
            ``predicted_peak``, ``peak_low``, ``peak_high``, ``outside_range``,
            ``outside_predictors`` and ``model_used``, as ``predict_peaks`` gives them, on the
            table's index. A row without an area has no peak.
        """
        source = as_input(table, "table")
        _, values = read_rows(self, source, {"area": area_column})
        return with_index_of(source, predict_rows(self, values))

    @library_call()
    def explain(
        self, table: object, *, area_column: str = AREA, explain_with: packages.Package = "floodxai"
    ) -> Explanation:
        """Each predictor's part in the natural logarithm of each peak. The class has an example.

        With the paper preset the parts add up to the peak itself, before its floor. A predictor
        that a row's variant does not use adds nothing.

        Args:
            table: As for ``predict``.
            area_column: As for ``predict``.
            explain_with: ``shap`` or ``lime`` runs that published package in place of our kernels.
        """
        source = as_input(table, "table")
        _, values = read_rows(self, source, {"area": area_column})
        return explain_rows(self, with_index_of(source, values), explain_with)


def build_model(
    regressions: Mapping[str, PeakRegression],
    held_out: Mapping[str, HeldOut],
    events: pd.DataFrame,
    *,
    resolution: Resolution,
    learner: str,
    validation: str,
    seed: int,
) -> PeakModel:
    """The model of fitted variants. One that is the same as an earlier one is not stored."""
    variants: dict[Any, Variant] = {}
    trees: dict[str, Model] = {}
    for name, own in regressions.items():
        if not any(own.trees is stored for stored in trees.values()):
            variants[name] = Variant(
                predictors=list(own.predictors),
                trend=own.trend,
                floor=own.floor,
                typical=own.typical,
                interval=held_out[name].interval(),
            )
            trees[name] = own.trees
    values = {name: events[name].to_numpy(float) for name in regressions["main"].predictors}
    gap_shares = events[list(values)].isna().mean()
    details = PeakDetails(
        variants=variants,
        often_missing=list(gap_shares.index[gap_shares >= _LEARNABLE_GAP_SHARE]),
        resolution=resolution,
        quartiles={name: Quartiles.of(own) for name, own in values.items()},
    )
    card = Card(
        workflow=PeakModel.workflow,
        learner=learner,
        features=[feature(name).with_range(own) for name, own in values.items()],
        validation=validation,
        scores=dict(held_out["main"].scores()),
        seed=seed,
    )
    return PeakModel(card, details, trees)


def read_rows(
    model: PeakModel, source: Input, names: Mapping[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The checked rows, and their values of the model's predictors."""
    rows = read_storms(source, model.predictors, names)
    _check_resolution(model.details.resolution, Resolution.of(rows))
    return rows, without_fill_values(rows.reindex(columns=model.predictors))


def predict_rows(model: PeakModel, values: pd.DataFrame) -> pd.DataFrame:
    """Peaks, intervals and flags for the values that ``read_rows`` gives."""
    peaks, is_used = np.full((len(values), len(_PEAKS)), np.nan), np.zeros(values.shape, bool)
    model_used = np.full(len(values), "", object)
    for name, regression, rows, cells in _by_variant(model, values):
        part, interval = values.iloc[rows], model.details.variants[name].interval
        peak = regression.predict(part)
        low, high = peak * np.exp(interval.log_bounds(regression.distance(part))).T
        peaks[rows] = np.column_stack([peak, low, high])
        is_used[cells], model_used[rows] = True, name
    has_peak = model_used != ""
    if not np.isfinite(peaks[has_peak]).all():
        raise InputError("The model gives no finite peak for these rows. Check their units.")
    beyond = np.column_stack([f.outside(values[f.name].to_numpy()) for f in model.features])
    outside = (_unexpected_gaps(model, values) | beyond) & is_used
    if (flagged := outside.any(axis=1)).any():
        counts = outside.sum().sort_values(ascending=False, kind="stable")
        feedback.warn(
            f"{flagged.sum():,} of {has_peak.sum():,} rows have predictors that are missing or "
            f"outside the training range ({', '.join(counts.index[counts > 0][:5])}). Their "
            "intervals may be too narrow, and the peak of a storm beyond that range too low."
        )
    names = model.predictors
    listed = [", ".join(compress(names, row)) for row in outside.to_numpy().tolist()]
    return pd.DataFrame(peaks, values.index, _PEAKS).assign(
        outside_range=flagged, outside_predictors=listed, model_used=model_used.astype(str)
    )


def explain_rows(model: PeakModel, values: pd.DataFrame, package: packages.Package) -> Explanation:
    """Contributions for the values that ``read_rows`` gives; NaN for a row without an area."""
    quartiles = model.details.quartiles
    packages.check(package, len(values), has_quartiles=bool(quartiles))
    contributions, base = np.full(values.shape, np.nan), np.full(len(values), np.nan)
    for _, regression, rows, cells in _by_variant(model, values):
        own_quartiles = [quartiles[name] for name in regression.predictors if quartiles]
        part = regression.explain(values.iloc[rows], package, own_quartiles)
        contributions[rows] = 0
        contributions[cells], base[rows] = part.contributions, part.base
    whole = Explanation(contributions, base, "value", values.to_numpy(), part.method)
    return whole.named(model.features, values.index)


def main_contributions(explanation: Explanation, logarithmic: bool) -> list[str]:
    """Such as "Storm rain ×1.62; Basin area ×0.71": against the typical training flood."""
    largest = np.argsort(-np.abs(explanation.contributions), axis=1, kind="stable")[:, :REASONS]
    sizes = np.take_along_axis(explanation.contributions, largest, axis=1)
    pattern, sizes = ("{} ×{:.2f}", np.exp(sizes)) if logarithmic else ("{} {:+.3g} m³/s", sizes)
    labels = np.array(explanation.labels, object)[largest]
    return [
        "" if math.isnan(own_sizes[0]) else "; ".join(map(pattern.format, own_labels, own_sizes))
        for own_labels, own_sizes in zip(labels.tolist(), sizes.tolist(), strict=True)
    ]


def _by_variant(
    model: PeakModel, values: pd.DataFrame
) -> Iterator[tuple[Any, PeakRegression, np.ndarray, tuple[np.ndarray, ...]]]:
    """Each variant in use: its name, its regression, its rows, and the cells that it reads.

    A row with an area goes to the fullest variant whose weather it has, or else to the main one.
    """
    variants: Mapping[Any, Variant] = model.details.variants
    gaps, chosen = _unexpected_gaps(model, values), np.full(len(values), "main", object)
    for name in (name for name in reversed(LACKING) if name in variants):
        from_a_record = [n for n in variants[name].predictors if n in FROM_A_RECORD]
        chosen[~gaps[from_a_record].any(axis=1)] = name
    for name, own in variants.items():
        if (rows := np.flatnonzero((chosen == name) & (values[AREA] > 0))).size:
            trees = model.weights[name]
            regression = PeakRegression(own.predictors, trees, own.trend, own.floor, own.typical)
            yield name, regression, rows, np.ix_(rows, values.columns.get_indexer(own.predictors))


def _unexpected_gaps(model: PeakModel, values: pd.DataFrame) -> pd.DataFrame:
    return values.isna() & ~values.columns.isin(model.details.often_missing)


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
