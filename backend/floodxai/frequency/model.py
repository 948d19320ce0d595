"""The trained frequency model: its card, and its curves, intervals and reasons for new sites."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, PositiveFloat

from floodxai.explain import Explanation
from floodxai.frequency.curves import RETURN_PERIODS, checked_periods
from floodxai.frequency.inputs import read_ungauged
from floodxai.frequency.regional import (
    PERIODS,
    TARGETS,
    Region,
    Regression,
    growth_shares,
)
from floodxai.frequency.training import MOST_GAUGES
from floodxai.frequency.validation import HeldOut
from floodxai.io.frames import as_input
from floodxai.learn.model import require
from floodxai.learn.model_file import Card, Feature, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.session import library_call
from floodxai.runtime.words import some_of
from floodxai.series.attributes import AREA, BASINS, POSITION

DONORS = Feature(name="donors", label="Nearby gauges")
# A basin this many times larger than every gauge's, or smaller, gets no curve.
FURTHEST_AREA_FACTOR = 10
_NAMED_DONORS, _LEAST_DONATION, _CHUNK_SITES = 3, 0.005, 500


class Gauge(Record):
    """A training gauge. ``values`` are its predictors, and its floods are natural logarithms."""

    model_config = ConfigDict(allow_inf_nan=False)

    site: str
    latitude: float | None
    longitude: float | None
    years: PositiveFloat
    log_index: float
    log_growth: PositiveFloat
    values: list[float | None]


class FrequencyDetails(Record):
    """``bounds`` are the interval's ends at each of ``periods``, in standard deviations."""

    model_config = ConfigDict(allow_inf_nan=False)

    regression: Regression
    gauges: list[Gauge] = Field(min_length=2, max_length=MOST_GAUGES)
    periods: list[float]
    bounds: list[tuple[float, float]]
    distribution: str
    peak_kinds: list[str]
    cautions: list[str]


class FrequencyModel(TrainedModel[FrequencyDetails]):
    """Gives the flood of each return period at a site without a gauge.

    It is a power law in the basin's attributes, corrected by a Gaussian process in which similar
    and nearby gauges weigh most, and blended with extra trees. Get one from
    ``train_frequency_model`` or ``load_model``.

    Args:
        card: The predictors, and the scores on held-out basins.
        details: The process's settings, the gauges that it draws on, and the interval.
        weights: The extra trees of the 2-year flood, and of the growth.

    Source:
        The index-flood method, with kriging. Intervals follow Lei et al. 2018, JASA 113, 1094.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> model = floodxai.train_frequency_model(**given).model
        >>> curves = model.predict(given["sites"], return_periods=[10, 100])
        >>> len(curves), list(curves.columns[:5])
        (80, ['site', 'return_period', 'discharge', 'low', 'high'])
        >>> reasons = model.explain(given["sites"], return_periods=[10, 100])
        >>> np.allclose(np.exp(reasons.total()), curves["discharge"])
        True
    """

    workflow = "frequency"
    details_type = FrequencyDetails

    def check(self) -> None:
        """Raise ValueError unless the settings and the gauges have the card's predictors."""
        details, regression, names = self.details, self.details.regression, self.predictors
        is_named = names[:1] == [AREA] and len(set(names)) == len(names)
        require(
            is_named and [s.name for s in regression.scales] == names,
            "its predictors are not those on its card",
        )
        lists: list[Sequence[object]] = [gauge.values for gauge in details.gauges]
        for own in (regression.index, regression.growth):
            lists += [own.trend_variances, own.relevances, own.noise_slopes]
        require({len(own) for own in lists} == {len(names)}, "its parts do not fit its predictors")
        require(all((gauge.values[0] or 0) > 0 for gauge in details.gauges), "a gauge has no area")
        trees = {name: (own.kind, own.scale, own.width) for name, own in self.weights.items()}
        require(
            trees == dict.fromkeys(TARGETS, ("forest", "value", len(names))), "it lacks its trees"
        )
        has_interval = details.periods == PERIODS.tolist() and len(details.bounds) == len(PERIODS)
        require(
            has_interval and all(low <= 0 <= high for low, high in details.bounds),
            "its interval is not whole",
        )

    @property
    def predictors(self) -> list[str]:
        """The columns that the model reads, the area first."""
        return [feature.name for feature in self.features]

    @cached_property
    def region(self) -> Region:
        """The regression with its gauges."""
        gauges = self.details.gauges
        own = (
            pd.DataFrame([gauge.model_dump(exclude={"values"}) for gauge in gauges])
            .set_index("site")
            .astype(float)
        )
        table = pd.DataFrame([gauge.values for gauge in gauges], own.index, self.predictors, float)
        table[[*POSITION, "years"]] = own[[*POSITION, "years"]]
        return Region(
            self.details.regression,
            self.weights,
            table,
            own["log_index"].to_numpy(),
            own["log_growth"].to_numpy(),
        )

    @library_call()
    def predict(
        self,
        sites: object,
        *,
        return_periods: Sequence[float] = RETURN_PERIODS,
        area_column: str = AREA,
    ) -> pd.DataFrame:
        """Each site's floods in m³/s, with their 90% intervals. The class has an example.

        Args:
            sites: A DataFrame or a path, with a row for each site and the model's predictors.
            return_periods: In years.
            area_column: The basin's area, in km² unless it states a unit.

        Returns:
            A row for each site and return period, sorted by both: ``site``,
            ``return_period``, ``discharge``, ``low``, ``high``, ``outside_range``,
            ``outside_predictors`` and ``donors``. A site whose area is missing, or over ten times
            beyond the gauges' range, has no floods. Nor has one far outside their region.
        """
        _, values = read_ungauged(as_input(sites, "sites"), self.predictors, {"area": area_column})
        return predict_sites(self, values, checked_periods(return_periods))

    @library_call()
    def explain(
        self,
        sites: object,
        *,
        return_periods: Sequence[float] = RETURN_PERIODS,
        area_column: str = AREA,
    ) -> Explanation:
        """Each predictor's part, and the donors', in the natural logarithm of each flood.

        The rows are those of ``predict``. The class has an example.

        Args:
            sites: As for ``predict``.
            return_periods: As for ``predict``.
            area_column: As for ``predict``.
        """
        _, values = read_ungauged(as_input(sites, "sites"), self.predictors, {"area": area_column})
        return explain_sites(self, values, checked_periods(return_periods))


def build_model(
    region: Region,
    held_out: HeldOut,
    *,
    distribution: str,
    peak_kinds: Sequence[str],
    cautions: list[str],
    validation: str,
    scores: Mapping[str, float],
    seed: int,
) -> FrequencyModel:
    table, names = region.table, [scale.name for scale in region.regression.scales]
    cells = table.astype(object).where(table.notna(), None).to_dict("index")
    details = FrequencyDetails(
        regression=region.regression,
        gauges=[
            Gauge(
                site=site,
                **{name: row[name] for name in (*POSITION, "years")},
                log_index=log_index,
                log_growth=log_growth,
                values=[row[name] for name in names],
            )
            for (site, row), log_index, log_growth in zip(
                cells.items(), region.log_index, region.log_growth, strict=True
            )
        ],
        periods=PERIODS.tolist(),
        bounds=held_out.bounds().tolist(),
        distribution=distribution,
        peak_kinds=sorted(set(peak_kinds)),
        cautions=cautions,
    )
    card = Card(
        workflow=FrequencyModel.workflow,
        learner="Gaussian process and extra trees",
        features=[BASINS.feature(name).with_range(table[name].to_numpy()) for name in names],
        validation=validation,
        scores=dict(scores),
        seed=seed,
    )
    return FrequencyModel(card, details, region.trees)


def predict_sites(model: FrequencyModel, values: pd.DataFrame, periods: np.ndarray) -> pd.DataFrame:
    """Curves and flags, for the values that ``read_ungauged`` gives."""
    floods, donors = (
        np.full((len(values), len(periods), 3), np.nan),
        np.full(len(values), "", object),
    )
    for rows in _chunks(model, values):
        floods[rows] = np.exp(_log_floods(model, values.iloc[rows], periods))
        donors[rows] = _donors(model.region, values.iloc[rows])
    outside, names = _outside(model, values), model.predictors
    _warn(model, values.index, outside, np.isfinite(floods[:, 0, 0]))
    table = pd.DataFrame(floods.reshape(-1, 3), columns=["discharge", "low", "high"])
    table.insert(0, "site", values.index.repeat(len(periods)))
    table.insert(1, "return_period", np.tile(periods, len(values)))
    flags = {
        "outside_range": outside.any(axis=1),
        "outside_predictors": [", ".join(compress(names, row)) for row in outside.tolist()],
        "donors": donors.astype(str),
    }
    return table.assign(**{name: np.repeat(own, len(periods)) for name, own in flags.items()})


def explain_sites(model: FrequencyModel, values: pd.DataFrame, periods: np.ndarray) -> Explanation:
    """For the rows of ``predict_sites``; NaN for a site without a curve."""
    features, chunks = [*model.features, DONORS], _chunks(model, values)
    contributions = np.full((len(values), len(periods), len(features)), np.nan)
    base = np.full(contributions.shape[:2], np.nan)
    reasons = executor.map_threads(
        lambda rows: model.region.explain(values.iloc[rows], periods), chunks
    )
    for rows, own in zip(chunks, reasons, strict=True):
        contributions[rows], base[rows] = own
    shown = (
        values.reindex(columns=[f.name for f in features])
        .to_numpy(float)
        .repeat(len(periods), axis=0)
    )
    return Explanation(
        contributions.reshape(-1, len(features)),
        base.ravel(),
        "value",
        shown,
        "SHAP values",
        features,
    )


def _chunks(model: FrequencyModel, values: pd.DataFrame) -> list[np.ndarray]:
    """The rows that can have a curve, a few hundred at a time."""
    gauged = model.region.table[AREA]
    low, high = gauged.min() / FURTHEST_AREA_FACTOR, gauged.max() * FURTHEST_AREA_FACTOR
    if not (is_within := values[AREA].between(low, high)).any():
        raise InputError(
            f"No site has an area of {low:,.4g} to {high:,.0f} km², which is as far as the model's "
            "gauges reach. Areas must be in km², or state their unit in the header."
        )
    if not (rows := np.flatnonzero(is_within & ~model.region.is_abroad(values))).size:
        raise InputError(
            "The sites lie far outside the region of the model's gauges, which say nothing of "
            "their floods. Check their positions, or train on gauges of their own region."
        )
    return [rows[start : start + _CHUNK_SITES] for start in range(0, len(rows), _CHUNK_SITES)]


def _log_floods(model: FrequencyModel, values: pd.DataFrame, periods: np.ndarray) -> np.ndarray:
    """The flood and its interval, as (site, period, 3). None falls as the period grows."""
    mean, variance = model.region.predict(values, PERIODS)
    offsets = np.insert(model.details.bounds, 0, 0, axis=1)
    known = np.maximum.accumulate(mean[..., None] + np.sqrt(variance)[..., None] * offsets, axis=1)
    # The flood itself is a straight line in these shares, so only its interval is interpolated.
    shares, wanted = (
        growth_shares(own, model.details.regression.shape) for own in (PERIODS, periods)
    )
    weights = np.column_stack([np.interp(wanted, shares, unit) for unit in np.eye(len(PERIODS))])
    return weights @ known


def _donors(region: Region, values: pd.DataFrame) -> list[str]:
    """Such as "2001 +4%, 2002 -1%": the gauges that move each site's 2-year flood most."""
    donations, ids = region.donations(values), region.table.index.to_numpy()
    largest = np.argsort(-np.abs(donations), axis=1)[:, :_NAMED_DONORS]
    return [
        ", ".join(
            f"{ids[g]} {np.expm1(own[g]):+.0%}" for g in gauges if abs(own[g]) > _LEAST_DONATION
        )
        for own, gauges in zip(donations, largest, strict=True)
    ]


def _outside(model: FrequencyModel, values: pd.DataFrame) -> np.ndarray:
    beyond = np.column_stack([f.outside(values[f.name].to_numpy()) for f in model.features])
    return beyond | values[model.predictors].isna().to_numpy()


def _warn(
    model: FrequencyModel, sites: pd.Index, outside: np.ndarray, has_curve: np.ndarray
) -> None:
    for caution in model.details.cautions:
        feedback.warn(caution)
    if not has_curve.all():
        feedback.warn(
            f"The floods of {some_of(sites[~has_curve])} are unknown: the area is missing or over "
            f"{FURTHEST_AREA_FACTOR} times beyond the gauges', or the site is far from them all."
        )
    if (flagged := outside.any(axis=1) & has_curve).any():
        names = compress(model.predictors, outside[flagged].any(axis=0))
        feedback.warn(
            f"At {some_of(sites[flagged])}, predictors are missing or outside the gauges' range "
            f"({some_of(names)}). The intervals there may be too narrow."
        )
