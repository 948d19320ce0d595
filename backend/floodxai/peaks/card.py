"""What a peak model's card stores, and how it is made from fitted regressions."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field

from floodxai.explain.lime import Quartiles
from floodxai.learn.model import Model
from floodxai.learn.model_file import Card, Feature, Record
from floodxai.peaks.columns import RAIN, feature
from floodxai.peaks.evaluation import HeldOut
from floodxai.peaks.inputs import Resolution
from floodxai.peaks.levels import Kernel
from floodxai.peaks.regression import Interval, PeakRegression, Typical
from floodxai.peaks.storm_regression import Bounds, Outlook
from floodxai.peaks.storm_training import StormFit
from floodxai.peaks.trend import FiniteRecord, Trend
from floodxai.series.attributes import AREA

VariantName = Literal["main", "no_grids", "design", "no_record"]
STORM_PREFIX = "storm_"
# Trees learn where to send a gap only if they met enough of them.
_LEARNABLE_GAP_SHARE = 0.05


class StoredRegression(FiniteRecord):
    """A ``PeakRegression`` but for its trees."""

    predictors: list[str]
    trend: Trend | None
    floor: float = Field(gt=0)
    typical: Typical
    kernels: list[Kernel] = Field(default_factory=list)

    @classmethod
    def of(cls, regression: PeakRegression, **rest: Any) -> Self:
        parts = {name: getattr(regression, name) for name in StoredRegression.model_fields}
        return cls(**parts, **rest)

    def with_trees(self, trees: Model) -> PeakRegression:
        return PeakRegression(
            self.predictors, trees, self.trend, self.floor, self.typical, self.kernels
        )

    def fits(self, trees: Model | None, names: Sequence[str]) -> bool:
        width = len(self.predictors)
        return (
            trees is not None
            and (trees.width, trees.scale) == (width, "value")
            and {len(self.typical.means), len(self.typical.deviations)} == {width}
            and self.predictors[:1] == [AREA]
            and set(self.predictors) <= set(names)
            and (self.trend is None or len(self.trend.terms) == width)
            and all(0 <= column < width for own in self.kernels for column in own.columns)
        )


class Variant(StoredRegression):
    interval: Interval


class StormVariant(StoredRegression):
    """``any_ground`` is the outlook of a storm that is taken to fall on usual ground."""

    bounds: Bounds
    outlook: Outlook
    any_ground: Outlook

    def fits(self, trees: Model | None, names: Sequence[str]) -> bool:
        widths = {len(own.chance.trend.terms) for own in (self.outlook, self.any_ground)}
        return (
            super().fits(trees, names)
            and widths == {len(self.predictors)}
            and RAIN in self.predictors
        )


class StormDetails(Record):
    variants: dict[VariantName, StormVariant]
    features: list[Feature]
    often_missing: list[str]


class PeakDetails(Record):
    """``variants`` give the peak of a flood, and ``storms`` that of any storm."""

    variants: dict[VariantName, Variant]
    often_missing: list[str]
    resolution: Resolution
    quartiles: dict[str, Quartiles] = Field(default_factory=dict)
    storms: StormDetails | None = None


def model_parts(
    regressions: Mapping[str, PeakRegression],
    held_out: Mapping[str, HeldOut],
    floods: pd.DataFrame,
    storms: StormFit | None,
    *,
    resolution: Resolution,
    learner: str,
    validation: str,
    seed: int,
) -> tuple[Card, PeakDetails, dict[str, Model]]:
    """A variant that is the same as an earlier one is not stored."""
    variants: dict[Any, Variant] = {}
    trees: dict[str, Model] = {}
    for name, own in regressions.items():
        if not any(own.trees is stored for stored in trees.values()):
            variants[name] = Variant.of(own, interval=held_out[name].interval())
            trees[name] = own.trees
    values = floods[list((storms.regressions if storms else regressions)["main"].predictors)]
    if storms:
        trees |= {STORM_PREFIX + name: own.per_mm.trees for name, own in storms.regressions.items()}
    details = PeakDetails(
        variants=variants,
        often_missing=_often_missing(values),
        resolution=resolution,
        quartiles={name: Quartiles.of(own.to_numpy(float)) for name, own in values.items()},
        storms=_storm_details(storms) if storms else None,
    )
    card = Card(
        workflow="peaks",
        learner=learner,
        features=_features(values),
        validation=validation,
        scores={**held_out["main"].scores(), **(storms.summary if storms else {})},
        seed=seed,
    )
    return card, details, trees


def _storm_details(fit: StormFit) -> StormDetails:
    variants: dict[Any, StormVariant] = {
        name: StormVariant.of(
            own.per_mm,
            bounds=own.bounds,
            outlook=fit.of(name, wetness_known=True).outlook(),
            any_ground=fit.of(name, wetness_known=False).outlook(),
        )
        for name, own in fit.regressions.items()
    }
    values = fit.storms[variants["main"].predictors]
    return StormDetails(
        variants=variants, features=_features(values), often_missing=_often_missing(values)
    )


def _features(values: pd.DataFrame) -> list[Feature]:
    return [feature(name).with_range(own.to_numpy(float)) for name, own in values.items()]


def _often_missing(values: pd.DataFrame) -> list[str]:
    return list(values.columns[values.isna().mean() >= _LEARNABLE_GAP_SHARE])
